"""Single values read as a column's kind. Pure Python.

These readers define what a value means. `convert` takes short cuts for the common spellings in a frame, and hands
them whatever is left.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from featsmith import phrases
from featsmith.errors import FeatsmithError, warn
from featsmith.table import dates
from featsmith.table.schema import Field, Invalid
from featsmith.table.spelling import ANSWERS, MISSING_MARKS, TRUTHS, number_with, parse_number

Reader = Callable[[Any], Any]
# What a strict reader raises. A ValueError's message, if it has one, says more about the cause.
UNREADABLE = (ValueError, TypeError, OverflowError)

_IN_BATCHES = ContextVar("in_batches", default=False)
_HOLDS = {"number": "numbers", "flag": "flags (true or false)", "time": "dates"}


class InvalidValue(FeatsmithError):
    """A value of a frame that cannot be read as its column's kind, with what it takes to word the error anew."""

    field: Field
    value: Any
    # From 0.
    row: int
    cause: str


def misfit(field: Field, value: Any, place: str, cause: str) -> str:
    """The message for a value that cannot be read as its column's kind."""
    remedy = cause or f"Correct it, or if the column holds labels, fit with kinds={{{field.name!r}: 'category'}}."
    return (
        f"Column {field.name!r} holds {_HOLDS[field.kind]}, but {place} has {value!r:.80}. {remedy} "
        "invalid='missing' treats such values as missing."
    )


def check_invalid(invalid: Invalid) -> None:
    if invalid not in ("error", "missing"):
        raise FeatsmithError(f"invalid must be 'error' or 'missing', not {invalid!r}.")


def tolerates(field: Field, invalid: Invalid, value: Any) -> bool:
    """Whether an unreadable value becomes a counted gap. One with control characters does: it is no word, but lost."""
    damaged = isinstance(value, str) and any(character < "\t" or "\r" < character < " " for character in value)
    return damaged or "missing" in (invalid, field.invalid)


@contextmanager
def in_batches() -> Iterator[None]:
    """A batch's count would mislead, so here a column's warning is one fixed sentence, which Python shows once."""
    token = _IN_BATCHES.set(True)
    try:
        yield
    finally:
        _IN_BATCHES.reset(token)


def report_invalid(field: Field, count: int, example: Any = None) -> None:
    if _IN_BATCHES.get():
        warn(f"Column {field.name!r} has values that are not {_HOLDS[field.kind]} and count as missing.")
        return
    such_as = "" if example is None else f", such as {example!r:.80},"
    found = f"{phrases.count(count, 'value')}{such_as} cannot be read as {_HOLDS[field.kind]}"
    warn(f"Column {field.name!r}: {found} and will count as missing.")


def is_missing(value: Any) -> bool:
    """None, NaN, NaT, pandas' NA and the infinities."""
    if value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    if getattr(value, "ndim", 0):
        return False
    return bool(value != value) or (hasattr(value, "as_integer_ratio") and abs(value) == float("inf"))


def _native(value: Any) -> Any:
    """A NumPy scalar or array as plain Python."""
    if type(value).__module__ != "numpy":
        return value
    unit = {"M": "datetime64[us]", "m": "timedelta64[us]"}.get(value.dtype.kind)
    if value.dtype.kind == "f" and value.dtype.itemsize < 8 and not value.ndim:
        return float(str(value))
    return (value.astype(unit) if unit else value).tolist()


def as_text(value: Any) -> str | None:
    """A value as a level: 3, 3.0, "3" and "3.0" are one."""
    if isinstance(value, str):
        text = value.strip()
        if text[-2:] == ".0" and text[:-2].removeprefix("-").isdecimal():
            return text[:-2]
        return text or None
    if type(value) is int:
        return str(value)
    if is_missing(value):
        return None
    value = _native(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if hasattr(value, "as_integer_ratio"):
        return str(int(value)) if value == int(value) else repr(float(value))
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=as_text)
    return as_text(value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value))


def value_reader(field: Field, invalid: Invalid = "error") -> Reader:
    """A function from whatever a record holds to a float, an int flag, a string, a datetime or None."""
    check_invalid(invalid)
    strict = strict_reader(field)
    if field.value_type == "string":
        return strict

    def read(value: Any) -> Any:
        try:
            return strict(value)
        except UNREADABLE as error:
            if not tolerates(field, invalid, value):
                raise FeatsmithError(misfit(field, value, "this record", cause_of(error))) from None
        report_invalid(field, 1)
        return None

    def read_number(value: Any) -> Any:
        kind = type(value)
        if kind is float:
            return value if value - value == 0 else None
        return float(value) if kind is int and -1e300 < value < 1e300 else read(value)

    return read_number if field.value_type == "number" and not field.missing else read


def cause_of(error: Exception) -> str:
    return str(error) if type(error) is ValueError else ""


def strict_reader(field: Field) -> Reader:
    """As `value_reader`, but an unreadable value raises one of UNREADABLE."""
    if field.value_type == "string":
        return _level_reader(field)
    if field.kind == "time":
        return _time_reader(field)
    number = _number_reader(field)
    if field.value_type == "number":
        return number

    def flag(value: Any) -> int | None:
        result = value if type(value) is bool else number(value)
        if result not in (0, 1, None):
            raise ValueError(f"Correct it, or fit with kinds={{{field.name!r}: 'number'}}.")
        return None if result is None else int(result)

    return flag


def _level_reader(field: Field) -> Reader:
    if not (field.missing or field.digits or field.levels):
        return as_text
    missing, levels = set(map(as_text, field.missing)), field.levels and frozenset(field.levels)

    def level(value: Any) -> str | None:
        text = as_text(value)
        if text is None or text in missing:
            return None
        if levels:
            return text if text in levels else None
        return text.zfill(field.digits) if field.digits and text.isdecimal() else text

    return level


def missing_numbers(field: Field) -> list[float]:
    """The declared marks that are numbers, such as -999."""
    readings = (number_with(mark, field.decimal or ".") for mark in field.missing)
    return [number for number in readings if number is not None]


def _number_reader(field: Field) -> Callable[[Any], float | None]:
    sentinels = missing_numbers(field)
    # Among measurements, a stray "n" or "T" is no 0 or 1.
    words = ANSWERS if field.kind == "flag" else TRUTHS

    def number(value: Any) -> float | None:
        if isinstance(value, str):
            text = value.strip()
            if text.lower() in MISSING_MARKS or text in field.missing:
                return None
            result = parse_number(text, field.decimal, words)
        elif is_missing(value):
            return None
        else:
            result = _as_float(value)
        return result if result - result == 0 and result not in sentinels else None

    return number


def _as_float(value: Any) -> float:
    """Durations and times of day are in seconds."""
    if type(value).__name__ in ("timedelta64", "datetime64", "ndarray"):
        value = _native(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, time):
        return (datetime.combine(dates.EPOCH, value, None) - dates.EPOCH).total_seconds()
    if isinstance(value, bytes):
        raise TypeError
    return float(value)


def _time_reader(field: Field) -> Callable[[Any], datetime | None]:
    from zoneinfo import ZoneInfo

    zone = ZoneInfo(field.timezone) if field.timezone else None
    day_first, number = dates.is_day_first(field.date_format), _number_reader(field)
    pattern = field.date_format or ""

    def from_text(text: str) -> datetime | None:
        if dates.is_iso(text) and text not in field.missing:
            try:
                return datetime.fromisoformat(text)
            except ValueError:
                pass  # A leap second, or a day that does not exist.
        if text.lower() in MISSING_MARKS or text in field.missing:
            return None
        if pattern in dates.COUNTS and number_with(text, field.decimal or ".") is not None:
            count = number(text)
            return None if count is None else dates.from_count(count, pattern)
        if text.isdigit() and len(text) == 4 and pattern != "%Y":
            raise ValueError
        if "%" in pattern and not dates.match_date(text):
            try:
                return datetime.strptime(text, pattern.replace("%.f", ".%f"))
            except ValueError:
                raise ValueError from None
        return dates.parse_date(text, day_first)

    def read(value: Any) -> datetime | None:
        if isinstance(value, str):
            moment = from_text(value.strip())
        elif type(value) is datetime:
            moment = value
        elif is_missing(value):
            return None
        elif isinstance(value := _native(value), datetime):
            moment = datetime.combine(value.date(), value.timetz())
        elif isinstance(value, date):
            moment = datetime.combine(value, time())
        else:
            moment = from_text(as_text(value) or "")
        if moment is None or zone is None:
            return moment.replace(tzinfo=None) if moment and moment.tzinfo else moment
        # By way of UTC, so that a time which the clocks skipped moves on with them.
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC).astimezone(zone)

    return read
