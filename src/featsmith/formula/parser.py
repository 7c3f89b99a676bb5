"""Formulas from text such as "log1p(bytes) * (port == 22)". Python's parser reads the syntax; nothing is run."""

import ast
import re
import warnings
from collections.abc import Callable
from functools import reduce

from featsmith.errors import FeatsmithError, suggest
from featsmith.formula.functions import is_in, weighted_sum
from featsmith.formula.nodes import Constant, Formula, Scalar, as_formula, call
from featsmith.formula.operations import OPERATIONS
from featsmith.phrases import count

MAX_CHARACTERS = 20_000
MAX_DEPTH = 100
# The middle of a < b < c is read twice, so a short text could stand for a vast formula.
MAX_NODES = 20_000
# A longer sum is one operation rather than a deep tree.
_LONGEST_NESTED_SUM = 32

_OPERATORS: dict[type, str] = {
    ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Div: "divide", ast.Pow: "power",
    ast.Mod: "modulo", ast.BitAnd: "and", ast.BitOr: "or", ast.And: "and", ast.Or: "or", ast.Not: "not",
    ast.Invert: "not", ast.USub: "negate", ast.Eq: "equal", ast.NotEq: "not_equal", ast.Lt: "less",
    ast.LtE: "less_equal", ast.Gt: "greater", ast.GtE: "greater_equal",
}  # fmt: skip
_FUNCTIONS = {name for name, operation in OPERATIONS.items() if not operation.params} - set(_OPERATORS.values())
_SHORTHANDS: dict[str, tuple[int, Callable[..., Formula]]] = {
    "min": (2, lambda a, b: call("least", a, b)),
    "max": (2, lambda a, b: call("greatest", a, b)),
    "clip": (3, lambda a, low, high: call("least", call("greatest", a, low), high)),
    "ceil": (1, lambda a: -call("floor", -a)),
    "round": (1, lambda a: call("floor", a + 0.5)),
    "log2": (1, lambda a: call("log", a) / call("log", 2)),
    "log10": (1, lambda a: call("log", a) / call("log", 10)),
}
# String literals are matched too, so that a backtick inside one is left alone.
_QUOTED = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|`((?:[^`]|``)+)`|([^\W\d]\w*)|(\d[\w.]*)|(\s+|#)""")
_WORDS = {"and", "or", "not", "in", "if", "else", "is", "None", "True", "False"}


def parse(text: str, resolve: Callable[[str], Formula]) -> Formula:
    """Parse `text`. `resolve` turns a column's name into its formula, and backticks quote odd names."""
    if not isinstance(text, str):
        raise FeatsmithError(f"A formula is text, such as 'debt / income', not {text!r:.80}.")
    if len(text) > MAX_CHARACTERS:
        raise FeatsmithError(f"A formula may have {MAX_CHARACTERS:,} characters; this one has {len(text):,}.")
    names: list[str] = []

    # Every name becomes a placeholder: Python would reject `class` and rewrite the Unicode of `µ`.
    def placeholder(match: re.Match[str]) -> str:
        if match[5]:
            # A formula may span lines. It has no comments, which would swallow the rest of `order # * 2`.
            return "?" if match[5] == "#" else " "
        if match[1] or match[4] or match[3] in _WORDS:
            return match[0]
        names.append(match[3] or match[2].replace("``", "`"))
        return f" _{len(names) - 1} "

    try:
        # Python warns of an odd escape in a string, such as "C:\data", and then keeps the backslash.
        # Filters are shared between threads, so this one must match nothing else.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="<formula>")
            tree = ast.parse(_QUOTED.sub(placeholder, text).strip(), "<formula>", mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise FeatsmithError(
            f"Cannot read the formula {text[:200]!r}. Check its brackets, and put backticks around odd column names."
        ) from None
    return _Reader(text, names, resolve).read(tree.body, 0)


def _signed_terms(node: ast.expr) -> list[tuple[float, ast.expr]]:
    terms = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        terms.append((1.0 if isinstance(node.op, ast.Add) else -1.0, node.right))
        node = node.left
    return [(1.0, node), *reversed(terms)]


class _Reader:
    def __init__(self, text: str, names: list[str], resolve: Callable[[str], Formula]) -> None:
        self._text = text[:200]
        self._names = {f"_{position}": name for position, name in enumerate(names)}
        self._resolve = resolve
        self._nodes = 0

    def read(self, node: ast.expr, depth: int) -> Formula:
        self._nodes += 1
        if depth > MAX_DEPTH or self._nodes > MAX_NODES:
            raise FeatsmithError(
                f"A formula may nest {MAX_DEPTH} deep and have {MAX_NODES:,} parts. Split {self._text!r} into several."
            )

        def inner(child: ast.expr) -> Formula:
            return self.read(child, depth + 1)

        match node:
            case ast.Name(id=key) if key in self._names:
                return self._resolve(self._names[key])
            case ast.Constant() | ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float())):
                return Constant(self._literal(node))
            case ast.UnaryOp(op=ast.UAdd()):
                return inner(node.operand)
            case ast.UnaryOp():
                return call(_OPERATORS[type(node.op)], inner(node.operand))
            case ast.BinOp(op=ast.FloorDiv()):
                return call("floor", inner(node.left) / inner(node.right))
            case ast.BinOp(op=ast.BitXor()):
                raise FeatsmithError(f"Write a power as a ** b, not a ^ b, in {self._text!r}.")
            case ast.BinOp() if len(terms := _signed_terms(node)) > _LONGEST_NESTED_SUM:
                return weighted_sum([inner(term) for _, term in terms], [sign for sign, _ in terms])
            case ast.BinOp() if type(node.op) in _OPERATORS:
                return call(_OPERATORS[type(node.op)], inner(node.left), inner(node.right))
            case ast.BoolOp():
                parts = [self.read(value, depth + len(node.values)) for value in node.values]
                return reduce(lambda a, b: call(_OPERATORS[type(node.op)], a, b), parts)
            case ast.IfExp():
                return call("where", inner(node.test), inner(node.body), inner(node.orelse))
            case ast.Compare():
                self._check_brackets(node)
                pairs = zip([node.left, *node.comparators], node.ops, node.comparators, strict=False)
                return reduce(lambda a, b: a & b, [self._compare(*pair, depth + len(node.ops)) for pair in pairs])
            case ast.Call(func=ast.Name(id=key), keywords=[]) if key in self._names:
                return self._function(self._names[key], [inner(argument) for argument in node.args])
        raise self._unsupported()

    def _check_brackets(self, node: ast.Compare) -> None:
        """`a > 1 & b > 2` means `a > (1 & b) > 2` to Python, and never to its writer."""
        for middle in node.comparators[:-1]:
            if isinstance(middle, ast.BinOp) and isinstance(middle.op, ast.BitAnd | ast.BitOr):
                raise FeatsmithError(f"Use `and` and `or`, or put brackets around each comparison, in {self._text!r}.")

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr, depth: int) -> Formula:
        value = self.read(left, depth)
        match op, right:
            case ast.In() | ast.NotIn(), ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                listed = is_in(value, [self._literal(item) for item in items])
                return listed if isinstance(op, ast.In) else ~listed
            case ast.Is() | ast.Eq(), ast.Constant(value=None):
                return call("is_missing", value)
            case ast.IsNot() | ast.NotEq(), ast.Constant(value=None):
                return ~call("is_missing", value)
        if type(op) not in _OPERATORS:
            raise self._unsupported()
        return call(_OPERATORS[type(op)], value, self.read(right, depth))

    def _function(self, name: str, arguments: list[Formula]) -> Formula:
        if name in _FUNCTIONS:
            return call(name, *arguments)
        if name not in _SHORTHANDS:
            raise FeatsmithError(f"There is no function {name!r}. {suggest(name, sorted({*_FUNCTIONS, *_SHORTHANDS}))}")
        takes, build = _SHORTHANDS[name]
        if len(arguments) != takes:
            raise FeatsmithError(f"{name} takes {count(takes, 'argument')}, not {len(arguments)}, in {self._text!r}.")
        return build(*arguments)

    def _literal(self, node: ast.expr) -> Scalar:
        try:
            constant = as_formula(ast.literal_eval(node))
        except (ValueError, TypeError, OverflowError):
            raise self._unsupported() from None
        assert isinstance(constant, Constant)
        return constant.value

    def _unsupported(self) -> FeatsmithError:
        return FeatsmithError(
            f"Cannot read the formula {self._text!r}. It may hold columns, numbers, quoted text, + - * / // % **, "
            "comparisons, `in [...]`, and, or, not, and functions such as log1p(x)."
        )
