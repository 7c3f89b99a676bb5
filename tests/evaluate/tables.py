"""Small simulated tables whose truth is known."""

import numpy as np
import polars as pl

from featsmith.learn.training import training_table


def noise(rows, columns, seed=0):
    return pl.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns)), [f"x{n}" for n in range(columns)])


def with_product(rows=400, seed=0):
    """y depends on x0 * x1, which a linear model cannot see, and on x2. x3 is noise."""
    table = noise(rows, 4, seed)
    return table.with_columns(y=table["x0"] * table["x1"] + table["x2"] + noise(rows, 1, seed + 1)["x0"] / 2)


def rare_class(rows, seed=0):
    """About a tenth of the rows are "bad", and the true chance of that is logistic in x0."""
    table = noise(rows, 3, seed)
    bad = np.random.default_rng(seed + 1).random(rows) < 1 / (1 + np.exp(2.5 - table["x0"].to_numpy()))
    return table.with_columns(y=pl.Series(np.where(bad, "bad", "fine")))


def patients(count=150, visits=2, seed=0):
    """The label is constant for a patient and has nothing to do with their ward, which only they are in."""
    rng = np.random.default_rng(seed)
    each = pl.DataFrame({"patient": range(count), "weight": rng.normal(size=count), "y": rng.integers(0, 2, count)})
    table = pl.concat([each] * visits).with_columns(ward=pl.format("ward {}", "patient"))
    return table.with_columns(pulse=rng.normal(size=table.height))


def typed(table, **options):
    return training_table(table, "y", **options)
