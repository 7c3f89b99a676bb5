"""Adding and dropping training rows. New rows are never touched, so these steps belong in a Workflow."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from functools import reduce
from operator import or_
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featsmith.errors import FeatsmithError, warn
from featsmith.learn.context import FitContext
from featsmith.learn.row_step import RowStep
from featsmith.learn.training import TARGET
from featsmith.phrases import count
from featsmith.steps import checks
from featsmith.steps.methods.synthesis import between, draw_pairs
from featsmith.steps.outliers import Rule, fences
from featsmith.table.schema import CATEGORICAL, NUMERIC, Variable

Positions = NDArray[np.intp]


class _Sampler(RowStep):
    """Rebalances classes. `random_state` replaces the recipe's seed."""

    _: KW_ONLY
    ratio: float = 1
    random_state: int | None = None

    supervised = True

    def _members(self, rows: pl.DataFrame, context: FitContext) -> dict[object, Positions]:
        """The rows of each class that has any."""
        checks.number("ratio, the smallest class's size over the largest's,", self.ratio, 1e-9, 1)
        if not context.target.classes:
            raise FeatsmithError(
                "It balances classes, and the target is read as a number. If it holds classes, give the Recipe "
                "task='multiclass'."
            )
        y = rows[TARGET.id].to_numpy()
        members = {label: np.flatnonzero(y == index) for index, label in enumerate(context.target.classes)}
        return {label: positions for label, positions in members.items() if len(positions)}

    def _shortfalls(self, rows: pl.DataFrame, context: FitContext) -> list[tuple[object, Positions, int]]:
        """Each class that is too small: its label, its rows and how many it lacks."""
        members = self._members(rows, context)
        least = round(self.ratio * max(map(len, members.values()), default=0))
        return [(label, own, least - len(own)) for label, own in members.items() if len(own) < least]

    def _random(self, context: FitContext) -> np.random.Generator:
        seed = context.seed if self.random_state is None else checks.whole("random_state", self.random_state, 0)
        return np.random.default_rng(seed)


class UnderSample(_Sampler):
    """Drop rows of the larger classes at random, until the smallest class is `ratio` times the size of each.

    The rows that stay keep their order, where imbalanced-learn sorts them by class.

    >>> X, y = fs.UnderSample().fit_resample(pl.DataFrame({"x": [1, 2, 3, 4, 5]}), [0, 0, 0, 0, 1])
    >>> y.tolist()
    [0, 1]
    """

    def resample(self, rows: pl.DataFrame, columns: list[Variable], context: FitContext) -> pl.DataFrame:
        members, random = self._members(rows, context).values(), self._random(context)
        most, kept = round(min(map(len, members), default=0) / self.ratio), np.zeros(rows.height, bool)
        for own in members:
            kept[own if len(own) <= most else random.choice(own, most, replace=False, shuffle=False)] = True
        return rows.filter(pl.Series(kept))


class OverSample(_Sampler):
    """Append random copies of the smaller classes' rows, until each class is `ratio` times the size of the largest.

    A copy shares its row's fold, so a later target encoding cannot see the row's label through it.

    >>> X, y = fs.OverSample().fit_resample(pl.DataFrame({"x": [1, 2, 3, 4]}), [0, 0, 0, 1])
    >>> X["x"].to_list(), y.tolist()
    ([1.0, 2.0, 3.0, 4.0, 4.0, 4.0], [0, 0, 0, 1, 1, 1])
    """

    def resample(self, rows: pl.DataFrame, columns: list[Variable], context: FitContext) -> pl.DataFrame:
        random, parts = self._random(context), [rows]
        for _, own, lacking in self._shortfalls(rows, context):
            # Copied from the class's own rows, which unlike the whole table may fit in the cache.
            parts.append(rows[own][random.integers(len(own), size=lacking, dtype=np.uint32)])
        return pl.concat(parts, rechunk=False)


class Smote(_Sampler):
    """Append made-up rows to the smaller classes, until each class is `ratio` times the size of the largest.

    Each lies between a row and one of its `k` nearest in the same class. Categories, flags, times, text, date parts
    and gaps come from the nearer of the two, so levels stay valid and a set of indicators still has a single 1.
    `columns` are those that nearness is measured on. Unlike imbalanced-learn it standardises them first, so that
    no column decides by its unit, and it lowers `k` for a small class rather than fail. Target encoding and
    cross-validation must come before it.

    >>> table = pl.DataFrame({"x": [0, 1, 2, 3, 10, 20], "kind": list("aaaabb")})
    >>> X, y = fs.Smote(k=1).fit_resample(table, [0, 0, 0, 0, 1, 1])
    >>> X["kind"].to_list()[6:], X["x"][6:].is_between(10, 20).all()
    (['b', 'b'], True)
    """

    _: KW_ONLY
    k: int = 5

    accepts = (*NUMERIC, *CATEGORICAL)

    def resample(self, rows: pl.DataFrame, columns: list[Variable], context: FitContext) -> pl.DataFrame:
        checks.whole("k", self.k)
        random, parts = self._random(context), [rows]
        blended = {c.id for c in context.columns.values() if c.kind == "number" and c.field.period is None}
        for label, own, lacking in self._shortfalls(rows, context):
            k, real = min(self.k, len(own) - 1), rows[own]
            if k < self.k:
                done = f"k was lowered from {self.k} to {k}" if k else "it was copied"
                warn(f"Smote: the class {label!r} has only {count(len(own), 'row')}, so {done}.")
            parts.append(between(real, draw_pairs(real, columns, k, lacking, random), blended))
        context.synthesised_by = type(self).__name__
        return pl.concat(parts, rechunk=False)


class DropMissingRows(RowStep):
    """Drop the training rows that have a gap in any of `columns`.

    >>> X, y = fs.DropMissingRows().fit_resample(pl.DataFrame({"x": [1, None, 3]}), [0, 1, 1])
    >>> X["x"].to_list(), y.tolist()
    ([1.0, 3.0], [0, 1])
    """

    def resample(self, rows: pl.DataFrame, columns: list[Variable], context: FitContext) -> pl.DataFrame:
        gaps = {column.name: series.is_null() for column in columns if (series := rows[column.id]).has_nulls()}
        return _without(rows, gaps, "Impute")


class DropOutlierRows(RowStep):
    """Drop the training rows that lie beyond the fences in any of `columns`. A gap is no outlier.

    `rule`, `factor` and `quantiles` set the fences as they do in Outliers.

    >>> X, _ = fs.DropOutlierRows().fit_resample(pl.DataFrame({"x": [1, 2, 3, 4, 100]}))
    >>> X["x"].to_list()
    [1.0, 2.0, 3.0, 4.0]
    """

    _: KW_ONLY
    rule: Rule = "iqr"
    factor: float | None = None
    quantiles: Sequence[float] = (0.05, 0.95)

    accepts, suits = NUMERIC, ("number",)

    def resample(self, rows: pl.DataFrame, columns: list[Variable], context: FitContext) -> pl.DataFrame:
        if not columns:
            return rows
        found = fences(context.rows, [column.value for column in columns], self.rule, self.factor, self.quantiles)
        beyond = {}
        for column, (low, high) in zip(columns, found, strict=True):
            values = rows[column.id].to_numpy()
            beyond[column.name] = (values < low) | (values > high)
        return _without(rows, beyond, "Outliers")


def _without(rows: pl.DataFrame, faults: dict[str, Any], gentler_step: str) -> pl.DataFrame:
    """`faults` has a mask for each column, of the rows that it rules out."""
    if not faults:
        return rows
    kept = rows.filter(~pl.Series(reduce(or_, faults.values())))
    if kept.is_empty():
        worst = max(faults, key=lambda name: faults[name].sum())
        raise FeatsmithError(
            f"No row would be left: column {worst!r} alone rules out {faults[worst].sum():,} of {rows.height:,}. Name "
            f"fewer columns, or use {gentler_step}."
        )
    return kept
