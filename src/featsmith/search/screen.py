"""Screening without a model: how well do the other rows in a row's cell predict its residual?"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featsmith.backends.kernels.compiling import compiled
from featsmith.backends.statistics import Floats

Codes = NDArray[np.int32]

# Pairs of large categories are hashed into this many cells.
_MOST_CELLS = 65_521
_MOST_DIRECTIONS = 3


class Signal(NamedTuple):
    # The share of the residuals' variance that it predicts.
    share: float
    # About a standard normal deviate where there is nothing to find.
    evidence: float


def bar_for(candidates: int) -> float:
    """The evidence that the best of so many useless candidates seldom reaches."""
    return math.sqrt(2 * math.log(max(candidates, 2) * 8))


def tidy(residuals: Floats) -> Floats:
    """Centred, with far-out rows drawn in, and for many classes reduced to a few uncorrelated directions."""
    known = ~np.isnan(residuals[:, 0])
    centred = np.where(known[:, None], residuals - residuals[known].mean(axis=0), 0.0)
    if centred.shape[1] > 1:
        centred = centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :_MOST_DIRECTIONS]
    limit = np.maximum(4 * centred[known].std(axis=0), np.quantile(np.abs(centred[known]), 0.99, axis=0))
    drawn_in = np.clip(centred, -limit, limit)
    return np.ascontiguousarray(np.where(known[:, None], drawn_in - drawn_in[known].mean(axis=0), 0.0))


def joined(*keys: Codes) -> Codes:
    cells = keys[0].astype(np.int64)
    for key in keys[1:]:
        cells = (cells * (int(key.max()) + 1) + key) % _MOST_CELLS
    return cells.astype(np.int32)


def binned(values: Floats, bins: int = 16) -> Codes:
    """Bins of about equal count, and one for the gaps."""
    some = np.sort(values[:: len(values) // 512 + 1])
    some = some[~np.isnan(some)]
    edges = np.unique(some[np.arange(1, bins) * len(some) // bins]) if len(some) else some
    codes: Codes = _bin(np.ascontiguousarray(values), edges)
    return codes


def signal(cells: Codes, residuals: Floats) -> Signal:
    return Signal(*_signal(cells, residuals))


def without(cells: Codes, residuals: Floats) -> Floats:
    """The residuals less what these cells explain."""
    rows = np.bincount(cells) + 10.0
    means: Floats = np.column_stack([np.bincount(cells, column) / rows for column in residuals.T])
    return residuals - means[cells]


@compiled
def _bin(values: Floats, edges: Floats) -> Codes:
    codes = np.zeros(len(values), np.int32)
    for edge in edges:
        for row in range(len(values)):
            codes[row] += values[row] > edge
    for row in range(len(values)):
        if np.isnan(values[row]):
            codes[row] = len(edges) + 1
    return codes


@compiled
def _signal(cells: Codes, residuals: Floats) -> tuple[float, float]:
    sums = np.zeros((cells.max() + 1, residuals.shape[1], 4))
    for row in range(len(cells)):
        for column in range(residuals.shape[1]):
            value = residuals[row, column]
            sums[cells[row], column, 0] += value != 0
            sums[cells[row], column, 1] += value
            sums[cells[row], column, 2] += value * value
            sums[cells[row], column, 3] += value * value * value * value
    # Each row is predicted by the shrunk mean of the other rows in its cell.
    agreement = spread = variance = expected = everything = 0.0
    for cell in range(len(sums)):
        for column in range(residuals.shape[1]):
            rows, total = sums[cell, column, 0], sums[cell, column, 1]
            squares, fourths = sums[cell, column, 2], sums[cell, column, 3]
            everything += squares
            if rows > 1:
                weight = 1 / (rows + 14)
                agreement += (total * total - squares) * weight
                spread += ((rows - 2) * total * total + squares) * weight * weight
                variance += 2 * (squares * squares - fourths) * weight * weight
                expected += squares * weight
    if agreement <= 0 or variance <= 0:
        return 0.0, 0.0
    # The agreement is a shifted chi-square, whose long tail the Wilson-Hilferty cube root makes normal.
    freedom = max(1.0, min(2 * expected * expected / variance, 1e6))
    ratio = 1 + agreement * math.sqrt(2 / (variance * freedom))
    evidence = (ratio ** (1 / 3) - 1 + 2 / (9 * freedom)) / math.sqrt(2 / (9 * freedom))
    return min(agreement, agreement * agreement / spread) / everything, evidence
