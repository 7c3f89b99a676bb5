from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest

from featsmith.errors import FeatsmithError, FeatsmithWarning
from featsmith.table.convert import convert, convert_frame
from featsmith.table.infer import infer_fields
from featsmith.table.reasons import reason
from featsmith.table.schema import Field, Variable
from featsmith.table.values import value_reader


def field_of(values, declared=None, **options):
    return infer_fields(pl.DataFrame({"x": values}), declared and {"x": declared}, **options)[0]


def later(field, values):
    """New values as a frame reads them, which must be as a record does."""
    converted = convert(pl.Series("x", values), field).to_list()
    assert converted == list(map(value_reader(field), values))
    return converted


@pytest.mark.parametrize("copies", [1, 1000])
@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        ([1.5, float("inf"), float("nan"), None], "number", [1.5, None, None, None]),
        (["3.5", " 4 ", "?", "n/a", "#DIV/0!", "-", ""], "number", [3.5, 4, *[None] * 5]),
        (["12,5", "1.234,5", "1.234", "1 234,5"], "number", [12.5, 1234.5, 1234, 1234.5]),
        (["1,234.5", "1,234", "12,34,567", "1'000"], "number", [1234.5, 1234, 1234567, 1000]),
        (["$5.50", "(3)", "4-", "−2", "50%", "7 €"], "number", [5.5, -3, -4, -2, 0.5, 7]),
        (["1.234", "2.345"], "number", [1.234, 2.345]),
        ([Decimal("1.25"), None], "number", [1.25, None]),
        ([timedelta(minutes=1.5)], "number", [90]),
        ([time(1, 0, 1)], "number", [3601]),
        ([True, None], "flag", [1, None]),
        (["TRUE", "false", "NA"], "flag", [1, 0, None]),
        ([0, 1, None], "flag", [0, 1, None]),
        (["0", "1.0", "?"], "flag", [0, 1, None]),
        ([0.0, 0.5, 1.0], "number", [0, 0.5, 1]),
        (["yes", "no"], "category", ["yes", "no"]),
        (["NA", " ZA", "?", " "], "category", ["NA", "ZA", "?", None]),
        (["01234", "98765"], "category", ["01234", "98765"]),
        (["1234567890123456789", "5"], "category", ["1234567890123456789", "5"]),
        ([5, 1234567890123456789], "category", ["5", "1234567890123456789"]),
        (["0", "1", "2", "3+"] * 3, "category", ["0", "1", "2", "3+"] * 3),
        (["1.2.10", "1.3.11"], "category", ["1.2.10", "1.3.11"]),
        ([[1, 2], None], "category", ["[1, 2]", None]),
        (["192.168.100.200", "172.116.254.100"], "address", ["192.168.100.200", "172.116.254.100"]),
        (["::1", "10.0.0.1"], "address", ["::1", "10.0.0.1"]),
        ([date(2025, 1, 2)], "time", [datetime(2025, 1, 2)]),
        (["20141013T000000", "-"], "time", [datetime(2014, 10, 13), None]),
        (["25/02/2025", "3/2/2025 14:05"], "time", [datetime(2025, 2, 25), datetime(2025, 2, 3, 14, 5)]),
        (["02/25/25 1:30 PM", "03/02/99 12:00 AM"], "time", [datetime(2025, 2, 25, 13, 30), datetime(1999, 3, 2)]),
        (["3 Feb 2025", "March 1st, 2025"], "time", [datetime(2025, 2, 3), datetime(2025, 3, 1)]),
        (["10/Oct/2000:13:55:36 -0700"], "time", [datetime(2000, 10, 10, 13, 55, 36)]),
        (["2025-01-01T10:00:00Z"], "time", [datetime(2025, 1, 1, 10, tzinfo=UTC)]),
        (
            ["2025-03-29T09:00+01:00", "2025-03-31T09:00+02:00"],
            "time",
            [datetime(2025, 3, 29, 9), datetime(2025, 3, 31, 9)],
        ),
    ],
)
def test_kinds_and_values(values, kind, expected, copies):
    field = field_of(values * copies)
    assert field.kind == kind
    assert convert(pl.Series(values * copies), field).to_list() == expected * copies


def test_sentences_are_text_and_repeated_titles_are_not():
    assert field_of([f"the parcel number {n} never came" for n in range(50)]).kind == "text"
    assert field_of([f"Head of the Division {n % 5}" for n in range(50)]).kind == "category"


@pytest.mark.parametrize(
    ("usual", "rare", "expected"),
    [
        ("01/02/2025", "13/02/2025", datetime(2025, 2, 1)),
        ("1.234", "1,5", 1234),
        ("1234", "0123", "1234"),
        ("?", "2.5", None),
    ],
)
def test_one_value_among_thousands_settles_the_column(usual, rare, expected):
    values = [usual] * 20_001 + [rare]
    converted = convert(pl.Series(values), field_of(values))
    assert converted[0] == expected
    assert converted[-1] is not None


@pytest.mark.parametrize(
    ("values", "option"),
    [(["01/02/2025", "03/04/2025"], "day_first"), (["25-02-03"], "year first"), (["1,234", "56"], "decimal")],
)
def test_two_readings_are_refused(values, option):
    with pytest.raises(FeatsmithError, match=option):
        field_of(values)
    assert field_of(values, labels=frozenset("x")).kind == "category"


def test_the_learnt_day_order_is_replayed():
    field = field_of(["25/02/2025"])
    assert later(field, ["03/02/2025", "2025-02-03", "3.2.2025 08:00"]) == [
        datetime(2025, 2, 3),
        datetime(2025, 2, 3),
        datetime(2025, 2, 3, 8),
    ]
    with pytest.raises(FeatsmithError, match="day first"):
        later(field, ["02/25/2025"])
    with pytest.raises(FeatsmithError, match="first or second"):
        later(field_of(["2025-02-25"]), ["03/02/2025"])


def test_a_named_zone_converts_later_input():
    field = field_of(pl.Series([datetime(2025, 1, 1)]).dt.replace_time_zone("America/New_York"))
    assert later(field, [datetime(2025, 7, 1, 13, tzinfo=UTC)])[0].hour == 9
    assert [moment.hour for moment in later(field, ["2025-07-01T13:00Z", "2025-07-01 09:00", "2025-03-09 02:30"])] == [
        9,
        9,
        3,
    ]


def test_a_count_that_was_zero_or_one_keeps_a_later_value():
    assert later(field_of([0, 1, 0]), [2.0, 0.5, 300.0]) == [2, 0.5, 300]
    with pytest.raises(FeatsmithError, match="row 2 has 2"):
        later(field_of([True, False]), [1, 2])


@pytest.mark.parametrize("values", [[1, 2], [1.0, 2.0], ["1.0", " 2"]])
def test_codes_are_one_level_however_they_arrive(values):
    assert later(field_of(["1", "2"], "category"), values) == ["1", "2"]
    assert later(field_of(["001", "002"]), values) == ["001", "002"]


@pytest.mark.parametrize("values", [[None, None], [float("nan")] * 2, ["?", ""]])
def test_an_empty_column_takes_anything_later(values):
    field = field_of(values)
    assert later(field, [2.5]) == [2.5]
    with pytest.warns(FeatsmithWarning, match="1 value"):
        assert later(field, ["red"]) == [None]


@pytest.mark.parametrize("rows", [5, 5000])
def test_a_word_among_numbers(rows):
    frame = pl.DataFrame({"x": [str(n + 0.5) for n in range(rows)] + ["late", "late"]})
    inputs = [Variable("x0", infer_fields(frame)[0])]
    with pytest.raises(FeatsmithError, match=f"'x' holds numbers, but row {rows + 1} has 'late'"):
        convert_frame(frame, inputs)
    with pytest.raises(FeatsmithError, match="a row has 'late'"):
        convert_frame(frame.lazy(), inputs).collect()
    with pytest.warns(FeatsmithWarning, match="2 value.*'late'"):
        assert convert_frame(frame, inputs, invalid="missing")["x0"].null_count() == 2


def test_a_number_damaged_by_a_control_character_is_a_counted_gap():
    with pytest.warns(FeatsmithWarning, match="1 value"):
        assert later(Field("x", "number"), ["1", "\x022"]) == [1, None]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1_700_000_000.5], datetime(2023, 11, 14, 22, 13, 20, 500_000, UTC)),
        (["1700000000"], datetime(2023, 11, 14, 22, 13, 20, 0, UTC)),
        ([1_700_000_000_000], datetime(2023, 11, 14, 22, 13, 20, 0, UTC)),
        ([1_700_000_000 * 10**9], datetime(2023, 11, 14, 22, 13, 20, 0, UTC)),
        ([20240131], datetime(2024, 1, 31)),
        ([45316.4375], datetime(2024, 1, 25, 10, 30)),
        ([2024], datetime(2024, 1, 1)),
        (["2024-03"], datetime(2024, 3, 1)),
    ],
)
def test_declared_times(values, expected):
    assert later(field_of(values, "time"), values) == [expected]


@pytest.mark.parametrize(
    ("values", "kind"),
    [([1.5e9, 1.6e9], "time"), ([2019, 2020], "number"), ([1, 2, 3], "number"), ([20240131], "number")],
)
def test_only_unix_time_makes_the_ordering_column_a_time(values, kind):
    assert field_of(values, time="x").kind == kind


def test_ordered_levels():
    assert field_of([10, 9, 2], "ordered").levels == ("2", "9", "10")
    assert field_of(pl.Series(["b"], dtype=pl.Enum(["b", "a"]))).levels == ("b", "a")
    assert later(field_of(["M"], ["S", "M"]), ["S", "XL"]) == ["S", None]


def test_an_unknown_kind_is_refused():
    with pytest.raises(FeatsmithError, match="Did you mean 'category'"):
        field_of([1], "categorical")


@pytest.mark.parametrize(
    ("values", "why"),
    [
        (["25/02/2025"], "dates written as 31/12/2025"),
        (["1,5"], "numbers with a decimal comma"),
        ([0, 1], "only 0 and 1"),
        (["01", "02"], "codes with leading zeros"),
        ([10**18], "ids too long to be numbers"),
        ([None], "no values"),
    ],
)
def test_reasons(values, why):
    assert reason(field_of(values), pl.Series(values)) == why
