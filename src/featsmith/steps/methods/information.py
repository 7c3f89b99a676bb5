"""Mutual information with the target, in nats.

Continuous columns use the nearest-neighbour estimators of Kraskov, Stögbauer and Grassberger (2004) and of Ross
(2014). On a line, sorting finds the neighbours, so only two continuous columns need a tree.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import digamma, xlogy

from featsmith.backends.statistics import Floats
from featsmith.steps.methods.candidates import Candidates
from featsmith.table.schema import NUMERIC
from featsmith.table.workers import each

Codes = NDArray[np.intp]

NEIGHBOURS = 3
# Numbers with no more distinct values than this, each seen about twice or more, are discrete.
MOST_DISCRETE_VALUES = 32
# For fewer rows, SciPy is done before Numba has loaded.
_WORTH_COMPILING = 10_000


class _Discrete:
    def __init__(self, codes: Codes) -> None:
        self.codes = codes
        self.counts = np.bincount(codes)

    @cached_property
    def order(self) -> Codes:
        # NumPy sorts short integers by radix.
        return np.argsort(self.codes.astype(np.min_scalar_type(len(self.counts))), kind="stable")

    def where(self, mask: NDArray[np.bool_]) -> "_Discrete":
        return _Discrete(self.codes[mask])


class _Continuous:
    def __init__(self, values: Floats) -> None:
        self.values = values
        self.ascending = np.sort(values)

    @classmethod
    def untied(cls, values: Floats, random: np.random.Generator) -> "_Continuous":
        """In standard deviations, with a little noise: equal values, and equal distances too, bias the estimate."""
        values = values - values.mean()
        values /= np.abs(values).max() or 1.0
        values /= values.std() or 1.0
        values += 1e-9 * random.random(len(values))
        return cls(values)

    @cached_property
    def order(self) -> Codes:
        return np.argsort(self.values)

    def where(self, mask: NDArray[np.bool_]) -> "_Continuous":
        return _Continuous(self.values[mask])

    def nearer_than(self, centres: Floats, radii: Floats) -> Codes:
        """How many values are strictly within each radius of its centre, which is one of them."""
        line = self.ascending
        low, high = np.searchsorted(line, centres - radii), np.searchsorted(line, centres + radii, "right") - 1
        # The neighbour that set the radius is left out by its distance, which unlike the sums above is exact.
        inside = high - low + 1 - (centres - line[low] >= radii) - (line[high] - centres >= radii)
        return np.asarray(np.maximum(inside, 1))


def mutual_information(candidates: Candidates, seed: int) -> Floats:
    """A score for each column. Whether its value is missing counts as part of what it tells."""
    if len(candidates.y) <= NEIGHBOURS:
        return np.zeros(len(candidates.values))
    y = (
        _Discrete(candidates.y.astype(np.intp))
        if candidates.classes
        else _Continuous.untied(candidates.y, np.random.default_rng([seed, 0]))
    )

    columns = candidates.values

    def score(index: int) -> float:
        values, random = columns[index], np.random.default_rng([seed, 1])
        present = ~np.isnan(values)
        numeric = candidates.columns[index].kind in NUMERIC
        if present.all():
            return _between(_variable(values, numeric, random), y, random)
        # By the chain rule: what being missing tells, and then what the value tells where there is one.
        told = _between(_Discrete(present.astype(np.intp)), y, random)
        if present.sum() > NEIGHBOURS:
            told += present.mean() * _between(_variable(values[present], numeric, random), y.where(present), random)
        return told

    return np.array(each(score, range(len(columns)), len(candidates.y)))


def _variable(values: Floats, numeric: bool, random: np.random.Generator) -> _Discrete | _Continuous:
    if not numeric:
        return _Discrete(values.astype(np.intp))
    most = min(MOST_DISCRETE_VALUES, max(len(values) // 2, 2))
    if len(np.unique(values[:256])) <= most and len(levels := np.unique(values)) <= most:
        return _Discrete(np.searchsorted(levels, values))
    return _Continuous.untied(values, random)


def _between(x: _Discrete | _Continuous, y: _Discrete | _Continuous, random: np.random.Generator) -> float:
    if isinstance(x, _Continuous):
        estimate = _both_continuous(x, y) if isinstance(y, _Continuous) else _mixed(x, y)
    elif np.count_nonzero(x.counts) < 2:
        estimate = 0.0
    elif isinstance(y, _Continuous):
        estimate = _mixed(y, x)
    else:
        estimate = _both_discrete(x, y)
        if np.count_nonzero(x.counts) > min(MOST_DISCRETE_VALUES, len(x.codes) // 2):
            # Many levels seem to tell a lot by chance, and an id would tell everything.
            estimate -= _both_discrete(x, _Discrete(random.permutation(y.codes)))
    return max(estimate, 0.0)


def _both_discrete(x: _Discrete, y: _Discrete) -> float:
    pairs, rows = x.codes * len(y.counts) + y.codes, len(x.codes)
    dense = len(x.counts) * len(y.counts) <= 4 * rows
    joint = np.bincount(pairs) if dense else np.unique(pairs, return_counts=True)[1]
    together, *apart = (float(xlogy(counts, counts).sum()) for counts in (joint, x.counts, y.counts))
    return float((together - sum(apart)) / rows + np.log(rows))


def _mixed(x: _Continuous, labels: _Discrete) -> float:
    counts = labels.counts[labels.counts > 0]
    groups = [np.sort(group) for group in np.split(x.values[labels.order], np.cumsum(counts)[:-1]) if len(group) > 1]
    if not groups:
        return 0.0
    centres, sizes = np.concatenate(groups), counts[counts > 1]
    if len(centres) < len(x.values):
        x = _Continuous(centres)
    neighbours = np.minimum(NEIGHBOURS, sizes - 1)
    radii = np.concatenate([_distance_to(k, group) for k, group in zip(neighbours.tolist(), groups, strict=True)])
    by_class = float(sizes @ (digamma(neighbours) - digamma(sizes))) / len(centres)
    return float(digamma(len(centres))) + by_class - _mean_digamma(x.nearer_than(centres, radii))


def _distance_to(k: int, line: Floats) -> Floats:
    """From each of these sorted values to its kth nearest: the narrowest reach over k + 1 in a row that include it."""
    radii, starts = np.full(len(line), np.inf), len(line) - k
    for place in range(k + 1):
        own, reach = line[place : place + starts], radii[place : place + starts]
        np.minimum(reach, np.maximum(own - line[:starts], line[k:] - own), out=reach)
    return radii


def _both_continuous(x: _Continuous, y: _Continuous) -> float:
    if len(x.values) > _WORTH_COMPILING:
        from featsmith.steps.methods.plane import third_nearest

        radii = third_nearest(x.values, y.values)
    else:
        points = np.column_stack([x.values, y.values])
        radii = KDTree(points).query(points, [NEIGHBOURS + 1], p=np.inf)[0][:, 0]
    crowding = sum(_mean_digamma(side.nearer_than(side.ascending, radii[side.order])) for side in (x, y))
    return float(digamma(len(radii)) + digamma(NEIGHBOURS)) - crowding


def _mean_digamma(counts: Codes) -> float:
    times = np.bincount(counts)
    seen = np.flatnonzero(times)
    return float(times[seen] @ digamma(seen)) / len(counts)
