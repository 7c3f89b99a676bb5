"""Features of dates and times. All are plain formulas, so they also run in SQL."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY
from datetime import date
from functools import cache
from numbers import Real
from typing import Any, Literal
from zoneinfo import available_timezones

import numpy as np

from featsmith.errors import FeatsmithError, suggest
from featsmith.formula.functions import bucket
from featsmith.formula.nodes import Formula, call
from featsmith.learn.changes import Change, Feature, Retire
from featsmith.learn.context import FitContext
from featsmith.learn.step import Step
from featsmith.steps import checks
from featsmith.table.dates import is_zone
from featsmith.table.schema import Variable

_DAY = 86_400
_PERIODS = {
    "quarter": 4.0, "month": 12.0, "week": 53.0, "day": 31.0, "day_of_year": 366.0, "weekday": 7.0, "hour": 24.0,
    "minute": 60.0, "second": 60.0,
}  # fmt: skip
_USUAL_PARTS = (
    "year", "quarter", "month", "week", "day", "day_of_year", "weekday", "hour", "minute", "weekend",
    "business_hours", "elapsed_days",
)  # fmt: skip
_CLOCK_PARTS = ("hour", "minute", "business_hours")
_CYCLES = ("day", "week", "year")
_CYCLE_NAMES = ("daily", "weekly", "yearly")
_YEARS_AROUND = 30


class _ZonedStep(Step):
    """A step that can read times on the clocks of a given zone."""

    _: KW_ONLY
    timezone: str | None = None

    accepts = ("time",)

    def zone_for(self, name: str) -> str | None:
        named = self.named_columns()
        return self.timezone if is_zone(self.timezone) and (name in named or not named) else None


class DateParts(_ZonedStep):
    """Parts of a date or time, as `x_part`. The source leaves the output, though later steps can still read it.

    `parts` chooses among "year", "quarter", "month", "week" (ISO), "day", "day_of_year", "weekday" (Monday is 0),
    "hour", "minute", "second", "weekend", "business_hours" and "elapsed_days" (since the earliest training time).
    Left out, it means all but "second", and for plain dates none of the time of day.

    `business_hours` is the start and the excluded end, on any day of the week; (22, 6) wraps past midnight. Parts
    are read on the clocks of `timezone`, or else of the column's own zone. A time without a zone is taken to be
    local already. Text with offsets such as +01:00 keeps its wall clock, unless `timezone` is given: then the whole
    recipe reads that column in `timezone`.

    >>> step = fs.DateParts(parts=["hour", "weekday", "weekend"])
    >>> step.fit_transform(pl.DataFrame({"sent": ["2025-03-29 09:30:00"]})).to_dicts()
    [{'sent_hour': 9.0, 'sent_weekday': 5.0, 'sent_weekend': 1}]
    """

    _: KW_ONLY
    parts: Sequence[str] | None = None
    business_hours: tuple[float, float] = (9, 18)

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Change]:
        parts = self._checked_parts()
        clocks = wall_clocks(columns, self.timezone, context)
        seconds = [context.let(f"{c.name}_seconds", call("epoch_seconds", c.value)) for c in columns]
        starts = [0.0] * len(columns)
        if "elapsed_days" in parts:
            starts = np.nan_to_num(context.rows.summarise(seconds, "min")[0]).tolist()
        timed = _have_time_of_day(clocks, context) if self.parts is None else [True] * len(columns)
        for column, clock, moment, start, has_time in zip(columns, clocks, seconds, starts, timed, strict=True):
            for part in parts:
                name = f"{column.name}_{part}"
                if part == "elapsed_days":
                    yield Feature(name, (moment - start) / _DAY)
                elif has_time or part not in _CLOCK_PARTS:
                    yield Feature(name, self._formula(clock, part), period=_PERIODS.get(part))
            yield Retire(column)

    def _formula(self, clock: Formula, part: str) -> Formula:
        if part == "weekend":
            return _part(clock, "weekday") >= 5
        if part != "business_hours":
            return _part(clock, part)
        start, end = self.business_hours
        now = _part(clock, "hour")
        if start % 1 or end % 1:
            now, start, end = now * 60 + _part(clock, "minute"), round(start * 60), round(end * 60)
        return (now >= start) & (now < end) if start < end else (now >= start) | (now < end)

    def _checked_parts(self) -> list[str]:
        hours = self.business_hours
        paired = isinstance(hours, tuple | list) and len(hours) == 2
        if not (paired and all(isinstance(hour, Real) and 0 <= hour <= 24 for hour in hours) and hours[0] != hours[1]):
            raise FeatsmithError(f"business_hours must be two different hours from 0 to 24, not {hours!r}.")
        parts = (
            _USUAL_PARTS if self.parts is None else [str(part).replace(" ", "_") for part in checks.listed(self.parts)]
        )
        known = (*_USUAL_PARTS, "second")
        for part in parts or [str(self.parts)]:
            if part not in known:
                raise FeatsmithError(f"There is no date part {part!r}. {suggest(str(part), known)}")
        return list(dict.fromkeys(parts))


class Cyclical(Step):
    """A place in a cycle as `x_sin` and `x_cos`, so that hour 23 lies beside hour 0.

    A number needs its `period`, unless DateParts made it. The period is never guessed from the largest value, which
    would put hour 23 on top of hour 0. For a timestamp, `period` is "day", "week" or "year", and left out it means
    each of them (plain dates have no daily cycle), as `x_daily_sin` and so on.

    Without `columns`, it takes every number if `period` is a number, and otherwise the date parts, and the
    timestamps that are still in the output.

    >>> fs.Cyclical("hour", period=24).fit_transform(pl.DataFrame({"hour": [6]}))["hour_sin"].item()
    1.0
    """

    _: KW_ONLY
    period: float | Literal["day", "week", "year"] | None = None

    accepts = ("number", "time")

    def choose_columns(self, context: FitContext) -> list[Variable]:
        period = self.period
        if not (period is None or period in _CYCLES or (isinstance(period, Real) and 0 < period < math.inf)):
            raise FeatsmithError(f"period must be a positive number, 'day', 'week' or 'year', not {period!r}.")
        columns = super().choose_columns(context)
        if self.columns is not None:
            return columns
        if period is None:
            return [c for c in columns if c.field.period or (c.kind == "time" and c.id not in context.retired)]
        return [column for column in columns if (column.kind == "time") == (period in _CYCLES)]

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Change]:
        for column in columns:
            turns = self._of_time(column, context) if column.kind == "time" else self._of_number(column)
            for name, angle in turns.items():
                shared = context.let(f"{name}_angle", angle)
                yield Feature(f"{name}_sin", call("sin", shared))
                yield Feature(f"{name}_cos", call("cos", shared))
            if column.kind == "time":
                yield Retire(column)

    def _of_number(self, column: Variable) -> dict[str, Formula]:
        period = self.period or column.field.period
        if period is None or isinstance(period, str):
            raise FeatsmithError(
                f"Column {column.name!r} holds numbers, so it needs the length of its cycle, such as period=24."
            )
        return {column.name: column.value * (math.tau / period)}

    def _of_time(self, column: Variable, context: FitContext) -> dict[str, Formula]:
        if isinstance(self.period, Real):
            raise FeatsmithError(
                f"Column {column.name!r} holds times, so period must be 'day', 'week' or 'year', not {self.period!r}."
            )
        (clock,) = wall_clocks([column], None, context)
        cycles = [self.period] if self.period else _CYCLES[0 if _have_time_of_day([clock], context)[0] else 1 :]
        day = context.let(f"{column.name}_share_of_day", seconds_of_day(clock) / _DAY)
        turns = day, (_part(clock, "weekday") + day) / 7, (_part(clock, "day_of_year") - 1 + day) / 366
        return {
            f"{column.name}_{name}": turn * math.tau
            for cycle, name, turn in zip(_CYCLES, _CYCLE_NAMES, turns, strict=True)
            if cycle in cycles
        }


class Holidays(_ZonedStep):
    """`x_holiday`, `x_days_to_holiday` and `x_days_since_holiday`; on a holiday both distances are 0.

    `country` and `subdivision` are codes of the `holidays` package, such as "US" and "CA". Observed days count. The
    date is the one on the clocks of `timezone`, or else of the column's own zone.

    The recipe stores the calendar from 30 years before the training dates to 30 years after them, as far as the
    package knows it. Outside those years the features are missing. The source leaves the output, though later steps
    can still read it.

    >>> fs.Holidays(country="US").fit_transform(pl.DataFrame({"day": ["2025-07-01", "2025-07-04"]})).rows()
    [(0, 3.0, 12.0), (1, 0.0, 0.0)]
    """

    # It listens for the package's warnings, and Python has one listener for all threads.
    thread_safe = False

    _: KW_ONLY
    country: str | None = None
    subdivision: str | None = None

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Change]:
        clocks = wall_clocks(columns, self.timezone, context)
        spans = context.rows.summarise([_part(clock, "year") for clock in clocks], "min", "max").T.tolist()
        known_holidays = cache(lambda wanted: _known_holidays(self._calendar(), wanted))
        for column, clock, span in zip(columns, clocks, spans, strict=True):
            first, last = (1970, 2070) if math.isnan(span[0]) else map(int, span)
            years, days = known_holidays(range(first - _YEARS_AROUND, last + _YEARS_AROUND + 1))
            if not days or last < years[0] or first > years[-1]:
                raise FeatsmithError(
                    f"Column {column.name!r} runs from {first} to {last}, and the holidays of {self.country!r} are not "
                    "known for those years. Check the dates."
                )
            day = context.let(f"{column.name}_date", call("floor", call("epoch_seconds", clock) / _DAY))
            start, stop = _day_number(date(years[0], 1, 1)), _day_number(date(years[-1] + 1, 1, 1))
            # The outer edges make the answer missing beyond the stored years.
            following = bucket(day, [start - 1, *days], [None, *days, None], closed="right")
            preceding = bucket(day, [*days, stop], [None, *days, None])
            listed = bucket(day, [start, stop], [None, 1.0, None]) * call("is_in", day, values=days)
            yield Feature(f"{column.name}_holiday", listed.equal(1))
            yield Feature(f"{column.name}_days_to_holiday", following - day)
            yield Feature(f"{column.name}_days_since_holiday", day - preceding)
            yield Retire(column)

    def _calendar(self) -> Any:
        import holidays

        if not isinstance(self.country, str):
            raise FeatsmithError(f"It needs a country's code, such as country='US', not {self.country!r}.")
        try:
            return holidays.country_holidays(self.country, self.subdivision)
        except NotImplementedError:
            countries = holidays.list_supported_countries()
            if self.country not in countries:
                raise FeatsmithError(
                    f"There is no calendar for the country {self.country!r}. {suggest(self.country, countries)}"
                ) from None
            raise FeatsmithError(
                f"{self.country} has no subdivision {self.subdivision!r}. "
                + suggest(str(self.subdivision), countries[self.country])
            ) from None


def _known_holidays(calendar: Any, wanted: range) -> tuple[list[int], list[float]]:
    """Those of the `wanted` years that the calendar knows in full, and the numbers of their holidays."""
    years = []
    for year in range(max(wanted.start, calendar.start_year), min(wanted.stop, calendar.end_year + 1)):
        # Asking about a day fills in its year. The package warns where it lacks some of that year's holidays.
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            calendar.get(date(year, 1, 1))
        if not any(warning.category is UserWarning for warning in caught):
            years.append(year)
    return years, sorted(_day_number(day) for day in calendar if years and years[0] <= day.year <= years[-1])


def _part(clock: Formula, part: str) -> Formula:
    return call("date_part", clock, part=part)


def seconds_of_day(clock: Formula) -> Formula:
    return _part(clock, "hour") * 3600 + _part(clock, "minute") * 60 + _part(clock, "second")


def _day_number(day: date) -> float:
    return float((day - date(1970, 1, 1)).days)


def _have_time_of_day(clocks: list[Formula], context: FitContext) -> list[bool]:
    (latest,) = context.rows.summarise([call("epoch_seconds", clock) % _DAY for clock in clocks], "max")
    return [seconds != 0 for seconds in latest.tolist()]


def wall_clocks(columns: list[Variable], timezone: str | None, context: FitContext) -> list[Formula]:
    """Each column as the clocks show it in `timezone`, or else in its own zone."""
    if timezone is not None:
        if not is_zone(timezone):
            known = sorted(available_timezones())
            raise FeatsmithError(f"There is no time zone {timezone!r}. {suggest(str(timezone), known)}")
        for column in columns:
            if offset := column.field.bare_offset:
                raise FeatsmithError(
                    f"Column {column.name!r} had offsets such as {offset} but no zone, so it was read as local time. "
                    f"Leave timezone out, or read it with kinds={{{column.name!r}: "
                    f"fs.Field({column.name!r}, 'time', timezone={timezone!r})}}."
                )
    return [
        context.let(f"{column.name}_local", call("wall_clock", column.value, zone=timezone or column.field.timezone))
        if column.field.timezone
        else column.value
        for column in columns
    ]
