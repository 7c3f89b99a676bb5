"""What the kernels' `batch` methods share. Only they import this, so one record never pays for Polars."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

_BYTES_PER_PIECE = 4_000_000


def as_vector(entries: Iterable[NDArray[np.float64] | pl.Series], gaps: bool = False) -> pl.Series:
    """A vector from its entries. With `gaps`, NaN in an array is the missing value."""
    return pl.DataFrame(
        [pl.Series(str(index), entry, pl.Float64, nan_to_null=gaps) for index, entry in enumerate(entries)]
    ).to_struct()


def distinct_strings(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The distinct strings, with the missing value as the empty one, and each row's position among them."""
    strings = column.cast(pl.String).fill_null("")
    distinct = strings.unique(maintain_order=True)
    if len(distinct) == len(strings):
        return strings, pl.int_range(len(strings), dtype=pl.UInt32, eager=True)
    return distinct, strings.cast(pl.Enum(distinct)).to_physical().cast(pl.UInt32)


def per_distinct(column: pl.Series, compute: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """`compute` for every row, though it sees each string once, and a bounded amount of text at a time."""
    distinct, positions = distinct_strings(column)
    results = pl.concat([compute(piece) for piece in pieces(distinct)])
    return results if len(distinct) == len(column) else results.gather(positions)


def pieces(strings: pl.Series) -> Iterator[pl.Series]:
    """Slices that hold a few megabytes each. There is always at least one."""
    ends = np.cumsum(strings.str.len_bytes().to_numpy() + 16, dtype=np.int64)
    cuts = np.flatnonzero(np.diff(ends // _BYTES_PER_PIECE)) + 1
    for start, stop in pairwise([0, *cuts.tolist(), len(strings)]):
        yield strings[start:stop]


def in_threads(work: Callable[[int], object], count: int) -> None:
    """Call `work` for each of range(count), on as many threads as Polars may use."""
    threads = min(count, pl.thread_pool_size())
    if threads <= 1:
        for index in range(count):
            work(index)
        return
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, range(count)))
