"""fs.profile against skrub's TableReport: from a frame of 100,000 rows to the finished HTML.

    python benchmarks/profile_speed.py [--columns 20 500] [--library polars pandas] [--repeats 3]

Both run with their defaults, after one call on a few rows. Ours also relates every column to a target and looks for
leaks. Above 30 columns skrub leaves out its charts and associations, and ours keeps them.
"""

import argparse
import time
import warnings

import numpy as np
import polars as pl
from skrub import TableReport

import featsmith as fs

ROWS = 100_000


def simulated(columns: int) -> pl.DataFrame:
    """Seven in ten columns are numbers, some skewed or with gaps; the rest are categories and dates."""
    rng = np.random.default_rng(0)
    makers = [
        lambda: rng.normal(size=ROWS),
        lambda: rng.lognormal(3, 2, ROWS),
        lambda: rng.integers(0, 100, ROWS),
        lambda: pl.Series([f"level {n}" for n in range(6)]).gather(rng.integers(0, 6, ROWS)),
        lambda: np.where(rng.random(ROWS) < 0.2, np.nan, rng.random(ROWS)),
        lambda: rng.poisson(2, ROWS),
        lambda: pl.Series([f"key {n}" for n in range(5_000)]).gather(rng.zipf(1.3, ROWS) % 5_000),
        lambda: rng.normal(size=ROWS).round(1),
        lambda: np.datetime64("2024-01-01", "ms") + rng.integers(0, 3e10, ROWS),
        lambda: rng.integers(0, 2, ROWS),
    ]
    table = pl.DataFrame({f"x{n}": makers[n % len(makers)]() for n in range(columns - 1)}).fill_nan(None)
    return table.with_columns(y=table["x0"] + rng.normal(size=ROWS) > 1)


def ours(table) -> str:
    return fs.profile(table, "y").to_html()


def theirs(table) -> str:
    with warnings.catch_warnings(action="ignore"):
        return TableReport(table, verbose=0).html()


def measured(report, table, repeats: int) -> tuple[float, float]:
    """The least seconds, and the page's megabytes."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        page = report(table)
        times.append(time.perf_counter() - start)
    return min(times), len(page.encode()) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--columns", type=int, nargs="+", default=[20, 500])
    parser.add_argument("--library", nargs="+", choices=["polars", "pandas"], default=["polars", "pandas"])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    for report in (ours, theirs):
        report(simulated(5).head(200))
    print("| columns | frame | featsmith | skrub | times as fast | our page |\n" + "| --- " * 6 + "|")
    for columns in options.columns:
        table = simulated(columns)
        for library in options.library:
            given = table if library == "polars" else table.to_pandas()
            (own, size), (peer, _) = (measured(report, given, options.repeats) for report in (ours, theirs))
            print(
                f"| {columns} | {library} | {own:.2f} s | {peer:.2f} s | {peer / own:.1f} | {size:.1f} MB |", flush=True
            )


if __name__ == "__main__":
    main()
