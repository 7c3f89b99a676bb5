import inspect
import json
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import get_args

import polars as pl
import pytest
from typer.main import get_command

import featsmith as fs
from featsmith.backends.sql.support import DialectName
from featsmith.cli import options as cli_options
from featsmith.cli.commands import Dialect, app
from featsmith.cli.spelling import with_flags
from featsmith.evaluate.experiment import Options
from featsmith.fitted.file import Task
from featsmith.learn.models import ModelName

COMMANDS = get_command(app).commands


def options_of(function):
    return {name for name, p in inspect.signature(function).parameters.items() if p.kind is p.KEYWORD_ONLY}


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("fit", options_of(fs.read) | options_of(fs.discover)),
        ("compare", options_of(fs.read) | Options.__annotations__.keys()),
        ("profile", options_of(fs.read) | options_of(fs.profile)),
        ("apply", options_of(fs.read) - {"like"}),
    ],
)
def test_every_option_of_the_library_is_a_flag(command, options):
    flags = {flag for parameter in COMMANDS[command].params for flag in parameter.opts}
    assert {f"--{option.replace('_', '-')}" for option in options} <= flags


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples_that_parse(run, name):
    assert "Examples" in run(f"{name} --help").out
    for example in COMMANDS[name].epilog.splitlines()[1:]:
        _, command, *words = shlex.split(example.partition(">")[0])
        assert COMMANDS[command].make_context(command, words).params


def test_the_choices_are_the_librarys():
    """They are spelt out again, since importing them would slow the help."""
    assert get_args(cli_options.Model)[0] == ModelName
    assert get_args(cli_options.Task)[0] == Task | None
    assert Dialect == DialectName


def test_version(run):
    assert run("--version").out == f"featsmith {fs.__version__}\n"


@pytest.mark.parametrize(
    "flags", ["", "-t sold --kinds shop", "-t sold --missing 0 --missing price=1", "--modle trees"]
)
def test_bad_arguments_exit_with_2(run, flags):
    done = run(f"fit shops.csv {flags}")
    assert (done.code, done.out) == (2, "")


def test_the_demo_says_that_it_is_simulated_and_its_next_commands_work(run):
    done = run("demo")
    assert "simulated" in done.err and "untouched rows" in " ".join(done.out.split())
    suggested = [line.removeprefix("  featsmith ") for line in done.err.splitlines() if line.startswith("  featsmith ")]
    assert [run(words).code for words in suggested] == [0, 0, 0]
    assert pl.read_csv("features.csv").height == 500


def test_compare_gives_the_librarys_scores_and_tells_namesakes_apart(run, shops):
    Path("b").mkdir()
    shutil.copy("mine.json", "b")
    done = run("compare shops.csv -t sold --drop id mine.json b/mine.json --model linear --cv 3 --repeats 1 --json")
    scores = json.loads(done.out)["fold_scores"]
    assert list(scores) == ["baseline", "mine.json", str(Path("b/mine.json"))]
    expected = fs.compare(fs.Recipe.from_file("mine.json"), shops.drop("id"), "sold", model="linear", cv=3, repeats=1)
    assert scores["mine.json"] == pytest.approx(expected.scores("recipe"))


def test_compare_gives_each_recipe_only_its_own_columns(run, shops):
    fs.Recipe([fs.Scale()]).fit(shops["price", "sold"], "sold").save("small.json")
    rows = json.loads(run("compare shops.csv -t sold mine.json small.json --model linear --repeats 1 --json").out)[
        "rows"
    ]
    assert [sorted(row["sources"]) for row in rows] == [["price", "shop"], ["price", "shop"], ["price"]]


def test_profile_writes_a_page_only_where_asked(run, snapshot):
    before = snapshot()
    assert json.loads(run("profile shops.csv --json").out)["rows"] == 300
    assert run("profile shops.csv --out shops.csv").refused("overwrite the input")
    assert run("profile shops.csv --out new.csv").refused(".html")
    assert snapshot() == before
    assert "to predict 'sold'" in run("profile shops.csv -t sold --out p.html").out
    assert Path("p.html").read_text("utf-8").lower().startswith("<!doctype html")


def test_ordered_levels_and_a_tab_can_be_typed(run):
    Path("sizes.txt").write_text("size\tn\nS\t1\nL\t2\nM\t3\n")
    columns = json.loads(run("profile sizes.txt --separator tab --kinds size=S,M,L --json").out)["columns"]
    assert columns[0]["kind"] == "ordered"


def test_like_reads_columns_as_a_recipe_does(run, shops):
    fs.Recipe(kinds={"price": "category"}).fit(shops["price", "sold"], "sold").save("labels.json")
    columns = json.loads(run("profile shops.csv --like labels.json --json").out)["columns"]
    assert columns[2]["kind"] == "category"


def test_show_as_text_as_data_and_as_python(run, shops):
    assert "2 features from 2 columns, to predict 'sold' (binary)." in run("show mine.json").out
    data = json.loads(run("show mine.json --json").out)
    assert data["inputs"] == {"shop": "category", "price": "number"}
    assert data["rows"] == fs.load("mine.json").explain().to_dicts()
    pasted = eval(run("show mine.json --python").out, {"fs": fs})
    assert pasted.fit(shops.drop("id"), "sold").transform(shops[:9]).equals(fs.load("mine.json").transform(shops[:9]))


def test_sql_runs_as_printed(run):
    query = run("sql mine.json --dialect sqlite --table sales --keep id").out
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE sales AS SELECT 7 AS id, 'shop 3' AS shop, 20.5 AS price")
        row = database.execute(query).fetchone()
    assert row == pytest.approx((7, *fs.load("mine.json").transform_one({"shop": "shop 3", "price": 20.5}).values()))


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Pass day_first=True or day_first=False.", "Pass --day-first or --no-day-first."),
        ("Pass decimal='.' or decimal=','.", "Pass --decimal '.' or --decimal ','."),
        ("A row's leak. keep=['a b',\n  'c]'] keeps it.", "A row's leak. --keep 'a b' --keep 'c]' keeps it."),
        ("Fit with kinds={'x': 'category'}.", "Fit with --kinds x=category."),
        ("Leave it out with drop=.", "Leave it out with --drop."),
        ("invalid='missing' treats them so.", "--invalid missing treats them so."),
        ("Line 3 has \"time='noon'\" and 'a keep=1'.", None),
        ("Use fs.Scale(keep=True), or timezone='UTC'.", None),
        ("Use fs.Scale('x', keep=True) or Rfe(k=3, model='linear').", None),
    ],
)
def test_messages_name_flags_and_leave_other_text_alone(message, expected):
    assert with_flags(message) == (expected or message)
