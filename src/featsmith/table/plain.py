"""Parsing a text file's plain numbers and ISO dates while it is read, which spares holding them as strings."""

import re
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featsmith.table import dates, shortcuts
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
    # Whether any field might start with a 0 and another digit.
    leading_zeros: bool


def census(file: Path, separator: str, skipped_lines: int, in_first_column: bool) -> Census:
    """What the file's bytes hold after its first lines. `in_first_column` looks for leading zeros there too."""

    workspace = threading.local()

    def count(block: NDArray[np.uint8]) -> Census:
        # Fresh arrays of this size would cost more in page faults than the comparisons do.
        if not hasattr(workspace, "masks"):
            workspace.masks = np.empty((3, BLOCK + 2), np.bool_)
        separators, starts, spare = workspace.masks[:, : len(block)]
        np.equal(block, ord(separator), out=separators)
        quoted = bool(np.equal(block, ord('"'), out=starts).any())
        starts |= separators
        if in_first_column:
            starts |= np.equal(block, ord("\n"), out=spare)
        zeros = starts[:-2]
        zeros &= np.equal(block, ord("0"), out=spare)[1:-1]
        zeros &= np.greater_equal(block, ord("0"), out=spare)[2:]
        if separator > "0":
            zeros &= np.logical_not(separators, out=spare)[2:]
        # A block runs two bytes into the next.
        return Census(int(np.count_nonzero(separators[:BLOCK])), quoted, bool(zeros.any()))

    with file.open("rb") as stream:
        start = sum(len(stream.readline()) for _ in range(skipped_lines))
    # From the header's line end, which precedes the first field.
    separators, quoted, zeros = zip(*survey(file, count, max(start - 1, 0), overlap=2), strict=True)
    return Census(sum(separators), any(quoted), any(zeros))


def parser_for(position: int, first_cells: Iterable[str]) -> Parser | None:
    """How to parse the column at `position`, if its first cells are all written in one plain way."""
    cells, text, value = sorted(set(first_cells) - {""}), pl.nth(position), pl.col(_aside(position))
    joined, unread = "\n".join(cells) + "\n", value.is_null() & text.is_not_null()
    if _WHOLES(joined):
        leading_zero = text.is_between(pl.lit("00"), pl.lit("1"), closed="left")
        return Parser(text.cast(pl.Int64, strict=False), unread | leading_zero, pl.Int64())
    if _FRACTIONS(joined) and any("." in cell and not re.match(TWO_READINGS, cell) for cell in cells):
        return Parser(text.cast(pl.Float64, strict=False), unread, pl.Float64())
    if cells and all(map(_ISO, cells)) and (found := dates.match_date(cells[0])):
        pattern = dates.pattern_of(found, None)
        zone = "UTC" if pattern.endswith("Z") else None
        moments = text.str.to_datetime(pattern, time_unit="us", time_zone=zone, strict=False, cache=False)
        return Parser(moments, unread | ~shortcuts.is_plausible(value))
    return None


def parsed(rows: pl.LazyFrame, parsers: dict[int, Parser]) -> pl.DataFrame:
    """The rows of a scan that has the parsers' columns as strings. One that raises a doubt is read again, unparsed."""
    names = rows.collect_schema().names()
    values = [pl.col(_aside(at)).alias(name) if at in parsers else pl.nth(at) for at, name in enumerate(names)]
    doubts = [parser.doubt.alias(_aside(at)) for at, parser in parsers.items()]
    both = rows.with_columns(parser.value.alias(_aside(at)) for at, parser in parsers.items()).select(values + doubts)
    columns = both.collect(engine="streaming").get_columns()
    again = [at for at, doubt in zip(parsers, columns[len(names) :], strict=True) if doubt.any()]
    for at, text in zip(again, rows.select(pl.nth(again)).collect() if again else (), strict=True):
        columns[at] = text
    return pl.DataFrame(columns[: len(names)])


def _aside(position: int) -> str:
    """A name that no header has, since those are stripped."""
    return f" {position}"
