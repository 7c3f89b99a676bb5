"""Deciding each column's kind."""

from collections.abc import Mapping

import polars as pl

from featsmith.table.schema import Field, Kind
from featsmith.table.values import MISSING_MARKS

_DATE_FORMATS = ("%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S", "%Y%m%dT%H%M%S", "%m/%d/%Y")


def infer_fields(
    frame: pl.DataFrame, kinds: Mapping[str, Kind | Field] | None = None, labels: frozenset[str] = frozenset()
) -> list[Field]:
    """A field for each column.

    `kinds` overrides the decision. Columns in `labels` are wanted as levels or text, so strings in them are not
    read as numbers or dates.
    """
    return [_infer(series, (kinds or {}).get(series.name), series.name in labels) for series in frame.get_columns()]


def _infer(series: pl.Series, given: Kind | Field | None, as_labels: bool) -> Field:
    name, dtype = series.name, series.dtype
    if given is not None:
        return given if isinstance(given, Field) else Field(name, given)
    if dtype == pl.Boolean:
        return Field(name, "flag")
    if dtype.is_numeric() or dtype == pl.Null:
        return Field(name, "number")
    if dtype.is_temporal():
        return Field(name, "time", timezone=getattr(dtype, "time_zone", None))
    if isinstance(dtype, pl.Enum):
        return Field(name, "ordered", levels=tuple(dtype.categories))
    if dtype != pl.String:
        return Field(name, "category")
    sample = series.gather_every(max(1, len(series) // 1000)).drop_nulls().str.strip_chars()
    sample = sample.filter(~sample.str.to_lowercase().is_in(list(MISSING_MARKS)))
    if len(sample) and not as_labels:
        if not sample.cast(pl.Float64, strict=False).has_nulls():
            return Field(name, "number")
        for pattern in _DATE_FORMATS:
            if not sample.str.to_datetime(pattern, strict=False).has_nulls():
                return Field(name, "time", date_format=pattern, timezone="UTC" if pattern.endswith("Z") else None)
    if len(sample) and sample.str.contains(r"^\d+\.\d+\.\d+\.\d+$").all():
        return Field(name, "address")
    wordy = sample.str.count_matches(" ").sum() > 2 * len(sample) and sample.n_unique() > 0.7 * len(sample)
    return Field(name, "text" if wordy else "category")
