"""Columns that give the target away. A merely strong predictor is not one."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from featsmith.backends.statistics import Floats
from featsmith.evaluate.evidence import Leak
from featsmith.learn.design import Design, Needs
from featsmith.learn.estimators import steadily
from featsmith.learn.splits import Positions, related_rows, target_of
from featsmith.learn.training import TrainingTable
from featsmith.table.schema import Variable

_MOST_ROWS = 20_000
# On fewer rows, an honest column can look perfect.
_FEWEST_ROWS = 30
# The share of the target's variation that a column must explain, on other rows than it learnt from.
_DETERMINES = 0.98
_SUMS_TO = 1 - 1e-6
_MOST_TERMS = 4
# In standard errors: far beyond chance.
_TRACKS = 5.0


def find_leaks(table: TrainingTable) -> list[Leak]:
    """Columns that copy or nearly determine the target, add up to it, or number the rows in an order that tracks it.

    The table's `time` column is never suspected.
    """
    if table.target is None:
        return []
    rows = np.flatnonzero(~np.isnan(target_of(table)))
    if len(rows) < _FEWEST_ROWS:
        return []
    candidates = [variable for variable in table.inputs if table.time is None or variable.id != table.time.id]
    counters = {variable.id for variable in candidates if _counts_rows(table.frame[variable.id], variable)}
    if len(rows) > _MOST_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, _MOST_ROWS, replace=False))
    sample = table.take(rows)
    judge = _Judge(sample)
    leaks = [leak for v in candidates if (leak := judge.leak(sample.frame[v.id], v, v.id in counters))]
    if not table.target.classes:
        named = {name for leak in leaks for name in leak.columns}
        leaks += _sums(sample, [v for v in candidates if v.kind == "number" and v.name not in named])
    return leaks


class _Judge:
    """Predicts each row's target from the other rows that have the same value, or the nearest values, in a column."""

    def __init__(self, table: TrainingTable) -> None:
        assert table.target is not None
        self._y = target_of(table)
        self._classes = len(table.target.classes)
        # One row of each set of repeats, which would otherwise predict each other.
        related = None if table.time is not None or table.group is not None else related_rows(table)
        rows = np.arange(len(self._y)) if related is None else np.unique(related, return_index=True)[1]
        # Shuffled, so that ties in a column do not fall into the table's order.
        self._rows = np.random.default_rng(0).permutation(rows)
        self._sample = self._y[self._rows]

    def leak(self, column: pl.Series, variable: Variable, counts_rows: bool) -> Leak | None:
        name, y = variable.name, self._sample
        values = column.gather(self._rows)
        if len(y) < _FEWEST_ROWS or np.ptp(y) == 0:
            return None
        if variable.kind in ("number", "flag", "time") or counts_rows:
            order = (values.to_physical() if not counts_rows else _counter_values(values)).arg_sort().to_numpy()
            explained = self._explained_by_neighbours(y[order])
            if counts_rows and explained * np.sqrt(len(y)) > _TRACKS and explained > 0.05:
                reason = f"{name!r} numbers the rows, and their order tracks the target, as that of new rows will not."
                return Leak((name,), "row order", reason)
            if explained < _DETERMINES:
                return None
            if not self._classes and variable.kind == "number" and (values.to_numpy() == y).mean() > 0.95:
                return Leak((name,), "copy", f"{name!r} is a copy of the target.")
        else:
            explained = self._explained_by_levels(values.cast(pl.String).rank("dense").fill_null(0).to_numpy())
            if explained < _DETERMINES:
                return None
        if self._classes and values.n_unique() == len(np.unique(y)):
            return Leak((name,), "copy", f"{name!r} is a copy of the target, with one value for each class.")
        share = f"{min(explained, 1):.1%}".replace(".0%", "%")
        return Leak((name,), "determines", f"{name!r} alone explains {share} of the target's variation.")

    def _explained_by_neighbours(self, ordered: Floats) -> float:
        """One less the disagreement between neighbours, as a share of that between any two rows."""
        if self._classes:
            shares = np.bincount(ordered.astype(np.intp)) / len(ordered)
            changes = (ordered[1:] != ordered[:-1]).sum() - (np.count_nonzero(shares) - 1)
            return float(1 - changes / len(ordered) / (1 - shares @ shares))
        ranks = pl.Series(ordered).rank().to_numpy()
        return float(1 - (np.diff(ranks) ** 2).mean() / (2 * ranks.var()))

    def _explained_by_levels(self, levels: Positions) -> float:
        order = np.argsort(levels, kind="stable")
        return self._explained_by_neighbours(self._sample[order])


def _counter_values(column: pl.Series) -> pl.Series:
    return column if column.dtype.is_numeric() else column.cast(pl.String).str.extract(r"(\d+)\D*$").cast(pl.Float64)


def _counts_rows(column: pl.Series, variable: Variable) -> bool:
    if variable.kind not in ("number", "category") or column.head(1_000).n_unique() < min(len(column), 1_000):
        return False
    numbers = _counter_values(column).to_numpy()
    if np.isnan(numbers).any() or (numbers != np.round(numbers)).any():
        return False
    return len(np.unique(numbers)) == len(numbers) and bool(np.ptp(numbers) < 2 * len(numbers))


def _sums(table: TrainingTable, numbers: list[Variable]) -> Iterator[Leak]:
    y = target_of(table)
    if len(numbers) < 2 or len(y) < 5 * len(numbers):
        return
    features = table.frame.select(variable.id for variable in numbers)
    matrix = Design(features, Needs(impute=True, scale=True)).matrix(features)[:, : len(numbers)]
    centred = (y - y.mean()) / (y.std() or 1.0)
    with steadily():
        weights = np.linalg.lstsq(matrix.T @ matrix, matrix.T @ centred)[0]
    terms = np.flatnonzero(np.abs(weights) > 1e-3)
    if 1 - ((centred - matrix @ weights) ** 2).mean() > _SUMS_TO and 2 <= len(terms) <= _MOST_TERMS:
        names = tuple(numbers[term].name for term in terms)
        yield Leak(names, "sum", f"{' and '.join(map(repr, names))} add up to the target.")
