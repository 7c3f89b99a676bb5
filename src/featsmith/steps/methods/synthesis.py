"""Making up rows between real ones that are near each other."""

from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.spatial import KDTree

from featsmith.backends.statistics import Floats
from featsmith.table.schema import NUMERIC, Variable

# Only a category's commonest levels bear on nearness, so that an id does not add a dimension per row.
_MOST_LEVELS = 8
# For fewer rows, SciPy is done before Numba has loaded.
_WORTH_COMPILING = 5_000


class Pairs(NamedTuple):
    """A new row lies `share` of the way, at most half, from the `nearer` row to the `farther`."""

    nearer: NDArray[np.uint32]
    farther: NDArray[np.uint32]
    share: Floats


def draw_pairs(
    rows: pl.DataFrame, columns: Sequence[Variable], k: int, count: int, random: np.random.Generator
) -> Pairs:
    """Pair random rows with one of their `k` nearest by `columns`, or with themselves if `k` is 0."""
    starts = ends = random.integers(rows.height, size=count, dtype=np.uint32)
    if k:
        neighbours = _neighbours(_coordinates(rows, columns, random), k).astype(np.uint32)
        ends = neighbours.take(starts * np.intp(k) + random.integers(k, size=count))
    share = random.random(count)
    swap = share > 0.5
    return Pairs(np.where(swap, ends, starts), np.where(swap, starts, ends), np.minimum(share, 1 - share))


def between(rows: pl.DataFrame, pairs: Pairs, blended: Container[str]) -> pl.DataFrame:
    """The nearer rows, with the `blended` columns moved towards the farther ones' values where both have one."""
    nearer, farther = pairs.nearer.astype(np.intp), pairs.farther.astype(np.intp)

    def blend(series: pl.Series) -> pl.Series:
        values = series.to_numpy()
        start, way = values.take(nearer), values.take(farther)
        way -= start
        way *= pairs.share
        start += np.nan_to_num(way, copy=False) if series.has_nulls() else way
        return pl.Series(series.name, start, nan_to_null=series.has_nulls())

    positions = pl.Series(pairs.nearer)
    return pl.DataFrame([blend(s) if s.name in blended else s.gather(positions) for s in rows.get_columns()])


def _coordinates(rows: pl.DataFrame, columns: Sequence[Variable], random: np.random.Generator) -> Floats:
    """Numbers in standard deviations, with a gap at the mean. Two common levels are one deviation apart."""
    axes: list[Floats] = []
    if numbers := [column.id for column in columns if column.kind in NUMERIC]:
        matrix = rows[numbers].to_numpy().astype(float)
        present = ~np.isnan(matrix)
        counts = np.maximum(present.sum(axis=0), 1)
        matrix = np.where(present, matrix - matrix.sum(axis=0, where=present) / counts, 0)
        spread = np.sqrt((matrix**2).sum(axis=0) / counts)
        axes.append(matrix / np.where(spread > 0, spread, 1))
    for series in (rows[column.id].cast(pl.String).alias("level") for column in columns if column.kind not in NUMERIC):
        common = series.value_counts().sort("count", "level", descending=True)["level"].head(_MOST_LEVELS)
        axes += [series.eq_missing(level).to_numpy() * 0.5**0.5 for level in common]
    return np.column_stack(axes or [random.random(rows.height)])


def _neighbours(points: Floats, k: int) -> NDArray[np.int64]:
    """For each point, its `k` nearest others."""
    if len(points) > _WORTH_COMPILING:
        from featsmith.steps.methods.nearest_others import nearest_others

        return nearest_others(points, k)
    found = KDTree(points).query(points, k + 1)[1]
    # Among identical points, a point need not come first in its own list, nor be in it at all.
    own = found == np.arange(len(points))[:, None]
    own[~own.any(axis=1), -1] = True
    return np.asarray(found[~own].reshape(-1, k))
