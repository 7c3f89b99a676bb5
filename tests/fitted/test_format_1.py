"""A recipe that was saved earlier still gives the features that it gave then."""

import json

import polars as pl

import featsmith as fs
from featsmith.formula.nodes import walk
from featsmith.formula.operations import OPERATIONS
from tests.backends.engines import differences
from tests.fitted.stored_recipe import FOLDER, NEVER_STORED
from tests.steps.cases import awkward_table, labels


def test_it_gives_its_stored_output():
    fitted = fs.load(FOLDER / "recipe.json")
    cases = list(map(json.loads, (FOLDER / "expected.jsonl").read_text("utf-8").splitlines()))
    records = [case["record"] for case in cases]
    expected = pl.DataFrame([case["features"] for case in cases])
    assert differences(fitted.transform(records), expected, rounding=1e-12) == []
    assert differences(list(map(fitted.transform_one, records)), expected, rounding=1e-12) == []


def test_it_uses_every_operation():
    assignments = fs.load(FOLDER / "recipe.json").program.assignments
    used = {getattr(node, "op", None) for assignment in assignments for node in walk(assignment.formula)}
    assert OPERATIONS.keys() - used == NEVER_STORED


def test_its_steps_can_be_fitted_again():
    assert "mixed" in fs.Recipe.from_file(FOLDER / "recipe.json").fit_transform(awkward_table(), labels()).columns
