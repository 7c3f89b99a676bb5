"""Summaries of fixed size that stand in for a whole column."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from featsmith.backends.statistics import Floats


class QuantileSketch:
    """Level n holds values that each stand for 2**n; a full level is sorted, and every other value moves up.

    This is Munro and Paterson's scheme. Each halving moves a rank by at most the weight of one value, so the error
    is below levels / capacity of the count.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._levels: list[Floats] = []
        self._halvings: list[int] = []
        self._least, self._most = np.inf, -np.inf

    def add(self, column: pl.Series) -> None:
        values = np.sort(column.drop_nulls().cast(pl.Float64).to_numpy())
        if not len(values):
            return
        self._least, self._most = min(self._least, values[0]), max(self._most, values[-1])
        for level in range(64):
            if level == len(self._levels):
                self._levels.append(np.empty(0))
                self._halvings.append(0)
            if len(self._levels[level]):
                # A stable sort merges the two sorted runs.
                values = np.sort(np.concatenate([self._levels[level], values]), kind="stable")
            if len(values) <= self._capacity:
                self._levels[level] = values.copy()
                return
            # An odd one out stays. Taking the lower and the upper of each pair in turn keeps the errors from adding up.
            odd = len(values) % 2
            self._halvings[level] += 1
            self._levels[level], values = values[:odd].copy(), values[odd + self._halvings[level] % 2 :: 2]

    def quantiles(self, probabilities: Sequence[float]) -> Floats:
        if not self._levels:
            return np.full(len(probabilities), np.nan)
        shares = np.asarray(probabilities, float)
        if len(self._levels) == 1:
            return np.asarray(np.quantile(self._levels[0], shares))
        values = np.concatenate(self._levels)
        order = np.argsort(values, kind="stable")
        weights = np.repeat(2 ** np.arange(len(self._levels)), [len(level) for level in self._levels])
        ranks = np.cumsum(weights[order])
        found = values[order][np.searchsorted(ranks, shares * ranks[-1])]
        return np.where(shares == 0, self._least, np.where(shares == 1, self._most, found))


class DistinctSketch:
    """Keeps the smallest hashes: all of them up to `capacity`, and beyond that their density tells the count."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._hashes = pl.Series(dtype=pl.UInt64)

    def add(self, column: pl.Series) -> None:
        values = column.drop_nulls().unique()
        hashes = (values if values.dtype.is_numeric() or values.dtype.is_temporal() else values.cast(pl.String)).hash()
        if len(self._hashes) == self._capacity:
            hashes = hashes.filter(hashes < self._hashes[-1])
        self._hashes = pl.concat([self._hashes, hashes]).unique().sort().head(self._capacity)

    def count(self) -> float:
        if len(self._hashes) < self._capacity:
            return len(self._hashes)
        return float(max(self._capacity, round((self._capacity - 1) * 2.0**64 / self._hashes[-1])))
