"""A file as the table to learn from, and recipe files as the recipes to fit on it again."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl
from msgspec.structs import replace

from featsmith.errors import FeatsmithWarning
from featsmith.fitted.recipe import FittedRecipe, load
from featsmith.jobs.inputs import Table, open_table
from featsmith.phrases import listed
from featsmith.table.headers import respellings
from featsmith.table.infer import remember
from featsmith.table.schema import Field
from featsmith.table.typist import ReadOptions

if TYPE_CHECKING:
    from featsmith.recipe import Recipe


class Setting(NamedTuple):
    table: Table
    recipes: list[Recipe]
    # For `discover` or `compare`: those given, with the kinds that reading learnt.
    options: dict[str, Any]


class _Learnt(NamedTuple):
    """What `like` needs of a fitted recipe."""

    inputs: list[Field]


def setting(
    data: Path,
    target: str,
    recipes: Sequence[Path],
    reading: ReadOptions,
    options: Mapping[str, Any],
    streamed_from: float = float("inf"),
) -> Setting:
    """Columns are read as the recipes read them before, and each recipe sees only those that it was fitted with."""
    saved = [load(path) for path in recipes]
    roles = {role: options.get(role) or _agreed(role, saved) for role in ("group", "time")}
    drop, keep = list(options.get("drop", ())), options.get("keep", ())
    if saved and reading.get("like") is None:
        reading = reading | {"like": _Learnt([f for fitted in saved for f in fitted.inputs if f.name not in drop])}
    table, fields = open_table(data, reading, streamed_from=streamed_from, drop=drop, time=roles["time"])

    offered = {name for fitted in saved for name in fitted.content.columns}
    named = {target, *drop, *keep, *filter(None, roles.values())}
    if saved and (renames := respellings(offered | named, table.collect_schema().names())):
        table, fields = table.rename(renames), [replace(f, name=renames.get(f.name, f.name)) for f in fields]
        if isinstance(table, pl.DataFrame):
            remember(table, fields)
    columns = [name for name in table.collect_schema() if name not in named]
    # What a first fit left out, perhaps as a leak, must not come back by passing through.
    if saved and (strangers := [name for name in columns if name not in offered]):
        names = listed([repr(name) for name in strangers], 8)
        warnings.warn(f"Left out, as the recipe was first fitted without: {names}.", FeatsmithWarning, stacklevel=2)
        drop, columns = drop + strangers, [name for name in columns if name in offered]

    # A frame in memory remembers its fields. Naming only the declared ones keeps the recipe's code short.
    declared = reading.get("kinds") or {}
    kinds = {
        field.name: field.kind if field == Field(field.name, field.kind) else field
        for field in fields
        if field.name not in (target, *drop) and (isinstance(table, pl.LazyFrame) or field.name in declared)
    }
    unfitted = [_unfitted(path, fitted, columns) for path, fitted in zip(recipes, saved, strict=True)]
    return Setting(table, unfitted, {**options, "drop": drop, "kinds": kinds or None})


def _agreed(role: str, saved: Sequence[FittedRecipe]) -> Any:
    names = {fitted.content.options.get(role) for fitted in saved} - {None}
    return names.pop() if len(names) == 1 else None


def _unfitted(path: Path, saved: FittedRecipe, columns: Sequence[str]) -> Recipe:
    from featsmith.recipe import Recipe
    from featsmith.steps.drop import Drop

    recipe = Recipe.from_file(path)
    if others := [name for name in columns if name not in saved.content.columns]:
        recipe.steps = [Drop(others), *recipe.steps]
    return recipe
