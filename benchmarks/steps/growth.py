"""How a recipe's time and memory grow with ten times the rows, the columns or the levels.

python benchmarks/steps/growth.py
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import polars as pl

import featsmith as fs

# Rows, numeric columns (with half as many categories) and levels.
GROWTHS = {
    "rows": [(300_000, 10, 100), (3_000_000, 10, 100)],
    "columns": [(10_000, 100, 100), (10_000, 1_000, 100)],
    "levels": [(1_000_000, 2, 20_000), (1_000_000, 2, 200_000)],
}


def recipe() -> fs.Recipe:
    counts = fs.CountEncode(fs.categorical(), keep=True)
    return fs.Recipe([fs.Impute(), fs.Outliers(), fs.Quantile(), counts, fs.TargetEncode(), fs.Scale()])


def table(rows: int, columns: int, levels: int) -> tuple[pl.DataFrame, np.ndarray]:
    rng, names = np.random.default_rng(0), pl.Series([f"level_{level}" for level in range(levels)])
    numbers = {f"n{i}": rng.lognormal(size=rows) for i in range(columns)}
    categories = {f"c{i}": names.gather(rng.integers(0, levels, rows)) for i in range(columns // 2)}
    return pl.DataFrame(numbers | categories), rng.integers(0, 2, rows)


def measure(shape: tuple[int, int, int]) -> tuple[float, float]:
    """The best of three times in ms, and the MB that the first run adds to the process's peak on Linux."""
    recipe().fit_transform(*table(1_000, 2, 10))
    X, y = table(*shape)
    times, peaks = [], [resource.getrusage(resource.RUSAGE_SELF).ru_maxrss]
    for _ in range(3):
        start = time.perf_counter()
        recipe().fit_transform(X, y)
        times.append(time.perf_counter() - start)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return 1000 * min(times), (peaks[1] - peaks[0]) / 1000


if __name__ == "__main__":
    print("| Ten times the | Rows × numeric columns × levels | ms | MB |\n| --- | --- | --- | --- |")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        for name, shapes in GROWTHS.items():
            (ms, mb), (more_ms, more_mb) = fresh.map(measure, shapes)
            sizes = " to ".join(" × ".join(f"{size:,}" for size in shape) for shape in shapes)
            print(f"| {name} | {sizes} | {ms:,.0f} to {more_ms:,.0f} | {mb:,.0f} to {more_mb:,.0f} |")
