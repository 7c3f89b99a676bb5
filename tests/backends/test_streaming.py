"""Lazy frames, in and out."""

import gc
import tempfile

import numpy as np
import polars as pl
import pytest
from polars.io.plugins import register_io_source
from polars.testing import assert_frame_equal

import featsmith as fs
from tests.steps.cases import CASES, awkward_table, labels, new_rows


def endless(batch, asked):
    """A table of a million copies of `batch`, which only a query that streams can begin to answer."""

    def scan(with_columns, predicate, n_rows, batch_size):
        for _ in range(1_000_000):
            asked.append(None)
            assert len(asked) < 5_000, "the query reads on without giving rows"
            yield batch.select(with_columns or pl.all())

    return register_io_source(scan, schema=batch.schema)


@pytest.mark.parametrize("name", ["whole", "Quantile", "Bin", "GroupStat", "BagOfWords", "IpParts", "KnnImpute", "Pca"])
def test_transform_gives_rows_before_the_input_ends(name):
    recipe, batch = CASES[name].fitted(), pl.concat([new_rows()] * 20, rechunk=True)
    batches = recipe.transform(endless(batch, [])).collect_batches(chunk_size=batch.height, engine="streaming")
    assert_frame_equal(next(iter(batches)), recipe.transform(batch), categorical_as_str=True)


@pytest.mark.parametrize("name", ["whole", "GroupStat", "Outliers-rule=mad", "TargetEncode-regression", "Impute-by"])
def test_a_fit_on_a_file_equals_one_in_memory(name, tmp_path):
    table = awkward_table().with_columns(CASES[name].y)
    table.write_parquet(tmp_path / "rows.parquet")
    in_memory, lazy = CASES[name].recipe(), CASES[name].recipe()
    features = lazy.fit_transform(pl.scan_parquet(tmp_path / "rows.parquet"), "y")
    assert_frame_equal(features.collect(), in_memory.fit_transform(table, "y"), categorical_as_str=True)
    assert_frame_equal(lazy.transform(new_rows()), in_memory.transform(new_rows()))


def test_a_class_that_first_appears_late_is_found():
    table = pl.LazyFrame({"x": [0.0, 1.0] * 60_000, "y": ["a", "b"] * 59_999 + ["c", "c"]})
    assert fs.TargetEncode("x").fit(table, "y").fitted_.content.target.classes == ("a", "b", "c")


def test_the_target_of_a_lazy_frame_goes_by_name():
    with pytest.raises(fs.FeatsmithError, match="name of one of its columns"):
        fs.TargetEncode("city").fit(awkward_table().lazy(), labels())


def test_the_training_table_of_a_lazy_fit_is_recognised(tmp_path):
    table = pl.DataFrame({"x": range(60_000)}).with_columns(y=pl.col("x") % 2)
    fs.TargetEncode("x").fit(table.lazy(), "y").save(tmp_path / "recipe.json")
    fitted = fs.load(tmp_path / "recipe.json")
    others = [table.lazy(), table, table.lazy().head(59_999), table.with_columns(pl.col("x") + 1)]
    assert list(map(fitted.is_training_table, others)) == [True, True, False, False]
    with pytest.raises(fs.FeatsmithError, match="in_sample=True"):
        fitted.transform(table)


@pytest.mark.parametrize(
    "shuffled",
    [
        lambda rows: rows.join(rows.select("id"), "id"),
        lambda rows: rows.group_by("id").first(),
        lambda rows: rows.unique("id"),
        lambda rows: rows.sort(pl.col("id").shuffle()),
        lambda rows: rows.select(pl.struct(pl.all()).shuffle().struct.unnest()),
    ],
    ids=["join", "group_by", "unique", "sort", "shuffle"],
)
def test_cross_fitting_holds_where_polars_may_reorder_the_rows(shuffled, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    y = np.random.default_rng(0).integers(0, 2, 4_000)
    rows = shuffled(pl.LazyFrame({"id": range(4_000), "pair": np.arange(4_000) // 2, "y": y}))
    features = fs.TargetEncode("pair", smoothing=0).fit_transform(rows, "y")
    gc.collect()
    assert len(list(tmp_path.iterdir())) == 1
    assert abs(np.corrcoef(features.sort("id").collect()["pair"], y)[0, 1]) < 0.08
    del features
    gc.collect()
    assert list(tmp_path.iterdir()) == []
