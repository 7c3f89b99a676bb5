"""A scorecard's terms: each turns sampled values into a block for the solver, and the block into formulas."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import ndtri

from featsmith.backends.statistics import Floats
from featsmith.formula.functions import bucket, coalesce, interpolate, is_missing, lookup
from featsmith.formula.nodes import Formula
from featsmith.learn.folds import FOLD
from featsmith.steps.scorecard.passes import Cells, Lanes
from featsmith.steps.scorecard.solver import Curve, Table
from featsmith.table.schema import NUMERIC, Variable

# A number with no more distinct values than this is used value by value.
FEW_VALUES = 32
_KNOT_SHARES = np.array([0, 0.003, 0.01, 0.025, *np.linspace(0.06, 0.94, 13), 0.975, 0.99, 0.997, 1])


@dataclass(frozen=True)
class Key:
    """A column as cells. `levels[codes]` is what `formula` gives for the sampled rows."""

    formula: Formula
    levels: pl.Series
    codes: Cells


class Source:
    """A column's sampled values, in the forms that terms use."""

    def __init__(self, column: Variable, values: pl.Series) -> None:
        self.name, self.formula = column.name, column.value
        self.numeric = column.kind in NUMERIC
        self._values = values.cast(pl.Float64 if self.numeric else pl.String)
        self._keys: dict[int | None, Key] = {}
        if not self.numeric:
            return
        self.numbers: Floats = self._values.to_numpy()
        self.present = ~np.isnan(self.numbers)
        self._sorted = np.sort(self.numbers[self.present]) if self.present.any() else np.zeros(1)
        distinct = np.unique(self._sorted)
        self.few_values = len(distinct) <= FEW_VALUES
        knots = distinct if self.few_values else np.unique(self._quantiles(_KNOT_SHARES))
        # Between knots that only rounding tells apart, the curve would jump, and engines would disagree.
        self.knots = knots[np.append(True, np.diff(knots) > 1e-13 * np.abs(knots[1:]))]
        self.trend = self._trend()
        self.place = np.interp(np.where(self.present, self.numbers, self.knots[0]), self.knots, range(len(self.knots)))
        self.standard = np.interp(self.place, range(len(self.knots)), self.trend) * self.present

    def standard_formula(self) -> Formula:
        return coalesce(interpolate(self.formula, self.knots, self.trend), 0.0)

    def key(self, bins: int | None = None) -> Key:
        """By exact value, or in about so many bins of equal count."""
        if bins in self._keys:
            return self._keys[bins]
        if not self.numeric:
            levels = self._values.unique().sort(nulls_last=True)
            codes = self._values.cast(pl.Enum(levels.drop_nulls())).to_physical().cast(pl.Int32)
            key = Key(self.formula, levels, codes.fill_null(len(levels) - 1).to_numpy(writable=True))
        elif bins is None:
            distinct, inverse = np.unique(self.numbers, return_inverse=True)
            key = Key(self.formula, pl.Series(distinct, nan_to_null=True), inverse.astype(np.int32))
        else:
            edges = np.unique(self._quantiles(np.arange(1, bins) / bins))
            places = np.arange(len(edges) + 1.0)
            found = np.where(self.present, np.searchsorted(edges, self.numbers), len(places)).astype(np.int32)
            key = Key(bucket(self.formula, edges, places, "right"), pl.Series([*places, None]), found)
        return self._keys.setdefault(bins, key)

    def gaps(self) -> Key:
        return Key(is_missing(self.formula), pl.Series([0.0, 1.0]), (~self.present).astype(np.int32))

    def _quantiles(self, shares: Floats) -> Floats:
        return self._sorted.take(np.round(shares * (len(self._sorted) - 1)).astype(np.intp))

    def _trend(self) -> Floats:
        """What counts as a straight line, at the knots: the value itself, or its normal score if it is skewed."""
        with np.errstate(over="ignore"):
            spread = self._sorted.std()
        if len(self.knots) == 1 or not 0 < spread < np.inf:
            return np.zeros(len(self.knots))
        trend = (self.knots - self._sorted.mean()) / spread
        if abs(np.mean(((self._sorted - self._sorted.mean()) / spread) ** 3)) > 2:
            below, through = (np.searchsorted(self._sorted, self.knots, side) for side in ("left", "right"))
            trend = ndtri((below + through) / (2 * len(self._sorted)))
        at_rows = np.interp(self._sorted, self.knots, trend)
        standardised: Floats = np.clip((trend - at_rows.mean()) / at_rows.std(), -6, 6)
        return standardised


def _factor(times: Source | None, rows: int) -> Lanes:
    return np.ones(rows, np.float32) if times is None else times.standard.astype(np.float32)


def _renumbered(cells: NDArray[np.int64]) -> NDArray[np.int64]:
    """0, 1, ... for the cells that occur, in order."""
    if cells.max() > 8 * len(cells):
        return np.unique(cells, return_inverse=True)[1]
    return (np.cumsum(np.bincount(cells) > 0) - 1)[cells]


def by_fold(position: Formula, values: Floats) -> Formula:
    """values[position, FOLD]."""
    return bucket(position * values.shape[1] + FOLD, np.arange(1.0, values.size), values.ravel())


class TableTerm:
    """Points per combination of keys, or a slope per combination on the number `times`."""

    def __init__(
        self, name: str, keys: Sequence[Key], variance: float, times: Source | None = None, column: str | None = None
    ) -> None:
        self.name, self.times, self._keys = name, times, keys
        # The one column whose main effect this is, if any.
        self.column = column
        cell = keys[0].codes.astype(np.int64)
        for key in keys[1:]:
            cell = _renumbered(cell) * len(key.levels) + key.codes
        cell = _renumbered(cell)
        self._example = np.zeros(cell.max() + 1, np.intp)
        self._example[cell] = np.arange(len(cell))
        self.block = Table(cell.astype(np.int32), _factor(times, len(cell)), len(self._example), variance)

    def formulas(self, values: Floats) -> tuple[Formula, Formula]:
        """For new rows and for training rows. `values` has a column per fold, then one for all rows."""
        by = [key.formula for key in self._keys]
        levels = [key.levels.gather(key.codes[self._example]) for key in self._keys]
        position = lookup(by, levels, np.arange(float(len(values))), float(len(values)))
        unseen = np.zeros((1, values.shape[1] - 1))
        return lookup(by, levels, values[:, -1], 0.0), by_fold(position, np.vstack([values[:, :-1], unseen]))


class CurveTerm:
    """Points as a broken line over a number, or a slope on `times` that varies with it. A gap scores 0."""

    def __init__(self, name: str, source: Source, variance: float, times: Source | None = None) -> None:
        self.name, self.times, self.source = name, times, source
        self.column = source.name if times is None else None
        factor = _factor(times, len(source.place)) * source.present
        self.block = Curve(source.place, factor, len(source.knots), variance)

    def formulas(self, values: Floats) -> tuple[Formula, Formula]:
        value, knots = self.source.formula, self.source.knots
        # The folds' curves are laid end to end, so that one interpolation serves them all.
        place = interpolate(value, knots, np.arange(float(len(knots)))) + FOLD * len(knots)
        joined = values[:, :-1].T.ravel()
        training = interpolate(place, np.arange(float(len(joined))), joined)
        return coalesce(interpolate(value, knots, values[:, -1]), 0.0), coalesce(training, 0.0)
