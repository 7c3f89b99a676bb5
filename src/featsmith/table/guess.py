"""What a column of strings holds. A sample suggests the kind; the whole column settles how it is written."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from ipaddress import ip_address
from itertools import accumulate
from typing import Any, Literal

import polars as pl

from featsmith.errors import FeatsmithError
from featsmith.table import dates, shortcuts
from featsmith.table.convert import STRING_DTYPES, convert
from featsmith.table.schema import Field, Kind
from featsmith.table.spelling import (
    LEADING_ZERO,
    LEVEL_MARKS,
    MISSING_MARKS,
    TRUTHS,
    TWO_READINGS,
    bare_number,
    number_with,
)

Mark = Literal[".", ","]
_MARKS: tuple[Mark, ...] = (".", ",")
_CODE = LEADING_ZERO + r"|^-?[0-9]{16,}$"
_DAY_AND_MONTH = r"^(?:[A-Za-z]+,? )?([0-9]{1,2}[-/.][0-9]{1,2})[-/.][0-9]"
_MEASUREMENT = re.compile(r"-?[0-9][0-9.,]*\s?([^\s0-9.,]{1,5})")
_PADDED_MARKS = [*LEVEL_MARKS, *(f" {mark}" for mark in LEVEL_MARKS)]


class Ambiguous(FeatsmithError):
    """A column that can be read in two ways, with what it takes to word the error anew."""

    value: str
    readings: str
    # The option of `read` that decides.
    option: str


def _ambiguous(name: str, value: str, readings: str, option: str, field: str) -> Ambiguous:
    error = Ambiguous(
        f"Column {name!r} has values such as {value!r}, which could be {readings}. Read the file with fs.read and "
        f"{option}, or declare it, as in kinds={{{name!r}: fs.Field({name!r}, {field})}}."
    )
    error.value, error.readings, error.option = value, readings, option
    return error


@dataclass
class Conventions:
    """What is known of how a table is written, beyond the column at hand."""

    # What the user said.
    decimal: Mark | None = None
    day_first: bool | None = None
    # The table's columns: a table has one decimal mark.
    neighbours: Sequence[pl.Series] = ()
    # Whether 1.234 is a fraction when nothing says otherwise. Not so where fields are set off by semicolons or tabs.
    point_is_usual: bool = True
    # Whether its floats were parsed from text, and so show a decimal point.
    floats_were_text: bool = False
    # What was learnt at fit, for a column that leaves the matter open.
    learnt: Field | None = None

    @cached_property
    def shown_marks(self) -> set[Mark]:
        shown: set[Mark] = {"." for series in self.neighbours if self.floats_were_text and series.dtype.is_float()}
        for series in self.neighbours:
            if series.dtype == pl.String:
                values = _sample(series)
                if all(map(_is_number, values)):
                    shown |= _shown_marks(values)
        return shown


def empty(name: str, label: bool) -> Field:
    """Nothing was learnt from such a column, so no later value in it is worth an error."""
    return Field(name, "category") if label else Field(name, "number", invalid="missing")


def from_text(series: pl.Series, conventions: Conventions, label: bool) -> Field:
    name, values = series.name, _sample(series)
    if not values:
        return empty(name, label or series.null_count() == len(series))
    if not label:
        if all(value.lower() in TRUTHS for value in values) and _only(series, list(TRUTHS)):
            return Field(name, "flag")
        if _are_numbers(values):
            if _are_codes(series, values):
                return as_labels(series, "category")
            decimal = decimal_mark(series, conventions, values)
            # A point where points are usual is no guide to a later file from another locale.
            usual = decimal == "." and conventions.point_is_usual and conventions.decimal is None
            return Field(name, "number", decimal=None if usual and not series.str.contains(",").any() else decimal)
        if _mostly(values, _is_date):
            return as_times(series, conventions)
    if _mostly(values, _is_address, share=0.9):
        return as_labels(series, "address")
    total = values.total()
    words = sum(len(value.split()) * count for value, count in values.items()) / total
    length = sum(len(value) * count for value, count in values.items()) / total
    # Some scripts put no spaces between words.
    wordy = words > 3 or (length > 12 and not any(map(str.isascii, values)))
    return as_labels(series, "text" if wordy and len(values) > (0.25 if length > 60 else 0.7) * total else "category")


def as_labels(series: pl.Series, kind: Kind) -> Field:
    """The field of a column whose values stay as they are."""
    if not isinstance(series.dtype, STRING_DTYPES):
        return Field(series.name, kind)
    if series.dtype != pl.String:
        series = shortcuts.distinct(series)
    marks = tuple(sorted({mark.strip() for mark in _marks_among(series)}))
    digits = None
    if kind == "category" and all(value.isdecimal() for value in _values(series.head(20))):
        codes = series.str.strip_chars()
        codes = codes.filter(codes.str.contains(r"^[0-9]+$"))
        lengths = codes.str.len_bytes().unique()
        digits = lengths[0] if len(lengths) == 1 and codes.str.contains(LEADING_ZERO).any() else None
    return Field(series.name, kind, level_marks=marks, digits=digits)


def _marks_among(series: pl.Series) -> set[str]:
    if len(series) <= 1_000:
        return set(shortcuts.counted(series).to_series().to_list()).intersection(_PADDED_MARKS)
    # Looking for a few strings is several times as fast as looking for many.
    lengths: Any = series.str.len_bytes()
    possible = range(lengths.min() or 0, (lengths.max() or 0) + 1)
    marks = [mark for mark in _PADDED_MARKS if len(mark) in possible]
    return set(shortcuts.streamed(series, pl.first().filter(pl.first().is_in(marks)).unique())) if marks else set()


def as_times(series: pl.Series, conventions: Conventions) -> Field:
    """The field of a column of dates, with the pattern that most of them have."""
    matches = [found for value in list(_sample(series))[:200] if (found := dates.match_date(value))]
    if not matches:
        return Field(series.name, "time")
    numeric = next((found for found in matches if found.groupdict().get("first")), None)
    day_first = None if numeric is None else _day_first(series, numeric, conventions)
    offsets = [found.groupdict().get("offset") or "" for found in matches]
    # Z names a zone. A bare offset does not, so such times keep their wall clock.
    universal = any(offsets) and all(offset.isalpha() for offset in offsets if offset)
    pattern = dates.pattern_of(numeric or matches[0], day_first)
    return Field(series.name, "time", timezone="UTC" if universal else None, date_format=pattern)


def _day_first(series: pl.Series, example: re.Match[str], conventions: Conventions) -> bool:
    if conventions.day_first is not None:
        return conventions.day_first
    pairs = series.str.strip_chars().str.extract(_DAY_AND_MONTH).drop_nulls().alias("pair").value_counts()
    votes, order_matters = Counter[bool](), False
    for pair, count in pairs.rows():
        first, following = map(int, re.split("[-/.]", pair))
        order_matters = order_matters or first != following
        if (first > 12) != (following > 12):
            votes[first > 12] += count
    learnt = dates.is_day_first(conventions.learnt.date_format) if conventions.learnt else None
    year_could_lead = learnt is None and dates.year_could_lead(example)
    if votes and not year_could_lead:
        return votes.most_common(1)[0][0]
    if learnt is not None:
        return learnt
    if conventions.learnt and not (order_matters or year_could_lead):
        return True
    readings = "day first or month first" + (" or year first" if year_could_lead else "")
    field = f"'time', date_format={dates.pattern_of(example, True)!r}"
    raise _ambiguous(series.name, example.string, readings, "day_first=True or day_first=False", field)


def decimal_mark(series: pl.Series, conventions: Conventions, values: Counter[str] | None = None) -> Mark | None:
    """The column's decimal mark, or None where no value has one."""
    if conventions.decimal is not None:
        return conventions.decimal
    series = series.cast(pl.String)
    if len(shown := _shown_marks(_sample(series) if values is None else values)) == 1:
        return shown.pop()
    marked = series.filter(series.str.contains("[0-9][.,]|[.,][0-9]")).str.strip_chars()
    open_to_both = marked.str.contains(TWO_READINGS)
    shown = _shown_marks(_sample(marked.filter(~open_to_both)))
    if len(shown) == 1:
        return shown.pop()
    if not open_to_both.any():
        return "." if shown else None
    doubtful = marked.filter(open_to_both)
    if not shown:
        if len(conventions.shown_marks) == 1:
            return next(iter(conventions.shown_marks))
        if conventions.point_is_usual and not conventions.shown_marks and not doubtful.str.contains(",").any():
            return "."
        if conventions.learnt and conventions.learnt.decimal:
            return conventions.learnt.decimal
    readings = " or ".join(f"{number_with(doubtful[0], mark) or 0:g}" for mark in _MARKS)
    raise _ambiguous(series.name, doubtful[0], readings, "decimal='.' or decimal=','", "'number', decimal='.'")


def _shown_marks(values: Counter[str]) -> set[Mark]:
    """The marks under which some value is a number that is none under the other."""
    shown: set[Mark] = set()
    for value in values:
        if "," in value or ("." in value and "." not in shown):
            readings = [mark for mark in _MARKS if number_with(value, mark) is not None]
            if len(readings) == 1:
                shown.update(readings)
    return shown


def with_unit(series: pl.Series) -> str | None:
    """An example, if these are measurements such as 12.5 kg: varied numbers that all end in one short word."""
    values = _values(series.head(200)) if series.dtype == pl.String else Counter()
    units = {found[1] if (found := _MEASUREMENT.fullmatch(value)) else None for value in values}
    return (
        next(iter(values)) if len(units) == 1 and None not in units and 2 * len(values) > values.total() > 3 else None
    )


def may_be_flags(series: pl.Series) -> bool:
    return all(value.replace(",", ".").rstrip("0").rstrip(".") in ("", "1") for value in _values(series.head(50)))


def readable_numbers(series: pl.Series, field: Field) -> pl.Series:
    """The column as numbers, with null for what is not plainly one."""
    if isinstance(series.dtype, STRING_DTYPES):
        numbers = shortcuts.numbers(series.cast(pl.String).str.strip_chars(), field.decimal)
        return convert(numbers, field)
    return convert(series, field) if series.dtype.is_numeric() else series.clear().cast(pl.Float64, strict=False)


def _values(series: pl.Series) -> Counter[str]:
    """Stripped, without gaps, and in order of first appearance."""
    written: dict[str | None, int] = dict.fromkeys(series.head(100).to_list(), 0)
    # Where the first rows show every value, Polars can do the counting.
    if 2 * len(written) < min(len(series), 100) and len(counted := shortcuts.counted(series)) == len(written):
        written.update(counted.rows())
    else:
        written = Counter(series.to_list())
    counts: dict[str, int] = {}
    for value, count in written.items():
        if value is not None and (text := value.strip()).lower() not in MISSING_MARKS:
            counts[text] = counts.get(text, 0) + count
    return Counter(counts)


def _sample(series: pl.Series) -> Counter[str]:
    """Values other than gaps, with their counts. A column that is mostly gaps is searched for some."""
    values = _values(shortcuts.spread(series))
    if values.total() < 200 and len(series) >= 2_000:
        filled = ~series.str.strip_chars().str.to_lowercase().is_in(list(MISSING_MARKS))
        return _values(shortcuts.spread(series.filter(filled)))
    return values


def _only(series: pl.Series, words: list[str]) -> bool:
    return shortcuts.distinct(series).str.strip_chars().str.to_lowercase().is_in([*words, *MISSING_MARKS]).all()


_PLAIN_NUMBER = re.compile(f"-?{bare_number('.')}").fullmatch


def _is_number(text: str) -> bool:
    if _PLAIN_NUMBER(text):
        return True
    # 192.168.100.200 is an address before it is 192 billion.
    return number_with(text, ".") is not None or (number_with(text, ",") is not None and not _is_address(text))


def _are_numbers(values: Counter[str]) -> bool:
    """Whether these are numbers, perhaps with a stray word, rather than labels of which some are numbers."""
    strays, total = Counter[str](), values.total()
    for value, count in values.items():
        if not _is_number(value):
            strays[value] = count
            if len(strays) > 3 + total // 100:
                return False
    wrong = strays.total()
    if 100 * wrong <= total:
        return True
    numbers = values.keys() - strays.keys()
    varied = len(numbers) > 10 or 2 * len(numbers) > total - wrong or any("." in number for number in numbers)
    return len(strays) <= 3 and 2 * wrong < total and varied


def _are_codes(series: pl.Series, values: Counter[str]) -> bool:
    """Whole numbers with leading zeros, or too long for a float. Codes such as 0012.5 or 038.9 count as numbers."""
    if any("." in value or "," in value for value in values):
        return False
    text, length = pl.first(), pl.first().str.len_bytes()
    suspect = (text.str.starts_with("0") & (length > 1)) | text.str.starts_with(" ") | (length > 15)
    return bool(series.to_frame().select(text.filter(suspect).str.strip_chars().str.contains(_CODE).any()).item())


def _mostly(values: Counter[str], test: Callable[[str], bool], share: float = 0.6) -> bool:
    tested = list(values.items())[:: max(1, len(values) // 100)]
    allowed = (1 - share) * sum(count for _, count in tested)
    return all(failed <= allowed for failed in accumulate(count for value, count in tested if not test(value)))


def _is_date(text: str) -> bool:
    found = dates.match_date(text)
    if found is None or text.isdigit():
        return False
    part = found.groupdict().get
    if not (part("day") or part("first") or part("name")):
        return False
    # 1.2.10 is a version, and 3-1-12 a code.
    if part("first") and len(found["year"]) == 2 and found["mark"] != "/" and len(found["first"] + found["next"]) < 4:
        return False
    for day_first in (True, False):
        with suppress(ValueError, OverflowError):
            dates.parse_date(text, day_first)
            return True
    return False


def _is_address(text: str) -> bool:
    # Raising the error costs several times as much as this.
    if text.count(".") != 3 and text.count(":") < 2:
        return False
    try:
        ip_address(text)
    except ValueError:
        return False
    return True
