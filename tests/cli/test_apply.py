import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import featsmith as fs


@pytest.fixture(params=["in memory", "streamed"], autouse=True)
def either_way(request):
    if request.param == "streamed":
        request.getfixturevalue("streaming")


@pytest.mark.parametrize("extension", ["csv", "tsv", "parquet", "arrow", "jsonl", "csv.gz"])
def test_the_features_are_the_librarys_in_every_format(run, shops, extension):
    done = run(f"apply mine.json new.csv -o out.{extension}")
    assert (done.code, done.out) == (0, "")
    assert_frame_equal(fs.read(f"out.{extension}"), fs.load("mine.json").transform(shops.head(20)))


def test_a_kept_column_comes_first_as_it_was_written(run, shops):
    assert run("apply mine.json new.csv -o out.parquet --keep id").code == 0
    assert_frame_equal(pl.read_parquet("out.parquet")[:, :1], shops.head(20).select("id"))


def test_a_file_from_another_locale_gives_the_same_features(run, shops):
    foreign = shops.head(20).rename(str.upper).write_csv(separator=";", decimal_comma=True)
    Path("foreign.csv").write_text(foreign, "utf-16")
    assert run("apply mine.json new.csv -o a.csv").code == run("apply mine.json foreign.csv -o b.csv").code == 0
    assert Path("a.csv").read_text() == Path("b.csv").read_text()


def test_it_says_what_is_new(run):
    assert run("fit shops.csv --target sold --drop id --recipe mine.json --model linear --out .").code == 0
    Path("odd.csv").write_text("shop,price\nkiosk,20\nshop 1,\nshop 2,90000\n")
    assert "'kiosk'" in run("apply recipe.json odd.csv -o out.csv").err
    found = json.loads(run("apply recipe.json odd.csv -o out.csv --json").out)["novelties"]
    expected = {("shop", "unseen levels", 1), ("price", "new gaps", 1), ("price", "far values", 1)}
    assert {(new["column"], new["what"], new["count"]) for new in found} == expected


def test_the_training_table_gets_its_cross_fitted_values(run, shops):
    assert json.loads(run("apply mine.json shops.csv -o out.parquet --keep id --json").out)["cross_fitted"]
    expected = fs.Recipe.from_file("mine.json").fit_transform(shops.drop("id"), "sold")
    assert_frame_equal(pl.read_parquet("out.parquet").drop("id"), expected)
    assert run("apply mine.json shops.csv -o leaky.parquet --in-sample").code == 0
    assert pl.read_parquet("leaky.parquet")["shop"].n_unique() <= 12 < expected["shop"].n_unique()


def test_so_does_one_that_was_fitted_as_a_stream(run, shops):
    recipe = fs.Recipe.from_file("mine.json")
    expected = recipe.fit_transform(shops.drop("id").lazy(), "sold").collect()
    recipe.save("mine.json")
    assert run("apply mine.json shops.csv -o out.parquet --keep id").code == 0
    assert_frame_equal(pl.read_parquet("out.parquet"), expected.insert_column(0, shops["id"]))


def test_cross_fitting_does_without_a_column_that_was_dropped_unread(run, shops):
    recipe = fs.Recipe([fs.Drop("id"), fs.TargetEncode("shop")]).fit(shops, "sold")
    recipe.save("mine.json")
    shops.drop("id").write_csv("fewer.csv")
    assert run("apply mine.json fewer.csv -o out.parquet").code == 0
    assert_frame_equal(pl.read_parquet("out.parquet"), recipe.transform(shops))


def test_cross_fitting_respects_groups_and_resampling(run, shops):
    table = shops.with_columns(id=pl.col("id").str.head(4))
    table.write_csv("visits.csv")
    recipe = fs.Recipe([fs.OverSample(), fs.TargetEncode("shop")], group="id").fit(table, "sold")
    recipe.save("mine.json")
    assert run("apply mine.json visits.csv -o out.parquet").code == 0
    assert_frame_equal(pl.read_parquet("out.parquet"), recipe.transform(table))


def test_cross_fitting_takes_single_precision_that_was_saved_as_text(run, shops):
    table = shops.select("shop", "sold", weight=pl.Series(np.linspace(18, 80, len(shops), dtype=np.float32)))
    table.write_csv("weights.csv")
    recipe = fs.Recipe([fs.TargetEncode("shop"), fs.Log("weight"), fs.Scale()]).fit(table, "sold")
    recipe.save("mine.json")
    assert run("apply mine.json weights.csv -o out.parquet").code == 0
    assert_frame_equal(pl.read_parquet("out.parquet"), recipe.transform(table), abs_tol=1e-6)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t.drop("sold"), "lacks the target 'sold'"),
        (lambda t: t.with_columns(1 - t["sold"]), "another recipe"),
    ],
)
def test_a_training_table_that_cannot_be_cross_fitted_is_refused(run, shops, change, cause):
    change(shops).write_csv("changed.csv")
    assert run("apply mine.json changed.csv -o out.csv").refused(cause, "--in-sample")
    assert not Path("out.csv").exists()


def test_an_error_late_in_a_stream_is_one_paragraph_too(run, monkeypatch):
    assert run("fit shops.csv --target sold --drop id --recipe mine.json --model linear --out .").code == 0
    monkeypatch.setattr("featsmith.table.read._ROWS_FOR_KINDS", 10)
    Path("late.csv").write_text("shop,price\n" + "shop 1,20\n" * 50_000 + "shop 1,dear\n")
    done = run("apply recipe.json late.csv -o out.csv")
    assert done.refused("line 50002", "'dear'") and done.err.endswith("as missing.\n")


def test_a_parquet_file_that_is_damaged_within_is_named(run, shops):
    pl.concat([shops] * 20).write_parquet("new.parquet", row_group_size=len(shops))
    whole = Path("new.parquet").read_bytes()
    Path("new.parquet").write_bytes(whole[: len(whole) // 2] + bytes(len(whole) // 4) + whole[len(whole) * 3 // 4 :])
    assert run("apply mine.json new.parquet -o out.csv").refused("new.parquet is damaged")
    assert not Path("out.csv").exists()


def test_an_unreadable_value_is_an_error_or_else_one_note(run):
    Path("bad.csv").write_text("shop,price\nshop 1,20\nshop 1,dear\nshop 2,cheap\n")
    Path("out.csv").write_text("earlier")
    assert run("apply mine.json bad.csv -o out.csv").refused("'price'", "line 3", "'dear'", "--invalid missing")
    assert Path("out.csv").read_text() == "earlier"
    done = run("apply mine.json bad.csv -o out.csv --invalid missing")
    (note,) = (line for line in done.err.splitlines() if line.startswith("Note: "))
    assert "'price'" in note
    assert pl.read_csv("out.csv")["price"].null_count() == 2


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        ("apply mine.json new.csv -o ./new.csv", "overwrite the input"),
        ("apply mine.json new.csv -o out.xlsx", ".parquet"),
        ("apply mine.json new.csv -o nowhere/out.csv", "no folder nowhere"),
        ("apply mine.json new.csv -o out.csv --keep idd", "Did you mean 'id'?"),
        ("apply mine.json new.csv -o out.csv --keep price", "a feature has that name"),
        ("apply mine.json lacking.csv -o out.csv", "'price'"),
        ("apply new.csv mine.json -o out.csv", "not a recipe file"),
        ("apply cut.json new.csv -o out.csv", "damaged"),
        ("apply newer.json new.csv -o out.csv", "Upgrade"),
    ],
)
def test_a_mistake_gets_one_paragraph_and_changes_nothing(run, shops, snapshot, words, phrase):
    shops.drop("price").write_csv("lacking.csv")
    Path("cut.json").write_bytes(Path("mine.json").read_bytes()[:200])
    Path("newer.json").write_text('{"featsmith_format": 999}')
    before = snapshot()
    assert run(words).refused(phrase)
    assert snapshot() == before
