import json
import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import Ridge

import featsmith as fs
from featsmith import study as main_job
from featsmith.evaluate.evidence import Change
from featsmith.progress import listening
from featsmith.search.findings import Findings
from tests.evaluate.tables import noise, patients, rare_class, with_product

pytestmark = pytest.mark.filterwarnings("error")

PRODUCT = fs.Derive({"product": "x0 * x1"})


def judged(table, recipe=PRODUCT, **options):
    return fs.discover(table, "y", recipe=recipe, **{"model": "linear"} | options)


@pytest.fixture(scope="module")
def searched():
    return fs.discover(with_product(600), "y", model="linear")


def test_a_search_finds_what_helps_and_hands_over_a_recipe_and_a_model(searched, tmp_path):
    new = with_product(seed=9)
    assert str(searched).startswith("The recipe helped")
    assert searched.evidence.difference.low > 0.2
    assert searched.to_frame().filter("kept").height == len(searched.evidence.additions) > 0
    assert searched.model.score(new, "y") > 0.8
    searched.recipe.save(tmp_path / "recipe.json")
    assert_frame_equal(fs.load(tmp_path / "recipe.json").transform(new), searched.recipe.transform(new))
    assert [seen.name for seen in fs.load(tmp_path / "recipe.json").content.seen] == list(searched.evidence.needed)
    assert pickle.loads(pickle.dumps(searched.evidence)).verdict == searched.evidence.verdict


def test_a_study_is_json_a_page_and_python(searched, tmp_path):
    assert json.loads(json.dumps(searched.to_dict(), allow_nan=False))["difference"]["verdict"] == "better"
    searched.report(tmp_path / "report.html")
    assert "The recipe helped" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert searched._repr_html_().startswith("<iframe")
    pasted = eval(searched.evidence.code, {"fs": fs})
    assert_frame_equal(pasted.fit_transform(with_product(600), "y"), searched.training_features().drop("y"))


def test_the_search_never_sees_the_untouched_rows(monkeypatch):
    seen = []

    def search(self, table):
        seen.append(table.frame[table.time.id].max())
        return Findings([PRODUCT], [], [], {})

    monkeypatch.setattr(fs.AutoFeatures, "search", search)
    table = with_product().with_columns(day=np.random.default_rng(0).permutation(400))
    evidence = fs.discover(table, "y", time="day", model=Ridge()).evidence
    assert (seen, evidence.train_rows, evidence.test_rows) == ([299], 300, 100)
    early, late = table.filter(pl.col("day") < 300), table.filter(pl.col("day") >= 300)
    for step, score in ((fs.Scale(), evidence.baseline_score), (PRODUCT, evidence.recipe_score)):
        assert fs.Workflow(step, Ridge()).fit(early, "y").evaluate(late, "y").figures.rmse == pytest.approx(score)


@pytest.mark.parametrize("model", ["trees", "linear"])
def test_on_shuffled_labels_nothing_helped(model):
    table = rare_class(400).with_columns(pl.col("y").shuffle(0))
    study = fs.discover(table, "y", model=model)
    assert str(study).startswith("Nothing helped")
    assert study.evidence.difference.verdict != "better"


def test_fitting_less_noise_than_the_baseline_is_no_help():
    table = noise(200, 100).with_columns(y=noise(200, 1, seed=1)["x0"])
    evidence = judged(table, fs.Keep("x0"), model=Ridge()).evidence
    assert evidence.difference.low > 0
    assert evidence.difference.verdict == "no clear difference"


@pytest.mark.parametrize("model", ["trees", "linear"])
def test_a_searched_recipe_that_does_harm_gives_way_to_a_plain_numeric_one(monkeypatch, model):
    trial = Change("only x3", "fs.Keep('x3')", ("x3",), 5.0, 1.0)
    monkeypatch.setattr(fs.AutoFeatures, "search", lambda self, table: Findings([fs.Keep("x3")], [trial], [], {}))
    table = with_product().with_columns(
        kind=pl.Series(["a", "b", None, "c"] * 100),
        size=pl.Series(["S", "L"] * 200, dtype=pl.Enum(["S", "L"])),
        when=pl.date(2024, 1, 1 + pl.int_range(400) % 28),
    )
    study = fs.discover(table, "y", model=model)
    assert "plain numeric encoding" in " ".join(study.evidence.notes)
    assert ([change.description for change in study.evidence.rejected], study.evidence.additions) == (["only x3"], ())
    assert study.evidence.needed.keys() == set(table.columns) - {"y"}
    assert all(dtype.is_numeric() for dtype in study.recipe.transform(table).dtypes)


def test_a_given_recipe_that_does_harm_is_handed_back_with_that_verdict():
    study = judged(with_product(), fs.Keep("x3"))
    assert study.evidence.difference.verdict == "worse"
    assert list(study.evidence.needed) == ["x3"]


def test_leaks_are_left_out_and_named_with_the_option_that_keeps_them():
    table = with_product().with_columns(part=pl.col("x3") * 3, after=pl.col("y").exp()).sort("y").with_row_index("row")
    table = table.with_columns(rest=pl.col("y") - pl.col("part"))
    study = judged(table.drop("x3"))
    assert [leak.columns for leak in study.evidence.leaks] == [("row",), ("after",), ("part", "rest")]
    assert list(study.evidence.needed) == ["x0", "x1", "x2"]
    assert "keep=['after']" in str(study)
    assert list(judged(table.drop("x3"), keep=["after", "part"]).evidence.needed)[3:] == ["part", "after"]
    with pytest.raises(fs.FeatsmithError, match=r"keep=\['after'\]"):
        judged(table, fs.Scale("after"))


def test_training_features_are_cross_fitted_and_end_with_the_target():
    table = patients().with_columns(y=pl.when(pl.int_range(300) > 0).then(pl.format("class {}", "y")))
    study = judged(table, fs.TargetEncode("ward"), group="patient", drop="patient")
    features = study.training_features()
    assert features.columns == ["weight", "ward", "pulse", "y"]
    assert features["y"].equals(table["y"])
    assert abs(features.select(pl.corr("ward", pl.col("y") == "class 1")).item()) < 0.25
    assert "1 of 300 rows have no target" in str(study)


@pytest.mark.parametrize("form", ["pandas", "arrow", "lazy", "path"])
def test_every_form_of_table_gives_the_same_study(form, tmp_path):
    table = with_product(200).with_columns(kind=pl.Series(["a", "b"] * 100), unwanted=pl.lit("?"))
    table.write_csv(tmp_path / "table.csv")
    given = {
        "pandas": table.to_pandas(),
        "arrow": table.to_arrow(),
        "lazy": table.lazy(),
        "path": tmp_path / "table.csv",
    }
    recipe = fs.Recipe([PRODUCT, fs.TargetEncode("kind")])
    expected, study = (judged(each, recipe, drop="unwanted") for each in (table, given[form]))
    assert study.evidence.verdict == expected.evidence.verdict
    assert_frame_equal(study.training_features().lazy().collect(), expected.training_features())
    assert study.model.predict(table.head()) == pytest.approx(expected.model.predict(table.head()))


@pytest.mark.parametrize("lazy", [False, True])
def test_a_large_table_is_judged_on_a_sample_and_fitted_on_all_rows(monkeypatch, lazy):
    monkeypatch.setattr(main_job, "_MOST_ROWS", 200)
    table = with_product(1_000)
    study = judged(table.lazy() if lazy else table, fs.Scale())
    assert (study.evidence.rows, study.evidence.train_rows, study.evidence.test_rows) == (1_000, 150, 50)
    assert study.recipe.transform(table)["x0"].mean() == pytest.approx(0)


def test_a_metric_for_numbers_makes_whole_numbers_a_regression():
    table = with_product(100).with_columns(pl.col("y").clip(-2, 2).round())
    assert (judged(table).evidence.task, judged(table, metric="mae").evidence.task) == ("multiclass", "regression")


def test_a_recipe_that_keeps_no_column_predicts_the_mean():
    table = with_product(100)
    study = judged(table, fs.Drop(fs.everything()))
    assert study.evidence.verdict.startswith("Nothing helped")
    assert study.model.predict(table.head(2)) == pytest.approx([table["y"].mean()] * 2)


def test_one_group_to_test_on_gives_no_verdict():
    study = judged(with_product(100).with_columns(site=pl.int_range(100) % 2), group="site")
    assert study.evidence.verdict.startswith("There is no verdict")
    assert study.to_dict()["difference"]["low"] is None


def test_a_time_split_that_misses_a_class_says_so():
    table = noise(300, 2).with_columns(day=pl.int_range(300), y=pl.Series(["a", "b"] * 140 + ["late"] * 20))
    study = judged(table, time="day")
    assert np.isfinite(study.evidence.recipe_score)
    assert "The training rows lack the class 'late' (20 rows)" in " ".join(study.evidence.notes)
    assert study.model.classes_.tolist() == ["a", "b", "late"]


def test_the_evidence_has_a_linear_models_weight_for_each_bin_in_order():
    table = with_product(1_000).select("x2", "y")
    announced = []
    with listening(lambda activity, *_: announced.append(activity)):
        evidence = judged(table, fs.Bin(bins=4)).evidence
    weights = [found.value for found in evidence.coefficients if not found.term.endswith("other")]
    assert len(weights) == 4
    assert weights == sorted(weights)
    assert evidence.learning_curve[-1].recipe == evidence.recipe_score == pytest.approx(evidence.figures.rmse)
    assert {"Testing on the untouched rows", "Refitting on all rows"} <= set(announced)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (with_product(50), {"random_state": -1}, "random_state=-1 is no seed"),
        (with_product(12), {}, "at least 20"),
        (with_product(50), {"drop": "X0"}, "Did you mean 'x0'"),
        (with_product(50), {"keep": "X0"}, "Did you mean 'x0'"),
        (with_product(50), {"drop": "x0", "time": "x0"}, "both dropped and the time"),
        (with_product(50).rename({"y": "Y"}), {}, "Did you mean 'Y'"),
        (with_product(50).with_columns(y=1), {}, "only one value"),
        (with_product(50).select("y", twice=2 * pl.col("y")), {}, "Every column looks like a leak"),
    ],
)
def test_mistakes_are_named(table, options, message):
    with pytest.raises(fs.FeatsmithError, match=message):
        judged(table, fs.Scale(), **options)


def test_a_row_step_on_a_lazy_table_is_refused_before_any_work():
    heard = []
    with (
        listening(lambda activity, *_: heard.append(activity)),
        pytest.raises(fs.FeatsmithError, match=r"Smote.*memory"),
    ):
        judged(rare_class(200).lazy(), fs.Smote())
    assert heard == ["Reading the table"]
