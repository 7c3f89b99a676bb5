from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

import featsmith as fs
from featsmith.learn.target import decode_target, describe_target, encode_target
from featsmith.learn.training import TARGET, training_table

X = pl.DataFrame({"x": [2.5, 3.5, 4.5, 5.5]})


@pytest.mark.parametrize(
    ("values", "task", "classes"),
    [
        ([True, False, None], "binary", (False, True)),
        (["yes", "no", " no ", ""], "binary", ("no", "yes")),
        ([1, 2, 2, 1], "binary", (1, 2)),
        ([-1, 1, 1], "binary", (-1, 1)),
        ([0.0, 1.0, np.nan, np.inf], "binary", (0, 1)),
        ([3, 1, 2] * 2, "multiclass", (1, 2, 3)),
        ([0] * 6_000 + [2, 1], "multiclass", (0, 1, 2)),
        ([0, 2] * 3_000 + [1], "multiclass", (0, 1, 2)),
        ([0.5, 1.5, 2.5] * 9, "regression", ()),
        (list(range(11)) * 9, "regression", ()),
        ([str(n / 4) for n in range(40)], "regression", ()),
    ],
)
def test_the_task_and_classes_are_read_from_the_values(values, task, classes):
    series = pl.Series("y", values)
    target = describe_target(series, None, "y")
    assert (target.task, target.classes) == (task, classes)
    if classes:
        cleaned = [value.strip() if isinstance(value, str) else value for value in values]
        expected = [value if value in classes else None for value in cleaned]
        assert decode_target(encode_target(series, target), target).to_list() == expected


@pytest.mark.parametrize(
    ("fitted", "later", "expected"),
    [
        ([0, 1], [1, 2, 0], [1, None, 0]),
        ([0, 1], [1.0, 0.5], [1, None]),
        ([0, 1], [True, False], [1, 0]),
        ([0.5, 1.5], [0, 1], [None, None]),
        ([0, 1, 2] * 2, [True, False], [1, 0]),
        ([1, 2], ["2", "1"], [1, 0]),
        ([1.0, 2.0], ["2", "1"], [1, 0]),
        (["1", "2"], [2, 1], [1, 0]),
        (["a", "b"], [2, 1], [None, None]),
    ],
)
def test_later_labels_of_another_type_find_their_class_or_none(fitted, later, expected):
    assert encode_target(pl.Series(later), describe_target(pl.Series(fitted), None, None)).to_list() == expected


@pytest.mark.parametrize(
    "y",
    [
        [0, 1, 1, 0],
        (0, 1, 1, 0),
        np.array([[0], [1], [1], [0]]),
        pd.Series([0, 1, 1, 0], [9, 9, 2, 1]),
        pd.DataFrame({"y": [0, 1, 1, 0]}),
        pd.Categorical(list("abba")),
        pl.Series([0, 1, 1, 0]).to_arrow(),
    ],
    ids=lambda y: type(y).__name__,
)
def test_labels_in_any_container_pair_by_position(y):
    assert training_table(X, y).frame[TARGET.id].to_list() == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, 1, 1, 1], "only one value"),
        ([None] * 4, "no values"),
        ([0, 1], "X has 4 rows and y has 2"),
        (np.zeros((4, 2)), "predicts one column"),
        ([date(2025, 1, day) for day in (1, 2, 3, 4)], "Predict a number or a class"),
        (pl.Series("x", [0, 1, 1, 0]), "would leak the target"),
        ("X", "Did you mean 'x'"),
        ("x", "no column but the target"),
        (None, "requires y"),
    ],
)
def test_an_unusable_target_is_refused(y, message):
    with pytest.raises(fs.FeatsmithError, match=message):
        fs.SelectBest().fit(X, y)


@pytest.mark.parametrize("frame", [pl.DataFrame, pl.LazyFrame])
@pytest.mark.parametrize("values", [["no", "yes"], ["no", "no"]])
def test_a_named_target_leaves_the_inputs_and_is_recorded_even_if_no_step_reads_it(frame, values):
    recipe = fs.Recipe([fs.Scale()]).fit(frame({"x": [2, 3], "late": values}), "late")
    assert recipe.fitted_.content.target.name == "late"
    assert recipe.transform(pl.DataFrame({"x": [2], "late": ["no"]})).columns == ["x"]
