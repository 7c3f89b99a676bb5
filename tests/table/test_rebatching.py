import polars as pl
import pytest
from polars.testing import assert_frame_equal

import featsmith as fs
from featsmith.learn.training import training_table
from featsmith.table import rebatching

ROWS = pl.LazyFrame({"n": range(1_000), "*": [f"w{n % 7}" for n in range(1_000)], "x": [0.5, None] * 500})


@pytest.mark.parametrize(
    "query",
    [
        lambda rows: rows,
        lambda rows: rows.select("x", "n"),
        lambda rows: rows.select(pl.len()),
        lambda rows: rows.head(130).filter(pl.col("n") % 2 == 0),
        lambda rows: rows.filter(pl.col("n") % 2 == 0).head(130),
        lambda rows: rows.filter(pl.col("n") > 900).select("x"),
        lambda rows: rows.filter(pl.col("n") < 0),
        lambda rows: rows.slice(500, 20),
        lambda rows: rows.tail(3),
        lambda rows: rows.head(0),
        lambda rows: rows.join(rows.select("n", y="x"), "n", maintain_order="left"),
    ],
)
@pytest.mark.parametrize("engine", ["streaming", "in-memory"])
def test_every_query_gets_the_same_rows(query, engine):
    rebatched = rebatching.rebatched(ROWS, 64)
    assert_frame_equal(query(rebatched).collect(engine=engine), query(ROWS).collect())


def test_a_wide_file_is_scanned_in_one_batch_where_polars_would_make_many(tmp_path):
    path, sizes = tmp_path / "wide.csv", []
    levels = [f"some level {row % 9}" for row in range(3_000)]
    pl.DataFrame({f"c{index}": levels for index in range(100)}).write_csv(path)

    def noted(batch):
        sizes.append(len(batch))
        return batch

    fs.scan(path).select(pl.first().map_batches(noted, pl.String, is_elementwise=True)).collect(engine="streaming")
    assert sizes == [3_000]


def test_a_sample_of_a_stream_does_not_hold_on_to_the_other_rows_text(tmp_path):
    notes = pl.select(note=pl.int_range(200_000).cast(pl.String).str.pad_start(40, "x"))
    notes.write_csv(path := tmp_path / "notes.csv")
    table = training_table(fs.scan(path), kinds={"note": "text"})
    sample = table.rows.sample([table.inputs[0].value], 2_000, 0).to_series()
    assert sample.is_in(notes["note"].implode()).sum() == sample.n_unique() == 2_000
    held = sample.to_arrow(compat_level=pl.CompatLevel.newest()).get_total_buffer_size()
    assert held < path.stat().st_size / 10
