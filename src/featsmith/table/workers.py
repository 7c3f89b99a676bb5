"""Threads and memory for long columns. Short ones are done before either would pay."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

from featsmith.table.callbacks import is_foreign

# From so many rows, work is shared among threads.
LONG = 50_000
# From so many values, an array is worth reusing.
LARGE = 20_000

# Smaller blocks would fit a nearer cache, but threads would then spend the gain on handing over the interpreter.
ROWS_IN_CACHE = 125_000
_THREADS = pl.thread_pool_size()
_HELPERS = ThreadPoolExecutor(max(_THREADS - 1, 1), "featsmith")

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def each(function: Callable[[_Item], _Result], items: Sequence[_Item], rows: int) -> list[_Result]:
    """`function` of each item, on as many threads as Polars has if there are many rows. The first error is raised."""
    # On a thread of Polars', a helper that calls Polars might wait for ever.
    if rows < LONG or min(len(items), _THREADS) < 2 or is_foreign(threading.current_thread()):
        return list(map(function, items))
    results: list[Any] = [None] * len(items)
    errors: dict[int, Exception] = {}
    waiting = list(reversed(range(len(items))))

    def work() -> None:
        while True:
            try:
                index = waiting.pop()
            except IndexError:
                return
            try:
                results[index] = function(items[index])
            except Exception as error:
                errors[index] = error
                waiting.clear()

    # The caller works too, so it never waits for a helper that is busy elsewhere.
    helpers = [_HELPERS.submit(work) for _ in range(min(len(items), _THREADS) - 1)]
    try:
        work()
    finally:
        waiting.clear()
        wait([helper for helper in helpers if not helper.cancel()])
    if errors:
        raise errors[min(errors)]
    return results


def in_threads(work: Callable[[_Item], _Result], tasks: Sequence[_Item]) -> list[_Result]:
    """As `each`, but on threads even within a lazy frame's batch.

    `work` must not call Polars, whose own threads may all be waiting for kernels: that would never return.
    """
    threads = min(len(tasks), _THREADS)
    if threads <= 1:
        return [work(task) for task in tasks]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, tasks))


def blocks(rows: int, most: int = ROWS_IN_CACHE) -> list[slice]:
    """Even runs of up to `most` rows, as many for each thread."""
    threads = _THREADS if rows >= LONG else 1
    count = -(-rows // (most * threads)) * threads
    return [slice(rows * index // count, rows * (index + 1) // count) for index in range(count)]


def rows_in_cache(columns: int) -> int:
    """For `blocks` of so many columns side by side. Never so few rows that handling each column would dominate."""
    return max(ROWS_IN_CACHE // columns, 2_000)


def stacked(columns: Sequence[NDArray[np.float64]], rows: slice) -> NDArray[np.float64]:
    """A fresh array with a row for each column."""
    parts = columns if rows.stop - rows.start == len(columns[0]) else [column[rows] for column in columns]
    return np.concatenate(parts, out=empty(len(parts) * len(parts[0]))).reshape(len(parts), -1)


def empty(size: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """As numpy.empty, but from Arrow's pool, which reuses pages. Fresh ones take longer to fault in than to fill."""
    if size < LARGE:
        return np.empty(size, dtype)
    import pyarrow as pa

    return np.frombuffer(pa.allocate_buffer(size * np.dtype(dtype).itemsize), dtype)


def take(table: NDArray[Any], positions: NDArray[np.integer[Any]]) -> NDArray[Any]:
    """table[positions], for positions that are known to be within it."""
    if len(positions) < LARGE:
        return table.take(positions)
    found = empty(len(positions), table.dtype)
    # "wrap" spares a buffer. NumPy first widens narrow positions, which in blocks stays within the cache.
    step = len(positions) if positions.dtype == np.intp else 2 * ROWS_IN_CACHE
    for start in range(0, len(positions), step):
        table.take(positions[start : start + step], out=found[start : start + step], mode="wrap")
    return found
