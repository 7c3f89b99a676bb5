"""Columns read as their kind: the one place where a frame's values enter.

Numbers come out as Float64, flags as Int8 (Float64 if learnt from numbers) and times as Datetime("us"). Ordered
categories are Enum, and the other strings are String, Categorical or Enum. NaN and the infinities become null.

Common spellings take a vectorised short cut. The rest go to the record's reader, once for each distinct value, so
that frames and records agree.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, TypeVar

import polars as pl

from featsmith.errors import FeatsmithError
from featsmith.table import dictionary, shortcuts
from featsmith.table.headers import lacking
from featsmith.table.schema import Field, Invalid, Variable
from featsmith.table.values import (
    UNREADABLE,
    InvalidValue,
    as_text,
    cause_of,
    check_invalid,
    in_batches,
    misfit,
    missing_numbers,
    report_invalid,
    strict_reader,
    tolerates,
)
from featsmith.table.workers import each

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)

STRING_DTYPES = (pl.String, pl.Categorical, pl.Enum)
_FLOAT = pl.Float64()
DTYPES: dict[str, pl.DataType] = {"number": _FLOAT, "flag": pl.Int8(), "string": pl.String()}
# Up to this many values, Python is done before Polars has planned a query.
FEW = 256


def dtype_of(field: Field) -> pl.DataType:
    if field.kind == "time":
        return pl.Datetime("us", field.timezone)
    return DTYPES[field.value_type] if field.levels is None else pl.Enum(field.levels)


def convert_frame(
    frame: Frame, inputs: Sequence[Variable], carry: Sequence[str] = (), invalid: Invalid = "error"
) -> Frame:
    """The `inputs`, found by name, converted, and labelled by id. The columns of `carry` come along untouched."""
    check_invalid(invalid)
    names = frame.columns if isinstance(frame, pl.DataFrame) else frame.collect_schema().names()
    position = {name: index for index, name in enumerate(names)}
    if absent := [v.field.name for v in inputs if v.field.name not in position]:
        raise lacking(absent, names)
    if isinstance(frame, pl.DataFrame):
        columns = frame.get_columns()
        entered = each(lambda v: _entered(columns[position[v.field.name]], v, invalid), inputs, frame.height)
        converted = [series for series, _ in entered] + [columns[position[name]] for name in carry]
        result = pl.DataFrame(converted or None, height=frame.height)
        dictionary.note(result, {series.name: coded for series, coded in entered if coded is not None})
        return result
    dtypes = frame.collect_schema().dtypes()
    return frame.select(
        *(converting(pl.nth(position[v.name]), dtypes[position[v.name]], v.field, invalid).alias(v.id) for v in inputs),
        *(pl.nth(position[name]) for name in carry),
    )


def _entered(series: pl.Series, variable: Variable, invalid: Invalid) -> tuple[pl.Series, dictionary.Dictionary | None]:
    """A column under its id, and its codes if they were found on the way. Repeated strings are read once each."""
    field = variable.field
    plain_strings = field.kind in ("category", "address", "text") and series.dtype == pl.String
    if not plain_strings or (coded := dictionary.encode(series)) is None:
        return convert(series, field, invalid).alias(variable.id), None
    levels = convert(coded.levels, field, invalid)
    if levels.equals(coded.levels):
        return series.alias(variable.id), coded
    return levels.gather(coded.codes).alias(variable.id), None


def converting(column: pl.Expr, dtype: pl.DataType, field: Field, invalid: Invalid = "error") -> pl.Expr:
    """`convert` for a lazy frame's column of this dtype."""
    if field.value_type == "number" and not field.missing and dtype.is_numeric():
        numbers = column.cast(_FLOAT)
        return pl.when(numbers.is_finite()).then(numbers) if dtype.is_float() else numbers
    batch = partial(_convert_batch, field=field, invalid=invalid)
    return column.map_batches(batch, dtype_of(field), is_elementwise=True)


def _convert_batch(series: pl.Series, field: Field, invalid: Invalid) -> pl.Series:
    try:
        with in_batches():
            return convert(series, field, invalid).cast(dtype_of(field))
    except InvalidValue as error:
        # The position within a batch would mislead.
        raise FeatsmithError(misfit(field, error.value, "a row", error.cause)) from None


def convert(series: pl.Series, field: Field, invalid: Invalid = "error") -> pl.Series:
    """One column as its kind. A value that cannot be read is an error that names it, or else a counted gap."""
    value_type = field.value_type
    if value_type == "number":
        return _numbers(series, field, invalid)
    if value_type == "string":
        return _strings(series, field)
    if value_type != "flag":
        return _times(series, field, invalid)
    if series.dtype == pl.Boolean:
        return series.cast(pl.Int8)
    if series.dtype.is_integer() and {series.min(), series.max()} <= {0, 1}:
        return series.cast(pl.Int8)
    return _by_value(series, field, invalid)


def _numbers(series: pl.Series, field: Field, invalid: Invalid) -> pl.Series:
    dtype = type(series.dtype)
    if dtype is pl.Float64:
        numbers = series
    elif dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
        numbers = series.cast(_FLOAT)
    elif dtype is pl.Duration:
        numbers = series.dt.total_microseconds() / 1e6
    elif dtype is pl.String and len(series) > FEW:
        numbers = _completed(shortcuts.numbers(series, field.decimal), series, field, invalid)
    else:
        numbers = _by_value(series, field, invalid)
    if field.missing and (sentinels := missing_numbers(field)):
        numbers = numbers.set(numbers.is_in(sentinels).fill_null(False), None)
    if dtype is not pl.Float64 and dtype.is_integer():
        return numbers
    total: Any = numbers.sum()
    return numbers if total - total == 0 else shortcuts.finite(numbers)


def _times(series: pl.Series, field: Field, invalid: Invalid) -> pl.Series:
    if series.dtype == pl.Date or isinstance(series.dtype, pl.Datetime):
        return shortcuts.in_zone(series, field.timezone)
    if len(series) <= FEW:
        return _by_value(series, field, invalid)
    return _completed(shortcuts.times(series, field), series, field, invalid)


def _strings(series: pl.Series, field: Field) -> pl.Series:
    dtype = series.dtype
    if field.levels is not None and dtype == dtype_of(field):
        return series
    if dtype.is_integer() and len(series) > FEW and not (field.missing or field.digits or field.levels):
        return series.cast(pl.String)
    if not isinstance(dtype, STRING_DTYPES) or field.levels is not None:
        return _by_value(series, field, "error")
    suspects = set((series if len(series) <= FEW else shortcuts.untidy(series, field)).to_list())
    read = strict_reader(field)
    changes = {text: level for text in suspects if (level := read(text)) != text}
    return series.cast(pl.String).replace(changes) if changes else series


def _completed(quick: pl.Series, series: pl.Series, field: Field, invalid: Invalid) -> pl.Series:
    """`quick`, with the values that its short cut left out."""
    if quick.null_count() == series.null_count():
        return quick
    left = quick.is_null()
    return _by_value(shortcuts.where(series, pl.lit(left)), field, invalid).zip_with(left, quick)


def _by_value(series: pl.Series, field: Field, invalid: Invalid) -> pl.Series:
    """The record's reader on each distinct value."""
    plain = not (series.dtype.is_nested() or series.dtype in (pl.Object, pl.Null))
    if isinstance(series.dtype, STRING_DTYPES):
        series = series.cast(pl.String)
    elif series.dtype == pl.Float32:
        # By way of its shortest text, so that 0.1 stays 0.1.
        series = series.cast(pl.String).cast(_FLOAT)
    distinct = series.drop_nulls().unique(maintain_order=True) if plain and len(series) > FEW else series
    read, results, unread = strict_reader(field), [], []
    values = distinct.to_list()
    for position, value in enumerate(values):
        try:
            results.append(read(value))
        except UNREADABLE as error:
            if not tolerates(field, invalid, value):
                row = position if distinct is series else (series == distinct[position : position + 1]).arg_true()[0]
                failure = InvalidValue(misfit(field, value, f"row {row + 1}", cause_of(error)))
                failure.field, failure.value, failure.row, failure.cause = field, value, row, cause_of(error)
                raise failure from None
            results.append(None)
            unread.append(position)
    if unread:
        count = len(unread) if distinct is series else int(series.is_in(distinct[unread].implode()).sum())
        report_invalid(field, count, as_text(values[unread[0]]))
    converted = shortcuts.series_of(series.name, results, dtype_of(field))
    if distinct is series:
        return converted
    if distinct.is_empty():
        return converted.clear(len(series))
    return converted.gather(series.replace_strict(distinct, pl.arange(len(distinct), eager=True), default=None))
