import numpy as np
import polars as pl
import pytest

import featsmith as fs


def test_a_copy_of_a_row_cannot_pass_it_its_label():
    random = np.random.default_rng(0)
    once = pl.DataFrame({"key": [f"k{i}" for i in range(500)], "x": random.integers(0, 9, 500)})
    twice, y = pl.concat([once, once]), np.tile(random.normal(size=500), 2)

    def correlation(*first):
        encoded = fs.Recipe([*first, fs.TargetEncode("key")]).fit_transform(twice, y)["key"]
        return np.corrcoef(encoded, y)[0, 1]

    assert correlation() > 0.7
    assert abs(correlation(fs.GroupRepeats())) < 0.15


def test_it_must_come_before_the_encodings():
    table = pl.DataFrame({"a": list("abab"), "b": list("xxyy")})
    with pytest.raises(fs.FeatsmithError, match="before"):
        fs.Recipe([fs.TargetEncode("a"), fs.GroupRepeats("b")]).fit(table, [0, 1, 1, 0])
