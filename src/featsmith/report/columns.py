"""What one column holds, as figures whose size does not grow with the rows."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from featsmith.backends.statistics import Floats
from featsmith.report import wording
from featsmith.report.relation import MOST_LEVELS, Outcome, Relation, Tally, shown_levels
from featsmith.table.schema import Field, Kind

_MOST_BARS = 32


@dataclass(frozen=True)
class Spread:
    """Of a number, of a time in seconds since 1970, or of a text's length."""

    minimum: float
    lower_quartile: float
    median: float
    upper_quartile: float
    maximum: float
    mean: float
    std: float
    skewness: float
    # 1.5 interquartile ranges beyond the quartiles, and the furthest values within them.
    fences: tuple[float, float]
    whiskers: tuple[float, float]
    outliers: int
    edges: tuple[float, ...]
    counts: tuple[int, ...]
    # Set where a long tail calls for a log scale, which is linear within about this distance of 0.
    log_unit: float | None
    whole: bool

    @property
    def drawable(self) -> bool:
        """At the very ends of a float's range, an axis's pixels per unit are no longer a float."""
        return self.minimum == self.maximum or 1e-290 < self.maximum - self.minimum < 1e290


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    kind: Kind
    reason: str
    missing: int
    missing_share: float
    distinct: int
    # Whether it names rows rather than describes them.
    identifier: bool
    # Whether its numbers act on the target as labels do.
    code: bool
    spread: Spread | None
    top_levels: tuple[tuple[str, int], ...]
    relation: Relation | None

    @property
    def strength(self) -> float:
        return self.relation.strength if self.relation else 0.0


def describe_column(
    series: pl.Series, field: Field, reason: str, outcome: Outcome | None, most_levels: int = MOST_LEVELS
) -> ColumnProfile:
    """`series` is already converted to the field's kind."""
    kind, missing = field.kind, series.null_count()
    present = len(series) - missing
    spread, distinct, identifier = None, 0, False
    levels: list[tuple[str, int]] = []
    tally = Tally(series, kind)
    values, ordered, counts = tally.numbers, tally.ordered, tally.counts
    if len(ordered):
        distinct = 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
        spread = _spread(ordered, kind)
        identifier = kind == "number" and distinct == len(values) and bool((values[1:] == values[:-1] + 1).all())
        if kind != "time" and distinct <= 2:
            ends = np.unique(ordered[[0, -1]]).tolist()
            levels = [
                (label, int((ordered == end).sum())) for label, end in zip(wording.ticks(ends), ends, strict=True)
            ]
    if counts is not None:
        distinct = len(counts)
        levels = [
            (wording.clipped(level), rows)
            for level, rows in shown_levels(counts, series.dtype, most_levels).iter_rows()
        ]
        identifier = kind == "category" and distinct >= 0.95 * present
    relation = outcome.relation(tally) if outcome else None
    identifier = identifier and present >= 30
    repeating = kind == "number" and spread is not None and spread.whole and 3 * distinct < present
    code = bool(repeating and outcome and relation and outcome.acts_as_code(tally, relation))
    share = missing / len(series)
    return ColumnProfile(
        field.name, kind, reason, missing, share, distinct, identifier, code, spread, tuple(levels), relation
    )


def stretched(values: Floats, log_unit: float | None) -> Floats:
    """Positions on an axis. The inverse hyperbolic sine is a log scale that takes 0 and negatives too."""
    return values if log_unit is None else np.arcsinh(values / log_unit)


@np.errstate(all="ignore")
def _spread(ordered: Floats, kind: Kind) -> Spread:
    positions = np.array([0, 0.05, 0.25, 0.5, 0.75, 0.95, 1]) * (len(ordered) - 1)
    below, above = ordered[np.floor(positions).astype(int)], ordered[np.ceil(positions).astype(int)]
    least, low, first, median, third, high, most = (below + (above - below) * (positions % 1)).tolist()
    fences = (first - 1.5 * (third - first), third + 1.5 * (third - first))
    start, end = np.searchsorted(ordered, fences[0], "left"), np.searchsorted(ordered, fences[1], "right")
    inside = ordered[start:end] if end > start else ordered

    # Scaled first, so that neither huge nor tiny values leave the range of a float when cubed.
    size = max(abs(least), abs(most)) or 1.0
    centred = ordered / size
    mean = centred.mean()
    centred -= mean
    squares = centred * centred
    variance = squares.mean() if most > least else 0.0
    skewness = float((squares * centred).mean() / variance**1.5) if variance else 0.0

    log_unit = None
    long_tail = most - least > 12 * (high - low) or most - least > 100 * (third - first) > 0
    if kind != "time" and long_tail and most - least > _MOST_BARS and size > 20 * abs(median):
        sizes = np.abs(ordered[ordered != 0])
        log_unit = 10.0 ** math.floor(math.log10(max(np.quantile(sizes, 0.1), size * 1e-12)))
    edges = _edges(ordered, kind, log_unit)
    counts = np.diff(np.r_[0, np.searchsorted(ordered, edges[1:-1]), len(ordered)])
    whole = kind != "time" and bool((ordered == np.floor(ordered)).all())
    return Spread(
        least, first, median, third, most, float(mean * size), math.sqrt(variance) * size, skewness,
        fences, (float(inside[0]), float(inside[-1])), len(ordered) - len(inside),
        tuple(edges.tolist()), tuple(counts.tolist()), log_unit, whole,
    )  # fmt: skip


def _edges(ordered: Floats, kind: Kind, log_unit: float | None) -> Floats:
    least, most = ordered[0], ordered[-1]
    bars = min(_MOST_BARS, max(8, math.isqrt(len(ordered))))
    if log_unit is not None:
        low, high = stretched(ordered[[0, -1]], log_unit)
        return np.sinh(np.linspace(low, high, bars + 1)) * log_unit
    if least == most:
        return np.array([least - 0.5, most + 0.5])
    # Bars that hold unequal numbers of the possible values would show a comb that is not in the data.
    sample = ordered[:: max(1, len(ordered) // 500)]
    for step in (86_400.0,) if kind == "time" else (1.0, 0.1, 0.01):
        if (np.abs(sample / step - np.round(sample / step)) < 1e-6).all() and 1 <= (most - least) / step < 1e6:
            possible = round((most - least) / step) + 1
            width = math.ceil(possible / bars)
            return np.asarray(least + step * (width * np.arange(math.ceil(possible / width) + 1) - 0.5))
    shares = np.linspace(0, 1, bars + 1)
    return np.asarray(least * (1 - shares) + most * shares)
