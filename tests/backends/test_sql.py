"""The queries themselves: names, limits, joins and refusals."""

import sqlite3

import numpy as np
import polars as pl
import pytest
import sqlglot

import featsmith as fs
from featsmith.backends.sql.compiler import to_sql
from featsmith.backends.sql.dialects import BY_NAME
from featsmith.backends.sql.support import DIALECTS, runs_in
from featsmith.formula.functions import bucket, coalesce, interpolate, is_in, lookup, weighted_sum, where
from featsmith.formula.nodes import Column, call
from featsmith.table.schema import Field
from tests.backends.engines import assert_agrees
from tests.backends.programs import FIELDS, hard_rows, program_of
from tests.steps.cases import CASES

A, B, LEVEL = Column("a"), Column("b"), Column("level")
SIMPLE = program_of(FIELDS[:1], {"twice": A * 2})


def big_lookup(size, salt=0):
    levels = ["a", None, *(f"level {index}" for index in range(size - 2))]
    return lookup([LEVEL, B], [levels, [None, 1.0] * (size // 2)], [float(n + salt) for n in range(size)], -1.0)


def test_awkward_names_and_levels_stay_text(database):
    names = ['"; DROP TABLE x --', "select", "a.b", "back`tick", "é" * 31, "{0}", "inputs", "t", "stage_1", "%s"]
    if database.name == "postgres":
        names.pop()  # The test's own INSERT would take it for a placeholder.
    levels = [
        "'; DROP TABLE x --",
        "\\'",
        "${spark.app.name}",
        "{{ env_var('HOME') }}",
        "{% x %}",
        "two\n  lines",
        "😀",
    ]
    levels += ["nul\0"] * (database.name in ("duckdb", "spark")) + [" WHEN END " * 20 + "x", "CASE \\n WHEN ' END"]
    frame = pl.DataFrame(dict.fromkeys(names, levels)).select(pl.all().str.strip_chars())
    keys = frame.to_series().to_list()
    formulas = {f"in_{index}": is_in(Column(name), [keys[index % len(keys)]]) for index, name in enumerate(names)}
    formulas["short"] = lookup([Column(names[0])], [keys], keys[::-1])
    formulas["long"] = lookup([Column(names[0])], [keys + list("abcdefghijklmnop")], keys[::-1] + ["x"] * 16)
    program = program_of([Field(name, "category") for name in names], formulas, [*formulas, *names])
    assert_agrees(database, program, frame)
    query = to_sql(program, database.name, "rows")
    assert not any(mark in query for mark in ("{{", "{%", "${"))
    assert len(sqlglot.parse(query, database.name)) == 1


def test_a_long_chain_is_neither_inlined_nor_exponential(database):
    def chain(length):
        formulas, value = {}, A
        for index in range(length):
            formulas[f"v{index}"] = where(value > index, value - 1, coalesce(value + 1, value))
            value = Column(f"v{index}")
        return program_of(FIELDS[:1], formulas, [value.id])

    assert len(to_sql(chain(120), database.name, "rows")) < 2.3 * len(to_sql(chain(60), database.name, "rows"))
    assert ("maxIterations" in to_sql(chain(60), database.name, "rows")) == (database.name == "spark")
    assert_agrees(database, chain(29 if database.name == "spark" else 120), hard_rows(29))


def test_the_deepest_formula(quick_database):
    value = A
    for index in range(50):
        value = call("least", value, B + index) * 1.5
    assert_agrees(quick_database, program_of(FIELDS[:2], {"deep": value}), hard_rows(29))


def test_long_tables_and_sums(quick_database):
    edges = np.linspace(-10, 800, 1_200).tolist()
    formulas = {
        "bucketed": bucket(A, edges, [float(index) for index in range(1_201)]),
        "line": interpolate(A, edges[::4], np.sqrt(np.arange(1.0, 301)).tolist()),
        "listed": is_in(A, [0.0, *edges]),
        "found": big_lookup(2_000),
        "total": weighted_sum([call("sign", A)] * 1_100, [0.5] * 1_100),
        "first": coalesce(*[where(200 - n < A, n, None) for n in range(200)]),
    }
    formulas |= {f"joined_{n}": lookup([A], [[float(n + k) for k in range(20)]], [0.5] * 20) for n in range(70)}
    assert_agrees(quick_database, program_of(FIELDS, formulas), hard_rows(90))


def test_look_ups_with_the_same_keys_share_a_join():
    query = to_sql(program_of(FIELDS, {"one": big_lookup(100), "two": big_lookup(100, 1)}), "duckdb", "rows")
    assert query.count("LEFT JOIN") == 1


def test_a_join_on_keys_that_may_be_missing_is_no_nested_loop(database):
    table = "planned"
    database.load(table, hard_rows(3_000))
    query = to_sql(program_of(FIELDS, {"found": big_lookup(2_000)}), database.name, table)
    prefix, wanted = {
        "duckdb": ("EXPLAIN (FORMAT JSON)", "HASH_JOIN"),
        "postgres": ("EXPLAIN", "Hash Cond"),
        "sqlite": ("EXPLAIN QUERY PLAN", "AUTOMATIC COVERING INDEX"),
        "spark": ("EXPLAIN", "HashJoin"),
    }[database.name]
    assert wanted in str(database.run(f"{prefix} {query}"))


@pytest.mark.parametrize("name", ["postgres", "sqlite"])
def test_the_widest_recipe_and_one_too_wide(name, request):
    engine, most = request.getfixturevalue(name), BY_NAME[name].most_columns

    def wide(width):
        filled = {f"filled_{n}": coalesce(A, n) for n in range(width)}
        halved = {f"halved_{n}": Column(f"filled_{n}") - 0.5 for n in range(width)}
        final = {f"final_{n}": abs(Column(f"halved_{n}")) for n in range(width)}
        return program_of(FIELDS[:1], filled | halved | final, list(final))

    assert_agrees(engine, wide(most - 1), pl.DataFrame({"a": [1.0, None]}))
    with pytest.raises(fs.FeatsmithError, match=f"allows {most:,} columns"):
        to_sql(wide(most + 1), name, "rows")


def test_a_view_over_a_table_in_a_schema(quick_database):
    run = quick_database.connection.execute
    run("ATTACH ':memory:' AS sales" if quick_database.name == "sqlite" else "CREATE SCHEMA sales")
    run('CREATE TABLE sales."inputs" AS SELECT 7 AS id, 2 AS a')
    run('CREATE TABLE sales."Odd. name" AS SELECT 8 AS id, 3 AS a')
    run(f"CREATE TEMP VIEW features AS {to_sql(SIMPLE, quick_database.name, 'Sales.Inputs', ['id'])}")
    assert quick_database.run("SELECT * FROM features") == [{"id": 7, "twice": 4.0}]
    assert quick_database.run(to_sql(SIMPLE, quick_database.name, 'sales."Odd. name"')) == [{"twice": 6.0}]


@pytest.mark.parametrize(
    ("field", "value"),
    [(Field("a", "number"), "late"), (Field("a", "flag"), "maybe"), (Field("a", "time"), "03/02/2025")],
    ids=["number", "flag", "time"],
)
def test_an_unreadable_value_stops_the_query(quick_database, field, value):
    with pytest.raises(Exception, match=value):
        quick_database.features(program_of([field], {}), pl.DataFrame({"a": [value]}))


def test_sqlite_does_not_take_an_absent_column_for_a_string(sqlite):
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        sqlite.features(SIMPLE, pl.DataFrame({"other": [1]}))


def test_constants_reach_each_engine_exactly(quick_database):
    random = np.random.default_rng(0)
    values = [*random.normal(size=3_000).tolist(), *np.unique(random.random(3_000).round(7)).tolist()]
    program = program_of(FIELDS[:1], {"found": lookup([A], [values], [1.0] * len(values), 0.0)})
    assert {row["found"] for row in quick_database.features(program, pl.DataFrame({"a": values}))} == {1.0}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_step_that_sql_cannot_express_is_refused_by_name(dialect):
    fitted = CASES["BagOfWords"].fitted().fitted_
    assert not runs_in(dialect, fitted.program)
    with pytest.raises(fs.FeatsmithError, match=f"BagOfWords needs .* portable='{dialect}'"):
        fitted.to_sql(dialect, table="rows")


def test_sqlite_refuses_time_zones():
    program = program_of([Field("at", "time", timezone="Europe/Oslo")], {})
    assert [runs_in(dialect, program) for dialect in DIALECTS] == [True, True, False, True]
    assert not runs_in("sqlite", call("wall_clock", Column("at"), zone="Asia/Tokyo"))
    with pytest.raises(fs.FeatsmithError, match="'at' needs the time zone Europe/Oslo"):
        to_sql(program, "sqlite", "rows")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("postgresql", "rows"), "Did you mean 'postgres'"),
        (("duckdb", ""), "not a table's name"),
        (("duckdb", "a..b"), "not a table's name"),
        (("duckdb", "rows", ["twice"]), "a feature has that name"),
        (("duckdb", "rows", ["TWICE"]), "only in case"),
        (("spark", "rows", ["${x}"]), "cannot spell"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(fs.FeatsmithError, match=message):
        to_sql(SIMPLE, *arguments)
