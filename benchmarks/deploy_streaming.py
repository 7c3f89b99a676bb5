"""`featsmith fit` and `featsmith apply` on a long file under a memory cap, and on a tenth of it. Linux only.

python benchmarks/deploy_streaming.py [--rows 50000000] [--format parquet|csv] [--jobs fit,apply,Recipe.fit,transform]

Each job is a process of its own. Its private memory (RssAnon and VmSwap in /proc/PID/status) is read 50 times a
second, and it is killed on passing the cap. That is the memory for which a container would be killed. The kernel's
own peak, VmHWM, is shown too: it adds the pages of mapped files, which are given back under pressure.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

CAP_MIB = 2048
BATCH = 500_000
# What the command line sets for itself, and what the manual advises for a program.
ENVIRONMENT = os.environ | {"POLARS_ROW_GROUP_PREFETCH_SIZE": "8"}

FEATSMITH = [sys.executable, "-c", "from featsmith.cli import main; main()"]
# Asks every kind of question: moments, quantiles, medians by group, distinct counts, and sums by key and fold.
FIT_BY_HAND = """
import sys, featsmith as fs
from featsmith.table.read import scan
fs.Recipe([
    fs.DropConstant(), fs.DateParts(parts=["hour", "weekday"]), fs.Impute("amount", by="region"), fs.Outliers("amount"),
    fs.Derive({"per_item": "amount / items"}), fs.Quantile("distance", quantiles=100), fs.TargetEncode("shop"),
    fs.OneHot("region"), fs.Scale(),
]).fit(scan(sys.argv[1]), "returned").save("by_hand.json")
"""
TRANSFORM = """
import sys, featsmith as fs
from featsmith.table.read import scan
fitted = fs.load("by_hand.json")
fitted.transform(scan(sys.argv[1], like=fitted)).sink_parquet("features.parquet")
"""


def orders(seed, rows):
    random = np.random.default_rng(seed)
    amount, items, shop = (
        random.lognormal(3, 1, rows).round(2),
        random.integers(1, 9, rows),
        random.integers(0, 5_000, rows),
    )
    risk = np.log(amount / items) + np.sin(shop) - 3
    return pl.DataFrame(
        {
            "amount": pl.Series(np.where(random.random(rows) < 0.03, np.nan, amount), nan_to_null=True),
            "items": items,
            "distance": random.exponential(40, rows).round(3),
            "shop": "shop " + pl.Series(shop).cast(pl.String),
            "region": "region " + pl.Series(shop % 12).cast(pl.String),
            "placed": pl.from_epoch(pl.Series(random.integers(1_700_000_000, 1_730_000_000, rows))),
            "returned": (random.logistic(size=rows) < risk).astype(np.int8),
        }
    )


def write_orders(path, rows):
    def batches(*_):
        return (orders(start, min(BATCH, rows - start)) for start in range(0, rows, BATCH))

    frame = register_io_source(batches, schema=orders(0, 1).schema)
    frame.sink_csv(path) if path.suffix == ".csv" else frame.sink_parquet(path)


def capped(command, folder):
    """Run a command under the cap, and say how it went."""
    start, private, resident = time.perf_counter(), 0, 0
    with subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and private <= CAP_MIB:
            status = Path(f"/proc/{process.pid}/status").read_text()
            sizes = {name: int(size) // 1024 for name, size in re.findall(r"(\w+):\s+(\d+) kB", status)}
            private = max(private, sizes.get("RssAnon", 0) + sizes.get("VmSwap", 0))
            resident = sizes.get("VmHWM", resident)
            time.sleep(0.02)
        process.kill()
    outcome = "KILLED at the cap" if private > CAP_MIB else "FAILED" if process.returncode else "done"
    return f"{outcome} in {time.perf_counter() - start:4.0f} s, {private:5,} MiB private, {resident:5,} MiB with files"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    parser.add_argument("--jobs", default="Recipe.fit,transform,fit,apply")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, f"orders.{options.format}")
        jobs = {
            "Recipe.fit": [sys.executable, "-c", FIT_BY_HAND, data],
            "transform": [sys.executable, "-c", TRANSFORM, data],
            "fit": [*FEATSMITH, "fit", data, "--target", "returned", "--out", "found"],
            # Without the flag, the training table would be recognised and cross-fitted again.
            "apply": [*FEATSMITH, "apply", "found/recipe.json", data, "-o", "features.parquet", "--in-sample"],
        }
        for rows in (options.rows // 10, options.rows):
            write_orders(data, rows)
            print(f"{rows:,} rows, {data.stat().st_size / 2**20:,.0f} MiB of {options.format}", flush=True)
            for job in options.jobs.split(","):
                print(f"  {job:<10} {capped(jobs[job], folder)}", flush=True)


if __name__ == "__main__":
    main()
