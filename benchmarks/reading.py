"""fs.read beside Polars' own reader, on a clean CSV that this script makes.

python benchmarks/reading.py [--megabytes 1000] [--file PATH]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

import featsmith as fs

ROWS_PER_PART = 500_000


def part(seed: int) -> pl.DataFrame:
    """Fractions, counts, two categories and a timestamp, with gaps in the last column."""
    random, rows = np.random.default_rng(seed), ROWS_PER_PART

    def levels(count: int) -> pl.Series:
        return pl.Series([f"level_{index}" for index in range(count)]).gather(random.integers(0, count, rows))

    seconds = pl.Series(random.integers(1_600_000_000, 1_700_000_000, rows))
    return pl.DataFrame(
        {"when": pl.from_epoch(seconds).dt.to_string("%Y-%m-%d %H:%M:%S"), "kind": levels(20), "host": levels(5_000)}
        | {f"count_{index}": random.integers(0, 10 ** (index + 1), rows) for index in range(5)}
        | {f"measure_{index}": random.normal(0, 100, rows).round(4) for index in range(6)}
        | {"score": pl.Series(np.where(random.random(rows) < 0.1, np.nan, random.random(rows).round(4))).fill_nan(None)}
    )


def make(path: Path, megabytes: int) -> None:
    with path.open("wb") as stream:
        seed = 0
        while stream.tell() < megabytes * 10**6:
            part(seed).write_csv(stream, include_header=seed == 0)
            seed += 1


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--file", type=Path, help="keep the CSV here, and use it again if it exists")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = arguments.file or Path(folder) / "clean.csv"
        if not path.exists():
            make(path, arguments.megabytes)
        jobs = {
            "pl.read_csv, dates left as text": lambda: pl.read_csv(path),
            "pl.read_csv, try_parse_dates": lambda: pl.read_csv(path, try_parse_dates=True),
            "fs.read": lambda: fs.read(path),
        }
        rounds = [[seconds(job) for job in jobs.values()] for _ in range(3)]
        best = np.min(rounds, axis=0)
        print(f"{path.stat().st_size / 1e6:,.0f} MB, best of {len(rounds)}")
        for name, taken in zip(jobs, best, strict=True):
            print(f"{name:35} {taken:6.2f} s {taken / best[0]:6.2f}x")


if __name__ == "__main__":
    main()
