import subprocess
import sys
from datetime import datetime

import polars as pl
import pytest

from featsmith.table.convert import convert_frame
from featsmith.table.infer import infer_fields
from featsmith.table.novelty import MOST_LEVELS, Lookout, Seen, summarise
from featsmith.table.schema import Variable

TRAINING = pl.DataFrame(
    {
        "n": [10.0, 20.0, None, 15.0],
        "city": ["a", "b", "a", "a"],
        "size": pl.Series(["S", "S", "L", "L"], dtype=pl.Enum(["S", "L"])),
        "failed": [0, 1, 0, 0],
        "at": [datetime(2024, 1, day) for day in (1, 2, 3, 4)],
    }
)


def novelties(table, fields, seen):
    """A lazy frame's rows are shown one at a time, and backwards."""
    lookout = Lookout(fields, seen)
    batches = [table] if isinstance(table, pl.DataFrame) else table.collect().iter_slices(1)
    for row, batch in reversed(list(enumerate(batches))):
        lookout.add(batch, row)
    return lookout.findings()


def learn(frame):
    fields = infer_fields(frame.lazy().collect())
    inputs = [Variable(f"x{index}", field) for index, field in enumerate(fields)]
    return fields, summarise(convert_frame(frame, inputs), inputs)


@pytest.mark.parametrize("as_given", [pl.DataFrame.clone, pl.DataFrame.lazy])
def test_what_is_new(as_given):
    fields, seen = learn(as_given(TRAINING))
    assert seen[:2] == (Seen("n", 0.25, 10, 20), Seen("city", levels=("a", "b")))
    assert novelties(as_given(TRAINING), fields, seen) == []
    new = pl.DataFrame(
        {
            "n": [29.0, 500.0, None],
            "city": ["z", "z", None],
            "size": ["S", "XL", "L"],
            "failed": [2, 0, 1],
            "at": ["1970-01-01", "2024-01-05", "2024-01-02"],
        }
    )
    assert list(map(str, novelties(as_given(new), fields, seen))) == [
        "n: 1 row has a value far outside the training range of 10 to 20, such as 500.",
        "city: 2 rows have a level unseen in training, such as 'z'.",
        "city: 1 row has no value, though every training row had one.",
        "size: 1 row has a level unseen in training, such as 'XL'.",
        "failed: 1 row has a value far outside the training range of 0 to 1, such as 2.",
        "at: 1 row has a value far outside the training range of 2024-01-01 to 2024-01-04, such as 1970-01-01.",
    ]


def test_many_more_gaps_are_new():
    (novelty,) = novelties(pl.DataFrame({"n": [None] * 30 + [10] * 10}), *learn(TRAINING.select("n")))
    assert str(novelty) == "n: 30 rows have no value: 75%, against 25% in training."


def test_ids_are_not_listed():
    fields, seen = learn(pl.DataFrame({"id": [f"u{n}" for n in range(MOST_LEVELS + 1)]}))
    assert seen == (Seen("id"),)
    assert novelties(pl.DataFrame({"id": ["new"]}), fields, seen) == []


def test_records_and_recipe_files_need_no_frame_library():
    script = (
        "import sys, featsmith.table.novelty, featsmith.table.values; print({'polars', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
