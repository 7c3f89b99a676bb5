"""fs.compare of three recipes against cross_validate over the equivalent scikit-learn pipelines.

    python benchmarks/verdicts_speed.py [--rows 100000] [--task regression binary]

Both get the same pandas frame, five folds and the same linear model. compare also fits the baseline, and works out
training scores and intervals. The last column is the time that compare spent inside the model's own fit.
"""

import argparse
import time

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer, OneHotEncoder, StandardScaler, TargetEncoder

import featsmith as fs

NUMBERS, SMALL, LARGE = [f"x{n}" for n in range(10)], ["c0", "c1", "c2"], ["key0", "key1"]


def simulated(rows: int, task: str) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(0)
    numbers = rng.lognormal(size=(rows, len(NUMBERS)))
    codes = {name: rng.integers(0, 6 if name in SMALL else 2_000, rows) for name in SMALL + LARGE}
    y = np.log(numbers[:, :4]).sum(axis=1) + codes["c0"] / 3 + np.sin(codes["key0"]) + rng.normal(size=rows)
    numbers[rng.random(numbers.shape) < 0.05] = np.nan
    X = pd.DataFrame(numbers, columns=NUMBERS).assign(**{n: [f"level {c}" for c in v] for n, v in codes.items()})
    return X, y if task == "regression" else (y > 1).astype(int)


def recipes() -> dict[str, fs.Recipe]:
    encode = [fs.TargetEncode(LARGE), fs.OneHot()]
    return {
        "scaled": fs.Recipe([fs.Impute(NUMBERS), fs.Scale(), *encode]),
        "logged": fs.Recipe([fs.Impute(NUMBERS), fs.Log(), fs.Scale(), *encode]),
        "binned": fs.Recipe([fs.Impute(NUMBERS), fs.Bin(bins=5), *encode]),
    }


def pipelines(model) -> dict:
    def pipeline(*steps):
        numbers = make_pipeline(SimpleImputer(strategy="median"), *steps)
        levels = OneHotEncoder(handle_unknown="ignore")
        return make_pipeline(
            make_column_transformer((numbers, NUMBERS), (TargetEncoder(), LARGE), (levels, SMALL)), model
        )

    return {
        "scaled": pipeline(StandardScaler()),
        "logged": pipeline(FunctionTransformer(np.log1p), StandardScaler()),
        "binned": pipeline(KBinsDiscretizer(5, quantile_method="linear")),
    }


def timed(model_class):
    """The same model, adding up the seconds spent in its fit."""

    class Timed(model_class):
        seconds = 0.0

        def fit(self, X, y):
            started = time.perf_counter()
            super().fit(X, y)
            Timed.seconds += time.perf_counter() - started
            return self

    return Timed


def measure(rows: int, task: str) -> tuple[float, float, float, float]:
    X, y = simulated(rows, task)
    model_class, metric = (
        (Ridge, "neg_root_mean_squared_error") if task == "regression" else (LogisticRegression, "neg_log_loss")
    )
    folds, watched = KFold(5, shuffle=True, random_state=0), timed(model_class)
    started = time.perf_counter()
    result = fs.compare(recipes(), X, y, model=watched(), metric=metric, cv=folds)
    ours, started = time.perf_counter() - started, time.perf_counter()
    scores = {
        n: cross_validate(p, X, y, cv=folds, scoring=metric)["test_score"] for n, p in pipelines(model_class()).items()
    }
    theirs = time.perf_counter() - started
    disagreement = max(abs(np.mean(result.scores(name)) / -own.mean() - 1) for name, own in scores.items())
    return ours, theirs, watched.seconds, disagreement


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--task", nargs="+", default=["regression", "binary"])
    arguments = parser.parse_args()
    print(f"{'task':12}{'compare':>9}{'cross_validate':>16}{'ratio':>7}{'scores differ':>15}{'model fit':>11}")
    for task in arguments.task:
        measure(500, task)
        ours, theirs, fitting, disagreement = measure(arguments.rows, task)
        print(
            f"{task:12}{ours:8.1f}s{theirs:15.1f}s{theirs / ours:6.1f}×{disagreement:15.2%}{fitting:10.1f}s", flush=True
        )
