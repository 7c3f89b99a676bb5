import numpy as np
import polars as pl
import pytest
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import haversine_distances
from sklearn.preprocessing import PolynomialFeatures

import featsmith as fs
from featsmith.steps.combine import EARTH_RADIUS_KM
from tests.steps.oracles import assert_same, levels, numbers, with_gaps


def test_derive_replaces_and_builds_on_earlier_entries():
    step = fs.Derive({"a": "a + 1", "twice": "a * 2", "odd name": "log1p(twice) * (`my b` == 'y')"})
    assert step.fit_transform({"a": [2, 4], "my b": ["y", "n"]}) == {
        "a": [3, 5], "my b": ["y", "n"], "twice": [6, 10], "odd name": [pytest.approx(np.log(7)), 0],
    }  # fmt: skip


def test_derive_subtracts_and_compares_times():
    table = {"start": ["2025-03-01 09:00:00"], "end": ["2025-03-01 09:30:00"]}
    assert fs.Derive({"took": "end - start", "late": "end > start"}).fit_transform(table) == {
        "took": [1800],
        "late": [1],
    }


def test_small_integers_do_not_wrap_around():
    table = pl.DataFrame({"a": [100], "b": [2], "c": [5]}, {"a": pl.Int8, "b": pl.UInt8, "c": pl.UInt8})
    assert fs.Derive({"product": "a * 3", "difference": "b - c"}).fit_transform(table).row(0)[3:] == (300, -3)


@pytest.mark.parametrize("kind", ["number", "category"])
def test_derive_compares_a_code_however_it_is_held(kind):
    recipe = fs.Recipe([fs.Derive({"ssh": "port == 22", "web": "port in [80, 443]"})], kinds={"port": kind})
    assert recipe.fit_transform(pl.DataFrame({"port": [22, 80]})).drop("port").rows() == [(1, 0), (0, 1)]


def test_a_divisor_that_is_zero_only_later_gives_missing():
    step = fs.Ratio("a", over="b").fit({"a": [4, 6], "b": [2, 3]})
    assert step.transform({"a": [49, 1, 0], "b": [49, 0, 0]})["a_per_b"] == [1, None, None]


@pytest.mark.parametrize("degree", [2, 3])
@pytest.mark.parametrize("powers", [False, True])
def test_interact_agrees_with_polynomial_features(degree, powers):
    oracle = PolynomialFeatures(degree, interaction_only=not powers, include_bias=False)
    assert_same(fs.Interact(degree=degree, powers=powers).fit_transform(numbers()), oracle.fit_transform(numbers()))


def test_all_products_of_a_wide_table_are_refused():
    with pytest.raises(fs.FeatsmithError, match=r"12,497,500 features.*SelectBest"):
        fs.Interact().fit(np.arange(10_000.0).reshape(2, 5_000))


@pytest.mark.parametrize("by", ["city", ["city", "pay"]])
def test_group_stats_agree_with_pandas(by):
    table = with_gaps(numbers()[["skewed"]]).hstack(levels())
    stats = ["mean", "median", "min", "max", "std", "difference", "ratio"]
    x = table.to_pandas()["skewed"]
    groups = table.to_pandas().groupby(by)["skewed"]
    mean = groups.transform("mean")
    expected = [*map(groups.transform, stats[:4]), groups.transform("std", ddof=0), x - mean, x / mean]
    assert_same(fs.GroupStat("skewed", by=by, stats=stats).fit_transform(table)[:, 3:], np.transpose(expected))


def test_an_unseen_or_empty_group_gets_the_overall_statistic():
    step = fs.GroupStat("x", by="port").fit({"port": [22, 22, 80, 23], "x": [2, 4, 9, None]})
    assert step.transform({"port": [22, 23, 7], "x": [0, 0, 0]})["x_mean_by_port"] == [3, 5, 5]


def test_geo_distance_agrees_with_haversine_distances():
    points = np.random.default_rng(0).uniform([-90, -180] * 2, [90, 180] * 2, (50, 4))
    points[:2] = [[10, 20, 10, 20], [0, 0, 0, 180]]
    table = pl.DataFrame(points, list("abcd"))
    steps = [fs.GeoDistance(["a", "b"], to=["c", "d"]), fs.GeoDistance(["a", "b"], to=points[5, 2:])]
    angles = haversine_distances(np.radians(points[:, :2]), np.radians(points[:, 2:]))
    assert_same(fs.Recipe(steps).fit_transform(table)[:, 4:], EARTH_RADIUS_KM * np.c_[angles.diagonal(), angles[:, 5]])


@pytest.mark.parametrize("components", [3, 0.9])
@pytest.mark.parametrize("shape", [(300, 6), (12, 40)])
def test_pca_agrees_with_scikit_learn(components, shape):
    rng = np.random.default_rng(0)
    train, new = rng.normal(5, 1, (2, *shape)) * np.linspace(1, 4, shape[1])
    step, oracle = fs.Pca(components=components, keep=False).fit(train), PCA(components, svd_solver="full").fit(train)
    assert_same(pl.DataFrame(step.transform(new)), oracle.transform(new))
    assert step.explained_variance_ratio_ == pytest.approx(oracle.explained_variance_ratio_)


def test_pca_counts_a_missing_value_as_the_mean():
    table = with_gaps(numbers())
    assert_same(fs.Pca(keep=False).fit_transform(table), PCA(2).fit_transform(table.fill_null(strategy="mean")))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (fs.Derive({"z": "normall + 1"}), "In 'z'.*Did you mean 'normal'"),
        (fs.Derive({"z": "city * 2"}), "In 'z'.*string"),
        (fs.Derive("normal + 1"), "dict"),
        (fs.Ratio(over="city"), "'city'.*number"),
        (fs.GroupStat(by="city", stats="average"), "'average'"),
        (fs.GeoDistance(["normal", "skewed"], to=(120, 3)), "latitude"),
    ],
)
def test_refusals(step, message):
    with pytest.raises(fs.FeatsmithError, match=message):
        step.fit(numbers().hstack(levels()))
