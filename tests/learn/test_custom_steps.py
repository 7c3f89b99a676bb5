"""A user's own step, as the manual writes it."""

import re
from pathlib import Path

import duckdb
import polars as pl
import pytest

import featsmith as fs

PAGE = Path(__file__).parents[2] / "docs" / "custom-steps.md"


def test_the_manuals_steps_refit_from_a_file_and_run_in_sql(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = {"__name__": __name__}
    for block in re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
        exec(block, page)
    fs.Recipe([page["Excess"](share=0.5), page["Share"]()]).fit(page["table"]).save("both.json")
    traffic = pl.DataFrame({"bytes": [2, None, 4, 9], "user": ["x", "x", None, "x"]})
    refitted = fs.Recipe.from_file("both.json").fit(traffic)
    expected = [(2, 0.75, 0), (None, 0.75, 0), (4, 0.25, 0), (9, 0.75, 5)]
    assert refitted.transform(traffic).rows() == expected
    with duckdb.connect() as database:
        database.register("traffic", traffic)
        assert database.sql(refitted.to_sql("duckdb", table="traffic")).fetchall() == expected


def test_a_users_step_does_not_take_the_place_of_a_built_in_one_of_its_name(tmp_path):
    table = pl.DataFrame({"x": [2, 3]})
    fs.Log().fit(table).save(tmp_path / "recipe.json")

    class Log(fs.Step):
        pass

    assert type(fs.Recipe.from_file(tmp_path / "recipe.json").steps[0]) is fs.Log


@pytest.mark.parametrize(
    ("learn", "message"),
    [
        (lambda self, columns, context: [context.target], "set `supervised = True`"),
        (lambda self, columns, context: [columns[0].value], "must yield fs.Feature"),
        (lambda self, columns, context: [fs.Feature("x", columns[0].value + "a")], "add cannot take a string"),
    ],
)
def test_a_mistake_in_a_users_step_is_named(learn, message):
    step = type("Mine", (fs.Step,), {"learn": learn})()
    with pytest.raises(fs.FeatsmithError, match=f"Mine: .*{message}"):
        step.fit(pl.DataFrame({"x": [2, 3], "y": [0, 1]}), "y")
