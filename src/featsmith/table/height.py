"""A table's number of rows, which for a text file takes a pass."""

import polars as pl

_NOTE = "_featsmith_height"


def note_height(table: pl.LazyFrame, rows: int | None) -> None:
    """Leave the count, if it is known, with this very frame. Derived frames lack the note."""
    setattr(table, _NOTE, rows)


def count_rows(table: pl.DataFrame | pl.LazyFrame) -> int:
    if isinstance(table, pl.DataFrame):
        return table.height
    return vars(table).get(_NOTE) or int(table.select(pl.len()).collect(engine="streaming").item())
