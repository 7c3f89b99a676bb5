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
_ROWS_FOR_MEDIAN = 250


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
        columns, labels = features.get_columns(), features.columns
        counts = {i: self._level_counts(column) for i, column in enumerate(columns) if self._is_category(column)}
        self._levels = {i: counted["level"] for i, counted in counts.items()}
        self._expanded = list(counts) if needs.one_hot else []
        self._single = [i for i in range(features.width) if not (needs.one_hot and i in counts)]
        self.categorical = [] if needs.one_hot else list(counts)
        self._with_gaps = [at for at, i in enumerate(self._single) if columns[i].has_nulls()]
        self._gappy = [self._single[at] for at in self._with_gaps] if needs.impute else []
        # Even an estimator that takes gaps may fail on a column of nothing else.
        empty = [at for at in self._with_gaps if columns[self._single[at]].null_count() == features.height]
        self._fills = np.full(len(self._single), np.nan)
        self._fills[empty] = 0.0
        if needs.impute:
            self._learn_medians(features, empty)
        if needs.scale:
            self._centres, self._spreads = _centres_and_spreads(
                self._block(columns, features.height, len(self._single))
            )

        described = [(i, labels[i]) for i in self._single] + [(i, f"{labels[i]} is missing") for i in self._gappy]
        ones = [columns[i].null_count() for i in self._gappy]
        for i in self._expanded:
            described += [(i, f"{labels[i]} = {level}") for level in (*self._levels[i], "other")]
            ones += [*counts[i]["count"], features.height - int(counts[i]["count"].sum())]
        self.owners = np.array([owner for owner, _ in described], np.intp)
        self.names = [name for _, name in described]
        # Of each column of the matrix, where a number counts as standardised.
        shares = np.array(ones) / features.height
        self.variances = np.concatenate([np.ones(len(self._single)), shares * (1 - shares)])

    def matrix(self, features: pl.DataFrame) -> Floats | sparse.csr_matrix:
        columns, rows = features.get_columns(), features.height
        dense = len(self._single) + len(self._gappy)
        as_sparse = self._needs.sparse_allowed and len(self.names) > 4 * (dense + len(self._expanded))
        block = self._block(columns, rows, dense + len(self._expanded) if as_sparse else len(self.names))
        if self._needs.scale:
            block[:, : len(self._single)] -= self._centres
            block[:, : len(self._single)] /= self._spreads
        for at, i in enumerate(self._gappy, len(self._single)):
            block[:, at] = columns[i].is_null().to_numpy()
        if not self._expanded:
            return block
        starts = dense + np.cumsum([0] + [len(self._levels[i]) + 1 for i in self._expanded[:-1]])
        # The last indicator of a category is for its rare, unseen and missing levels.
        places = [self._codes(columns, i).fill_null(len(self._levels[i])).to_numpy() for i in self._expanded]
        ones = np.column_stack(places) + starts
        if not as_sparse:
            np.put_along_axis(block, ones, 1.0, axis=1)
            return block
        block[:, dense:] = 1.0
        indices = np.empty(block.shape, np.int32)
        indices[:, :dense], indices[:, dense:] = np.arange(dense), ones
        pointers = np.arange(0, block.size + 1, block.shape[1])
        return sparse.csr_matrix((block.ravel(), indices.ravel(), pointers), (rows, len(self.names)))

    def per_feature(self, values: Floats, features: int) -> Floats:
        """Add up a figure for each column of the matrix into one for each feature."""
        return np.bincount(self.owners, values, minlength=features).astype(np.float64)

    def _is_category(self, column: pl.Series) -> bool:
        dtype = type(column.dtype)
        return dtype in (pl.String, pl.Categorical) or (dtype is pl.Enum and self._needs.one_hot)

    def _level_counts(self, column: pl.Series) -> pl.DataFrame:
        """Sorted by level, since an order of first appearance would carry the row order."""
        counts = column.drop_nulls().alias("level").value_counts()
        counts = counts if isinstance(column.dtype, pl.Enum) else counts.cast({"level": pl.String})
        if self._needs.one_hot:
            counts = counts.sort(["count", "level"], descending=[True, False]).head(MOST_INDICATORS)
        else:
            counts = counts.filter(pl.col("count") > 1)
        return counts.sort("level").cast({"level": pl.String})

    def _codes(self, columns: list[pl.Series], position: int) -> pl.Series:
        known = pl.Enum(self._levels[position])
        return columns[position].cast(pl.String).cast(known, strict=False).to_physical().cast(pl.Int32)

    def _numbers(self, columns: list[pl.Series], position: int) -> NDArray[np.number]:
        """With NaN for a gap."""
        column = self._codes(columns, position) if position in self._levels else columns[position]
        if (dtype := column.dtype).is_numeric():
            return column.to_numpy()
        if dtype.is_temporal():
            return np.asarray(column.dt.epoch("us").to_numpy() / _MICROSECONDS_A_DAY)
        return column.to_physical().cast(pl.Float64).to_numpy()

    def _block(self, columns: list[pl.Series], rows: int, width: int) -> Floats:
        """The numbers with their gaps filled, then zeros."""
        block = np.zeros((rows, width), order="F")
        for at, position in enumerate(self._single):
            block[:, at] = self._numbers(columns, position)
            if columns[position].has_nulls():
                np.copyto(block[:, at], self._fills[at], where=np.isnan(block[:, at]))
        return block

    def _learn_medians(self, features: pl.DataFrame, empty: list[int]) -> None:
        """A column without gaps needs one only in case, and so gets that of a few hundred rows."""
        columns = features.get_columns()
        if self._single:
            # By position, since `gather_every` plans a query, which is slow on a wide frame.
            some = features[np.arange(0, features.height, features.height // _ROWS_FOR_MEDIAN + 1)]
            self._fills = np.median(self._block(some.get_columns(), some.height, len(self._single)), axis=0)
        for at in set(self._with_gaps).difference(empty):
            self._fills[at] = np.nanmedian(self._numbers(columns, self._single[at]))


def _centres_and_spreads(block: Floats) -> tuple[Floats, Floats]:
    """Of each column, gaps aside. `block` is overwritten."""
    low, high = np.fmin.reduce(block, axis=0), np.fmax.reduce(block, axis=0)
    varies = low < high
    # In units of the largest value, whose square might overflow.
    units = np.where(varies, np.maximum(-low, high), 1.0)
    block /= units
    gaps = np.isnan(block)
    block[gaps], known = 0.0, len(block) - gaps.sum(axis=0)
    means = block.sum(axis=0) / known
    block -= means
    block[gaps] = 0.0
    deviations = np.sqrt(np.einsum("ij,ij->j", block, block) / known)
    return np.where(varies, means * units, low), np.where(varies, deviations * units, 1.0)
