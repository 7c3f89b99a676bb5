"""Statistics of lazy and Spark frames, against those of the same rows in memory."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from featsmith.backends.statistics import Grouping
from featsmith.backends.streaming.sketches import DistinctSketch, QuantileSketch
from featsmith.formula.nodes import Column
from featsmith.learn.training import training_table

ROWS = 30_000
SKEWED, EMPTY, CITY, SHOP, WHEN = (Column(f"x{index}") for index in range(5))


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    return pl.DataFrame(
        {
            # Sorted, which is the worst case for a summary that favours early rows.
            "skewed": pl.Series(np.sort(random.lognormal(size=ROWS))).scatter(range(0, ROWS, 10), None),
            "empty": pl.Series([None] * ROWS, dtype=pl.Float64),
            "city": pl.Series(random.choice(["a", "b", "É", ""], ROWS)),
            "shop": random.integers(0, 1_000, ROWS),
            "when": [datetime(2024, 1, 1) + timedelta(hours=n % 50) for n in range(ROWS)],
        }
    )


@pytest.fixture(scope="module")
def exact(table):
    return training_table(table).rows


@pytest.fixture(scope="module", params=["lazy", "spark"])
def rows(request, table):
    large = table.lazy() if request.param == "lazy" else request.getfixturevalue("spark").frame(table).repartition(3)
    return training_table(large).rows


@pytest.fixture
def too_many(rows, monkeypatch):
    """As if the table were too long for exact order statistics."""
    monkeypatch.setattr(f"{type(rows).__module__}.MOST_VALUES_HELD", 20_000)


def rank_error(values, found, shares):
    return np.abs(np.searchsorted(np.sort(values), found) / len(values) - shares).max()


def test_a_short_tables_statistics_are_exact(rows, exact):
    numbers, statistics = (
        [SKEWED, EMPTY, SKEWED > 1],
        ("rows", "count", "distinct", "sum", "mean", "std", "max", "median"),
    )
    assert rows.count() == ROWS
    np.testing.assert_allclose(rows.summarise(numbers, *statistics), exact.summarise(numbers, *statistics), 1e-12)
    assert rows.summarise([CITY, WHEN], "count", "distinct").tolist() == [
        [exact.summarise([CITY], "count")[0, 0], ROWS],
        [3, 50],
    ]
    np.testing.assert_allclose(
        rows.quantiles(numbers[:2], [0, 0.3, 1]), exact.quantiles(numbers[:2], [0, 0.3, 1]), 1e-12
    )


def test_groups(rows, exact):
    asked = [("rows", SKEWED), ("sum", EMPTY), ("std", SKEWED), ("median", SKEWED)]
    groupings = [Grouping([SHOP], asked), Grouping([CITY, SKEWED > 1], asked[:3]), Grouping([SKEWED > 2], asked)]
    for found, expected in zip(rows.grouped(groupings), exact.grouped(groupings), strict=True):
        assert [key.to_list() for key in found.keys] == [key.to_list() for key in expected.keys]
        np.testing.assert_allclose(np.array(found.statistics), np.array(expected.statistics), 1e-9, 1e-12)


@pytest.mark.parametrize("batch_rows", [7, 400, 10_000])
def test_running_totals_equal_those_of_polars_on_the_whole_table(table, batch_rows, monkeypatch):
    monkeypatch.setattr("featsmith.backends.polars.rows._MOST_BATCH_ROWS", batch_rows)
    monkeypatch.setattr("featsmith.backends.polars.running._ROWS_WORTH_MERGING", 50)
    # Far from 0, and with a city whose values are all missing in the first batches.
    far = pl.when((pl.col("city") != "a") | (pl.int_range(pl.len()) > 900)).then(pl.col("skewed") * 100 + 1e6)
    some = table.head(1_500).with_columns(skewed=far, city=pl.col("city").replace("", None), shop=pl.col("shop") % 9)
    asked = {"rows": pl.Expr.len, "count": pl.Expr.count, "sum": pl.Expr.sum, "mean": pl.Expr.mean}
    asked |= {"std": lambda values: values.std(0), "min": pl.Expr.min, "max": pl.Expr.max}
    statistics = [(statistic, value) for value in (SKEWED, EMPTY) for statistic in asked] + [("count", WHEN)]
    (found,) = training_table(some.lazy()).rows.grouped([Grouping([CITY, SHOP], statistics)])
    answers = [how(pl.col(name)).alias(f"{s} {name}") for name in ("skewed", "empty") for s, how in asked.items()]
    expected = some.group_by("city", "shop").agg(*answers, pl.count("when")).sort("city", "shop", nulls_last=True)
    assert [key.to_list() for key in found.keys] == [expected["city"].to_list(), expected["shop"].to_list()]
    np.testing.assert_allclose(np.array(found.statistics).T, expected.drop("city", "shop").to_numpy(), 1e-9)
    assert not any(column.is_nan().any() for column in found.statistics)


@pytest.mark.usefixtures("too_many")
def test_a_long_tables_order_statistics_are_close(rows, exact, table):
    values, shares = table["skewed"].drop_nulls().to_numpy(), np.linspace(0, 1, 21)
    found = rows.quantiles([SKEWED, EMPTY], shares.tolist())
    assert rank_error(values, found[:, 0], shares) < 1e-3
    assert (found[0, 0], found[-1, 0]) == (values.min(), values.max())
    assert np.isnan(found[:, 1]).all()
    (median, _), (distinct, shops) = rows.summarise([SKEWED, SHOP], "median", "distinct")
    assert rank_error(values, median, 0.5) < 1e-3
    assert (distinct, shops) == (pytest.approx(len(values), rel=0.05), 1_000)
    groupings = [Grouping([key], [("median", SKEWED), ("mean", SKEWED)]) for key in (SHOP, CITY)]
    for found, expected, error in zip(rows.grouped(groupings), exact.grouped(groupings), (1e-12, 0.05), strict=True):
        np.testing.assert_allclose(np.array(found.statistics), np.array(expected.statistics), error)


def test_samples_and_folds_are_the_same_on_every_pass(rows):
    dealt = rows.with_random_fold("part", 5, 0)
    first, again = (dealt.sample([SKEWED, Column("part")], 2_000, 1) for _ in range(2))
    assert first.equals(again)
    assert first.height == 2_000
    assert 0.9 < first[:, 0].median() < 1.1
    assert first[:, 1].value_counts()["count"].is_between(320, 480).all()


def test_the_quantile_sketch_stays_small_and_close():
    random, sketch, shares = np.random.default_rng(1), QuantileSketch(4_096), np.linspace(0, 1, 101)
    batches = [random.normal(index / 50, size=10_001) for index in range(200)]
    for batch in batches:
        sketch.add(pl.Series(batch))
    assert sum(map(len, sketch._levels)) < 12 * 4_096
    assert rank_error(np.concatenate(batches), sketch.quantiles(shares), shares) < 1e-3


def test_the_distinct_sketch_is_exact_until_it_is_full():
    sketch = DistinctSketch(4_096)
    sketch.add(pl.Series([0.0, -0.0, None, *range(4_000)]))
    assert sketch.count() == 4_000
    sketch.add(pl.Series(np.arange(100_000.0)))
    assert sketch.count() == pytest.approx(100_000, rel=0.05)
