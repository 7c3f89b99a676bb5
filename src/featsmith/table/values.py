"""Single values read as a column's kind: the record's counterpart of `convert`. Pure Python."""

from collections.abc import Callable
from datetime import date, datetime
from typing import Any

from featsmith.errors import FeatsmithError
from featsmith.table.schema import Field

MISSING_MARKS = frozenset({"", "na", "n/a", "nan", "null", "none", "?", "-", "#div/0!", "#n/a"})


def is_missing(value: Any) -> bool:
    """None, NaN, NaT, pandas' NA and the infinities."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return bool(value != value) or (isinstance(value, float) and value - value != 0)


def as_text(value: Any) -> str | None:
    """A value as a level: 3, 3.0 and "3" are one."""
    if isinstance(value, str):
        return value.strip() or None
    if is_missing(value):
        return None
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def value_reader(field: Field) -> Callable[[Any], Any]:
    """A function from whatever a record holds to a float, an int flag, a string, a datetime or None."""

    def number(value: Any) -> float | None:
        if is_missing(value) or (isinstance(value, str) and value.strip().lower() in MISSING_MARKS):
            return None
        try:
            result = float(value)
        except (TypeError, ValueError):
            raise FeatsmithError(f"Column {field.name!r} holds numbers, but this record has {value!r}.") from None
        return result if result - result == 0 else None

    def flag(value: Any) -> int | None:
        result = number(value)
        return None if result is None else int(result != 0)

    def time(value: Any) -> datetime | None:
        if is_missing(value):
            return None
        moment = datetime.fromisoformat(value) if isinstance(value, str) else value
        if not isinstance(moment, datetime) and isinstance(moment, date):
            moment = datetime(moment.year, moment.month, moment.day)
        assert isinstance(moment, datetime)
        if field.timezone is None:
            return moment.replace(tzinfo=None)
        from zoneinfo import ZoneInfo

        zone = ZoneInfo(field.timezone)
        return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)

    readers: dict[str, Callable[[Any], Any]] = {"number": number, "flag": flag, "time": time}
    return readers.get(field.kind, as_text)
