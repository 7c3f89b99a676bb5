"""One record, a small frame and a cold start, beside scikit-learn and polars-ds.

python benchmarks/deploy_record.py
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import polars as pl
from polars_ds.pipeline import Blueprint
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder

import featsmith as fs

ROWS = 50_000
# Numbers to impute and scale, categories of eight levels to one-hot encode, categories of 2,000 to target encode.
SHAPES = {"small": (4, 2, 1), "medium": (12, 5, 2), "large": (60, 15, 5)}


def seconds(*calls):
    """The best time of each call, taking turns so that a slow spell of the machine falls on all of them."""
    timers = [timeit.Timer(call) for call in calls]
    repeats = [max(1, int(0.02 / min(timer.repeat(3, 1)))) for timer in timers]
    rounds = [[timer.timeit(n) / n for timer, n in zip(timers, repeats, strict=True)] for _ in range(7)]
    return np.min(rounds, axis=0)


def fitted_pipelines(counts):
    random = np.random.default_rng(0)
    numbers, few, many = (
        [f"{stem}{n}" for n in range(c)] for stem, c in zip(("x", "few", "many"), counts, strict=True)
    )
    table = pl.DataFrame(
        {name: np.where(random.random(ROWS) < 0.05, np.nan, random.normal(5, 3, ROWS)) for name in numbers}
        | {name: np.char.add("level", random.integers(0, 8, ROWS).astype(str)) for name in few}
        | {name: np.char.add("key", random.integers(0, 2_000, ROWS).astype(str)) for name in many}
    ).fill_nan(None)
    y = random.integers(0, 2, ROWS)
    steps = [fs.Impute(numbers, strategy="median"), fs.Scale(numbers), fs.OneHot(few), fs.TargetEncode(many)]
    ours = fs.Recipe(steps).fit(table, y).fitted_
    scikit = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), few),
        (TargetEncoder(), many),
    ).fit(table.to_pandas(), y)
    blueprint = Blueprint(table.with_columns(y=y), target="y").impute(numbers, "median").scale(numbers, "standard")
    return table, ours, scikit, blueprint.one_hot_encode(few).target_encode(many).materialize()


def records_and_frames(name, table, ours, scikit, polars_ds):
    """The peers are handed a ready frame of one row, and are not charged for building it."""
    record, row, hundred = table.row(0, named=True), table.head(1), table.head(100)
    pandas_row, pandas_hundred = row.to_pandas(), hundred.to_pandas()
    # polars-ds selects the target too.
    labelled_row = row.with_columns(y=0)
    one, scikit_one, polars_ds_one, polars_100, pandas_100 = seconds(
        lambda: ours.transform_one(record),
        lambda: scikit.transform(pandas_row),
        lambda: polars_ds.transform(labelled_row),
        lambda: ours.transform(hundred),
        lambda: ours.transform(pandas_hundred),
    )
    print(f"{name}: {table.width} columns, {len(ours.feature_names)} features")
    print(f"  one record     {one * 1e6:8.1f} µs")
    print(f"  scikit-learn   {scikit_one * 1e6:8.1f} µs  {scikit_one / one:5.0f} times as long (wanted: 200)")
    print(f"  polars-ds      {polars_ds_one * 1e6:8.1f} µs  {polars_ds_one / one:5.0f} times as long (wanted: 20)")
    for library, taken in (("Polars", polars_100), ("pandas", pandas_100)):
        print(f"  100 in {library}  {taken * 1e6:8.1f} µs  {taken / scikit_one:5.2f} of scikit-learn's one (wanted: 1)")


def look_ups():
    calls = []
    for keys in (10, 500_000):
        fitted = fs.CountEncode("key").fit(pl.DataFrame({"key": [f"key{n}" for n in range(keys)]})).fitted_
        calls.append(lambda fitted=fitted: fitted.transform_one({"key": "key7"}))
    print("a look-up among 10 keys {:.2f} µs, among 500,000 {:.2f} µs".format(*seconds(*calls) * 1e6))


def cold_start(table, ours, scikit):
    """In fresh processes, less the interpreter's own start. scikit-learn only loads; featsmith also transforms."""
    scripts = [
        "pass",
        f"import featsmith as fs; fs.load('recipe.json').transform_one({table.row(0, named=True)!r})",
        "import pickle; pickle.load(open('scikit.pickle', 'rb'))",
    ]
    # Both sides get cached bytecode, as an installed package has.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    with tempfile.TemporaryDirectory() as folder:
        ours.save(Path(folder, "recipe.json"))
        Path(folder, "scikit.pickle").write_bytes(pickle.dumps(scikit))

        def taken(script):
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", script], cwd=folder, env=environment, check=True)
            return time.perf_counter() - start

        bare, loaded, unpickled = np.min([list(map(taken, scripts)) for _ in range(4)], axis=0)
    loaded, unpickled = loaded - bare, unpickled - bare
    print(f"  cold start     {loaded * 1e3:8.1f} ms  {loaded / unpickled:5.3f} of {unpickled:.2f} s (wanted: 0.1)")


if __name__ == "__main__":
    for shape, counts in SHAPES.items():
        pipelines = fitted_pipelines(counts)
        records_and_frames(shape, *pipelines)
        if shape == "medium":
            cold_start(*pipelines[:3])
    look_ups()
