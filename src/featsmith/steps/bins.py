"""Numbers cut into ranges."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY
from datetime import time
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from featsmith.backends.statistics import Floats, Rows
from featsmith.errors import FeatsmithError
from featsmith.formula.functions import bucket, where
from featsmith.formula.nodes import Formula
from featsmith.learn.changes import Change, Feature, Retire
from featsmith.learn.context import FitContext
from featsmith.learn.step import ReplacingStep, Step
from featsmith.phrases import count
from featsmith.steps import checks
from featsmith.steps.methods.cuts import supervised_edges
from featsmith.steps.time import seconds_of_day, wall_clocks
from featsmith.table.names import slug
from featsmith.table.schema import NUMERIC, Variable
from featsmith.table.values import as_text

MOST_BINS = 10_000

_CANDIDATE_CELLS = 128

Closed = Literal["left", "right"]


class Binarize(ReplacingStep):
    """Replace a number by a flag that is 1 above `threshold`. Missing stays missing.

    >>> fs.Binarize(threshold=2).fit_transform(pl.DataFrame({"x": [1, 2, 3]}))["x"].to_list()
    [0, 0, 1]
    """

    _: KW_ONLY
    threshold: float = 0

    accepts, suits, suffix = NUMERIC, ("number",), "above"

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        threshold = checks.number("threshold", self.threshold)
        for column in columns:
            yield Feature(column.name, column.value > threshold, replaces=column)


class Bin(ReplacingStep):
    """Replace a number by the range that holds it, as an ordered category for `OneHot` or `Ordinal`.

    `method` places up to `bins` bins, [a, b) with open ends:

    - "quantile": equally full, with edges interpolated linearly as in pandas.qcut. A value that fills a bin or more
      gets one of its own, where KBinsDiscretizer would merge it with its neighbours.
    - "width": equally wide.
    - "exponential": equally wide in log(x), or in log(1 + x − minimum) unless all values are positive.
    - "tree": at the percentiles where the target changes most. A cut is made only where the change is far beyond
      chance, so unrelated labels give one bin, and no bin is small enough to give away a row's label.

    `edges` gives the ranges instead, (a, b] as in pandas.cut; values outside them are missing, unless the outer edges
    are infinite. `closed` ("left" or "right") overrides which end belongs to a bin, and `labels` names the bins.

    >>> step = fs.Bin("age", edges=[0, 17, 64, np.inf], labels=["child", "adult", "senior"])
    >>> step.fit_transform(pl.DataFrame({"age": [17, 18, 90]}))["age"].to_list()
    ['child', 'adult', 'senior']
    """

    _: KW_ONLY
    bins: int = 10
    method: Literal["quantile", "width", "exponential", "tree"] = "quantile"
    edges: Sequence[float] | None = None
    labels: Sequence[str] | None = None
    closed: Literal[None, "left", "right"] = None

    accepts, suits, suffix = NUMERIC, ("number",), "bin"

    def uses_target(self) -> bool:
        return self.method == "tree" and self.edges is None

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        closed: Closed = self.closed or ("left" if self.edges is None else "right")
        if self.edges is None:
            learnt = self._learnt_edges([column.value for column in columns], closed, context)
            all_edges = [[-math.inf, *inner.tolist(), math.inf] for inner in learnt]
        else:
            all_edges = [self._given_edges()] * len(columns)
        for column, edges in zip(columns, all_edges, strict=True):
            labels = _ranges(edges, closed) if self.labels is None else self._given_labels(len(edges) - 1, column)
            below, above = [None] * math.isfinite(edges[0]), [None] * math.isfinite(edges[-1])
            binned = bucket(column.value, list(filter(math.isfinite, edges)), [*below, *labels, *above], closed)
            yield Feature(column.name, binned, replaces=column, levels=tuple(dict.fromkeys(labels)))

    def _learnt_edges(self, values: list[Formula], closed: Closed, context: FitContext) -> list[Floats]:
        if isinstance(self.bins, Sequence | np.ndarray):
            raise FeatsmithError(f"bins is a count. To give the ranges, use edges={self.bins!r}.")
        bins = checks.whole("bins", self.bins, 2, MOST_BINS)
        if self.method == "quantile":
            return _quantile_edges(context.rows, values, bins, closed)
        if self.method == "tree":
            candidates = _quantile_edges(context.rows, values, _CANDIDATE_CELLS, closed, isolate=False)
            return supervised_edges(context, values, candidates, bins, closed)
        lows, highs = context.rows.summarise(values, "min", "max")
        return _spaced_edges(lows, highs, bins, self.method == "exponential")

    def _given_edges(self) -> list[float]:
        given = checks.listed(self.edges)
        edges = [edge if edge in (-math.inf, math.inf) else checks.number("Each edge", edge) for edge in given]
        if len(edges) < 2 or any(low >= high for low, high in pairwise(edges)):
            raise FeatsmithError(f"edges must be two or more rising numbers, such as [0, 18, np.inf], not {given}.")
        return edges

    def _given_labels(self, bins: int, column: Variable) -> list[str]:
        labels = [text for label in checks.listed(self.labels) if (text := as_text(label))]
        if len(labels) != bins:
            raise FeatsmithError(
                f"Column {column.name!r} has {count(bins, 'bin')} and {count(len(labels), 'label')}. Give one for each "
                "bin, or fix the bins with edges=."
            )
        return labels


def _quantile_edges(rows: Rows, values: list[Formula], bins: int, closed: Closed, isolate: bool = True) -> list[Floats]:
    if closed == "right":
        mirrored = _quantile_edges(rows, [-value for value in values], bins, "left", isolate)
        return [0.0 - edges[::-1] for edges in mirrored]
    cuts = rows.quantiles(values, np.linspace(0, 1, bins + 1)[:-1].tolist()).T
    repeats = cuts[:, 1:] == cuts[:, :-1]
    edges = [own[1:][~repeated & ~np.isnan(own[1:])] for own, repeated in zip(cuts, repeats, strict=True)]
    # The bin of a value that spans two cuts ends at the next value above it.
    heavy = [(i, cut) for i in np.flatnonzero(repeats.any(axis=1)) for cut in np.unique(cuts[i, 1:][repeats[i]])]
    if not isolate:
        heavy = [(index, cut) for index, cut in heavy if cut == cuts[index, 0]]
    (ends,) = rows.summarise([where(values[index] > cut, values[index], None) for index, cut in heavy], "min")
    for (index, cut), end in zip(heavy, ends, strict=True):
        if not np.isnan(end) and not ((edges[index] > cut) & (edges[index] <= end)).any():
            edges[index] = np.union1d(edges[index], [end])
    return edges


def _spaced_edges(lows: Floats, highs: Floats, bins: int, exponential: bool) -> list[Floats]:
    varied = lows < highs
    edges = np.full((len(lows), bins + 1), np.nan)
    if exponential:
        positive, others = varied & (lows > 0), varied & (lows <= 0)
        edges[positive] = np.geomspace(lows[positive], highs[positive], bins + 1, axis=1)
        edges[others] = lows[others, None] + np.expm1(np.linspace(0, np.log1p(highs - lows)[others], bins + 1, axis=1))
    else:
        edges[varied] = np.linspace(lows[varied], highs[varied], bins + 1, axis=1)
    inner = edges[:, 1:-1]
    rising = (inner[:, 1:] > inner[:, :-1]).all(axis=1)
    return [own if ok else np.unique(own[own == own]) for own, ok in zip(inner, rising & varied, strict=True)]


def _ranges(edges: list[float], closed: Closed) -> list[str]:
    """Labels such as "[0, 5)", with enough digits to tell the edges apart."""
    for digits in range(6, 18):
        texts = [f"{edge:.{digits}g}" for edge in edges]
        if len(set(texts)) == len(texts):
            break
    return [f"[{low}, {high})" if closed == "left" else f"({low}, {high}]" for low, high in pairwise(texts)]


class Interval(Step):
    """Add a flag that is 1 on [low, high). It wraps around where low > high, and either end may be left out.

    On a timestamp the ends are times of day, in hours or as "22:30", by the clocks of the column's own zone. The flag
    is called `name`, or `x_name` where there are several columns. Missing stays missing.

    >>> step = fs.Interval("hour", low=22, high=6, name="night")
    >>> step.fit_transform(pl.DataFrame({"hour": [22, 3, 6]}))["night"].to_list()
    [1, 1, 0]
    """

    _: KW_ONLY
    low: float | str | time | None = None
    high: float | str | time | None = None
    name: str | None = None

    accepts, suits = (*NUMERIC, "time"), ("number",)

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Change]:
        if self.low == self.high:
            raise FeatsmithError(f"low and high must differ, such as low=22, high=6. Both are {self.low!r}.")
        ends = [f"{word}_{slug(end)}" for word, end in (("from", self.low), ("to", self.high)) if end is not None]
        for column in columns:
            read = _seconds if column.kind == "time" else checks.number
            low = None if self.low is None else read("low", self.low)
            high = None if self.high is None else read("high", self.high)
            value = _time_of_day(column, context) if column.kind == "time" else column.value
            if low is None or high is None:
                inside = value < high if low is None else value >= low
            else:
                inside = (value >= low) & (value < high) if low <= high else (value >= low) | (value < high)
            alone = self.name if len(columns) == 1 else None
            yield Feature(alone or f"{column.name}_{self.name or '_'.join(ends)}", inside)
            if column.kind == "time":
                yield Retire(column)


def _seconds(name: str, end: Any) -> float:
    if not isinstance(end, str | time):
        return round(3600 * checks.number(f"{name}, as a time of day,", end, 0, 24), 6)
    if end == "24:00":
        return 24 * 3600.0
    try:
        clock = time.fromisoformat(end.zfill(5) if ":" in end else end) if isinstance(end, str) else end
    except ValueError:
        raise FeatsmithError(f"{name} must be a time of day, such as 22 or '22:30', not {end!r}.") from None
    return 3600.0 * clock.hour + 60 * clock.minute + clock.second


def _time_of_day(column: Variable, context: FitContext) -> Formula:
    (clock,) = wall_clocks([column], None, context)
    return context.let(f"{column.name}_second_of_day", seconds_of_day(clock))
