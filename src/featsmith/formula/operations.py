"""Every operation, with its rule.

Unless its rule says otherwise, an operation gives the missing value when an argument is missing, and when its
result would be infinite or undefined. As a condition, any number but 0 is true.
"""

from typing import Any, Literal

from featsmith.formula.kernel_operations import KERNEL_OPERATIONS
from featsmith.formula.nodes import Scalar
from featsmith.formula.signature import Operation, rising

DatePart = Literal["year", "quarter", "month", "week", "day", "day_of_year", "weekday", "hour", "minute", "second"]


def _numeric(rule: str, arguments: int = 1) -> Operation:
    return Operation(rule, ("number",) if arguments == 1 else ("number", "number"), "number")


def _ordering(rule: str) -> Operation:
    return Operation(rule, ("number", "number"), "flag")


def _one_type(values: list[Scalar]) -> bool:
    return len({isinstance(value, str) for value in values if value is not None}) <= 1


def _lookup_fits(arguments: int, params: dict[str, Any]) -> bool:
    keys, values = params["keys"], params["values"]
    return (
        len(keys) == arguments
        and all(len(column) == len(values) and _one_type(column) for column in keys)
        and _one_type([*values, params["default"]])
        and len(set(zip(*keys, strict=True))) == len(values)
    )


OPERATIONS: dict[str, Operation] = {
    "add": _numeric("a + b", 2),
    "subtract": _numeric("a − b", 2),
    "multiply": _numeric("a × b", 2),
    "divide": _numeric("a / b; missing where b is 0", 2),
    "power": _numeric("a to the power b; missing for a negative a with a fractional b, and for 0 with a negative b", 2),
    "modulo": _numeric("a − b × floor(a / b), which has the sign of b; missing where b is 0", 2),
    "negate": _numeric("−a"),
    "abs": _numeric("the absolute value"),
    "sign": _numeric("−1, 0 or 1"),
    "floor": _numeric("the largest whole number that is not above a"),
    "sqrt": _numeric("the square root; missing below 0"),
    "log": _numeric("the natural logarithm; missing at 0 and below"),
    "log1p": _numeric("log(1 + a); missing at −1 and below"),
    "exp": _numeric("e to the power a"),
    "expm1": _numeric("exp(a) − 1"),
    "sin": _numeric("the sine of a, in radians"),
    "cos": _numeric("the cosine of a, in radians"),
    "asin": _numeric("the arcsine; missing outside [−1, 1]"),
    "probit": _numeric("the standard normal quantile; missing outside (0, 1)"),
    "least": _numeric("the smaller of a and b", 2),
    "greatest": _numeric("the larger of a and b", 2),
    "clip": Operation(
        "a, held within [low, high]",
        ("number",),
        "number",
        params={"low": float, "high": float},
        consistent=lambda _, params: params["low"] <= params["high"],
    ),
    "weighted_sum": Operation(
        "offset plus each argument times its weight",
        ("number",),
        "number",
        variadic=True,
        params={"weights": list[float], "offset": float},
        consistent=lambda arguments, params: len(params["weights"]) == arguments,
    ),
    "equal": Operation("a equals b", ("alike", "alike"), "flag"),
    "not_equal": Operation("a differs from b", ("alike", "alike"), "flag"),
    "less": _ordering("a < b"),
    "less_equal": _ordering("a ≤ b"),
    "greater": _ordering("a > b"),
    "greater_equal": _ordering("a ≥ b"),
    "and": _ordering("0 if either is false, even when the other is missing"),
    "or": _ordering("1 if either is true, even when the other is missing"),
    "not": Operation("1 for false and 0 for true", ("number",), "flag"),
    "is_missing": Operation("1 for the missing value, else 0; never missing", ("any",), "flag"),
    "is_in": Operation(
        "1 for a listed value, else 0; never missing, and the missing value may be listed",
        ("key",),
        "flag",
        params={"values": list[Scalar]},
        consistent=lambda _, params: _one_type(params["values"]),
    ),
    "coalesce": Operation("the first argument that is not missing", ("alike", "alike"), "alike", variadic=True),
    "where": Operation("b where a is true; c where a is false or missing", ("number", "alike", "alike"), "alike"),
    "lookup": Operation(
        "the value in the row of `keys` (a list per argument) that matches, else `default`; missing matches missing",
        ("key",),
        "values",
        variadic=True,
        params={"keys": list[list[Scalar]], "values": list[Scalar], "default": Scalar},
        consistent=_lookup_fits,
    ),
    "bucket": Operation(
        "the value of the interval between `edges` that holds a; the two outer intervals are open-ended",
        ("number",),
        "values",
        params={"edges": list[float], "values": list[Scalar], "closed": Literal["left", "right"]},
        consistent=lambda _, params: (
            len(params["values"]) == len(params["edges"]) + 1
            and rising(params["edges"])
            and _one_type(params["values"])
        ),
    ),
    "interpolate": Operation(
        "the broken line through the points (xs, ys), flat outside them",
        ("number",),
        "number",
        params={"xs": list[float], "ys": list[float]},
        consistent=lambda _, params: len(params["xs"]) == len(params["ys"]) > 0 and rising(params["xs"]),
    ),
    "wall_clock": Operation("what clocks in `zone` show at an instant", ("instant",), "time", params={"zone": str}),
    "date_part": Operation(
        "a whole-numbered part of a time; weeks are ISO weeks, and Monday is weekday 0",
        ("time",),
        "number",
        params={"part": DatePart},
    ),
    "epoch_seconds": Operation("seconds since 1970; a time without a zone counts as UTC", ("moment",), "number"),
    "pick": Operation("one entry of a kernel's vector", ("vector",), "number", params={"index": int}),
    **KERNEL_OPERATIONS,
}
