"""What shows only across columns: correlations, pairs, and patterns of missing values.

Frames here are converted and carry the columns' own names.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.sparse.csgraph import connected_components

from featsmith.backends.statistics import Floats
from featsmith.report.columns import ColumnProfile
from featsmith.report.relation import Outcome

# The default of DropCorrelated.
REDUNDANT = 0.95

_FEWEST_ROWS_CORRELATED = 10_000
_VALUES_CORRELATED = 1_000_000
_MOST_CORRELATED = 1_000
_MOST_IN_HEAT_MAP = 20
_ROWS_IN_PAIR_PLOT = 500
_MOST_IN_PAIR_PLOT = 4
_MOST_PATTERNS = 8


@dataclass(frozen=True)
class Correlations:
    """Pearson's r, each over the sampled rows that have both values."""

    rows: int
    # The heat map's columns, with similar ones side by side, and of how many they were chosen.
    names: tuple[str, ...]
    among: int
    matrix: tuple[tuple[float | None, ...], ...]
    # Sets of columns that are near copies of each other.
    clusters: tuple[tuple[str, ...], ...]
    closest: tuple[tuple[str, str, float], ...]


@dataclass(frozen=True)
class Pairs:
    """A sample of rows of the strongest numeric columns."""

    names: tuple[str, ...]
    values: tuple[tuple[float | None, ...], ...]
    # Each row's target, or the position of its class.
    outcomes: tuple[float, ...] | None


@dataclass(frozen=True)
class MissingPattern:
    columns: tuple[str, ...]
    rows: int


def correlations(frame: pl.DataFrame, columns: Sequence[ColumnProfile], by_target: bool) -> Correlations | None:
    numeric = [c for c in columns if c.kind in ("number", "flag") and c.distinct > 1 and not c.identifier]
    names = [column.name for column in sorted(numeric, key=lambda column: -column.strength)[:_MOST_CORRELATED]]
    if len(names) < 2:
        return None
    rows = _sampled(frame.height, max(_FEWEST_ROWS_CORRELATED, _VALUES_CORRELATED // len(names)))
    matrix = _pearson(frame[names][rows].cast(pl.Float64).to_numpy())
    sizes = np.abs(np.nan_to_num(matrix))
    np.fill_diagonal(sizes, 0)
    nearest = np.argsort(-sizes.max(1), kind="stable")
    shown = (np.arange(len(names)) if by_target else nearest)[:_MOST_IN_HEAT_MAP]
    shown = shown[leaves_list(linkage(1 - sizes[np.ix_(shown, shown)][np.triu_indices(len(shown), 1)], "average"))]
    firsts, seconds = np.triu_indices(len(names), 1)
    closest = np.argsort(-sizes[firsts, seconds], kind="stable")[:8]
    _, cluster = connected_components(sizes >= REDUNDANT, directed=False)
    return Correlations(
        len(rows),
        tuple(names[index] for index in shown),
        len(numeric),
        tuple(tuple(None if r != r else round(r, 3) for r in row) for row in matrix[np.ix_(shown, shown)].tolist()),
        tuple(
            tuple(names[i] for i in np.flatnonzero(cluster == one)) for one in np.flatnonzero(np.bincount(cluster) > 1)
        ),
        tuple(
            (names[a], names[b], float(matrix[a, b]))
            for a, b in zip(firsts[closest], seconds[closest], strict=True)
            if sizes[a, b] > 0
        ),
    )


@np.errstate(all="ignore")
def _pearson(values: Floats) -> Floats:
    present = ~np.isnan(values)
    values = np.where(present, values, 0)
    values /= np.maximum(np.abs(values).max(0), np.finfo(float).tiny)
    values = np.where(present, values - values.sum(0) / present.sum(0), 0)
    # Row i, column j: a sum of column i over the rows that column j has. Only gaps make it differ by j.
    gapped = np.flatnonzero(~present.all(0))
    weights = present[:, gapped].astype(float)
    rows, sums, squares = (
        np.repeat(part.sum(0, float)[:, None], values.shape[1], 1) for part in (present, values, values**2)
    )
    for totals, part in ((rows, present), (sums, values), (squares, values**2)):
        totals[:, gapped] = part.T @ weights
    variances = squares - sums**2 / rows
    matrix = (values.T @ values - sums * sums.T / rows) / np.sqrt(variances * variances.T)
    varies = variances > 1e-12 * squares
    return np.where(varies & varies.T & (rows >= min(10, len(values))), np.clip(matrix, -1, 1), np.nan)


def pairs(
    frame: pl.DataFrame, columns: Sequence[ColumnProfile], related: Correlations | None, outcome: Outcome | None
) -> Pairs | None:
    """Columns with many values and few gaps come first, and one that nearly repeats an earlier one is passed over."""
    if related is None:
        return None
    size = {
        (a, b): abs(r or 0) * (a != b)
        for a, row in zip(related.names, related.matrix, strict=True)
        for b, r in zip(related.names, row, strict=True)
    }

    def rank(column: ColumnProfile) -> tuple[bool, float]:
        merit = column.strength if outcome else max(size[column.name, other] for other in related.names)
        return column.missing_share > 0.5 or column.distinct < 10, -merit

    suited = [c for c in columns if c.name in related.names and c.distinct > 2 and c.spread and c.spread.drawable]
    ranked = [column.name for column in sorted(suited, key=rank)]
    names: list[str] = []
    for name in ranked:
        if all(size[name, other] < REDUNDANT for other in names):
            names.append(name)
    names = names[:_MOST_IN_PAIR_PLOT] if len(names) > 1 else ranked[:2]
    if len(names) < 2:
        return None
    usable = np.flatnonzero(outcome.known) if outcome else np.arange(frame.height)
    rows = _sampled(len(usable), _ROWS_IN_PAIR_PLOT)
    outcomes = None
    if outcome:
        outcomes = tuple((outcome.values if outcome.codes is None else outcome.codes)[rows].tolist())
    return Pairs(tuple(names), tuple(tuple(frame[name].gather(usable[rows])) for name in names), outcomes)


def missing_patterns(frame: pl.DataFrame) -> tuple[MissingPattern, ...]:
    """The commonest sets of columns that a row lacks. Columns that are empty throughout tell no rows apart."""
    gapped = [series for series in frame.get_columns() if 0 < series.null_count() < frame.height]
    if not gapped:
        return ()
    gaps = pl.DataFrame([series.is_null().alias(str(index)) for index, series in enumerate(gapped)])
    common = (
        gaps.hash_rows().to_frame("pattern").with_row_index("row")
        .group_by("pattern").agg(pl.col("row").min(), rows=pl.len())
        .sort("rows", "row", descending=[True, False]).head(_MOST_PATTERNS)
    )  # fmt: skip
    return tuple(
        MissingPattern(tuple(series.name for series, gap in zip(gapped, gaps.row(row), strict=True) if gap), rows)
        for _, row, rows in common.iter_rows()
    )


def _sampled(rows: int, most: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(rows, min(rows, most), replace=False))
