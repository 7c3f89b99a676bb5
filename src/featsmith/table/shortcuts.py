"""Vectorised readings of the common spellings. Each gives null where it is not sure, and never raises."""

from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from featsmith.table import dates
from featsmith.table.schema import Field
from featsmith.table.spelling import CURRENCIES, MISSING_MARKS, TWO_READINGS, bare_number, group_marks
from featsmith.table.values import as_text
from featsmith.table.workers import LONG

_SAMPLE = 1_000
# Even steps could fall in with a period of the rows.
_GOLDEN_STEPS = np.sort(np.arange(_SAMPLE) * 0.6180339887498949 % 1)
# A column is parsed once for each pattern that it holds, such as each offset from UTC, up to this many.
_MOST_PATTERNS = 8
_MICROSECONDS = range(
    *((end - dates.EPOCH) // timedelta(microseconds=1) for end in (datetime(dates.YEARS.start, 1, 1), datetime.max))
)


def where(series: pl.Series, condition: pl.Expr) -> pl.Series:
    """`series`, with null where the condition on `pl.first()` does not hold."""
    return series.to_frame().select(pl.when(condition).then(pl.first())).to_series()


def finite(numbers: pl.Series) -> pl.Series:
    """With null for NaN and the infinities."""
    if not numbers.has_nulls() and not np.isinf(values := numbers.to_numpy()).any():
        return pl.Series(numbers.name, values, nan_to_null=True)
    return where(numbers, pl.first().is_finite())


def spread(series: pl.Series) -> pl.Series:
    """About a thousand values from all over the column."""
    if len(series) < 2 * _SAMPLE:
        return series
    return series.gather((_GOLDEN_STEPS * len(series)).astype(np.uint32))


def streamed(series: pl.Series, result: pl.Expr) -> pl.Series:
    """An expression of `pl.first()`, on all cores if that is worth the half a millisecond that it takes to start."""
    if len(series) < LONG:
        return series.to_frame().select(result).to_series()
    return series.to_frame().lazy().select(result).collect(engine="streaming").to_series()


def distinct(series: pl.Series) -> pl.Series:
    return streamed(series, pl.first().unique()).cast(pl.String)


def counted(series: pl.Series) -> pl.DataFrame:
    """A short column's distinct values, in any order, and their counts. On strings it is faster than `unique`."""
    return series.alias("value").value_counts()


def untidy(series: pl.Series, field: Field) -> pl.Series:
    """The distinct strings that reading them as levels might change, and perhaps a few others."""
    if series.dtype != pl.String:
        series = distinct(series)
    elif len(series) < 2 * _SAMPLE:
        series = counted(series).to_series()
    if len(series) <= _SAMPLE:
        return series
    text = pl.first()
    length = text.str.len_bytes()
    suspect = (text.str.strip_chars().str.len_bytes() != length) | (length == 0) | text.str.ends_with(".0")
    if field.missing:
        suspect |= text.is_in([as_text(mark) for mark in field.missing])
    if field.digits:
        suspect |= length < field.digits
    return streamed(series, text.filter(suspect).unique())


def numbers(text: pl.Series, decimal: str | None) -> pl.Series:
    if decimal != ",":
        plain = text.cast(pl.Float64, strict=False)
        if 20 * (plain.null_count() - text.null_count()) <= len(text):
            return plain
    text = text.str.strip_chars()
    if decimal is not None:
        return _dressed(text, bare_number(decimal), decimal)
    plain = text.cast(pl.Float64, strict=False)
    if 2 * plain.count() > text.count():
        return plain
    # Without a known mark, a comma has two readings.
    return plain.fill_null(_dressed(text, r"[0-9]+(?:\.[0-9]*)?", "."))


def _dressed(text: pl.Series, digits: str, mark: str) -> pl.Series:
    """Numbers that may have a sign of a currency, or be a percentage."""
    valid = where(text, pl.first().str.contains(f"^[+-]?[{CURRENCIES}]?{digits}(?: ?[{CURRENCIES}%])?$"))
    dropped = [*group_marks(mark), *CURRENCIES, "%"]
    found = valid.str.replace_many([*dropped, mark], [""] * len(dropped) + ["."]).cast(pl.Float64, strict=False)
    percent = valid.str.ends_with("%")
    # By a column, since Polars would multiply by a constant's reciprocal.
    return found / (percent.cast(pl.Float64) * 99 + 1) if percent.any() else found


def times(series: pl.Series, field: Field) -> pl.Series:
    parsed = pl.Series(series.name, dtype=pl.Datetime("us", field.timezone)).clear(len(series))
    if field.date_format in dates.COUNTS:
        if series.dtype.is_numeric() or series.dtype == pl.String:
            parsed = _from_counts(series.cast(pl.Float64, strict=False), field)
    elif series.dtype == pl.String or series.dtype.is_integer():
        parsed = _from_text(series.cast(pl.String), parsed, field)
    if field.missing and (series.dtype == pl.String or series.dtype.is_numeric()):
        listed = series.cast(pl.String).str.strip_suffix(".0").is_in(field.missing)
        return where(parsed, pl.lit(~listed))
    return parsed


def _from_counts(counts: pl.Series, field: Field) -> pl.Series:
    unit, origin = dates.COUNTS[field.date_format or ""]
    micros = ((counts - origin) * unit / 1000).round() * 1000 if origin else (counts * unit).round()
    moments = _plausible(micros.cast(pl.Int64, strict=False).cast(pl.Datetime("us")))
    return in_zone(moments if origin else moments.dt.replace_time_zone("UTC"), field.timezone)


def _from_text(text: pl.Series, parsed: pl.Series, field: Field) -> pl.Series:
    day_first, tried = dates.is_day_first(field.date_format), set[str]()
    while len(tried) < _MOST_PATTERNS and text.null_count() < len(text):
        examples = (_example(value, day_first) for value in text.drop_nulls().head(50))
        pattern, offset = next((found for found in examples if found and found[0] not in tried), ("", None))
        if not pattern:
            break
        tried.add(pattern)
        parse = pl.first().str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
        moments = _plausible(streamed(text, parse.dt.replace_time_zone(None)))
        if offset is not None and field.timezone:
            moments = (moments - offset).dt.replace_time_zone("UTC")
        moments = in_zone(moments, field.timezone)
        if len(tried) == 1 and moments.null_count() == text.null_count():
            return moments
        parsed, text = moments.zip_with(moments.is_not_null(), parsed), where(text, pl.lit(moments.is_null()))
    return parsed


def _example(text: str, day_first: bool | None) -> tuple[str, timedelta | None] | None:
    """The pattern and offset of a date, if Polars reads every value of that pattern as the record's reader does."""
    found = dates.match_date(text)
    if found is None:
        return None
    part = found.groupdict().get
    if not (part("day") or (part("first") and day_first is not None)) or "," in (part("fraction") or ""):
        return None
    try:
        return dates.pattern_of(found, day_first), dates.parse_date(text, day_first).utcoffset()
    except ValueError:
        return None


def _plausible(moments: pl.Series) -> pl.Series:
    """Polars takes 24 for a year of four digits."""
    low, high = moments.to_physical().min(), moments.to_physical().max()
    if isinstance(low, int) and isinstance(high, int) and low in _MICROSECONDS and high in _MICROSECONDS:
        return moments
    return where(moments, is_plausible(pl.first()))


def is_plausible(moments: pl.Expr) -> pl.Expr:
    return moments.to_physical().is_between(_MICROSECONDS.start, _MICROSECONDS.stop, closed="left")


def in_zone(moments: pl.Series, zone: str | None) -> pl.Series:
    """Dates or timestamps as instants in `zone`, or as their own wall clock if that is None."""
    given = getattr(moments.dtype, "time_zone", None)
    if given and zone:
        return moments.cast(pl.Datetime("us", zone))
    wall = (moments.dt.replace_time_zone(None) if given else moments).cast(pl.Datetime("us"))
    if zone is None:
        return wall
    local = wall.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    if local.null_count() == wall.null_count():
        return local
    # A time that the clocks skipped moves on with them.
    day = timedelta(days=1)
    moved = (wall - day).dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null") + day
    return local.zip_with(local.is_not_null(), moved)


def series_of(name: str, values: list[Any], dtype: pl.DataType) -> pl.Series:
    """What the record's reader gave, as a column."""
    if not (isinstance(dtype, pl.Datetime) and dtype.time_zone):
        return pl.Series(name, values, dtype)
    universal = [value and value.astimezone(UTC).replace(tzinfo=None) for value in values]
    return pl.Series(name, universal, pl.Datetime("us")).cast(pl.Int64).cast(dtype)


def beyond_doubt(text: pl.Series, typed: pl.Series) -> pl.Series:
    """A column of text in which the `typed` values were true numbers. 1.234 could be read as 1234, and 1.2340 not.

    Beside words they are labels, and stay as they are.
    """
    others = text.filter(~typed).str.strip_chars().str.to_lowercase()
    if (others.str.contains("[a-z]") & ~others.is_in(list(MISSING_MARKS))).any():
        return text
    return (text + "0").zip_with((typed & text.str.contains(TWO_READINGS)).fill_null(False), text)
