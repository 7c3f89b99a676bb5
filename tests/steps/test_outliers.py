import pytest
from feature_engine.outliers import Winsorizer

import featsmith as fs
from tests.steps.oracles import assert_same, numbers, one

RULES = {"iqr": "iqr", "zscore": "gaussian", "mad": "mad", "quantile": "quantiles"}


@pytest.mark.parametrize(
    ("rule", "factor"), [*((rule, None) for rule in RULES), ("iqr", 0.5), ("zscore", 1), ("mad", 2)]
)
def test_clipping_agrees_with_winsorizer(rule, factor):
    train, new = numbers(), numbers(seed=1) * 2
    oracle = Winsorizer(RULES[rule], tail="both", fold=factor or "auto").fit(train.to_pandas())
    assert_same(fs.Outliers(rule=rule, factor=factor).fit(train).transform(new), oracle.transform(new.to_pandas()))


@pytest.mark.parametrize(
    ("action", "low", "high"),
    [("clip", -2.5, 9.5), ("quantile", 2, 5), ("mean", 3.4, 3.4), ("median", 3, 3), ("missing", None, None)],
)
def test_actions(action, low, high):
    step = fs.Outliers(action=action, quantiles=(0.25, 0.75))
    assert one(step, [-50, 2, 2, 3, 5, 5, 100, None], [-9, 4, 99, None]) == pytest.approx([low, 4, high, None])


def test_flag_adds_a_column_in_which_missing_is_no_outlier():
    features = fs.Outliers(action="flag").fit_transform({"x": [1, 2, 3, 4, 100, None]})
    assert features == {"x": [1, 2, 3, 4, 100, None], "x_outlier": [0, 0, 0, 0, 1, 0]}


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("action", ["clip", "median", "missing"])
@pytest.mark.parametrize("rare", [[7], [5, 40], [-3, 4, 5, 6, 900]])
def test_a_column_of_mostly_one_value_is_not_flattened(rule, action, rare):
    assert len(set(one(fs.Outliers(rule=rule, action=action), [0] * 200 + rare)) - {None}) > 1


@pytest.mark.parametrize("rule", RULES)
def test_a_constant_column_has_no_fences(rule):
    assert one(fs.Outliers(rule=rule), [0.1] * 7, [-5, 9]) == [-5, 9]


def test_quantiles_must_rise():
    with pytest.raises(fs.FeatsmithError, match="lower and a higher"):
        one(fs.Outliers(quantiles=(0.9, 0.1)), [1, 2, 3])
