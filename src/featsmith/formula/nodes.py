"""The three kinds of node that formulas are made of."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeAlias, cast

import msgspec

# "time" is a wall clock without a zone; "instant" is a moment with one. Only kernels give a "vector".
ValueType = Literal["number", "flag", "string", "time", "instant", "vector"]
Scalar: TypeAlias = float | str | None


# A tree holds no cycles. Left in view of the garbage collector, a wide table's nodes cost more to scan than to build.
class _Node(
    msgspec.Struct, frozen=True, eq=False, gc=False, tag_field="node", omit_defaults=True, forbid_unknown_fields=True
):
    """Python's operators build calls. `==` keeps its usual meaning: use `equal` and `not_equal`."""

    def _with(self, op: str, *others: Operand) -> Call:
        return Call(op, (self, *map(as_formula, others)))  # type: ignore[arg-type]

    def _after(self, op: str, other: Operand) -> Call:
        return call(op, other, cast("Formula", self))

    def __add__(self, other: Operand) -> Call:
        return self._with("add", other)

    def __radd__(self, other: Operand) -> Call:
        return self._after("add", other)

    def __sub__(self, other: Operand) -> Call:
        return self._with("subtract", other)

    def __rsub__(self, other: Operand) -> Call:
        return self._after("subtract", other)

    def __mul__(self, other: Operand) -> Call:
        return self._with("multiply", other)

    def __rmul__(self, other: Operand) -> Call:
        return self._after("multiply", other)

    def __truediv__(self, other: Operand) -> Call:
        return self._with("divide", other)

    def __rtruediv__(self, other: Operand) -> Call:
        return self._after("divide", other)

    def __pow__(self, other: Operand) -> Call:
        return self._with("power", other)

    def __mod__(self, other: Operand) -> Call:
        return self._with("modulo", other)

    def __neg__(self) -> Call:
        return self._with("negate")

    def __abs__(self) -> Call:
        return self._with("abs")

    def __lt__(self, other: Operand) -> Call:
        return self._with("less", other)

    def __le__(self, other: Operand) -> Call:
        return self._with("less_equal", other)

    def __gt__(self, other: Operand) -> Call:
        return self._with("greater", other)

    def __ge__(self, other: Operand) -> Call:
        return self._with("greater_equal", other)

    def __and__(self, other: Operand) -> Call:
        return self._with("and", other)

    def __or__(self, other: Operand) -> Call:
        return self._with("or", other)

    def __invert__(self) -> Call:
        return self._with("not")

    def equal(self, other: Operand) -> Call:
        return self._with("equal", other)

    def not_equal(self, other: Operand) -> Call:
        return self._with("not_equal", other)

    def __bool__(self) -> bool:
        raise TypeError("A formula has no truth value until it runs. Use &, |, ~ and where(...).")

    # Makes a NumPy scalar on the left of an operator defer to the methods above.
    __array_ufunc__ = None


class Column(_Node, frozen=True, tag="column"):
    """The value of an input or of an earlier assignment."""

    id: str


class Constant(_Node, frozen=True, tag="constant"):
    """A finite number, a string, or the missing value."""

    value: Scalar


class Call(_Node, frozen=True, tag="call"):
    """An operation on other formulas. `params` holds what was learnt: edges, keys, weights.

    A long parameter may be a NumPy array or a Polars series until it is saved; `plain` gives the list.
    """

    op: str
    args: tuple[Column | Constant | Call, ...]
    params: dict[str, Any] = {}


Formula: TypeAlias = Column | Constant | Call
Operand: TypeAlias = Formula | Scalar


def as_formula(operand: Operand) -> Formula:
    """Wrap a plain value. NaN and the infinities become the missing value."""
    if isinstance(operand, _Node):
        return operand
    if operand is None or isinstance(operand, str):
        return Constant(operand)
    number = float(operand)
    return Constant(number if number - number == 0 else None)


def call(op: str, *args: Operand, **params: Any) -> Call:
    """Apply the operation named `op`; `operations.OPERATIONS` lists them."""
    return Call(op, tuple(map(as_formula, args)), params)


def plain(value: Any) -> Any:
    """A parameter as plain Python data, with arrays and series turned into lists."""
    if hasattr(value, "to_list"):
        return value.to_list()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, list | tuple) and value and not isinstance(value[0], float | int | str | None):
        return [plain(item) for item in value]
    return value


def walk(formula: Formula) -> Iterator[Formula]:
    """Every node of a formula, parents first and from left to right."""
    pending = [formula]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Call):
            pending.extend(reversed(node.args))


def column_ids(formula: Formula) -> list[str]:
    """The ids that a formula reads, in order of first use."""
    ids: dict[str, None] = {}
    pending = [formula]
    while pending:
        node = pending.pop()
        if type(node) is Column:
            ids[node.id] = None
        elif type(node) is Call:
            pending += node.args[::-1]
    return list(ids)


def substitute(formula: Formula, replacements: Mapping[str, Formula]) -> Formula:
    """`formula` with these formulas in the place of these ids."""
    if isinstance(formula, Call):
        return Call(formula.op, tuple([substitute(arg, replacements) for arg in formula.args]), formula.params)
    return replacements.get(formula.id, formula) if isinstance(formula, Column) else formula


def depth_of(formula: Formula) -> int:
    """The number of nodes on the longest path to a leaf."""
    level, depth = [formula], 0
    while level:
        level, depth = [argument for node in level if isinstance(node, Call) for argument in node.args], depth + 1
    return depth
