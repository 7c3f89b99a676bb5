"""Parsing a text file's plain numbers and ISO dates while it is read, which spares holding them as strings."""

import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featsmith.table import dates
from featsmith.table.opening import BLOCK, survey
from featsmith.table.spelling import TWO_READINGS

_WHOLES = re.compile(r"(?:-?(?:0|[1-9][0-9]{0,14})\n)+").fullmatch
_FRACTIONS = re.compile(r"(?:-?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?\n)+").fullmatch
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d+)?Z?)?", re.ASCII).fullmatch


class Parser(NamedTuple):
    value: pl.Expr
    # Whether a row's text is other than plain, so that the whole column needs a closer look.
    doubt: pl.Expr
    # For numbers, which Polars' reader can also parse by itself.
    dtype: pl.DataType | None = None


class Census(NamedTuple):
    separators: int
    quoted: bool
    # Whether any field starts with a 0 and another digit.
    leading_zeros: bool


def census(file: Path, separator: str, skipped_lines: int) -> Census:
    """What the file's bytes hold after its first lines. This takes a tenth of the time of parsing them."""

    def count(block: NDArray[np.uint8]) -> Census:
        # A block runs two bytes into the next.
        separators, quotes = block == ord(separator), block == ord('"')
        zeros = (block[1:-1] == ord("0")) & (block[2:] - np.uint8(ord("0")) < 10)
        zeros &= (separators | quotes | (block == ord("\n")))[:-2]
        return Census(int(np.count_nonzero(separators[:BLOCK])), bool(quotes.any()), bool(zeros.any()))

    with file.open("rb") as stream:
        start = sum(len(stream.readline()) for _ in range(skipped_lines))
    # From the header's line end, which precedes the first field.
    separators, quoted, zeros = zip(*survey(file, count, max(start - 1, 0), overlap=2), strict=True)
    return Census(sum(separators), any(quoted), any(zeros))


def parser_for(position: int, first_cells: Iterable[str]) -> Parser | None:
    """How to parse the column at `position`, if its first cells are all written in one plain way."""
    cells, text = sorted(set(first_cells) - {""}), pl.nth(position)
    joined, odd = "\n".join(cells) + "\n", pl.lit(False)
    dtype: pl.DataType | None = None
    if _WHOLES(joined):
        value = text.cast(dtype := pl.Int64(), strict=False)
        odd = text.is_between(pl.lit("00"), pl.lit("1"), closed="left")
    elif _FRACTIONS(joined) and any("." in cell and not re.match(TWO_READINGS, cell) for cell in cells):
        value = text.cast(dtype := pl.Float64(), strict=False)
    elif cells and all(map(_ISO, cells)) and (found := dates.match_date(cells[0])):
        pattern = dates.pattern_of(found, None)
        value = text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False).dt.replace_time_zone(None)
        odd = ~value.is_between(datetime(dates.YEARS.start, 1, 1), datetime(dates.YEARS.stop, 1, 1), closed="left")
        value = value.dt.replace_time_zone("UTC") if pattern.endswith("Z") else value
    else:
        return None
    return Parser(value, odd | (value.is_null() & text.is_not_null()), dtype)


def parsed(rows: pl.LazyFrame, parsers: dict[int, Parser]) -> pl.DataFrame:
    """The rows of a scan that has the parsers' columns as strings. One that raises a doubt is read again, unparsed."""
    width = len(rows.collect_schema())
    values = [parsers[position].value if position in parsers else pl.nth(position) for position in range(width)]
    # No header starts with a space, since names are stripped.
    doubts = [parser.doubt.alias(f" {position}") for position, parser in parsers.items()]
    columns = rows.select(values + doubts).collect(engine="streaming").get_columns()
    again = [position for position, doubt in zip(parsers, columns[width:], strict=True) if doubt.any()]
    for position, text in zip(again, rows.select(pl.nth(again)).collect() if again else (), strict=True):
        columns[position] = text
    return pl.DataFrame(columns[:width])
