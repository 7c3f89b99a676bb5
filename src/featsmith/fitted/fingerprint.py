"""Recognising the training table, whose rows must not be given encodings that hold their own labels."""

import hashlib
import zlib
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featsmith.backends.kernels.batches import seldom_repeat, without_gaps
from featsmith.backends.polars.transform import FrameTransform
from featsmith.backends.polars.values import coded
from featsmith.backends.program import Program
from featsmith.fitted.file import Fingerprint
from featsmith.table.convert import STRING_DTYPES
from featsmith.table.workers import take

_HEAD_ROWS = 50_000
_COLUMNS_AT_A_GLANCE = 3


def identify(converted: pl.DataFrame, ids: Sequence[str]) -> tuple[str, NDArray[np.intp]]:
    """A digest of these columns that no library's version affects, and the row order that it was taken in.

    A table of mostly distinct rows is recognised in any order. One of few distinct rows is not, because a new
    table could hold the same rows by chance.
    """
    hashes = np.zeros(converted.height, np.uint64)
    for id in ids:
        hashes = (hashes ^ _bits(converted[id])) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    distinct = 2 * pl.Series(hashes).n_unique() > len(hashes)
    order = np.argsort(hashes, kind="stable") if distinct else np.arange(len(hashes))
    return hashlib.sha256(hashes[order].astype("<u8").tobytes()).hexdigest(), order


def of_lazy(converted: pl.LazyFrame, ids: Sequence[str], rows: int) -> Fingerprint:
    """A long table is known by its length and its first rows."""
    head = converted.select(ids).head(_HEAD_ROWS).collect(engine="streaming")
    return Fingerprint(rows, identify(head, ids)[0], _HEAD_ROWS)


def _bits(column: pl.Series) -> NDArray[np.uint64]:
    if column.dtype.is_numeric() or column.dtype.is_temporal():
        exact = column.to_physical().cast(pl.Float64).fill_null(float("inf")).to_numpy()
        # Fractions count to single precision, which survives a spreadsheet or a cast. Whole numbers may be ids.
        # Adding 0.0 makes -0.0 and 0.0 one value.
        with np.errstate(over="ignore"):
            numbers: NDArray[np.float64] = np.where(exact == np.floor(exact), exact, exact.astype(np.float32)) + 0.0
        return numbers.view(np.uint64)
    if column.dtype == pl.String and seldom_repeat(column):
        return np.where(column.is_null().to_numpy(), np.uint64(0), _checksums(without_gaps(column)))
    strings = coded(column, len(column))
    return take(np.append(_checksums(pl.Series(strings.levels)), np.uint64(0)), strings.codes)


def _checksums(strings: pl.Series) -> NDArray[np.uint64]:
    return np.fromiter(map(zlib.crc32, strings.cast(pl.Binary).to_list()), np.uint64, len(strings)) + np.uint64(1)


def _glance(converted: pl.DataFrame, ids: Sequence[str]) -> list[int]:
    """A few sums in which most other tables differ, at a small part of a digest's cost."""

    def total(column: pl.Series) -> int:
        if isinstance(column.dtype, STRING_DTYPES):
            return int(column.cast(pl.String).str.len_bytes().cast(pl.Int64).sum())
        return int(_bits(column).sum())

    return [total(converted[id]) for id in ids[:_COLUMNS_AT_A_GLANCE]]


class TrainingMemory:
    """What it takes to give the training table its cross-fitted values again. It is never saved to a file.

    `program` holds the training formulas, and `hidden` the columns that they read beside the inputs: the folds.
    """

    def __init__(self, converted: pl.DataFrame, program: Program, hidden: Sequence[str], ids: Sequence[str]) -> None:
        self.rows = converted.height
        self._program = program
        self._hidden = converted.select(hidden)
        self._ids = list(ids)
        # Digested only when first needed, as most fits are never saved nor shown their own table again.
        self._table: pl.DataFrame | None = converted.select(ids)
        self._digest = ""
        self._order = np.arange(0)

    def may_be(self, converted: pl.DataFrame) -> bool:
        """False only for another table. While the table is at hand, this can spare both digests."""
        return (table := self._table) is None or _glance(table, self._ids) == _glance(converted, self._ids)

    def digest(self) -> str:
        if (table := self._table) is not None:
            self._digest, self._order = identify(table, self._ids)
            self._table = None
        return self._digest

    def features(self, converted: pl.DataFrame, order: NDArray[np.intp]) -> pl.DataFrame:
        """The cross-fitted features of the training table, whose rows `identify` has put in `order`."""
        original = np.empty_like(order)
        original[order] = self._order
        hidden = self._hidden[pl.Series(original)].get_columns()
        return FrameTransform(self._program).from_converted(converted.with_columns(hidden))

    def __getstate__(self) -> dict[str, object]:
        self.digest()
        return self.__dict__
