"""The passes over the rows that take nearly all of a scorecard's fitting time.

A lane is one model: a fold and an outcome. Lanes lie side by side in memory, so one pass serves them all.
"""

import numpy as np
from numpy.typing import NDArray

from featsmith.backends.kernels.compiling import compiled

Lanes = NDArray[np.float32]
Cells = NDArray[np.int32]


@compiled
def table_sums(cell: Cells, factor: Lanes, gradient: Lanes, weight: Lanes, size: int) -> Lanes:
    """The gradient and the curvature of each cell."""
    sums = np.zeros((2, size, gradient.shape[1]), np.float32)
    for row in range(len(cell)):
        at, by = cell[row], factor[row]
        for lane in range(gradient.shape[1]):
            sums[0, at, lane] += by * gradient[row, lane]
            sums[1, at, lane] += by * by * weight[row, lane]
    return sums


@compiled
def table_move(cell: Cells, factor: Lanes, change: Lanes, score: Lanes, gradient: Lanes, weight: Lanes) -> None:
    for row in range(len(cell)):
        at, by = cell[row], factor[row]
        for lane in range(gradient.shape[1]):
            step = by * change[at, lane]
            score[row, lane] += step
            gradient[row, lane] -= step * weight[row, lane]
