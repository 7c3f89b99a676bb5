"""What every result shares: it is data, prints as a tidy table, and renders in a notebook."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from html import escape
from textwrap import fill
from typing import Any

import polars as pl

_LINE_WIDTH = 100
_WIDEST_CELL = 90


class Result:
    """A subclass gives its rows, a heading and any notes."""

    heading: str
    notes: Sequence[str] = ()

    def records(self) -> list[dict[str, Any]]:
        raise NotImplementedError

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame(self.records(), infer_schema_length=None)

    def to_dict(self) -> dict[str, Any]:
        """Data that `json.dumps` takes. An undefined figure is None."""
        return dict(as_data({"summary": self.heading, **self._facts(), "rows": self.records(), "notes": self.notes}))

    def _facts(self) -> dict[str, Any]:
        return {}

    def _tables(self) -> list[list[dict[str, Any]]]:
        """The rows as people are shown them."""
        return [self.records()]

    def __repr__(self) -> str:
        return "\n\n".join(
            filter(None, [paragraphs([self.heading]), *map(text_table, self._tables()), paragraphs(self.notes)])
        )

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        return f"<p>{escape(self.heading)}</p>{''.join(map(_html_table, self._tables()))}{notes}"


def as_data(value: Any) -> Any:
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        return {key: as_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_data(item) for item in value]
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def figure(value: float, signed: bool = False, digits: int = 4) -> str:
    """So many significant digits, without an exponent at everyday sizes."""
    if not math.isfinite(value):
        return "undefined"
    sign = "+" if signed and value else ""
    if value == 0 or not 1e-5 <= abs(value) < 1e12:
        return f"{value + 0.0:{sign}.{digits - 1}g}"
    return f"{value:{sign},.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def paragraphs(texts: Iterable[str]) -> str:
    return "\n".join(fill(_printable(text), _LINE_WIDTH, break_on_hyphens=False) for text in texts)


def text_table(rows: Sequence[Mapping[str, Any]]) -> str:
    if not rows:
        return ""
    columns = []
    for name in rows[0]:
        cells = [_cell(name), *(_cell(row[name]) for row in rows)]
        align = str.rjust if any(isinstance(row[name], int | float) for row in rows) else str.ljust
        width = max(map(len, cells))
        columns.append([align(cell, width) for cell in cells])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def _html_table(rows: Sequence[Mapping[str, Any]]) -> str:
    if not rows:
        return ""
    head = "".join(f"<th>{escape(_cell(name))}</th>" for name in rows[0])
    body = "".join(f"<tr>{''.join(f'<td>{escape(_cell(cell))}</td>' for cell in row.values())}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _printable(text: str) -> str:
    """A control character in a column's name must not reach a terminal."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return figure(value)
    if isinstance(value, int):
        return f"{value:,}"
    text = "" if value is None else ", ".join(value) if isinstance(value, list | tuple) else str(value)
    text = _printable(text)
    return text if len(text) <= _WIDEST_CELL else f"{text[: _WIDEST_CELL - 3]}..."
