"""Statistics by key of a stream, kept as running totals.

Polars' own streaming group_by holds rows back when there are many keys, or several groupings share a source, so that
its memory grows with the length of the table. These totals grow only with the number of keys.
"""

from collections.abc import Sequence

import polars as pl

from featsmith.backends.statistics import Grouping, Groups, Statistic
from featsmith.formula.nodes import Column
from featsmith.table.rebatching import OWN_STRINGS

# Totals of batches wait until there are this many rows of them, and as many as have been merged.
_ROWS_WORTH_MERGING = 20_000


class RunningGroups:
    """`keys` and `statistics` name columns of the batches. Medians and distinct values have no running total."""

    def __init__(self, keys: Sequence[str], statistics: Sequence[tuple[Statistic, str]]) -> None:
        self._keys = [f"key{index}" for index in range(len(keys))]
        # For each statistic that is kept of every batch, how those of several batches combine.
        self._totals: dict[tuple[Statistic, str], pl.Expr] = {}
        self._answers = [self._answer(*asked).alias(str(index)) for index, asked in enumerate(statistics)]
        self._parts: list[pl.DataFrame] = []
        self.for_each_batch = Grouping(list(map(Column, keys)), [(s, Column(column)) for s, column in self._totals])

    def add(self, groups: Groups) -> None:
        """The answer to `for_each_batch`."""
        names = [*self._keys, *map(" ".join, self._totals)]
        part = pl.DataFrame(dict(zip(names, groups.keys + groups.statistics, strict=True)))
        self._parts.append(part.with_columns(OWN_STRINGS))
        if sum(map(len, self._parts[1:])) >= max(_ROWS_WORTH_MERGING, 2 * len(self._parts[0])):
            self._parts = [self._merged().with_columns(OWN_STRINGS)]

    def groups(self) -> Groups:
        columns = self._merged().sort(self._keys, nulls_last=True).select(*self._keys, *self._answers).get_columns()
        return Groups(columns[: len(self._keys)], columns[len(self._keys) :])

    def _merged(self) -> pl.DataFrame:
        if len(self._parts) == 1:
            return self._parts[0]
        return pl.concat(self._parts).group_by(self._keys).agg(**{" ".join(n): e for n, e in self._totals.items()})

    def _answer(self, statistic: Statistic, column: str) -> pl.Expr:
        """The statistic in terms of totals, which are kept from here on."""
        own = pl.col(f"{statistic} {column}")
        if statistic not in ("mean", "std"):
            self._totals[statistic, column] = {"min": own.min(), "max": own.max()}.get(statistic, own.sum())
            return own
        count, total = self._answer("count", column), self._answer("sum", column)
        if statistic == "mean":
            return (total / count).fill_nan(None)
        # The squares within the batches, and those between them.
        squares = count * (own**2 + (total / count - total.sum() / count.sum()) ** 2)
        self._totals[statistic, column] = (squares.sum() / count.sum()).sqrt().fill_nan(None)
        return own
