"""Finding a file's format, and unpacking and decoding it."""

import bz2
import gzip
import lzma
import re
import shutil
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from featsmith.errors import FeatsmithError, suggest
from featsmith.table.headers import is_stored_index
from featsmith.table.source import COMPOSED, Source
from featsmith.table.workers import in_threads

_UNPACKERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    **{b"BZh%d1AY&" % level: bz2.open for level in range(1, 10)},
}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# In order of preference. Given a free choice, charset-normalizer takes Western text for Central European.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
BLOCK, _PART = 1 << 20, 1 << 25

T = TypeVar("T")


class Scratch:
    """Temporary files, which go at `close`, or when nothing refers to this any more."""

    def __init__(self) -> None:
        self._folder: Path | None = None
        self._numbers = count()
        self.close: Callable[[], object] = lambda: None

    def file(self) -> Path:
        if self._folder is None:
            self._folder = Path(tempfile.mkdtemp(prefix="featsmith-"))
            self.close = weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        return self._folder / str(next(self._numbers))


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    """Turn what the file system and the parsers raise into an error that names the file."""
    try:
        yield
    except FileNotFoundError:
        folder = Path(path).expanduser().parent
        beside = [entry.name for entry in folder.iterdir()] if folder.is_dir() else []
        hint = suggest(Path(path).name, beside, "Check the path.")
        raise FeatsmithError(f"There is no file {path}. {hint}") from None
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, pl.exceptions.PolarsError) as error:
        detail = str(error).partition("\n")[0][:200]
        raise FeatsmithError(f"{path} is damaged or cut short ({detail}). Save or copy it again.") from None
    except OSError as error:
        cause = error.strerror or f"it is damaged or cut short ({error})"
        raise FeatsmithError(f"Cannot read {path}: {cause}.") from None


def open_source(
    path: str | Path, scratch: Scratch, separator: str | None, encoding: str | None, sheet: str | int | None
) -> Source:
    """The format goes by the file's first bytes, and for JSON by its name."""
    name, file = str(path), Path(path).expanduser().absolute()
    if file.is_fifo() or file.is_char_device():
        file = _copied(file, open, scratch)
    start = _start_of(file)
    if unpack := next((opener for magic, opener in _UNPACKERS.items() if start.startswith(magic)), None):
        file = _copied(file, unpack, scratch)
        start = _start_of(file)
    if start.startswith(_WORKBOOKS):
        from featsmith.table.workbook import open_sheet

        return open_sheet(name, file, sheet)
    if sheet is not None:
        raise FeatsmithError(f"{name} is not a workbook, so it has no sheet {sheet!r}. Leave sheet out.")
    # Text could start with a column named PAR1 or ARROW1, but no control character would follow.
    if re.match(rb"PAR1[\x00-\x08\x0e-\x1f]", start):
        return _typed(name, pl.scan_parquet(file, glob=False, hive_partitioning=False))
    if start.startswith(b"ARROW1\0"):
        return _typed(name, pl.scan_ipc(file, glob=False, hive_partitioning=False))
    if start.startswith(b"\xff\xff\xff\xff"):
        return _typed(name, pl.read_ipc_stream(file.read_bytes()).lazy())
    if not start:
        raise FeatsmithError(f"{name} is empty: line 1 should name the columns. Export it again.")
    suffix = next((s for s in reversed(Path(name.lower()).suffixes) if s not in (".gz", ".bz2", ".xz")), "")
    if suffix in (".parquet", ".arrow", ".feather", ".xlsx"):
        raise FeatsmithError(f"{name} is damaged, or is not the {suffix} file that its name says. Save it again.")
    is_json = suffix in (".jsonl", ".ndjson", ".json")
    file, is_ascii = _as_utf8(name, file, encoding, scratch, keep_mark=not is_json)
    if not is_json:
        from featsmith.table.delimited import Delimited

        return Delimited(name, file, separator, scratch, is_ascii)
    return Source(name, _json(name, file).with_columns(COMPOSED))


def _typed(name: str, rows: pl.LazyFrame) -> Source:
    return Source(name, rows.drop(column for column in rows.collect_schema() if is_stored_index(column)))


def _json(name: str, file: Path) -> pl.LazyFrame:
    if _start_of(file).lstrip().startswith(b"["):
        return pl.read_json(file.read_bytes(), infer_schema_length=None).lazy()
    # Opened here, because Polars would take brackets in the path for a pattern.
    with file.open("rb") as lines:
        rows = pl.scan_ndjson(lines, infer_schema_length=None)
    try:
        rows.collect_schema()
    except pl.exceptions.PolarsError:
        _name_the_bad_line(name, file)
        raise
    return rows


def _name_the_bad_line(name: str, file: Path) -> None:
    with file.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                msgspec.json.decode(line.strip() or b"{}", type=dict)
            except msgspec.MsgspecError as error:
                raise FeatsmithError(
                    f"{name}: line {number} is damaged ({error}). Each line must be one JSON object, with null for NaN."
                ) from None


def _start_of(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(8)


def _copied(file: Path, opener: Callable[..., Any], scratch: Scratch) -> Path:
    copy = scratch.file()
    with opener(file, "rb") as source, copy.open("wb") as target:
        shutil.copyfileobj(source, target, BLOCK)
    return copy


def _as_utf8(name: str, file: Path, encoding: str | None, scratch: Scratch, keep_mark: bool) -> tuple[Path, bool]:
    """The file in UTF-8, and whether it is known to be plain ASCII."""
    if encoding is None:
        sample = _beyond_ascii(file)
        if not sample:
            return file, True
        encoding = _detect(name, sample)
    if encoding == "utf_8" and (keep_mark or not _start_of(file).startswith(b"\xef\xbb\xbf")):
        return file, False
    copy = scratch.file()
    try:
        with file.open(encoding=encoding) as source, copy.open("w", encoding="utf-8", newline="") as target:
            target.write(source.read(1).lstrip("\ufeff"))
            shutil.copyfileobj(source, target, BLOCK)
    except LookupError:
        raise FeatsmithError(f"encoding={encoding!r} is not a character set. Try 'utf-8' or 'cp1252'.") from None
    except UnicodeError:
        raise not_text(name, encoding) from None
    return copy, False


def survey(file: Path, measure: Callable[[NDArray[np.uint8]], T], start: int = 0, overlap: int = 0) -> list[T]:
    """`measure` of each block of the file's bytes from `start` on. A large file is shared among threads."""

    def measure_part(first: int) -> list[T]:
        buffer, results = np.empty(BLOCK + overlap, np.uint8), []
        with file.open("rb", buffering=0) as stream:
            for position in range(first, first + _PART, BLOCK):
                stream.seek(position)
                if size := stream.readinto(buffer.data):
                    results.append(measure(buffer[:size]))
        return results

    return list(chain.from_iterable(in_threads(measure_part, range(start, file.stat().st_size, _PART))))


def _beyond_ascii(file: Path) -> bytes:
    """Some whole lines that show the character set, or nothing for a file that is ASCII throughout."""
    beyond = survey(file, lambda block: bool(block.max() > 127))
    if True not in beyond:
        return b""
    with file.open("rb") as stream:
        stream.seek(beyond.index(True) * BLOCK)
        block = stream.read(BLOCK) + stream.readline(BLOCK)
    if block.startswith((b"\xff\xfe", b"\xfe\xff")):
        return block.decode("utf-16", "ignore")[:200].encode("utf-16")
    return b"".join([line for line in block.splitlines(keepends=True) if not line.isascii()][:50])


def _detect(name: str, sample: bytes) -> str:
    from charset_normalizer import from_bytes

    # No threshold: a table's symbols and codes look like a mess to a detector that expects prose.
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False)
    possible = {encoding for match in matches for encoding in match.could_be_from_charset}
    if possible.isdisjoint(_ENCODINGS):
        raise not_text(name, "UTF-8, UTF-16 or Windows-1252")
    return min(possible.intersection(_ENCODINGS), key=_ENCODINGS.index)


def not_text(name: str, encoding: str) -> FeatsmithError:
    return FeatsmithError(f"{name} is not text in {encoding}. Name its character set, as in encoding='cp1251'.")
