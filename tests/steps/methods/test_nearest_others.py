import numpy as np
import pytest
from scipy.spatial import KDTree

import featsmith as fs
from featsmith.steps.methods import synthesis
from featsmith.steps.methods.nearest_others import nearest_others


@pytest.mark.parametrize(("count", "axes", "k"), [(2, 1, 1), (65, 2, 64), (3_001, 3, 5), (2_500, 12, 5)])
@pytest.mark.parametrize("tied", [False, True])
def test_the_neighbours_are_as_near_as_scipys(count, axes, k, tied):
    points = np.random.default_rng(0).normal(size=(count, axes))
    points = points.round() if tied else points
    found = nearest_others(points, k)
    distances = np.linalg.norm(points[found] - points[:, None], axis=2)
    np.testing.assert_allclose(distances, KDTree(points).query(points, k + 1)[0][:, 1:], atol=1e-5)
    assert all(len({row, *others}) == k + 1 for row, others in enumerate(found.tolist()))


def test_smote_makes_the_same_rows_with_either_search(monkeypatch):
    table, y = np.random.default_rng(1).normal(size=(900, 4)), np.arange(900) < 200
    expected, _ = fs.Smote().fit_resample(table, y)
    monkeypatch.setattr(synthesis, "_WORTH_COMPILING", 0)
    assert (fs.Smote().fit_resample(table, y)[0] == expected).all()
