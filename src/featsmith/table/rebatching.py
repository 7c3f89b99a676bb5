"""A stream in batches of our choosing.

Polars hands a text file on two megabytes at a time. Of a wide table that is a few hundred rows, and each column's
fixed costs would be paid for every one of those batches.
"""

from collections.abc import Iterator

import polars as pl
from polars.io.plugins import register_io_source

_BYTES_PER_BATCH = 32 * 2**20
_MOST_ROWS = 100_000

# For the rows that a filter leaves. Each string would otherwise keep the whole batch that it came from in memory.
OWN_STRINGS = pl.col(pl.String) + ""


def rows_per_batch(bytes_per_row: float) -> int:
    return max(1, min(int(_BYTES_PER_BATCH / max(bytes_per_row, 1)), _MOST_ROWS))


def rebatched(rows: pl.LazyFrame, batch_rows: int) -> pl.LazyFrame:
    """The same rows, in the same order."""

    def batches(
        columns: list[str] | None, predicate: pl.Expr | None, first: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        wanted = rows if first is None else rows.head(first)
        wanted = wanted if predicate is None else wanted.filter(predicate)
        wanted = wanted if columns is None else wanted.select(pl.nth([places[name] for name in columns]))
        yield from wanted.collect_batches(chunk_size=batch_rows, engine="streaming")

    schema = rows.collect_schema()
    places = {name: place for place, name in enumerate(schema)}
    return register_io_source(batches, schema=schema, is_pure=True)
