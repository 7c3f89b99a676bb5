"""The recipe file: what loads, and what is refused."""

import copy
import json
import random
import warnings

import pytest
from polars.testing import assert_frame_equal

import featsmith as fs
from featsmith.backends.sql.support import runs_in
from featsmith.fitted import file
from featsmith.formula.nodes import Column, call
from featsmith.table.schema import Field
from tests.backends.programs import program_of
from tests.steps.cases import awkward_table, labels, new_rows


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    steps = [
        fs.Keep(["amount", "city", "size", "when", "note"]),
        fs.DateParts(parts=["hour"]),
        fs.BagOfWords("note", max_words=2),
        fs.Bin("amount", bins=3, keep=True),
        fs.Quantile("amount", quantiles=4),
        fs.TargetEncode("city"),
        fs.OneHot("size"),
        fs.Scale("amount"),
    ]
    path = tmp_path_factory.mktemp("saved") / "recipe.json"
    fs.Recipe(steps, kinds={"when": Field("when", "time", timezone="UTC")}).fit(awkward_table(), labels()).save(path)
    return path


@pytest.fixture
def load_bytes(tmp_path):
    def load(raw):
        (tmp_path / "edited.json").write_bytes(raw)
        return fs.load(tmp_path / "edited.json")

    return load


def containers(data):
    if isinstance(data, dict | list) and data:
        yield data
        for part in data.values() if isinstance(data, dict) else data:
            yield from containers(part)


def first_call(data, op):
    return next(part for part in containers(data) if isinstance(part, dict) and part.get("op") == op)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_again_by_an_editor_loads(saved, load_bytes, encoding):
    # JavaScript and jq write 1.0 as 1.
    data = json.loads(
        saved.read_bytes(), parse_float=lambda text: int(text[:-2]) if text.endswith(".0") else float(text)
    )
    text = json.dumps(data, indent=4, sort_keys=True, ensure_ascii=False).replace("\n", "\r\n")
    edited, original = load_bytes(text.encode(encoding)), fs.load(saved)
    assert_frame_equal(edited.transform(new_rows()), original.transform(new_rows()), check_exact=True)
    record = new_rows().row(0, named=True)
    assert repr(edited.transform_one(record)) == repr(original.transform_one(record))


def test_saving_what_was_loaded_gives_the_same_bytes(saved, tmp_path):
    fs.load(saved).save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == saved.read_bytes()


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (b"", "it is empty"),
        (b"\x80\x04\x95pickle", "not a recipe file"),
        (b'{"a": 1}', "featsmith_format"),
        (b'{"featsmith_format": 0}', "not a recipe file"),
        (b'{"featsmith_format": 2, "new": []}', "Upgrade featsmith"),
        (b'{"featsmith_format": 1, "steps": [', "truncated"),
        (b'{"featsmith_format": 1, "options": ' + b"[" * 1_000_000, "nests more than 200"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_other_files_are_refused(load_bytes, raw, message):
    with pytest.raises(fs.FeatsmithError, match=message):
        load_bytes(raw)


def test_an_absent_or_oversized_file_is_refused(tmp_path):
    with pytest.raises(fs.FeatsmithError, match="No such file"):
        fs.load(tmp_path / "large.json")
    with (tmp_path / "large.json").open("wb") as stream:
        stream.truncate(file.MAX_BYTES + 1)
    with pytest.raises(fs.FeatsmithError, match="512 MiB"):
        fs.load(tmp_path / "large.json")


DAMAGE = {
    "past the end": lambda data: first_call(data, "pick")["params"].update(index=2),
    "no time zone 'Mars/Base'": lambda data: first_call(data, "wall_clock")["params"].update(zone="Mars/Base"),
    "never equal to 3": lambda data: first_call(data, "lookup")["params"].update(keys=[[3]], values=[1]),
    "do not fit together": lambda data: first_call(data, "bucket")["params"]["edges"].reverse(),
    "not among its levels": lambda data: first_call(data, "bucket")["params"].update(values=["a", "b", "c"]),
    "no operation 'system'": lambda data: first_call(data, "divide").update(op="system"),
    "wrong parameters": lambda data: first_call(data, "bucket")["params"].pop("values"),
    "before it is computed": lambda data: data["program"]["assignments"].reverse(),
    "appears twice": lambda data: data["program"]["outputs"].append(data["program"]["outputs"][0]),
    "is not an id": lambda data: data["program"]["inputs"][0].update(id="^.*$"),
    "inverse": lambda data: data["program"]["assignments"][-1].update(inverse={"node": "column", "id": "x0"}),
    "nests": lambda data: data.update(options={"deep": json.loads("[" * 300 + "]" * 300)}),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_parts_that_do_not_fit_are_named(saved, load_bytes, message):
    data = json.loads(saved.read_bytes())
    DAMAGE[message](data)
    with pytest.raises(fs.FeatsmithError, match=message):
        load_bytes(json.dumps(data).encode())


def test_what_could_not_be_loaded_is_not_saved(tmp_path, monkeypatch):
    def nested(depth):
        formula = Column("a")
        for _ in range(depth - 1):
            formula = call("abs", formula)
        program = program_of([Field("a", "number")], {"deep": formula})
        return fs.FittedRecipe(file.RecipeFile(featsmith_format=1, steps=(), columns=("a",), program=program))

    path = tmp_path / "recipe.json"
    nested(200).save(path)
    deepest, before = fs.load(path), path.read_bytes()
    assert deepest.transform_one({"a": -1}) == {"deep": 1} == deepest.transform([{"a": -1}])[0]
    assert deepest.to_sql("sqlite", table="t").count("ABS(") == 200 == deepest.explain()["formula"][0].count("abs") + 1
    with pytest.raises(fs.FeatsmithError, match="nests more than 200"):
        nested(201).save(path)
    monkeypatch.setattr(file, "MAX_BYTES", 100)
    with pytest.raises(fs.FeatsmithError, match="larger than a recipe file may be"):
        nested(2).save(path)
    assert [entry.read_bytes() for entry in tmp_path.iterdir()] == [before]


def test_a_fuzzed_file_runs_or_gives_a_clear_error(saved, load_bytes):
    original, draw, loaded = json.loads(saved.read_bytes()), random.Random(0), 0
    odd = [
        None,
        True,
        -1,
        0,
        2.5,
        1e308,
        10**30,
        "",
        "x0",
        "f1",
        "*",
        "number",
        "flag",
        "time",
        "ordered",
        "add",
        [],
        {},
    ]
    parts = list(containers(original["program"]))
    rows = new_rows()[7:11]
    for _ in range(1_200):
        part = draw.choice(parts)
        key, before = draw.choice(list(part) if isinstance(part, dict) else range(len(part))), copy.copy(part)
        if draw.random() < 0.15:
            del part[key]
        else:
            part[key] = draw.choice(odd) if draw.random() < 0.7 else copy.deepcopy(draw.choice(parts))
        raw = json.dumps(original).encode()
        part.clear()
        part.update(before) if isinstance(part, dict) else part.extend(before)
        try:
            fitted = load_bytes(raw[: draw.randrange(len(raw))] if draw.random() < 0.05 else raw)
            fitted.explain()
            with warnings.catch_warnings(action="ignore", category=fs.FeatsmithWarning):
                assert fitted.transform(rows).columns == list(fitted.transform_one(rows.row(0, named=True)))
            if runs_in("postgres", fitted.program):
                fitted.to_sql("postgres", table="rows")
        except fs.FeatsmithError:
            continue
        loaded += 1
    assert loaded > 50
