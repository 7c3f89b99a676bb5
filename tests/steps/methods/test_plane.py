import numpy as np
import pytest
from scipy.spatial import KDTree

from featsmith.steps.methods.plane import third_nearest

RANDOM = np.random.default_rng(0)
NORMAL = RANDOM.normal(size=(2, 3_000))
SHAPES = {
    "few": NORMAL[:, :4],
    "normal": NORMAL,
    "sorted line": np.sort(NORMAL),
    "heavy tails": np.exp(8 * NORMAL),
    "clumps": NORMAL.round() + 1e-9 * RANDOM.random(NORMAL.shape),
    "repeated": NORMAL.round(),
    "flat": NORMAL * [[1], [1e-9]],
}


@pytest.mark.parametrize("points", SHAPES.values(), ids=SHAPES)
def test_the_distances_are_scipys(points):
    assert (third_nearest(*points) == KDTree(points.T).query(points.T, 4, p=np.inf)[0][:, 3]).all()
