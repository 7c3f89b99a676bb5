"""Columns used as keys: categories, or numbers by their exact value, alone or jointly."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from featsmith.backends.statistics import Grouping, Groups
from featsmith.errors import FeatsmithError
from featsmith.formula.nodes import Scalar
from featsmith.learn.context import FitContext
from featsmith.steps.checks import listed
from featsmith.table.schema import NUMERIC, STRINGS, Kind, Variable
from featsmith.table.values import as_text, value_reader

KEYS: tuple[Kind, ...] = (*STRINGS, *NUMERIC)

Key = list[Variable]


def has_tuples(given: Any) -> bool:
    """Whether a step's `columns` spell out joint keys."""
    return isinstance(given, tuple) or (isinstance(given, list) and any(isinstance(entry, tuple) for entry in given))


def joint_keys(given: Any, columns: list[Variable], context: FitContext) -> list[Key]:
    """A key for each tuple in a step's `columns`, and for each column outside one."""
    if not has_tuples(given):
        return [[column] for column in columns]
    return [named_key(entry, context) for entry in ([given] if isinstance(given, tuple) else given)]


def named_key(names: Any, context: FitContext) -> Key:
    """The key that an option such as `by` names."""
    key = [context.column(name if isinstance(name, str) else f"x{name}") for name in dict.fromkeys(listed(names))]
    for column in key:
        if column.kind not in KEYS:
            raise FeatsmithError(f"Column {column.name!r} holds times, which make no groups. Use DateParts first.")
    return key


def key_name(key: Key) -> str:
    return "_".join(column.name for column in key)


def level_counts(keys: Sequence[Key], context: FitContext) -> list[Groups]:
    """For each key, its distinct values and how many rows have each."""
    return context.rows.grouped([Grouping([c.value for c in key], [("rows", key[0].value)]) for key in keys])


def as_level(value: Any, column: Variable) -> Scalar:
    """A value from an option, as the column would hold it: 22 and "22" are one."""
    if column.kind not in NUMERIC:
        return as_text(value.item() if hasattr(value, "item") else value)
    try:
        found = value_reader(column.field)(value)
    except FeatsmithError:
        raise FeatsmithError(f"Column {column.name!r} holds numbers, and {value!r} is not one.") from None
    return None if found is None else float(found)


def as_labels(levels: pl.Series) -> pl.Series:
    """A key's values as text."""
    if levels.dtype == pl.String:
        return levels
    distinct = levels.drop_nulls().unique()
    text = pl.Series([as_text(value) for value in distinct], dtype=pl.String)
    return levels.replace_strict(distinct, text, default=None, return_dtype=pl.String)
