"""The Box-Cox and Yeo-Johnson curves, written in terms of a value's logarithm.

With t = log(x), Box-Cox is expm1(k t) / k for k = lambda. With t = sign(x) log1p(|x|), Yeo-Johnson is the same
for k = lambda where t is positive and k = lambda − 2 where it is negative. Where all t have one sign, they can be
measured from their mean: that changes only the output's centre and scale, and keeps its digits when k is large.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from featsmith.backends.statistics import Floats
from featsmith.formula.functions import clip, where
from featsmith.formula.nodes import Formula, Operand, call
from featsmith.table.workers import blocks

# The curve may flatten by a factor of e to this power across the training values. Any more would merge them.
_MOST_FLATTENING = 20.0
# Beyond the training values, the curve is followed up to so many standard deviations, while it rises by at least so
# many across their span.
_FARTHEST, _FLATTEST = 10.0, 1e-6
_CELLS = 2**14
_REACHES = 2.0 ** np.arange(-6, 4.1, 0.25)


class Curve(NamedTuple):
    """A standardised curve for t within [low, high]. Outside, it goes on with slope 1."""

    origin: float
    # The exponent for t below the origin, and from it upwards.
    below: float
    above: float
    mean: float = 0.0
    deviation: float = 1.0
    low: float = 0.0
    high: float = 0.0

    def at(self, logs: Floats) -> Floats:
        shifted = logs - self.origin
        exponent = self.above if self.below == self.above else np.where(shifted < 0, self.below, self.above)
        return np.asarray((np.expm1(exponent * shifted) / exponent - self.mean) / self.deviation)

    def formula(self, logs: Formula) -> Formula:
        held = clip(logs, self.low, self.high)
        exponent = self._exponent(logs)
        bent = call("expm1", (held - self.origin) * exponent) / exponent
        return (bent - self.mean) / self.deviation + (logs - held)

    def inverse(self, output: Formula) -> Formula:
        held = clip(output, *self.at(np.array([self.low, self.high])))
        bent = held * self.deviation + self.mean
        exponent = self._exponent(bent)
        return call("log1p", bent * exponent) / exponent + self.origin + (output - held)

    def _exponent(self, signed: Formula) -> Operand:
        return self.above if self.below == self.above else where(signed < 0, self.below, self.above)


def fit_curve(logs: Floats, signed: bool) -> tuple[float, Curve]:
    """The likeliest lambda and its curve. `signed` is for Yeo-Johnson."""
    least, most = (float(logs.min()), float(logs.max())) if len(logs) else (0.0, 0.0)
    if least == most:
        return 1.0, Curve(least, 1.0, 1.0, low=least, high=least)
    negative, positive = signed and least < 0, not signed or most > 0
    mixed = negative and positive
    points, weights = _condensed(logs, least, most)
    mean = float(np.einsum("i,i", points, weights))
    origin, drift = (0.0, mean) if mixed else (mean, 0.0)
    points = points - origin
    offsets = [-2.0, 0.0] if mixed else [-2.0 * negative]
    below = points < 0

    def moments(power: float) -> tuple[float, float]:
        exponent: Any = _nonzero(power + offsets[-1])
        if mixed:
            exponent = np.where(below, _nonzero(power + offsets[0]), exponent)
        bent = np.expm1(points * exponent) / exponent
        weighted = bent * weights
        return (centre := weighted.sum()), (weighted * bent).sum() - centre**2

    def unlikelihood(power: float) -> float:
        variance = moments(power)[1]
        return float(np.log(variance) / 2 - power * drift) if 0 < variance < np.inf else 1e300

    lowest, highest = -np.inf, np.inf
    if positive:
        room = _MOST_FLATTENING / (most if mixed else most - least)
        lowest, highest = -room, 1 + room
    if negative:
        room = _MOST_FLATTENING / (-least if mixed else most - least)
        lowest, highest = max(lowest, 1 - room), min(highest, 2 + room)
    with np.errstate(all="ignore"):
        options = {"xatol": 1e-9 * (highest - lowest)}
        power = float(minimize_scalar(unlikelihood, bounds=(lowest, highest), method="bounded", options=options).x)
        mean, variance = moments(power)
        deviation = float(np.sqrt(variance)) if 0 < variance < np.inf else 1.0
        curve = Curve(origin, _nonzero(power + offsets[0]), _nonzero(power + offsets[-1]), float(mean), deviation)
        low, high = _followed_to(curve, least, least - most), _followed_to(curve, most, most - least)
    if signed and not mixed:
        low, high = (max(low, 0.0), high) if positive else (low, min(high, 0.0))
    return power, curve._replace(low=low, high=high)


def _condensed(logs: Floats, least: float, most: float) -> tuple[Floats, Floats]:
    """Points and their shares of the rows. Many rows give way to the means of narrow cells."""
    if len(logs) <= 2 * _CELLS or (most - least) < 1e-300:
        return logs, np.full(len(logs), 1 / len(logs))
    counts, totals = np.zeros(_CELLS + 1), np.zeros(_CELLS + 1)
    for block in blocks(len(logs)):
        above = logs[block] - least
        cell = (above * (_CELLS / (most - least))).astype(np.intp)
        counts += np.bincount(cell, minlength=_CELLS + 1)
        totals += np.bincount(cell, above, _CELLS + 1)
    filled = counts > 0
    return least + totals[filled] / counts[filled], counts[filled] / len(logs)


def _nonzero(exponent: float) -> float:
    return exponent if abs(exponent) > 1e-9 else 1e-9


def _followed_to(curve: Curve, end: float, span: float) -> float:
    """How far past an end of the training values the curve stays moderate and keeps values apart."""
    points = np.append(end, end + span * _REACHES)
    heights = curve.at(points)
    sound = (np.abs(heights[1:]) <= _FARTHEST) & (np.diff(heights) / np.diff(points) * abs(span) >= _FLATTEST)
    return float(points[np.append(sound, False).argmin()])
