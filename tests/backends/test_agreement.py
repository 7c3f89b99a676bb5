"""Every back end gives what Polars gives."""

from datetime import UTC, datetime, timedelta
from itertools import product
from typing import get_args

import polars as pl
import pytest

from featsmith.formula.functions import coalesce, where
from featsmith.formula.nodes import Column, call
from featsmith.formula.operations import OPERATIONS, DatePart
from featsmith.table.schema import Field
from tests.backends.engines import assert_agrees
from tests.backends.programs import EXTREMES, FIELDS, NUMBERS, Formulas, hard_rows, merged, program_of
from tests.steps.cases import CASES, new_rows


def test_every_step_that_the_engine_claims(engine):
    programs = [(name, case.fitted().fitted_.program) for name, case in CASES.items()]
    claimed = [(name, program) for name, program in programs if engine.claims(program)]
    assert len(claimed) > 0.8 * len(programs)
    most, together = None, 20
    if engine.name == "spark":
        # It plans slowly, so it gets each step's default options, and the first two features of each case.
        claimed, most, together = [(name, program) for name, program in claimed if "=" not in name], 2, 35
    for start in range(0, len(claimed), together):
        assert_agrees(engine, merged(dict(claimed[start : start + together]), most), new_rows(), rounding=1e-12)


def test_every_numeric_operation_on_every_pair_of_hard_numbers(engine):
    formulas = {
        name: call(name, *map(Column, "ab"[: len(operation.takes)]))
        for name, operation in OPERATIONS.items()
        if set(operation.takes) == {"number"} and not (operation.params or operation.kernel)
    }
    values = [*NUMBERS, *EXTREMES, 1e-12, 0.07, 0.93, 1 - 1e-15, 709.0, -740.0]
    frame = pl.DataFrame(list(product(values, values)), dict.fromkeys("ab", pl.Float64), orient="row")
    assert_agrees(engine, program_of(FIELDS[:2], formulas), frame)


def test_random_formulas(engine):
    for seed in range(1 if engine.name == "spark" else 4):
        formulas = Formulas(seed)
        drawn = {
            f"formula_{seed}_{index}": formulas.any(1 + index % 4)
            for index in range(30 if engine.name == "spark" else 60)
        }
        assert_agrees(engine, program_of(FIELDS, drawn), hard_rows(90))


def test_times_whatever_the_sessions_zone(engine):
    zone = "UTC" if engine.name == "sqlite" else "America/New_York"
    starts = [
        "1969-12-28",
        "2020-12-27",
        "2024-02-27",
        "2024-12-28",
        "2025-03-08",
        "2025-04-04",
        "2025-09-26",
        "2025-11-01",
    ]
    step = timedelta(hours=3, minutes=29, seconds=59, microseconds=999_900)
    walls = [datetime.fromisoformat(start) + step * n for start in starts for n in range(50)]
    # One that New York's clocks skip, and one that they show twice.
    walls += [datetime(2025, 3, 9, 2, 30), datetime(2025, 11, 2, 1, 30), None]
    frame = pl.DataFrame({"wall": walls, "local": walls, "instant": [w and w.replace(tzinfo=UTC) for w in walls]})
    fields = [Field("wall", "time"), Field("local", "time", timezone=zone), Field("instant", "time", timezone=zone)]
    wall, local, instant = (Column(field.name) for field in fields)
    formulas = {"clock": call("wall_clock", instant, zone=zone), "local_clock": call("wall_clock", local, zone=zone)}
    for source, part in product(("wall", "clock"), get_args(DatePart)):
        formulas[f"{source}_{part}"] = call("date_part", Column(source), part=part)
    formulas |= {f"{time.id}_seconds": call("epoch_seconds", time) for time in (wall, local, instant)}
    formulas["chosen"] = coalesce(where(Column("wall_hour") > 5, wall, None), Column("clock"))
    formulas["unknown"] = call("is_missing", instant)
    assert_agrees(engine, program_of(fields, formulas, [*formulas, "wall", "instant"]), frame)


SPELLINGS = [
    (Field("number_text", "number"), ["3.5", " 4 ", "1e3", "", "NA", "?", "nan"]),
    (Field("number_whole", "number"), [1, 2**60, -3]),
    (Field("number_comma", "number", decimal=","), ["1.234,5", "12,5", "1.234", "2.5", "7"]),
    (Field("number_sentinel", "number", missing=("-999", "Unknown")), ["-999", "Unknown", "5"]),
    (Field("number_tolerant", "number", invalid="missing"), ["late", "5"]),
    (Field("flag_counted", "flag", from_numbers=True), [0, 1, 2]),
    (Field("flag_text", "flag"), ["Yes", "no", "TRUE", "0", "n/a"]),
    (Field("flag_float", "flag"), [1.0, 0.0, float("nan")]),
    (Field("level_text", "category"), [" a\t", "", "3.0", "-3.0", "v1.0", "NA", "3.50", "b\u00a0"]),
    (Field("level_float", "category"), [3.0, -2.5, 12345678.0, 0.1, float("nan"), float("inf")]),
    (Field("level_whole", "category", digits=5), [501, 90210, 2**60]),
    (Field("level_marked", "category", missing=("n.k.",)), ["n.k.", "a"]),
    (Field("level_ordered", "ordered", levels=("S", "M")), ["M", "XL", " S"]),
    (Field("time_iso", "time"), ["2025-03-29", "2025-03-29T09:00:00+01:00", "2025-03-31 09:00-02:30", "NA", ""]),
    (Field("time_utc", "time", timezone="UTC"), ["2025-03-29T09:00+01:00", "2025-03-29T09:00:00.25Z", "2025-03-29"]),
    (Field("time_date", "time", date_format="%d/%m/%Y"), [datetime(2025, 2, 3).date()]),
    (Field("time_unix", "time", timezone="UTC", date_format="unix seconds"), [1_700_000_000, 0]),
    (Field("time_sheet", "time", date_format="spreadsheet days"), [45_000.75]),
]
LOCAL_DATES = [
    (Field("day_first", "time", date_format="%d/%m/%Y"), ["03/02/2025", "3.2.2025 9:05:00", "2025-02-03"]),
    (Field("month_first", "time", timezone="Asia/Tokyo", date_format="%m/%d/%Y %H:%M"), ["03/02/2025 23:10"]),
    (Field("compact", "time", date_format="%Y%m%dT%H%M%S"), ["20141013T010203"]),
    (Field("compact_whole", "time", date_format="%Y%m%d"), [20141013]),
]


def test_columns_are_read_as_at_fit(engine):
    spellings = SPELLINGS + LOCAL_DATES * (engine.name != "sqlite")
    frame = pl.DataFrame({field.name: values + [None] * (9 - len(values)) for field, values in spellings})
    with pytest.warns(match="number_tolerant"):
        assert_agrees(engine, program_of([field for field, _ in spellings], {}), frame)
