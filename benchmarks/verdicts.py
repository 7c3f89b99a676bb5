"""How often compare and discover say "better", over 200 simulated tables with a useless change and 200 with a real one.

    python benchmarks/verdicts.py [--tables 200]

The tables have 150 to 1,500 rows; half have a number to predict, often with heavy-tailed noise, and half two classes.
The reference is the corrected resampled t-test (Nadeau and Bengio, 2003) on the same fold scores.
"""

import argparse
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import stats
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import featsmith as fs

FOLDS = 5
SHALLOW = {"max_depth": 4, "min_samples_leaf": 15, "random_state": 0}
LINEAR = (Ridge(), LogisticRegression(solver="newton-cholesky"))
TREE = (DecisionTreeRegressor(**SHALLOW), DecisionTreeClassifier(**SHALLOW))


class Change(NamedTuple):
    step: Any
    # Each pair is for a number and for classes.
    models: tuple[Any, Any] = LINEAR
    metrics: tuple[str, str] = ("rmse", "brier")
    # What the target depends on: "columns", their "product" too, or "nothing".
    truth: str = "columns"


PRODUCT = fs.Derive({"product": "x0 * x1"})
# The tables take turns among these.
CHANGES = {
    "useless": [
        Change(PRODUCT),
        # The rest are neither better nor worse on average, which is the hardest case.
        Change(fs.Derive({"x2": "abs(x2) * 1.66"})),
        Change(fs.Derive({"x2": "abs(x2)"}), TREE),
        Change(fs.SelectBest(k=5, score="f"), metrics=("mae", "accuracy"), truth="nothing"),
    ],
    "real": [Change(PRODUCT, truth="product")],
}


def simulated(seed: int, truth: str, classes: bool) -> tuple[pl.DataFrame, np.ndarray]:
    """Where the product matters, its size is such that it is sometimes detectable and sometimes not."""
    rng = np.random.default_rng(seed)
    rows, columns = int(150 * 10 ** rng.random()), 40 if truth == "nothing" else rng.integers(3, 9)
    X = rng.normal(size=(rows, columns))
    y = rng.logistic(size=rows) / 2 if classes else rng.standard_t(rng.choice([4, 30]), rows)
    if truth != "nothing":
        y += X[:, 0] - 0.5 * X[:, 1] - 0.3
    if truth == "product":
        y += rng.uniform(3, 9) / np.sqrt(rows) * X[:, 0] * X[:, 1]
    return pl.DataFrame(X, [f"x{index}" for index in range(columns)]), y > 0 if classes else y


def corrected_t_test_says_better(gains: np.ndarray) -> bool:
    error = np.sqrt((1 / len(gains) + 1 / (FOLDS - 1)) * gains.var(ddof=1))
    return bool(gains.mean() > stats.t.ppf(0.975, len(gains) - 1) * error)


def said_better(change: Change, seed: int) -> dict[str, bool]:
    # Dropping noise truly helps a regression, so that change is tried on classes alone.
    classes = seed % 2 == 1 or change.truth == "nothing"
    X, y = simulated(seed, change.truth, classes)
    options = {"model": change.models[classes], "metric": change.metrics[classes], "random_state": seed}
    result = fs.compare(change.step, X, y, cv=FOLDS, **options)
    rises = np.subtract(result.scores("recipe"), result.scores("baseline"))
    return {
        "compare": result.records()[1]["verdict"] == "better",
        "t-test": corrected_t_test_says_better(rises if result.to_dict()["greater_is_better"] else -rises),
        "discover": fs.discover(X, y, recipe=change.step, **options).evidence.difference.verdict == "better",
    }


def main(tables: int) -> None:
    print(f"{'change':10}{'compare':>10}{'t-test':>10}{'discover':>10}")
    for name, changes in CHANGES.items():
        better = Counter()
        for seed in range(tables):
            better.update(said_better(changes[seed // 2 % len(changes)], seed))
        print(f"{name:10}" + "".join(f"{times / tables:10.1%}" for times in better.values()), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200)
    main(parser.parse_args().tables)
