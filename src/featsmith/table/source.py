"""A file as a table of raw columns, before any kind is decided."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

import polars as pl

# macOS stores an accent apart from its letter.
COMPOSED = pl.col(pl.String).str.normalize("NFC")


@dataclass
class Source:
    """This base serves files that hold their own names and types; `rows` is a scan of one."""

    # The file as the user named it.
    path: str
    rows: pl.LazyFrame
    # Whether 1.234 is a fraction when nothing in the file says otherwise.
    point_is_usual: bool = True
    # Whether its numbers are parsed from text, and its rows lie on lines.
    is_text: ClassVar[bool] = False
    # The number of rows, where `stream` has had to count them.
    height: int | None = None

    @property
    def names(self) -> list[str]:
        return self.rows.collect_schema().names()

    def collect(self, as_text: Collection[str]) -> pl.DataFrame:
        """All rows. Where the file is text, the columns in `as_text` stay so."""
        return self.rows.collect()

    def stream(self) -> pl.LazyFrame:
        """All rows, to be read in batches."""
        return self.rows

    def place(self, row: int) -> str:
        """Where the user finds a row, given its position."""
        return f"row {row + 1}"
