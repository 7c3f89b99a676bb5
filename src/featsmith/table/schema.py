"""What is known about a column. Pure Python, so that a saved recipe loads without Polars."""

from typing import Literal

import msgspec

from featsmith.formula.nodes import Column, ValueType

Kind = Literal["number", "flag", "category", "ordered", "time", "address", "text"]

NUMERIC: tuple[Kind, ...] = ("number", "flag")
CATEGORICAL: tuple[Kind, ...] = ("category", "ordered")
STRINGS: tuple[Kind, ...] = ("category", "ordered", "address", "text")
ALL_KINDS: tuple[Kind, ...] = (*NUMERIC, *STRINGS, "time")


class Field(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A column's name and kind, with what it takes to read later values the same way."""

    name: str
    kind: Kind
    # An ordered category's levels, lowest first.
    levels: tuple[str, ...] | None = None
    # The length of a date part's cycle, such as 24 for the hour.
    period: float | None = None
    # A time with a zone is an instant; one without is a wall clock.
    timezone: str | None = None
    date_format: str | None = None

    @property
    def value_type(self) -> ValueType:
        if self.kind == "number" or self.kind == "flag":
            return self.kind
        if self.kind == "time":
            return "instant" if self.timezone else "time"
        return "string"


class Variable(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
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
