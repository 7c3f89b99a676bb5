"""A sheet of an Excel workbook."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import fastexcel
import polars as pl

from featsmith.errors import FeatsmithError, suggest, warn
from featsmith.table.layout import HEAD_ROWS, Row, find_header, unnamed
from featsmith.table.shortcuts import beyond_doubt
from featsmith.table.source import Source
from featsmith.table.spelling import ID_SIZE
from featsmith.table.totals import TAIL_ROWS, refuse_totals


@dataclass
class Sheet(Source):
    # The sheet's own number for each row.
    numbers: pl.Series = field(default_factory=pl.Series)

    def place(self, row: int) -> str:
        return f"row {self.numbers[row]}"


def open_sheet(path: str, file: Path, sheet: str | int | None) -> Sheet:
    """`sheet` is a name, or a position from 1. Left out, it is the first that is more than a column of notes."""
    with _as_workbook(path):
        book = fastexcel.read_excel(file.read_bytes())
        name, top = _choose(path, book, sheet)
        head = [Row(number, [cell or "" for cell in cells]) for number, cells in enumerate(top.rows(), 1)]
        header, names = find_header(path, head, "row")
        cells = book.load_sheet(name, header_row=None, skip_rows=header.number, schema_sample_rows=None).to_polars()
        columns = cells.get_columns()
        if any(map(_may_be_rounded, columns)):
            exact = book.load_sheet(name, header_row=None, skip_rows=header.number, dtypes="float").to_polars()
            # Text can be had as a float too, but only a cell that holds a number can be had as a boolean.
            truths = book.load_sheet(name, header_row=None, skip_rows=header.number, dtypes="boolean").to_polars()
            columns = [_exactly(*readings) for readings in zip(columns, exact, truths, strict=True)]
    named = [_tidied(series).alias(names[i] or unnamed(i, names)) for i, series in enumerate(columns)]
    frame = pl.DataFrame([series for series, given in zip(named, names, strict=True) if given or series.count()])
    filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    frame = frame.filter(filled)
    source = Sheet(path, frame.lazy(), point_is_usual=False, numbers=filled.arg_true() + header.number + 1)
    refuse_totals(path, frame.lazy(), frame.tail(TAIL_ROWS), lambda: source.place(frame.height - 1))
    return source


@contextmanager
def _as_workbook(path: str) -> Iterator[None]:
    # fastexcel logs a warning for each empty column.
    logging.getLogger("fastexcel").setLevel(logging.ERROR)
    try:
        yield
    except fastexcel.FastExcelError as error:
        detail = str(error).partition("\n")[0][:200]
        raise FeatsmithError(
            f"{path} cannot be read as a workbook ({detail}). If it is a zip archive, unpack it; if it has a "
            "password or is damaged, save it again."
        ) from None


def _choose(path: str, book: fastexcel.ExcelReader, sheet: str | int | None) -> tuple[str, pl.DataFrame]:
    """The sheet's name and its first rows, as text."""
    names = book.sheet_names
    if sheet is not None and sheet not in names:
        if not (str(sheet).isdecimal() and 1 <= int(sheet) <= len(names)):
            raise FeatsmithError(f"{path} has no sheet {sheet!r}. {suggest(str(sheet), names)}")
        sheet = names[int(sheet) - 1]
    chosen = None
    for name in names if sheet is None else [str(sheet)]:
        top = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=HEAD_ROWS, dtypes="string")
        if sheet is not None:
            return name, top.to_polars()
        if top.visible == "visible" and top.width:
            chosen = chosen or (name, top.to_polars())
            if top.width > 1 and top.height > 1:
                chosen = name, top.to_polars()
                break
    if chosen is None:
        raise FeatsmithError(f"{path} is empty: row 1 should name the columns. Export it again.")
    if others := ", ".join(repr(other) for other in names if other != chosen[0]):
        warn(f"Read the sheet {chosen[0]!r} of {path}, which also has {others}. Pass sheet= to choose.")
    return chosen


def _may_be_rounded(series: pl.Series) -> bool:
    """Among text, fastexcel gives a number with nine decimals at most."""
    return series.dtype == pl.String and series.cast(pl.Float64, strict=False).count() > 0


def _exactly(series: pl.Series, exact: pl.Series, truths: pl.Series) -> pl.Series:
    """A column of text, with its number cells written so that they are read as the sheet holds them."""
    if series.dtype != pl.String:
        return series
    rounded = (series.cast(pl.Float64, strict=False) != exact).fill_null(False)
    return beyond_doubt(exact.cast(pl.String).zip_with(rounded, series), truths.is_not_null())


def _tidied(series: pl.Series) -> pl.Series:
    """A sheet holds every number as a float."""
    if series.dtype == pl.String:
        return series.str.normalize("NFC").set((series.str.strip_chars() == "").fill_null(False), None)
    whole = series.dtype == pl.Float64 and ((series == series.floor()) & (series.abs() < 9 * ID_SIZE)).all()
    return series.cast(pl.Int64) if whole else series
