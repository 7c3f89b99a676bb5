"""A linear model adds up its columns, so it cannot see what only two of them mean together."""

import numpy as np
import polars as pl

import featsmith as fs

random = np.random.default_rng(0)

# The label says whether two numbers differ in sign.
a, b = random.normal(size=(2, 1_000))
xor = pl.DataFrame({"a": a, "b": b, "differ": a * b < 0})
print(fs.compare({"product": fs.Interact()}, xor, "differ", model="linear", metric="accuracy"), end="\n\n")

# Each place is busy at hours of its own.
rush_hours = {"station": (8, 17, 18), "market": (10, 11, 12), "theatre": (19, 20, 22)}
place, hour = random.choice(list(rush_hours), 3_000), random.integers(8, 23, 3_000)
chance = [0.8 if h in rush_hours[p] else 0.15 for p, h in zip(place, hour, strict=True)]
taxis = pl.DataFrame({"place": place, "hour": hour, "busy": random.random(3_000) < chance})

crossed = {"place by hour": fs.Cross(["place", "hour"])}
print(fs.compare(crossed, taxis, "busy", model="linear", metric="roc_auc", kinds={"hour": "category"}))
