from datetime import date, datetime, timedelta, timezone

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import featsmith as fs
from featsmith.errors import FeatsmithError
from featsmith.table import frames
from featsmith.table.convert import convert
from featsmith.table.infer import infer_fields
from featsmith.table.schema import Field
from featsmith.table.values import value_reader


def at(hours):
    return datetime(2025, 3, 29, 9, tzinfo=timezone(timedelta(hours=hours)))


@pytest.mark.parametrize(
    ("column", "kind", "expected"),
    [
        (pd.Series([1, "2.5", None, np.nan, pd.NA, np.inf], dtype=object), "number", [1, 2.5, *[None] * 4]),
        (pd.Series([3, None], dtype="Int64"), "number", [3, None]),
        (pd.Series([100, -3], dtype="int8"), "number", [100, -3]),
        (pd.Series([1.5, 2], dtype="float16"), "number", [1.5, 2]),
        (pd.Series([2.0, np.nan], dtype="Sparse[float]"), "number", [2, None]),
        (pd.Series([True, None], dtype="boolean"), "flag", [1, None]),
        (pd.Series([True, np.nan, False]), "flag", [1, None, 0]),
        (pd.Series([10**19 * 3, 1], dtype=object), "category", ["30000000000000000000", "1"]),
        (pd.Series([2.0, None, 1.0], dtype="category"), "category", ["2", None, "1"]),
        (pd.Series(pd.Categorical(["S", None], ["S", "L"], ordered=True)), "ordered", ["S", None]),
        (pd.Series(["a", None], dtype="string"), "category", ["a", None]),
        (pd.Series(pd.to_timedelta(["1min", None])), "number", [60, None]),
        (pd.Series(pd.to_datetime(["2025-01-02", None])), "time", [datetime(2025, 1, 2), None]),
        (pd.Series([at(-3.5), None]), "time", [datetime(2025, 3, 29, 9), None]),
        (pd.Series([at(1), at(2)]), "time", [datetime(2025, 3, 29, 9)] * 2),
        (
            pd.Series([date(2025, 1, 1), datetime(2025, 1, 1, 5)]),
            "time",
            [datetime(2025, 1, 1), datetime(2025, 1, 1, 5)],
        ),
    ],
)
def test_pandas_columns(column, kind, expected):
    frame = frames.to_polars(column.to_frame("x"))
    (field,) = infer_fields(frame)
    assert field.kind == kind
    assert convert(frame["x"], field).to_list() == expected
    assert [value_reader(field)(value) for value in column.array] == expected


def test_a_fixed_offset_keeps_its_instant():
    series = frames.to_series("x", pd.Series([at(5.5)]))
    assert convert(series, Field("x", "time", timezone="UTC"))[0] == at(5.5)


@pytest.mark.parametrize("rows", [0, 3, 100_000])
def test_pandas_round_trip_keeps_order_and_index_and_shares_nothing(rows):
    values = np.arange(rows * 6.0).reshape(rows, 6)
    table = pd.DataFrame(values, columns=list("abcdef"), index=np.arange(rows)[::-1] // 2)
    table.insert(2, "flag", np.ones(rows, np.int8))
    table.insert(4, "count", np.arange(rows))
    before = table.copy()
    result = frames.like(frames.to_polars(table), table)
    pd.testing.assert_frame_equal(result, table)
    result.iloc[:, :] = 7
    pd.testing.assert_frame_equal(table, before)


class Twice(fs.Step):
    """Two more names for the first column."""

    def learn(self, columns, context):
        yield from (fs.Feature(name, columns[0].value) for name in ("once", "again"))


@pytest.mark.parametrize("steps", [[fs.Log()], [fs.Interact(), fs.FlagMissing()], [fs.Scale(), Twice()]])
def test_long_pandas_features_can_be_written_to_without_changing_anything_else(steps):
    table = pd.DataFrame(np.random.default_rng(0).random((60_000, 3)), columns=list("abc"), index=range(60_000, 0, -1))
    table.iloc[::7, 0] = np.nan
    before, recipe = table.copy(), fs.Recipe(steps)
    expected = recipe.fit_transform(pl.from_pandas(table)).to_pandas().set_axis(table.index)
    for run in (recipe.fit_transform, recipe.transform, recipe.transform):
        result = run(table)
        for position in range(result.shape[1]):
            pd.testing.assert_frame_equal(result.iloc[:, position:], expected.iloc[:, position:])
            result.iloc[:9, position] = 7
    pd.testing.assert_frame_equal(table, before)


@pytest.mark.parametrize("make", [pd.DataFrame, pa.table, dict])
def test_only_needed_columns_are_converted(make):
    table = make({"a": [1, 2], "b": ["x", "y"]})
    assert frames.to_polars(table, ["b"]).to_dict(as_series=False) == {"b": ["x", "y"]}
    assert frames.to_polars(table, []).shape == (2, 0)


@pytest.mark.parametrize("order", "CF")
def test_arrays(order):
    array = np.arange(600.0).reshape(200, 3).copy(order)
    result = frames.like(frames.to_polars(array), array)
    np.testing.assert_array_equal(result, array)
    assert result.flags.writeable and not np.shares_memory(result, array)


def test_masked_values_are_missing():
    series = frames.to_polars(np.ma.masked_equal([[1], [9]], 9))["x0"]
    assert convert(series, Field("x0", "number")).to_list() == [1, None]


def test_an_ordered_arrow_dictionary_is_ordered():
    column = pa.DictionaryArray.from_arrays([1, None], ["S", "L"], ordered=True)
    series = frames.to_polars(pa.table({"x": column}))["x"]
    assert (series.dtype, series.to_list()) == (pl.Enum(["S", "L"]), ["L", None])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "'a' appears more than once"),
        ({"a": 1}, "transform_one"),
        ({"a": [1], "b": [1, 2]}, "differ in length"),
        ("rows.csv", "fs.read"),
        (np.ones((2, 2), complex), "Complex"),
    ],
)
def test_refusals(table, message):
    with pytest.raises(FeatsmithError, match=message):
        frames.to_polars(table)


def test_a_number_beside_text_keeps_its_value_whatever_the_decimal_mark():
    table = frames.to_polars(pd.DataFrame({"a": [1.234, "2,5", None], "b": [1.234, "n/a", 2.345]}))
    read = [convert(series, field).to_list() for series, field in zip(table, infer_fields(table), strict=True)]
    assert read == [[1.234, 2.5, None], [1.234, None, 2.345]]
    assert frames.to_series("code", [1.234, "V45"]).to_list() == ["1.234", "V45"]


def test_a_pandas_index_is_no_column_of_an_arrow_table():
    assert frames.to_polars(pa.Table.from_pandas(pd.DataFrame({"a": [1, 2, 3]}, index=[7, 2, 4]))).columns == ["a"]


@pytest.mark.parametrize("series", [pd.Series, pl.Series])
def test_a_series_is_a_table_of_one_column(series):
    assert frames.to_polars(series([1, 2]).rename("a")).to_dict(as_series=False) == {"a": [1, 2]}
    assert frames.to_polars(series([1, 2])).columns == ["x0"]


def test_a_table_of_another_library_is_refused_with_the_remedy():
    with pytest.raises(FeatsmithError, match="Convert it to pandas, Polars or Arrow"):
        frames.to_polars(duckdb.sql("select 1 as a"))
