"""A recipe file applied to a file of rows."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from featsmith.errors import FeatsmithError, FeatsmithWarning
from featsmith.fitted.recipe import FittedRecipe, load
from featsmith.jobs.inputs import Table, open_table
from featsmith.jobs.outputs import check_destinations, write_rows
from featsmith.progress import announce
from featsmith.table import opening
from featsmith.table.height import count_rows
from featsmith.table.novelty import Lookout, Novelty
from featsmith.table.read import as_written
from featsmith.table.typist import ReadOptions
from featsmith.table.values import in_batches
from featsmith.table.write import format_of

STREAMED_FROM_BYTES = 16 * 2**20
_ROWS_COMPARED = 20_000
_ROW = " row"


class Applied(msgspec.Struct, frozen=True):
    out: str
    rows: int
    features: list[str]
    kept: list[str]
    # Whether this was the recipe's own training table, and so got the values that hold no row's own label.
    cross_fitted: bool
    novelties: list[Novelty]


def apply(
    recipe: Path, data: Path, out: Path, reading: ReadOptions, *, keep: Sequence[str] = (), in_sample: bool = False
) -> Applied:
    """Write the features of `data` to `out`, after the columns in `keep`. A large file is streamed."""
    format_of(out)
    check_destinations([out], [recipe, data])
    fitted = load(recipe)
    keep = fitted.program.to_carry(keep)
    fitted.program.check_keep(keep)
    table, _ = open_table(data, reading | {"like": fitted}, streamed_from=STREAMED_FROM_BYTES, keep=keep)
    rows, copies = count_rows(table), {as_written(name): name for name in keep}
    cross_fitted = not in_sample and fitted.is_training_table(table)
    lookout = Lookout(fitted.inputs, fitted.content.seen)
    if cross_fitted:
        announce("Cross-fitting the training table")
        try:
            features = _training_features(recipe, fitted, table, list(copies))
        except FeatsmithError as error:
            raise FeatsmithError(
                f"{data} is the table that the recipe was fitted on, so its target encodings would hold each row's "
                f"own label, and they cannot be cross-fitted again. {error} Use the training features that were made "
                "with the recipe (train.parquet), or pass in_sample=True to accept the leak."
            ) from None
    else:
        table = _watched(table, [*(field.name for field in fitted.inputs), *copies], lookout)
        features = fitted.transform(table, keep=list(copies), in_sample=True)
    try:
        write_rows(features.rename(copies), out, rows)
    except FeatsmithError as error:
        if isinstance(error.__context__, pl.exceptions.PolarsError):
            # One query reads and writes. If reading alone fails too, the fault is the input's.
            with opening.reading(data):
                table.lazy().null_count().collect(engine="streaming")
        raise
    return Applied(str(out), rows, fitted.feature_names, list(keep), cross_fitted, lookout.findings())


def _watched(table: Table, needed: list[str], lookout: Lookout) -> Table:
    """A stream is watched while its features are written, which spares a pass over the file."""
    if isinstance(table, pl.DataFrame):
        lookout.add(table)
        return table

    def watch(batch: pl.DataFrame) -> pl.DataFrame:
        if batch.height:
            with in_batches():
                lookout.add(batch, batch[_ROW][0])
        return batch

    places = {name: place for place, name in enumerate(table.collect_schema())}
    rows = table.select(pl.nth([places[name] for name in needed] or [0])).with_row_index(_ROW)
    return rows.map_batches(watch, projection_pushdown=False, streamable=True)


def _training_features(path: Path, saved: FittedRecipe, table: Table, keep: list[str]) -> pl.LazyFrame:
    """A recipe file has no folds, so the recipe is fitted again, in the way that it first was."""
    content = saved.content
    if content.target is None or (target := content.target.name) is None:
        raise FeatsmithError("The recipe does not know the name of its target.")
    roles = {role: name for role in ("group", "time") if (name := content.options.get(role))} | {"target": target}
    names = table.collect_schema().names()
    for role, name in roles.items():
        if name not in names:
            raise FeatsmithError(f"The file lacks the {role} {name!r}.")

    from featsmith.recipe import Recipe

    recipe = Recipe.from_file(path)
    recipe.kinds = {**(recipe.kinds or {}), **{field.name: field for field in saved.inputs}}
    rows = table.lazy()
    # A column that the recipe does not need may be absent. If it played a part in fitting, the check below tells.
    offered = rows.select(
        pl.nth(names.index(name)) if name in names else pl.lit(None, pl.String).alias(name)
        for name in dict.fromkeys([*content.columns, *roles.values()])
    )
    with warnings.catch_warnings(action="ignore", category=FeatsmithWarning):
        if content.fingerprint and content.fingerprint.head:
            features: pl.LazyFrame = recipe.fit_transform(offered, target)
        else:
            features = recipe.fit(whole := offered.collect(), target).transform(whole).lazy()
    some = rows.head(_ROWS_COMPARED).collect()
    if not _alike(*(fitted.transform(some, in_sample=True) for fitted in (saved, recipe.fitted_))):
        raise FeatsmithError("It now gives another recipe, so its labels, other columns or order of rows have changed.")
    return pl.concat([rows.select(keep), features], how="horizontal") if keep else features


def _alike(saved: pl.DataFrame, refitted: pl.DataFrame) -> bool:
    """Equal but for rounding: sums differ by the number of cores, and single precision does not survive as text."""

    def close(a: pl.Series, b: pl.Series) -> bool:
        # A centred column has values near 0, whose errors are as large as those of its typical ones.
        typical: Any = a.abs().mean() or 0
        return np.allclose(a, b, rtol=1e-6, atol=1e-9 + 1e-6 * typical, equal_nan=True)

    return saved.schema == refitted.schema and all(
        close(a, b) if a.dtype.is_float() else a.equals(b) for a, b in zip(saved, refitted, strict=True)
    )
