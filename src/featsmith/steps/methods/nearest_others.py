"""Each point's nearest others, exactly. In ten dimensions this is many times as fast as a KD-tree."""

import numpy as np
from numpy.typing import NDArray

from featsmith.backends.kernels.compiling import compiled
from featsmith.backends.kernels.nearest import Floats, Integers, spatial_order
from featsmith.table.workers import in_threads

Singles = NDArray[np.float32]

# Points to a leaf. Loops of this fixed length compile to vector instructions.
_LEAF = 64
_LEAVES_PER_TASK = 32


def nearest_others(points: Floats, k: int) -> Integers:
    """For each of more than `k` standardised points (a row each), the rows of its `k` nearest."""
    count, axes = points.shape
    order = spatial_order(np.ascontiguousarray(points.T), np.ones(axes))
    padded = order.take(np.arange(-(-count // _LEAF) * _LEAF), mode="clip")
    leaves = np.ascontiguousarray(points.astype(np.float32)[padded].reshape(-1, _LEAF, axes).swapaxes(1, 2))
    lows, highs, found = leaves.min(axis=2), leaves.max(axis=2), np.zeros((len(leaves), _LEAF, k), np.int64)

    def search(first: int) -> None:
        for leaf in range(first, min(first + _LEAVES_PER_TASK, len(leaves))):
            gaps = np.maximum(np.maximum(lows - highs[leaf], lows[leaf] - highs), 0)
            apart = np.vecdot(gaps, gaps)
            apart[leaf] = -1
            _search(leaves, lows, highs, count, apart, np.argsort(apart), found[leaf])

    in_threads(search, range(0, len(leaves), _LEAVES_PER_TASK))
    result = np.empty((count, k), np.int64)
    result[order] = order[found.reshape(-1, k)[:count]]
    return result


@compiled
def _search(
    leaves: Singles, lows: Singles, highs: Singles, count: int, apart: Singles, visits: Integers, found: Integers
) -> None:
    """For the points of the first leaf in `visits`, which lists the leaves by how far `apart` their boxes are."""
    own, k, zero = visits[0], found.shape[1], np.float32(0)
    queries, best = leaves[own], np.full((_LEAF, k), np.inf, np.float32)
    bounds, to_box, to_point = best[:, 0].copy(), np.empty(_LEAF, np.float32), np.empty(_LEAF, np.float32)
    for leaf in visits:
        for lane in range(_LEAF):
            to_box[lane] = zero
        for axis in range(len(queries)):
            low, high = lows[leaf, axis], highs[leaf, axis]
            for lane in range(_LEAF):
                gap = max(low - queries[axis, lane], queries[axis, lane] - high, zero)
                to_box[lane] += gap * gap
        in_reach = False
        for query in range(_LEAF):
            bound = bounds[query]
            in_reach |= apart[leaf] < bound
            if to_box[query] >= bound:
                continue
            for lane in range(_LEAF):
                to_point[lane] = zero
            for axis in range(len(queries)):
                at = queries[axis, query]
                for lane in range(_LEAF):
                    gap = leaves[leaf, axis, lane] - at
                    to_point[lane] += gap * gap
            nearer = False
            for lane in range(_LEAF):
                nearer |= to_point[lane] < bound
            for lane in range(min(_LEAF, count - leaf * _LEAF) if nearer else 0):
                if to_point[lane] < bound and (leaf != own or lane != query):
                    place = k - 1
                    while place and best[query, place - 1] > to_point[lane]:
                        best[query, place], found[query, place] = best[query, place - 1], found[query, place - 1]
                        place -= 1
                    best[query, place], found[query, place] = to_point[lane], leaf * _LEAF + lane
                    bound = bounds[query] = best[query, k - 1]
        if not in_reach:
            break
