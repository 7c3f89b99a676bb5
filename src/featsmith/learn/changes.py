"""What a step answers with."""

from typing import NamedTuple

import msgspec

from featsmith.formula.nodes import Formula
from featsmith.table.schema import Kind, Variable


class Feature(msgspec.Struct, frozen=True):
    """A named formula. It is added at the end, or takes the place of the column that it `replaces`."""

    name: str
    formula: Formula
    replaces: Variable | None = None
    # For training rows, where `formula` would hold their own label. It may read FOLD.
    training: Formula | None = None
    # An ordered category's levels, lowest first.
    levels: tuple[str, ...] | None = None
    period: float | None = None
    # For a string that is not a category, such as text with its gaps filled.
    kind: Kind | None = None
    # The way back to the replaced column, written in terms of OUTPUT.
    inverse: Formula | None = None


class Remove(NamedTuple):
    """The column is gone for every later step."""

    column: Variable


class Retire(NamedTuple):
    """The column is no longer an output, but later steps can still read it: a date whose parts were taken."""

    column: Variable


class Restore(NamedTuple):
    """A retired column is an output again."""

    column: Variable


Change = Feature | Remove | Retire | Restore
