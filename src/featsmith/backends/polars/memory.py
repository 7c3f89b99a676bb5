"""Statistics of rows that are held in memory. A value is computed once, when a question first needs it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import polars as pl

from featsmith.backends.polars.batch import Batch, cells_of
from featsmith.backends.polars.evaluator import Cell
from featsmith.backends.polars.groups import Measured, grouped
from featsmith.backends.polars.quantiles import quantiles
from featsmith.backends.polars.rows import PolarsRows, chosen_rows, first_folds
from featsmith.backends.polars.values import Coded, column_of_numbers, series
from featsmith.backends.program import Assignment
from featsmith.backends.statistics import Floats, Grouping, Groups, Statistic
from featsmith.formula.nodes import Column, Formula, ValueType, column_ids
from featsmith.formula.types import type_of
from featsmith.table.convert import DTYPES
from featsmith.table.schema import Variable
from featsmith.table.workers import each

_STATISTICS: dict[Statistic, Callable[[pl.Series], Any]] = {
    "rows": len,
    "count": lambda values: len(values) - values.null_count(),
    "distinct": lambda values: values.n_unique() - values.has_nulls(),
    "sum": pl.Series.sum,
    "mean": pl.Series.mean,
    "std": lambda values: values.std(0),
    "min": pl.Series.min,
    "max": pl.Series.max,
    "median": pl.Series.median,
}


class MemoryRows(PolarsRows):
    in_memory = True

    _frame: pl.DataFrame

    def __init__(self, frame: pl.DataFrame, types: Mapping[str, ValueType]) -> None:
        super().__init__(frame, types)
        self._cells = cells_of(frame)
        # For each assigned id, its place in `_pending`.
        self._places: dict[str, int] = {}

    def count(self) -> int:
        return self._frame.height

    def assign(self, assignments: Sequence[Assignment]) -> Self:
        rows = super().assign(assignments)
        rows._cells = self._cells | {assignment.id: Cell() for assignment in assignments}
        rows._places = self._places | {a.id: place for place, a in enumerate(assignments, len(self._pending))}
        return rows

    def with_random_fold(self, id: str, folds: int, seed: int) -> Self:
        starts = first_folds(np.arange(-(-self.count() // folds), dtype=np.uint32), folds, seed)
        rotations = (np.add.outer(np.arange(folds), np.arange(folds)) % folds).astype(np.min_scalar_type(folds))
        rows = self.assign(())
        rows._types = {**rows._types, id: "number"}
        rows._cells[id] = Cell(Coded(rotations.take(starts, axis=0).ravel()[: self.count()], np.arange(float(folds))))
        return rows

    def summarise(self, formulas: Sequence[Formula], *statistics: Statistic) -> Floats:
        batch, measures = self._ready(formulas), [_STATISTICS[statistic] for statistic in statistics]

        def summary(formula: Formula) -> list[Any]:
            value = batch.value(formula)
            column = value if type(value) is pl.Series else series(value, batch.rows)
            return [measure(column) for measure in measures]

        effort = 0 if {"rows", "count"}.issuperset(statistics) else batch.rows
        return np.array(each(summary, formulas, effort), float).reshape(len(formulas), len(statistics)).T

    def quantiles(self, formulas: Sequence[Formula], probabilities: Sequence[float]) -> Floats:
        batch, shares = self._ready(formulas), np.asarray(probabilities, float)
        if not (batch.rows and formulas):
            return np.full((len(shares), len(formulas)), np.nan)

        def of_block(start: int) -> Floats:
            return quantiles(
                [column_of_numbers(batch.value(f), batch.rows) for f in formulas[start : start + step]], shares
            )

        # Short columns are sorted many at a time.
        step = max(1, 100_000 // batch.rows)
        return np.concatenate(each(of_block, range(0, len(formulas), step), batch.rows)).T

    def grouped(self, groupings: Sequence[Grouping]) -> list[Groups]:
        keys = {_identity(key): key for grouping in groupings for key in grouping.keys}
        values = {_identity(f): f for g in groupings for statistic, f in g.statistics if statistic != "rows"}
        batch = self._ready([*keys.values(), *values.values()])
        coded = dict(zip(keys, each(batch.coded, list(keys.values()), batch.rows), strict=True))
        measured = {identity: Measured(batch.value(formula), batch.rows) for identity, formula in values.items()}

        def answer(grouping: Grouping) -> Groups:
            statistics = [(statistic, measured.get(_identity(f))) for statistic, f in grouping.statistics]
            return grouped([coded[_identity(key)] for key in grouping.keys], statistics)

        return each(answer, groupings, batch.rows)

    def sample(self, formulas: Sequence[Formula], at_most: int, seed: int) -> pl.DataFrame:
        batch = self._ready(formulas)
        chosen = chosen_rows(batch.rows, at_most, seed) if batch.rows > at_most else None

        def column(index: int) -> pl.Series:
            dtype = DTYPES.get(type_of(formulas[index], self.types))
            return series(batch.value(formulas[index]), batch.rows, dtype, str(index))

        whole = pl.DataFrame(each(column, range(len(formulas)), batch.rows))
        return whole if chosen is None or not formulas else whole[chosen]

    def frame(self, ids: Sequence[str]) -> pl.DataFrame:
        given = set(self._frame.columns)
        added = [id for id in dict.fromkeys(ids) if id not in given]
        return self._frame.with_columns(self._computed(added).columns(added, self.types)) if added else self._frame

    def features(self, outputs: Sequence[Variable]) -> pl.DataFrame:
        return self._computed([output.id for output in outputs]).features(outputs)

    def _ready(self, formulas: Iterable[Formula]) -> Batch:
        """A batch in which these formulas can be evaluated."""
        return self._computed([id for formula in formulas for id in column_ids(formula)] if self._pending else [])

    def _computed(self, ids: Sequence[str]) -> Batch:
        batch = Batch(self._cells, self.count())
        due: set[str] = set()
        waiting = [id for id in ids if self._cells[id].value is None]
        if len(waiting) == len(self._places) == len(set(waiting)):
            # All of them, so there is no need to see what they read.
            due, waiting = set(waiting), []
        while waiting:
            if (id := waiting.pop()) not in due:
                due.add(id)
                formula = self._pending[self._places[id]].formula
                waiting += [source for source in column_ids(formula) if self._cells[source].value is None]
        if due:
            batch.compute([self._pending[place] for place in sorted(map(self._places.__getitem__, due))])
        return batch


def _identity(formula: Formula) -> str | int:
    return formula.id if isinstance(formula, Column) else id(formula)
