import errno
import json
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import featsmith as fs

QUICK = "--target sold --drop id --recipe mine.json --model linear"


def test_a_search_writes_three_files_and_apply_gives_the_training_features_again(run, folder):
    fitted = run("fit shops.csv --target sold --drop id --model linear --portable sqlite --json")
    assert fitted.code == 0
    assert json.loads(fitted.out)["rows"] == 300
    out = folder / "featsmith-out"
    assert sorted(path.name for path in out.iterdir()) == ["recipe.json", "report.html", "train.parquet"]
    assert run("apply featsmith-out/recipe.json shops.csv -o again.parquet").code == 0
    features = pl.read_parquet("again.parquet")
    assert_frame_equal(features, pl.read_parquet(out / "train.parquet").drop("sold"))
    assert features.height == 300 and all(dtype.is_numeric() for dtype in features.dtypes)


def test_the_verdict_is_on_standard_output_and_a_pipe_gets_no_progress(run):
    done = run(f"fit shops.csv {QUICK} --out a/b")
    assert "untouched rows" in " ".join(done.out.split())
    assert done.err.strip() == f"Wrote in {Path('a/b')}: recipe.json, report.html, train.parquet"


@pytest.mark.parametrize("streamed", [False, True])
def test_what_reading_learnt_reaches_the_recipe(run, shops, request, streamed):
    if streamed:
        request.getfixturevalue("streaming")
    day = pl.format("{}/03/2025", pl.int_range(pl.len()) % 9 + 1)
    shops.with_columns(day=day, size=pl.Series([1, 2, -999] * 100)).write_csv("days.csv", separator=";")
    fs.Recipe([fs.DateParts(parts=["month"]), fs.Drop("shop")]).fit(
        shops.drop("id").with_columns(day=pl.date(2025, 1, 1), size=pl.lit("S")), "sold"
    ).save("mine.json")
    assert run("fit days.csv --target sold").refused("'day'", "--day-first or --no-day-first")
    assert run(f"fit days.csv {QUICK} --day-first --missing size=-999 --kinds size=category").code == 0
    features = fs.load("featsmith-out/recipe.json").transform_one({"day": "01/02/2025", "size": -999, "price": 1})
    assert (features["day_month"], features["size"]) == (2, None)
    assert pl.read_parquet("featsmith-out/train.parquet").height == 300


@pytest.mark.parametrize("streamed", [False, True])
def test_a_refit_reads_as_the_first_fit_did_and_takes_no_other_column(run, shops, request, streamed):
    if streamed:
        request.getfixturevalue("streaming")
    table = shops.with_columns(price=pl.when(pl.col("price") > 12).then("price").otherwise(-999))
    table.write_csv("first.csv")
    table.with_columns(refund=pl.col("price") * 2).rename(str.upper).write_csv("later.csv")
    assert run(f"fit first.csv {QUICK} --missing -999 --out first").code == 0
    again = run("fit later.csv --target sold --recipe first/recipe.json --model linear --out later")
    assert "Note: Left out" in again.err and "'ID' and 'REFUND'" in again.err
    assert_frame_equal(pl.read_parquet("later/train.parquet"), pl.read_parquet("first/train.parquet"))


def test_a_leak_is_named_with_the_flag_that_keeps_it(run, shops):
    leaky = shops.with_columns(copy=pl.col("sold"))
    leaky.write_csv("leaky.csv")
    fs.Recipe.from_file("mine.json").fit(leaky, "sold").save("mine.json")
    assert "--keep copy" in " ".join(run(f"fit leaky.csv {QUICK}").out.split())
    assert "copy" not in fs.load("featsmith-out/recipe.json").feature_names
    assert run(f"fit leaky.csv {QUICK} --keep copy").code == 0
    assert "copy" in fs.load("featsmith-out/recipe.json").feature_names


@pytest.mark.parametrize(
    ("words", "phrases"),
    [
        ("fit shop.csv --target sold", ["shop.csv", "Did you mean 'shops.csv'?"]),
        ("fit shops.csv --target sould", ["'sould'", "Did you mean 'sold'?"]),
        ("fit shops.csv --target sold --drop prize", ["'prize'", "'price'"]),
        ("fit constant.csv --target sold", ["'sold'", "one value"]),
        ("fit shops.csv --target sold --metric rok_auc", ["'roc_auc'"]),
        ("fit shops.csv --target sold --recipe shops.csv", ["not a recipe file"]),
        ("fit shops.csv --target sold --out new.csv", ["new.csv is a file"]),
        ("fit shops.csv --target sold --random-state -1", ["--random-state", "-1"]),
        ("fit . --target sold", ["Cannot read"]),
    ],
)
def test_a_mistake_gets_one_paragraph_and_leaves_nothing_behind(run, shops, snapshot, words, phrases):
    shops.with_columns(sold=1).write_csv("constant.csv")
    before = snapshot()
    assert run(words).refused(*phrases)
    assert snapshot() == before


def test_no_input_is_overwritten_under_any_name(run, shops, folder, snapshot):
    shops.write_parquet("train.parquet")
    (folder / "old").mkdir()
    (folder / "old/recipe.json").hardlink_to("mine.json")
    before = snapshot()
    assert run("fit train.parquet --target sold --out old/..").refused("overwrite the input train.parquet")
    assert run(f"fit shops.csv {QUICK} --out old").refused("overwrite the input mine.json")
    assert run("fit shops.csv --target sold --like mine.json --out old").refused("overwrite the input mine.json")
    assert snapshot() == before


@pytest.mark.parametrize(("failure", "code"), [(OSError(errno.ENOSPC, "No space left"), 1), (KeyboardInterrupt(), 130)])
@pytest.mark.parametrize("moment", ["writing", "moving"])
def test_a_run_that_fails_at_the_last_file_leaves_the_earlier_output(
    run, folder, snapshot, monkeypatch, failure, code, moment
):
    (folder / "out").mkdir()
    for name in ("recipe.json", "train.parquet"):
        (folder / "out" / name).write_text("earlier")
    before, replace = snapshot(), Path.replace

    def failing(source, destination):
        last = source.name == "train.parquet" and source.parent.name != "out"
        if last if moment == "moving" else destination.name == "train.parquet":
            raise failure
        return replace(source, destination)

    monkeypatch.setattr(Path, "replace", failing)
    done = run(f"fit shops.csv {QUICK} --out out")
    assert (done.code, done.out) == (code, "")
    assert snapshot() == before
