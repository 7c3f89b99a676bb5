"""Statistics of training rows that are held in a Polars frame, eager or lazy."""

from collections.abc import Callable, Mapping, Sequence
from typing import Self, cast

import numpy as np
import polars as pl

from featsmith.backends.polars.plan import Plan
from featsmith.backends.program import Assignment, needed_for
from featsmith.backends.statistics import Floats, Grouping, Groups, Statistic
from featsmith.formula.nodes import Column, Formula, ValueType, column_ids
from featsmith.formula.types import type_of

_STATISTICS: dict[Statistic, Callable[[pl.Expr], pl.Expr]] = {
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
    """The `Rows` protocol for a frame whose columns are labelled by id. A lazy frame is never collected whole."""

    def __init__(
        self, frame: pl.DataFrame | pl.LazyFrame, types: Mapping[str, ValueType], pending: Sequence[Assignment] = ()
    ) -> None:
        self._frame = frame
        self._pending = list(pending)
        self.types = types

    @property
    def in_memory(self) -> bool:
        return isinstance(self._frame, pl.DataFrame)

    def count(self) -> int:
        if isinstance(self._frame, pl.DataFrame):
            return self._frame.height
        return int(self._frame.select(pl.len()).collect().item())

    def assign(self, assignments: Sequence[Assignment]) -> Self:
        types = dict(self.types)
        for assignment in assignments:
            types[assignment.id] = type_of(assignment.formula, types)
        return type(self)(self._frame, types, [*self._pending, *assignments])

    def with_random_fold(self, id: str, folds: int, seed: int) -> Self:
        def deal(positions: pl.Series) -> pl.Series:
            return pl.Series(_dealt(positions.to_numpy(), folds, seed))

        frame = self._frame.with_row_index(id).with_columns(
            pl.col(id).map_batches(deal, pl.Float64, is_elementwise=True)
        )
        return type(self)(frame, {**self.types, id: "number"}, self._pending)

    def summarise(self, formulas: Sequence[Formula], *statistics: Statistic) -> Floats:
        frame, names = self._with(formulas)
        distinct = list(dict.fromkeys(names))
        answers = frame.select(_STATISTICS[s](pl.col(distinct)).name.prefix(f"{s} ") for s in statistics)
        table = np.array(_collect(answers).row(0) if names else (), float).reshape(len(statistics), len(distinct))
        place = {name: index for index, name in enumerate(distinct)}
        return table[:, [place[name] for name in names]]

    def quantiles(self, formulas: Sequence[Formula], probabilities: Sequence[float]) -> Floats:
        frame, names = self._with(formulas)
        wanted = [float(probability) for probability in probabilities]
        answers = frame.select(pl.col(n).quantile(wanted, "linear").alias(str(i)) for i, n in enumerate(names))
        found = [row or [None] * len(wanted) for row in _collect(answers).row(0)] if names else []
        return np.array(found, float).reshape(len(names), len(wanted)).T

    def grouped(self, groupings: Sequence[Grouping]) -> list[Groups]:
        frame, names = self._with([f for g in groupings for f in (*g.keys, *(f for _, f in g.statistics))])
        schema, remaining, queries = frame.collect_schema(), iter(names), []
        for grouping in groupings:
            keys = {f"key{index}": next(remaining) for index in range(len(grouping.keys))}
            query = frame.lazy().group_by(pl.col(name).alias(key) for key, name in keys.items())
            answers = query.agg(
                _STATISTICS[statistic](pl.col(next(remaining))).cast(pl.Float64).alias(str(index))
                for index, (statistic, _) in enumerate(grouping.statistics)
            )
            plain_keys = answers.cast({k: pl.Float64 if schema[n].is_numeric() else pl.String for k, n in keys.items()})
            queries.append(plain_keys.sort(list(keys), nulls_last=True))
        found = [answer.get_columns() for answer in pl.collect_all(queries)]
        return [Groups(c[: len(g.keys)], c[len(g.keys) :]) for g, c in zip(groupings, found, strict=True)]

    def sample(self, formulas: Sequence[Formula], at_most: int, seed: int) -> pl.DataFrame:
        frame, names = self._with(formulas)
        frame = frame.select(pl.col(name).alias(str(index)) for index, name in enumerate(names))
        if (rows := self.count()) > at_most:
            chosen = pl.Series(np.sort(np.random.default_rng(seed).choice(rows, at_most, replace=False)))
            if isinstance(frame, pl.DataFrame):
                return frame[chosen]
            frame = frame.with_row_index("row").filter(pl.col("row").is_in(chosen.implode())).drop("row")
        return _collect(frame)

    def frame(self, ids: Sequence[str]) -> pl.DataFrame | pl.LazyFrame:
        """The frame with at least these ids computed. In memory, they are kept for later questions."""
        needed, involved = needed_for(self._pending, ids)
        if not needed:
            return self._frame
        plan = Plan(needed, self.types)
        if isinstance(self._frame, pl.LazyFrame):
            return plan.run(self._frame)
        self._frame = plan.run(self._frame)
        self._pending = [assignment for assignment in self._pending if assignment.id not in involved]
        return self._frame

    def _with(self, formulas: Sequence[Formula]) -> tuple[pl.DataFrame | pl.LazyFrame, list[str]]:
        """A frame that holds every formula, and the name of each."""
        frame = self.frame([id for formula in formulas for id in column_ids(formula)])
        names = [f.id if isinstance(f, Column) else f"asked {index}" for index, f in enumerate(formulas)]
        asked = [Assignment(name, f) for name, f in zip(names, formulas, strict=True) if not isinstance(f, Column)]
        plan = Plan(asked, self.types)
        return plan.run(cast("pl.LazyFrame", frame)), names


def _collect(frame: pl.DataFrame | pl.LazyFrame) -> pl.DataFrame:
    return frame if isinstance(frame, pl.DataFrame) else frame.collect(engine="streaming")


def _dealt(positions: np.ndarray, folds: int, seed: int) -> Floats:
    """Each run of `folds` rows is dealt out once, from a random start: even, and a function of position alone."""
    run, place = np.divmod(positions.astype(np.uint32), np.uint32(folds))
    mixed = (run + np.uint32((seed * 0x632BE5AB + 1) % 2**32)) * np.uint32(0x9E3779B1)
    mixed = (mixed ^ (mixed >> np.uint32(15))) * np.uint32(0x85EBCA6B)
    return np.asarray(((mixed >> np.uint32(13)) + place) % np.uint32(folds), np.float64)
