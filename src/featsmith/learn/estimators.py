"""The built-in learners, on a numeric matrix. Classes are 0, 1, ..., and every one of them occurs."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV

from featsmith.backends.statistics import Floats
from featsmith.learn.splits import Positions, deal
from featsmith.table.blas import one_blas_thread
from featsmith.table.process_wide import quietly

# Below this many cells, starting threads costs more than they save.
_CELLS_FOR_THREADS = 1_000_000
_ROWS_FOR_STOPPING = 40
# A penalty is a prior on the coefficients, so the one that suits this many rows suits more.
_ROWS_FOR_PENALTY = 10_000


@contextmanager
def steadily() -> Iterator[None]:
    """One BLAS thread, whose sums come in a fixed order, and no warnings from libraries."""
    with one_blas_thread(), quietly():
        yield


def tree_settings(classes: int, rows: int) -> dict[str, Any]:
    """What LightGBM is told both as the model and as the search's judge."""
    return {
        "objective": {0: "regression", 2: "binary"}.get(classes, "multiclass"),
        "num_class": classes if classes > 2 else 1,
        "lambda_l2": 1.0,
        "min_data_in_leaf": min(20, rows // 20 + 1),
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }


def stopping(patience: int, classes: int, held_out_rows: int) -> Any:
    import lightgbm

    # Classes that part cleanly would otherwise improve, by next to nothing, for ever.
    return lightgbm.early_stopping(patience, verbose=False, min_delta=0.2 / held_out_rows if classes else 0.0)


class BoostedTrees:
    """LightGBM, stopped when a seventh of the rows, held out, no longer improves."""

    def __init__(self, classes: int, categorical: Sequence[int], seed: int, quick: bool) -> None:
        self.classes, self.categorical, self.seed, self.quick = classes, list(categorical), seed, quick

    def fit(self, X: Floats, y: Floats, sample_weight: Floats | None, groups: Positions | None) -> Self:
        import lightgbm

        # LightGBM holds labels as float32, which would round away the spread of a large number.
        self._centre, self._spread = (0.0, 1.0) if self.classes else (float(y.mean()), float(y.std()) or 1.0)
        label = (y - self._centre) / self._spread
        rate = (0.07 if len(y) <= 25_000 else 0.1 if len(y) <= 100_000 else 0.15) * (2.5 if self.quick else 1)
        settings = {
            **tree_settings(self.classes, len(y)),
            "learning_rate": rate,
            "feature_fraction": 0.6 if X.shape[1] > 4 else 1.0,
            "bagging_fraction": 0.8 if len(y) >= _ROWS_FOR_STOPPING else 1.0,
            "bagging_freq": 1,
            "max_bin": 127,
            "min_data_in_bin": 3 if len(y) >= _ROWS_FOR_STOPPING else 1,
            "min_data_per_group": min(100, len(y) // 20 + 1),
            "seed": self.seed % 2**31,
            "num_threads": _threads(X.size * max(1, self.classes - 1) > _CELLS_FOR_THREADS),
        }

        def rows(chosen: Any, **options: Any) -> lightgbm.Dataset:
            weight = None if sample_weight is None else sample_weight[chosen]
            return lightgbm.Dataset(
                X[chosen], label[chosen], weight=weight, categorical_feature=self.categorical, **options
            )

        held = _inner_parts(y, self.classes, groups, 7, self.seed) == 0
        if self.classes:
            # A class must not be held out whole.
            held &= np.isin(y, y[~held])
        if len(y) < _ROWS_FOR_STOPPING or not held.any():
            self.booster_ = lightgbm.train(settings, rows(slice(None)), round(3 / rate))
            return self
        learning = rows(~held)
        stop = stopping(10 if self.quick else 40, self.classes, held.sum())
        rounds = 300 if self.quick else 1500
        self.booster_ = lightgbm.train(settings, learning, rounds, [rows(held, reference=learning)], callbacks=[stop])
        return self

    def predict(self, X: Floats) -> Floats:
        threads = _threads(len(X) * self.booster_.num_trees() > _CELLS_FOR_THREADS / 4)
        predicted: Floats = np.asarray(self.booster_.predict(X, num_threads=threads))
        return predicted * self._spread + self._centre

    def predict_proba(self, X: Floats) -> Floats:
        chances = self.predict(X)
        return np.column_stack([1 - chances, chances]) if chances.ndim == 1 else chances

    @property
    def feature_importances_(self) -> Floats:
        gains = np.asarray(self.booster_.feature_importance("gain"), np.float64)
        return gains / (gains.sum() or 1.0)


def fit_ridge(X: Any, y: Floats, sample_weight: Floats | None, seed: int) -> Ridge | RidgeCV:
    """Ridge regression, with the penalty that does best by leave-one-out."""
    some = _some_rows(len(y), seed)
    tuned = RidgeCV(np.logspace(-2, 4, 13)).fit(
        X[some], y[some], None if sample_weight is None else sample_weight[some]
    )
    return tuned if len(some) == len(y) else Ridge(tuned.alpha_, tol=1e-8).fit(X, y, sample_weight)


def fit_logistic(
    X: Any, y: Floats, sample_weight: Floats | None, groups: Positions | None, seed: int, quick: bool
) -> LogisticRegression:
    """Logistic regression, with its penalty relaxed for as long as the cross-validated log loss falls."""
    classes = int(y.max()) + 1
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    unknowns = X.shape[1] * (classes if classes > 2 else 1)
    solver = "newton-cholesky" if unknowns <= 120 and not sparse.issparse(X) else "lbfgs"

    def learner() -> LogisticRegression:
        return LogisticRegression(solver=solver, max_iter=300, warm_start=True)

    some = _some_rows(len(y), seed)
    parts = _inner_parts(y[some], classes, None if groups is None else groups[some], 3, seed)
    folds = []
    for part in range(1 if quick or len(some) > 5_000 else 3):
        train, test = some[parts != part], some[parts == part]
        test = test[np.isin(y[test], y[train])]
        if len(test) and np.ptp(y[train]) > 0:
            folds.append((learner(), X[train], train, X[test], test))
    best, least = 1.0, np.inf
    for strength in (0.003, 0.03, 0.3, 3.0, 30.0) if folds else ():
        loss = 0.0
        for model, known, train, unknown, test in folds:
            chances = model.set_params(C=strength).fit(known, y[train], weights[train]).predict_proba(unknown)
            own = chances[np.arange(len(test)), np.searchsorted(model.classes_, y[test])]
            loss -= weights[test] @ np.log(np.maximum(own, 1e-15))
        if loss > least * 0.999:
            best = strength if loss < least else best
            break
        best, least = strength, loss
    final = folds[0][0] if folds and len(folds[0][0].classes_) == classes else learner()
    return final.set_params(C=best).fit(X, y, sample_weight)


def _threads(large: bool) -> int:
    """For LightGBM, where 0 is all. Off the main thread, other fits are running beside this one."""
    return 0 if large and threading.current_thread() is threading.main_thread() else 1


def _some_rows(rows: int, seed: int) -> Positions:
    if rows <= _ROWS_FOR_PENALTY:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, _ROWS_FOR_PENALTY, replace=False))


def _inner_parts(y: Floats, classes: int, groups: Positions | None, parts: int, seed: int) -> Positions:
    units = None if groups is None else np.unique(groups, return_inverse=True)[1]
    if units is None or units.max() == 0:
        units = np.arange(len(y))
    return deal(units, y if classes else None, parts, seed)
