"""A recipe file applied to a file of rows."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from featsmith.errors import FeatsmithError, FeatsmithWarning
from featsmith.fitted.recipe import FittedRecipe, load
from featsmith.jobs.inputs import count_rows, open_table
from featsmith.jobs.outputs import check_destinations, write_rows
from featsmith.progress import announce
from featsmith.table.novelty import Novelty, novelties
from featsmith.table.read import as_written
from featsmith.table.typist import ReadOptions
from featsmith.table.write import format_of

STREAMED_FROM_BYTES = 16 * 2**20
_ROWS_COMPARED = 20_000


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
    fitted.program.check_keep(keep)
    table, _ = open_table(data, reading | {"like": fitted}, streamed_from=STREAMED_FROM_BYTES, keep=keep)
    rows, known = count_rows(table), fitted.content.fingerprint
    cross_fitted = False
    if known is not None and known.rows == rows and not in_sample:
        # The training table was held in memory, so one of its length can be.
        table = table.lazy().collect() if isinstance(table, pl.LazyFrame) else table
        if cross_fitted := fitted.is_training_table(table):
            fitted = _refitted(recipe, fitted, table, data)
    features = fitted.transform(table, keep=[as_written(name) for name in keep], in_sample=in_sample)
    announce("Looking for what is new")
    new = [] if cross_fitted else novelties(table, fitted.inputs, fitted.content.seen)
    write_rows(features.rename({as_written(name): name for name in keep}), out, rows)
    return Applied(str(out), rows, fitted.feature_names, list(keep), cross_fitted, new)


def _refitted(path: Path, saved: FittedRecipe, table: pl.DataFrame, data: Path) -> FittedRecipe:
    """The same recipe, with the memory of the folds that its file lacks."""

    def refusal(cause: str) -> FeatsmithError:
        return FeatsmithError(
            f"{data} is the table that the recipe was fitted on, so its target encodings would hold each row's own "
            f"label, and they cannot be cross-fitted again: {cause} Use the training features that were made with "
            "the recipe (train.parquet), or pass in_sample=True to accept the leak."
        )

    content = saved.content
    target = content.target.name if content.target else None
    if target is None:
        raise refusal("the recipe does not know the name of its target.")
    columns = [*content.columns, *filter(None, [content.options.get("group")]), target]
    if absent := [name for name in columns if name not in table.columns]:
        raise refusal(f"it lacks the {'target' if absent[-1] == target else 'column'} {absent[-1]!r}.")

    announce("Cross-fitting the training table")
    from featsmith.recipe import Recipe

    try:
        recipe = Recipe.from_file(path)
        recipe.kinds = {**(recipe.kinds or {}), **{field.name: field for field in saved.inputs}}
        with warnings.catch_warnings(action="ignore", category=FeatsmithWarning):
            recipe.fit(table[columns], target)
    except FeatsmithError as error:
        raise refusal(str(error)) from None
    some = table.gather_every(table.height // _ROWS_COMPARED + 1)
    if not _alike(*(fitted.transform(some, in_sample=True) for fitted in (saved, recipe.fitted_))):
        raise refusal("it now gives another recipe, so its labels or the order of its rows have changed.")
    return recipe.fitted_


def _alike(saved: pl.DataFrame, refitted: pl.DataFrame) -> bool:
    """Equal but for rounding, as sums come out differently on another number of cores."""
    return saved.schema == refitted.schema and all(
        np.allclose(a, b, rtol=1e-6, atol=1e-9, equal_nan=True) if a.dtype.is_float() else a.equals(b)
        for a, b in zip(saved, refitted, strict=True)
    )
