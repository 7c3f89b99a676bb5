"""Long columns take other routes than short ones, and lazy frames run in batches. All give the same."""

from typing import get_args

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from featsmith.backends.polars.transform import FrameTransform
from featsmith.formula.functions import clip, coalesce, is_in, lookup, weighted_sum, where
from featsmith.formula.nodes import Column, Constant, call
from featsmith.formula.operations import DatePart
from featsmith.table.schema import Field
from featsmith.table.workers import LONG
from tests.backends.programs import FIELDS, Formulas, hard_rows, program_of

pytestmark = pytest.mark.filterwarnings("error")


def run(fields, formulas, frame):
    return FrameTransform(program_of(fields, formulas))(frame)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rows", [5_000, LONG + 1])
def test_a_row_gets_the_same_in_a_frame_of_any_length(seed, rows):
    draw, short = Formulas(seed), hard_rows(90)
    formulas = {f"formula_{index}": draw.any(1 + index % 4) for index in range(60)}
    copies = np.arange(rows) % short.height
    long = short[copies]
    assert_frame_equal(run(FIELDS, formulas, long), run(FIELDS, formulas, short)[copies], rel_tol=1e-12, abs_tol=0)
    assert_frame_equal(long, short[copies])


@pytest.mark.parametrize("rows", [0, 1, 90])
def test_a_lazy_frame_gets_what_an_eager_one_does(rows):
    draw = Formulas(9)
    formulas = {f"formula_{index}": draw.any(1 + index % 4) for index in range(80)}
    expected = run(FIELDS, formulas, hard_rows(90)).head(rows)
    lazy = run(FIELDS, formulas, hard_rows(90).head(rows).lazy())
    assert lazy.collect_schema() == expected.schema
    assert_frame_equal(lazy.collect(engine="streaming"), expected)
    assert_frame_equal(run(FIELDS, formulas, hard_rows(90).head(rows)), expected)


@pytest.mark.parametrize("lazy", [False, True])
def test_a_formula_of_constants_fills_the_column(lazy):
    frame = pl.DataFrame({"a": [1.0, 2.0]})
    formulas = {"seven": Constant(3.0) + 4, "word": Constant("w"), "yes": Constant(2.0) > 1, "none": Constant(1.0) / 0}
    assert run(FIELDS[:1], formulas, frame.lazy() if lazy else frame).lazy().collect().rows() == [(7, "w", 1, None)] * 2


def test_a_value_that_is_used_twice_is_not_overwritten():
    a = np.linspace(-3, 3, LONG)
    doubled = Column("a") * 2
    formulas = {"shifted": Column("a") + 1, "excess": doubled - clip(doubled, -1, 1), "square": Column("shifted") ** 2}
    found = run(FIELDS[:1], formulas, pl.DataFrame({"a": a}))
    np.testing.assert_array_equal(found.to_numpy().T, [a + 1, 2 * a - np.clip(2 * a, -1, 1), (a + 1) ** 2])


def test_sums_of_the_same_columns_keep_the_rule_for_missing_and_infinite_values():
    both = [Column("a"), Column("b")]
    formulas = {"first": weighted_sum(both, [2.0, 0.0], 1), "second": weighted_sum(both, [1e308, 1.0])}
    found = run(FIELDS[:2], formulas, pl.DataFrame({"a": [1.0, 3.0, 1.0], "b": [5.0, 5.0, None]}))
    assert found.rows() == [(3.0, 1e308), (7.0, None), (None, None)]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, "enum"])
@pytest.mark.parametrize("levels", [255, 256, 70_000])
def test_strings_are_found_however_they_are_held(dtype, levels):
    names = [f"level {number}" for number in range(levels)]
    column = pl.Series("level", [*names[::-1], None, *names[:5]], pl.Enum(names) if dtype == "enum" else dtype)
    level, listed = Column("level"), names[1::2]
    formulas = {
        "filled": coalesce(level, "gap"),
        "number": lookup([level], [[*listed, None]], [*range(len(listed)), -2.0], -1.0),
        "later": coalesce(Column("filled"), "never"),
        "one": is_in(Column("filled"), ["gap"]),
    }
    numbers = {name: float(number) for number, name in enumerate(listed)} | {None: -2.0}
    expected = [(v or "gap", numbers.get(v, -1.0), v or "gap", int(v is None)) for v in column]
    assert run(FIELDS[3:], formulas, column.to_frame()).rows() == expected


@pytest.mark.parametrize("distinct", [5, 40, 3_000])
def test_a_joint_key_is_found_in_dense_and_sparse_tables(distinct):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({name: rng.integers(0, distinct, 6_000) for name in ("a", "b", "level")})
    frame = frame.with_columns(pl.col("a") / 4, pl.col("b").replace(0, None) * 1.0, pl.col("level").cast(pl.String))
    table = frame.head(3_000).unique(maintain_order=True).sample(fraction=0.5, seed=0)
    formula = lookup(list(map(Column, frame.columns)), table.get_columns(), np.arange(float(table.height)), -1.0)
    place = {row: float(number) for number, row in enumerate(table.rows())}
    found = run([*FIELDS[:2], FIELDS[3]], {"place": formula}, frame)
    assert found["place"].to_list() == [place.get(row, -1.0) for row in frame.rows()]


def test_sine_and_cosine_by_the_half_angle_are_as_accurate_as_numpys():
    angles = np.concatenate([np.linspace(-50, 50, 10_001), np.pi / 2 * np.arange(-8, 9), [1e-300, 1e15]])
    found = run(FIELDS[:1], {op: call(op, Column("a")) for op in ("sin", "cos")}, pl.DataFrame({"a": angles}))
    np.testing.assert_allclose(found.to_numpy().T, [np.sin(angles), np.cos(angles)], rtol=0, atol=1e-15)
    assert np.abs(found.to_numpy()).max() <= 1


@pytest.mark.parametrize(("first", "last"), [(-1e15, 2e15), (-6.2e16, 2.5e17)], ids=["by day", "row by row"])
def test_the_calendar_equals_that_of_polars(first, last):
    micros = pl.Series("t", np.random.default_rng(0).integers(first, last, 80_000)).scatter([3, 9], None)
    frame, t = micros.cast(pl.Datetime("us")).to_frame(), pl.col("t")
    parts = {part: call("date_part", Column("t"), part=part) for part in get_args(DatePart)}
    expected = {p: getattr(t.dt, "ordinal_day" if p == "day_of_year" else p)() - int(p == "weekday") for p in parts}
    assert_frame_equal(run([Field("t", "time")], parts, frame), frame.select(**expected).cast(pl.Float64))

    frame = frame.select(t.dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo"))
    zones = ["America/New_York", "Australia/Lord_Howe", "Pacific/Apia", "UTC"]
    clocks = {zone: call("wall_clock", Column("t"), zone=zone) for zone in zones}
    expected = frame.select(t.dt.convert_time_zone(zone).dt.replace_time_zone(None).alias(zone) for zone in zones)
    assert_frame_equal(run([Field("t", "time", timezone="Asia/Tokyo")], clocks, frame), expected)


def test_many_formulas_of_one_shape_give_what_each_gives_alone():
    rng, frame = np.random.default_rng(0), hard_rows(90)
    a, b, yes = map(Column, ("a", "b", "yes"))
    shapes = [
        lambda x, c: (x - c) / (c + 1),
        lambda x, c: clip(x * x, -abs(c), abs(c)),
        lambda x, c: coalesce((x < c) | yes, 0),
        lambda x, c: coalesce(yes, float(c > 0)),
        lambda x, c: where(call("is_missing", x), c if c else None, x),
    ]
    formulas = {
        f"f{kind}_{index}": shape([a, b, yes][index % 3], float(rng.integers(-2, 3)))
        for kind, shape in enumerate(shapes)
        for index in range(20)
    }
    second = {f"twice_{name}": Column(name) * 2 for name in formulas}
    together = run(FIELDS, formulas | second, frame)
    for name, formula in formulas.items():
        alone = run(FIELDS, {name: formula, f"twice_{name}": second[f"twice_{name}"]}, frame)
        assert_frame_equal(together[alone.columns], alone, check_exact=True)
