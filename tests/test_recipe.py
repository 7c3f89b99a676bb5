import json

import polars as pl
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

import featsmith as fs
from featsmith.learn.context import FitContext

TABLE = pl.DataFrame({"x": [2, 4, 6, 12], "city": list("aabb"), "late": [1, 1, 0, 1]})


def test_fitted_steps_show_what_each_learnt_and_the_given_ones_stay_unfitted():
    recipe = fs.Recipe([fs.Scale(method="minmax"), fs.TargetEncode(smoothing=0), fs.SelectBest(k=1, score="f")])
    scale, encode, _ = recipe.fit(TABLE, "late").steps_
    assert scale.learnt().select("feature", "operation", "value").rows() == [("x", "subtract", 2), ("x", "divide", 10)]
    assert dict(encode.learnt().select("key", "value").rows()) == {"a": 1, "b": 0.5, "(unseen)": 0.75}
    assert scale.explain()["formula"][0] == "(x - 2) / 10"
    assert encode.get_feature_names_out().tolist() == ["x", "city"]
    assert list(recipe.named_steps_["selectbest"].scores_) == ["x", "city"]
    assert "learnt" in dir(encode)
    with pytest.raises(NotFittedError, match="part of a Recipe"):
        encode.transform(TABLE)
    with pytest.raises(NotFittedError):
        recipe.steps[0].transform(TABLE)


def test_steps_of_one_class_are_numbered_in_parameters():
    recipe = fs.Recipe([fs.Scale("x"), fs.Scale()]).set_params(**{"scale-2__method": "robust"})
    assert [step.method for step in recipe.steps] == ["standard", "robust"]
    with pytest.raises(fs.FeatsmithError, match=r"Did you mean 'scale-.__method'"):
        recipe.set_params(scale__method="robust")


def test_it_has_the_methods_of_a_loaded_recipe(tmp_path):
    recipe = fs.Recipe([fs.Log(), fs.Scale()]).fit(TABLE, "late")
    recipe.save(tmp_path / "recipe.json")
    assert recipe.inverse_transform(recipe.transform(TABLE))["x"].to_list() == pytest.approx([2, 4, 6, 12])
    assert recipe.to_sql("sqlite", table="t", keep=["id"]) == fs.load(tmp_path / "recipe.json").to_sql(
        "sqlite", table="t", keep=["id"]
    )


def test_a_file_brings_back_the_options_and_selectors(tmp_path):
    steps = [fs.Scale(fs.numeric() - "late"), fs.OneHot(fs.matches("^c") | "late")]
    recipe = fs.Recipe(steps, time="x", task="binary", kinds={"city": ["b", "a"]}, random_state=3).fit(TABLE)
    recipe.save(tmp_path / "recipe.json")
    assert repr(fs.Recipe.from_file(tmp_path / "recipe.json")) == repr(recipe)
    assert repr(eval(repr(recipe))) == repr(recipe)


def test_a_recipe_with_a_users_estimator_runs_from_its_file_but_cannot_be_refitted(tmp_path):
    fs.Recipe([fs.Rfe(model=Ridge())], task="regression").fit(TABLE, "late").save(tmp_path / "recipe.json")
    assert fs.load(tmp_path / "recipe.json").transform(TABLE).width == 1
    with pytest.raises(fs.FeatsmithError, match="Rfe: It was given a Ridge, which a recipe file cannot store"):
        fs.Recipe.from_file(tmp_path / "recipe.json")


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        ({"step": "Scael", "params": {}}, "Did you mean 'Scale'"),
        ({"step": "custom.Scale", "params": {}}, "your own step Scale. Import it first"),
        ({"step": "Step", "params": {}}, "unknown step"),
        ({"step": "Scale", "params": {"speed": 1}}, "speed"),
        ({"step": "Scale", "params": {"columns": {"code": "x"}}}, "damaged"),
    ],
)
def test_a_file_with_a_step_that_cannot_be_built_is_refused(stored, message, tmp_path):
    path = tmp_path / "recipe.json"
    fs.Scale().fit(TABLE).save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"steps": [stored]}))
    with pytest.raises(fs.FeatsmithError, match=message):
        fs.Recipe.from_file(path)


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        (fs.Recipe(fs.Scale()), "a list of steps"),
        (fs.Recipe([fs.Scale]), "is not a step"),
        (fs.Recipe([("scale", fs.Scale())]), "is not a step"),
        (fs.Recipe([fs.Scale("late")]), "'late' is the target"),
        (fs.Recipe([fs.Scale("city")]), "Scale: Column 'city' is of kind category"),
        (fs.Recipe([fs.Scale(2.5)]), "Scale: columns must be"),
        (fs.Recipe([fs.Scale(keep="no")]), "Scale: keep must be one of"),
        (fs.Recipe([fs.Scale("city")], group="city"), "'city' is the group"),
        (fs.Recipe(group="town"), "The group 'town' is not a column"),
        (fs.Recipe(group=["city", "x"]), "The group must be the name of one column"),
        (fs.Recipe(group="late"), "must be different columns"),
        (fs.Recipe(time="city"), "must hold dates or numbers"),
        (fs.Recipe(kinds={"y": "number"}), "kinds names 'y'"),
        (fs.Recipe(task="classification"), "task must be"),
        (fs.Recipe(random_state=None), "random_state must be a whole number"),
    ],
)
def test_a_mistake_is_named(recipe, message):
    with pytest.raises(fs.FeatsmithError, match=message):
        recipe.fit(TABLE, "late")


def test_prepare_returns_the_labels_whatever_the_steps():
    features, labels = fs.Recipe([fs.Scale()]).prepare(TABLE, "late")
    assert (features.columns, labels.to_list()) == (["x", "city"], [1, 1, 0, 1])


def test_unix_seconds_named_as_time_are_a_time():
    table = pl.DataFrame({"seen": [1_700_000_000, 1_700_003_600]})
    assert fs.Recipe([fs.DateParts(parts=["hour"])], time="seen").fit_transform(table)["seen_hour"].to_list() == [
        22,
        23,
    ]


def test_a_fork_leaves_its_origin_as_it_was():
    context = FitContext(fs.Recipe().training_table(TABLE, "late", needs_target=True))
    context.run(fs.Scale())
    before = context.program()
    for step in (fs.TargetEncode(), fs.OverSample(), fs.Drop("x")):
        context.fork().run(step)
    assert (context.program(), context.rows.count(), len(context.steps), context.training) == (before, 4, 1, {})


def test_keeping_a_column_that_passes_through_changes_nothing():
    table = pl.DataFrame({"x": [1.0, 3.0], "id": ["a", "b"]})
    recipe = fs.Recipe([fs.Scale("x")]).fit(table)
    assert recipe.transform(table, keep=["id"]).rows() == [(-1, "a"), (1, "b")]
    assert recipe.to_sql("sqlite", table="t", keep=["id"]) == recipe.to_sql("sqlite", table="t")
    with pytest.raises(fs.FeatsmithError, match="a feature has that name"):
        recipe.transform(table, keep=["x"])
