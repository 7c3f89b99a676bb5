"""Values far from the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY
from typing import Literal, NamedTuple

import numpy as np

from featsmith.backends.statistics import Floats, Rows
from featsmith.errors import FeatsmithError
from featsmith.formula.functions import clip, coalesce, where
from featsmith.formula.nodes import Formula
from featsmith.learn.changes import Feature
from featsmith.learn.context import FitContext
from featsmith.learn.step import ReplacingStep
from featsmith.steps import checks
from featsmith.table.schema import NUMERIC, Variable

Rule = Literal["iqr", "zscore", "mad", "quantile"]

_FACTORS = {"iqr": 1.5, "zscore": 3.0, "mad": 3.29, "quantile": 0.0}
# The median absolute deviation of the standard normal distribution.
_NORMAL_MAD = 0.67449
_NO_FENCE = 1e308
_ROWS_TO_SEE_VARIETY = 1_000


class Fences(NamedTuple):
    """The lowest and highest value that is no outlier."""

    low: float
    high: float

    def outside(self, value: Formula) -> Formula:
        """A flag for an outlier, which a missing value is not."""
        return coalesce((value < self.low) | (value > self.high), 0)


def fences(
    rows: Rows,
    values: Sequence[Formula],
    rule: Rule = "iqr",
    factor: float | None = None,
    quantiles: Sequence[float] = (0.05, 0.95),
) -> list[Fences]:
    """The fences of each value, by the rules that `Outliers` describes."""
    width = _FACTORS[rule] if factor is None else checks.number("factor", factor, 0)
    shares = _checked_shares(quantiles)
    low, high = _by_rule(rows, values, rule, width, shares)
    only = _only_inliers(rows, values, low, high) if rule == "zscore" else np.where(low == high, low, np.nan)
    if len(flat := np.flatnonzero(~np.isnan(only))):
        others = [where(values[index].not_equal(only[index]), values[index], None) for index in flat.tolist()]
        other_low, other_high = _by_rule(rows, others, rule, width, shares)
        low[flat], high[flat] = np.minimum(other_low, only[flat]), np.maximum(other_high, only[flat])
    low, high = np.where(np.isfinite(low), low, -_NO_FENCE), np.where(np.isfinite(high), high, _NO_FENCE)
    return list(map(Fences, low.tolist(), high.tolist()))


def _checked_shares(quantiles: Sequence[float]) -> list[float]:
    shares = [checks.number("Each of quantiles", share, 0, 1) for share in checks.listed(quantiles)]
    if len(shares) != 2 or shares[0] >= shares[1]:
        raise FeatsmithError(f"quantiles must be a lower and a higher share, such as (0.05, 0.95), not {quantiles!r}.")
    return shares


def _by_rule(
    rows: Rows, values: Sequence[Formula], rule: Rule, factor: float, shares: list[float]
) -> tuple[Floats, Floats]:
    if rule == "zscore":
        mean, deviation = rows.summarise(values, "mean", "std")
        return mean - factor * deviation, mean + factor * deviation
    if rule == "mad":
        (median,) = rows.summarise(values, "median")
        distances = [abs(value - centre) for value, centre in zip(values, median.tolist(), strict=True)]
        reach = factor * rows.summarise(distances, "median")[0] / _NORMAL_MAD
        return median - reach, median + reach
    low, high = rows.quantiles(values, [0.25, 0.75] if rule == "iqr" else shares)
    reach = factor * (high - low) if rule == "iqr" else 0.0
    return low - reach, high + reach


def _only_inliers(rows: Rows, values: Sequence[Formula], low: Floats, high: Floats) -> Floats:
    """For each value, the one number that lies between its fences, or NaN where several do."""
    sample = rows.sample(values, _ROWS_TO_SEE_VARIETY, 0).to_numpy().reshape(-1, len(values)).astype(float)
    # The slack covers a constant column, whose mean is off by rounding.
    inside = (sample >= low - abs(low) * 1e-14) & (sample <= high + abs(high) * 1e-14)
    least, most = sample.min(0, where=inside, initial=np.inf), sample.max(0, where=inside, initial=-np.inf)
    return np.where(least == most, least, np.nan)


class Outliers(ReplacingStep):
    """Find the values beyond a pair of fences learnt from the training rows, and clip, replace or flag them.

    `rule` sets the fences, and `factor` replaces the number in it:

    - "iqr": 1.5 interquartile ranges below the first quartile and above the third.
    - "zscore": 3 standard deviations from the mean.
    - "mad": 3.29 median absolute deviations, scaled to match a normal distribution's deviation, from the median.
    - "quantile": the two `quantiles`.

    `action` is "clip" (to the fence), "quantile" (to the nearer of `quantiles`), "mean" or "median" (of the
    inliers), "missing", or "flag", which adds `x_outlier` and leaves `x` alone.

    Where only one value would lie between the fences, as in a column of mostly zeros, the rule is applied to the
    other values and the fences are widened to include that one. Winsorizer refuses such a column.

    >>> fs.Outliers().fit_transform(pl.DataFrame({"x": [1, 2, 3, 4, 100]}))["x"].to_list()
    [1.0, 2.0, 3.0, 4.0, 7.0]
    """

    _: KW_ONLY
    rule: Rule = "iqr"
    action: Literal["clip", "quantile", "mean", "median", "missing", "flag"] = "clip"
    factor: float | None = None
    quantiles: Sequence[float] = (0.05, 0.95)

    accepts, suits, suffix = NUMERIC, ("number",), "tamed"

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        if not columns:
            return
        values = [column.value for column in columns]
        found = list(zip(values, fences(context.rows, values, self.rule, self.factor, self.quantiles), strict=True))
        if self.action == "flag":
            for column, (value, own) in zip(columns, found, strict=True):
                yield Feature(f"{column.name}_outlier", own.outside(value))
            return
        for column, treated in zip(columns, self._treated(found, context.rows), strict=True):
            yield Feature(column.name, treated, replaces=column)

    def _treated(self, found: Sequence[tuple[Formula, Fences]], rows: Rows) -> Sequence[Formula]:
        if self.action == "clip":
            return [clip(value, *own) for value, own in found]
        if self.action == "quantile":
            ends = rows.quantiles([value for value, _ in found], _checked_shares(self.quantiles)).T.tolist()
            return [
                where(value < own.low, low, where(value > own.high, high, value))
                for (value, own), (low, high) in zip(found, ends, strict=True)
            ]
        inliers = [where(own.outside(value), None, value) for value, own in found]
        if self.action == "missing":
            return inliers
        (centres,) = rows.summarise(inliers, "mean" if self.action == "mean" else "median").tolist()
        return [where(own.outside(value), centre, value) for (value, own), centre in zip(found, centres, strict=True)]
