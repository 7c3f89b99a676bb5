"""How dates and times are written as text. Records and frames share these rules. Pure Python."""

import re
from datetime import UTC, datetime, timedelta, timezone
from typing import Any

EPOCH = datetime(1970, 1, 1)
# Times written as a count: the microseconds in one unit, and the count at the Unix epoch.
COUNTS = {
    "unix seconds": (1e6, 0),
    "unix milliseconds": (1e3, 0),
    "unix microseconds": (1.0, 0),
    "unix nanoseconds": (1e-3, 0),
    "spreadsheet days": (86_400e6, 25_569),
}
# 9999-12-31 is how databases say "no end".
YEARS = range(1000, 10_000)

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {spelling: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for spelling in (name, name[:3])} | {
    "sept": 9
}
_NAME = f"(?P<name>{'|'.join(_MONTHS)})"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_CLOCK = (
    r"(?:(?:[T_:]|,? +(?:at )?)(?P<hour>\d\d?):?(?P<minute>\d\d)(?::?(?P<second>\d\d)(?P<fraction>[.,]\d+)?)?"
    r"(?:[ \u202f]?(?P<half>[ap]m))? ?(?P<offset>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?"
)
_LAYOUTS = [
    re.compile(r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?" + layout, re.ASCII | re.IGNORECASE)
    for layout in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)" + _CLOCK,
        r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<next>\d\d?)(?P=mark)" + _YEAR + _CLOCK,
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)" + _CLOCK,
        rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?{_NAME}[.,]?[-/ ]?" + _YEAR + _CLOCK,
        rf"{_NAME}\.?[-/ ](?P<day>\d\d?)(?:st|nd|rd|th)?,?[-/ ]" + _YEAR + _CLOCK,
        rf"(?P<year>\d{{4}})[-/ ]{_NAME}[-/ ](?P<day>\d\d?)" + _CLOCK,
        rf"{_NAME}[- ](?P<year>\d{{4}})",
        r"(?P<year>\d{4})(?:[-/](?P<month>\d\d))?",
    )
]
_DIRECTIVES = {"month": "%m", "day": "%d", "minute": "%M", "second": "%S", "fraction": "%.f", "half": "%p"}
# What `datetime.fromisoformat` reads as `parse_date` does, and ten times as fast.
is_iso = re.compile(
    r"[12]\d{3}-\d\d-\d\d(?:[T ][0-2]\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)?", re.ASCII
).fullmatch


def match_date(text: str) -> re.Match[str] | None:
    for layout in _LAYOUTS:
        if found := layout.fullmatch(text):
            return found
    return None


def year_could_lead(found: re.Match[str]) -> bool:
    """As in 25-02-03."""
    return found["mark"] == "-" and len(found["year"]) == 2


def is_day_first(date_format: str | None) -> bool | None:
    """The order that a pattern gives to 03/02/2025. None for one that starts with the year or names the month."""
    found = re.search(r"(%Y.?)?%([dm]).%[dm]", date_format or "")
    return None if found is None or found[1] else found[2] == "d"


def parse_date(text: str, day_first: bool | None) -> datetime:
    """The time that `text` spells, with its offset if it has one. Raises ValueError with the remedy, if any."""
    found = match_date(text)
    if found is None:
        raise ValueError
    part = found.groupdict().get
    if part("first"):
        first, following = int(found["first"]), int(found["next"])
        if day_first is None and first != following and max(first, following) <= 12:
            raise ValueError("Its day could come first or second. Write it year first, as in 2025-12-31.")
        if day_first is None and year_could_lead(found):
            raise ValueError("Its year could come first or last. Write it in full, as in 2025-12-31.")
        day, month = (first, following) if (first > 12 if day_first is None else day_first) else (following, first)
        if month > 12 >= day:
            raise ValueError(f"The column's dates have the {'day' if day_first else 'month'} first.")
    else:
        day, month = int(part("day") or 1), _MONTHS[found["name"].lower()] if part("name") else int(part("month") or 1)
    year, hour, second = int(found["year"]), int(part("hour") or 0), int(part("second") or 0)
    if len(found["year"]) == 2:
        year += 2000 if year < 70 else 1900
    if half := part("half"):
        hour = hour % 12 + 12 * (half.lower() == "pm") if 1 <= hour <= 12 else -1
    if year not in YEARS or second > 60:
        raise ValueError
    micro = int((part("fraction") or ".")[1:7].ljust(6, "0"))
    try:
        minute = datetime(year, month, day, hour, int(part("minute") or 0), 0, micro, _zone(part("offset")))
    except ValueError:
        raise ValueError from None
    # Added, so that a leap second runs into the next minute.
    return minute + timedelta(seconds=second)


def is_zone(name: Any) -> bool:
    from zoneinfo import ZoneInfo

    try:
        ZoneInfo(name)
    except (KeyError, ValueError, TypeError, OSError, RecursionError):
        return False
    return True


def _zone(offset: str | None) -> timezone | None:
    if not offset or offset.isalpha():
        return UTC if offset else None
    digits = offset[1:].replace(":", "")
    shift = timedelta(hours=int(digits[:2]), minutes=int(digits[2:] or 0))
    return timezone(-shift if offset[0] == "-" else shift)


def pattern_of(found: re.Match[str], day_first: bool | None) -> str:
    """The strftime pattern of a matched date. An offset stays in it as plain text."""
    part = found.groupdict().get
    directives = _DIRECTIVES | {
        "year": "%Y" if len(found["year"]) == 4 else "%y",
        "name": "%b" if len(part("name") or "") == 3 else "%B",
        "hour": "%I" if part("half") else "%H",
        "first": "%d" if day_first else "%m",
        "next": "%m" if day_first else "%d",
    }
    pattern = found.string
    for name in sorted(filter(part, directives), key=found.start, reverse=True):
        pattern = pattern[: found.start(name)] + directives[name] + pattern[found.end(name) :]
    return pattern


def from_count(count: float, date_format: str) -> datetime:
    """The time that a count stands for. Spreadsheet days are a wall clock, kept to the millisecond."""
    unit, origin = COUNTS[date_format]
    micros = round((count - origin) * unit / 1000) * 1000 if origin else round(count * unit)
    moment = EPOCH + timedelta(microseconds=micros)
    if moment.year not in YEARS:
        raise ValueError
    return moment if origin else moment.replace(tzinfo=UTC)
