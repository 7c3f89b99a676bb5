import numpy as np
import polars as pl
import pytest

from featsmith.evaluate.leaks import find_leaks
from tests.evaluate.tables import noise, patients, typed

pytestmark = pytest.mark.filterwarnings("error")

ROWS = 3_000
RNG = np.random.default_rng(7)
CLASS, NUMBER, JITTER, DRAW = RNG.random(ROWS) < 0.3, RNG.lognormal(3, 1, ROWS), RNG.normal(size=ROWS), RNG.random(ROWS)
CODES = RNG.integers(0, 8, ROWS)
PORTS = np.where(CLASS ^ (DRAW < 0.003), np.array([23, 4444])[CODES % 2], np.array([22, 80, 443, 8080])[CODES % 4])


def found(y, options=None, **columns):
    table = noise(len(y), 2).with_columns(**{name: pl.Series(v) for name, v in columns.items()}, y=pl.Series(y))
    return {leak.columns: leak.kind for leak in find_leaks(typed(table, **options or {}))}


@pytest.mark.parametrize(
    ("y", "column", "kind"),
    [
        (CLASS, np.where(CLASS, "gone", "stayed"), "copy"),
        (CLASS, ~CLASS ^ (DRAW < 0.01), "copy"),
        (CLASS, CLASS + JITTER / 6, "determines"),
        (CLASS, np.where(CLASS, NUMBER, np.nan), "determines"),
        (CLASS, [f"reason {code + 8 * own}" for code, own in zip(CODES, CLASS, strict=True)], "determines"),
        (np.digitize(JITTER, [-1, 0, 1]), JITTER, "determines"),
        (NUMBER, np.where(DRAW < 0.02, np.nan, NUMBER), "copy"),
        (NUMBER, -np.log(NUMBER), "determines"),
        (NUMBER, NUMBER * (1 + JITTER / 30), "determines"),
        (NUMBER, [f"band {band}" for band in (np.log(NUMBER) * 5).astype(int)], "determines"),
        (np.sort(NUMBER), np.arange(ROWS), "row order"),
        (np.sort(CLASS), [f"case-{n}" for n in range(ROWS)], "row order"),
        (NUMBER[np.argsort(np.log(NUMBER) + JITTER)], 1_000 + 7 * np.arange(ROWS), "row order"),
    ],
)
def test_a_column_that_gives_the_target_away_is_named(y, column, kind):
    assert found(y, suspect=column) == {("suspect",): kind}


@pytest.mark.parametrize(
    ("y", "column"),
    [
        (NUMBER, NUMBER * np.exp(JITTER / 5)),
        (CLASS, CLASS + JITTER / 3),
        (CLASS, PORTS),
        (CLASS, PORTS.astype(str)),
        (CLASS, np.arange(ROWS)),
        (CLASS, [f"id {n}" for n in range(ROWS)]),
        (CLASS, np.zeros(ROWS)),
        (DRAW < 0.003, JITTER),
        (DRAW < 0.003, DRAW > 0.999),
        (np.where(DRAW < 0.02, NUMBER, 0), np.where(DRAW > 0.99, NUMBER, 0)),
    ],
)
def test_a_strong_or_useless_column_stays(y, column):
    assert found(y, honest=column) == {}


def test_columns_that_together_equal_the_target_are_named():
    a, b, c = (np.random.default_rng(seed).integers(1, 500, ROWS) for seed in range(3))
    assert found(a + b, a=a, b=b, c=c) == {("a", "b"): "formula"}
    assert found(a + b - c, a=a, b=b, c=c) == {("a", "b", "c"): "formula"}
    assert found(NUMBER * 100, area=a, per_area=(NUMBER * 100 / a).round(4)) == {("area", "per_area"): "formula"}
    assert found(a + b + JITTER, a=a, b=b) == found(a + 2 * b, a=a, b=b, c=c) == {}


def test_the_declared_time_is_not_suspected():
    assert found(np.sort(NUMBER), {"time": "day"}, day=np.arange(ROWS)) == {}


def test_what_is_constant_within_a_group_is_no_leak_once_the_group_is_declared():
    table = patients(count=60, visits=40)
    assert ("ward",) in {leak.columns for leak in find_leaks(typed(table))}
    assert find_leaks(typed(table, group="patient")) == []


def test_a_copy_of_a_very_rare_class_is_found_in_a_large_table():
    y = np.arange(200_000) % 20_000 == 17
    assert found(y, flagged=y) == {("flagged",): "copy"}


@pytest.mark.parametrize("seed", range(5))
def test_noise_in_a_small_wide_table_is_not_suspected(seed):
    table = noise(32, 200, seed).with_columns(y=np.arange(32) % 2)
    assert find_leaks(typed(table)) == []
