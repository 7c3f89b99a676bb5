"""Each point's distance to its third nearest in the plane, along the axis on which they are farther apart."""

import numpy as np

from featsmith.backends.kernels.compiling import compiled
from featsmith.backends.kernels.nearest import Floats, Integers

_LEAF = 20
_SAMPLED = 12
# The columns of a node. Its children are neighbours, the first at an odd place, and a leaf's CHILD is 0.
_START, _STOP, _AXIS, _PARENT, _CHILD = range(5)


def third_nearest(x: Floats, y: Floats) -> Floats:
    points, order = np.stack([x, y]), np.arange(len(x))
    # Room for the most lopsided tree. Pages that are never touched cost nothing.
    nodes, cuts = np.empty((2 * len(x), 5), np.int64), np.empty(2 * len(x))
    used = _grow(points, order, nodes, cuts)
    radii = np.empty(len(x))
    _measure(points, order, nodes[:used], cuts, radii)
    return radii


@compiled
def _grow(points: Floats, order: Integers, nodes: Integers, cuts: Floats) -> int:
    """Sort `points` and `order` into a KD-tree, cut at the mean of a few points along their wider axis."""
    nodes[0, _START], nodes[0, _STOP] = 0, len(order)
    pending, used = [0], 1
    while pending:
        node = pending.pop()
        start, stop = nodes[node, _START], nodes[node, _STOP]
        nodes[node, _CHILD] = 0
        if stop - start <= _LEAF:
            continue
        axis, width, cut = 0, -1.0, 0.0
        for tried in range(2):
            low, high, total = np.inf, -np.inf, 0.0
            for index in range(_SAMPLED):
                value = points[tried, start + (stop - start) * index // _SAMPLED]
                low, high, total = min(low, value), max(high, value), total + value
            if high - low > width:
                axis, width, cut = tried, high - low, total / _SAMPLED
        along, across, rows = points[axis, start:stop], points[1 - axis, start:stop], order[start:stop]
        below = np.uint64(0)
        # Always swapping is faster than a branch that goes either way.
        for index in range(len(rows)):
            value = along[index]
            along[index], along[below] = along[below], value
            across[index], across[below] = across[below], across[index]
            rows[index], rows[below] = rows[below], rows[index]
            below += np.uint64(value < cut)
        middle = start + np.int64(below)
        if start < middle < stop:
            nodes[node, _AXIS], nodes[node, _CHILD], cuts[node] = axis, used, cut
            for first, last in ((start, middle), (middle, stop)):
                nodes[used, _START], nodes[used, _STOP], nodes[used, _PARENT] = first, last, node
                pending.append(used)
                used += 1
    return used


@compiled
def _measure(points: Floats, order: Integers, nodes: Integers, cuts: Floats, radii: Floats) -> None:
    """Search a point's own leaf, then the other side of each cut above it that is within reach."""
    pending, gaps = np.empty(len(nodes), np.int64), np.empty(len(nodes))
    for leaf in range(len(nodes)):
        for point in range(nodes[leaf, _START], nodes[leaf, _STOP] if nodes[leaf, _CHILD] == 0 else 0):
            x, y = points[0, point], points[1, point]
            itself = first = second = third = np.inf
            pending[0], gaps[0], depth, searched = leaf, 0.0, 1, leaf
            while depth or searched:
                if not depth:
                    parent = nodes[searched, _PARENT]
                    pending[0] = searched + 1 if searched % 2 else searched - 1
                    gaps[0] = abs((y if nodes[parent, _AXIS] else x) - cuts[parent])
                    depth, searched = 1, parent
                depth -= 1
                if gaps[depth] >= third:
                    continue
                node = pending[depth]
                while nodes[node, _CHILD]:
                    beyond = (y if nodes[node, _AXIS] else x) - cuts[node]
                    pending[depth], gaps[depth] = nodes[node, _CHILD] + (beyond < 0), abs(beyond)
                    node, depth = nodes[node, _CHILD] + (beyond >= 0), depth + 1
                for other in range(np.uint64(nodes[node, _START]), np.uint64(nodes[node, _STOP])):
                    distance = max(abs(points[0, other] - x), abs(points[1, other] - y))
                    third, second = min(third, max(second, distance)), min(second, max(first, distance))
                    first, itself = min(first, max(itself, distance)), min(itself, distance)
            radii[order[point]] = third
