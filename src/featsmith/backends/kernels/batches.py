"""What the kernels' `batch` methods share. Only they import this, so one record never pays for Polars."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

FEW = 200

_BYTES_PER_PIECE = 2_000_000


def as_vector(entries: Iterable[NDArray[np.float64] | pl.Series], gaps: bool = False) -> pl.Series:
    """A vector from its entries. With `gaps`, NaN in an array is the missing value."""
    return pl.DataFrame(
        [pl.Series(str(index), entry, pl.Float64, nan_to_null=gaps) for index, entry in enumerate(entries)]
    ).to_struct()


def in_pieces(column: pl.Series, compute: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """`compute` for a few megabytes at a time, with the missing value as the empty string."""
    strings = without_gaps(column)
    return pl.concat([compute(strings[part]) for part in pieces(strings)])


def without_gaps(column: pl.Series) -> pl.Series:
    strings = column.cast(pl.String)
    return strings.fill_null("") if strings.has_nulls() else strings


def row_by_row(column: pl.Series, one: Callable[[str | None], Sequence[float | None]], width: int) -> pl.Series:
    """A vector from a kernel's `one`, which for up to FEW strings is done sooner than any query."""
    return as_vector(np.array(list(map(one, column.to_list())), float).reshape(-1, width).T, gaps=True)


def seldom_repeat(strings: pl.Series) -> bool:
    """Whether finding the distinct strings would cost more than it saves. An estimate, which decides no result."""
    return cast("int", strings.approx_n_unique()) >= 0.7 * len(strings)


def pieces(strings: pl.Series) -> list[slice]:
    """Slices that hold a few megabytes each. There is always at least one."""
    ends = np.cumsum(strings.str.len_bytes().to_numpy() + 16, dtype=np.int64)
    cuts = np.flatnonzero(np.diff(ends // _BYTES_PER_PIECE)) + 1
    return [slice(*bounds) for bounds in pairwise([0, *cuts.tolist(), len(strings)])]
