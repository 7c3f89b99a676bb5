from datetime import date, datetime, timedelta

import holidays
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import featsmith as fs


def moments(zone=None):
    seconds = np.random.default_rng(0).integers(-(10**9), 2 * 10**9, 500)
    edges = pd.to_datetime(["2020-12-31 23:59:59", "2021-01-03 09:00:00", "2024-02-29 18:00:00", "2024-12-30 17:59:59"])
    times = pd.Series(pd.to_datetime(seconds, unit="s").append(edges))
    return times.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else times


@pytest.mark.parametrize(("zone", "wanted"), [(None, None), ("America/New_York", None), ("UTC", "Asia/Kolkata")])
def test_date_parts_equal_pandas(zone, wanted):
    times = moments(zone)
    local = (times.dt.tz_convert(wanted) if wanted else times).dt
    expected = {
        "year": local.year, "quarter": local.quarter, "month": local.month, "week": local.isocalendar().week,
        "day": local.day, "day_of_year": local.day_of_year, "weekday": local.day_of_week, "hour": local.hour,
        "minute": local.minute, "weekend": local.day_of_week >= 5, "business_hours": local.hour.between(9, 17),
        "elapsed_days": (times - times.min()) / pd.Timedelta(days=1),
    }  # fmt: skip
    step = fs.DateParts(timezone=wanted)
    found = step.fit_transform(times.to_frame("t"))
    assert list(found) == [f"t_{part}" for part in expected]
    assert_allclose(found.to_numpy(float), pd.DataFrame(expected).to_numpy(float), atol=1e-9)
    assert_allclose([list(step.transform_one({"t": time}).values()) for time in times], found.to_numpy(float))


def test_plain_dates_get_no_time_of_day_unless_asked():
    table = pl.DataFrame({"t": [date(2025, 1, 1), date(2025, 6, 1)]})
    assert not {"t_hour", "t_minute", "t_business_hours"} & set(fs.DateParts().fit_transform(table).columns)
    assert fs.DateParts(parts="hour").fit_transform(table).columns == ["t_hour"]


@pytest.mark.parametrize(
    ("hours", "expected"), [((8.5, 17.5), [0, 0, 1, 1, 0, 0]), ((22, 6), [1, 0, 0, 0, 0, 1]), ((0, 24), [1] * 6)]
)
def test_business_hours(hours, expected):
    table = pl.DataFrame({"t": [f"2025-03-03 {t}:00" for t in ("05:59", "08:29", "08:30", "17:29", "17:30", "22:00")]})
    found = fs.DateParts(parts=["business_hours"], business_hours=hours).fit_transform(table)
    assert found.to_series().to_list() == expected


def test_bare_offsets_keep_their_wall_clock():
    table = pl.DataFrame({"t": ["2025-03-29T09:00+01:00", "2025-03-31T09:00+02:00"]})
    assert fs.DateParts().fit_transform(table)["t_hour"].to_list() == [9, 9]


def test_offsets_are_converted_to_a_given_zone(tmp_path):
    table = pl.DataFrame({"t": ["2025-03-29T09:00+01:00", "2025-03-31T09:00+02:00"]})
    step = fs.DateParts(parts=["hour", "day of year"], timezone="Asia/Tokyo")
    assert step.fit_transform(table).rows() == [(17, 88), (16, 90)]
    assert fs.Recipe([step]).fit(table).transform_one({"t": "2025-07-01T00:00-04:00"})["t_hour"] == 13
    table.write_csv(path := tmp_path / "times.csv")
    with pytest.raises(fs.FeatsmithError, match=r"offsets such as \+01:00 but no zone.*kinds="):
        step.fit(fs.read(path))
    declared = fs.read(path, kinds={"t": fs.Field("t", "time", timezone="Asia/Tokyo")})
    assert step.fit_transform(declared)["t_hour"].to_list() == [17, 16]


@pytest.mark.parametrize("step", [fs.DateParts(), fs.Cyclical(), fs.Holidays(country="US")], ids=repr)
def test_the_same_instants_in_another_zone_give_the_same_features(step):
    times = moments("America/New_York")
    expected = step.fit_transform(times.to_frame("t"))
    pd.testing.assert_frame_equal(step.transform(times.dt.tz_convert("UTC").to_frame("t")), expected)


def test_new_rows_are_read_as_the_training_dates_were():
    step = fs.DateParts(parts=["day", "month", "hour"]).fit(pl.DataFrame({"t": ["25/02/2025", "13/03/2025"]}))
    for text, expected in {"03/02/2025": (3, 2, 0), "03/02/2025 14:30": (3, 2, 14)}.items():
        assert step.transform(pl.DataFrame({"t": [text]})).row(0) == expected
        assert tuple(step.transform_one({"t": text}).values()) == expected


def test_hour_23_is_near_hour_0_and_differs_from_it():
    found = fs.Cyclical("hour", period=24).fit_transform(pl.DataFrame({"hour": [0, 12, 23]}))
    midnight, noon, late = found.select("hour_sin", "hour_cos").to_numpy()
    assert np.linalg.norm(late - midnight) == pytest.approx(2 * np.sin(np.pi / 24))
    assert_allclose([midnight, noon], [[0, 1], [0, -1]], atol=1e-12)


def test_date_parts_carry_their_period():
    table = pl.DataFrame({"t": [datetime(2025, 3, 5, 6)], "x": [1.0]})
    found = fs.Recipe([fs.DateParts(parts=["year", "month", "hour"]), fs.Cyclical()]).fit_transform(table)
    assert found.columns[4:] == ["t_month_sin", "t_month_cos", "t_hour_sin", "t_hour_cos"]
    assert_allclose(found.row(0)[4:], [1, 0, 1, 0], atol=1e-12)


def test_a_timestamp_has_daily_weekly_and_yearly_cycles():
    times = moments()
    day = (times - times.dt.normalize()) / pd.Timedelta(days=1)
    turns = {"daily": day, "weekly": (times.dt.day_of_week + day) / 7, "yearly": (times.dt.day_of_year - 1 + day) / 366}
    expected = {f"t_{name}_{f.__name__}": f(2 * np.pi * turn) for name, turn in turns.items() for f in (np.sin, np.cos)}
    pd.testing.assert_frame_equal(fs.Cyclical().fit_transform(times.to_frame("t")), pd.DataFrame(expected), atol=1e-9)
    assert list(fs.Cyclical(period="week").fit_transform(times.to_frame("t"))) == ["t_weekly_sin", "t_weekly_cos"]
    assert "t_daily_sin" not in fs.Cyclical().fit_transform(times.dt.normalize().to_frame("t"))


@pytest.mark.parametrize(("country", "subdivision"), [("US", None), ("DE", "BY"), ("IN", None)])
@pytest.mark.filterwarnings("error")
def test_holidays_equal_the_calendar(country, subdivision):
    days = [date(2029, 12, 1) + timedelta(offset) for offset in range(420)]
    calendar = holidays.country_holidays(country, subdivision, range(2029, 2032))
    step = fs.Holidays(country=country, subdivision=subdivision).fit(pl.DataFrame({"t": [date(2020, 5, 5)]}))
    evenings = [datetime(day.year, day.month, day.day, 23, 59) for day in days]
    assert step.transform(pl.DataFrame({"t": evenings})).rows() == [
        (
            day in calendar,
            min((other - day).days for other in calendar if other >= day),
            min((day - other).days for other in calendar if other <= day),
        )
        for day in days
    ]


def test_holidays_are_missing_outside_the_stored_years():
    step = fs.Holidays(country="US").fit(pl.DataFrame({"t": [date(2020, 5, 5)]}))
    days = [date(1989, 12, 31), date(1990, 1, 1), date(2050, 12, 31), date(2051, 1, 1), None]
    unknown = (None, None, None)
    assert step.transform(pl.DataFrame({"t": days})).rows() == [unknown, (1, 0, 0), (0, None, 5), unknown, unknown]


def test_a_year_that_the_calendar_knows_only_in_part_is_missing():
    table = pl.DataFrame({"t": [date(2020, 1, 26), date(2045, 1, 26)]})
    features = fs.Holidays(country="IN").fit_transform(table.with_columns(u="t"))
    assert features.select("t_holiday", "u_holiday").rows() == [(1, 1), (None, None)]
    with pytest.raises(fs.FeatsmithError, match="runs from 2045 to 2045"):
        fs.Holidays(country="IN").fit(table.tail(1))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (fs.DateParts(parts=["dayofyear"]), "Did you mean 'day_of_year'"),
        (fs.DateParts(parts=[]), "no date part"),
        (fs.DateParts(timezone="America/NewYork"), "Did you mean 'America/New_York'"),
        (fs.DateParts(business_hours=(9, 25)), "business_hours must be"),
        (fs.DateParts("x"), "'x' is of kind number"),
        (fs.Cyclical("x"), "'x' holds numbers, so it needs the length of its cycle"),
        (fs.Cyclical("x", period=0), "period must be a positive number"),
        (fs.Cyclical("t", period=24), "period must be 'day', 'week' or 'year'"),
        (fs.Holidays(), "needs a country's code"),
        (fs.Holidays(country="Atlantis"), "no calendar for the country 'Atlantis'"),
        (fs.Holidays(country="US", subdivision="ZZ"), "US has no subdivision 'ZZ'"),
    ],
    ids=repr,
)
def test_mistakes_are_named(step, message):
    with pytest.raises(fs.FeatsmithError, match=message):
        step.fit(pl.DataFrame({"t": [datetime(2025, 1, 1, 8)], "x": [3.0]}))
