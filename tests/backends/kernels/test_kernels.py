"""What every kernel owes: one answer by any route, and a refusal of damaged parameters at load."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import featsmith as fs
from featsmith.backends.kernels import batches, build_kernel
from featsmith.backends.kernels.embedding import Embedding, grams_of
from featsmith.backends.kernels.tokens import tally_words
from featsmith.backends.kernels.words import words_of
from featsmith.formula.kernel_operations import KERNEL_OPERATIONS
from featsmith.formula.nodes import Call, walk
from featsmith.learn.context import FitContext
from featsmith.learn.training import training_table

RANDOM = np.random.default_rng(0)
STRINGS = ["10.0.0.1", "2001:db8::1", "::ffff:8.8.8.8", "Red car, RED bus", "größe 42 bus", "?!", "car", None]
TABLE = pl.DataFrame(
    {
        "s": pl.Series(STRINGS * 5),
        "a": pl.Series(RANDOM.normal(size=40)).scatter([1, 5], None),
        "b": pl.Series(RANDOM.integers(0, 5, 40), dtype=pl.Float64).scatter([5, 9], None),
        "y": RANDOM.normal(size=40),
    }
)
ON_STRINGS = [
    fs.IpParts("s"), fs.TextStats("s"), fs.BagOfWords("s", weighting="tfidf"), fs.EmbedText("s", components=3),
]  # fmt: skip
STEPS = [*ON_STRINGS, fs.NeighbourTarget(["a", "b"], k=[1, 3]), fs.KnnImpute(["a", "b"])]


@pytest.fixture(scope="module")
def calls():
    context = FitContext(training_table(TABLE, "y", kinds={"s": "category"}))
    for step in STEPS:
        context.run(step.unfitted())
    formulas = [assignment.formula for assignment in context.assignments] + list(context.training.values())
    return {node.op: node for formula in formulas for node in walk(formula) if isinstance(node, Call)}


@pytest.fixture(scope="module")
def recipe():
    return fs.Recipe(STEPS).fit(TABLE, "y")


def assert_one_equals_batch(kernel, *columns):
    with pytest.MonkeyPatch.context() as patch:
        # Few strings are done row by row, which would compare `one` with itself.
        patch.setattr(batches, "FEW", -1)
        found = kernel.batch(*columns).to_list()
    assert kernel.batch(*columns).to_list() == found
    for row, values in zip(found, zip(*columns, strict=True), strict=True):
        expected = kernel.one(*values)
        if isinstance(row, dict):
            assert list(row.values()) == pytest.approx(list(expected), abs=1e-12)
        else:
            assert row == expected


@pytest.mark.parametrize("op", KERNEL_OPERATIONS)
@pytest.mark.parametrize("rows", [0, 1, 8, 40])
def test_one_equals_batch(calls, op, rows):
    kernel, table = build_kernel(calls[op]), TABLE.head(rows)
    if KERNEL_OPERATIONS[op].takes == ("string",):
        for dtype in (pl.String, pl.Categorical, pl.Enum(STRINGS[:-1])):
            assert_one_equals_batch(kernel, table["s"].cast(dtype))
        assert_one_equals_batch(kernel, table["s"].clear(rows))
    else:
        folds = [pl.Series(np.arange(rows) % 7.0)] * op.endswith("in_fold")
        assert_one_equals_batch(kernel, *folds, table["a"], table["b"])


@given(st.lists(st.text() | st.text("0123456789.:fF") | st.ip_addresses().map(str), max_size=8))
def test_any_strings_give_one_answer(calls, strings):
    for op in ("ip_facts", "ip_subnet", "text_stats", "word_counts", "embed_text"):
        assert_one_equals_batch(build_kernel(calls[op]), pl.Series(strings, dtype=pl.String))


def test_the_compiled_scan_finds_the_words_of_every_character():
    characters = [chr(code) for code in [*range(0x3000), *range(0x1F600, 0x1F610)]]
    strings = [f"{character} a{character}b {character * 2} AB ab" for character in characters] + [""]

    def listed(part, tally):
        return {(part.start + s, tally.words[w]): n for s, w, n in zip(*(a.tolist() for a in tally[1:]), strict=True)}

    found = {key: count for part in tally_words(pl.Series(strings), listed) for key, count in part.items()}
    assert found == {(i, w): words_of(text).count(w) for i, text in enumerate(strings) for w in words_of(text)}


def test_pieces_streams_and_threads_change_nothing(recipe, monkeypatch):
    table = TABLE.with_columns(pl.col("s") + pl.Series(["", " 1", " 22", " 333", " 4444"]).gather(np.arange(40) // 8))
    expected = recipe.transform(table)
    monkeypatch.setattr(batches, "_BYTES_PER_PIECE", 50)
    assert_frame_equal(recipe.transform(table.lazy()).collect(engine="streaming"), expected)
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(recipe.transform, [table] * 4):
            assert_frame_equal(found, expected)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(STRINGS[:-1])])
def test_repeated_strings_get_what_each_gets_alone(dtype):
    fitted, repeats = fs.Recipe(ON_STRINGS).fit(TABLE.select("s")), np.arange(2_000) % len(STRINGS)
    distinct = pl.DataFrame({"s": pl.Series(STRINGS, dtype=dtype)})
    assert_frame_equal(fitted.transform(distinct[repeats]), fitted.transform(distinct)[repeats], check_exact=True)


def test_the_compiled_embedding_finds_the_grams_of_every_character():
    characters = [chr(code) for code in [*range(0x3100), 0x1F600, 0x10FFFF]]
    strings = [f"{each} a{each}b {each * 3}\u0391\u03a3" for each in characters] + ["", "ab" * 6_000]
    learnt = {gram for text in strings[::3] + strings[-4:] for word in text.lower().split() for gram in grams_of(word)}
    # An edited file may hold grams that no word has.
    grams = [*sorted(learnt), "a b", "  a", "b  ", "\ta\t", "ab", "ababa"]
    kernel = Embedding(grams, RANDOM.uniform(1, 3, len(grams)), RANDOM.normal(size=(2, len(grams))))
    assert_one_equals_batch(kernel, pl.Series(strings))
    assert not any(map(str.isspace, map(chr, range(0x3001, 0x110000))))


def test_dropped_entries_are_not_stored(recipe, tmp_path):
    kept = ["s_red", "s_bus", "s_embed_2", "b"]
    fs.Recipe([*STEPS, fs.Keep(kept)]).fit(TABLE, "y").save(tmp_path / "recipe.json")
    narrow, new = fs.load(tmp_path / "recipe.json"), TABLE.head(20)
    assert_frame_equal(narrow.transform(new), recipe.transform(new).select(kept), check_column_order=False)
    vectors = [a.formula for a in narrow.program.assignments if a.formula.op in KERNEL_OPERATIONS]
    assert [KERNEL_OPERATIONS[node.op].width(node.params) for node in vectors] == [2, 1, 1]


@pytest.mark.parametrize(
    ("op", "name", "damage"),
    [
        ("ip_subnet", "bits", lambda _: 7),
        ("ip_subnet", "version", lambda _: 5),
        ("word_counts", "words", lambda words: [words[0]] * len(words)),
        ("word_counts", "idf", lambda idf: idf[1:]),
        ("word_counts", "idf", lambda idf: [0] * len(idf)),
        ("word_counts", "wanted", lambda wanted: [10**12, *wanted[1:]]),
        ("word_counts", "wanted", lambda wanted: wanted[:1]),
        ("embed_text", "grams", lambda grams: grams[1:]),
        ("embed_text", "components", lambda rows: [row[1:] for row in rows]),
        ("embed_text", "components", lambda rows: [[1e308] * len(row) for row in rows]),
        ("neighbour_means", "points", lambda points: points[1:]),
        ("neighbour_means", "points", lambda points: [[None, *axis[1:]] for axis in points]),
        ("neighbour_means", "scales", lambda _: [0, 1]),
        ("neighbour_means", "rows", lambda rows: [0] * len(rows)),
        ("neighbour_means", "rows", lambda rows: [2**62] * len(rows)),
        ("neighbour_means", "means", lambda means: [means[0][1:]]),
        ("neighbour_means", "ks", lambda ks: ks[::-1]),
        ("neighbour_means", "ks", lambda _: [1, 10**30]),
        ("fill_from_neighbours", "donors", lambda donors: [donors[0], donors[1][1:]]),
        ("fill_from_neighbours", "k", lambda _: 0),
        ("fill_from_neighbours", "wanted", lambda _: [0, -1]),
    ],
)
def test_damaged_parameters_are_refused_at_load(recipe, tmp_path, op, name, damage):
    recipe.save(path := tmp_path / "recipe.json")

    def spoil(node):
        if node.get("op") == op:
            node["params"][name] = damage(node["params"][name])
        return node

    path.write_text(json.dumps(json.loads(path.read_text(), object_hook=spoil)))
    with pytest.raises(fs.FeatsmithError, match="damaged"):
        fs.load(path)


def test_one_record_of_text_needs_no_array_library(tmp_path):
    fs.Recipe(ON_STRINGS[:3]).fit(TABLE.select("s")).save(path := tmp_path / "recipe.json")
    script = (
        "import sys, featsmith as fs; features = fs.load(sys.argv[1]).transform_one({'s': '10.0.0.1'});"
        "print(features['s_net8'], {'numpy', 'polars'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True).strip() == "10.0.0.0/8 set()"
