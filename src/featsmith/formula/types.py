"""The type of a formula's value, and the check that its arguments suit its operations."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

from featsmith.errors import FeatsmithError, suggest
from featsmith.formula.nodes import Call, Column, Constant, Formula, Scalar, ValueType, plain
from featsmith.formula.operations import OPERATIONS
from featsmith.phrases import count

_ACCEPTS: dict[str, tuple[ValueType, ...]] = {
    "number": ("number", "flag"),
    "key": ("number", "flag", "string"),
    "moment": ("time", "instant"),
    "alike": ("number", "flag", "string", "time", "instant"),
    "any": ("number", "flag", "string", "time", "instant"),
}
# The commonest calls, whose type follows from the signature alone.
_ON_NUMBERS: dict[tuple[str, ...], ValueType] = {
    (name, *given): operation.gives
    for name, operation in OPERATIONS.items()
    if set(operation.takes) == {"number"} and operation.gives in ("number", "flag")
    for given in product(_ACCEPTS["number"], repeat=len(operation.takes))
}


def type_of(formula: Formula, types: Mapping[str, ValueType]) -> ValueType:
    """The type of `formula`, given those of the ids that it reads. A misfit raises FeatsmithError."""
    if isinstance(formula, Column):
        return types[formula.id]
    if isinstance(formula, Constant):
        if isinstance(formula.value, str):
            return "string"
        # So that a flag stays a flag when 0 or 1 fills its gaps.
        return "flag" if formula.value in (0, 1) else "number"
    given = [type_of(argument, types) for argument in formula.args]
    return _ON_NUMBERS.get((formula.op, *given)) or result_type(formula, given)


def result_type(node: Call, given: list[ValueType]) -> ValueType:
    """The type of a call whose arguments have the `given` types."""
    operation = OPERATIONS.get(node.op)
    if operation is None:
        raise FeatsmithError(f"There is no operation {node.op!r}. {suggest(node.op, OPERATIONS)}")
    takes = operation.takes
    if len(given) != len(takes):
        if not operation.variadic or len(given) < len(takes):
            at_least = "at least " if operation.variadic else ""
            raise FeatsmithError(f"{node.op} takes {at_least}{count(len(takes), 'argument')}, not {len(given)}.")
        takes += takes[-1:] * (len(given) - len(takes))
    alike: set[ValueType] = set()
    for argument, found, accepted in zip(node.args, given, takes, strict=True):
        if _is_missing(argument) and accepted in _ACCEPTS and accepted != "moment":
            continue
        if found not in _ACCEPTS.get(accepted, (accepted,)):
            raise FeatsmithError(f"{node.op} cannot take a {found} there.")
        if accepted == "alike":
            alike.add(found)
    if alike == {"number", "flag"}:
        alike = {"number"}
    if len(alike) > 1:
        raise FeatsmithError(f"{node.op} cannot mix {' and '.join(f'a {found}' for found in sorted(alike))}.")
    if node.op == "is_in" and not _is_missing(node.args[0]):
        check_keys(plain(node.params["values"]), given[0])
    if operation.gives == "alike":
        return alike.pop() if alike else "number"
    if operation.gives == "values":
        holds_text = _holds_text(node.params["values"]) or isinstance(node.params.get("default"), str)
        return "string" if holds_text else "number"
    return operation.gives


def check_keys(keys: Iterable[Scalar], value_type: ValueType) -> None:
    """A number never matches a string, so listing one for the other is a mistake."""
    for key in keys:
        if key is not None and isinstance(key, str) != (value_type == "string"):
            remedy = "Put it in quotes." if value_type == "string" else "Write it as a number."
            raise FeatsmithError(f"A {value_type} is never equal to {key!r:.80}. {remedy}")


def _is_missing(node: Formula) -> bool:
    """The missing constant suits any type."""
    return isinstance(node, Constant) and node.value is None


def _holds_text(values: Any) -> bool:
    # By position, because iterating over a Polars series converts thousands of values at a time.
    for index in range(len(values)):
        if (value := values[index]) is not None:
            return isinstance(value, str)
    return False
