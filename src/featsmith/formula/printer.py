"""Formulas as text for people. Learnt tables are summarised, not spelt out."""

import keyword
from collections.abc import Callable
from typing import Any

from featsmith.formula.nodes import Column, Constant, Formula, plain

_INFIX = {
    "or": ("or", 1), "and": ("and", 2), "equal": ("==", 4), "not_equal": ("!=", 4), "less": ("<", 4),
    "less_equal": ("<=", 4), "greater": (">", 4), "greater_equal": (">=", 4), "add": ("+", 5),
    "subtract": ("-", 5), "multiply": ("*", 6), "divide": ("/", 6), "modulo": ("%", 6), "power": ("**", 8),
}  # fmt: skip
_NOT, _COMPARISON, _NEGATION, _POWER, _ATOM = 3, 4, 7, 8, 9
_MOST_LISTED = 8


def quote(name: str) -> str:
    """A column's name as the parser reads it."""
    return name if name.isidentifier() and not keyword.iskeyword(name) else "`" + name.replace("`", "``") + "`"


def show(formula: Formula, resolve: Callable[[str], str | Formula]) -> str:
    """`resolve` gives the name of an id, or a formula to print in its place."""
    return _show(formula, resolve, 0)


def _show(node: Formula, resolve: Callable[[str], str | Formula], at_least: int) -> str:
    if isinstance(node, Column):
        found = resolve(node.id)
        return quote(found) if isinstance(found, str) else _show(found, resolve, at_least)
    if isinstance(node, Constant):
        text = _value(node.value)
        binding = _NEGATION if text.startswith("-") else _ATOM
    elif node.op in _INFIX:
        symbol, binding = _INFIX[node.op]
        left = _show(node.args[0], resolve, binding + (binding in (_COMPARISON, _POWER)))
        text = f"{left} {symbol} {_show(node.args[1], resolve, binding + 1)}"
    elif node.op in ("not", "negate"):
        symbol, binding = ("not ", _NOT) if node.op == "not" else ("-", _NEGATION)
        text = symbol + _show(node.args[0], resolve, binding + 1)
    elif node.op == "is_in":
        text = f"{_show(node.args[0], resolve, _COMPARISON + 1)} in {_value(node.params['values'])}"
        binding = _COMPARISON
    else:
        parts = [_show(argument, resolve, 0) for argument in node.args[:_MOST_LISTED]]
        parts += ["..."] * (len(node.args) > _MOST_LISTED)
        parts += [f"{name}={_value(value)}" for name, value in node.params.items() if name != "keys"]
        text, binding = f"{node.op}({', '.join(parts)})", _ATOM
    return text if binding >= at_least else f"({text})"


def _value(value: Any) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e15 else f"{value:.6g}"
    if isinstance(value, str) or not hasattr(value, "__len__"):
        return repr(value)
    if len(value) > _MOST_LISTED:
        return f"<{len(value):,} values>"
    return f"[{', '.join(map(_value, plain(value)))}]"
