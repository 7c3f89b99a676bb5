"""Builders for the operations that have no Python operator. `nodes.call` reaches all the others by name."""

from collections.abc import Sequence
from typing import Any, Literal

from featsmith.formula.nodes import Call, Formula, Operand, Scalar, call


def where(condition: Operand, then: Operand, otherwise: Operand) -> Call:
    return call("where", condition, then, otherwise)


def coalesce(*options: Operand) -> Call:
    return call("coalesce", *options)


def is_missing(value: Formula) -> Call:
    return call("is_missing", value)


def is_in(value: Formula, values: Sequence[Scalar]) -> Call:
    return call("is_in", value, values=list(values))


def clip(value: Formula, low: float, high: float) -> Call:
    return call("clip", value, low=float(low), high=float(high))


def lookup(by: Sequence[Formula], keys: Sequence[Any], values: Any, default: Scalar = None) -> Call:
    """`keys` has a column for each formula of `by`. Columns and `values` are lists or Polars series, without NaN."""
    return call("lookup", *by, keys=list(keys), values=values, default=default)


def bucket(value: Formula, edges: Any, values: Any, closed: Literal["left", "right"] = "left") -> Call:
    return call("bucket", value, edges=edges, values=values, closed=closed)


def interpolate(value: Formula, xs: Any, ys: Any) -> Call:
    return call("interpolate", value, xs=xs, ys=ys)


def weighted_sum(values: Sequence[Formula], weights: Any, offset: float = 0.0) -> Call:
    return call("weighted_sum", *values, weights=weights, offset=float(offset))
