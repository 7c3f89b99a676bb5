"""What the kernels' `batch` methods share. Only they import this, so one record never pays for Polars."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

_BYTES_PER_PIECE = 2_000_000


def as_vector(entries: Iterable[NDArray[np.float64] | pl.Series], gaps: bool = False) -> pl.Series:
    """A vector from its entries. With `gaps`, NaN in an array is the missing value."""
    return pl.DataFrame(
        [pl.Series(str(index), entry, pl.Float64, nan_to_null=gaps) for index, entry in enumerate(entries)]
    ).to_struct()


def per_distinct(column: pl.Series, compute: Callable[[pl.Series], pl.Series], whole: bool = False) -> pl.Series:
    """`compute` for every row, with the missing value as the empty string.

    It is spared repeats, and gets a few megabytes at a time unless it asks for the `whole`.
    """
    strings = column.cast(pl.String).fill_null("")
    direct = seldom_repeat(strings)
    given = strings if direct else strings.unique()
    results = compute(given) if whole else pl.concat([compute(given[part]) for part in pieces(given)])
    return results if direct else results.rechunk().gather(strings.cast(pl.Enum(given)).to_physical())


def seldom_repeat(strings: pl.Series) -> bool:
    """Whether finding the distinct strings would cost more than it saves. An estimate, which decides no result."""
    return cast("int", strings.approx_n_unique()) >= 0.7 * len(strings)


def pieces(strings: pl.Series) -> list[slice]:
    """Slices that hold a few megabytes each. There is always at least one."""
    ends = np.cumsum(strings.str.len_bytes().to_numpy() + 16, dtype=np.int64)
    cuts = np.flatnonzero(np.diff(ends // _BYTES_PER_PIECE)) + 1
    return [slice(*bounds) for bounds in pairwise([0, *cuts.tolist(), len(strings)])]
