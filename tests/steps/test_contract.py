"""What holds for every step. `cases.py` lists them."""

import json
import pickle
import warnings

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import featsmith as fs
from tests.steps.cases import CASES, STEP_CLASSES, awkward_table, new_rows

# Any other warning, such as NumPy's about dividing by zero, would reach the user.
pytestmark = pytest.mark.filterwarnings("error", "ignore::featsmith.errors.FeatsmithWarning")


def over(names):
    names = list(names)
    return pytest.mark.parametrize("case", [CASES[name] for name in names], ids=names)


every_case = over(CASES)
every_step = over(STEP_CLASSES)


def assert_same(found, expected):
    assert_frame_equal(found, expected, rel_tol=1e-9, abs_tol=1e-11)


def assert_finite(features):
    for series in features.select(pl.col(pl.Float64)):
        assert series.is_finite().all(), series.name


def assert_records_agree(recipe, table, rounding=1e-11):
    for record, expected in zip(table.to_dicts(), recipe.transform(table, in_sample=True).to_dicts(), strict=True):
        found = recipe.transform_one(record)
        assert list(found) == list(expected)
        for name, value in expected.items():
            assert found[name] == (pytest.approx(value, rel=1e-9, abs=rounding) if type(value) is float else value), (
                name
            )


def fit_or_refuse(case, table, y):
    """A table may be refused, but only with a message meant for the user."""
    try:
        return case.recipe().fit(table, y)
    except fs.FeatsmithError:
        return None


@every_step
def test_a_step_is_public_and_has_some_effect(case):
    (step,) = case.steps
    assert getattr(fs, type(step).__name__) is type(step)
    # A step that only deals the folds shows in a later encoding.
    later = [fs.TargetEncode("city")] if isinstance(step, fs.GroupRepeats) else []
    features, _ = fs.Recipe([step, *later]).prepare(awkward_table(), case.y)
    assert not features.equals(fs.Recipe(later).fit_transform(awkward_table(), case.y))


@every_case
def test_features_are_finite_and_keep_their_names_and_types(case):
    recipe = case.fitted()
    training, new = recipe.transform(awkward_table()), recipe.transform(new_rows())
    assert_finite(training)
    assert_finite(new)
    assert new.height == new_rows().height
    assert new.columns == recipe.get_feature_names_out().tolist() == recipe.explain()["feature"].to_list()
    assert training.schema == new.schema == recipe.transform(new_rows().clear()).schema
    assert recipe.transform(new_rows().clear()).height == 0
    assert set(recipe.learnt()["step"]) <= {type(step).__name__ for step in case.steps}


@every_case
def test_a_rows_features_do_not_depend_on_its_batch(case):
    recipe, rows = case.fitted(), new_rows()
    batch = recipe.transform(rows)
    assert_same(pl.concat(recipe.transform(row) for row in rows.iter_slices(1)), batch)
    assert_same(recipe.transform(rows.lazy()).collect(engine="streaming"), batch)
    assert_records_agree(recipe, rows)


@every_case
def test_columns_go_by_name(case):
    recipe, rows = case.fitted(), new_rows()
    needed = [field.name for field in recipe.fitted_.inputs]
    assert_same(recipe.transform(rows[needed[::-1]].with_columns(extra=1)), recipe.transform(rows))
    with pytest.raises(fs.FeatsmithError, match="lacks"):
        recipe.transform(rows.drop(needed[0]))


@every_case
def test_saved_pickled_and_refitted_recipes_equal_the_fitted_one(case, tmp_path):
    recipe, path = case.fitted(), tmp_path / "recipe.json"
    expected = recipe.transform(new_rows())
    recipe.save(path)
    json.loads(path.read_text("utf-8"), parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))
    assert_frame_equal(fs.load(path).transform(new_rows()), expected, check_exact=True)
    assert_records_agree(fs.load(path), new_rows().tail(4))
    assert_frame_equal(pickle.loads(pickle.dumps(recipe)).transform(new_rows()), expected, check_exact=True)
    assert_same(fs.Recipe.from_file(path).fit(awkward_table(), case.y).transform(new_rows()), expected)


@every_case
def test_the_repr_is_python_that_builds_the_recipe_again(case):
    rebuilt = eval(repr(case.recipe()), {"fs": fs})
    assert [step.stored() for step in rebuilt.steps] == [step.stored() for step in case.steps]


@over(name for name, case in CASES.items() if not case.changes_rows)
def test_eager_and_lazy_fits_give_the_training_table_the_same_features(case):
    expected = case.fitted().transform(awkward_table())
    assert_same(case.recipe().fit_transform(awkward_table(), case.y), expected)
    lazy = case.recipe()
    assert_same(lazy.fit_transform(awkward_table().with_columns(case.y).lazy(), "y").collect(), expected)
    assert_same(lazy.transform(new_rows()), case.fitted().transform(new_rows()))


@every_step
def test_pandas_in_gives_pandas_out_with_its_index_and_is_left_unchanged(case):
    table, rows = awkward_table().to_pandas(), new_rows().to_pandas()
    table.index, rows.index = np.arange(len(table))[::-1] // 2, ["z", "a"] * (len(rows) // 2)
    y = pd.Series(case.y.to_numpy(), name="y")
    before = [table.copy(), rows.copy(), y.copy()]
    features = case.recipe().fit(table, y).transform(rows)
    assert isinstance(features, pd.DataFrame)
    assert features.index.equals(rows.index)
    expected = case.fitted().transform(new_rows())
    assert_same(pl.from_pandas(features).cast(expected.schema), expected)
    for position in range(features.shape[1]):
        features.iloc[1, position] = features.iloc[2, position]
    assert all(a.equals(b) for a, b in zip(before, [table, rows, y], strict=True))


@every_step
def test_arrow_in_gives_arrow_out(case):
    features = case.recipe().fit(awkward_table().to_arrow(), case.y.to_arrow()).transform(new_rows().to_arrow())
    assert isinstance(features, pa.Table)
    assert_same(pl.DataFrame(features), case.fitted().transform(new_rows()))


@every_step
def test_an_array_in_gives_an_array_out_and_is_left_unchanged(case):
    rows = np.array(new_rows().rows(), dtype=object)
    before = rows.astype(str)
    features, expected = case.fitted().transform(rows), case.fitted().transform(new_rows())
    assert isinstance(features, np.ndarray)
    assert features.shape == expected.shape
    for found, series in zip(features.T, expected, strict=True):
        if series.dtype.is_numeric():
            np.testing.assert_allclose(found.astype(float), series.to_numpy().astype(float), rtol=1e-9, atol=1e-11)
    assert (rows.astype(str) == before).all()


@every_case
def test_lightgbm_takes_the_names(case):
    names = case.fitted().get_feature_names_out().tolist()
    data = lightgbm.Dataset(np.eye(2, len(names)), feature_name=names, params={"verbose": -1, "num_threads": 1})
    assert len(set(data.construct().get_feature_name())) == len(names)
    assert not any(name.startswith(tuple("=+-@")) for name in names)


@every_step
def test_a_step_that_is_given_no_columns_changes_nothing_or_says_why(case):
    step = case.steps[0].unfitted()
    step.columns = fs.matches("no such column")
    recipe = fit_or_refuse(type(case)((step,)), awkward_table(), case.y)
    if recipe and not isinstance(step, fs.Keep | fs.Derive):
        assert_same(recipe.transform(new_rows()), fs.Recipe().fit(awkward_table()).transform(new_rows()))


@every_case
@pytest.mark.parametrize("shape", ["one row", "two rows", "all alike", "all gaps"])
def test_a_degenerate_training_table_gives_finite_features_or_a_clear_refusal(case, shape):
    table = awkward_table()
    table = {
        "one row": table.head(1),
        "two rows": table.head(2),
        "all alike": table[[0] * 12],
        "all gaps": table.clear(12),
    }[shape]
    y = np.arange(table.height) % 2 if case.task == "binary" else case.y.head(table.height)
    if recipe := fit_or_refuse(case, table, y):
        assert_finite(recipe.transform(table))
        assert_finite(recipe.transform(new_rows()))


@every_step
def test_a_table_without_rows_is_refused(case):
    with pytest.raises(fs.FeatsmithError, match="0 sample"):
        case.recipe().fit(awkward_table().clear(), case.y.clear())


@every_step
def test_a_mistyped_column_is_refused_with_the_steps_name(case):
    step = case.steps[0].unfitted()
    step.set_params(**{"formulas": {"new": "amuont + 1"}} if isinstance(step, fs.Derive) else {"columns": "amuont"})
    with pytest.raises(fs.FeatsmithError, match=rf"^{type(step).__name__}: .*amuont.*Did you mean 'amount'"):
        fs.Recipe([step]).fit(awkward_table(), case.y)


@over(name for name in STEP_CLASSES if CASES[name].steps[0].uses_target())
def test_rows_without_a_target_are_mentioned(case):
    y = case.y.clone().scatter([0, 5, 9], None)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        features, labels = case.recipe().prepare(awkward_table(), y)
    assert any("3 of 150 rows have no target" in str(warning.message) for warning in caught)
    assert features.height == len(labels)
    assert not labels.has_nulls()
    assert_finite(features)


_NUMBERS = st.one_of(
    st.none(), st.sampled_from([0.0, -0.0, 1.0, 0.1, 1e-300, 1e150, -1e150, np.inf, np.nan]), st.floats(-1e6, 1e6)
)
_LEVELS = st.one_of(st.none(), st.sampled_from(["Oslo", "oslo", " Oslo", "", "missing", "NA", "3", "a_b", "a b"]))


@every_step
@settings(max_examples=6, phases=[Phase.generate])
@given(st.lists(st.tuples(_NUMBERS, _NUMBERS, _LEVELS), min_size=8, max_size=16))
def test_any_values_give_finite_features_that_records_agree_with(case, cells):
    drawn = pl.DataFrame(cells, {"amount": pl.Float64, "signed": pl.Float64, "city": pl.String}, orient="row")
    table = awkward_table().head(drawn.height).with_columns(drawn.get_columns())
    if recipe := fit_or_refuse(
        case, table.slice(3).with_columns(pl.col("city").cast(pl.Categorical)), np.arange(drawn.height - 3) % 2
    ):
        assert_finite(recipe.transform(table))
        # Terms that cancel leave rounding in proportion to their size.
        largest = np.nan_to_num(np.abs(drawn.drop("city").to_numpy()), posinf=0).max()
        assert_records_agree(recipe, table, rounding=1e-11 * max(largest, 100))
