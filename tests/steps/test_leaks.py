"""What holds for every step that encodes the target: no value holds its own row's label."""

import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import featsmith as fs
from tests.steps.cases import CASES, ROWS, awkward_table

pytestmark = pytest.mark.filterwarnings("ignore::featsmith.errors.FeatsmithWarning")

# These read the labels only to choose columns, rows or edges, so their values hold none.
CHOOSERS = (fs.Bin, fs.DropCorrelated, fs.Mrmr, fs.Rfe, fs.SelectBest, fs.SelectByModel)
ENCODERS = {
    name: case
    for name, case in CASES.items()
    if len(case.steps) == 1
    and case.steps[0].uses_target()
    and not (case.changes_rows or isinstance(case.steps[0], CHOOSERS))
}
every_encoder = pytest.mark.parametrize("case", ENCODERS.values(), ids=ENCODERS)
each_kind = pytest.mark.parametrize(
    "case", [c for n, c in ENCODERS.items() if "-" not in n], ids=lambda c: repr(c.steps[0])
)


def relabelled(y, rows):
    """With another of its values in each of these rows."""
    return y.clone().scatter(rows, [y.filter(y != y[int(row)])[0] for row in rows])


def assert_blind(case, table, changed, watched, **options):
    """Changing the labels of some rows leaves the features of `watched` alone, and changes those of others."""
    before, after = (case.recipe(**options).fit_transform(table, y) for y in (case.y, relabelled(case.y, changed)))
    assert_frame_equal(before[watched], after[watched], rel_tol=1e-11, abs_tol=1e-11)
    assert not before.equals(after)


@every_encoder
@pytest.mark.parametrize("row", [0, 77])
def test_a_rows_own_label_cannot_change_its_features(case, row):
    assert_blind(case, awkward_table(), [row], [row])


@every_encoder
def test_the_rows_of_a_group_never_inform_each_other(case):
    table, rows = awkward_table().with_columns(patient=np.arange(ROWS) % 31), list(range(4, ROWS, 31))
    assert_blind(case, table, rows, rows, group="patient")
    assert "patient" not in case.recipe(group="patient").fit_transform(table, case.y).columns


@every_encoder
@pytest.mark.parametrize("group", [None, "patient"])
def test_later_labels_never_reach_earlier_rows(case, group):
    day = np.random.default_rng(0).permutation(ROWS)
    table = awkward_table().with_columns(day=day, patient=np.arange(ROWS) % 31)
    changed = np.flatnonzero((day >= 70) & (day < 85)).tolist()
    assert_blind(case, table, changed, np.flatnonzero(day <= 70).tolist(), time="day", group=group)


@each_kind
def test_on_shuffled_labels_a_model_learns_nothing_from_the_training_values(case):
    table = awkward_table(2_000).with_columns(
        city=pl.format("id {}", pl.int_range(2_000) // 2), size=pl.lit("one level")
    )
    y = np.random.default_rng(1).integers(2, size=2_000)
    recipe = case.recipe()
    features = recipe.fit_transform(table, y)
    made = features[recipe.explain().filter(pl.col("step") != "")["feature"].to_list()].to_numpy()
    tree = DecisionTreeClassifier(min_samples_leaf=20, random_state=0).fit(made[:1_000], y[:1_000])
    assert roc_auc_score(y[1_000:], tree.predict_proba(made[1_000:])[:, 1]) == pytest.approx(0.5, abs=0.06)


@each_kind
def test_the_training_table_gets_its_cross_fitted_values_again(case):
    recipe, table = case.recipe(), awkward_table()
    expected = recipe.fit_transform(table, case.y)
    order = np.random.default_rng(0).permutation(ROWS)
    assert_frame_equal(recipe.transform(table), expected)
    assert_frame_equal(recipe.transform(table[order].select(table.columns[::-1])), expected[order])
    assert_frame_equal(pickle.loads(pickle.dumps(recipe)).transform(table), expected)
    assert_frame_equal(pl.from_pandas(recipe.transform(table.to_pandas())).cast(expected.schema), expected)
    as_new = recipe.transform(table, in_sample=True)
    assert not as_new.equals(expected)
    assert_frame_equal(recipe.transform(table.lazy()).collect(), as_new)
    assert_frame_equal(recipe.transform(table.head(-1)), as_new.head(-1))


@each_kind
def test_a_loaded_recipe_refuses_its_training_table(case, tmp_path):
    case.fitted().save(tmp_path / "recipe.json")
    loaded = fs.load(tmp_path / "recipe.json")
    with pytest.raises(fs.FeatsmithError, match="in_sample=True"):
        loaded.transform(awkward_table())
    expected = case.fitted().transform(awkward_table(), in_sample=True)
    assert_frame_equal(loaded.transform(awkward_table(), in_sample=True), expected)


def test_a_recipe_fitted_on_a_lazy_frame_refuses_its_training_table():
    step = fs.TargetEncode("city").fit(awkward_table().with_columns(CASES["Scale"].y).lazy(), "y")
    with pytest.raises(fs.FeatsmithError, match="in_sample=True"):
        step.transform(awkward_table())


def test_a_recipe_whose_encodings_were_dropped_takes_its_training_table(tmp_path):
    recipe = fs.Recipe([fs.TargetEncode("city"), fs.Keep("count")]).fit(awkward_table(), CASES["TargetEncode"].y)
    recipe.save(tmp_path / "recipe.json")
    assert fs.load(tmp_path / "recipe.json").transform(awkward_table()).shape == (ROWS, 1)


def test_later_steps_are_fitted_on_the_cross_fitted_values():
    features = fs.Recipe([fs.TargetEncode("city"), fs.Scale("city")]).fit_transform(awkward_table(), CASES["Scale"].y)
    assert (features["city"].mean(), features["city"].std(ddof=0)) == pytest.approx((0, 1))


def test_after_resampling_the_training_table_gets_the_values_that_its_rows_were_trained_with():
    table = awkward_table().with_columns(row=pl.int_range(ROWS)).select("row", "city")
    recipe = fs.Recipe([fs.UnderSample(), fs.OverSample(), fs.TargetEncode("city")])
    trained, _ = recipe.prepare(table, CASES["Scale"].y)
    assert_frame_equal(recipe.transform(table)[trained["row"].cast(int)], trained)


def test_the_training_table_is_recognised_after_the_callers_copy_was_edited():
    random = np.random.default_rng(0)
    table, y = np.asfortranarray(np.column_stack([np.arange(50), random.normal(size=50)])), random.integers(0, 2, 50)
    original, step = table.copy(), fs.TargetEncode("x0")
    cross_fitted = step.fit_transform(table, y)
    table[:, 1] = 0
    assert np.array_equal(step.transform(original), cross_fitted)
