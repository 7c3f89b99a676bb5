"""The type of a formula's value, and the check that its arguments suit its operations."""

from collections.abc import Mapping
from typing import Any

from featsmith.errors import FeatsmithError, suggest
from featsmith.formula.nodes import Call, Column, Constant, Formula, ValueType
from featsmith.formula.operations import OPERATIONS

_ACCEPTS: dict[str, tuple[ValueType, ...]] = {
    "number": ("number", "flag"),
    "key": ("number", "flag", "string"),
    "moment": ("time", "instant"),
    "alike": ("number", "flag", "string", "time", "instant"),
    "any": ("number", "flag", "string", "time", "instant"),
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
    return result_type(formula, [type_of(argument, types) for argument in formula.args])


def result_type(node: Call, given: list[ValueType]) -> ValueType:
    """The type of a call whose arguments have the `given` types."""
    operation = OPERATIONS.get(node.op)
    if operation is None:
        raise FeatsmithError(f"There is no operation {node.op!r}. {suggest(node.op, OPERATIONS)}")
    takes = operation.takes
    if len(given) != len(takes):
        if not operation.variadic or len(given) < len(takes):
            at_least = "at least " if operation.variadic else ""
            raise FeatsmithError(f"{node.op} takes {at_least}{len(takes)} argument(s), not {len(given)}.")
        takes += takes[-1:] * (len(given) - len(takes))
    alike: set[ValueType] = set()
    for argument, found, accepted in zip(node.args, given, takes, strict=True):
        if isinstance(argument, Constant) and argument.value is None and accepted in _ACCEPTS and accepted != "moment":
            continue
        if found not in _ACCEPTS.get(accepted, (accepted,)):
            raise FeatsmithError(f"{node.op} cannot take a {found} there.")
        if accepted == "alike":
            alike.add(found)
    if alike == {"number", "flag"}:
        alike = {"number"}
    if len(alike) > 1:
        raise FeatsmithError(f"{node.op} cannot mix {' and '.join(f'a {found}' for found in sorted(alike))}.")
    if operation.gives == "alike":
        return alike.pop() if alike else "number"
    if operation.gives == "values":
        holds_text = _holds_text(node.params["values"]) or isinstance(node.params.get("default"), str)
        return "string" if holds_text else "number"
    return operation.gives


def _holds_text(values: Any) -> bool:
    return isinstance(next((value for value in values if value is not None), None), str)
