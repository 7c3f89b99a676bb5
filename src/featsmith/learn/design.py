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
_ROWS_FOR_MEDIAN = 500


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
        self._gappy = [i for i in self._single if needs.impute and columns[i].has_nulls()]
        self._medians = {i: _median(self._numbers(columns, i)) for i in self._single if needs.impute}
        self._scales = {i: _centre_and_spread(self._filled(columns, i)) for i in self._single if needs.scale}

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
        block = np.zeros((rows, dense + len(self._expanded) if as_sparse else len(self.names)), order="F")
        for at, i in enumerate(self._single):
            block[:, at] = self._filled(columns, i)
            if i in self._scales:
                block[:, at] -= self._scales[i][0]
                block[:, at] /= self._scales[i][1]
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
        if column.dtype.is_temporal():
            return np.asarray(column.dt.epoch("us").to_numpy() / _MICROSECONDS_A_DAY)
        return (column if column.dtype.is_numeric() else column.to_physical().cast(pl.Float64)).to_numpy()

    def _filled(self, columns: list[pl.Series], position: int) -> NDArray[np.number]:
        numbers = self._numbers(columns, position)
        if self._needs.impute and columns[position].has_nulls():
            return np.where(np.isnan(numbers), self._medians[position], numbers)
        return numbers


def _median(numbers: NDArray[np.number]) -> float:
    """A column without gaps needs it only in case, and so gets that of a few hundred rows."""
    gaps = np.isnan(numbers)
    known = numbers[~gaps] if gaps.any() else numbers[:: len(numbers) // _ROWS_FOR_MEDIAN + 1]
    return float(np.median(known)) if len(known) else 0.0


def _centre_and_spread(numbers: NDArray[np.number]) -> tuple[float, float]:
    known = numbers[~np.isnan(numbers)].astype(np.float64, copy=False)
    if not len(known) or known.min() == known.max():
        return float(known[0]) if len(known) else 0.0, 1.0
    # In units of the largest, whose square might overflow.
    unit = max(-known.min(), known.max())
    known /= unit
    return float(known.mean() * unit), float(known.std() * unit)
