"""How the target varies with one column: what both pages plot."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featsmith.backends.statistics import Floats
from featsmith.fitted.file import Target, Task
from featsmith.report import wording
from featsmith.table.schema import STRINGS, Kind

Codes = NDArray[np.intp]
Layout = Literal["ranges", "values", "levels"]

MOST_BINS = 10
MOST_LEVELS = 8
# As many as the palette has colours. Rarer classes are pooled into the last.
MOST_CLASSES = 7
# Rarer levels are pooled, since their means would only echo their own rows.
_FEWEST_ROWS = 5
_WIDEST_CODES = 500_000


@dataclass(frozen=True)
class Group:
    """Rows that share a level, or a range of values."""

    label: str
    # The whole range or level, where `label` abbreviates it.
    detail: str
    rows: int
    # The mean target or the positive class's share; with more classes, each one's share.
    means: tuple[float, ...]
    # A 95% interval for the first mean.
    low: float
    high: float
    missing: bool = False


@dataclass(frozen=True)
class Relation:
    layout: Layout
    groups: tuple[Group, ...]
    # The adjusted share of the target's variance that the column's groups explain, from 0 to 1.
    strength: float


@dataclass(frozen=True)
class Subject:
    """The target as charts speak of it."""

    name: str
    task: Task
    classes: tuple[str, ...]
    mean: float


class Tally:
    """A converted column, sorted or counted once. A time is its wall clock's seconds since 1970; text, its length."""

    def __init__(self, series: pl.Series, kind: Kind) -> None:
        self.series, self.kind = series, kind
        # Each row's number, with NaN for a gap, and the numbers in order without the gaps. Empty for levels.
        self.numbers: Floats = np.empty(0)
        if kind == "time":
            self.numbers = (series.dt.replace_time_zone(None).dt.epoch("us") / 1e6).to_numpy()
        elif kind in ("number", "flag", "text"):
            self.numbers = (series.cast(pl.String).str.len_chars() if kind == "text" else series).cast(float).to_numpy()
        self.ordered = np.sort(self.numbers)[: len(series) - series.null_count()]
        # Each `level` and its `rows`, commonest first.
        self.counts: pl.DataFrame | None = None
        if kind in STRINGS:
            counts = series.alias("level").drop_nulls().value_counts(name="rows").cast({"level": pl.String})
            self.counts = counts.sort("rows", "level", descending=[True, False])


class Outcome:
    """The encoded target, made ready once for all the columns."""

    @np.errstate(all="ignore")
    def __init__(self, target: Target, encoded: pl.Series) -> None:
        self.known = encoded.is_not_null().to_numpy()
        self.values: Floats = encoded.drop_nulls().to_numpy()
        classes = [str(label) for label in target.classes]
        self.codes: Codes | None = None
        if target.task != "regression":
            self.codes = self.values.astype(np.intp)
        if self.codes is not None and len(classes) > MOST_CLASSES:
            common = np.sort(np.argsort(-np.bincount(self.codes), kind="stable")[: MOST_CLASSES - 1])
            pooled = np.full(len(classes), len(common))
            pooled[common] = np.arange(len(common))
            self.codes, classes = pooled[self.codes], [*(classes[i] for i in common), "other classes"]
        self.subject = Subject(target.name or "target", target.task, tuple(classes), float(self.values.mean()))
        self._centred = self.values - self.subject.mean
        self._variance = self._centred.var()

    @np.errstate(all="ignore")
    def relation(self, column: Tally) -> Relation | None:
        """None for a column that does not split the rows."""
        if len(column.ordered):
            codes, labels, layout = _by_range(column.numbers, column.ordered, column.kind)
        elif column.counts is not None:
            (codes, labels), layout = _by_level(column.series, column.counts), "levels"
        else:
            return None
        if len(self.values) < len(codes):
            codes = codes[self.known]
        size = int(codes.max()) + 1
        rows, sums, squares = self._sums(codes, max(size, len(labels) + 1))
        if np.count_nonzero(rows) < 2:
            return None
        strength = self._strength(rows, sums, squares)
        shown = [(slice(code, code + 1), *names) for code, names in enumerate(labels, 1)]
        shown += [(slice(len(labels) + 1, None), "other levels", "other levels"), (slice(0, 1), "missing", "missing")]
        groups = [
            self._group(label, detail, int(rows[part].sum()), sums[part].sum(0), squares[part].sum(), part.start == 0)
            for part, label, detail in shown
            if rows[part].any()
        ]
        return Relation(layout, tuple(groups), strength)

    @np.errstate(all="ignore")
    def acts_as_code(self, column: Tally, relation: Relation) -> bool:
        """Whether whole numbers, such as postcodes, tell far more as labels than by their size."""
        least = column.ordered[0]
        if relation.layout != "ranges" or column.ordered[-1] - least > _WIDEST_CODES:
            return False
        codes = np.nan_to_num(column.numbers - least + 1).astype(np.intp)[self.known]
        rows, sums, squares = self._sums(codes, int(codes.max()) + 1)
        levels = np.count_nonzero(rows)
        # Four times the standard error of the strength of a column of noise.
        margin = 0.02 + 4 * np.sqrt(2 * levels) / max(len(codes) - levels, 1)
        return bool(self._strength(rows, sums, squares) > 2 * relation.strength + margin)

    def _sums(self, codes: Codes, size: int) -> tuple[Floats, Floats, Floats]:
        """Each group's rows, its sums (of the centred target, or of each class's indicator) and its sum of squares."""
        if self.codes is None:
            rows = np.bincount(codes, minlength=size).astype(float)
            sums, squares = (np.bincount(codes, self._centred**power, size).astype(float) for power in (1, 2))
            return rows, sums[:, None], squares
        width = len(self.subject.classes)
        table = np.bincount(codes * width + self.codes, minlength=size * width).reshape(size, width).astype(float)
        return table.sum(1), table, table.sum(1)

    @staticmethod
    def _strength(rows: Floats, sums: Floats, squares: Floats) -> float:
        used, total = rows > 0, rows.sum()
        within = squares.sum() - ((sums[used] ** 2).sum(1) / rows[used]).sum()
        overall = squares.sum() - (sums.sum(0) ** 2).sum() / total
        if not overall > 0 or total < 2 * used.sum():
            return 0.0
        return float(np.clip(1 - within / (total - used.sum()) / (overall / (total - 1)), 0, 1))

    def _group(self, label: str, detail: str, rows: int, sums: Floats, squares: float, missing: bool) -> Group:
        means = sums / rows
        if self.codes is None:
            # A few rows say little about their own spread, so the whole target's stands in.
            few = rows < _FEWEST_ROWS
            variance = self._variance if few else max(squares - rows * means[0] ** 2, 0) / (rows - 1)
            reach = 1.96 * np.sqrt(variance / rows)
            means = means + self.subject.mean
            middle = means[0]
        else:
            means = means[1:] if self.subject.task == "binary" else means
            # Wilson's interval, which stays within 0 and 1.
            share, extra = means[0], 1.96**2 / rows
            middle = (share + extra / 2) / (1 + extra)
            reach = np.sqrt(extra * share * (1 - share) + extra**2 / 4) / (1 + extra)
        return Group(label, detail, rows, tuple(means.tolist()), float(middle - reach), float(middle + reach), missing)


def _by_range(values: Floats, ordered: Floats, kind: Kind) -> tuple[Codes, list[tuple[str, str]], Layout]:
    """Code 0 is for gaps. The others are for each value if there are few, or else for about a tenth of the rows."""
    changes = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    exact = len(changes) < MOST_BINS + 2
    if not exact:
        # Cut on both sides of a value that fills whole tenths, so that it has a group to itself.
        bins = min(MOST_BINS, max(3, len(ordered) // 20))
        tenths = ordered[np.arange(1, bins) * len(ordered) // bins]
        before, after = np.searchsorted(ordered, tenths, "left"), np.searchsorted(ordered, tenths, "right")
        changes = np.union1d(before, after[(after - before) * bins >= len(ordered)])
        changes = changes[(changes > 0) & (changes < len(ordered))]
    starts, ends = np.r_[0, changes], np.r_[changes, len(ordered)]
    codes = np.zeros(len(values), np.uint8)
    for edge in ordered[starts]:
        codes += values >= edge
    middles = ordered[(starts + ends - 1) // 2].tolist()
    if kind == "time":
        labels = [wording.moment(middle, clock=middles[-1] - middles[0] < 20 * 86_400) for middle in middles]
    else:
        labels = wording.ticks(middles, 5 if exact and (ordered[starts] % 1 == 0).all() else 2)
    spell = wording.moment if kind == "time" else wording.number
    ranges = [
        spell(low) if low == high else f"{spell(low)} to {spell(high)}"
        for low, high in zip(ordered[starts].tolist(), ordered[ends - 1].tolist(), strict=True)
    ]
    return codes.astype(np.intp), list(zip(labels, ranges, strict=True)), "values" if exact else "ranges"


def _by_level(series: pl.Series, counts: pl.DataFrame) -> tuple[Codes, list[tuple[str, str]]]:
    """Code 0 is for gaps. The levels to show come next, then the rest, then the pool of rare ones."""
    if len(counts) > MOST_LEVELS + 1:
        counts = counts.filter(pl.col("rows") >= _FEWEST_ROWS)
    shown = shown_levels(counts, series.dtype)["level"]
    levels = pl.concat([shown, counts["level"].slice(len(shown))])
    positions = series.cast(pl.String).cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Int64)
    codes = (positions.fill_null(len(levels)).to_numpy() + 1) * series.is_not_null().to_numpy()
    return codes, [(wording.clipped(level, 22), wording.clipped(level)) for level in shown]


def shown_levels(counts: pl.DataFrame, dtype: pl.DataType, most: int = MOST_LEVELS) -> pl.DataFrame:
    """The commonest levels, in their own order if they have one. A single one is never left over."""
    top = counts.head(most + (len(counts) == most + 1))
    return top.sort(pl.col("level").cast(dtype)) if isinstance(dtype, pl.Enum) else top
