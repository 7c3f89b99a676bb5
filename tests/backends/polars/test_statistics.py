"""Both kinds of Polars rows answer as NumPy and pandas do."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from featsmith.backends.polars.rows import PolarsRows
from featsmith.backends.program import Assignment
from featsmith.backends.statistics import Grouping
from featsmith.formula.nodes import Column
from featsmith.table.workers import LONG

pytestmark = pytest.mark.filterwarnings("error")

TYPES = {"smooth": "number", "tied": "number", "empty": "number", "yes": "flag", "few": "string", "many": "string"}
NUMERIC = ["smooth", "tied", "empty", "yes"]


def table(rows):
    rng = np.random.default_rng(rows)
    frame = pl.DataFrame(
        {
            "smooth": rng.normal(1e6, 1, rows),
            "tied": rng.poisson(1, rows) - 1.0,
            "empty": pl.Series([None] * rows, dtype=pl.Float64),
            "yes": rng.integers(0, 2, rows).astype(np.int8),
            "few": rng.choice(["b", "a", "B", "é"], rows),
            "many": rng.integers(0, 900, rows).astype(str),
        }
    )
    return frame.select(pl.when(pl.Series(rng.random(rows) > 0.1)).then(name).alias(name) for name in frame.columns)


@pytest.fixture(params=["memory", "lazy"])
def rows_of(request):
    return lambda frame: PolarsRows(frame.lazy() if request.param == "lazy" else frame, TYPES)


@pytest.mark.parametrize("rows", [1, 500, LONG])
def test_summaries(rows_of, rows):
    frame = table(rows)
    statistics = ("rows", "count", "distinct", "sum", "mean", "std", "min", "max", "median")
    found = rows_of(frame).summarise([*map(Column, NUMERIC), Column("tied") + 0], *statistics)
    plain = frame[NUMERIC].to_pandas().astype(float).assign(again=lambda d: d["tied"])
    expected = [[rows] * 5, plain.count(), plain.nunique(), plain.sum(), plain.mean(), plain.std(ddof=0)]
    np.testing.assert_allclose(found, [*expected, plain.min(), plain.max(), plain.median()], rtol=1e-9)


@pytest.mark.parametrize("rows", [1, 2, 500, 30_001, LONG])
@pytest.mark.parametrize("points", [2, 5, 11, 300])
def test_quantiles(rows, points):
    frame, shares = table(rows), np.linspace(0, 1, points)
    expected = frame[NUMERIC].to_pandas().astype(float).quantile(shares)
    for held in (frame, frame.lazy()) if rows <= 500 else (frame,):
        found = PolarsRows(held, TYPES).quantiles(list(map(Column, NUMERIC)), shares.tolist())
        np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-9)
    assert frame.equals(table(rows))


@pytest.mark.parametrize("keys", ["few", "many", "tied", "smooth", "empty", "yes", "few tied", "many smooth few"])
def test_groups(rows_of, keys):
    frame, keys = table(3_000), keys.split()
    names = {"rows": "size", "distinct": "nunique"}
    statistics = ["rows", "count", "distinct", "sum", "mean", "min", "max", "median", "std"]
    (found,) = rows_of(frame).grouped([Grouping(list(map(Column, keys)), [(s, Column("smooth")) for s in statistics])])
    groups = frame.to_pandas().assign(value=lambda d: d["smooth"]).groupby(keys, dropna=False)["value"]
    expected = groups.agg([names.get(s, s) for s in statistics[:-1]]).assign(std=groups.std(ddof=0))
    levels = [[None if pd.isna(v) else v for v in expected.index.get_level_values(key)] for key in keys]
    assert [key.to_list() for key in found.keys] == levels
    assert {key.dtype for key in found.keys} <= {pl.String, pl.Float64}
    np.testing.assert_allclose(np.column_stack(found.statistics), expected, rtol=1e-12, atol=1e-8)


def test_folds_and_samples_are_even_and_the_same_in_memory_and_lazily():
    frame = table(1_003)
    eager, lazy = (PolarsRows(f, TYPES).with_random_fold("fold", 5, seed=3) for f in (frame, frame.lazy()))
    asked = [Column("fold"), Column("few"), Column("tied") > 0]
    assert eager.sample(asked, 200, seed=1).equals(lazy.sample(asked, 200, seed=1))
    assert set(eager.sample(asked, 2_000, seed=1)["0"].value_counts()["count"]) == {200, 201}


def test_branches_may_give_one_id_different_formulas(rows_of):
    trunk = rows_of(table(50)).assign([Assignment("f0", Column("yes") + 1)])
    branches = [trunk.assign([Assignment("f1", Column("f0") * factor)]) for factor in (2, 3)]
    assert [branch.summarise([Column("f1")], "max").item() for branch in branches] == [4, 6]
