"""Features of any kind as the matrix that a model takes: the plain preparation that every baseline gets."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from featsmith.backends.statistics import Floats

# Rarer levels than these share one indicator.
MOST_INDICATORS = 100
_MICROSECONDS_A_DAY = 86_400e6


@dataclass(frozen=True)
class Needs:
    """What a model cannot do for itself."""

    impute: bool = False
    scale: bool = False
    one_hot: bool = False
    sparse_allowed: bool = False


class Design:
    """Times become day numbers. Categories become codes, or indicators. Gaps may get the median and a flag.

    The matrix has the numbers, then the flags, then the indicators. `names` labels its columns, `owners` gives the
    position of the feature behind each, and `categorical` lists those that hold unordered codes.
    """

    def __init__(self, features: pl.DataFrame, needs: Needs) -> None:
        self._needs = needs
        columns = features.get_columns()
        self._levels = {i: self._common_levels(c) for i, c in enumerate(columns) if self._is_category(c)}
        self._expanded = list(self._levels) if needs.one_hot else []
        self._single = [i for i in range(features.width) if i not in self._expanded]
        self.categorical = [] if needs.one_hot else list(self._levels)
        self._gappy: list[int] = []
        if needs.impute or needs.scale:
            self._learn_numbers(self._numbers(features))
        labels = features.columns
        described = [(i, labels[i]) for i in self._single]
        described += [(self._single[at], f"{labels[self._single[at]]} is missing") for at in self._gappy]
        for i in self._expanded:
            described += [(i, f"{labels[i]} = {level}") for level in self._levels[i]] + [(i, f"{labels[i]} = other")]
        self.owners = np.array([owner for owner, _ in described], np.intp)
        self.names = [name for _, name in described]
        # Of each column of the matrix; a number counts as standardised.
        shares = [columns[self._single[at]].null_count() / features.height for at in self._gappy]
        for i in self._expanded:
            shares += list(np.bincount(self._places(features, i), minlength=len(self._levels[i]) + 1) / features.height)
        self.variances = np.array([1.0] * len(self._single) + [share * (1 - share) for share in shares])

    def matrix(self, features: pl.DataFrame) -> Floats | sparse.csr_matrix:
        block = self._numbers(features)
        if self._needs.impute:
            gaps = np.isnan(block)
            np.copyto(block, self._medians, where=gaps)
            block = np.hstack([block, gaps[:, self._gappy]]) if self._gappy else block
        if self._needs.scale:
            numbers = block[:, : len(self._single)]
            numbers -= self._centres
            numbers /= self._spreads
        if not self._expanded:
            return block
        starts = np.cumsum([0] + [len(self._levels[i]) + 1 for i in self._expanded])
        ones = np.column_stack([self._places(features, i) for i in self._expanded]) + starts[:-1]
        if self._needs.sparse_allowed and len(self.names) > 4 * (block.shape[1] + len(self._expanded)):
            pointers = np.arange(0, ones.size + 1, len(self._expanded))
            indicators = sparse.csr_matrix((np.ones(ones.size), ones.ravel(), pointers), (len(ones), starts[-1]))
            return sparse.hstack([sparse.csr_matrix(block), indicators], format="csr")
        whole = np.zeros((len(block), len(self.names)))
        whole[:, : block.shape[1]] = block
        np.put_along_axis(whole, ones + block.shape[1], 1.0, axis=1)
        return whole

    def per_feature(self, values: Floats, features: int) -> Floats:
        """Add up a figure for each column of the matrix into one for each feature."""
        return np.bincount(self.owners, values, minlength=features).astype(np.float64)

    def _is_category(self, column: pl.Series) -> bool:
        if isinstance(column.dtype, pl.Enum):
            return self._needs.one_hot
        return isinstance(column.dtype, pl.String | pl.Categorical)

    def _common_levels(self, column: pl.Series) -> pl.Series:
        """Sorted, since an order of first appearance would carry the row order."""
        counts = column.drop_nulls().alias("level").value_counts().cast({"level": pl.String})
        if self._needs.one_hot:
            counts = counts.sort(["count", "level"], descending=[True, False]).head(MOST_INDICATORS)
        else:
            counts = counts.filter(pl.col("count") > 1)
        return counts["level"].sort()

    def _codes(self, features: pl.DataFrame, position: int) -> pl.Series:
        known = pl.Enum(self._levels[position])
        return features.to_series(position).cast(pl.String).cast(known, strict=False).to_physical().cast(pl.Int32)

    def _places(self, features: pl.DataFrame, position: int) -> NDArray[np.int32]:
        """Which of a category's indicators each row sets. The last is for rare, unseen and missing levels."""
        return self._codes(features, position).fill_null(len(self._levels[position])).to_numpy()

    def _numbers(self, features: pl.DataFrame) -> NDArray[np.float64]:
        block = np.empty((features.height, len(self._single)), order="F")
        columns = features.get_columns()
        for at, position in enumerate(self._single):
            column = self._codes(features, position) if position in self._levels else columns[position]
            if column.dtype.is_temporal():
                column = column.dt.epoch("us") / _MICROSECONDS_A_DAY
            block[:, at] = column.to_physical().cast(pl.Float64).to_numpy()
        return block

    def _learn_numbers(self, block: Floats) -> None:
        gaps = np.isnan(block)
        self._gappy = np.flatnonzero(gaps.any(axis=0)).tolist() if self._needs.impute else []
        # A few thousand rows fix a median well enough for a column that had no gap.
        self._medians = np.median(block[:: len(block) // 2000 + 1], axis=0) if len(block) else np.zeros(block.shape[1])
        for at in np.flatnonzero(gaps.any(axis=0)):
            known = block[~gaps[:, at], at]
            block[gaps[:, at], at] = self._medians[at] = np.median(known) if len(known) else 0.0
        if self._needs.scale:
            varies = np.ptp(block, axis=0) > 0
            self._centres = np.where(varies, block.mean(axis=0), block[0])
            self._spreads = np.where(varies, block.std(axis=0), 1.0)
