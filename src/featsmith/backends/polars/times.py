"""Parts of times. A long column spans few days, so the calendar is worked out once a day rather than once a row."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featsmith.backends.polars.values import Value, numbers
from featsmith.table.workers import empty, take

_SECOND = 1_000_000
_DAY = 86_400 * _SECOND
# The microseconds in one unit, and the units in a cycle.
_ON_THE_CLOCK = {"hour": (3600 * _SECOND, 24), "minute": (60 * _SECOND, 60), "second": (_SECOND, 60)}
_ROWS_FOR_DAY_TABLE = 2_000


def date_part(times: pl.Series, part: str) -> Value:
    if part in _ON_THE_CLOCK:
        unit, cycle = _ON_THE_CLOCK[part]
        units = _whole(unit, times)
        # NumPy's division by a constant is vectorised, and its remainder is not.
        cycles = np.floor_divide(units, cycle, out=empty(len(units), np.int64))
        units -= np.multiply(cycles, cycle, out=cycles)
        return _with_gaps(np.add(units, 0.0, out=cycles.view(np.float64)), times)

    def exactly(moments: pl.Series) -> Any:
        found = getattr(moments.dt, "ordinal_day" if part == "day_of_year" else part)()
        return numbers(found) - float(part == "weekday")

    if (days := _days(times)) is None:
        return np.asarray(exactly(times))
    return _with_gaps(take(exactly(days[0]), days[1]), times)


def wall_clock(instants: pl.Series, zone: str) -> pl.Series:
    def exactly(moments: pl.Series) -> pl.Series:
        return moments.dt.convert_time_zone(zone).dt.replace_time_zone(None)

    if (days := _days(instants)) is None:
        return exactly(instants)
    midnights, day = days
    offsets = (exactly(midnights).to_physical() - midnights.to_physical()).to_numpy()
    clocks = (instants.to_physical() + pl.Series(take(offsets, day))).cast(pl.Datetime("us"))
    # The rows of a day on which the clocks change are worked out one by one.
    changing = pl.Series(np.flatnonzero(take(offsets[:-1] != offsets[1:], day)))
    return clocks.scatter(changing, exactly(instants.gather(changing)))


def _whole(unit: int, times: pl.Series) -> NDArray[np.int64]:
    """Whole units since 1970. A missing time counts as the latest."""
    micros = times.to_physical()
    known = (micros.fill_null(micros.max() or 0) if micros.has_nulls() else micros).to_numpy()
    return np.asarray(np.floor_divide(known, unit, out=empty(len(known), np.int64)))


def _with_gaps(parts: NDArray[np.float64], times: pl.Series) -> NDArray[np.float64]:
    if times.has_nulls():
        parts[times.is_null().arg_true().to_numpy()] = np.nan
    return parts


def _days(times: pl.Series) -> tuple[pl.Series, NDArray[np.int64]] | None:
    """The start of each day up to one past the last, and each row's day among them. None where that would not pay."""
    if len(times) < _ROWS_FOR_DAY_TABLE:
        return None
    days = _whole(_DAY, times)
    first, last = int(days.min()), int(days.max())
    if 2 * (last - first) > len(days):
        return None
    days -= first
    return pl.Series(np.arange(first, last + 2) * _DAY).cast(times.dtype), days
