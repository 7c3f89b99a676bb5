"""Ways to choose columns by kind or name. They are resolved when a step is fitted."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from featsmith.errors import FeatsmithError
from featsmith.table.schema import ALL_KINDS, CATEGORICAL, NUMERIC, Field, Kind

_BY_KIND: dict[str, tuple[Kind, ...]] = {
    "numeric": NUMERIC,
    "categorical": CATEGORICAL,
    "temporal": ("time",),
    "text": ("text",),
    "everything": ALL_KINDS,
}


@dataclass(frozen=True, repr=False)
class Selector:
    """A rule for choosing columns. Combine rules with `|`, `&`, `-` and `~`; names and lists of names join in."""

    rule: str
    parts: tuple[Any, ...] = ()

    def chooses(self, field: Field) -> bool:
        match self.rule, self.parts:
            case "|", (Selector() as left, Selector() as right):
                return left.chooses(field) or right.chooses(field)
            case "&", (Selector() as left, Selector() as right):
                return left.chooses(field) and right.chooses(field)
            case "-", (Selector() as left, Selector() as right):
                return left.chooses(field) and not right.chooses(field)
            case "matches", (str() as pattern,):
                return re.search(pattern, field.name) is not None
            case "names", names:
                return field.name in names
            case rule, () if rule in _BY_KIND:
                return field.kind in _BY_KIND[rule]
        raise FeatsmithError(f"{self.rule!r} is not a selector.")

    def names(self) -> list[str]:
        """The names that the rule spells out, so that a mistyped one can be refused."""
        if self.rule == "names":
            return list(self.parts)
        return [name for part in self.parts if isinstance(part, Selector) for name in part.names()]

    def __or__(self, other: Columns) -> Selector:
        return Selector("|", (self, _as_selector(other)))

    def __ror__(self, other: Columns) -> Selector:
        return _as_selector(other) | self

    def __and__(self, other: Columns) -> Selector:
        return Selector("&", (self, _as_selector(other)))

    def __rand__(self, other: Columns) -> Selector:
        return _as_selector(other) & self

    def __sub__(self, other: Columns) -> Selector:
        return Selector("-", (self, _as_selector(other)))

    def __rsub__(self, other: Columns) -> Selector:
        return _as_selector(other) - self

    def __invert__(self) -> Selector:
        return everything() - self

    def __repr__(self) -> str:
        if self.rule in ("|", "&", "-"):
            sides = (f"({part!r})" if part.rule in ("|", "&", "-") else repr(part) for part in self.parts)
            return f" {self.rule} ".join(sides)
        if self.rule == "names":
            return repr(list(self.parts))
        return f"fs.{self.rule}({', '.join(map(repr, self.parts))})"


Columns = str | Sequence[str] | Selector


def _as_selector(columns: Columns) -> Selector:
    if isinstance(columns, Selector):
        return columns
    return Selector("names", (columns,) if isinstance(columns, str) else tuple(columns))


def numeric() -> Selector:
    """Numbers and flags."""
    return Selector("numeric")


def categorical() -> Selector:
    """Categories, ordered or not."""
    return Selector("categorical")


def temporal() -> Selector:
    """Dates and timestamps."""
    return Selector("temporal")


def text() -> Selector:
    """Free text."""
    return Selector("text")


def everything() -> Selector:
    """Every column."""
    return Selector("everything")


def matches(regex: str) -> Selector:
    """Columns in whose name the regular expression is found."""
    try:
        re.compile(regex)
    except re.error as error:
        raise FeatsmithError(f"matches: {regex!r} is not a regular expression ({error}).") from None
    return Selector("matches", (regex,))
