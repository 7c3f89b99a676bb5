"""A table of insurance claims in any shape. Unlike the step benchmark's, it has gaps, ties, integers and long tails."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

TARGET = "fraud"


class Shape(NamedTuple):
    rows: int
    # Of each kind.
    columns: int
    levels: int


def _with_gaps(values, random):
    return pl.Series(values).scatter(np.flatnonzero(random.random(len(values)) < 0.04), None).rechunk()


def _popular(random, rows, levels):
    """Positions with a long tail, as shops and words have."""
    return (levels ** random.random(rows)).astype(int) - 1


def _number(random, shape, index):
    values = [
        lambda: random.lognormal(6, 1.1, shape.rows).round(2) + 0.01,
        lambda: 1 + random.poisson(3, shape.rows),
        lambda: random.uniform(18, 80, shape.rows).astype(np.float32),
    ][index % 3]()
    return _with_gaps(values, random)


def _category(random, shape, index):
    levels = [shape.levels, 7, max(shape.levels // 4, 2)][index % 3]
    names = pl.Series([f"Garage no. {level}" for level in range(levels)])
    return _with_gaps(names.gather(_popular(random, shape.rows, levels + 1)), random)


def _time(random, shape, _):
    return _with_gaps(pl.from_epoch(pl.Series(random.integers(1.6e9, 1.7e9, shape.rows))), random)


def _address(random, shape, _):
    hosts = pl.Series([".".join(map(str, parts)) for parts in random.integers(1, 224, (10 * shape.levels, 4))])
    return _with_gaps(hosts.gather(_popular(random, shape.rows, len(hosts))), random)


def _text(random, shape, _):
    letters = np.array(list("etaoinshrdlucm"))
    words = pl.Series(["".join(random.choice(letters, random.integers(2, 9))) for _ in range(10 * shape.levels)])
    parts = [words.gather(_popular(random, shape.rows, len(words))) for _ in range(7)]
    return _with_gaps(pl.select(pl.concat_str(parts, separator=" ")).to_series(), random)


KINDS = {"number": _number, "category": _category, "time": _time, "address": _address, "text": _text}


@lru_cache(maxsize=12)
def _columns(kind, shape, seed):
    random = np.random.default_rng([seed, list(KINDS).index(kind)])
    return [KINDS[kind](random, shape, index).alias(f"{kind}{index}") for index in range(shape.columns)]


def claims(kinds, shape, seed=0):
    """Columns named number0, category0 and so on, and a target that is 1 in a fifth of the rows."""
    amount, visits, *_ = (column.fill_null(1).to_numpy() for column in _columns("number", shape, seed))
    garage = _columns("category", shape, seed)[0].hash().to_numpy() % 5
    risk = np.log(amount / visits) + garage / 2 + np.random.default_rng(seed).logistic(size=shape.rows)
    target = pl.Series(TARGET, risk > np.quantile(risk, 0.8)).cast(pl.Int8)
    return pl.DataFrame([*(column for kind in kinds for column in _columns(kind, shape, seed)), target])
