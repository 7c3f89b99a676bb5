import numpy as np
import polars as pl
import pytest

import featsmith as fs
from featsmith.table.dictionary import encode
from featsmith.table.workers import LONG


@pytest.mark.parametrize("distinct", [1, 300, 9_000])
@pytest.mark.parametrize("odd", [["", "a" * 40, "a" * 39 + "b"], [None]])
def test_codes_spell_the_column(distinct, odd):
    drawn = pl.Series(np.random.default_rng(0).integers(0, distinct, 2 * LONG)).cast(pl.String)
    column = pl.concat([drawn, pl.Series(odd, dtype=pl.String)])
    codes, levels = encode(column)
    assert levels.gather(codes).equals(column)
    assert levels.n_unique() == len(levels) and not levels[:-1].has_nulls()


def test_ids_are_left_to_polars():
    assert encode(pl.int_range(2 * LONG, eager=True).cast(pl.String)) is None


@pytest.mark.parametrize("spellings", [["a", "b", None], ["a", " a", "3.0", "3", "", None]])
def test_a_long_column_is_read_and_counted_as_a_short_one(spellings):
    short, copies = pl.DataFrame({"c": spellings}), LONG // 2
    recipe = fs.Recipe([fs.CountEncode("c", keep=True)])
    expected = recipe.fit_transform(short).with_columns(pl.col("c_count") * copies)
    assert recipe.fit_transform(pl.concat([short] * copies)).equals(pl.concat([expected] * copies))
