"""Columns that tell little but when a row is from. Under a split by time, what they teach does not carry forward."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from featsmith.steps.scorecard.terms import Source

# A weekday comes round many times in a table, and a day of the month only a few.
_FEWEST_VISITS = 30


def calendar_columns(times: pl.Series, sources: Iterable[Source]) -> set[str]:
    """Those whose latest values are mostly new, and those that hold each value for a few stretches of time."""
    rank = times.rank("min").fill_null(len(times)).to_numpy()
    order, late = np.argsort(rank, kind="stable"), rank > 0.75 * len(times)
    if late.all() or not late.any():
        return set()
    found = set()
    for source in sources:
        codes = source.key().codes
        levels, changes = int(codes.max()) + 1, np.count_nonzero(np.diff(codes[order]))
        if source.numeric and not source.few_values:
            new = (codes[late] > codes[~late].max()) | (codes[late] < codes[~late].min())
        else:
            new = ~np.isin(codes[late], codes[~late])
        moves_on = new.mean() > 0.5 and (source.numeric or changes < 2 * levels)
        seldom_returns = levels > 8 and changes < min(_FEWEST_VISITS * levels, 0.2 * len(codes))
        if moves_on or (seldom_returns and source.numeric):
            found.add(source.name)
    return found
