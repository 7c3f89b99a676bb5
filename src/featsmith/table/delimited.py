"""CSV and its relatives.

Polars reads a regular file as it lies. Any other goes through Python's csv module first, which either names the line
at fault or writes a regular copy.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from featsmith.errors import FeatsmithError
from featsmith.phrases import count
from featsmith.table import plain
from featsmith.table.layout import HEAD_ROWS, Row, find_header, unnamed
from featsmith.table.opening import Scratch, not_text
from featsmith.table.rebatching import OWN_STRINGS, rows_per_batch
from featsmith.table.source import COMPOSED, Source
from featsmith.table.totals import TAIL_ROWS, refuse_totals

_SEPARATORS = [",", ";", "\t", "|"]
_SNIFFED_LINES, _SNIFFED_CHARACTERS = 60, 30_000
_LONGEST_FIELD = 1 << 26
_HEAD_CELLS = 200_000
_ROW = " row"

_Found = TypeVar("_Found")


class _Survey(NamedTuple):
    # The lines, those with any value, and the separators within values.
    counts: list[int]
    # The lines that are rows, and the last of those.
    height: int
    last: pl.DataFrame


class Delimited(Source):
    is_text = True

    def __init__(self, path: str, file: Path, separator: str | None, scratch: Scratch, is_ascii: bool) -> None:
        self.path, self._file, self._scratch, self._is_ascii = path, file, scratch, is_ascii
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_FIELD))
        self._separator, self._declares_separator = self._find_separator(separator)
        self.point_is_usual = self._separator == ","
        head, cells = [], 0
        with closing(self._records()) as records:
            for row in islice(records, HEAD_ROWS):
                head.append(row)
                if (cells := cells + len(row.cells)) > _HEAD_CELLS and len(head) > 30:
                    break
        self._header, names = find_header(path, head, "line")
        self._all_names = [name or unnamed(index, names) for index, name in enumerate(names)]
        # There, "" is how pandas writes a row whose value is missing, and only an empty line is no row.
        self._is_one_column = len(names) == 1
        self._unnamed = [stand_in for stand_in, name in zip(self._all_names, names, strict=True) if not name]
        self._named = [index for index, name in enumerate(names) if name]
        self._head = [row.cells for row in head if row.number > self._header.number and row.filled]
        # What Polars reads, and how many lines it skips.
        self._regular, self._skipped = file, self._header.number + "".join(self._header.cells).count("\n")
        if self._starts_oddly():
            self._regularise()

    @property
    def names(self) -> list[str]:
        return [self._all_names[index] for index in self._named]

    def collect(self, as_text: Collection[str]) -> pl.DataFrame:
        heads = enumerate(zip(self._all_names, zip(*self._head, strict=False), strict=False))
        found = {index: plain.parser_for(index, cells) for index, (name, cells) in heads if name not in as_text}
        parsers = {index: parser for index, parser in found.items() if parser is not None}
        frame = self._regularly(lambda: self._parsed(parsers), self._is_complete)
        if not self._is_one_column and all(series.has_nulls() for series in frame.get_columns()[1:]):
            frame = frame.filter(_is_filled(frame.schema))
        frame = frame[[name for name in frame.columns if name not in self._unnamed or _has_text(frame[name])]]
        refuse_totals(self.path, frame.lazy(), frame.tail(TAIL_ROWS), lambda: self.place(frame.height - 1))
        return frame if self._is_ascii else frame.with_columns(COMPOSED)

    def stream(self) -> pl.LazyFrame:
        survey = self._regularly(self._surveyed, lambda found: self._adds_up(found.counts))
        rows, self.height = self._scan({}), survey.height
        if not self._is_one_column:
            # By way of a column: Polars takes quadratic time over a filter on many columns that reaches its reader.
            filled = _is_filled(rows.collect_schema()).alias(_ROW)
            rows = rows.with_columns(filled).filter(_ROW) if survey.height < survey.counts[0] else rows
            rows = rows.select(pl.nth(self._named))
        refuse_totals(self.path, rows, survey.last[:, self._named], lambda: self.place(survey.height - 1))
        return rows if self._is_ascii else rows.with_columns(COMPOSED)

    def _surveyed(self) -> _Survey:
        """All that must be known before the rows are streamed, in one pass."""
        rows = self._scan({})
        width = len(self._all_names)
        kept = pl.lit(True) if self._is_one_column else _is_filled(rows.collect_schema())
        counts, height, last = np.zeros(3, np.int64), 0, rows.clear().collect()
        bytes_per_row = sum(len(cell) + 4 for cells in self._head for cell in cells) / max(len(self._head), 1)
        marked = rows.with_columns(*self._tallies(), kept.alias(_ROW))
        for batch in marked.collect_batches(chunk_size=rows_per_batch(bytes_per_row), engine="streaming"):
            counts += [batch.height, *(int(batch.to_series(width + index).sum()) for index in (0, 1))]
            height += len(positions := batch[_ROW].arg_true())
            last = last.vstack(batch[positions.tail(TAIL_ROWS), :width]).tail(TAIL_ROWS).with_columns(OWN_STRINGS)
        return _Survey(counts.tolist(), height, last)

    def place(self, row: int) -> str:
        with closing(self._data()) as rows:
            return f"line {next(islice(rows, row, None)).number}"

    def _find_separator(self, given: str | None) -> tuple[str, bool]:
        with self._file.open(encoding="utf-8-sig", errors="replace") as stream:
            lines = stream.read(_SNIFFED_CHARACTERS).split("\n")
        if lines[0].count("\0") > len(lines[0]) // 4:
            raise not_text(self.path, "UTF-8")
        lines = [line.replace("\0", "") for line in lines]
        declared = re.fullmatch(r'"?sep=(.)"?\W*', lines[0], re.IGNORECASE)
        if given is not None:
            given = {"\\t": "\t", "tab": "\t"}.get(given, given)
            if len(given.encode()) != 1 or given in '"\r\n':
                raise FeatsmithError(f"separator must be one character, such as ';' or '\\t', not {given!r}.")
            return given, bool(declared)
        if declared:
            return declared[1], True
        from clevercsv import Sniffer

        sample = "\n".join([line for line in lines[:-1] or lines if line.strip()][:_SNIFFED_LINES])
        dialect = Sniffer().sniff(sample, delimiters=_SEPARATORS) if sample else None
        found = (dialect and dialect.delimiter) or ","
        return self._comma_or_rival(sample) if found == "," else found, False

    def _comma_or_rival(self, sample: str) -> str:
        """Commas are common within values, so they do not win by number over a separator that is as regular."""
        unquoted = re.sub(r'"[^"]*"', "_", sample).split("\n")
        lines = [",".join(cell.strip() for cell in line.split(",")) for line in unquoted]
        commas = Counter(line.count(",") for line in lines).most_common(1)[0][0]
        even = [line for line in lines if line.count(",") == commas]
        for rival in _SEPARATORS[1:] if commas and len(even) > 1 else ():
            if rival in even[0] and len({line.count(rival) for line in even}) == 1:
                if len(even) < len(lines) and len({line.count(rival) for line in lines}) == 1:
                    return rival
                raise FeatsmithError(
                    f"{self.path}: the lines split evenly both at ',' and at {rival!r}, as {even[0][:60]!r} does. "
                    f"Pass separator={rival!r} or separator=','."
                )
        return ","

    def _records(self) -> Generator[Row]:
        spanned: list[str] = []

        def noted(lines: Iterable[str]) -> Iterator[str]:
            for line in lines:
                spanned.append(line)
                yield line

        parse = partial(csv.reader, delimiter=self._separator, skipinitialspace=self._separator != " ")
        number, spaced = 1, self._separator + " "
        with self._file.open(encoding="utf-8-sig", newline="") as stream:
            try:
                for cells in parse(noted(chain(stream, ["\n"]))):
                    # Leniency is for a stray space or inch mark, not for a quote that swallows the lines after it.
                    if len(spanned) > 1:
                        next(parse(spanned, strict=True))
                    if number > 1 or not self._declares_separator:
                        yield Row(number, cells, spaced in spanned[0] and '"' not in spanned[0])
                    number += len(spanned)
                    spanned.clear()
            except csv.Error:
                message = f'{self.path}: a quote (") on line {number} is never closed. Close it, or remove it.'
                raise FeatsmithError(message) from None
            except UnicodeError:
                raise not_text(self.path, "UTF-8") from None

    def _data(self) -> Generator[Row]:
        below = (row for row in self._records() if row.number > self._header.number)
        return (row for row in below if (row.cells if self._is_one_column else "".join(row.cells).strip()))

    def _starts_oddly(self) -> bool:
        """Whether the first lines hold what Polars would misread without complaint."""
        with self._file.open("rb") as stream:
            start = stream.read(1 << 20)
        separator = re.escape(self._separator).encode()
        lone_return, spaced_quote = rb"\r[^\n]", separator + b' "'
        spaced_blanks = rb"\n *%b [ %b]*\r?\n" % (separator, separator)
        return any(re.search(pattern, start) for pattern in (lone_return, spaced_quote, spaced_blanks))

    def _regularly(self, read: Callable[[], _Found], is_complete: Callable[[_Found], bool]) -> _Found:
        """What `read` gives for the file itself if every line has all its fields, or else for a regular copy."""
        if self._regular == self._file:
            with suppress(pl.exceptions.PolarsError):
                if is_complete(found := read()):
                    return found
            self._regularise()
        return read()

    def _is_complete(self, frame: pl.DataFrame) -> bool:
        """Polars fills a short line with nulls, as if its last fields were blank. Counting separators tells."""
        if not frame.to_series(-1).has_nulls() or (not self._census.quoted and self._adds_up([frame.height] * 2 + [0])):
            return True
        sums = frame.lazy().select(pl.len(), *(tally.sum() for tally in self._tallies()))
        return self._adds_up(sums.collect(engine="streaming").row(0))

    def _tallies(self) -> list[pl.Expr]:
        """For each line, whether it has any value, and the separators within its values."""
        within = pl.col(pl.String).str.count_matches(self._separator, literal=True).cast(pl.Int64)
        return [
            (pl.sum_horizontal(pl.all().is_not_null()) > 0).alias(" filled"),
            (pl.sum_horizontal(pl.lit(0), within) if self._census.quoted else pl.lit(0)).alias(" within"),
        ]

    def _adds_up(self, counts: Sequence[int]) -> bool:
        lines, filled, in_values = counts
        per_line = len(self._all_names) - 1
        return self._census.separators - in_values in (lines * per_line, filled * per_line)

    def _regularise(self) -> None:
        copy, width = self._scratch.file(), len(self._all_names)
        least = self._named[-1] + 1
        with copy.open("w", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream, delimiter=self._separator)
            for row in self._data():
                cells = row.cells
                if len(cells) != width:
                    if len(cells) < least or "".join(cells[width:]).strip():
                        raise self._ragged(row, least)
                    cells = (cells + [""] * width)[:width]
                writer.writerow(cells)
        self._regular, self._skipped = copy, 0

    def _ragged(self, row: Row, width: int) -> FeatsmithError:
        shown = self._separator.join(row.cells)[:60]
        remedy = "Correct or remove that line"
        if len(row.cells) > width:
            remedy = f"Put quotes around any value that holds {self._separator!r}"
        return FeatsmithError(
            f"{self.path}: line {row.number} ({shown!r}) has {count(len(row.cells), 'field')}, but the header on "
            f"line {self._header.number} has {width}. {remedy}, or pass separator= if that is not "
            f"{self._separator!r}."
        )

    def _parsed(self, parsers: dict[int, plain.Parser]) -> pl.DataFrame:
        """Polars' own parsing of numbers is the fastest, but fails on any other text and drops leading zeros."""
        native = {index: parser.dtype for index, parser in parsers.items() if parser.dtype is not None}
        if pl.Int64() in native.values() and (self._regular != self._file or self._census.leading_zeros):
            native = {index: dtype for index, dtype in native.items() if dtype != pl.Int64}
        if native and not self._is_one_column:
            with suppress(pl.exceptions.PolarsError):
                return plain.parsed(self._scan(native), {i: parser for i, parser in parsers.items() if i not in native})
        return plain.parsed(self._scan({}), parsers)

    @cached_property
    def _census(self) -> plain.Census:
        first = plain.parser_for(0, (cells[0] for cells in self._head))
        return plain.census(self._file, self._separator, self._skipped, first is not None and first.dtype == pl.Int64)

    def _scan(self, dtypes: Mapping[int, pl.DataType]) -> pl.LazyFrame:
        schema = {name: dtypes.get(index, pl.String()) for index, name in enumerate(self._all_names)}
        rows = pl.scan_csv(
            self._regular,
            has_header=False,
            separator=self._separator,
            skip_lines=self._skipped,
            schema=schema,
            glob=False,
        )
        return rows.drop_nulls() if self._is_one_column else rows


def _is_filled(schema: pl.Schema) -> pl.Expr:
    """Whether a row holds more than spaces."""
    first = pl.first().str.strip_chars() != "" if schema.dtypes()[0] == pl.String else pl.first().is_not_null()
    return pl.sum_horizontal(first, pl.nth(range(1, len(schema))).is_not_null()) > 0


def _has_text(series: pl.Series) -> bool:
    return (series.drop_nulls().cast(pl.String).str.strip_chars() != "").any()
