"""Columns read as their kind: the one place where a frame's values enter.

Numbers come out as Float64, flags as Int8 and times as Datetime("us"). Ordered categories are Enum, and the other
strings are String, Categorical or Enum. NaN and the infinities become null.
"""

from collections.abc import Sequence
from functools import partial
from typing import TypeVar

import polars as pl

from featsmith.errors import FeatsmithError
from featsmith.table.schema import Field, Variable
from featsmith.table.values import MISSING_MARKS, as_text

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)


def dtype_of(field: Field) -> pl.DataType:
    if field.kind == "time":
        return pl.Datetime("us", field.timezone)
    if field.levels is not None:
        return pl.Enum(field.levels)
    return {"number": pl.Float64(), "flag": pl.Int8()}.get(field.kind, pl.String())


def convert_frame(frame: Frame, inputs: Sequence[Variable], carry: Sequence[str] = ()) -> Frame:
    """The `inputs`, found by name, converted, and labelled by id. The columns of `carry` come along untouched."""
    names = frame.columns if isinstance(frame, pl.DataFrame) else frame.collect_schema().names()
    position = {name: index for index, name in enumerate(names)}
    if absent := [variable.name for variable in inputs if variable.name not in position]:
        raise FeatsmithError(f"The recipe needs the column(s) {', '.join(map(repr, absent))}, which the table lacks.")
    if isinstance(frame, pl.DataFrame):
        columns = frame.get_columns()
        converted = [convert(columns[position[v.name]], v.field).alias(v.id) for v in inputs]
        return pl.DataFrame(converted + [columns[position[name]] for name in carry], height=frame.height)
    return frame.select(
        *(
            pl.nth(position[v.name])
            .map_batches(partial(_convert_batch, field=v.field), dtype_of(v.field), is_elementwise=True)
            .alias(v.id)
            for v in inputs
        ),
        *(pl.nth(position[name]) for name in carry),
    )


def _convert_batch(series: pl.Series, field: Field) -> pl.Series:
    return convert(series, field).cast(dtype_of(field))


def convert(series: pl.Series, field: Field) -> pl.Series:
    """One column as its kind. A value that cannot be read is an error that names it."""
    if field.kind in ("number", "flag"):
        numbers = _numbers(series, field)
        return numbers if field.kind == "number" else (numbers != 0).cast(pl.Int8)
    if field.kind == "time":
        if series.dtype == pl.String:
            series = series.str.to_datetime(field.date_format)
        if field.timezone and getattr(series.dtype, "time_zone", None):
            return series.dt.convert_time_zone(field.timezone).dt.cast_time_unit("us")
        if getattr(series.dtype, "time_zone", None):
            series = series.dt.replace_time_zone(None)
        return series.cast(pl.Datetime("us")).dt.replace_time_zone(field.timezone)
    if not isinstance(series.dtype, pl.String | pl.Categorical | pl.Enum):
        series = pl.Series([as_text(value) for value in series], dtype=pl.String)
    return series if field.levels is None else series.cast(pl.String).cast(dtype_of(field), strict=False)


def _numbers(series: pl.Series, field: Field) -> pl.Series:
    if isinstance(series.dtype, pl.String | pl.Categorical | pl.Enum):
        text = series.cast(pl.String).str.strip_chars()
        series = text.cast(pl.Float64, strict=False)
        unread = series.is_null() & ~text.str.to_lowercase().is_in(list(MISSING_MARKS))
        if unread.any():
            row = unread.arg_true()[0]
            raise FeatsmithError(f"Column {field.name!r} holds numbers, but row {row + 1} has {text[row]!r}.")
    numbers = series.cast(pl.Float64)
    total = float(numbers.sum())
    return numbers if total - total == 0 else numbers.set(~numbers.is_finite().fill_null(True), None)
