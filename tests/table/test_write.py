import csv
import os
import subprocess
import sys
from datetime import datetime, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from featsmith.errors import FeatsmithError
from featsmith.table.atomic import replacing
from featsmith.table.read import read
from featsmith.table.write import write

TABLE = pl.DataFrame({"x": [-1.5, None], "level": ["a,b", "é"], "at": [datetime(2025, 1, 2, 3, 4, 5), None]})


@pytest.mark.parametrize(
    "name", ["a.csv", "a.CSV", "a.tsv", "a.csv.gz", "a.parquet", "a.arrow", "a.jsonl", "a.jsonl.gz"]
)
def test_round_trip(tmp_path, name):
    write(TABLE.lazy(), tmp_path / name)
    assert_frame_equal(read(tmp_path / name), TABLE)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_text_never_becomes_a_formula(tmp_path, dtype):
    formulas, harmless = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"], ["-5", "+1.5", "-", "a=b"]
    write(pl.DataFrame({"=cmd": pl.Series(formulas + harmless, dtype=dtype)}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as stream:
        assert [cell for (cell,) in csv.reader(stream)] == ["'" + text for text in ["=cmd", *formulas]] + harmless


def test_csv_spells_out_what_it_cannot_hold(tmp_path):
    write(pl.DataFrame({"list": [[1, 2]], "span": [timedelta(minutes=1)]}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == 'list,span\n"[1, 2]",60.0\n'


@pytest.mark.parametrize("failure", [FeatsmithError, KeyboardInterrupt])
def test_a_failure_leaves_the_earlier_output(tmp_path, failure):
    def fail(batch):
        raise failure("stopped")

    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(failure):
        write(TABLE.lazy().select(pl.col("x").map_batches(fail, pl.Float64)), tmp_path / "out.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_write_that_runs_out_of_room_leaves_nothing(tmp_path):
    script = """
import resource, numpy as np, polars as pl
from featsmith.table.write import write, FeatsmithError
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
for name in ("a.csv", "a.csv.gz", "a.parquet", "a.arrow", "a.jsonl"):
    try:
        write(pl.DataFrame({"x": np.arange(500) ** 0.5}), name)
    except FeatsmithError as error:
        print(error)
"""
    done = subprocess.run(
        [sys.executable, "-B", "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout.count("Cannot write") == 5
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "message"), [("out.txt", r"\.parquet"), ("absent/out.csv", "Cannot write")])
def test_refusals(tmp_path, name, message):
    with pytest.raises(FeatsmithError, match=message):
        write(TABLE, tmp_path / name)


def test_the_home_folder_is_spelt_as_for_reading(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write(TABLE, "~/rows.csv")
    assert read("~/rows.csv").columns == TABLE.columns


def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "rows.csv").touch(0o600)
    write(TABLE, tmp_path / "rows.csv")
    assert (tmp_path / "rows.csv").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(tmp_path / "rows.csv")
    with pytest.raises(FeatsmithError, match="pipe"):
        write(TABLE, tmp_path / "rows.csv")
    assert (tmp_path / "rows.csv").is_fifo()


def test_a_writer_that_outlives_its_interruption_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "out.csv") as temporary:
        raise KeyboardInterrupt
    with pytest.raises(FileNotFoundError):
        pl.LazyFrame({"n": [1]}).sink_csv(temporary)
    assert not list(tmp_path.iterdir())
