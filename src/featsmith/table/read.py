"""Files as typed tables."""

import atexit
import warnings
from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Unpack

import polars as pl

from featsmith.errors import FeatsmithError, FeatsmithWarning
from featsmith.table.height import count_rows, note_height
from featsmith.table.infer import Declared, remember
from featsmith.table.opening import Scratch, open_source, reading
from featsmith.table.rebatching import OWN_STRINGS, rebatched, rows_per_batch
from featsmith.table.schema import Field, Invalid
from featsmith.table.source import Source
from featsmith.table.typist import Marks, ReadOptions, Typist

# `scan` decides the kinds from about twice this many rows: the first, and as many from all over the file.
_ROWS_FOR_KINDS = 50_000
_ROW = " row"


def read(
    path: str | Path,
    *,
    kinds: Mapping[str, Declared] | None = None,
    missing: Marks | Mapping[str, Marks] | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    like: Any = None,
    invalid: Invalid = "error",
) -> pl.DataFrame:
    """A CSV, TSV, Parquet, Arrow, JSON Lines or Excel file, perhaps compressed, as a typed Polars frame.

    Whatever could be read in two ways is an error that names the option which decides it.

    - `kinds`: a column's kind, or the levels of an ordered category, as in `{"port": "category", "size": ["S", "M"]}`.
    - `missing`: further marks of a gap, as a list, or a list for each of some columns.
    - `separator`, `decimal`, `day_first`, `encoding`: how the file is written, where it cannot be told.
    - `sheet`: a sheet's name, or its position from 1.
    - `like`: a fitted recipe, whose columns are then read as they were at fit.
    - `invalid`: `"missing"` turns an unreadable value into a gap, and counts those in a warning.
    """
    return read_table(
        path,
        kinds=kinds,
        missing=missing,
        separator=separator,
        decimal=decimal,
        day_first=day_first,
        encoding=encoding,
        sheet=sheet,
        like=like,
        invalid=invalid,
    )[0]


def scan(path: str | Path, **options: Unpack[ReadOptions]) -> pl.LazyFrame:
    """As `read`, for a file larger than memory: a lazy frame that streams. Its kinds are decided from a sample."""
    return scan_table(path, **options)[0]


def as_written(name: str) -> str:
    """The name under which `read_table` and `scan_table` give the untouched copy of a column in `keep`."""
    return f" {name} as written"


def read_table(
    path: str | Path,
    *,
    drop: Collection[str] = (),
    keep: Sequence[str] = (),
    time: str | None = None,
    **options: Unpack[ReadOptions],
) -> tuple[pl.DataFrame, list[Field]]:
    """The frame of `read`, and a field for each column that was given a kind.

    Columns in `drop` stay in the frame, but get no kind and so cause no error. Those in `keep` get a copy that is
    left as the file has it. The one named `time` becomes a time if it holds Unix seconds.
    """
    scratch = Scratch()
    try:
        with reading(path):
            typist = Typist(_open(path, scratch, options), drop, keep, time, options)
            raw = typist.source.collect(typist.textual()).rename(typist.renames)
            columns = {series.name: series for series in raw.get_columns()}
            copies = [columns[name].alias(as_written(given)) for given, name in typist.kept.items()]
            decided = typist.decide(list(columns.values()), int)
            frame = pl.DataFrame(
                [decided[name].values if name in decided else columns[name] for name in columns] + copies
            )
    finally:
        scratch.close()
    fields = [column.field for column in decided.values()]
    remember(frame, fields)
    return frame, fields


def scan_table(
    path: str | Path,
    *,
    drop: Collection[str] = (),
    keep: Sequence[str] = (),
    time: str | None = None,
    **options: Unpack[ReadOptions],
) -> tuple[pl.LazyFrame, list[Field]]:
    """As `read_table`, with a lazy frame. An unpacked or recoded copy of the file lasts until the process ends."""
    scratch = Scratch()
    with reading(path):
        typist = Typist(_open(path, scratch, options), drop, keep, time, options)
        rows = typist.source.stream().rename(typist.renames).with_row_index(_ROW)
        sample = rows.head(_ROWS_FOR_KINDS).collect(engine="streaming")
        if sample.height == _ROWS_FOR_KINDS and not typist.replays:
            step = (typist.source.height or count_rows(rows)) // _ROWS_FOR_KINDS | 1
            later = rows.filter(pl.col(_ROW) >= _ROWS_FOR_KINDS, pl.col(_ROW) % step == 0).with_columns(OWN_STRINGS)
            sample = pl.concat([sample, later.collect(engine="streaming")])
        positions, *columns = sample.get_columns()
        with warnings.catch_warnings(action="ignore", category=FeatsmithWarning):
            decided = typist.decide(columns, positions.item)
    atexit.register(lambda: scratch.close())
    if typist.source.is_text:
        rows = rebatched(rows, rows_per_batch(sample.estimated_size() / max(sample.height, 1) + 4 * sample.width))
    expressions = [
        typist.streamed(pl.nth(index), pl.nth(0), series, decided.get(series.name))
        for index, series in enumerate(columns, 1)
    ]
    copies = [pl.nth(sample.columns.index(name)).alias(as_written(given)) for given, name in typist.kept.items()]
    typed = rows.select(expressions + copies)
    note_height(typed, typist.source.height)
    return typed, [column.field for column in decided.values()]


def _open(path: str | Path, scratch: Scratch, options: ReadOptions) -> Source:
    if not isinstance(path, str | PathLike):
        raise FeatsmithError(f"read takes the path of a file, not a {type(path).__name__}. A frame needs no reading.")
    return open_source(path, scratch, options.get("separator"), options.get("encoding"), options.get("sheet"))
