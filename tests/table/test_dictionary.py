import numpy as np
import polars as pl
import pytest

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
