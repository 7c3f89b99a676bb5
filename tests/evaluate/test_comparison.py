import doctest
import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, LeaveOneOut, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import featsmith as fs
from featsmith.evaluate.candidate import Candidate
from featsmith.learn.splits import holdout
from tests.evaluate.tables import noise, patients, rare_class, with_product
from tests.steps.cases import CASES, awkward_table

PRODUCT = fs.Derive({"product": "x0 * x1"})
SUPERVISED = {
    name: case
    for name, case in CASES.items()
    if "=" not in name and any(step.uses_target() or step.changes_rows for step in case.steps)
}


def row(result, name="recipe"):
    return result.to_frame().row(by_predicate=pl.nth(0) == name, named=True)


def test_scores_are_those_of_cross_validate_on_the_same_folds():
    table, folds = with_product(), KFold(4, shuffle=True, random_state=1)
    X, y = table.drop("y"), table["y"].to_numpy()
    result = fs.compare({"products": fs.Interact()}, X, y, model=Ridge(), cv=folds, metric="r2")
    for name, first in (("baseline", StandardScaler()), ("products", PolynomialFeatures(interaction_only=True))):
        theirs = cross_validate(make_pipeline(first, Ridge()), X.to_numpy(), y, cv=folds, return_train_score=True)
        assert result.scores(name) == pytest.approx(theirs["test_score"])
        assert row(result, name)["train"] == pytest.approx(theirs["train_score"].mean())


@pytest.mark.parametrize("metric", ["rmse", "r2"])
def test_each_verdict_and_what_each_recipe_needs(metric):
    recipes = {"product": fs.Recipe([PRODUCT, fs.Drop("x3")]), "blind": fs.Drop("x2"), "same": fs.Scale()}
    found = fs.compare(recipes, with_product(), "y", model="linear", metric=metric, repeats=1).to_frame()
    assert found["verdict"].to_list() == [None, "better", "worse", "no clear difference"]
    assert found["features"].to_list() == [4, 4, 3, 4]
    assert found["sources"][1].to_list() == ["x0", "x1", "x2"]
    assert 0 < found["low"][1] < found["gain"][1] < found["high"][1]


def test_two_recipes_can_be_set_against_each_other():
    recipes = {"one": PRODUCT, "same": fs.Recipe([PRODUCT, fs.Scale()]), "blind": fs.Drop("x2")}
    result = fs.compare(recipes, with_product(), "y", model="linear", repeats=1)
    assert (result.difference("one", "same").gain, result.difference("blind", "one").verdict) == (0, "worse")


def test_with_folds_of_one_row_the_interval_is_the_corrected_resampled_t_tests():
    result = fs.compare(PRODUCT, with_product(25), "y", model=Ridge(), cv=LeaveOneOut(), metric="mae")
    gains = np.subtract(result.scores("baseline"), result.scores("recipe"))
    margin = stats.t.ppf(0.975, 24) * np.sqrt((1 / 25 + 1 / 24) * gains.var(ddof=1))
    assert (row(result)["low"], row(result)["high"]) == pytest.approx((gains.mean() - margin, gains.mean() + margin))


def test_with_one_split_the_interval_is_the_paired_t_tests_widened_for_the_training_rows():
    table, train, test = with_product(), np.arange(300), np.arange(300, 400)
    result = fs.compare(PRODUCT, table, "y", model=Ridge(), cv=[(train, test)], metric="mse")
    workflows = (fs.Workflow(step, Ridge()).fit(table[train], "y") for step in (fs.Scale(), PRODUCT))
    errors = [(workflow.predict(table[test]) - table["y"][test].to_numpy()) ** 2 for workflow in workflows]
    low, high = stats.ttest_rel(*errors).confidence_interval()
    assert row(result)["gain"] == pytest.approx((low + high) / 2)
    assert row(result)["high"] - row(result)["low"] == pytest.approx((high - low) * np.sqrt(1 + 100 / 300))


@pytest.mark.parametrize("role", ["group", "time"])
def test_rows_that_move_together_do_not_narrow_the_interval(role):
    few = with_product(60).with_columns(unit=pl.int_range(60))
    many = pl.concat([few] * 30).with_columns(pl.col("x3") + noise(1_800, 1)["x0"] / 100)
    found = [row(fs.compare(PRODUCT, table, "y", model=Ridge(), repeats=1, **{role: "unit"})) for table in (few, many)]
    assert found[1]["high"] - found[1]["low"] > 0.6 * (found[0]["high"] - found[0]["low"])


@pytest.mark.filterwarnings("ignore::featsmith.errors.FeatsmithWarning")
@pytest.mark.parametrize("case", SUPERVISED.values(), ids=SUPERVISED)
def test_the_labels_of_validation_rows_cannot_change_their_features(case):
    recipe, seen = case.recipe(), []
    _, test = split = holdout(recipe.training_table(awkward_table(), case.y, needs_target=True)).splits[0]
    for y in (case.y, case.y.clone().scatter(test, case.y.gather(test).reverse())):
        table = recipe.training_table(awkward_table(), y, needs_target=True)
        model = Ridge() if case.task == "regression" else KNeighborsClassifier()
        seen.append(Candidate(recipe, model).train(table.take(split.train))[0].features(table.take(test)))
    assert not y.equals(case.y)
    assert_frame_equal(*seen)


def test_selecting_among_noise_scores_at_chance():
    y = np.arange(200) % 2
    recipe = fs.SelectBest(k=20, score="f")
    result = fs.compare(recipe, noise(200, 2_000), y, model=LogisticRegression(), metric="accuracy", cv=3, repeats=1)
    assert row(result)["train"] > 0.8
    assert row(result)["validation"] == pytest.approx(0.5, abs=0.1)
    assert result.stability("recipe").to_frame()["share"].mean() < 0.5


def test_smote_on_noise_scores_at_chance():
    result = fs.compare(
        fs.Smote(), noise(600, 4), np.arange(600) % 8 == 0, model=KNeighborsClassifier(), metric="auc", repeats=1
    )
    assert row(result)["validation"] == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("key", [pl.format("id {}", pl.int_range(600)), pl.lit("one level")])
def test_target_encoding_ids_or_one_level_scores_at_chance(key):
    table = noise(600, 1).with_columns(key=key, y=np.random.default_rng(3).integers(0, 2, 600))
    found = row(fs.compare(fs.TargetEncode("key"), table, "y", model="linear", metric="auc", repeats=1))
    assert (found["train"], found["validation"]) == pytest.approx((0.5, 0.5), abs=0.09)


def test_the_group_of_a_recipe_holds_for_the_folds():
    def area(**options):
        recipe = fs.Recipe([fs.TargetEncode("ward")], **options)
        return row(fs.compare(recipe, patients(), "y", model="linear", metric="auc", repeats=1))["validation"]

    assert area(group="patient") < 0.62 < 0.9 < area()


def test_repeated_rows_do_not_let_a_recipe_win_by_memorising():
    rows = noise(200, 2).with_columns(y=np.random.default_rng(1).integers(0, 2, 200))
    table, recipe = pl.concat([rows] * 3), fs.NeighbourTarget(["x0", "x1"], k=1)
    result = fs.compare(recipe, table, "y", model="linear", metric="auc", repeats=1)
    assert row(result)["validation"] < 0.62
    assert "400 repeated rows" in result.notes[-1]
    assert "memorising pays" in fs.compare(recipe, table, "y", model="linear", cv=KFold(3)).notes[-1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("metric", [None, "auc"])
def test_tiny_classes_and_rows_without_a_target_are_explained(metric):
    table = rare_class(200).with_columns(pl.Series("y", ["lone", "pair", "pair", None] + ["a", "b"] * 98))
    result = fs.compare(fs.Scale(), table, "y", model=LogisticRegression(), metric=metric, repeats=1)
    assert np.isfinite(result.scores("recipe")).all()
    for words in ("1 of 200 rows have no target", "'lone' (1 row)", "'pair' (2 rows)"):
        assert words in " ".join(result.notes)


@pytest.mark.filterwarnings("error")
def test_warnings_from_the_folds_become_one_note():
    result = fs.compare(fs.Smote(), noise(60, 2), np.arange(60) < 5, model="linear", repeats=1)
    assert sum("Smote" in note for note in result.notes) == 1


def test_a_stable_selection_is_kept_by_every_fold():
    result = fs.compare(
        fs.Recipe([PRODUCT, fs.SelectBest(k=2, score="f")]), with_product(), "y", model=Ridge(), repeats=1
    )
    assert sorted(result.stability("recipe").to_frame().rows()) == [("product", 1, [True] * 5), ("x2", 1, [True] * 5)]


def test_class_weights_can_be_set_beside_resampling():
    recipes = {"weights": fs.Workflow(None, "linear", class_weight="balanced"), "fewer": fs.UnderSample()}
    result = fs.compare(recipes, rare_class(2_000), "y", metric="balanced_accuracy", cv=3, repeats=1)
    assert result.to_frame()["verdict"].to_list() == [None, "better", "better"]
    assert result.performance("weights").to_frame()["rows"].sum() == 2_000


def test_a_search_is_run_inside_each_fold():
    result = fs.compare(fs.AutoFeatures("linear"), with_product(300), "y", cv=2, repeats=1)
    assert "linear model" in result.heading
    assert row(result)["gain"] > 0.2


def test_a_recipe_may_read_digits_as_levels_while_the_baseline_reads_numbers():
    codes = np.arange(300) % 7
    table = noise(300, 1).with_columns(code=codes.astype(str), y=np.sin(3 * codes) + noise(300, 1, 1)["x0"] / 3)
    assert row(fs.compare(fs.OneHot("code"), table, "y", model=Ridge(), repeats=1))["verdict"] == "better"


def test_a_leak_is_pointed_out_and_can_be_dropped():
    table = with_product(100).with_columns(after=2 * pl.col("y"))
    assert "suspected leak: 'after'" in str(fs.compare(PRODUCT, table, "y", model=Ridge(), repeats=1))
    assert "leak" not in str(fs.compare(PRODUCT, table, "y", model=Ridge(), repeats=1, drop="after"))


def test_results_are_json_and_keep_a_users_text_inert():
    name = "<script>alert(1)</script>\x1b[2J"
    table, options = rare_class(120).rename({"x0": name}), {"model": LogisticRegression(), "cv": 2, "repeats": 1}
    compared = fs.compare({name: fs.Keep(name)}, table, "y", **options)
    others = (fs.ablate(None, table, "y", by="column", **options), fs.importance(None, table, "y", **options))
    for result in (compared, compared.performance(name), compared.stability(name), *others):
        assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["rows"]
        assert "&lt;script&gt;" in result._repr_html_()
        assert "<script" not in result._repr_html_()
        assert "\x1b" not in str(result)


@pytest.mark.parametrize(
    ("recipes", "options", "message"),
    [
        ({"baseline": PRODUCT}, {}, "Choose another"),
        ([PRODUCT, fs.Scale()], {}, "one recipe or several"),
        ({"mine": fs.Scale("x9")}, {}, "In the recipe 'mine': Scale: There is no column 'x9'"),
        ([fs.Recipe(group="x0"), fs.Recipe(group="x1")], {}, "Pass one group="),
        (PRODUCT, {"metrics": "r2"}, "Did you mean 'metric'"),
        (PRODUCT, {"drop": ["X3"]}, "Did you mean 'x3'"),
    ],
)
def test_mistakes_are_named(recipes, options, message):
    with pytest.raises(fs.FeatsmithError, match=message):
        fs.compare(recipes, with_product(40), "y", model=Ridge(), repeats=1, **options)


@pytest.mark.parametrize("name", ["Workflow", "compare", "ablate", "importance"])
def test_the_examples_in_docstrings_give_what_they_show(name):
    (examples,) = doctest.DocTestFinder(recurse=False).find(getattr(fs, name), globs={"fs": fs, "pl": pl, "np": np})
    assert examples.examples
    assert doctest.DocTestRunner().run(examples).failed == 0


def test_a_recipe_reads_offsets_in_its_own_zone():
    hours = np.arange(96) % 24
    table = pl.DataFrame({"at": [f"2025-01-{1 + row // 24:02}T{row % 24:02}:00:00+01:00" for row in range(96)]})
    in_utc = fs.DateParts(parts=["hour"], timezone="UTC")
    result = fs.compare(in_utc, table, (hours - 1) % 24 + 0.5, model="linear", repeats=1)
    assert max(result.scores("recipe")) < 0.05
