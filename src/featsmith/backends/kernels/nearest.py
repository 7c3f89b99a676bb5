"""The compiled loops of the neighbour searches.

Distances are squared, and are sums of ((a − b) / scale)² in column order, so that equal steps on a grid tie exactly.
Candidates are summed in an order that the query alone decides, so a result never depends on the other queries.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from featsmith.backends.kernels.compiling import compiled

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

# Points to a leaf, and leaves to a branch. Loops of this fixed length compile to vector instructions.
FAN = 32
# Distances stop here rather than overflow.
_FARTHEST = 1e300
# Counters that index are unsigned, which spares Numba a check for negative positions. This turns them back.
_signed: Callable[[np.uint64], int] = np.int64  # type: ignore[assignment]


@compiled
def spatial_order(points: Floats, factors: Floats) -> Integers:
    """The order of a KD-tree over `points` (a row per column), whose cuts fall between whole leaves and branches."""
    count = points.shape[1]
    order, keys = np.empty(count, np.int64), np.empty(count)
    for index in range(count):
        order[index] = index
    pending = np.empty(128, np.int64)
    pending[0], pending[1], depth = 0, count, 2
    while depth:
        depth -= 2
        start, stop = pending[depth], pending[depth + 1]
        if stop - start <= FAN // 4:
            continue
        widest, width = 0, -1.0
        for axis in range(len(points)):
            low, high = np.inf, -np.inf
            for index in range(start, stop, 1 + (stop - start) // 64):
                low, high = min(low, points[axis, order[index]]), max(high, points[axis, order[index]])
            if (high - low) * factors[axis] > width:
                widest, width = axis, (high - low) * factors[axis]
        for index in range(start, stop):
            keys[index] = points[widest, order[index]]
        unit = FAN * FAN if stop - start > FAN * FAN else FAN if stop - start > FAN else 1
        cut = start + (stop - start + unit) // (2 * unit) * unit
        left, right = start, stop - 1
        while left < right:
            pivot, up, down = keys[cut], left, right
            while up <= down:
                while keys[up] < pivot:
                    up += 1
                while keys[down] > pivot:
                    down -= 1
                if up <= down:
                    keys[up], keys[down] = keys[down], keys[up]
                    order[up], order[down] = order[down], order[up]
                    up, down = up + 1, down - 1
            left, right = up if down < cut else left, down if cut < up else right
        pending[depth], pending[depth + 1], pending[depth + 2], pending[depth + 3] = start, cut, cut, stop
        depth += 4
    return order


@compiled
def _kth(distances: Floats, rows: Integers, count: int, k: int, spare: Floats, spare_rows: Integers) -> float:
    """The distance of the k-th nearest row among `count` candidates that hold at least k. Selects without branches."""
    for index in range(count):
        spare[index], spare_rows[index] = distances[index], rows[index]
    while True:
        a, b, c = spare[count // 6], spare[count // 2], spare[count * 5 // 6]
        pivot = max(min(a, b), min(max(a, b), c))
        nearer = within = 0
        for index in range(count):
            nearer += spare_rows[index] * (spare[index] < pivot)
            within += spare_rows[index] * (spare[index] <= pivot)
        if nearer < k <= within:
            return float(pivot)
        side = 1.0 if k <= nearer else -1.0
        k -= within * (k > nearer)
        kept = np.uint64(0)
        for index in range(count):
            distance = spare[index]
            spare[kept], spare_rows[kept] = distance, spare_rows[index]
            kept += np.uint64(distance * side < pivot * side)
        count = _signed(kept)


@compiled
def _keep_within(distances: Floats, rows: Integers, found: Integers, count: int, radius: float) -> int:
    kept = np.uint64(0)
    for index in range(count):
        distance = distances[index]
        distances[kept], rows[kept], found[kept] = distance, rows[index], found[index]
        kept += np.uint64(distance <= radius)
    return _signed(kept)


@compiled
def _mean(distances: Floats, rows: Integers, found: Integers, count: int, radius: float, k: int, of: Floats) -> float:
    """The mean over k places, of which the rows at `radius` share those that the nearer ones leave."""
    inner = outer = 0.0
    nearer = tied = 0
    for index in range(count):
        if distances[index] < radius:
            inner, nearer = inner + of[found[index]] * rows[index], nearer + rows[index]
        else:
            outer, tied = outer + of[found[index]] * rows[index], tied + rows[index]
    return (inner + outer / tied * (k - nearer)) / k


@compiled
def tree_means(
    leaves: Floats,
    leaf_boxes: Floats,
    branch_boxes: Floats,
    factors: Floats,
    point_rows: Integers,
    means: Floats,
    ks: Integers,
    queries: Floats,
    floors: Floats,
    out: Floats,
) -> None:
    """For each query (a row) and each of `ks`, each row of `means` averaged over the k nearest rows.

    All points within a guessed radius are gathered, and the guess grows until they hold enough rows. It starts from
    the last query's radius, so queries are best given in spatial order. `floors` is empty, or has each query's least
    distance to each leaf, which then takes the place of the boxes.
    """
    axes, room = len(factors), len(point_rows) + 1
    boxed = 0 if len(floors) else axes
    distances, spare = np.empty(room), np.empty(room)
    rows, spare_rows, found = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room, np.int64)
    to_leaf, to_point = np.empty(FAN), np.empty(FAN)
    most, guess, slack = ks[-1], 0.0, (1.25 + 1.5 / ks[-1] ** 0.5) ** (2 / axes)
    for query in range(len(queries)):
        repeated = query > 0
        for axis in range(axes):
            repeated = repeated and queries[query, axis] == queries[query - 1, axis]
        if repeated:
            for entry in range(len(out[query])):
                out[query, entry] = out[query - 1, entry]
            continue
        bound, growth = min(floors[query].min() * slack if len(floors) else guess, _FARTHEST), 1.0
        while True:
            size, beyond = np.uint64(0), _FARTHEST
            for branch in range(len(branch_boxes)):
                to_branch = 0.0
                for axis in range(boxed):
                    at = queries[query, axis]
                    gap = max(branch_boxes[branch, axis, 0] - at, at - branch_boxes[branch, axis, 1], 0.0)
                    to_branch += (gap * factors[axis]) ** 2
                if min(to_branch, _FARTHEST) > bound:
                    beyond = min(beyond, to_branch)
                    continue
                for lane in range(FAN):
                    to_leaf[lane] = 0.0 if boxed else floors[query, min(branch * FAN + lane, len(leaves) - 1)]
                for axis in range(boxed):
                    at, factor = queries[query, axis], factors[axis]
                    for lane in range(FAN):
                        gap = max(leaf_boxes[branch, axis, 0, lane] - at, at - leaf_boxes[branch, axis, 1, lane], 0.0)
                        to_leaf[lane] += (gap * factor) ** 2
                for leaf in range(branch * FAN, min(branch * FAN + FAN, len(leaves))):
                    if min(to_leaf[leaf - branch * FAN], _FARTHEST) > bound:
                        beyond = min(beyond, to_leaf[leaf - branch * FAN])
                        continue
                    for lane in range(FAN):
                        to_point[lane] = 0.0
                    for axis in range(axes):
                        at, factor = queries[query, axis], factors[axis]
                        for lane in range(FAN):
                            to_point[lane] += ((leaves[leaf, axis, lane] - at) * factor) ** 2
                    for lane in range(min(FAN, len(point_rows) - leaf * FAN)):
                        distance = min(to_point[lane], _FARTHEST)
                        distances[size], found[size] = distance, leaf * FAN + lane
                        size += np.uint64(distance <= bound)
            count, held = _signed(size), 0
            for index in range(count):
                rows[index] = point_rows[found[index]]
                held += rows[index]
            if held >= most:
                break
            growth *= 1.1
            bound = bound * growth * (most / (held + 1)) ** (1 / axes) * slack
            bound = min(bound if held and bound else max(bound, beyond), _FARTHEST)
        for place in range(len(ks) - 1, -1, -1):
            radius = _kth(distances, rows, count, ks[place], spare, spare_rows)
            count = _keep_within(distances, rows, found, count, radius)
            for value in range(len(means)):
                out[query, place * len(means) + value] = _mean(
                    distances, rows, found, count, radius, ks[place], means[value]
                )
            if place == len(ks) - 1:
                guess = radius * slack


@compiled
def _by_position(distances: Floats, found: Integers, count: int) -> None:
    """The order in which they were found may turn on how a floor was rounded, and so on the other queries."""
    order = np.argsort(found[:count])
    distances[:count], found[:count] = distances[order], found[order]


@compiled
def fill_gaps(
    leaves: Floats,
    boxes: Floats,
    factors: Floats,
    k: int,
    wanted: Integers,
    queries: Floats,
    floors: Floats,
    out: Floats,
) -> None:
    """Fill each NaN of `out` (a column per `wanted` axis) from the k donors in `leaves` that are nearest to its query.

    Distance is the mean square over the axes that both have. For each axis and leaf, `boxes` holds a low and a high
    end, which are infinite where a donor has a gap, and 1 if any donor has a value. `floors` is as in `tree_means`.
    """
    total = len(leaves) * FAN
    to_leaf, most_shared = np.empty(len(leaves)), np.empty(len(leaves))
    measured_for = np.empty(len(leaves), np.int64)
    to_donor, squares, shared = np.empty((len(leaves), FAN)), np.empty(FAN), np.empty(FAN)
    distances, values, spare = np.empty(total), np.empty(total), np.empty(total)
    rows, spare_rows, found = np.empty(total, np.int64), np.empty(total, np.int64), np.empty(total, np.int64)
    for query in range(len(queries)):
        for leaf in range(len(leaves)):
            to_leaf[leaf], most_shared[leaf], measured_for[leaf] = 0.0, 0.0, -1
        for axis in range(0 if len(floors) else len(factors)):
            at, factor = queries[query, axis], factors[axis]
            if at == at:
                for leaf in range(len(leaves)):
                    to_leaf[leaf] += (max(boxes[axis, 0, leaf] - at, at - boxes[axis, 1, leaf], 0.0) * factor) ** 2
                    most_shared[leaf] += boxes[axis, 2, leaf]
        for leaf in range(len(leaves)):
            # NaN where no axis is shared, which no comparison lets through.
            to_leaf[leaf] = min(to_leaf[leaf], _FARTHEST) / most_shared[leaf]
        for leaf in range(floors.shape[1]):
            to_leaf[leaf] = floors[query, leaf]
        for place in range(len(wanted)):
            if out[query, place] == out[query, place]:
                continue
            gap, count, bound, limit, done, reach = wanted[place], 0, _FARTHEST, 2 * k + 8, -1.0, 0.0
            # The nearest leaves first, so that the bound is tight by the time of the others.
            for share in (0.2, 0.5, 1.0, 1.0):
                for leaf in range(len(leaves)):
                    if not ((done < to_leaf[leaf]) & (to_leaf[leaf] <= min(reach, bound)) & (boxes[gap, 2, leaf] > 0)):
                        continue
                    if measured_for[leaf] != query:
                        measured_for[leaf] = query
                        for lane in range(FAN):
                            squares[lane] = shared[lane] = 0.0
                        for axis in range(len(factors)):
                            at, factor = queries[query, axis], factors[axis]
                            for lane in range(FAN):
                                square = ((leaves[leaf, axis, lane] - at) * factor) ** 2
                                squares[lane] += square if square == square else 0.0
                                shared[lane] += 1.0 if square == square else 0.0
                        for lane in range(FAN):
                            to_donor[leaf, lane] = min(squares[lane], _FARTHEST) / shared[lane]
                    # Counting is vectorised, and spares most leaves the loop that is not.
                    near = 0
                    for lane in range(FAN):
                        near += to_donor[leaf, lane] <= bound
                    for lane in range(FAN if near else 0):
                        if to_donor[leaf, lane] <= bound and leaves[leaf, gap, lane] == leaves[leaf, gap, lane]:
                            distances[count], rows[count], found[count] = to_donor[leaf, lane], 1, leaf * FAN + lane
                            count += 1
                    if count >= limit:
                        bound = _kth(distances, rows, count, k, spare, spare_rows)
                        count = _keep_within(distances, rows, found, count, bound)
                        limit = 2 * count + 8
                done, reach = reach, max(reach, bound * share)
            if count:
                places = min(k, count)
                bound = _kth(distances, rows, count, places, spare, spare_rows)
                count = _keep_within(distances, rows, found, count, bound)
                if len(floors):
                    _by_position(distances, found, count)
                for index in range(count):
                    values[index], found[index] = leaves[found[index] // FAN, gap, found[index] % FAN], index
                out[query, place] = _mean(distances, rows, found, count, bound, places, values)
