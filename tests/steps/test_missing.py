import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.impute import MissingIndicator, SimpleImputer

import featsmith as fs
from tests.steps.oracles import assert_same, levels, numbers, one, with_gaps


@pytest.mark.parametrize(
    ("ours", "theirs"), [("auto", "median"), ("mean",) * 2, ("mode", "most_frequent"), ("constant",) * 2]
)
def test_impute_agrees_with_simple_imputer(ours, theirs):
    train, new = with_gaps(numbers().select(pl.all().round())), with_gaps(numbers(seed=1), 1)
    expected = SimpleImputer(strategy=theirs).fit(train.to_numpy()).transform(new.to_numpy())
    assert_same(fs.Impute(strategy=ours).fit(train).transform(new), expected)


def test_categories_get_their_mode_and_the_lowest_of_a_tie():
    assert one(fs.Impute(), ["b", "a", None, None, None]) == ["b", "a", "a", "a", "a"]


@pytest.mark.parametrize("by", ["city", ["city", "pay"]])
def test_by_fills_within_groups(by):
    table = with_gaps(numbers()).hstack(with_gaps(levels(), 2))
    plain = table.to_pandas()
    means = plain.groupby(by, dropna=False)["skewed"].transform("mean").fillna(plain["skewed"].mean())
    filled = fs.Impute("skewed", strategy="mean", by=by).fit_transform(table)
    assert_same(filled[["skewed"]], plain["skewed"].fillna(means).to_frame())


def test_an_unseen_or_empty_group_gets_the_overall_value():
    table = pl.DataFrame({"g": list("aabbbc"), "x": [1, 3, 9, 9, 9, None], "c": ["u", None, "v", "v", "u", None]})
    new = pl.DataFrame({"g": list("abcz"), "x": [None] * 4, "c": [None] * 4})
    assert fs.Impute(["x", "c"], by="g").fit(table).transform(new).drop("g").rows() == [
        (2, "u"), (9, "v"), (9, "u"), (9, "u"),
    ]  # fmt: skip


@pytest.mark.parametrize("strategy", ["auto", "mean", "mode"])
def test_a_column_without_values_at_fit_is_still_filled(strategy):
    assert one(fs.Impute(strategy=strategy), pl.Series([None, None], dtype=pl.Float64), [4.0, None]) == [4, 0]


def test_every_spelling_of_missing_is_filled():
    table = pd.DataFrame({"x": pd.Series([1, np.inf, None, np.nan, pd.NA, 3], dtype=object)})
    assert fs.Impute().fit_transform(table)["x"].tolist() == [1, 2, 2, 2, 2, 3]


def test_a_value_fills_the_columns_that_can_hold_it():
    table = pl.DataFrame({"x": [2.5, None], "yes": [True, None], "c": ["a", None]})
    assert fs.Impute(value=-1).fit_transform(table).row(1) == (-1, -1, "-1")
    assert fs.Impute(value="none").fit_transform(table).row(1) == (None, None, "none")
    ordered = pl.DataFrame({"size": pl.Series(["S", None], dtype=pl.Enum(["S", "L"]))})
    assert fs.Impute(value="?").fit_transform(ordered)["size"].dtype == pl.Enum(["?", "S", "L"])


@pytest.mark.parametrize("values", [[True, False, True, None], [1, 0, 1, None]])
def test_a_filled_flag_is_still_left_alone_by_scale(values):
    assert one(fs.Recipe([fs.Impute(), fs.Scale()]), values) == [1, 0, 1, 1]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (fs.Impute("c", strategy="mean"), "'c'.*mode"),
        (fs.Impute("x", value="late"), "'x'.*'late'"),
        (fs.Impute(strategy="mean", value=1), "constant"),
        (fs.Impute(value=np.nan), "itself a missing"),
        (fs.DropSparse(threshold=50), "between 0 and 1"),
    ],
)
def test_refusals(step, message):
    with pytest.raises(fs.FeatsmithError, match=message):
        step.fit(pl.DataFrame({"x": [2.5, None], "c": ["a", None]}))


def test_flags_agree_with_missing_indicator():
    table = with_gaps(numbers()).with_columns(whole=pl.int_range(400))
    assert_same(fs.FlagMissing().fit_transform(table)[:, 4:], MissingIndicator().fit_transform(table.to_numpy()))
    assert fs.FlagMissing("whole").fit_transform(table).columns[-1] == "whole_missing"


def test_drop_sparse_keeps_a_column_at_the_threshold():
    table = pl.DataFrame({"three": [None] * 3 + [2] * 7, "four": [None] * 4 + [2] * 6})
    assert fs.DropSparse(threshold=0.3).fit_transform(table).columns == ["three"]
