"""Averages over the nearest stored rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from featsmith.backends.kernels.floors import Floors
from featsmith.backends.kernels.nearest import FAN, Floats, fill_gaps, spatial_order, tree_means

if TYPE_CHECKING:
    import polars as pl

_QUERIES_PER_TASK = 4096
_DONOR_CELLS_PER_TASK = 20_000_000
_MOST_AXES_FOR_BOXES = 11
_QUERIES_PER_PRODUCT = 96


def _matrix(columns: Sequence[pl.Series]) -> Floats:
    return np.array([column.to_numpy() for column in columns], float)


def _finite_or_none(values: Floats) -> list[float | None]:
    return [value if value - value == 0 else None for value in values.tolist()]


def _vector(table: Floats) -> pl.Series:
    from featsmith.backends.kernels.batches import as_vector

    table[np.isinf(table)] = np.nan
    return as_vector(np.ascontiguousarray(table.T), gaps=True)


def _in_blocks(values: NDArray[Any]) -> NDArray[Any]:
    """The last axis cut into blocks of FAN, with the last block filled up by repeating its last value."""
    blocks = -(-values.shape[-1] // FAN)
    padded = values.take(np.arange(blocks * FAN), axis=-1, mode="clip")
    return padded.reshape(*values.shape[:-1], blocks, FAN)


def _floors_of(leaves: Floats, factors: Floats, gaps: bool) -> Floors | None:
    return Floors(leaves, factors, gaps) if len(factors) > _MOST_AXES_FOR_BOXES else None


def _with_floors(queries: Floats, out: Floats, floors: Floors | None) -> Iterator[tuple[Floats, Floats, Floats]]:
    """The last arguments of a search, for as many queries at a time as suits it."""
    if floors is None:
        yield queries, np.empty((0, 0)), out
        return
    for start in range(0, len(queries), _QUERIES_PER_PRODUCT):
        some = slice(start, start + _QUERIES_PER_PRODUCT)
        yield queries[some], floors(queries[some]), out[some]


def _share_out(work: Callable[[Any], None], tasks: Sequence[Any]) -> None:
    from featsmith.table.blas import one_blas_thread
    from featsmith.table.workers import in_threads

    with one_blas_thread():
        in_threads(work, tasks)


class _Tree:
    """Points that are in spatial order, as leaves of FAN points and branches of FAN leaves, each with its box."""

    def __init__(self, points: Floats, factors: Floats, rows: Any, means: Floats, ks: Any) -> None:
        leaves = _in_blocks(points)
        lows, highs = _in_blocks(leaves.min(axis=2)), _in_blocks(leaves.max(axis=2))
        arrays = (
            leaves.swapaxes(0, 1),
            np.stack([lows, highs], axis=2).swapaxes(0, 1),
            np.stack([lows.min(axis=2), highs.max(axis=2)], axis=2).swapaxes(0, 1),
            factors,
            rows,
            means,
            np.minimum(ks, rows.sum()),
        )
        # Fresh copies in one layout, so that one compiled version serves every call.
        self._arrays = [np.array(array, order="C") for array in arrays]
        self._width = len(ks) * len(means)
        self._floors = _floors_of(self._arrays[0], factors, gaps=False)

    def means(self, queries: Floats) -> Floats:
        """A row of results for each row of `queries`."""
        out = np.empty((len(queries), self._width))
        leaves, leaf_boxes, branch_boxes, factors, rows, means, ks = self._arrays
        for some, floors, part in _with_floors(queries, out, self._floors):
            tree_means(leaves, leaf_boxes, branch_boxes, factors, rows, means, ks, some, floors, part)
        return out


class NeighbourMeans:
    def __init__(self, points: Any, scales: Any, rows: Any, means: Any, ks: Any) -> None:
        self._points, self._factors = np.array(points, float, order="C"), 1 / np.asarray(scales, float)
        self._rows, self._means = np.asarray(rows, np.int64), np.asarray(means, float)
        self._ks = np.asarray(ks, np.int64)
        self._width = len(self._ks) * len(self._means)

    def one(self, *values: float | None) -> list[float | None]:
        return self._search_one(self._whole, values)

    def batch(self, *columns: pl.Series) -> pl.Series:
        queries = _matrix(columns)
        return self._search([self._whole], np.zeros(queries.shape[1]), queries)

    @cached_property
    def _whole(self) -> _Tree | None:
        return self._tree(np.arange(len(self._rows)))

    def _tree(self, chosen: Any) -> _Tree | None:
        if not len(chosen):
            return None
        chosen = chosen[spatial_order(self._points.take(chosen, axis=1), self._factors)]
        points, means = self._points.take(chosen, axis=1), self._means.take(chosen, axis=1)
        return _Tree(points, self._factors, self._rows[chosen], means, self._ks)

    def _search_one(self, tree: _Tree | None, values: Sequence[float | None]) -> list[float | None]:
        if tree is None or None in values:
            return [None] * self._width
        return _finite_or_none(tree.means(np.array([values], float))[0])

    def _search(self, trees: Sequence[_Tree | None], which: Floats, queries: Floats) -> pl.Series:
        """Each query (a column of `queries`) in the tree at its position `which`."""
        complete = np.flatnonzero(~np.isnan(queries).any(axis=0))
        order = complete[spatial_order(queries.take(complete, axis=1), self._factors)]
        tasks = []
        for position, tree in enumerate(trees):
            if tree is not None:
                mine = order[which[order] == position]
                tasks += [(tree, part) for part in np.array_split(mine, len(mine) // _QUERIES_PER_TASK + 1)]
        table = np.full((len(which), self._width), np.nan)

        def run(task: tuple[_Tree, Any]) -> None:
            tree, part = task
            table[part] = tree.means(np.ascontiguousarray(queries.take(part, axis=1).T))

        _share_out(run, tasks)
        return _vector(table)


class NeighbourMeansInFold(NeighbourMeans):
    def __init__(self, folds: Any, sees: Any, **neighbours: Any) -> None:
        super().__init__(**neighbours)
        self._folds, self._sees = np.asarray(folds, np.intp), np.asarray(sees, bool)

    def one(self, *values: float | None) -> list[float | None]:
        return self._search_one(dict[Any, _Tree | None](enumerate(self._by_fold)).get(values[0]), values[1:])

    def batch(self, *columns: pl.Series) -> pl.Series:
        return self._search(self._by_fold, columns[0].to_numpy(), _matrix(columns[1:]))

    @cached_property
    def _by_fold(self) -> list[_Tree | None]:
        from featsmith.table.workers import in_threads

        return in_threads(self._tree, [np.flatnonzero(seen[self._folds]) for seen in self._sees])


class FillFromNeighbours:
    def __init__(self, donors: Any, scales: Any, k: int, wanted: Sequence[int]) -> None:
        self._donors = np.array([np.asarray(column, float) for column in donors])
        self._factors = 1 / np.asarray(scales, float)
        self._k, self._wanted = k, np.array(wanted, np.int64)

    def one(self, *values: float | None) -> list[float | None]:
        kept = [values[position] for position in self._wanted.tolist()]
        return _finite_or_none(self._filled(np.array([values], float))[0]) if None in kept else kept

    def batch(self, *columns: pl.Series) -> pl.Series:
        queries = _matrix(columns).T
        table = queries[:, self._wanted]
        gappy = np.flatnonzero(np.isnan(table).any(axis=1))
        if not len(gappy):
            return _vector(table)
        step = max(_DONOR_CELLS_PER_TASK // self._donors.size, _QUERIES_PER_PRODUCT)
        parts = [gappy[start : start + step] for start in range(0, len(gappy), step)]

        def run(part: Any) -> None:
            table[part] = self._filled(np.ascontiguousarray(queries[part]))

        _share_out(run, parts)
        return _vector(table)

    @cached_property
    def _leaves_and_boxes(self) -> tuple[Floats, Floats]:
        blocks = np.vstack([_in_blocks(group) for group in self._groups()])
        leaves = self._donors[:, blocks]
        low, high = leaves.min(axis=2), leaves.max(axis=2)
        low[np.isnan(low)], high[np.isnan(high)] = -np.inf, np.inf
        boxes = np.stack([low, high, ~np.isnan(leaves).all(axis=2)], axis=1)
        # The copies that fill up a leaf must not count as donors.
        leaves[:, np.diff(blocks, prepend=-1) == 0] = np.nan
        return np.ascontiguousarray(leaves.swapaxes(0, 1)), np.ascontiguousarray(boxes)

    @cached_property
    def _floors(self) -> Floors | None:
        return _floors_of(self._leaves_and_boxes[0], self._factors, gaps=True)

    def _groups(self) -> Iterator[Any]:
        """Donors that have the same gaps, in spatial order, and then the rest. A gap opens up its leaf's box."""
        patterns = np.ascontiguousarray(np.packbits(np.isnan(self._donors), axis=0).T)
        _, pattern, sizes = np.unique(patterns.view(f"V{patterns.shape[1]}"), return_inverse=True, return_counts=True)
        order, ends, common = np.argsort(pattern.ravel(), kind="stable"), np.cumsum(sizes), sizes >= FAN // 2
        for end, size in zip(ends[common], sizes[common], strict=True):
            group = order[end - size : end]
            yield group[spatial_order(np.nan_to_num(self._donors.take(group, axis=1)), self._factors)]
        yield order[np.repeat(~common, sizes)]

    def _filled(self, queries: Floats) -> Floats:
        out = queries.take(self._wanted, axis=1)
        leaves, boxes = self._leaves_and_boxes
        for some, floors, part in _with_floors(queries, out, self._floors):
            fill_gaps(leaves, boxes, self._factors, self._k, self._wanted, some, floors, part)
        return out
