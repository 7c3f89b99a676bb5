"""A frame and a record read every value alike, whichever short cut the frame takes."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from itertools import product
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featsmith.table.convert import convert, dtype_of
from featsmith.table.schema import Field
from featsmith.table.spelling import MISSING_MARKS
from featsmith.table.values import value_reader

pytestmark = pytest.mark.filterwarnings("ignore::featsmith.errors.FeatsmithWarning")
quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)

NUMBERS = [Field("x", "number", decimal=mark) for mark in (None, ".", ",")] + [
    Field("x", "number", missing=("-9", "none given")),
    Field("x", "flag"),
    Field("x", "flag", from_numbers=True),
]
LABELS = [
    Field("x", "category"),
    Field("x", "category", digits=4, missing=("1",)),
    Field("x", "ordered", levels=("1", "2", "a")),
]
TIMES = [
    Field("x", "time", timezone=zone, date_format=pattern)
    for zone in (None, "America/New_York")
    for pattern in (None, "%d/%m/%Y", "%m/%d/%Y", "unix seconds", "spreadsheet days")
]
PATTERNS = [
    day + clock
    for day in (
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%Y%m%d",
        "%d %b %Y",
        "%B %d, %Y",
        "%y-%m-%d",
        "%d-%b-%y",
    )
    for clock in ("", " %H:%M", "T%H%M%S", "T%H:%M:%S.%fZ", " %I:%M %p", "T%H:%M:%S+05:30", " %H:%M:%S -0800")
]


def assert_agree(series, field):
    read = value_reader(field, "missing")
    expected = [read(value) for value in series.to_list()]
    # Long columns take the short cuts, and short ones do not.
    for copies in (1, 300):
        converted = convert(pl.concat([series] * copies), field, "missing").cast(dtype_of(field))
        assert list(map(comparable, converted.tail(len(series)))) == list(map(comparable, expected))


def comparable(value):
    return value.isoformat() if isinstance(value, datetime) else value


def columns(values):
    return st.lists(values | st.none(), min_size=1, max_size=12).map(lambda found: pl.Series("x", found, pl.String))


marks = st.sampled_from(sorted(MISSING_MARKS)).map(str.upper)
number_like = st.text("0112399.,-+e %$(", max_size=8) | st.floats().map(str) | st.integers().map("{:,}".format)


@quick
@given(columns(number_like | marks | st.sampled_from(["True", "no", "-9", "-9.0", "1.234,5", "1_0", "none given"])))
def test_text_as_numbers(series):
    for field in NUMBERS:
        assert_agree(series, field)


def test_money_and_percentages():
    parts = (
        ["", "-", "+", "(", "-$", "$", "$-", "€ ", "%"],
        ["7", "49", "12.50", "0,07", "1,234", "1.234", "1,234.5", "1.234,5", "1 234", "1e3", "5.", ".5", ""],
        ["", "%", " %", "%%", " €", "€", "$%", "-", ")"],
    )
    series = pl.Series("x", list(map("".join, product(*parts))))
    for field in NUMBERS:
        assert_agree(series, field)


@quick
@given(columns(st.text("01a.- \t\u00a0", max_size=5)), st.sampled_from([pl.String, pl.Categorical]))
def test_text_as_labels(series, dtype):
    for field in LABELS:
        assert_agree(series.cast(dtype), field)


moments = st.datetimes(datetime(1930, 1, 1), datetime(2069, 12, 31))


@settings(quick, max_examples=150)
@given(
    columns(st.builds(datetime.strftime, moments, st.sampled_from(PATTERNS)) | marks | st.floats(0, 2e9).map(str)),
    st.sampled_from(TIMES),
)
def test_text_as_times(series, field):
    assert_agree(series, field)


@pytest.mark.parametrize("pattern", PATTERNS[::2])
def test_a_column_of_one_pattern(pattern):
    awkward = [datetime(2025, 3, 9, 2, 30), datetime(2025, 11, 2, 1, 30), datetime(1969, 1, 13), datetime(1970, 12, 1)]
    series = pl.Series("x", [moment.strftime(pattern) for moment in awkward])
    for field in (TIMES[1], TIMES[6], TIMES[7]):
        assert_agree(series, field)


@pytest.mark.parametrize(
    "series",
    [
        pl.Series([1.0, 0.0, 2.5, float("nan"), float("-inf"), None, 1e20, 1e-7, -9.0, 1.7e9]),
        pl.Series([1, 0, -9, None, 2**62, 20240131, 45_000]),
        pl.Series([255, 1], dtype=pl.UInt8),
        pl.Series([True, False, None]),
        pl.Series([Decimal("1.50"), Decimal("2.00"), None]),
        pl.Series([timedelta(seconds=1.5), None]),
        pl.Series([time(1, 2, 3), None]),
        pl.Series([date(2025, 1, 2), None]),
        pl.Series([datetime(2025, 3, 9, 2, 30), datetime(2025, 11, 2, 1, 30), datetime(2025, 1, 1), None]),
        pl.Series([datetime(2025, 11, 2, 6, 30, tzinfo=UTC), None]),
        pl.Series([datetime(2025, 6, 1, 9, tzinfo=ZoneInfo("Asia/Tokyo"))]),
        pl.Series([[1, 2], [], None]),
        pl.Series([{"a": 1}, None]),
        pl.Series([b"ab", None]),
        pl.Series([None, None]),
        pl.Series(["2", "a", " b"], dtype=pl.Enum(["a", "2", " b"])),
    ],
    ids=lambda series: str(series.dtype),
)
def test_every_dtype_as_every_kind(series):
    for field in NUMBERS + LABELS + TIMES:
        assert_agree(series.alias("x"), field)
