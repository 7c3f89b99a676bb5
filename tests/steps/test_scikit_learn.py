"""Steps and recipes as scikit-learn estimators."""

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from sklearn.utils.validation import check_is_fitted

import featsmith as fs
from tests.steps.cases import STEP_CLASSES, awkward_table, labels, make

TABLE = awkward_table().select("amount", "signed", "count", "city").to_pandas()
Y = labels().to_numpy()

# The checks fit on small unnamed arrays, so options that name a column use the first.
_FOR_ARRAYS = {
    "Cross": {"columns": ["x0", "x1"]},
    "Cyclical": {"period": 24},
    "Derive": {"formulas": {"double": "2 * x0"}},
    "Drop": {"columns": fs.matches("x2")},
    "GroupStat": {"by": "x0"},
    "Holidays": {"country": "US"},
    "Interval": {"low": 0, "high": 1},
    "IsIn": {"columns": "x0", "values": [1]},
    "Ratio": {"over": "x0"},
    "Rfe": {"model": "linear"},
    "SelectByModel": {"model": "linear"},
    **{name: {"columns": "x0"} for name in ("CountEncode", "LumpRare", "OneHot", "Ordinal", "TargetEncode")},
}
ESTIMATORS = [
    fs.Recipe([fs.Impute(), fs.Scale(), fs.SelectBest(k=2, score="f")]),
    *(
        step(**_FOR_ARRAYS.get(name, {}))
        for name, step in STEP_CLASSES.items()
        # Row steps are no transformers, and the checks' arrays hold no coordinates.
        if not (step.changes_rows or step is fs.GeoDistance)
    ),
]

_GIVES_LEVELS = dict.fromkeys(
    [
        "check_estimators_pickle",
        "check_fit_idempotent",
        "check_methods_sample_order_invariance",
        "check_methods_subset_invariance",
        "check_pipeline_consistency",
        "check_transformer_data_not_an_array",
        "check_transformer_general",
        "check_transformer_preserve_dtypes",
    ],
    "It gives strings, and the check does arithmetic on the output.",
)
_CROSS_FITS = dict.fromkeys(
    ["check_methods_subset_invariance", "check_methods_sample_order_invariance"],
    "The training table gets cross-fitted values. A part of it is new, and so is a shuffle of few distinct rows.",
)
_HAS_SCORE_OPTION = dict.fromkeys(
    ["check_fit_score_takes_y", "check_n_features_in_after_fitting", "check_pipeline_consistency"],
    "The check takes the option `score` for a method.",
)
EXPECTED_FAILURES = {
    fs.Bin: _GIVES_LEVELS,
    fs.Cross: _GIVES_LEVELS | {"check_fit2d_1feature": "It needs two columns, and says so in other words."},
    fs.LumpRare: _GIVES_LEVELS,
    fs.NeighbourTarget: _CROSS_FITS,
    fs.Scorecard: _CROSS_FITS,
    fs.SelectBest: _HAS_SCORE_OPTION,
    fs.TargetEncode: _CROSS_FITS,
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_scikit_learns_own_checks(estimator):
    results = estimator_checks.check_estimator(estimator, on_fail=None, on_skip=None)
    failed = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    expected = EXPECTED_FAILURES.get(type(estimator), {})
    assert {check: error for check, error in failed.items() if check not in expected} == {}
    assert bool(failed) == bool(expected)


@pytest.mark.parametrize("name", STEP_CLASSES)
def test_a_clone_has_the_same_parameters_and_is_unfitted(name):
    step = make(name)
    twin = clone(step)
    assert twin is not step and twin.get_params() == step.get_params()
    with pytest.raises(NotFittedError):
        check_is_fitted(twin)


def test_a_grid_search_reaches_into_a_recipe_and_its_steps_models(tmp_path):
    recipe = fs.Recipe([fs.Impute(), fs.TargetEncode(), fs.Scale(), fs.Rfe(model=LogisticRegression())])
    grid = {
        "recipe__rfe__k": [1, 3],
        "recipe__rfe__model__C": [0.5],
        "recipe__scale": [fs.Scale(method="robust")],
        "recipe__impute__strategy": ["mode"],
    }
    search = GridSearchCV(make_pipeline(recipe, LogisticRegression()), grid, cv=3, error_score="raise").fit(TABLE, Y)
    best = search.best_estimator_[0]
    assert len(best.get_feature_names_out()) == search.best_params_["recipe__rfe__k"]
    assert (best.steps_[0].strategy, best.steps_[2].method, best.steps_[3].model.C) == ("mode", "robust", 0.5)
    assert (recipe.steps[0].strategy, recipe.steps[3].model.C) == ("auto", 1)
    joblib.dump(search, tmp_path / "search.joblib")
    assert (joblib.load(tmp_path / "search.joblib").predict_proba(TABLE) == search.predict_proba(TABLE)).all()


def test_a_step_can_be_switched_off_in_a_grid():
    recipe = fs.Recipe([fs.Impute(), fs.Scale()]).set_params(scale="passthrough")
    assert clone(recipe).fit_transform(TABLE)["count"].tolist() == TABLE["count"].tolist()


@pytest.mark.parametrize("table", [TABLE, pl.from_pandas(TABLE)], ids=["pandas", "polars"])
@pytest.mark.parametrize("container", ["default", "pandas", "polars"])
def test_in_a_column_transformer(table, container):
    columns = ColumnTransformer([("n", fs.Scale(), ["signed", "count"]), ("c", fs.TargetEncode(), ["city"])])
    features = columns.set_output(transform=container).fit_transform(table, Y)
    assert columns.get_feature_names_out().tolist() == ["n__signed", "n__count", "c__city"]
    np.testing.assert_allclose(np.asarray(features)[:, :2], StandardScaler().fit_transform(TABLE[["signed", "count"]]))
    np.testing.assert_allclose(np.asarray(features), np.asarray(columns.transform(table)))


@pytest.mark.parametrize("table", [TABLE, pl.from_pandas(TABLE), TABLE.to_numpy()], ids=["pandas", "polars", "numpy"])
def test_set_output_gives_the_chosen_frame_with_its_types(table):
    recipe = fs.Recipe([fs.FlagMissing(), fs.Scale()])
    as_polars = clone(recipe.set_output(transform="polars")).fit_transform(table)
    assert as_polars.dtypes == [pl.Float64] * 3 + [pl.String] + [pl.Int8] * 2
    as_pandas = recipe.set_output(transform="pandas").fit(table).transform(table)
    assert pl.from_pandas(as_pandas).equals(as_polars)
    with config_context(transform_output="pandas"):
        assert fs.Recipe(recipe.steps).fit_transform(table).equals(as_pandas)


def test_set_output_keeps_the_index_and_the_kept_columns():
    table = TABLE.set_axis(np.arange(len(TABLE))[::-1])
    step = fs.Drop("city").set_output(transform="pandas").fit(table)
    pd.testing.assert_series_equal(step.transform(table, keep=["city"])["city"], table["city"])


def test_names_flow_through_a_pipeline_of_arrays():
    numbers = TABLE[["signed", "count"]]
    pipeline = make_pipeline(StandardScaler(), fs.Interact(), fs.Drop("x0")).fit(numbers)
    assert pipeline.get_feature_names_out().tolist() == fs.Interact().fit(numbers).get_feature_names_out().tolist()[1:]


def test_input_features_must_be_those_of_the_fit():
    estimator_checks.check_transformer_get_feature_names_out("Scale", fs.Scale())
    estimator_checks.check_transformer_get_feature_names_out_pandas("Scale", fs.Scale())


def test_a_step_can_transform_a_regression_target():
    y, numbers = labels("regression").to_numpy(), TABLE[["signed", "count"]]
    ours = TransformedTargetRegressor(Ridge(), transformer=fs.Log()).fit(numbers, y)
    theirs = TransformedTargetRegressor(Ridge(), func=np.log1p, inverse_func=np.expm1).fit(numbers, y)
    positive = theirs.predict(numbers) > 0
    np.testing.assert_allclose(ours.predict(numbers)[positive], theirs.predict(numbers)[positive])
