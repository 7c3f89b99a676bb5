"""What is declared about an operation."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any, Literal

import msgspec

from featsmith.formula.nodes import ValueType

# "number" also accepts flags. "alike" arguments share one type. A "key" is a number or a string.
# A "moment" is a time or an instant.
Accepted = ValueType | Literal["alike", "key", "moment", "any"]


class Operation(msgspec.Struct, frozen=True):
    """An operation's signature and its one rule, which every back end follows."""

    rule: str
    takes: tuple[Accepted, ...]
    # "alike" is the type of the "alike" arguments; "values" is the type of the `values` parameter.
    gives: ValueType | Literal["alike", "values"]
    # The last entry of `takes` may repeat.
    variadic: bool = False
    params: dict[str, Any] = {}
    # Given the number of arguments and the parameters, whether they fit together.
    consistent: Callable[[int, dict[str, Any]], bool] | None = None
    # "module.Class" under backends.kernels, for operations that SQL cannot express.
    kernel: str | None = None
    # For a vector, its length as a function of the parameters.
    width: Callable[[dict[str, Any]], int] | None = None


def rising(numbers: Iterable[float]) -> bool:
    return all(low < high for low, high in pairwise(numbers))
