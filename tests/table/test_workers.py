import polars as pl
import pytest

from featsmith.table.workers import LONG, blocks, each


def test_results_keep_their_order_when_calls_nest():
    assert each(lambda row: each(lambda column: row * column, range(5), LONG), range(9), LONG) == [
        [row * column for column in range(5)] for row in range(9)
    ]


def test_the_first_items_error_is_the_one_raised():
    with pytest.raises(ValueError, match="'b'"):
        each(int, ["1", "b", "c", "d"], LONG)


def test_it_may_be_called_from_polars_own_threads():
    def doubled(batch):
        return each(lambda column: column.to_frame().select(pl.all() * 2).to_series(), [batch] * 4, LONG)[0]

    query = pl.LazyFrame({"x": range(300_000)}).select(pl.col("x").map_batches(doubled, pl.Int64, is_elementwise=True))
    assert query.sum().collect(engine="streaming").item() == 300_000 * 299_999


@pytest.mark.parametrize("rows", [0, 1, LONG, 1_000_003])
def test_blocks_cover_each_row_once(rows):
    edges = [0, *(block.stop for block in blocks(rows))]
    assert [block.start for block in blocks(rows)] == edges[:-1] and edges[-1] == rows
