"""Formulas as text for people. Learnt tables are summarised, not spelt out."""

import keyword
from collections.abc import Callable
from typing import Any

from featsmith.formula.nodes import Call, Column, Constant, Formula, plain
from featsmith.formula.operations import OPERATIONS
from featsmith.phrases import count

_INFIX = {
    "or": ("or", 1), "and": ("and", 2), "equal": ("==", 4), "not_equal": ("!=", 4), "less": ("<", 4),
    "less_equal": ("<=", 4), "greater": (">", 4), "greater_equal": (">=", 4), "add": ("+", 5),
    "subtract": ("-", 5), "multiply": ("*", 6), "divide": ("/", 6), "modulo": ("%", 6), "power": ("**", 8),
}  # fmt: skip
_NOT, _COMPARISON, _SUM, _PRODUCT, _NEGATION, _POWER, _ATOM = 3, 4, 5, 6, 7, 8, 9
_MOST_LISTED = 6


def quote(name: str) -> str:
    """A column's name as the parser reads it."""
    return name if name.isidentifier() and not keyword.iskeyword(name) else "`" + name.replace("`", "``") + "`"


def show(formula: Formula, resolve: Callable[[str], str | Formula]) -> str:
    """`resolve` gives the name of an id, or a formula to print in its place."""
    return _Printer(resolve).show(formula)


class _Printer:
    def __init__(self, resolve: Callable[[str], str | Formula]) -> None:
        self._resolve = resolve

    def show(self, node: Formula, at_least: int = 0) -> str:
        """In brackets if it binds less tightly than `at_least`."""
        if isinstance(node, Column):
            found = self._resolve(node.id)
            return quote(found) if isinstance(found, str) else self.show(found, at_least)
        if isinstance(node, Constant):
            text = _value(node.value)
            binding = _NEGATION if text.startswith("-") else _ATOM
        else:
            text, binding = self._call(node)
        return text if binding >= at_least else f"({text})"

    def _call(self, node: Call) -> tuple[str, int]:
        match node:
            case Call("add" | "subtract", (left, Constant(float(number)))) if number <= 0:
                if number == 0:
                    return self.show(left, _ATOM), _ATOM
                return self._call(left - -number if node.op == "add" else left + -number)
            case Call(op, (left, right)) if op in _INFIX:
                symbol, binding = _INFIX[op]
                first = self.show(left, binding + (binding in (_COMPARISON, _POWER)))
                return f"{first} {symbol} {self.show(right, binding + 1)}", binding
            case Call("not", (value,)):
                return f"not {self.show(value, _NOT + 1)}", _NOT
            case Call("negate", (value,)):
                return f"-{self.show(value, _NEGATION + 1)}", _NEGATION
            case Call("is_in", (value,), {"values": values}):
                return f"{self.show(value, _COMPARISON + 1)} in {_value(values)}", _COMPARISON
            case Call("weighted_sum"):
                return self._weighted_sum(node), _SUM
            case Call("pick", (vector,), {"index": index}):
                return f"{self.show(vector, _ATOM)}[{index}]", _ATOM
        parts = [self.show(argument) for argument in node.args[:_MOST_LISTED]]
        if len(node.args) > _MOST_LISTED:
            parts.append(f"and {len(node.args) - _MOST_LISTED:,} more")
        name = node.params["part"] if node.op == "date_part" else node.op
        return f"{name}({', '.join(parts + _learnt(node))})", _ATOM

    def _weighted_sum(self, node: Call) -> str:
        terms = [
            (float(weight), ("" if abs(weight) == 1 else f"{_value(abs(weight))} * ") + self.show(term, _PRODUCT + 1))
            for term, weight in zip(node.args[:_MOST_LISTED], node.params["weights"], strict=False)
        ]
        if len(node.args) > _MOST_LISTED:
            terms.append((1, f"<{len(node.args) - _MOST_LISTED:,} more terms>"))
        if offset := node.params["offset"]:
            terms.append((offset, _value(abs(offset))))
        text = " ".join(f"{'-' if sign < 0 else '+'} {term}" for sign, term in terms)
        return text[2:] if text.startswith("+") else f"-{text[2:]}"


def _learnt(node: Call) -> list[str]:
    """A call's parameters, in words where they are a table."""
    params = node.params
    match node.op:
        case "lookup":
            keys = count(len(params["values"]), "level" if len(node.args) == 1 else "combination")
            return [f"a value for each of {keys}", f"else {_value(params['default'])}"]
        case "bucket" if len(params["edges"]) > _MOST_LISTED:
            edges = params["edges"]
            return [f"{len(edges) + 1:,} bins cut from {_value(edges[0])} to {_value(edges[-1])}"]
        case "bucket":
            return [f"cut at {_value(params['edges'])}", f"giving {_value(params['values'])}"]
        case "interpolate":
            xs = params["xs"]
            return [f"{count(len(xs), 'point')} from {_value(xs[0])} to {_value(xs[-1])}"]
        case "date_part":
            return []
    if OPERATIONS[node.op].kernel:
        return [f"{name}={_value(value)}" for name, value in params.items() if isinstance(value, str | int | float)]
    return [_value(value) for value in params.values()]


def _value(value: Any) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e15 else f"{value:.6g}"
    if isinstance(value, str) or not hasattr(value, "__len__"):
        return repr(plain(value))
    if len(value) > _MOST_LISTED:
        return f"<{len(value):,} values>"
    return f"[{', '.join(map(_value, plain(value)))}]"
