"""The benchmark's cases for steps that select columns, and that add or drop rows."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl
from feature_engine import selection
from feature_engine.imputation import DropMissingData
from feature_engine.outliers import OutlierTrimmer
from harness import ANY_FRAME, Case, Peer, matrix
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler
from sklearn import feature_selection as sk
from sklearn.linear_model import Ridge
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import featsmith as fs

KEPT = 2
# Our selectors compare coefficients on standardised columns, so their peers must standardise too.
SCALED_RIDGE, COEFFICIENTS = make_pipeline(StandardScaler(), Ridge()), "named_steps.ridge.coef_"
WEIGHTS = [2.0, 1.4, 0.7, 0.3]


def _frame(columns: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame({f"c{index}": column for index, column in enumerate(columns)}, nan_to_null=True)


def _values(rows: int, columns: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Standardised columns, and a number that depends on the first few."""
    random = np.random.default_rng(0)
    values = random.normal(size=(columns or 10, rows))
    values = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    return values, WEIGHTS @ values[: len(WEIGHTS)] + random.normal(size=rows)


def regression(rows: int, columns: int | None) -> tuple[pl.DataFrame, Any]:
    values, y = _values(rows, columns)
    return _frame(values), y


def classes(rows: int, columns: int | None) -> tuple[pl.DataFrame, Any]:
    """One row in ten is positive."""
    X, y = regression(rows, columns)
    return X, (y > np.quantile(y, 0.9)).astype(int)


def four_for_regression(rows: int, columns: int | None) -> tuple[pl.DataFrame, Any]:
    return regression(rows, columns or 4)


def four_for_classes(rows: int, columns: int | None) -> tuple[pl.DataFrame, Any]:
    return classes(rows, columns or 4)


def related(rows: int, columns: int | None) -> tuple[pl.DataFrame, Any]:
    X, y = classes(rows, columns)
    return X.select(pl.all() + pl.Series(np.random.default_rng(1).normal(size=rows))), y


def counts(rows: int, columns: int | None) -> tuple[pl.DataFrame, Any]:
    X, y = classes(rows, columns)
    return X.select(pl.all().exp().floor()), y


def _every_fifth(rows: int, columns: int | None, made_from: Any) -> tuple[pl.DataFrame, Any]:
    values, _ = _values(rows, columns)
    values[4::5] = made_from(values[3::5][: len(values[4::5])], values[4::5])
    return _frame(values), None


def with_constants(rows: int, columns: int | None) -> tuple[pl.DataFrame, Any]:
    return _every_fifth(rows, columns, lambda before, own: 2.0)


def with_copies(rows: int, columns: int | None) -> tuple[pl.DataFrame, Any]:
    return _every_fifth(rows, columns, lambda before, own: before)


def with_echoes(rows: int, columns: int | None) -> tuple[pl.DataFrame, Any]:
    return _every_fifth(rows, columns, lambda before, own: before + own / 10)


def with_gaps(rows: int, columns: int | None) -> tuple[pl.DataFrame, Any]:
    """About one row in ten has a gap."""
    values, _ = _values(rows, columns)
    values[np.random.default_rng(1).random(values.shape) < 0.1 / len(values)] = np.nan
    return _frame(values), None


def same_table(ours: Any, theirs: Any) -> bool:
    return np.array_equal(matrix(ours), matrix(theirs))


def same_class_sizes(ours: Any, theirs: Any) -> bool:
    """The draws differ, so the classes must agree in size, and in their columns' means to within chance."""
    (X, y), (peer_X, peer_y) = ((matrix(result), np.asarray(result[1])) for result in (ours, theirs))
    gaps = [np.abs(X[y == label].mean(axis=0) - peer_X[peer_y == label].mean(axis=0)).max() for label in (0, 1)]
    return np.array_equal(np.bincount(y), np.bincount(peer_y)) and max(gaps) < 8 / np.sqrt(np.bincount(y).min())


def _peer(make: Any, *arguments: Any, frames: Any = ANY_FRAME, same: Any = same_table, **options: Any) -> Peer:
    return Peer(make.__name__, partial(make, *arguments, **options), same, frames)


def _feature_engine(make: Any, **options: Any) -> Peer:
    return _peer(make, frames=("pandas",), **options)


def _best(name: str, table: Any, score: str, function: Any) -> Case:
    return Case(name, table, partial(fs.SelectBest, k=KEPT, score=score), [_peer(sk.SelectKBest, function, k=KEPT)])


def _sampler(ours: Any, peer: Any, **options: Any) -> Case:
    return Case(
        ours.__name__, classes, ours, [_peer(peer, frames=("rows", "pandas"), same=same_class_sizes, **options)]
    )


CASES = [
    Case(
        "DropConstant",
        with_constants,
        fs.DropConstant,
        [_peer(sk.VarianceThreshold), _feature_engine(selection.DropConstantFeatures)],
    ),
    Case("DropDuplicates", with_copies, fs.DropDuplicates, [_feature_engine(selection.DropDuplicateFeatures)]),
    Case(
        "DropCorrelated",
        with_echoes,
        fs.DropCorrelated,
        # It keeps whichever of a pair comes first in the alphabet, so only the shapes can be compared.
        [_feature_engine(selection.DropCorrelatedFeatures, threshold=0.95, same=lambda a, b: a.shape == b.shape)],
    ),
    _best("SelectBest f, classes", classes, "f", sk.f_classif),
    _best("SelectBest f, regression", regression, "f", sk.f_regression),
    _best("SelectBest chi2", counts, "chi2", sk.chi2),
    _best(
        "SelectBest mutual_info, classes", four_for_classes, "mutual_info", partial(sk.mutual_info_classif, n_jobs=2)
    ),
    _best(
        "SelectBest mutual_info, regression",
        four_for_regression,
        "mutual_info",
        partial(sk.mutual_info_regression, n_jobs=2),
    ),
    Case(
        "SelectByModel",
        regression,
        partial(fs.SelectByModel, model=Ridge()),
        [_peer(sk.SelectFromModel, SCALED_RIDGE, importance_getter=COEFFICIENTS)],
        in_mean=False,
    ),
    Case(
        "Rfe",
        regression,
        partial(fs.Rfe, model=Ridge(), k=KEPT, step=0.25),
        [_peer(sk.RFE, SCALED_RIDGE, n_features_to_select=KEPT, step=0.25, importance_getter=COEFFICIENTS)],
        in_mean=False,
    ),
    Case("Mrmr", related, partial(fs.Mrmr, k=3), [_feature_engine(selection.MRMR, method="FCQ", max_features=3)]),
    _sampler(fs.UnderSample, RandomUnderSampler),
    _sampler(fs.OverSample, RandomOverSampler),
    _sampler(fs.Smote, SMOTE, k_neighbors=NearestNeighbors(n_neighbors=6, n_jobs=2)),
    Case("DropMissingRows", with_gaps, fs.DropMissingRows, [_feature_engine(DropMissingData)]),
    Case(
        "DropOutlierRows",
        with_echoes,
        partial(fs.DropOutlierRows, factor=3),
        [_feature_engine(OutlierTrimmer, capping_method="iqr", tail="both", fold=3)],
    ),
]
