"""Formulas on one record, as plain Python closures. Nothing is shared between calls, so threads are safe."""

import math
import operator
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from featsmith.backends.kernels import build_kernel
from featsmith.backends.program import Program
from featsmith.errors import FeatsmithError
from featsmith.formula.nodes import Call, Column, Constant, Formula, plain
from featsmith.formula.operations import OPERATIONS
from featsmith.table.values import value_reader

Closure = Callable[[list[Any]], Any]


def compile_record(program: Program) -> Callable[[Mapping[str, Any]], dict[str, Any]]:
    """A function from a record to its features."""
    slots = {variable.id: slot for slot, variable in enumerate(program.inputs)}
    readers = [(variable.name, value_reader(variable.field)) for variable in program.inputs]
    closures = []
    for assignment in program.assignments:
        closures.append(_compile(assignment.formula, slots))
        slots[assignment.id] = len(slots)
    outputs = [(output.name, slots[output.id], output.kind == "number") for output in program.outputs]

    def run(record: Mapping[str, Any]) -> dict[str, Any]:
        try:
            row = [read(record[name]) for name, read in readers]
        except KeyError as absent:
            raise FeatsmithError(f"The recipe needs the field {absent}, which the record lacks.") from None
        for closure in closures:
            row.append(closure(row))
        return {
            name: float(row[slot]) if number and row[slot] is not None else row[slot] for name, slot, number in outputs
        }

    return run


def _compile(node: Formula, slots: Mapping[str, int]) -> Closure:
    if isinstance(node, Column):
        return operator.itemgetter(slots[node.id])
    if isinstance(node, Constant):
        value = int(node.value) if node.value == 0 or node.value == 1 else node.value
        return lambda row: value
    args = [_compile(argument, slots) for argument in node.args]
    if OPERATIONS[node.op].kernel:
        one = build_kernel(node).one
        return lambda row: one(*[argument(row) for argument in args])
    params = {name: plain(value) for name, value in node.params.items()}
    if node.op in _AWARE_OF_MISSING:
        return _AWARE_OF_MISSING[node.op](*args, **params)
    function = _PARAMETRIC[node.op](**params) if params else _PLAIN[node.op]
    return _strict(function, args, node)


def _strict(function: Callable[..., Any], args: list[Closure], node: Call) -> Closure:
    """The general rule: missing in, or a result outside the finite numbers, gives missing."""
    numeric = OPERATIONS[node.op].gives == "number"

    def run(row: list[Any]) -> Any:
        values = [argument(row) for argument in args]
        if None in values:
            return None
        try:
            result = function(*values)
        except (ArithmeticError, ValueError):
            return None
        return None if numeric and (result is None or result - result != 0) else result

    return run


def _probit(share: float) -> float:
    from statistics import NormalDist

    return NormalDist().inv_cdf(share)


_PLAIN: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": math.pow,
    "modulo": lambda a, b: a - b * float(math.floor(a / b)),
    "negate": operator.neg,
    "abs": abs,
    "sign": lambda a: float((a > 0) - (a < 0)),
    "floor": lambda a: float(math.floor(a)),
    "sqrt": math.sqrt,
    "log": math.log,
    "log1p": math.log1p,
    "exp": math.exp,
    "expm1": math.expm1,
    "sin": math.sin,
    "cos": math.cos,
    "asin": math.asin,
    "probit": _probit,
    "least": min,
    "greatest": max,
    "equal": lambda a, b: int(a == b),
    "not_equal": lambda a, b: int(a != b),
    "less": lambda a, b: int(a < b),
    "less_equal": lambda a, b: int(a <= b),
    "greater": lambda a, b: int(a > b),
    "greater_equal": lambda a, b: int(a >= b),
    "not": lambda a: int(not a),
    "epoch_seconds": lambda moment: (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp(),
}

_DATE_PARTS: dict[str, Callable[[datetime], int]] = {
    "quarter": lambda moment: (moment.month + 2) // 3,
    "week": lambda moment: moment.isocalendar().week,
    "day_of_year": lambda moment: moment.timetuple().tm_yday,
    "weekday": datetime.weekday,
}


def _bucket(edges: list[float], values: list[Any], closed: str) -> Callable[[float], Any]:
    search = bisect_right if closed == "left" else bisect_left
    return lambda value: values[search(edges, value)]


def _interpolate(xs: list[float], ys: list[float]) -> Callable[[float], float]:
    def line(value: float) -> float:
        left = bisect_right(xs, value) - 1
        if left < 0 or left == len(xs) - 1:
            return ys[max(left, 0)]
        return (ys[left + 1] - ys[left]) / (xs[left + 1] - xs[left]) * (value - xs[left]) + ys[left]

    return line


def _wall_clock(zone: str) -> Callable[[datetime], datetime]:
    from zoneinfo import ZoneInfo

    clocks = ZoneInfo(zone)
    return lambda instant: instant.astimezone(clocks).replace(tzinfo=None)


_PARAMETRIC: dict[str, Callable[..., Callable[..., Any]]] = {
    "clip": lambda low, high: lambda value: low if value < low else high if value > high else value,
    "weighted_sum": lambda weights, offset: lambda *values: sum(map(operator.mul, values, weights)) + offset,
    "bucket": _bucket,
    "interpolate": _interpolate,
    "wall_clock": _wall_clock,
    "date_part": lambda part: _DATE_PARTS.get(part, operator.attrgetter(part)),
    "pick": lambda index: operator.itemgetter(index),
}


def _kleene(decisive: int) -> Callable[[Closure, Closure], Closure]:
    def build(left: Closure, right: Closure) -> Closure:
        def run(row: list[Any]) -> int | None:
            truths = [None if value is None else int(value != 0) for value in (left(row), right(row))]
            return decisive if decisive in truths else None if None in truths else 1 - decisive

        return run

    return build


def _is_in(argument: Closure, values: list[Any]) -> Closure:
    listed = frozenset(values)
    return lambda row: 1 if argument(row) in listed else 0


def _coalesce(*options: Closure) -> Closure:
    def run(row: list[Any]) -> Any:
        for option in options:
            if (value := option(row)) is not None:
                return value
        return None

    return run


def _lookup(*by: Closure, keys: list[list[Any]], values: list[Any], default: Any) -> Closure:
    find = dict(zip(zip(*keys, strict=True), values, strict=True)).get
    return lambda row: find(tuple([key(row) for key in by]), default)


_AWARE_OF_MISSING: dict[str, Callable[..., Closure]] = {
    "and": _kleene(decisive=0),
    "or": _kleene(decisive=1),
    "is_missing": lambda argument: lambda row: 1 if argument(row) is None else 0,
    "is_in": _is_in,
    "coalesce": _coalesce,
    "where": lambda condition, then, otherwise: lambda row: then(row) if condition(row) else otherwise(row),
    "lookup": _lookup,
}
