"""Statistics by key of coded columns, by counting into a grid rather than by hashing."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from featsmith.backends.polars.rows import AGGREGATIONS
from featsmith.backends.polars.tables import joint_codes
from featsmith.backends.polars.values import (
    Bools,
    Coded,
    Positions,
    Value,
    column_of_numbers,
    gaps,
    is_numeric,
    kept,
    series,
)
from featsmith.backends.statistics import Floats, Groups, Statistic
from featsmith.table.convert import FEW
from featsmith.table.workers import empty, take


class Measured:
    """A column that is summarised, in the forms that its statistics share across groupings."""

    def __init__(self, value: Value, rows: int) -> None:
        self._value, self._rows = kept(value), rows

    def series(self) -> pl.Series:
        return series(self._value, self._rows)

    @cached_property
    def floats(self) -> Floats:
        return column_of_numbers(self._value, self._rows)

    @cached_property
    def known(self) -> Bools | None:
        """None where every row has a value."""
        missing = gaps(self.floats) if is_numeric(self._value) else self.series().is_null().to_numpy()
        return None if missing is None else ~missing

    @cached_property
    def addends(self) -> Floats:
        return self.floats if self.known is None else np.where(self.known, self.floats, 0.0)


def grouped(keys: Sequence[Coded], statistics: Sequence[tuple[Statistic, Measured | None]]) -> Groups:
    """The statistic "rows" needs no column."""
    sizes, rows = [len(key.levels) + 1 for key in keys], len(keys[0].codes)
    if math.prod(sizes) <= 2 * rows + 10_000 or len(keys) == 1:
        tally = _Tally(joint_codes(keys), math.prod(sizes))
        cells = np.flatnonzero(tally.rows)
        codes: Sequence[Positions] = np.unravel_index(cells, sizes)
    else:
        group = keys[0].codes.astype(np.int64)
        for key, size in zip(keys[1:], sizes[1:], strict=True):
            distinct, group = np.unique(group * size + key.codes, return_inverse=True)
        tally, cells, member = _Tally(group, len(distinct)), np.arange(len(distinct)), np.empty(len(distinct), np.intp)
        member[group] = np.arange(rows)
        codes = [key.codes[member] for key in keys]
    # Numbers' codes already rise with their values.
    if any(isinstance(key.levels, pl.Series) for key in keys):
        ranks = [_ranks(key)[own] for key, own in zip(keys, codes, strict=True)]
        small = math.prod(sizes) < 2**62
        order = np.ravel_multi_index(ranks, sizes).argsort() if small else np.lexsort(ranks[::-1])
        cells, codes = cells[order], [own[order] for own in codes]
    return Groups(
        [series(Coded(own, key.levels), len(own)) for key, own in zip(keys, codes, strict=True)],
        [pl.Series(tally.of(*asked)[cells].astype(np.float64), nan_to_null=True) for asked in statistics],
    )


def _ranks(key: Coded) -> Positions:
    """For each code, its level's place in sorted order, with the missing value last."""
    ranks = np.arange(len(key.levels) + 1)
    if isinstance(key.levels, pl.Series):
        few = len(key.levels) <= FEW
        order = [code for _, code in sorted(key.code_of.items())] if few else key.levels.arg_sort().to_numpy()
        ranks[order] = np.arange(len(key.levels))
    return ranks


class _Tally:
    """Statistics for each of so many cells, given the cell of each row. They are NaN where there is no value."""

    def __init__(self, cell_of_row: Positions, cells: int) -> None:
        self._cell_of_row, self._cells = empty(len(cell_of_row), np.intp), cells
        self._cell_of_row[:] = cell_of_row
        self.rows = self._sum(1.0)
        self._found: dict[tuple[Statistic, Measured], Any] = {}

    def of(self, statistic: Statistic, column: Measured | None) -> Any:
        if column is None or statistic == "rows":
            return self.rows
        if (statistic, column) not in self._found:
            with np.errstate(all="ignore"):
                self._found[statistic, column] = self._compute(statistic, column)
        return self._found[statistic, column]

    def _sum(self, addends: Any) -> Any:
        totals = np.zeros(self._cells)
        np.add.at(totals, self._cell_of_row, addends)
        return totals

    def _compute(self, statistic: Statistic, column: Measured) -> Any:
        match statistic:
            case "count":
                return self.rows if column.known is None else self._sum(column.known.astype(np.float64))
            case "sum":
                return self._sum(column.addends)
            case "mean":
                return self.of("sum", column) / self.of("count", column)
            case "std":
                squares = take(self.of("mean", column), self._cell_of_row)
                np.square(np.subtract(squares, column.floats, out=squares), out=squares)
                return np.sqrt(self._sum(np.fmax(squares, 0, out=squares)) / self.of("count", column))
            case "min" | "max":
                extremes = np.full(self._cells, np.nan)
                (np.fmin if statistic == "min" else np.fmax).at(extremes, self._cell_of_row, column.floats)
                return extremes
        table = pl.DataFrame({"cell": self._cell_of_row, "value": column.series()})
        cells, answers = table.group_by("cell").agg(AGGREGATIONS[statistic](pl.col("value"))).get_columns()
        found = np.full(self._cells, np.nan)
        found[cells.to_numpy()] = answers.to_numpy()
        return found
