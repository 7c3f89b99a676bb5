"""How often compare and discover say "better", over 200 simulated tables for each kind of change.

    python benchmarks/verdicts.py [--tables 200]

The tables have 150 to 1,500 rows and 3 to 8 columns; half have a number to predict, often with heavy-tailed noise,
and half two classes. The reference is the corrected resampled t-test (Nadeau and Bengio, 2003) on the same fold scores.
"""

import argparse
from collections import Counter

import numpy as np
import polars as pl
from scipy import stats
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import featsmith as fs

FOLDS = 5
CHANGES = {
    # Costs the model one more coefficient.
    "useless: an irrelevant product": (fs.Derive({"product": "x0 * x1"}), "linear", False),
    # Neither better nor worse, on average.
    "useless: one noise column for another": (fs.Derive({"x2": "abs(x2) * 1.66"}), "linear", False),
    "useless: the same, for a tree": (fs.Derive({"x2": "abs(x2)"}), "tree", False),
    "real: a weak product": (fs.Derive({"product": "x0 * x1"}), "linear", True),
}


def simulated(seed: int, real: bool) -> tuple[pl.DataFrame, np.ndarray, bool]:
    """Where the product matters, its size is such that it is sometimes detectable and sometimes not."""
    rng = np.random.default_rng(seed)
    rows, columns, classes = int(150 * 10 ** rng.random()), rng.integers(3, 9), seed % 2 == 1
    X = rng.normal(size=(rows, columns))
    noise = rng.logistic(size=rows) / 2 if classes else rng.standard_t(rng.choice([4, 30]), rows)
    y = X[:, 0] - 0.5 * X[:, 1] + real * rng.uniform(3, 9) / np.sqrt(rows) * X[:, 0] * X[:, 1] + noise
    return pl.DataFrame(X, [f"x{index}" for index in range(columns)]), y > 0.3 if classes else y, classes


def estimator(kind: str, classes: bool):
    if kind == "linear":
        return LogisticRegression(solver="newton-cholesky") if classes else Ridge()
    return (DecisionTreeClassifier if classes else DecisionTreeRegressor)(
        max_depth=4, min_samples_leaf=15, random_state=0
    )


def corrected_t_test_says_better(gains: np.ndarray) -> bool:
    error = np.sqrt((1 / len(gains) + 1 / (FOLDS - 1)) * gains.var(ddof=1))
    return gains.mean() > stats.t.ppf(0.975, len(gains) - 1) * error


def main(tables: int) -> None:
    print(f"{'change':40}{'compare':>9}{'t-test':>9}{'discover':>10}")
    for name, (step, kind, real) in CHANGES.items():
        better = Counter()
        for seed in range(tables):
            X, y, classes = simulated(seed, real)
            options = {
                "model": estimator(kind, classes),
                "metric": "brier" if classes else "rmse",
                "random_state": seed,
            }
            result = fs.compare(step, X, y, cv=FOLDS, **options)
            better["compare"] += result.records()[1]["verdict"] == "better"
            better["t-test"] += corrected_t_test_says_better(
                np.subtract(result.scores("baseline"), result.scores("recipe"))
            )
            better["discover"] += fs.discover(X, y, recipe=step, **options).evidence.difference.verdict == "better"
        shares = [better[judge] / tables for judge in ("compare", "t-test", "discover")]
        print(f"{name:40}{shares[0]:9.1%}{shares[1]:9.1%}{shares[2]:10.1%}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200)
    main(parser.parse_args().tables)
