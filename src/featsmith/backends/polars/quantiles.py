"""Exact quantiles, with no more sorting than they need."""

from collections.abc import Sequence

import numpy as np

from featsmith.backends.statistics import Floats
from featsmith.table.workers import empty

# Beyond so many ranks, or below so many rows, one sort is faster than a partition for each rank.
_MOST_RANKS_TO_SELECT = 40
_FEWEST_ROWS_TO_SELECT = 20_000


def quantiles(columns: Sequence[Floats], shares: Floats) -> Floats:
    """A row of linearly interpolated quantiles for each column, skipping NaN."""
    rows = len(columns[0])
    table = empty(len(columns) * rows).reshape(len(columns), rows)
    # As infinities, missing values sort last without leaving NumPy's vectorised code.
    np.fmin(columns[0] if len(columns) == 1 else np.array(columns), np.inf, out=table)
    known = rows - np.array([np.count_nonzero(gaps) for gaps in table == np.inf])
    positions = np.maximum(known - 1, 0)[:, None] * shares
    # A share such as 0.3 is rounded, and would land a hair beside the row that it means.
    nearest = np.rint(positions)
    positions = np.where(np.abs(positions - nearest) <= 1e-15 * positions, nearest, positions)
    below, above = np.floor(positions).astype(np.intp), np.ceil(positions).astype(np.intp)
    if rows < _FEWEST_ROWS_TO_SELECT or 2 * len(shares) > _MOST_RANKS_TO_SELECT:
        table.sort(axis=1)
    else:
        for values, *ranks in zip(table, below, above, strict=True):
            _select(values, np.union1d(*ranks).tolist())
    low, high = np.take_along_axis(table, below, 1), np.take_along_axis(table, above, 1)
    with np.errstate(all="ignore"):
        return np.asarray(low + (high - low) * (positions - below))


def _select(values: Floats, ranks: list[int]) -> None:
    """Move the values of these rising ranks into place. NumPy vectorises a partition only at a single rank."""
    if not ranks:
        return
    middle = len(ranks) // 2
    rank = ranks[middle]
    if rank in (0, len(values) - 1):
        extreme = values.argmax() if rank else values.argmin()
        values[rank], values[extreme] = values[extreme], values[rank]
    else:
        values.partition(rank)
    _select(values[:rank], ranks[:middle])
    _select(values[rank + 1 :], [later - rank - 1 for later in ranks[middle + 1 :]])
