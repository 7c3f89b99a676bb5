"""The forms that a column takes while formulas run, and the ways between them.

Numbers are NumPy arrays with NaN for the missing value, and never an infinity. A writeable array is a temporary,
which the operation that receives it may overwrite. Inputs and kernels' results stay Polars series until an operation
needs another form, and a constant number is a float.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import count, repeat
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featsmith.backends.statistics import Floats
from featsmith.formula.nodes import plain
from featsmith.table.convert import FEW
from featsmith.table.dictionary import Dictionary, encode
from featsmith.table.workers import LARGE, LONG, empty, take

Bools = NDArray[np.bool_]
Positions = NDArray[np.integer[Any]]

_Table = TypeVar("_Table", pl.Series, pl.DataFrame)

_MOST_TO_FIND_IN_PYTHON = 5_000
_NO_STRING, _NO_FLOAT = (pl.Series([None], dtype=dtype) for dtype in (pl.String, pl.Float64))


class Flags(NamedTuple):
    """`true` is False where the flag is missing."""

    true: Bools
    missing: Bools | None = None


@dataclass(eq=False)
class Coded:
    """Positions among distinct `levels`, and one past them for the missing value. Not every level need occur.

    The levels are strings in any order, or rising numbers.
    """

    codes: Positions
    levels: pl.Series | Floats

    def find(self, wanted: pl.Series | Floats) -> Positions:
        """The code of each of `wanted`, or two past the levels for one that is not among them."""
        absent = len(self.levels) + 1
        if isinstance(self.levels, np.ndarray):
            found = self.levels.searchsorted(wanted)
            return np.where(np.append(self.levels, np.nan)[found] == wanted, found, absent)
        assert isinstance(wanted, pl.Series)
        # Polars would index all the levels anew on every call.
        if len(wanted) <= _MOST_TO_FIND_IN_PYTHON:
            return np.fromiter(map(self.code_of.get, wanted.to_list(), repeat(absent)), np.intp, len(wanted))
        if absent == 1:
            return np.full(len(wanted), absent)
        return wanted.cast(self.enum, strict=False).to_physical().cast(pl.Int64).fill_null(absent).to_numpy()

    @cached_property
    def code_of(self) -> dict[str, int]:
        return dict(zip(plain(self.levels), count()))

    @cached_property
    def enum(self) -> pl.Enum:
        return pl.Enum(pl.Series(self.levels))


# A list is a kernel's vector.
Value: TypeAlias = Floats | Flags | Coded | pl.Series | list[pl.Series] | float


def is_numeric(value: Value) -> bool:
    if isinstance(value, pl.Series):
        return type(value.dtype) is pl.Float64 or value.dtype.is_numeric()
    return not isinstance(value, Coded) or isinstance(value.levels, np.ndarray)


def kept(value: Any) -> Any:
    """Mark a value that is needed again, so that no operation overwrites it."""
    if type(value) is np.ndarray:
        value.setflags(write=False)
    return value


def part_of(value: Value, rows: slice) -> Value:
    if isinstance(value, Flags):
        return Flags(*(side[rows] if np.ndim(side) else side for side in value))  # type: ignore[index,arg-type]
    if isinstance(value, Coded):
        return Coded(value.codes[rows], value.levels)
    return value[rows] if isinstance(value, pl.Series | np.ndarray) else value


def nulls(column: pl.Series) -> Bools:
    if len(column) < LONG:
        return column.is_null().to_numpy()
    # Ten times as fast as Polars' own unpacking.
    bits = column.is_null().rechunk().to_arrow()
    unpacked = np.unpackbits(np.frombuffer(bits.buffers()[1], np.uint8), bitorder="little")
    return unpacked[bits.offset : bits.offset + len(column)].view(np.bool_)


def numbers(value: Any) -> Any:
    """An array of floats, or one float for a constant."""
    kind = type(value)
    if kind is pl.Series:
        if type(value.dtype) is not pl.Float64:
            value = value.cast(pl.Float64)
        if value.has_nulls() and len(value) >= LARGE:
            # Several times as fast as leaving it to `to_numpy`.
            value = value.fill_null(np.nan)
        return value.to_numpy()
    if kind is Flags:
        floats = value.true.astype(np.float64)
        return floats if value.missing is None else np.where(value.missing, np.nan, floats)[()]
    if kind is Coded:
        return take(np.append(value.levels, np.nan), value.codes)
    return value


def column_of_numbers(value: Value, rows: int) -> Floats:
    floats: Floats = numbers(value)
    return floats if np.ndim(floats) else np.full(rows, floats)


def gaps(floats: Any) -> Any:
    """Where numbers are missing, or None if none is."""
    missing = np.isnan(floats)
    return missing if missing.any() else None


def flags(value: Value) -> Flags:
    """A number as a condition."""
    if isinstance(value, Flags):
        return value
    floats = numbers(value)
    true, missing = np.not_equal(floats, 0), gaps(floats)
    return Flags(true if missing is None else true & ~missing, missing)


def coded(value: Value, rows: int) -> Coded:
    if isinstance(value, Coded):
        return value
    if isinstance(value, Flags) and np.ndim(value.true):
        codes = value.true.view(np.uint8)
        return Coded(codes if value.missing is None else codes + 2 * value.missing.view(np.uint8), np.array([0.0, 1.0]))
    if is_numeric(value):
        return _coded_numbers(column_of_numbers(value, rows))
    return _coded_strings(series(value, rows))


def _coded_numbers(floats: Floats) -> Coded:
    missing = gaps(floats)
    if not len(floats) or (missing is not None and missing.all()):
        return Coded(np.zeros(len(floats), np.uint8), np.empty(0))
    low, high = float(np.fmin.reduce(floats)), float(np.fmax.reduce(floats))
    if high - low < max(FEW, len(floats) // 2) and abs(low) < 2**52 and low.is_integer() and high.is_integer():
        filled = floats if missing is None else np.fmin(floats, high + 1)
        whole = filled.astype(np.int64)
        if (whole == filled).all():
            whole -= int(low)
            return Coded(_narrowed(whole, high - low + 1), np.arange(low, high + 1) + 0.0)
    levels, codes = np.unique(floats if missing is None else np.fmin(floats, np.inf), return_inverse=True)
    return Coded(_narrowed(codes, len(levels)), (levels if missing is None else levels[:-1]) + 0.0)


def _coded_strings(strings: pl.Series) -> Coded:
    dtype = strings.dtype
    if isinstance(dtype, pl.Enum):
        return _from_physical(strings, dtype.categories)
    if len(strings) <= FEW:
        texts = strings.to_list()
        distinct = [text for text in dict.fromkeys(texts) if text is not None]
        code_of = {text: code for code, text in enumerate([*distinct, None])}
        codes = np.fromiter(map(code_of.__getitem__, texts), np.uint16, len(texts))
        return Coded(codes, pl.Series(distinct, dtype=pl.String))
    if isinstance(dtype, pl.Categorical) and len(strings) < LARGE:
        strings = strings.cast(pl.String)
    elif isinstance(dtype, pl.Categorical):
        # Its dictionary may be shared with other columns, and far larger than this one needs.
        levels = strings.unique().drop_nulls()
        held = _from_physical(levels, dtype.categories.to_series())
        renumbered = np.full(len(held.levels) + 1, len(levels), np.uint32)
        renumbered[held.codes] = np.arange(len(levels))
        codes = take(_narrowed(renumbered, len(levels)), _from_physical(strings, pl.Series(held.levels)).codes)
        return Coded(codes, levels.cast(pl.String))
    if (found := encode(strings)) is not None:
        return as_coded(found)
    categories = pl.Categories.random()
    encoded = strings.cast(pl.Categorical(categories))
    return _from_physical(encoded, categories.to_series())


def as_coded(encoded: Dictionary) -> Coded:
    return Coded(_narrowed(encoded.codes, len(encoded.levels)), encoded.levels.drop_nulls())


def _from_physical(encoded: pl.Series, levels: pl.Series) -> Coded:
    codes = encoded.to_physical()
    if codes.has_nulls() and len(codes) < LARGE:
        return Coded(_narrowed(np.fmin(codes.to_numpy(), len(levels)), len(levels)), levels)
    if codes.has_nulls():
        codes = codes.cast(pl.UInt32).fill_null(len(levels))
    return Coded(_narrowed(codes.to_numpy(), len(levels)), levels)


def _narrowed(codes: Positions, largest: float) -> Positions:
    return codes.astype(np.uint8 if largest < 2**8 else np.uint16 if largest < 2**16 else np.uint32, copy=False)


def series(value: Value, rows: int, dtype: pl.DataType | None = None, name: str = "") -> pl.Series:
    """A Polars column, of `dtype` if one is given. It may share memory with the value."""
    if isinstance(value, pl.Series):
        result = value.alias(name)
    elif isinstance(value, np.ndarray) and value.ndim:
        result = pl.Series(name, value, nan_to_null=True)
    elif isinstance(value, Flags) and np.ndim(value.true):
        result = pl.Series(name, value.true.view(np.int8))
        if value.missing is not None:
            result = result.set(pl.Series(value.missing), None)
    elif isinstance(value, Coded) and isinstance(value.levels, pl.Series):
        return _decoded(value, value.levels, dtype or pl.String()).alias(name)
    elif isinstance(value, list):
        return pl.DataFrame(value).to_struct(name)
    else:
        result = pl.Series(name, column_of_numbers(value, rows), nan_to_null=True)
    return result if dtype is None or dtype == result.dtype else result.cast(dtype)


def with_gap(levels: pl.Series) -> pl.Series:
    """Strings or floats, then the missing value."""
    return pl.concat([levels, _NO_STRING if levels.dtype == pl.String else _NO_FLOAT], rechunk=True)


def gathered(entries: _Table, codes: Positions) -> _Table:
    indices = empty(len(codes), np.uint32)
    indices[:] = codes
    return entries[pl.Series(indices)]


def _decoded(value: Coded, levels: pl.Series, dtype: pl.DataType) -> pl.Series:
    return gathered(with_gap(levels).cast(dtype, strict=False), value.codes)
