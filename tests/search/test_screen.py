import numpy as np
import pytest

from featsmith.search import screen


@pytest.mark.parametrize("cells", [2, 16, 1_000])
def test_useless_cells_seldom_reach_the_bar_even_with_heavy_tails(cells):
    random = np.random.default_rng(cells)
    residuals = screen.tidy(random.standard_t(2, (4_000, 1)))

    found = [screen.signal(random.integers(0, cells, 4_000, dtype=np.int32), residuals).evidence for _ in range(500)]

    assert max(found) < screen.bar_for(500)
    assert np.mean(np.array(found) > 1.645) < 0.08


def test_the_share_is_the_variance_that_the_cells_explain():
    random = np.random.default_rng(0)
    cells = random.integers(0, 10, 20_000, dtype=np.int32)
    effect = np.linspace(-1, 1, 10)[cells]
    residuals = screen.tidy((effect + random.normal(size=20_000))[:, None])

    assert screen.signal(cells, residuals).share == pytest.approx(effect.var() / (effect.var() + 1), abs=0.02)
    assert screen.signal(cells, screen.without(cells, residuals)).share == 0
