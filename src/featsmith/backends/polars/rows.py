"""Statistics of training rows that are held in a Polars frame."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from itertools import chain
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featsmith.backends.polars.plan import Plan
from featsmith.backends.polars.running import RunningGroups
from featsmith.backends.polars.transform import name_outputs
from featsmith.backends.program import Assignment, needed_for, types_after
from featsmith.backends.statistics import Floats, Grouping, Groups, Statistic
from featsmith.formula.nodes import Column, Formula, ValueType
from featsmith.table.height import count_rows
from featsmith.table.rebatching import OWN_STRINGS
from featsmith.table.schema import Variable

_VALUES_PER_BATCH = 4_000_000
_FEWEST_BATCH_ROWS, _MOST_BATCH_ROWS = 10_000, 500_000

AGGREGATIONS: dict[Statistic, Callable[[pl.Expr], pl.Expr]] = {
    "rows": pl.Expr.len,
    "count": pl.Expr.count,
    "distinct": lambda values: values.n_unique() - (values.null_count() > 0),
    "sum": pl.Expr.sum,
    "mean": pl.Expr.mean,
    "std": lambda values: values.std(ddof=0),
    "min": pl.Expr.min,
    "max": pl.Expr.max,
    "median": pl.Expr.median,
}


class PolarsRows:
    """The `Rows` protocol for a frame whose columns are labelled by id.

    Its questions are streaming queries, so a lazy frame is never collected whole. Called with an eager frame, it gives
    a `MemoryRows`, which answers faster and keeps what it computes.
    """

    in_memory = False

    def __new__(cls, frame: object = None, *_: object) -> Any:
        from featsmith.backends.polars.memory import MemoryRows

        return object.__new__(MemoryRows if isinstance(frame, pl.DataFrame) else cls)

    def __init__(self, frame: Any, types: Mapping[str, ValueType], pending: Sequence[Assignment] = ()) -> None:
        self._frame = frame
        self._pending = pending
        self._types = types
        self._untyped: Sequence[Assignment] = ()

    @property
    def types(self) -> Mapping[str, ValueType]:
        # Worked out only when asked for, which most fits never do.
        if untyped := self._untyped:
            self._types, self._untyped = types_after(self._types, untyped), ()
        return self._types

    def count(self) -> int:
        return count_rows(self._frame)

    def assign(self, assignments: Sequence[Assignment]) -> Self:
        rows = copy(self)
        rows._pending, rows._untyped = [*self._pending, *assignments], [*rows._untyped, *assignments]
        return rows

    def with_random_fold(self, id: str, folds: int, seed: int) -> Self:
        def deal(positions: pl.Series) -> pl.Series:
            runs, places = np.divmod(positions.to_numpy().astype(np.uint32), np.uint32(folds))
            return pl.Series((first_folds(runs, folds, seed) + places) % folds, dtype=pl.Float64)

        dealt = pl.col(id).map_batches(deal, pl.Float64, is_elementwise=True)
        return type(self)(
            self._frame.with_row_index(id).with_columns(dealt), {**self.types, id: "number"}, self._pending
        )

    def summarise(self, formulas: Sequence[Formula], *statistics: Statistic) -> Floats:
        frame, names = self._with(formulas)
        distinct = list(dict.fromkeys(names))
        answers = frame.select(AGGREGATIONS[s](pl.col(distinct)).name.prefix(f"{s} ") for s in statistics)
        table = np.array(_collect(answers).row(0) if names else (), float).reshape(len(statistics), len(distinct))
        place = {name: index for index, name in enumerate(distinct)}
        return table[:, [place[name] for name in names]]

    def quantiles(self, formulas: Sequence[Formula], probabilities: Sequence[float]) -> Floats:
        frame, names = self._with(formulas)
        # Exact quantiles need whole columns. `streaming` asks this only where they fit in memory.
        held = _collect(frame.select(list(dict.fromkeys(names))))
        return PolarsRows(held, {}).quantiles(list(map(Column, names)), probabilities)

    def grouped(self, groupings: Sequence[Grouping]) -> list[Groups]:
        if not groupings:
            return []
        frame, names = self._with([f for g in groupings for f in (*g.keys, *(f for _, f in g.statistics))])
        frame, remaining = frame.select(list(dict.fromkeys(names))), iter(names)
        asked = [
            ([next(remaining) for _ in g.keys], [(s, next(remaining)) for s, _ in g.statistics]) for g in groupings
        ]
        if any(statistic in ("median", "distinct") for g in groupings for statistic, _ in g.statistics):
            # These need whole columns. `streaming` asks for medians only where they fit in memory.
            held = [Grouping(list(map(Column, keys)), [(s, Column(name)) for s, name in own]) for keys, own in asked]
            return PolarsRows(_collect(frame), {}).grouped(held)
        running = [RunningGroups(keys, statistics) for keys, statistics in asked]
        batch_rows = min(max(_VALUES_PER_BATCH // len(set(names)), _FEWEST_BATCH_ROWS), _MOST_BATCH_ROWS)
        batches = iter(frame.collect_batches(chunk_size=batch_rows, engine="streaming"))
        first = next(batches, None)
        for batch in [frame.clear().collect()] if first is None else chain([first], batches):
            found = PolarsRows(batch, {}).grouped([groups.for_each_batch for groups in running])
            for groups, answer in zip(running, found, strict=True):
                groups.add(answer)
        return [groups.groups() for groups in running]

    def sample(self, formulas: Sequence[Formula], at_most: int, seed: int) -> pl.DataFrame:
        some = copy(self)
        if formulas and (rows := self.count()) > at_most:
            # First, so that the formulas run on these rows alone.
            is_chosen = pl.col("~row").is_in(chosen_rows(rows, at_most, seed).implode())
            some._frame = self._frame.with_row_index("~row").filter(is_chosen).drop("~row").with_columns(OWN_STRINGS)
        frame, names = some._with(formulas)
        return _collect(frame.select(pl.col(name).alias(str(index)) for index, name in enumerate(names)))

    def frame(self, ids: Sequence[str]) -> pl.DataFrame | pl.LazyFrame:
        """The frame that was given, and these ids."""
        computed: pl.LazyFrame = Plan(needed_for(self._pending, ids)[0], self.types).run(self._frame, ids)
        return computed

    def features(self, outputs: Sequence[Variable]) -> pl.DataFrame | pl.LazyFrame:
        """A column for each output, under its name."""
        return name_outputs(self.frame([output.id for output in outputs]).lazy(), outputs)

    def _with(self, formulas: Sequence[Formula]) -> tuple[pl.LazyFrame, list[str]]:
        """A frame that holds every formula, and the name of each."""
        names = [f.id if isinstance(f, Column) else f"asked {index}" for index, f in enumerate(formulas)]
        asked = [Assignment(name, f) for name, f in zip(names, formulas, strict=True) if not isinstance(f, Column)]
        return Plan(needed_for([*self._pending, *asked], names)[0], self.types).run(self._frame, names), names


def _collect(frame: pl.LazyFrame) -> pl.DataFrame:
    return frame.collect(engine="streaming")


def first_folds(runs: NDArray[np.uint32], folds: int, seed: int) -> NDArray[np.uint32]:
    """Each run of `folds` rows is dealt out once, from this start: even, random, and a function of position alone."""
    mixed = (runs + np.uint32((seed * 0x632BE5AB + 1) % 2**32)) * np.uint32(0x9E3779B1)
    mixed = ((mixed ^ (mixed >> np.uint32(15))) * np.uint32(0x85EBCA6B)) >> np.uint32(13)
    return np.asarray(mixed - mixed // np.uint32(folds) * np.uint32(folds))


def chosen_rows(rows: int, at_most: int, seed: int) -> pl.Series:
    return pl.Series(np.sort(np.random.default_rng(seed).choice(rows, at_most, replace=False)))
