"""Why a column has its kind, in a short phrase."""

from datetime import datetime

import polars as pl

from featsmith.table import dates
from featsmith.table.schema import Field

_EXAMPLE = datetime(2025, 12, 31, 23, 59, 58)
_BY_KIND = {
    "flag": "true or false",
    "ordered": "labels with a given order",
    "address": "IP addresses",
    "text": "several words each, seldom repeated",
}


def reason(field: Field, series: pl.Series, declared: bool = False) -> str:
    """`series` is the column before `convert`, as the user or `read` gave it."""
    if declared:
        return f"declared as {field.kind}"
    if series.null_count() == len(series):
        return "no values"
    if field.from_numbers:
        return "only 0 and 1"
    if field.kind == "time":
        zone = f", in {field.timezone}" if field.timezone else ""
        if field.date_format is None or field.date_format in dates.COUNTS:
            return (field.date_format or "dates").replace("unix", "Unix") + zone
        return f"dates written as {_EXAMPLE.strftime(field.date_format.replace('%.f', '.5'))}{zone}"
    if field.kind == "number":
        if series.dtype in (pl.Duration, pl.Time):
            return "durations, in seconds" if series.dtype == pl.Duration else "times of day, in seconds"
        if field.decimal == ",":
            return "numbers with a decimal comma"
        return "numbers held as text" if series.dtype == pl.String else "numbers"
    return _BY_KIND.get(field.kind) or _category_reason(field, series)


def _category_reason(field: Field, series: pl.Series) -> str:
    if series.dtype.is_nested():
        return "lists or records, each taken whole"
    values = series.drop_nulls().head(100).to_list()
    if field.digits or all(str(value).lstrip("-").isdecimal() for value in values):
        longest = max(len(str(value)) for value in values)
        if longest > 15:
            return "ids too long to be numbers"
        return "codes with leading zeros" if field.digits else "codes made of digits"
    return "labels that are neither numbers nor dates"
