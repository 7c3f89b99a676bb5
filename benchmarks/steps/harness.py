"""What a case of the step benchmark is made of, and how it is timed. `steps.py` runs the cases."""

import gc
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

# From a number of rows and of columns to a table and its labels, or None. Columns of None mean the table's usual few.
Table = Callable[[int, int | None], tuple[pl.DataFrame, Any]]

DATA_FRAMES = ("pandas", "polars")
ANY_FRAME = ("rows", "columns", *DATA_FRAMES)


def matrix(result: Any) -> np.ndarray:
    """Either side's features as floats. An ordered category counts as its codes."""
    if isinstance(result, tuple):
        return matrix(result[0])
    if isinstance(result, pd.DataFrame):
        result = pl.from_pandas(result)
    if isinstance(result, pl.DataFrame):
        return result.select(pl.all().to_physical().cast(pl.Float64)).to_numpy()
    return result.toarray() if sparse.issparse(result) else np.asarray(result, float)


def close(tolerance: float = 1e-9) -> Callable[[Any, Any], bool]:
    """The same numbers. Where one side also returns its inputs, the last columns are compared."""

    def same(ours: Any, theirs: Any) -> bool:
        a, b = matrix(ours), matrix(theirs)
        width = min(a.shape[1], b.shape[1])
        return width > 0 and np.allclose(a[:, -width:], b[:, -width:], tolerance, tolerance, equal_nan=True)

    return same


@dataclass(frozen=True)
class Peer:
    name: str
    make: Callable[[], Any]
    # Given our result and the peer's, whether they agree.
    same: Callable[[Any, Any], bool] = close()  # noqa: RUF009
    # The kinds of frame to try: NumPy arrays laid out by "rows" or "columns", "pandas" and "polars".
    frames: Sequence[str] = ("pandas",)


@dataclass(frozen=True)
class Case:
    """`name` starts with the step's own. `ours` and each peer's `make` build a fresh transformer or sampler."""

    name: str
    table: Table
    ours: Callable[[], Any]
    peers: Sequence[Peer]
    # Fewer where the peer is quadratic.
    rows: int = 1_000_000
    # False for a step that has no wide form.
    wide: bool = True
    # False where the time is that of BLAS or of the user's own estimator.
    in_mean: bool = True


@lru_cache(maxsize=12)
def frame_of(table: Table, rows: int, columns: int | None, kind: str) -> tuple[Any, Any]:
    if kind == "polars":
        return table(rows, columns)
    X, y = frame_of(table, rows, columns, "polars")
    if kind == "pandas":
        return X.to_pandas(), y if y is None else pd.Series(y)
    return np.array(X.to_numpy(), order="C" if kind == "rows" else "F"), y


def timed(make: Callable[[], Any], X: Any, y: Any, budget: float) -> tuple[float, Any]:
    """The best time of fit plus transform, and the result.

    A first run pays for fresh memory, so there are three unless they take seconds, and up to nine within `budget`.
    """
    times: list[float] = []
    while not times or (len(times) < 9 and sum(times) < budget) or (len(times) < 3 and sum(times) < 8 * budget):
        result, step = None, make()
        run = step.fit_resample if hasattr(step, "fit_resample") else step.fit_transform
        gc.collect(1)
        start = time.perf_counter()
        result = run(X, y)
        times.append(time.perf_counter() - start)
    return min(times), result
