import numpy as np
import pytest
from feature_engine.scaling import MeanNormalizationScaler
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

import featsmith as fs
from tests.steps.oracles import assert_same, numbers, one

ORACLES = {
    "standard": StandardScaler, "minmax": MinMaxScaler, "mean": MeanNormalizationScaler, "robust": RobustScaler,
    "maxabs": MaxAbsScaler,
}  # fmt: skip


@pytest.mark.parametrize("method", ORACLES)
def test_agrees_with_its_oracle_and_inverts(method):
    train, new = numbers(), numbers(seed=1)
    step = fs.Scale(method=method).fit(train)
    assert_same(step.transform(new), ORACLES[method]().fit(train.to_pandas()).transform(new.to_pandas()))
    assert_same(step.inverse_transform(step.transform(new)), new)


@pytest.mark.parametrize("method", ["standard", "minmax", "mean", "robust"])
def test_a_constant_becomes_zeros(method):
    assert one(fs.Scale(method=method), [0.1] * 7) == [0] * 7


def test_tiny_values_and_tiny_spreads_keep_their_digits():
    assert one(fs.Scale(method="minmax"), [1e-20, 2e-20, 3e-20]) == pytest.approx([0, 0.5, 1])
    assert one(fs.Scale(), [1e9, 1e9 + 0.01, 1e9 + 0.02]) == pytest.approx([-1.2247, 0, 1.2247], abs=1e-4)


def test_robust_falls_back_on_the_deviation_whatever_the_unit():
    values = np.array([0.0] * 9 + [5, 40])
    assert one(fs.Scale(method="robust"), values * 1e6) == pytest.approx(values / values.std())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ORACLES)
@pytest.mark.parametrize("unit", [1e308, 1e-200])
def test_extreme_numbers_scale_as_ordinary_ones(method, unit):
    values, step = np.array([-1, -1, 0.5, 1, 1]), fs.Scale(method=method)
    expected = one(step, values)
    assert one(step, values * unit) == pytest.approx(expected)
    assert np.array(step.inverse_transform({"x": expected})["x"]) / unit == pytest.approx(values)
