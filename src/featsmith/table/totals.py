"""Totals and averages below a table, which are not observations."""

import re
from collections.abc import Callable

import polars as pl

from featsmith.errors import FeatsmithError
from featsmith.table.layout import is_value
from featsmith.table.spelling import MISSING_MARKS, OTHER_MARK, number_with

TAIL_ROWS = 20
_MOST_SUMMARY_ROWS = 8

_LABELS = r"(grand |sub-?)?(totals?|sum|summe|gesamt|gesamtergebnis|gesamtsumme|totale|totaal|average)"
_PLAINLY_TOTAL = re.compile(_LABELS + ":?", re.IGNORECASE)
_TOTAL = re.compile(rf"({_LABELS}|insgesamt|somme|somma|suma|soma)\b.{{0,20}}", re.IGNORECASE)
_CENTRE = re.compile(
    r"(overall |grand )?"
    r"(mean|average|avg|median|mittelwert|durchschnitt|moyenne|m[eé]dia|promedio|gemiddelde)\b.{0,20}",
    re.IGNORECASE,
)
_EXTREME = re.compile(r"(min|max)(imum)?\W*", re.IGNORECASE)
# These may be names or levels, so most count only beside a row that is shown to be a summary.
_OTHER_STATISTIC = re.compile(_EXTREME.pattern + r"|(count|n|sd|std|st(d|andard)?\W*dev\w*|variance)\W*", re.IGNORECASE)


def refuse_totals(path: str, rows: pl.LazyFrame, last: pl.DataFrame, place: Callable[[], str]) -> None:
    """Refuse a table that ends in totals or averages. `last` ends `rows`."""
    tail = [
        ["" if value is None else str(value).strip() for value in row] for row in last.tail(_MOST_SUMMARY_ROWS).rows()
    ]
    if _ends_in_totals(rows, last, tail[-1]):
        raise FeatsmithError(f"{path}: {place()} looks like a totals row, which is not an observation. Remove it.")
    if labels := _summary_labels(rows, tail):
        raise FeatsmithError(
            f"{path}: {place()} ends the table with a summary ({', '.join(map(repr, labels))}) of the rows above. "
            "Remove the summary or, if it is an observation, move it up."
        )


def _words(cells: list[str]) -> list[int]:
    return [index for index, cell in enumerate(cells) if cell.lower() not in MISSING_MARKS and not is_value(cell)]


def _readings(cells: list[str]) -> dict[int, dict[str, float]]:
    """For each cell that is a number other than 0, its value by decimal mark."""
    found = ({mark: number for mark in OTHER_MARK if (number := number_with(cell, mark))} for cell in cells)
    return {index: readings for index, readings in enumerate(found) if readings}


def _ends_in_totals(rows: pl.LazyFrame, last: pl.DataFrame, cells: list[str]) -> bool:
    """The last row holds totals if it is labelled so, or not at all, and adds up."""
    words, has_gaps = _words(cells), not all(cells)
    if len(words) > 1 or not (_TOTAL.fullmatch(cells[words[0]]) if words else has_gaps):
        return False
    sums = {
        index: [(_numbers(index, mark).sum() - 2 * total).abs() <= 1e-4 * abs(total) for mark, total in found.items()]
        for index, found in _readings(cells).items()
    }
    if not words and (len(sums) < 2 or not _exceeds(last, list(sums))):
        return False
    repeats = (pl.nth(words[0]).str.strip_chars() == cells[words[0]]).sum() > 1 if words else pl.len() < 5
    checks = [pl.any_horizontal(either).alias(str(index)) for index, either in sums.items()]
    ordinary, *adding = rows.select(repeats.alias("ordinary"), *checks).collect(engine="streaming").row(0)
    labelled = bool(words) and (any(adding) or (has_gaps and _PLAINLY_TOTAL.fullmatch(cells[words[0]]) is not None))
    return not ordinary and (labelled or (not words and all(adding)))


def _summary_labels(rows: pl.LazyFrame, tail: list[list[str]]) -> list[str]:
    """The labels of the last rows, if they name statistics and one of these is borne out by the rows above."""
    block: list[tuple[int, list[str]]] = []
    for cells in reversed(tail):
        words = _words(cells)
        if len(words) != 1 or not any(kind.fullmatch(cells[words[0]]) for kind in (_CENTRE, _TOTAL, _OTHER_STATISTIC)):
            break
        block.insert(0, (words[0], cells))
    for column, cells in block:
        label = cells[column]
        readings, extreme = _readings(cells), _EXTREME.fullmatch(label)
        # Someone called Max may well tie for the highest in one column, or in several of ones and zeros.
        telling = extreme and sum(1 not in found.values() for found in readings.values()) > 1
        if not readings or (_OTHER_STATISTIC.fullmatch(label) and not telling):
            continue
        checks = [
            pl.any_horizontal(
                _is_statistic(_numbers(index, mark).head(pl.len() - len(block)), label, number)
                for mark, number in found.items()
            ).alias(str(index))
            for index, found in readings.items()
        ]
        is_level = (pl.nth(column).str.strip_chars() == label).sum() > 1
        ordinary, *borne_out = rows.select(is_level.alias("ordinary"), *checks).collect(engine="streaming").row(0)
        if not ordinary and (all(borne_out) if extreme else 2 * sum(map(bool, borne_out)) > len(borne_out)):
            return [cells[column] for column, cells in block]
    return []


def _is_statistic(values: pl.Expr, label: str, number: float) -> pl.Expr:
    """Whether `number` is what `label` says of these values, to the digits that it shows."""
    if extreme := _EXTREME.fullmatch(label):
        return ((values.min() if extreme[1].lower() == "min" else values.max()) == number) & (values.count() > 1)
    centre = values.median() if label.lower().startswith("median") else values.mean()
    decimals = len(repr(number).partition(".")[2].rstrip("0"))
    rounding = 0.5 * 10.0**-decimals if decimals else min(0.5, 0.01 * abs(number))
    found = centre if _CENTRE.fullmatch(label) else values.sum()
    return ((found - number).abs() <= rounding + 1e-9 * abs(number)) & (values.count() > 1)


def _exceeds(last: pl.DataFrame, columns: list[int]) -> bool:
    """Whether the last row is the largest in most of these columns: a quick test that spares a pass over all rows."""
    sizes = [[abs(number_with(str(cell).strip(), ".") or 0) for cell in last.to_series(index)] for index in columns]
    return 2 * sum(column[-1] >= max(column) or not column[-1] for column in sizes) > len(columns)


def _numbers(index: int, decimal: str) -> pl.Expr:
    text = pl.nth(index).cast(pl.String)
    plain = text.str.replace_all(f"[^-0-9eE{decimal}]", "").str.replace(",", ".", literal=True)
    return plain.cast(pl.Float64, strict=False)
