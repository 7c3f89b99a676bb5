"""Opening a table: in memory where it is small, and otherwise as a stream."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from featsmith.fitted.recipe import load
from featsmith.progress import announce
from featsmith.table.height import count_rows
from featsmith.table.read import read_table, scan_table
from featsmith.table.schema import Field
from featsmith.table.typist import ReadOptions

Table = pl.DataFrame | pl.LazyFrame

# How much smaller than its text a compressed table usually is.
_PACKING = dict.fromkeys((".gz", ".bz2", ".xz"), 6)
# Their size on disk says little, but they know their number of rows.
_COLUMNAR: dict[str, Callable[..., pl.LazyFrame]] = {
    ".parquet": pl.scan_parquet,
    ".pq": pl.scan_parquet,
    ".arrow": pl.scan_ipc,
    ".feather": pl.scan_ipc,
    ".ipc": pl.scan_ipc,
}


def open_table(
    path: Path,
    reading: ReadOptions,
    *,
    streamed_from: float = float("inf"),
    drop: Collection[str] = (),
    keep: Sequence[str] = (),
    time: str | None = None,
) -> tuple[Table, list[Field]]:
    """As `read_table`, or as `scan_table` for a table of `streamed_from` bytes or more."""
    announce(f"Reading {path.name}")
    reader = scan_table if _unpacked_size(path.expanduser()) >= streamed_from else read_table
    return reader(path, drop=drop, keep=keep, time=time, **with_recipe_loaded(reading))


def with_recipe_loaded(reading: ReadOptions) -> ReadOptions:
    """A job's `like` may be the path of a recipe file."""
    return reading | {"like": load(like)} if isinstance(like := reading.get("like"), Path) else reading


def _unpacked_size(path: Path) -> float:
    """An estimate. It is 0 for a file that cannot be opened, so that the reader says what is wrong with it."""
    with suppress(OSError, pl.exceptions.PolarsError):
        if path.is_fifo():
            return 2.0**62
        size = path.stat().st_size * _PACKING.get(path.suffix.lower(), 1)
        if scan := _COLUMNAR.get(path.suffix.lower()):
            rows = scan(path.absolute(), glob=False)
            size = max(size, 8 * len(rows.collect_schema()) * count_rows(rows))
        return size
    return 0
