"""Columns that give the target away. A merely strong predictor is not one."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from featsmith.backends.statistics import Floats
from featsmith.evaluate.evidence import Leak
from featsmith.learn.estimators import steadily
from featsmith.learn.splits import Positions, ranks, repeated_rows, target_of
from featsmith.learn.training import TrainingTable
from featsmith.table.schema import STRINGS, Variable

_MOST_ROWS = 10_000
# On fewer rows, an honest column can look perfect.
_FEWEST_ROWS = 30

# The share of a blind guess's mistakes that a column must remove, if it has one value for each class, if one
# threshold on it parts two classes, and otherwise. A port that marks an attack can pass 0.99.
_RELABELS, _PARTS, _DETERMINES_CLASS = 0.94, 0.98, 0.998
# The share of the variance of a number's ranks. Carat explains about 0.95 of a diamond's price.
_DETERMINES_NUMBER = 0.985
_TRACKS = 0.05
_MOST_TERMS = 8
_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|index|idx|row|key)$)|[a-z]I[dD]$")


@np.errstate(all="ignore")
def find_leaks(table: TrainingTable) -> list[Leak]:
    """Columns that copy or nearly determine the target, together equal it, or number the rows in an order that
    tracks it. The table's `time` is never suspected.
    """
    if table.target is None:
        return []
    rows = np.flatnonzero(~np.isnan(target_of(table)))
    if len(rows) > _MOST_ROWS:
        rows = _telling_rows(rows, target_of(table)[rows] if table.target.classes else None)
    sample = table.take(rows)
    y = target_of(sample)
    if len(y) < _FEWEST_ROWS or np.ptp(y) == 0:
        return []
    suspects = [variable for variable in table.inputs if table.time is None or variable.id != table.time.id]
    judge = _Judge(sample)
    leaks = [leak for v in suspects if (leak := judge.leak(v, sample.frame[v.id], rows))]
    if not table.target.classes:
        named = {name for leak in leaks for name in leak.columns}
        numbers = {
            v.name: sample.frame[v.id].to_numpy() for v in suspects if v.kind == "number" and v.name not in named
        }
        leaks += _identities(numbers, y)
    return leaks


def _telling_rows(rows: Positions, classes: Floats | None) -> Positions:
    """A sample that has up to a hundred rows of each class beside those drawn at random."""
    shuffled = np.random.default_rng(0).permutation(len(rows))
    chosen = np.arange(len(rows)) < _MOST_ROWS
    if classes is not None:
        place = pl.DataFrame({"class": classes[shuffled]}).select(pl.int_range(pl.len()).over("class")).to_series()
        chosen |= place.to_numpy() < 100
    return np.sort(rows[shuffled[chosen]])


class _Judge:
    """Asks how well a row's target is told by that of the row with the same, or the next, value in a column."""

    def __init__(self, table: TrainingTable) -> None:
        assert table.target is not None
        self._y = target_of(table)
        self._classes = len(np.unique(self._y)) if table.target.classes else 0
        self._units = repeated_rows(table) if table.group is None else ranks(table.frame[table.group.id])
        # So that ties in a column do not fall into the table's order.
        self._shuffled = np.random.default_rng(0).permutation(len(self._y))
        self._outcome = self._y if self._classes else pl.Series(self._y).rank().to_numpy()

    def leak(self, variable: Variable, column: pl.Series, positions: Positions) -> Leak | None:
        name = variable.name
        if not self._classes and variable.kind == "number" and self._equals_target(column.to_numpy()):
            return Leak((name,), "copy", f"{name!r} is a copy of the target.")
        values = ranks(column)
        if values.max() < self._classes < len(values) / 5 and self._relabels(values) >= _RELABELS:
            return Leak((name,), "copy", f"{name!r} is a copy of the target, with one value for each class.")
        if values.max() + 1 == len(values) and (counter := _as_counter(column, variable, positions)) is not None:
            tracked = self._explained(ranks(counter), ordered=True)
            if tracked > max(_TRACKS, 4 / np.sqrt(len(values))):
                reason = f"{name!r} numbers the rows, in an order that tracks the target. If it is a time, pass time=."
                return Leak((name,), "row order", reason)
        ordered = variable.kind not in STRINGS or variable.kind == "ordered"
        explained = self._explained(values, ordered=ordered and 20 * values.max() > min(len(values), 1_000))
        enough = explained >= (_DETERMINES_CLASS if self._classes else _DETERMINES_NUMBER)
        if not enough and ordered and self._classes == 2 and explained > 0.8:
            explained = self._parts(values)
            enough = explained >= _PARTS
        if enough:
            share = f"{np.floor(min(explained, 1) * 1000) / 10:g}%"
            return Leak((name,), "determines", f"{name!r} alone explains {share} of the target.")
        return None

    def _equals_target(self, values: Floats) -> bool:
        # Agreeing on the commonest value, such as 0, is no feat.
        unusual = self._y != np.median(self._y)
        return bool(min((values == self._y).mean(), (values == self._y)[unusual].mean()) > 0.95)

    def _relabels(self, values: Positions) -> float:
        table = pl.DataFrame({"value": values, "class": self._y}).group_by("value", "class").len()
        right = table.group_by("value").agg(pl.col("len").max())["len"].sum()
        return self._mistakes_removed(len(values) - int(right))

    def _parts(self, values: Positions) -> float:
        """By the best threshold."""
        high = self._y == self._y.max()
        lead = np.cumsum(np.bincount(values, np.where(high, 1.0, -1.0)))
        return self._mistakes_removed(min((~high).sum() + lead.min(), high.sum() - lead.max()))

    def _mistakes_removed(self, mistakes: float) -> float:
        return float(1 - mistakes / (len(self._y) - np.bincount(self._y.astype(np.intp)).max()))

    def _explained(self, values: Positions, ordered: bool) -> float:
        """One less the disagreement between neighbours, as a share of that between any two rows."""
        # NumPy sorts narrow integers by radix, which is much faster.
        narrow = values[self._shuffled].astype(np.min_scalar_type(values.max()))
        rows = self._shuffled[np.argsort(narrow, kind="stable")]
        if self._units is not None:
            # Rows of one group, or copies, would tell each other's target through any column that they share.
            first = pl.Series(self._units[rows] * len(values) + values[rows]).is_first_distinct()
            rows = rows[first.to_numpy()]
        outcome = self._outcome[rows]
        if len(rows) < max(_FEWEST_ROWS, 5 * self._classes) or np.ptp(outcome) == 0:
            return 0.0
        if self._classes:
            shares = np.bincount(outcome.astype(np.intp)) / len(rows)
            disagreement = (np.diff(outcome) != 0) / (1 - shares @ shares)
        else:
            disagreement = np.diff(outcome) ** 2 / (2 * outcome.var())
        if ordered:
            # Going from one class to the next is no disagreement.
            return float(1 - (disagreement.sum() - max(self._classes - 1, 0) * disagreement.max()) / len(disagreement))
        same = np.diff(values[rows]) == 0
        alone = np.count_nonzero(np.bincount(values[rows]) == 1)
        # A few levels that occur once say nothing either way; many mean that the column names rows.
        return float(1 - disagreement[same].mean()) if 20 * alone < len(rows) and same.sum() >= 20 else 0.0


def _as_counter(column: pl.Series, variable: Variable, positions: Positions) -> pl.Series | None:
    """The numbers of a column of distinct values, if they look handed out rather than measured."""
    if variable.kind == "category":
        column = column.cast(pl.String).str.extract(r"(\d+)\D*$").cast(pl.Float64)
    elif variable.kind != "number":
        return None
    numbers = column.to_numpy()
    if (numbers != np.round(numbers)).any() or column.n_unique() < len(column):
        return None
    dense = np.ptp(numbers) < 1.5 * (positions[-1] + 1)
    in_step = abs(np.corrcoef(numbers, positions)[0, 1]) > 0.999
    return column if dense or in_step or _ID_NAME.search(variable.name) else None


def _identities(numbers: dict[str, Floats], y: Floats) -> Iterator[Leak]:
    """A sum, difference, product or ratio of a few columns that equals the target on nearly every row."""
    if terms := _equal_terms(numbers, y, tolerance=1e-3 * np.abs(y - np.median(y)).mean()):
        yield Leak(tuple(terms), "formula", f"{_spelt(terms, '+', '-')} equals the target.")
    elif (positive := y > 0).mean() > 0.5:
        logs = {name: np.log(values[positive]) for name, values in numbers.items()}
        if terms := _equal_terms(logs, np.log(y[positive]), tolerance=1e-3):
            yield Leak(tuple(terms), "formula", f"{_spelt(terms, '*', '/')} equals the target.")


def _equal_terms(columns: dict[str, Floats], y: Floats, tolerance: float) -> dict[str, int]:
    """The columns, with their signs, that add up to `y`: found by adding the one that best fits what is left."""
    names = [name for name, values in columns.items() if np.isfinite(values).mean() > 0.9]
    if len(names) < 2:
        return {}
    step = len(y) // 2_000 + 1
    matrix, y = np.column_stack([columns[name][::step] for name in names]), y[::step]
    matrix[~(np.abs(matrix) < 1e150)] = 0.0
    unexplained, left, chosen = matrix - matrix.mean(axis=0), y - y.mean(), []
    floor = 1e-9 * np.linalg.norm(unexplained, axis=0)
    with steadily():
        for _ in range(min(_MOST_TERMS, len(names))):
            lengths = np.linalg.norm(unexplained, axis=0)
            if not (usable := lengths > floor).any():
                break
            best = int(np.argmax(np.where(usable, np.abs(left @ unexplained) / np.where(usable, lengths, 1), -1)))
            direction = unexplained[:, best] / lengths[best]
            left, unexplained = (
                left - direction * (direction @ left),
                unexplained - np.outer(direction, direction @ unexplained),
            )
            chosen.append(best)
            centred = matrix[:, chosen] - matrix[:, chosen].mean(axis=0)
            signs: Floats = np.rint(np.linalg.lstsq(centred, y - y.mean())[0])
            matches = np.abs(matrix[:, chosen] @ signs - y) <= tolerance
            if np.abs(signs).max() == 1 and np.count_nonzero(signs) > 1 and matches[y != np.median(y)].mean() > 0.9:
                return {names[index]: int(sign) for index, sign in sorted(zip(chosen, signs, strict=True)) if sign}
    return {}


def _spelt(terms: dict[str, int], forward: str, backward: str) -> str:
    ordered = sorted(terms, key=lambda name: -terms[name])
    text = " ".join(f"{forward if terms[name] > 0 else backward} {name!r}" for name in ordered)
    return text.removeprefix(f"{forward} ")
