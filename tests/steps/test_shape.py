import numpy as np
import polars as pl
import pytest
from sklearn.preprocessing import PowerTransformer, QuantileTransformer, SplineTransformer

import featsmith as fs
from tests.steps.oracles import assert_same, numbers, one


def test_log_is_log1p_mirrored_and_inverts():
    table = numbers()
    step, values = fs.Log().fit(table), table.to_numpy()
    assert_same(step.transform(table), np.where(values < 0, -1, 1) * np.log1p(np.abs(values)))
    assert_same(step.inverse_transform(step.transform(table)), table)


@pytest.mark.parametrize("rows", [400, 40_000])
@pytest.mark.parametrize("method", ["yeo-johnson", "box-cox"])
def test_power_agrees_with_power_transformer(method, rows):
    train, new = (t.select(pl.all().abs()) if method == "box-cox" else t for t in (numbers(rows), numbers(seed=1)))
    step, oracle = fs.Power(method=method).fit(train), PowerTransformer(method=method).fit(train.to_numpy())
    assert list(step.lambdas_.values()) == pytest.approx(oracle.lambdas_, abs=1e-6)
    assert_same(step.transform(new), oracle.transform(new.to_numpy()), 1e-5)


AWKWARD = {
    "years": [1962, 2011, 2014, 2016, 2017, 2018, 2019],
    "nearly constant": [1e9 + 0.01 * step for step in (0, 1, 2, 3, 9)],
    "mostly zeros": [0] * 300 + [1e3, 1e6, 1e6 + 1, 1e9],
    "tiny": [1e-20, 2e-20, 9e-20],
    "both signs": [-1e9, -5, 0, 1, 2, 3],
    "constant": [4, 4, 4],
}


@pytest.mark.parametrize("values", AWKWARD.values(), ids=AWKWARD)
def test_power_stays_moderate_keeps_values_apart_and_inverts(values):
    step = fs.Power().fit(pl.DataFrame({"x": values}, strict=False))
    new = pl.DataFrame({"x": np.unique([*values, -1e12, -7, 20190, 1e12, 1e13])})
    found = step.transform(new)
    assert (np.diff(found["x"]) > 0).all() and found["x"].abs().max() < 100
    assert step.inverse_transform(found)["x"].to_numpy() == pytest.approx(new["x"].to_numpy(), rel=1e-5, abs=1e-9)


@pytest.mark.parametrize("bad", [0, -2])
def test_box_cox_refuses_what_is_not_positive(bad):
    with pytest.raises(fs.FeatsmithError, match=f"'x' has {bad}.*Yeo-Johnson"):
        one(fs.Power(method="box-cox"), [bad, 3, 4])


@pytest.mark.parametrize("rows", [400, 3_000])
@pytest.mark.parametrize("output", ["uniform", "normal"])
def test_quantile_agrees_with_quantile_transformer(output, rows):
    train, new = numbers(rows), numbers(seed=1) * 2
    oracle = QuantileTransformer(n_quantiles=min(rows, 1000), output_distribution=output).fit(train.to_numpy())
    assert_same(fs.Quantile(output=output).fit(train).transform(new), oracle.transform(new.to_numpy()))


def test_a_repeated_value_gets_its_middle_rank():
    assert one(fs.Quantile(), [1, 2, 2, 2, 3], [0, 2, 2.5, 9]) == [0, 0.5, 0.75, 1]


@pytest.mark.parametrize("degree", [1, 3])
@pytest.mark.parametrize("knots", [2, 6, [-1, 0, 0.5, 30]])
def test_spline_agrees_with_spline_transformer(degree, knots):
    train, new = numbers(), numbers(seed=1) * 2
    placed = {"n_knots": knots, "knots": "quantile"} if isinstance(knots, int) else {"knots": np.tile(knots, (3, 1)).T}
    expected = SplineTransformer(degree=degree, **placed).fit(train.to_numpy()).transform(new.to_numpy())
    assert_same(fs.Spline(knots=knots, degree=degree).fit(train).transform(new), expected)


def test_spline_merges_knots_that_coincide():
    features = fs.Spline(degree=1).fit_transform(pl.DataFrame({"x": [0] * 9 + [5, 40]}))
    assert features.rows()[-2:] == [(0.875, 0.125), (0, 1)]
