"""What is known about a column. Pure Python, so that a saved recipe loads without Polars."""

import re
from typing import Literal

import msgspec

from featsmith.formula.nodes import Column, ValueType

Kind = Literal["number", "flag", "category", "ordered", "time", "address", "text"]
# What becomes of a value that cannot be read as its column's kind.
Invalid = Literal["error", "missing"]

NUMERIC: tuple[Kind, ...] = ("number", "flag")
CATEGORICAL: tuple[Kind, ...] = ("category", "ordered")
STRINGS: tuple[Kind, ...] = ("category", "ordered", "address", "text")
ALL_KINDS: tuple[Kind, ...] = (*NUMERIC, *STRINGS, "time")


class Field(msgspec.Struct, frozen=True, gc=False, omit_defaults=True, forbid_unknown_fields=True):
    """A column's name and kind, with what it takes to read later values the same way."""

    name: str
    kind: Kind
    # An ordered category's levels, lowest first.
    levels: tuple[str, ...] | None = None
    # The length of a date part's cycle, such as 24 for the hour.
    period: float | None = None
    # A time with a zone is an instant; one without is a wall clock.
    timezone: str | None = None
    # How times were written: a strftime pattern, or a count such as "unix seconds".
    date_format: str | None = None
    # The decimal mark, which settles text that has two readings, such as 1.234.
    decimal: Literal[".", ","] | None = None
    # Text that the user declared to be missing.
    missing: tuple[str, ...] = ()
    # Usual marks of a gap that were levels at fit, such as "NA" for Namibia. In later files the others are gaps.
    level_marks: tuple[str, ...] = ()
    # The length of codes with leading zeros, which spreadsheets strip.
    digits: int | None = None
    # A flag learnt from numbers stays a float, because a count that was 0 or 1 in training may later be 2.
    from_numbers: bool = False
    invalid: Invalid = "error"

    @property
    def bare_offset(self) -> str | None:
        """An offset such as +01:00, if times were written with one and are read as a wall clock all the same."""
        found = self.date_format and not self.timezone and re.search(r"[+-]\d\d(:?\d\d)?$", self.date_format)
        return found[0] if found else None

    @property
    def value_type(self) -> ValueType:
        if self.from_numbers:
            return "number"
        if self.kind == "number" or self.kind == "flag":
            return self.kind
        if self.kind == "time":
            return "instant" if self.timezone else "time"
        return "string"


class Variable(msgspec.Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    """A column at one point of a recipe. Its name may be taken over by a later step; its id never is."""

    id: str
    field: Field

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def kind(self) -> Kind:
        return self.field.kind

    @property
    def value(self) -> Column:
        """The column as a formula."""
        return Column(self.id)
