"""Ablation, importance and learning curves."""

import numpy as np
import polars as pl
import pytest
from sklearn.inspection import permutation_importance
from sklearn.linear_model import Ridge

import featsmith as fs
from tests.evaluate.tables import noise, with_product

PRODUCT = fs.Derive({"product": "x0 * x1"})


def verdicts(result):
    return dict(result.to_frame().select("without", "verdict").rows())


def test_ablating_steps_tells_those_that_help_from_those_that_hurt():
    recipe = fs.Recipe([PRODUCT, fs.Scale("product"), fs.Drop("x2")])
    result = fs.ablate(recipe, with_product(), "y", model="linear", repeats=1)
    assert verdicts(result) == {"derive": "needed", "scale": "no clear difference", "drop": "hurts"}
    assert "There is no column 'product'" in str(result)
    assert verdicts(fs.ablate(PRODUCT, with_product(), "y", model="linear", repeats=1)) == {"derive": "helps"}


def test_ablating_a_column_is_refitting_without_it():
    table, options = with_product(), {"model": Ridge(), "repeats": 1}
    result = fs.ablate(PRODUCT, table, "y", by="column", **options)
    assert [verdicts(result)[name] for name in ("x0", "x1", "x2")] == ["helps"] * 3
    assert verdicts(result)["x3"] != "helps"
    expected = np.mean(fs.compare(PRODUCT, table.drop("x2"), "y", **options).scores("recipe"))
    assert result.to_frame()["score"][2] == pytest.approx(expected)


def test_ablating_the_time_column_keeps_the_order_in_time():
    table = with_product().with_columns(day=pl.int_range(400), y=pl.col("y") + pl.int_range(400) / 20)
    recipe = fs.Recipe([fs.TargetEncode("x3")], time="day")
    assert verdicts(fs.ablate(recipe, table, "y", by="column", model=Ridge()))["day"] == "helps"


def test_the_importance_of_unrelated_columns_is_scikit_learns():
    workflow, test = fs.Workflow(PRODUCT, Ridge()).fit(with_product(), "y"), with_product(1_000, seed=3)
    ours = {found.columns[0]: found.loss for found in workflow.importance(test, "y").sources}
    X, scoring = test.drop("y").to_pandas(), "neg_root_mean_squared_error"
    theirs = permutation_importance(workflow, X, test["y"].to_numpy(), scoring=scoring, n_repeats=8, random_state=0)
    assert [ours[name] for name in X] == pytest.approx(theirs.importances_mean, abs=0.05)


def test_features_and_their_sources_are_ranked_apart():
    result = fs.importance(PRODUCT, with_product(), "y", model="linear")
    assert {found.columns for found in result.features[:2]} == {("product",), ("x2",)}
    assert result.sources[-1].columns == ("x3",)
    assert abs(result.sources[-1].loss) < 0.05 < result.sources[-2].loss - 2 * result.sources[-2].noise
    assert set(list(result.own)[:2]) == {"product", "x2"}


def test_twins_cannot_hide_each_other():
    table = noise(600, 3).with_columns(y=pl.col("x0") + 0.8 * pl.col("x1") + pl.col("x2") / 5).drop("x2")
    codes = np.random.default_rng(1).integers(0, 9, 600)
    table = table.with_columns(
        **{f"twin{n}": pl.col("x0") + noise(600, 1, n)["x0"] / 20 for n in (1, 2)},
        title=pl.Series([f"t{code}" for code in codes]),
        code=pl.Series([f"c{code * 4 % 9}" for code in codes]),
    )
    found = [entry.columns for entry in fs.importance(None, table, "y", model=Ridge(100)).sources]
    assert found == [("x0", "twin1", "twin2"), ("x1",), ("title", "code")]


def test_a_learning_curve_ends_at_the_compared_scores_and_favours_a_missing_feature():
    curve = fs.learning_curve(PRODUCT, with_product(), "y", model=Ridge())
    compared = fs.compare(PRODUCT, with_product(), "y", model=Ridge(), repeats=1).to_frame()
    assert curve.to_frame()["rows"].to_list() == [40, 80, 160, 320]
    assert curve.to_frame().row(-1)[1:] == pytest.approx(compared["validation"].to_list())
    assert "better features paid more" in curve.notes[0]


def test_a_learning_curve_favours_data_where_columns_are_many():
    table = noise(150, 41).select(pl.exclude("x40"), y=pl.sum_horizontal(pl.all()))
    assert "more data paid more" in fs.learning_curve(fs.Scale(), table, "y", model=Ridge(), shares=[0.5, 1]).notes[0]
