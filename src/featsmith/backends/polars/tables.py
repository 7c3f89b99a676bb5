"""Look-ups and buckets: find each row's position in a learnt table, then gather."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from featsmith.formula.nodes import Scalar, ValueType, plain


def as_series(values: Any, value_type: ValueType) -> pl.Series:
    dtype = pl.String if value_type == "string" else pl.Float64
    return values.cast(dtype) if isinstance(values, pl.Series) else pl.Series(plain(values), dtype=dtype, strict=False)


def _code(key: pl.Expr, levels: pl.Series) -> pl.Expr:
    """The position among distinct `levels`; one past them for the missing value, and two for an unlisted one."""
    if levels.is_empty():
        found = pl.lit(None, pl.UInt32)
    elif levels.dtype == pl.String:
        found = key.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.UInt32)
    else:
        found = key.replace_strict(levels, pl.int_range(len(levels), dtype=pl.UInt32, eager=True), default=None)
    return found.fill_null(key.is_not_null().cast(pl.UInt32) + len(levels))


def position(by: Sequence[pl.Expr], keys: Sequence[pl.Series]) -> pl.Expr:
    """The row of `keys` that matches, or their length where none does."""
    rows = len(keys[0])
    wanted, held, size = pl.lit(0, pl.Int64), pl.zeros(rows, pl.Int64, eager=True), 1
    for key, column in zip(by, keys, strict=True):
        levels = column.drop_nulls().unique(maintain_order=True)
        if size * (len(levels) + 2) >= 2**62:
            combinations = held.unique()
            wanted, held = (_renumber(side, combinations, len(combinations)) for side in (wanted, held))
            size = len(combinations) + 1
        codes = column.to_frame("key").select(_code(pl.col("key"), levels)).to_series()
        wanted, held = wanted * (len(levels) + 2) + _code(key, levels), held * (len(levels) + 2) + codes
        size *= len(levels) + 2
    if size > 8 * rows + 100_000:
        return wanted.replace_strict(held, pl.int_range(rows, eager=True), default=rows, return_dtype=pl.UInt32)
    dense = pl.repeat(rows, size, dtype=pl.UInt32, eager=True).scatter(held, pl.int_range(rows, eager=True))
    return gather(dense, wanted)


def _renumber(codes: Any, distinct: pl.Series, default: int) -> Any:
    return codes.replace_strict(distinct, pl.int_range(len(distinct), eager=True), default=default)


def gather(values: pl.Series, positions: pl.Expr) -> pl.Expr:
    # As a batch function rather than a literal, so that the streaming engine knows it to be elementwise.
    return positions.map_batches(values.gather, values.dtype, is_elementwise=True)


def results(values: Any, value_type: ValueType, *last: Scalar) -> pl.Series:
    """A table's values, followed by `last`. Strings become an Enum, which is cheap to gather and to look up."""
    series = pl.concat([as_series(values, value_type), as_series(list(last), value_type)], rechunk=True)
    return series.cast(pl.Enum(series.drop_nulls().unique(maintain_order=True))) if value_type == "string" else series


def bucket(value: pl.Expr, edges: Any, values: pl.Series, closed: str) -> pl.Expr:
    """`values` ends with the result for a missing value."""
    bounds = as_series(edges, "number")

    def search(column: pl.Series) -> pl.Series:
        found = bounds.search_sorted(column, side="right" if closed == "left" else "left")
        return values.gather(found.set(column.is_null(), len(values) - 1) if column.has_nulls() else found)

    return value.map_batches(search, values.dtype, is_elementwise=True)
