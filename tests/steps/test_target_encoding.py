import numpy as np
import polars as pl
import pytest
from feature_engine.encoding import WoEEncoder
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import TargetEncoder

import featsmith as fs
from tests.steps.oracles import assert_same, levels, one, with_gaps

RNG = np.random.default_rng(5)
TARGETS = {
    "binary": RNG.integers(0, 2, 400),
    "multiclass": RNG.integers(0, 3, 400),
    "regression": RNG.normal(9, 2, 400),
}
every_encoder = pytest.mark.parametrize("encoder", [fs.TargetEncode, fs.WoeEncode])


@pytest.mark.parametrize("smoothing", ["auto", 7.0])
@pytest.mark.parametrize("task", TARGETS)
def test_new_rows_agree_with_target_encoder(task, smoothing):
    train, new = (
        with_gaps(levels()),
        with_gaps(levels(50, seed=1), 3).vstack(pl.DataFrame({"city": ["?"], "pay": ["?"]})),
    )
    expected = TargetEncoder(smooth=smoothing).fit(train.to_numpy(), TARGETS[task]).transform(new.to_numpy())
    assert_same(fs.TargetEncode(smoothing=smoothing).fit(train, TARGETS[task]).transform(new), expected)


def test_auto_smoothing_does_not_depend_on_the_targets_offset():
    near, far = (fs.TargetEncode().fit_transform(levels(), TARGETS["regression"] + offset) for offset in (0, 1e9))
    assert_same(far - 1e9, near, 1e-5)


@pytest.mark.filterwarnings("ignore:Could not infer format")
def test_woe_without_smoothing_agrees_with_woe_encoder():
    train, new, y = levels(), levels(50, seed=1), TARGETS["binary"]
    expected = WoEEncoder().fit(train.to_pandas(), y).transform(new.to_pandas())
    assert_same(fs.WoeEncode(smoothing=1e-12).fit(train, y).transform(new), expected)


def test_woe_is_finite_for_a_level_of_one_class_and_needs_classes():
    assert one(fs.WoeEncode(), list("aabb"), list("abz"), y=[1, 1, 0, 0]) == pytest.approx([np.log(5), -np.log(5), 0])
    with pytest.raises(fs.FeatsmithError, match="TargetEncode"):
        fs.WoeEncode().fit(levels(), TARGETS["regression"])


@every_encoder
def test_a_joint_key_is_encoded_as_its_cross(encoder):
    joint = encoder([("city", "pay")]).fit_transform(levels(), TARGETS["binary"])
    crossed = fs.Recipe([fs.Cross(), encoder("city_x_pay")]).fit_transform(levels(), TARGETS["binary"])
    assert_same(joint[:, 2:], crossed[:, 2:])


@every_encoder
@pytest.mark.parametrize("distinct", [1, 200, 2_000])
def test_training_values_say_nothing_of_unrelated_labels(encoder, distinct):
    y = np.random.default_rng(0).integers(0, 2, 2_000)
    assert roc_auc_score(y, one(encoder("x"), [f"id{row % distinct}" for row in range(2_000)], y=y)) == pytest.approx(
        0.5, abs=0.05
    )


@every_encoder
def test_no_label_of_a_patient_reaches_that_patients_rows(encoder):
    table = levels().with_columns(patient=pl.int_range(400) // 2)
    y, recipe = TARGETS["binary"][:200].repeat(2), fs.Recipe([encoder()], group="patient")
    before, after = (
        recipe.fit_transform(table, y),
        recipe.fit_transform(table, np.where(table["patient"] == 0, 1 - y, y)),
    )
    assert before[:2].equals(after[:2]) and not before.equals(after)
