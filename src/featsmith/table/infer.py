"""Deciding each column's kind."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from msgspec.structs import replace

from featsmith.errors import FeatsmithError, suggest
from featsmith.table import dates, guess
from featsmith.table.convert import STRING_DTYPES, convert
from featsmith.table.guess import Conventions
from featsmith.table.schema import ALL_KINDS, NUMERIC, Field, Kind
from featsmith.table.spelling import ID_SIZE
from featsmith.table.values import as_text
from featsmith.table.workers import each

# A kind, a whole field, or an ordered category's levels from the lowest.
Declared = Kind | Field | Sequence[str]

_REMEMBERED = "_featsmith_fields"
_FLAG_LIKE = frozenset({0, 1, None})
# Counts from 1979 to 2103 in some unit are taken for Unix time; smaller ones are counters or years.
_UNIX_SECONDS = (3e8, 4.2e9)
_SPREADSHEET_DAYS = (20_000, 80_000)


def infer_fields(
    frame: pl.DataFrame,
    kinds: Mapping[str, Declared] | None = None,
    labels: frozenset[str] = frozenset(),
    *,
    time: str | None = None,
) -> list[Field]:
    """A field for each column.

    `kinds` overrides the decision. Columns in `labels` are wanted as levels or text, so strings in them are not
    read as numbers or dates. The column named `time` orders the rows, and is a time if it holds Unix seconds.
    """
    kinds = remembered(frame) | dict(kinds or {})
    columns = frame.get_columns()
    conventions = Conventions(neighbours=columns)
    fields = each(lambda s: infer_field(s, kinds.get(s.name), conventions, s.name in labels), columns, frame.height)
    if time in frame.columns:
        position = frame.columns.index(time)
        if not isinstance(kinds.get(time), str):
            fields[position] = as_clock(columns[position], fields[position])
    return fields


def remember(frame: pl.DataFrame, fields: Sequence[Field]) -> None:
    """Note on a frame what its dtypes cannot say, such as how its dates were written. Derived frames lack the note."""
    dtypes = frame.schema
    setattr(frame, _REMEMBERED, {field.name: (field, dtypes[field.name]) for field in fields})


def remembered(table: Any) -> dict[str, Declared]:
    """The fields that `read` found, if `table` is the very frame that it returned. They suit `kinds`."""
    notes = vars(table).get(_REMEMBERED) if isinstance(table, pl.DataFrame) else None
    if not notes:
        return {}
    return {name: notes[name][0] for name, dtype in table.schema.items() if name in notes and notes[name][1] == dtype}


def infer_field(series: pl.Series, declared: Declared | None, conventions: Conventions, label: bool = False) -> Field:
    name, dtype = series.name, type(series.dtype)
    if name[:1] == "^" and name.endswith("$"):
        raise FeatsmithError(f"Polars takes the column name {name!r} for a pattern. Rename the column.")
    if declared is not None:
        return _declared(series, declared, conventions)
    if dtype is pl.Float64 or dtype.is_numeric():
        return _numeric(series, Field(name, "number"), label)
    if dtype is pl.String:
        field = guess.from_text(series, conventions, label)
        return _numbers_in_text(series, field) if field.kind == "number" else field
    if dtype is pl.Boolean:
        return Field(name, "flag")
    if dtype in (pl.Date, pl.Datetime):
        return Field(name, "time", timezone=getattr(series.dtype, "time_zone", None))
    if dtype in (pl.Duration, pl.Time):
        return Field(name, "number")
    if dtype is pl.Null:
        return guess.empty(name, label)
    if isinstance(series.dtype, pl.Enum):
        return _ordered(name, series.dtype.categories.to_list())
    if dtype is pl.Object:
        return infer_field(pl.Series(name, list(map(as_text, series)), pl.String), None, conventions, label)
    if isinstance(series.dtype, pl.Categorical):
        return guess.as_labels(series, _pinned_kind(series.dtype))
    return Field(name, "category")


def pinned(kind: Kind) -> pl.DataType:
    """A dtype that holds strings and says their kind, whatever they look like."""
    return pl.Categorical() if kind == "category" else pl.Categorical(pl.Categories(kind, "featsmith"))


def _pinned_kind(dtype: pl.Categorical) -> Kind:
    kinds: tuple[Kind, ...] = ("text", "address")
    return next((kind for kind in kinds if dtype == pinned(kind)), "category")


def _numeric(series: pl.Series, field: Field, label: bool = False) -> Field:
    """Numbers, unless they are only 0 and 1, ids, or all missing. The first value rules that out for most floats."""
    first: Any = series[0] if len(series) else None
    if type(first) is float or not series.dtype.is_integer():
        if first not in _FLAG_LIKE and first - first == 0:
            return field
        series = convert(series, field)
    high: Any = series.max()
    if high is None:
        return guess.empty(field.name, label)
    if high == 1 and series.min() == 0 and (series.dtype.is_integer() or series.sum() == (series == 1).sum()):
        return replace(field, kind="flag", from_numbers=True)
    if series.dtype.is_integer() and max(high, -(first or 0)) >= ID_SIZE:
        return Field(field.name, "category")
    return field


def _numbers_in_text(series: pl.Series, field: Field) -> Field:
    if field.invalid == "missing" or not guess.may_be_flags(series):
        return field
    return _numeric(guess.readable_numbers(series, field), field)


def as_clock(series: pl.Series, field: Field) -> Field:
    """The field of a column that orders the rows: Unix time is a time, and a counter or a year stays a number."""
    if field.kind == "number" or (field.kind == "category" and series.dtype.is_integer()):
        unit = _unix_unit(guess.readable_numbers(series, replace(field, kind="number")), *_UNIX_SECONDS)
        if unit is not None:
            return replace(field, kind="time", timezone="UTC", date_format=unit)
    return field


def _unix_unit(counts: pl.Series, earliest: float, latest: float) -> str | None:
    low, high = counts.min(), counts.max()
    if isinstance(low, float) and isinstance(high, float):
        for name, (micros, origin) in dates.COUNTS.items():
            if not origin and earliest <= low * micros / 1e6 and high * micros / 1e6 < latest:
                return name
    return None


def _declared(series: pl.Series, declared: Declared, conventions: Conventions) -> Field:
    name = series.name
    if isinstance(declared, Field):
        return declared if declared.name == name else replace(declared, name=name)
    if isinstance(declared, list | tuple):
        return _ordered(name, declared)
    if declared not in ALL_KINDS:
        raise FeatsmithError(f"kinds gives {name!r} the unknown kind {declared!r}. {suggest(str(declared), ALL_KINDS)}")
    kind: Any = declared
    if kind == "time":
        return declared_time(series, conventions)
    if kind in NUMERIC:
        decimal = guess.decimal_mark(series, conventions) if isinstance(series.dtype, STRING_DTYPES) else None
        return Field(name, kind, decimal=decimal)
    if kind != "ordered":
        return guess.as_labels(series, kind)
    if isinstance(series.dtype, pl.Enum):
        return _ordered(name, series.dtype.categories.to_list())
    levels = convert(series, Field(name, "category")).cast(pl.String).drop_nulls().unique().sort()
    numbers = levels.cast(pl.Float64, strict=False)
    return _ordered(name, (levels if numbers.has_nulls() else levels[numbers.arg_sort()]).to_list())


def _ordered(name: str, levels: Sequence[Any]) -> Field:
    return Field(name, "ordered", levels=tuple(dict.fromkeys(filter(None, map(as_text, levels)))))


def declared_time(series: pl.Series, conventions: Conventions) -> Field:
    name = series.name
    if series.dtype.is_temporal():
        return Field(name, "time", timezone=getattr(series.dtype, "time_zone", None))
    decimal = guess.decimal_mark(series, conventions) if isinstance(series.dtype, STRING_DTYPES) else None
    counts = guess.readable_numbers(series, Field(name, "number", decimal=decimal)).drop_nulls()
    if counts.is_empty():
        return guess.as_times(convert(series, Field(name, "category")).cast(pl.String), conventions)
    whole = (counts == counts.floor()).all()
    if whole and counts.is_between(1000, 2999).all():
        return Field(name, "time", date_format="%Y")
    if whole and counts.is_between(19000101, 21001231).all():
        return Field(name, "time", date_format="%Y%m%d")
    if counts.is_between(*_SPREADSHEET_DAYS).all():
        return Field(name, "time", date_format="spreadsheet days", decimal=decimal)
    unit = _unix_unit(counts.abs(), 0, 10 * _UNIX_SECONDS[1]) or "unix seconds"
    return Field(name, "time", timezone="UTC", date_format=unit, decimal=decimal)
