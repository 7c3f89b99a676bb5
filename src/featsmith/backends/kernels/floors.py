"""The least distance from a query to each leaf of stored points, by matrix products.

Over many axes, every leaf's box is near every query and rules nothing out. These floors do. They are in single
precision, lowered by more than its rounding, so that the search still finds what it would without them.
"""

import numpy as np
from numpy.typing import NDArray

from featsmith.backends.kernels.nearest import Floats

Singles = NDArray[np.float32]

# Clipping only brings points closer, and keeps a sum of squares finite.
_FARTHEST = 1e15
_UNDERFLOW = 1e-30


class Floors:
    """`leaves` is indexed by leaf, axis and place. With `gaps`, a distance is a mean over the axes that both have."""

    def __init__(self, leaves: Floats, factors: Floats, gaps: bool) -> None:
        self._factors, self._gaps = factors, gaps
        self._lowered = np.float32(1 - (3 * len(factors) + 8) * 2.0**-22)
        with np.errstate(all="ignore"):
            self._centres = np.nan_to_num(np.nansum(leaves, axis=(0, 2)) / (leaves == leaves).sum(axis=(0, 2)))
        values, squares, known = self._terms(leaves.transpose(2, 0, 1))
        self._points = np.concatenate([values, squares, known], axis=-1).swapaxes(1, 2).copy()

    def __call__(self, queries: Floats) -> Floats:
        """A row for each query. It is NaN for a leaf that shares no axis with it."""
        values, squares, known = self._terms(queries)
        # (q − p)² is −2qp + p² + q².
        terms = np.hstack([-2 * values, known, squares])
        least, found, shared = np.full((3, len(queries), self._points.shape[2]), np.nan, np.float32)
        with np.errstate(all="ignore"):
            for points in self._points:
                np.matmul(terms, points, out=found)
                if self._gaps:
                    found /= np.matmul(known, points[-len(self._factors) :], out=shared)
                np.fmin(least, found, out=least)
        return np.maximum(least.astype(np.float64) - _UNDERFLOW, 0)

    def _terms(self, points: Floats) -> tuple[Singles, Singles, Singles]:
        """Values, their squares, and whether each is known. Without gaps, one sum of squares will do."""
        with np.errstate(all="ignore"):
            values = ((points - self._centres) * self._factors).clip(-_FARTHEST, _FARTHEST).astype(np.float32)
            known = values == values
            values[~known] = 0
            squares = self._lowered * values * values
        if self._gaps:
            return values, squares, known.astype(np.float32)
        total = squares.sum(axis=-1, keepdims=True)
        return values, total, np.ones_like(total)
