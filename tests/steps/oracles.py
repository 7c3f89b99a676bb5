"""Clean tables, and the comparison with an oracle's numbers."""

import numpy as np
import polars as pl


def numbers(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {"normal": rng.normal(1, 3, rows), "skewed": rng.lognormal(1, 1, rows), "negative": -rng.gamma(2, 5, rows)}
    )


def levels(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    cities = rng.choice(["Oslo", "Bergen", "Alta", "Moss"], rows, p=[0.6, 0.3, 0.07, 0.03])
    return pl.DataFrame({"city": cities, "pay": rng.choice(["card", "cash"], rows, p=[0.7, 0.3])})


def with_gaps(table, seed=0):
    rng = np.random.default_rng(seed)
    return table.select(pl.when(pl.Series(rng.random(table.height) > 0.15)).then(n).alias(n) for n in table.columns)


def one(step, values, new=None, y=None):
    """The first feature of a column x, for its training rows or for `new` ones."""
    table = pl.DataFrame({"x": values}, strict=False)
    if new is None:
        return step.fit_transform(table, y).to_series().to_list()
    return step.fit(table, y).transform(pl.DataFrame({"x": new}, strict=False)).to_series().to_list()


def assert_same(features, expected, tolerance=1e-9):
    found = features.select(pl.all().to_physical().cast(pl.Float64)).to_numpy()
    np.testing.assert_allclose(found, np.asarray(expected, float), rtol=tolerance, atol=tolerance)
