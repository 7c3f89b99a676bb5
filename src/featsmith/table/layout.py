"""Where the table lies among the rows of a text file or a sheet."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from featsmith.errors import FeatsmithError
from featsmith.table import dates
from featsmith.table.spelling import MISSING_MARKS, OTHER_MARK, number_with

# The header is looked for among this many rows.
HEAD_ROWS = 300


class Row(NamedTuple):
    # Its line in a text file, or its row in a sheet, from 1.
    number: int
    cells: list[str]
    # Whether a space follows a separator, as in a sentence.
    spaced: bool = False

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())


class Header(NamedTuple):
    row: Row
    # One for each cell; "" for a column that has neither a name nor, so far, a value.
    names: list[str]


def find_header(path: str, head: Sequence[Row], unit: str) -> Header:
    """The header among a file's first rows, past any title or export details. `unit` is "line" or "row"."""
    rows = [row for row in head if row.filled]
    if not rows:
        raise FeatsmithError(f"{path} is empty: {unit} 1 should name the columns. Export it again.")
    body = rows[len(rows) // 2 :][-20:]
    width = Counter(len(row.cells) for row in reversed(body[:-1] or body)).most_common(1)[0][0]
    width = max(width, 1)
    used = {index for row in body for index, cell in enumerate(row.cells[:width]) if cell.strip()}
    typed = [index for index in sorted(used) if _mostly_values(body, index)]
    position = _header_position(rows, used, typed)
    header, below = rows[position], rows[position + 1 :]
    if not below:
        raise FeatsmithError(f"{path} has a header on {unit} {header.number} but no rows below it. Export it again.")
    if _is_data(header, typed):
        raise FeatsmithError(
            f"{path}: {unit} {header.number} holds values ({_shown(header)}) where the column names should be. "
            "Put a row of names above the data, or name the separator if that was mistaken."
        )
    if len(below) > 1 and _is_units(below[0], used, typed):
        raise FeatsmithError(
            f"{path}: {unit} {below[0].number} ({_shown(below[0])}) looks like a row of units or a second header. "
            "Remove it, leaving one row of column names."
        )
    if not typed and _may_be_title(header, below, used, head):
        raise FeatsmithError(
            f"{path}: the column names could be on {unit} {header.number} ({_shown(header)}) or, if that is a title, "
            f"on {unit} {below[0].number} ({_shown(below[0])}). Remove the title, or else any empty {unit} below the "
            "names and any spaces before them."
        )
    names = [unicodedata.normalize("NFC", cell.strip()) for cell in header.cells]
    if repeated := [name for name, count in Counter(filter(None, names)).items() if count > 1]:
        raise FeatsmithError(
            f"{path}: the column name {repeated[0]!r} is repeated on {unit} {header.number}. Rename one of them."
        )
    return Header(header, [name or _stand_in(index, names, below) for index, name in enumerate(names)])


def _header_position(rows: Sequence[Row], used: set[int], typed: list[int]) -> int:
    def is_preamble(row: Row) -> bool:
        # pandas leaves its index without a name.
        named = row.filled + (len(row.cells) > 1 and not row.cells[0].strip() and 0 in used)
        return 2 * named <= len(used) or (row.cells[0].startswith("# ") and not _is_full(row, used))

    first = next((position for position, row in enumerate(rows) if not is_preamble(row)), 0)
    # In a narrow table, export details are as wide as the header. A row of words over the numbers tells them apart.
    for position in range(first + 1, min(len(rows) - 1, first + 20)):
        above, row = rows[first:position], rows[position]
        if _is_full(row, used) and not any(is_value(cell.strip()) for cell in row.cells):
            set_apart = row.number > above[-1].number + 1
            narrower = not any(
                _is_full(earlier, used - {0}) or earlier.filled >= len(used) - 1 > 2 for earlier in above
            )
            title = len(above) == 1 and rows[position + 1].number == row.number + 1
            details = title or (
                all(earlier.filled <= 2 for earlier in above) and not _are_like(above[1:], rows[position + 1], typed)
            )
            over_numbers = typed and not any(_cell(row, index).lower() in MISSING_MARKS for index in typed)
            if (narrower and set_apart) or (over_numbers and (narrower or (set_apart and details))):
                return position
            if all(map(_is_labelled, above)) and not _is_labelled(row) and (over_numbers or set_apart or above[1:]):
                return position
    return first


def _may_be_title(row: Row, below: Sequence[Row], used: set[int], head: Sequence[Row]) -> bool:
    """Among words alone: a row that is set apart or written as a phrase, above one that could be the names."""
    names, *data = below
    if len(used) < 2 or not data or not _is_full(names, used) or data[0].number > names.number + 1:
        return False
    if any(_cell(other, index) == _cell(names, index) for other in data for index in used):
        return False
    between = [other for other in head if row.number < other.number < names.number]
    is_phrase = any(" " in cell.strip() for cell in row.cells)
    spaced = row.spaced and not any(other.spaced for other in below[:2])
    # Bare separators may also be a row of gaps.
    return any(not other.cells for other in between) or (is_phrase and (spaced or bool(between)))


def _is_labelled(row: Row) -> bool:
    """As in "Exported by:", "Accounts"."""
    return row.filled <= 2 and _cell(row, 0).endswith(":") and not _cell(row, 1).endswith(":")


def _cell(row: Row, index: int) -> str:
    return row.cells[index].strip() if index < len(row.cells) else ""


def _is_full(row: Row, used: set[int]) -> bool:
    return all(_cell(row, index) for index in used)


def _is_number(text: str) -> bool:
    return any(number_with(text, mark) is not None for mark in OTHER_MARK)


def is_value(text: str) -> bool:
    return _is_number(text) or bool(dates.match_date(text))


def _are_like(rows: Sequence[Row], data: Row, typed: list[int]) -> bool:
    """Whether these rows hold values where the data does. A date above numbers is the date of the export."""

    def fits(cell: str, below: str) -> bool:
        return is_value(cell) and not (_is_number(below) and not _is_number(cell))

    return bool(rows) and all(fits(_cell(row, index), _cell(data, index)) for row in rows for index in typed)


def _mostly_values(rows: Sequence[Row], index: int) -> bool:
    cells = [cell for row in rows[:5] if (cell := _cell(row, index)).lower() not in MISSING_MARKS]
    return 2 * sum(map(is_value, cells)) > len(cells)


def _is_data(row: Row, typed: list[int]) -> bool:
    """Numbers over all the numbers, unless they run in order as 0, 1, 2, years, dates or wavelengths do."""
    cells = [cell for index in typed if (cell := _cell(row, index)).lower() not in MISSING_MARKS]
    if not cells or not all(map(is_value, cells)):
        return False
    numbers = [number for cell in cells if (number := number_with(cell, ".")) is not None]
    if not numbers:
        return len(cells) == 1 or not all(map(dates.match_date, cells))
    if len(numbers) < len(cells):
        return True
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    years = all(number.is_integer() and 1800 < number < 2200 for number in numbers)
    in_order = len(numbers) > 5 and (min(steps) > 0 or max(steps) < 0)
    return not (years or in_order or steps == {1} or numbers == [0])


def _is_units(row: Row, used: set[int], typed: list[int]) -> bool:
    """Words over the numbers, or a dash for "no unit" over some of them and nothing else."""
    cells = [_cell(row, index) for index in typed]
    if "-" in cells and {cell.strip() for cell in row.cells} == {"", "-"}:
        return True
    words = [cell for cell in cells if cell.lower() not in MISSING_MARKS]
    return bool(words) and not any(map(is_value, words)) and (len(words) > 1 or not _is_full(row, used))


def _stand_in(index: int, names: list[str], below: Sequence[Row]) -> str:
    return unnamed(index, names) if any(_cell(row, index) for row in below) else ""


def unnamed(index: int, names: Sequence[str]) -> str:
    name = f"column_{index + 1}"
    while name in names:
        name += "_"
    return name


def _shown(row: Row) -> str:
    return ", ".join([repr(cell.strip()[:20]) for cell in row.cells if cell.strip()][:4])
