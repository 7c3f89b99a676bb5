"""Seeded tables in which one known feature drives the target, among thirty columns of noise."""

import numpy as np
import polars as pl

ROWS = 3_000


def noise(random, rows=ROWS, columns=30):
    numbers = {f"n{i}": random.normal(size=rows) for i in range(columns - 4)}
    levels = {f"k{i}": random.choice(list("abcde"), rows) for i in range(4)}
    return numbers | levels


def xor(random):
    a, b = random.uniform(-1, 1, (2, ROWS))
    return {"a": a, "b": b}, np.sign(a * b)


def ratio(random):
    debt, income = random.uniform(1, 10, (2, ROWS))
    return {"debt": debt, "income": income}, np.where(debt / income > 1.3, 1, -1)


def evening(random):
    hour = random.integers(0, 24, ROWS)
    return {"hour": hour}, np.where((hour >= 16) & (hour < 19), 1, -1)


def cross(random):
    place, shift = random.integers(0, 8, (2, ROWS))
    effects = np.where((np.add.outer(random.permutation(8), random.permutation(8)) % 8) < 4, 1, -1)
    return {"place": [f"p{i}" for i in place], "shift": [f"s{i}" for i in shift]}, effects[place, shift]


def group_mean(random):
    shop = random.integers(0, 300, ROWS)
    level = random.normal(size=300)[shop]
    return {"shop": [f"shop{i}" for i in shop], "price": level + random.normal(size=ROWS)}, level


def ports(random):
    port = random.choice([*random.integers(1, 9_000, 60), *[22, 445, 3389] * 4], ROWS)
    return {"port": port}, np.where(np.isin(port, [22, 445, 3389]), 1, -1)


def subnet(random):
    third, fourth = random.integers(0, 30, ROWS), random.integers(1, 255, ROWS)
    third[random.random(ROWS) < 0.1] = 7
    return {"ip": [f"10.1.{a}.{b}" for a, b in zip(third, fourth, strict=True)]}, np.where(third == 7, 1, -1)


def gaps(random):
    absent = random.random(ROWS) < 0.3
    return {"income": np.where(absent, np.nan, random.normal(size=ROWS))}, np.where(absent, 1, -1)


def word(random):
    words = np.array(["".join(random.choice(list("abcdefghijklmnop"), 6)) for _ in range(300)])
    sentences = random.choice(words, (ROWS, 8))
    present = random.random(ROWS) < 0.3
    sentences[present, random.integers(0, 8, present.sum())] = "refund"
    return {"note": [" ".join(sentence) for sentence in sentences]}, np.where(present, 1, -1)


def table_with(plant, seed=0):
    """The table, and a class that follows the planted effect most of the time."""
    random = np.random.default_rng(seed)
    columns, effect = plant(random)
    label = random.random(ROWS) < 1 / (1 + np.exp(-2 * effect))
    return pl.DataFrame(noise(random) | columns), label
