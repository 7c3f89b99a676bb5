"""Parts of times. A long column spans few days, so the calendar is worked out once a day rather than once a row."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featsmith.backends.polars.values import nulls
from featsmith.table.workers import empty, take

Integers = NDArray[np.int64]

_SECOND = 1_000_000
_DAY = 86_400 * _SECOND
# The microseconds in one unit, and the units in a cycle.
_ON_THE_CLOCK = {"hour": (3600 * _SECOND, 24), "minute": (60 * _SECOND, 60), "second": (_SECOND, 60)}
_ROWS_FOR_DAY_TABLE = 2_000


class Calendar:
    """The parts of one column of times, which share their work."""

    def __init__(self, times: pl.Series) -> None:
        self._micros, self._gaps = _known(times)
        self._days: tuple[Integers, Integers | None] | None = None

    def part(self, part: str) -> NDArray[np.float64]:
        if part in _ON_THE_CLOCK:
            unit, cycle = _ON_THE_CLOCK[part]
            units = _whole(unit, self._micros)
            # NumPy's division by a constant is vectorised, and its remainder is not.
            cycles = _whole(cycle, units)
            units -= np.multiply(cycles, cycle, out=cycles)
            found = np.add(units, 0.0, out=cycles.view(np.float64))
        else:
            days, day_of_row = self._days = self._days or _days(self._micros)
            found = _of_days(days, part).astype(np.float64)
            found = found if day_of_row is None else take(found, day_of_row)
        found[self._gaps] = np.nan
        return found


def _of_days(days: Integers, part: str) -> Integers:
    def since_1970(unit: str) -> Integers:
        return days.view("M8[D]").astype(f"M8[{unit}]").view(np.int64)

    def within(unit: str) -> Integers:
        return days - since_1970(unit).view(f"M8[{unit}]").astype("M8[D]").view(np.int64) + 1

    match part:
        case "year":
            return since_1970("Y") + 1970
        case "quarter":
            return since_1970("M") % 12 // 3 + 1
        case "month":
            return since_1970("M") % 12 + 1
        case "day":
            return within("M")
        case "day_of_year":
            return within("Y")
        case "weekday":
            return (days + 3) % 7
    # An ISO week belongs to the year of its Thursday.
    return (_of_days(days - _of_days(days, "weekday") + 3, "day_of_year") - 1) // 7 + 1


def wall_clock(instants: pl.Series, zone: str) -> pl.Series:
    def exactly(moments: pl.Series) -> pl.Series:
        return moments.dt.convert_time_zone(zone).dt.replace_time_zone(None)

    if len(instants) < _ROWS_FOR_DAY_TABLE:
        return exactly(instants)
    days, day = _days(_known(instants)[0])
    if day is None:
        return exactly(instants)
    midnights = pl.Series(days * _DAY).cast(instants.dtype)
    offsets = (exactly(midnights).to_physical() - midnights.to_physical()).to_numpy()
    clocks = (instants.to_physical() + pl.Series(take(offsets, day))).cast(pl.Datetime("us"))
    # The rows of a day on which the clocks change are worked out one by one.
    changing = pl.Series(np.flatnonzero(take(offsets[:-1] != offsets[1:], day)))
    return clocks.scatter(changing, exactly(instants.gather(changing)))


def _known(times: pl.Series) -> tuple[Integers, NDArray[Any]]:
    """Microseconds since 1970, where a missing time counts as the latest, and the rows that are missing."""
    micros = times.to_physical()
    if not micros.has_nulls():
        return micros.to_numpy(), np.empty(0, np.intp)
    return micros.fill_null(micros.max() or 0).to_numpy(), np.flatnonzero(nulls(times))


def _whole(unit: int, counts: Integers) -> Integers:
    return np.asarray(np.floor_divide(counts, unit, out=empty(len(counts), np.int64)))


def _days(micros: Integers) -> tuple[Integers, Integers | None]:
    """The days up to one past the last, and each row's among them. Where that would not pay, each row's own day."""
    days = _whole(_DAY, micros)
    if len(days) < _ROWS_FOR_DAY_TABLE:
        return days, None
    first, last = int(days.min()), int(days.max())
    if 2 * (last - first) > len(days):
        return days, None
    days -= first
    return np.arange(first, last + 2), days
