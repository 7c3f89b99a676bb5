"""Operations as Python functions of values that are not missing. Outside its domain, one raises or is not finite."""

import math
import operator
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from featsmith.table.dates import EPOCH

_UTC_EPOCH = EPOCH.replace(tzinfo=UTC)

_DATE_PARTS: dict[str, Callable[[datetime], float]] = {
    "year": lambda time: float(time.year),
    "quarter": lambda time: float((time.month + 2) // 3),
    "month": lambda time: float(time.month),
    "week": lambda time: float(time.isocalendar()[1]),
    "day": lambda time: float(time.day),
    "day_of_year": lambda time: float(time.timetuple().tm_yday),
    "weekday": lambda time: float(time.weekday()),
    "hour": lambda time: float(time.hour),
    "minute": lambda time: float(time.minute),
    "second": lambda time: float(time.second),
}

_PLAIN: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": math.pow,
    "modulo": lambda a, b: a - b * (a / b // 1),
    "negate": operator.neg,
    "abs": abs,
    "sign": lambda a: 1.0 if a > 0 else -1.0 if a < 0 else 0.0,
    "floor": lambda a: a // 1,
    "sqrt": math.sqrt,
    "log": math.log,
    "log1p": math.log1p,
    "exp": math.exp,
    "expm1": math.expm1,
    "sin": math.sin,
    "cos": math.cos,
    "asin": math.asin,
    "least": min,
    "greatest": max,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "not": lambda a: 0 if a else 1,
    "epoch_seconds": lambda moment: (moment - (_UTC_EPOCH if moment.tzinfo else EPOCH)).total_seconds(),
}


def _probit() -> Callable[[float], float]:
    from statistics import NormalDist

    return NormalDist().inv_cdf


def _bucket(edges: list[float], values: list[Any], closed: str) -> Callable[[float], Any]:
    search = bisect_right if closed == "left" else bisect_left
    return lambda value: values[search(edges, value)]


def _interpolate(xs: list[float], ys: list[float]) -> Callable[[float], float]:
    xs, ys, last = [float(x) for x in xs], [float(y) for y in ys], len(xs) - 1

    def line(value: float) -> float:
        left = bisect_right(xs, value) - 1
        if left < 0:
            return ys[0]
        if left == last or value == xs[left]:
            return ys[left]
        return (ys[left + 1] - ys[left]) / (xs[left + 1] - xs[left]) * (value - xs[left]) + ys[left]

    return line


def _wall_clock(zone: str) -> Callable[[datetime], datetime]:
    from zoneinfo import ZoneInfo

    clocks = ZoneInfo(zone)
    return lambda instant: instant.astimezone(clocks).replace(tzinfo=None)


_BUILT: dict[str, Callable[..., Callable[..., Any]]] = {
    "probit": _probit,
    "weighted_sum": lambda weights, offset: lambda *values: sum(map(operator.mul, values, weights)) + offset,
    "bucket": _bucket,
    "interpolate": _interpolate,
    "wall_clock": _wall_clock,
    "date_part": lambda part: _DATE_PARTS[part],
}


def scalar_function(op: str, params: dict[str, Any]) -> Callable[..., Any]:
    return _PLAIN[op] if op in _PLAIN else _BUILT[op](**params)
