from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from feature_engine.selection import DropCorrelatedFeatures, DropDuplicateFeatures
from hypothesis import given
from hypothesis import strategies as st

import featsmith as fs
from featsmith.steps.methods import association

DATED = pl.DataFrame({"day": [date(2025, 3, 1), date(2025, 4, 2)], "x": [1.5, 2.5]})


def names(step, table, y=None):
    return step.fit(table, y).get_feature_names_out().tolist()


def test_drop_must_be_told_its_columns():
    with pytest.raises(fs.FeatsmithError, match="Drop: Say which columns"):
        fs.Drop().fit(DATED)
    assert names(fs.Drop([]), DATED) == ["day", "x"]


def test_keep_restores_a_retired_column_only_by_name():
    parts = fs.DateParts(parts=["month"])
    assert names(fs.Recipe([parts, fs.Keep(["day", "day_month"])]), DATED) == ["day", "day_month"]
    assert names(fs.Recipe([parts, fs.Keep(fs.everything() - "x")]), DATED) == ["day_month"]


def test_a_dropped_column_is_not_needed_later_unless_a_feature_reads_it():
    recipe = fs.Recipe([fs.Derive({"double": "2 * a"}), fs.Drop(["a", "b"])]).fit({"a": [2, 3], "b": [4, 5]})
    assert recipe.transform_one({"a": 4}) == {"double": 8}


@pytest.mark.parametrize("step", [fs.Drop("day"), fs.Keep("x")])
def test_a_column_that_is_dropped_first_cannot_be_refused(step):
    table = pl.DataFrame({"day": ["01/02/2025", "03/04/2025"], "x": [2, 3]})
    assert names(step, table) == names(fs.Recipe([step, fs.Scale()]), table) == ["x"]


@pytest.mark.parametrize("frame", [pl.DataFrame, pl.LazyFrame])
def test_one_odd_row_among_many_keeps_a_column_from_being_constant(frame):
    def but_one(usual, odd):
        return [usual] * 4_000 + [odd] + [usual] * 999

    table = {
        "same": but_one(2.5, 2.5),
        "odd": but_one(2.5, 2.6),
        "gap": but_one(2.5, None),
        "once": but_one(None, 2.5),
        "empty": but_one(None, None),
        "word": but_one("a", "a"),
        "words": but_one("a", "b"),
        "day": but_one(date(2025, 1, 1), date(2025, 1, 1)),
    }
    assert names(fs.DropConstant(), frame(table)) == ["odd", "gap", "once", "words"]


def test_dropping_every_column_keeps_the_rows():
    table = pl.DataFrame({"a": [2, 2, 2]})
    assert fs.DropConstant().fit_transform(table).shape == fs.DropConstant().fit(table).transform(table).shape == (3, 0)


@given(st.lists(st.lists(st.sampled_from([2.0, 3.0, np.nan]), min_size=3, max_size=3), min_size=2, max_size=8))
def test_duplicates_are_those_that_feature_engine_finds(columns):
    table = pd.DataFrame({f"c{index}": [5.0, *column] for index, column in enumerate(columns)})
    assert names(fs.DropDuplicates(), table) == DropDuplicateFeatures().fit(table).get_feature_names_out()


@pytest.mark.parametrize("frame", [pl.DataFrame, pl.LazyFrame])
def test_columns_that_differ_in_one_row_of_many_are_not_duplicates(frame):
    rare = {f"rare{index}": np.arange(5_000) == 700 * (index % 6) for index in range(8)}
    words = {
        "word": ["a"] * 5_000,
        "gap": ["a"] * 4_999 + [None],
        "same": pl.Series(["a"] * 5_000, dtype=pl.Categorical),
    }
    assert names(fs.DropDuplicates(), frame(rare | words)) == [*list(rare)[:6], "word", "gap"]


def correlated(rows=400, gaps=0.0):
    random = np.random.default_rng(0)
    values = random.normal(size=(rows, 4))[:, np.arange(12) % 4] + random.normal(size=(rows, 12)) * np.linspace(
        0, 0.6, 12
    )
    values = values * np.resize([1, -1e4, 1e-4], 12) + np.resize([0, 0, 0, 0, 1e3], 12)
    return pd.DataFrame(np.where(random.random(values.shape) < gaps, np.nan, values), columns=list("abcdefghijkl"))


@pytest.mark.parametrize("gaps", [0, 0.2, 0.0001])
def test_correlations_are_those_of_pandas(gaps, monkeypatch):
    monkeypatch.setattr(association, "_BAND", 5)
    table = correlated(20_000, gaps)
    correlations = association.Correlations([table[name].to_numpy() for name in table])
    np.testing.assert_allclose([correlations[index] for index in range(12)], table.corr().abs(), atol=1e-8)


@pytest.mark.parametrize("threshold", [0.8, 0.9, 0.95])
def test_without_a_target_it_drops_what_feature_engine_drops(threshold):
    expected = DropCorrelatedFeatures(threshold=threshold).fit(correlated()).get_feature_names_out()
    assert names(fs.DropCorrelated(threshold=threshold), correlated()) == expected
    assert len(expected) < 12


@pytest.mark.parametrize("classes", [False, True])
def test_of_a_cluster_the_column_closest_to_the_target_stays(classes):
    table = correlated()[["a", "e", "i", "b"]]
    y = table["i"].to_numpy()
    assert names(fs.DropCorrelated(threshold=0.7), table, y > 0 if classes else y) == ["i", "b"]


def test_a_constant_or_hardly_shared_column_correlates_with_nothing():
    table = pl.DataFrame({"a": [1, 2, 4, None], "b": [None, 5, 9, 3], "c": [0.1] * 4, "d": [0.1] * 4})
    assert names(fs.DropCorrelated(), table) == ["a", "b", "c", "d"]


@pytest.mark.parametrize("step", [fs.Drop(["y", "who", "b"]), fs.Keep(["y", "who", "a"])], ids=repr)
def test_the_target_and_the_group_may_be_named(step):
    table = pl.DataFrame({"a": [1, 2], "b": [3, 4], "who": ["u", "v"], "y": [0, 1]})
    assert names(fs.Recipe([step], group="who"), table, "y") == ["a"]
