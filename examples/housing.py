"""House values by ridge regression: counts against ratios, and continuous against binned inputs.

The districts are simulated, unless you name a file with the columns of the California housing table.
"""

import sys

import numpy as np
import polars as pl
from sklearn.linear_model import Ridge

import featsmith as fs

TARGET = "median_house_value"
COUNTS = ["total_rooms", "population", "households"]


def simulated_districts(rows: int = 4_000) -> pl.DataFrame:
    """Value follows income, room to live in, and the nearness of two cities. A district's size plays no part."""
    random = np.random.default_rng(0)
    households, rooms, people, income = random.lognormal([6, 1.6, 1, 1.3], [0.7, 0.2, 0.2, 0.4], (rows, 4)).T
    latitude = random.uniform(32.5, 42, rows)
    near_a_city = sum(np.exp(-(((latitude - city) / 0.7) ** 2)) for city in (34, 37.7))
    value = 30 * income + 12 * rooms - 25 * people + 90 * near_a_city + random.normal(80, 30, rows)
    counts = np.round([households * rooms, households * people, households])
    columns = {"latitude": latitude, "median_income": income, **dict(zip(COUNTS, counts, strict=True))}
    return pl.DataFrame(columns | {TARGET: 1_000 * value})


districts = fs.read(sys.argv[1]) if len(sys.argv) > 1 else simulated_districts()
districts = districts.select("latitude", "median_income", *COUNTS, TARGET)

ratios = [fs.Ratio(["total_rooms", "population"], over="households"), fs.Drop(COUNTS)]
recipes = {
    "ratios": fs.Recipe([*ratios, fs.Scale()]),
    "binned income": fs.Recipe([fs.Bin("median_income", bins=4), fs.OneHot(), fs.Scale()]),
    "binned latitude": fs.Recipe([fs.Bin("latitude", edges=np.arange(32, 43)), fs.OneHot(), fs.Scale()]),
}
# The baseline has the counts, and every input continuous.
print(fs.compare(recipes, districts, TARGET, model=Ridge()))

model = fs.Workflow(recipes["binned latitude"], Ridge()).fit(districts, TARGET)
print("\nWhat each bin of latitude adds to the value:")
for name, weight in zip(model.recipe_.get_feature_names_out(), model.model_.coef_, strict=True):
    if name.startswith("latitude"):
        print(f"  {name:<20}{weight:>+9,.0f}")
