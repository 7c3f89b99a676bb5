from datetime import UTC, datetime, time

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.preprocessing import Binarizer, KBinsDiscretizer
from sklearn.tree import DecisionTreeRegressor

import featsmith as fs
from tests.steps.oracles import assert_same, numbers, one


def test_binarize_agrees_with_binarizer():
    table = numbers().select(pl.all().round())
    assert_same(fs.Binarize(threshold=2).fit_transform(table), Binarizer(threshold=2).fit_transform(table.to_numpy()))


@pytest.mark.parametrize(("method", "strategy"), [("quantile", "quantile"), ("width", "uniform")])
def test_learnt_bins_agree_with_k_bins(method, strategy):
    train, new = numbers(), numbers(seed=1) * 2
    oracle = KBinsDiscretizer(7, encode="ordinal", strategy=strategy, quantile_method="linear").fit(train.to_numpy())
    assert_same(fs.Bin(bins=7, method=method).fit(train).transform(new), oracle.transform(new.to_numpy()))


def test_bins_closed_on_the_right_agree_with_qcut():
    values = numbers(401)["normal"].to_numpy()
    assert_same(
        fs.Bin(bins=4, closed="right").fit_transform(pl.DataFrame({"x": values})), pd.qcut(values, 4).codes[:, None]
    )


@pytest.mark.parametrize("closed", [None, "left"])
@pytest.mark.parametrize("edges", [[0, 2, 5], [-np.inf, 2, np.inf]])
def test_given_edges_agree_with_cut(closed, edges):
    values = [-1, 0, 1, 2, 5, 6, None]
    expected = pd.cut(pd.Series(values), edges, right=closed is None, labels=["low", "high"])
    found = one(fs.Bin(edges=edges, labels=["low", "high"], closed=closed), values)
    assert found == [None if pd.isna(label) else label for label in expected]


def test_exponential_bins_are_equally_wide_in_the_logarithm():
    assert one(fs.Bin(bins=3, method="exponential"), [1, 50, 1000]) == ["[-inf, 10)", "[10, 100)", "[100, inf)"]
    assert one(fs.Bin(bins=2, method="exponential"), [0, 99]) == ["[-inf, 9)", "[9, inf)"]


@pytest.mark.parametrize("closed", ["left", "right"])
@pytest.mark.parametrize("others", [[5, 40], [-40, -5], [-5, 40]])
def test_a_value_that_fills_a_bin_gets_its_own(closed, others):
    *zeros, first, second = one(fs.Bin(bins=4, closed=closed), [0] * 9 + others)
    assert len(set(zeros)) == 1 and zeros[0] not in (first, second)


def test_close_edges_get_distinct_labels_that_one_hot_takes():
    table = pl.DataFrame({"x": 1e9 + np.arange(8) / 100})
    features = fs.Recipe([fs.Bin(bins=4), fs.OneHot()]).fit_transform(table)
    np.testing.assert_array_equal(features, np.eye(4).repeat(2, axis=0))


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_tree_bins_find_the_steps_that_a_tree_does(task):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 20, 2_000)
    piece = np.digitize(x, [6, 15])
    y = {"binary": piece == 1, "multiclass": piece, "regression": piece + rng.normal(0, 0.3, len(x))}[task]
    leaves = DecisionTreeRegressor(max_leaf_nodes=3).fit(x[:, None], y).apply(x[:, None])
    assert len(set(zip(one(fs.Bin(method="tree"), x, y=y), leaves, strict=True))) == 3


@pytest.mark.parametrize("copies", [1, 8])
def test_tree_bins_make_nothing_of_unrelated_labels_even_if_groups_share_them(copies):
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(200, 20))).with_row_index("patient")[np.arange(200).repeat(copies)]
    features = fs.Recipe([fs.Bin(method="tree")], group="patient").fit_transform(
        table, rng.integers(0, 2, 200).repeat(copies)
    )
    assert {column.n_unique() for column in features} == {1}


@pytest.mark.parametrize(
    ("low", "high", "expected"), [(6, 22, [0, 1, 0]), (22, 6, [1, 0, 1]), (None, 6, [1, 0, 0]), (6, None, [0, 1, 1])]
)
def test_interval(low, high, expected):
    step = fs.Interval("x", low=low, high=high, name="inside")
    assert step.fit_transform({"x": [5.9, 6, 22, None]})["inside"] == [*expected, None]


@pytest.mark.parametrize(("low", "high"), [(22.5, 6), ("22:30", "6:00"), (time(22, 30), time(6))])
def test_interval_on_a_timestamp_goes_by_the_clocks_of_its_zone(low, high):
    instants = pl.Series(
        "t", [datetime(2025, 1, 2, *clock, tzinfo=UTC) for clock in [(3, 29), (3, 30), (10, 59), (11, 0)]]
    )
    step = fs.Interval("t", low=low, high=high, name="night").fit(
        instants.dt.convert_time_zone("America/New_York").to_frame()
    )
    assert step.transform(instants.to_frame()).to_dict(as_series=False) == {"night": [0, 1, 1, 0]}


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (fs.Bin(edges=[3, 1]), "rising"),
        (fs.Bin(edges=[0, 1, 2], labels=["a"]), "2 bins and 1 label"),
        (fs.Bin(bins=[0, 18, 65]), "edges="),
        (fs.Bin(bins=10**9), "between 2 and"),
        (fs.Bin(method="tree"), "y"),
        (fs.Interval(low=1, high=1), "differ"),
    ],
)
def test_refusals(step, message):
    with pytest.raises(fs.FeatsmithError, match=message):
        one(step, [1, 2, 3])
