"""Threads and memory for long columns. Short ones are done before either would pay."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

LONG = 100_000

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def each(function: Callable[[_Item], _Result], items: Sequence[_Item], rows: int) -> list[_Result]:
    """`function` of each item, started in their order, on as many threads as Polars has if there are many rows."""
    if rows < LONG or (threads := min(len(items), pl.thread_pool_size())) < 2:
        return list(map(function, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))


def empty(rows: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """As numpy.empty, but from Arrow's pool, which reuses pages. Fresh ones take longer to fault in than to fill."""
    if rows < LONG:
        return np.empty(rows, dtype)
    import pyarrow as pa

    return np.frombuffer(pa.allocate_buffer(rows * np.dtype(dtype).itemsize), dtype)
