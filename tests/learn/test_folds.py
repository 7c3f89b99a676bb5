import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from featsmith.learn.context import FitContext
from featsmith.learn.training import training_table


def folds_of(table, y=None, seed=0, **roles):
    """Each row's fold, and whether each row may learn from each other."""
    fold, folds = FitContext(training_table(pl.DataFrame(table), y, **roles), seed).original_folds()
    fold = fold.to_numpy().astype(int)
    return fold, folds.sees[np.ix_(fold, fold)]


def test_folds_are_even_follow_the_seed_and_ignore_the_labels():
    table = {"x": np.arange(1_003)}
    fold, sees = folds_of(table, np.arange(1_003) % 2)
    assert np.ptp(np.bincount(fold)) <= 1
    assert (sees == (fold[:, None] != fold)).all()
    assert (fold == folds_of(table, np.arange(1_003) > 9)[0]).all()
    assert (fold != folds_of(table, seed=1)[0]).mean() > 0.5


@pytest.mark.parametrize("period", [2, 5, 10])
def test_a_table_with_a_rhythm_has_each_beat_in_every_fold(period):
    fold, _ = folds_of({"x": np.arange(1_000)})
    assert np.bincount(fold[::period], minlength=5).min() > 0.1 * 1_000 / period


@given(
    st.lists(st.tuples(st.none() | st.integers(0, 8), st.none() | st.integers(2, 40)), min_size=2, max_size=60),
    st.booleans(),
    st.booleans(),
)
def test_no_row_sees_itself_its_group_or_beyond_the_first_block_the_future(rows, grouped, timed):
    table = pl.DataFrame([*rows, (0, 2)], {"who": pl.Int64, "day": pl.Int64}, orient="row")
    fold, sees = folds_of(table, group="who" if grouped else None, time="day" if timed else None)
    who, day = table["who"].fill_null(-1).to_numpy(), table["day"].fill_null(99).to_numpy()
    assert not sees.diagonal().any()
    if grouped:
        assert not sees[who[:, None] == who].any()
    if timed:
        assert not sees[(day[:, None] <= day) & ((fold >= 5)[:, None] | (fold >= 5))].any()


def test_two_periods_numbered_0_and_1_are_a_time():
    period = np.arange(40) // 20
    _, sees = folds_of({"year": period}, time="year")
    assert sees[20:, :20].all() and not sees[:, 20:].any()
