"""Refusals that several steps share: options out of range, and outputs that nobody could use."""

import math
from numbers import Integral, Real
from typing import Any

from featsmith.errors import FeatsmithError
from featsmith.learn.context import FitContext
from featsmith.learn.training import is_in_memory

MOST_FEATURES = 100_000
MOST_BYTES = 16 * 10**9


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """An option that must be a finite number within [low, high]."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise FeatsmithError(f"{name} must be a number, not {value!r}.")
    if not low <= float(value) <= high:
        allowed = f"at least {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
        raise FeatsmithError(f"{name} must be {allowed}, not {value!r}.")
    return float(value)


def whole(name: str, value: Any, low: int = 1, high: float = math.inf) -> int:
    """An option that must be a whole number within [low, high]."""
    if not isinstance(value, Integral):
        raise FeatsmithError(f"{name} must be a whole number, not {value!r}.")
    return int(number(name, value, low, high))


def listed(value: Any) -> list[Any]:
    """An option that takes one item or several, as a list."""
    if value is None:
        return []
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    return [value] if isinstance(value, str) or not hasattr(value, "__iter__") else list(value)


def refuse_absurd(context: FitContext, features: int, remedy: str, bytes_each: int = 8) -> None:
    """Refuse to make more features than a model could take, or than memory could hold for the training rows."""
    if features > MOST_FEATURES:
        raise FeatsmithError(f"It would make {features:,} features, and the limit is {MOST_FEATURES:,}. {remedy}")
    rows = context.rows
    if is_in_memory(rows) and (size := features * rows.count() * bytes_each) > MOST_BYTES:
        raise FeatsmithError(
            f"It would make {features:,} features, which take {size / 1e9:,.0f} GB for these {rows.count():,} rows, "
            f"and the limit is {MOST_BYTES / 1e9:.0f} GB. {remedy}"
        )
