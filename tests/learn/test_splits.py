import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

import featsmith as fs
from featsmith.learn.splits import cross_validation, deal, holdout, repeated_rows
from tests.evaluate.tables import noise, patients, rare_class, typed, with_product


def both(table, **options):
    return [*cross_validation(typed(table, **options)), *holdout(typed(table, **options))]


def shared(table, column, split):
    return set(table[column].gather(split.train)) & set(table[column].gather(split.test))


@given(st.lists(st.integers(1, 30), min_size=2, max_size=40), st.integers(2, 6), st.integers(0, 9), st.booleans())
def test_units_stay_whole_and_no_part_is_empty(sizes, parts, seed, stratified):
    units = np.repeat(np.arange(len(sizes)), sizes)
    dealt = deal(units, units % 3.0 if stratified else None, parts, seed)
    assert len(set(zip(units, dealt, strict=True))) == len(sizes)
    assert set(dealt) == set(range(min(parts, len(sizes))))


def test_each_labelled_row_is_tested_once_and_classes_are_spread_evenly():
    table = rare_class(503).with_columns(pl.when(pl.int_range(503) >= 3).then("y").alias("y"))
    splits = cross_validation(typed(table))
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(3, 503))
    assert all(sorted([*train, *test]) == list(range(3, 503)) for train, test in splits)
    assert np.ptp([(table["y"].gather(split.test) == "bad").sum() for split in splits]) <= 1


@pytest.mark.parametrize("seed", range(8))
def test_a_class_of_one_row_is_trained_on(seed):
    table = noise(41, 2).with_columns(y=pl.Series(["a", "b"] * 20 + ["0 lone"]))
    assert 40 in holdout(typed(table), seed=seed).splits[0].train


def test_groups_are_never_on_both_sides():
    table = patients()
    assert not any(shared(table, "patient", split) for split in both(table, group="patient"))


def test_with_fewer_groups_than_folds_each_group_is_a_fold():
    table = with_product(60).with_columns(site=pl.int_range(60) % 3)
    assert [len(split.test) for split in cross_validation(typed(table, group="site"))] == [20, 20, 20]


@pytest.mark.parametrize("group", [None, "shop"])
@pytest.mark.parametrize("shops", [10, 900])
def test_tests_come_strictly_later(group, shops):
    rng = np.random.default_rng(0)
    table = with_product(1_000).with_columns(day=rng.integers(0, 50, 1_000), shop=rng.integers(0, shops, 1_000))
    splits = both(table, time="day", group=group)
    assert len(splits) == 6
    for split in splits:
        assert table["day"].gather(split.train).max() < table["day"].gather(split.test).min()
        assert min(map(len, split)) > 30
        assert group is None or not shared(table, "shop", split)


@pytest.mark.parametrize(("copies", "options"), [(1, {}), (4, {}), (1, {"group": "id"})])
def test_copies_are_never_on_both_sides_even_under_another_id(copies, options):
    rows = with_product(200)
    table = pl.concat([rows] + [rows.head(80 if copies == 1 else 200)] * copies)
    table = table.sample(fraction=1, shuffle=True, seed=0).with_row_index("id")
    assert not any(shared(table, "x0", split) for split in both(table, **options))


def test_a_row_without_a_time_is_on_neither_side():
    table = with_product(100).with_columns(day=pl.when(pl.int_range(100) % 3 > 0).then(pl.int_range(100)))
    assert not any(table["day"].gather(side).has_nulls() for split in both(table, time="day") for side in split)


def test_rows_that_recur_by_chance_are_no_copies():
    table = with_product(2_000).with_columns(pl.exclude("y").round())
    assert table.drop("y").n_unique() < 1_000
    assert repeated_rows(typed(table)) is None


def test_a_splitter_gets_the_groups_and_the_order_in_time():
    table = patients().with_columns(day=np.random.default_rng(0).permutation(300))
    assert not any(shared(table, "patient", s) for s in cross_validation(typed(table, group="patient"), GroupKFold(3)))
    for train, test in cross_validation(typed(table, time="day"), TimeSeriesSplit(3)):
        assert table["day"].gather(train).max() < table["day"].gather(test).min()


@pytest.mark.parametrize(
    ("cv", "options", "message"),
    [
        (1, {}, "at least 2 folds"),
        ("five", {}, "number of folds"),
        ([([0, 1, 2], [2, 3])], {}, "row 2 on both sides"),
        ([([0, 1], [999])], {}, "row positions"),
        (GroupKFold(), {}, "GroupKFold cannot split"),
        (5, {"group": "same"}, "only one group"),
        (5, {"time": "same"}, "no later rows"),
    ],
)
def test_an_impossible_split_is_refused(cv, options, message):
    with pytest.raises(fs.FeatsmithError, match=message):
        cross_validation(typed(with_product(30).with_columns(same=7), **options), cv)
