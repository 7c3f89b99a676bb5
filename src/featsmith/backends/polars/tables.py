"""Operations with a learnt table: find each row's position in it, then gather. A table is prepared once."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from featsmith.backends.polars.operations import apply
from featsmith.backends.polars.values import Coded, Flags, Positions, Value, coded, column_of_numbers, numbers
from featsmith.backends.statistics import Floats
from featsmith.formula.nodes import Scalar, plain
from featsmith.table.convert import FEW
from featsmith.table.workers import blocks, empty, take

_EDGES_TO_COMPARE = 32
_ROWS_FOR_NUMPY_SEARCH = 4_000
_MISSING = np.array([np.nan])


def _column(values: Any, *last: Scalar) -> pl.Series | Floats:
    """A parameter's strings or numbers, followed by `last`."""
    if type(values) is np.ndarray and values.dtype == np.float64 and last == (None,):
        return np.concatenate((values, _MISSING))
    if isinstance(values, pl.Series):
        textual = not values.dtype.is_numeric() and values.dtype != pl.Null
    else:
        textual = isinstance(next((value for value in values if value is not None), None), str)
    if not (textual or any(isinstance(value, str) for value in last)):
        floats = np.asarray(values.cast(pl.Float64).to_numpy() if isinstance(values, pl.Series) else values, np.float64)
        return np.append(floats, np.array(last, np.float64)) if last else floats
    if isinstance(values, pl.Series) and len(values) > FEW:
        return pl.concat([values.cast(pl.String), pl.Series(last, dtype=pl.String)])
    return pl.Series([*plain(values), *last], dtype=pl.String)


class _Results:
    """A table's values, followed by the one for rows that it does not hold."""

    def __init__(self, values: Any, last: Scalar) -> None:
        column = _column(values, last)
        self._strings = coded(column, len(column)) if isinstance(column, pl.Series) else None
        self.entries: Any = column if self._strings is None else self._strings.codes

    def gather(self, entries: Any, positions: Positions) -> Value:
        """`entries` are this table's, in any arrangement."""
        if self._strings is None:
            return take(entries, positions)
        unchanged = (entries == np.arange(len(entries))).all()
        return Coded(positions if unchanged else take(entries, positions), self._strings.levels)


class Lookup:
    def __init__(self, keys: Sequence[Any], values: Any, default: Scalar) -> None:
        self._results = _Results(values, default)
        self._rows = len(values)
        self._keys = [coded(_column(column), self._rows) for column in keys]
        # Beside its levels, a key may be missing or unlisted.
        self._sizes = [len(key.levels) + 2 for key in self._keys]
        self._dense: Any = None
        if (cells := math.prod(self._sizes)) <= 8 * self._rows + 100_000:
            self._dense = np.full(cells, self._results.entries[-1])
            held = np.ravel_multi_index([key.codes for key in self._keys], self._sizes)
            self._dense[held] = self._results.entries[:-1]
            return
        # For each further key, the pairs of a combination so far and a code that the table holds.
        self._pairs: list[Positions] = []
        held = self._keys[0].codes.astype(np.int64)
        for key, size in zip(self._keys[1:], self._sizes[1:], strict=True):
            pairs, held = np.unique(held * size + key.codes, return_inverse=True)
            self._pairs.append(pairs)
        self._sparse = np.full(self._rows + 1, self._results.entries[-1])
        self._sparse[held] = self._results.entries[:-1]

    def __call__(self, *by: Coded) -> Value:
        codes = [_translation(given, key) for given, key in zip(by, self._keys, strict=True)]
        if self._dense is None:
            wanted = take(codes[0], by[0].codes)
            for given, own, size, pairs in zip(by[1:], codes[1:], self._sizes[1:], self._pairs, strict=True):
                wanted = wanted * size + take(own, given.codes)
                found = search(pairs, wanted, "left")
                wanted = np.where(take(np.append(pairs, -1), found) == wanted, found, len(pairs)).astype(np.int64)
            return self._results.gather(self._sparse, wanted)
        if math.prod(map(len, codes)) <= max(len(by[0].codes), len(codes[0])):
            # The table is rearranged by the columns' own codes, which is less work than translating each row.
            arranged = self._dense.reshape(self._sizes)[np.ix_(*codes)]
            return self._results.gather(arranged.ravel(), joint_codes(by))
        wanted = take(codes[0], by[0].codes)
        for given, own, size in zip(by[1:], codes[1:], self._sizes[1:], strict=True):
            wanted *= size
            wanted += take(own, given.codes)
        return self._results.gather(self._dense, wanted)


def joint_codes(keys: Sequence[Coded]) -> Positions:
    """Each row's cell in the grid of all the keys' codes."""
    if len(keys) == 1:
        return keys[0].codes
    cells = math.prod(len(key.levels) + 1 for key in keys)
    joint = empty(len(keys[0].codes), np.uint16 if cells < 2**16 else np.uint32 if cells < 2**32 else np.int64)
    joint[:] = keys[0].codes
    for key in keys[1:]:
        joint *= len(key.levels) + 1
        np.add(joint, key.codes, out=joint, casting="unsafe")
    return joint


def _translation(given: Coded, key: Coded) -> Positions:
    """For each of a column's codes, the table's."""
    if isinstance(given.levels, pl.Series) == isinstance(key.levels, pl.Series):
        found = key.find(given.levels)
    else:
        # One side has no levels from which to tell its type.
        found = np.full(len(given.levels), len(key.levels) + 1)
    return np.append(found, len(key.levels)).astype(np.int64, copy=False)


class IsIn:
    def __init__(self, values: Any) -> None:
        self._values = plain(values)

    def __call__(self, value: Value) -> Flags:
        """Strings must be coded."""
        if not (isinstance(value, Coded) and isinstance(value.levels, pl.Series)):
            floats, listed = numbers(value), [item for item in self._values if isinstance(item, int | float)]
            found = _among(floats, listed)
            return Flags(found | np.isnan(floats) if None in self._values else found)
        texts, missing = [item for item in self._values if isinstance(item, str)], len(value.levels)
        if missing <= 100_000:
            codes = [value.code_of.get(text, missing + 1) for text in texts]
        else:
            codes = np.flatnonzero(value.levels.is_in(texts).to_numpy()).tolist()
        codes += [missing] * (None in self._values)
        if len(codes) == 1:
            return Flags(np.equal(value.codes, codes[0], out=empty(len(value.codes), np.bool_)))
        members = np.zeros(missing + 2, bool)
        members[codes] = True
        return Flags(take(members, value.codes))


def _among(floats: Any, listed: list[float]) -> Any:
    if len(listed) == 1:
        return np.equal(floats, listed[0])
    if len(listed) <= _EDGES_TO_COMPARE or not np.ndim(floats):
        return np.isin(floats, listed)
    # NumPy would sort the column.
    return pl.Series(floats).is_in(pl.Series(listed, dtype=pl.Float64).implode()).to_numpy()


def search(edges: Any, values: Any, side: Any) -> Positions:
    """As numpy.searchsorted, whose branches make it several times slower on long columns. NaN comes last."""
    if len(values) <= _ROWS_FOR_NUMPY_SEARCH:
        return np.asarray(edges.searchsorted(values, side))
    if len(edges) > _EDGES_TO_COMPARE:
        return pl.Series(edges).search_sorted(pl.Series(values), side).to_numpy()
    positions, before = empty(len(values), np.uint8), np.less if side == "right" else np.less_equal
    for block in blocks(len(values)):
        sides = empty(len(edges) * (block.stop - block.start), np.bool_).reshape(len(edges), block.stop - block.start)
        before(values[block], edges[:, None], out=sides).view(np.uint8).sum(0, np.uint8, out=positions[block])
    np.subtract(np.uint8(len(edges)), positions, out=positions)
    return positions


class Bucket:
    def __init__(self, edges: Any, values: Any, closed: str) -> None:
        self._edges, self._side = np.asarray(edges, np.float64), "right" if closed == "left" else "left"
        self._results = _Results(values, None)
        # The same for buckets whose rows have the same positions.
        self.cuts = (self._edges.tobytes(), closed, self._results.entries.dtype)

    def positions(self, value: Value, rows: int) -> Positions:
        floats = column_of_numbers(value, rows)
        positions = search(self._edges, floats, self._side)
        missing = np.isnan(floats)
        if missing.any():
            positions = positions + missing
        # Numbers are gathered by wide positions, and narrow ones may serve as codes themselves.
        return positions.astype(np.intp, copy=False) if self._results.entries.dtype == np.float64 else positions

    def __call__(self, positions: Positions) -> Value:
        return self._results.gather(self._results.entries, positions)


class Interpolate:
    def __init__(self, xs: Any, ys: Any) -> None:
        self._xs, self._ys = np.asarray(xs, np.float64), np.asarray(ys, np.float64)

    def __call__(self, floats: Floats) -> Floats:
        xs, ys = self._xs, self._ys
        with np.errstate(all="ignore"):
            slopes = np.append((ys[1:] - ys[:-1]) / (xs[1:] - xs[:-1]), 0.0)
        slopes[np.isinf(slopes)] = np.nan
        held = apply(np.clip, floats, xs[0], xs[-1])
        left = search(xs[1:], held, "right").astype(np.intp, copy=False)
        run = apply(np.subtract, held, take(xs, left))
        line: Floats = apply(np.add, apply(np.multiply, run, take(slopes, left)), take(ys, left))
        return line
