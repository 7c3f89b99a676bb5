"""Small tables with known faults."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

# Markup that a page, a script block, an attribute, a template or Plotly would act on.
HOSTILE = [
    "</script><script>alert(1)</script>",
    '"><img src=x onerror=alert(2)>',
    '<a href="x">link</a>',
    '"; DROP TABLE x --',
    "%{x} {{ 7*7 }} &lt;",
]
AWKWARD = {
    "huge": [1e308, -1e308, 0, 1e300] * 10,
    "tiny": [1e-320, 2e-320, 0, 5e-324] * 10,
    "offset": 1e9 + np.arange(40) / 1e6,
    "infinite": [np.inf, 1, np.nan, 2] * 10,
    "empty": [None] * 40,
    "lone": [None] * 39 + [3.0],
    "flags": [True, None, False, True] * 10,
    "ages": [date(1, 1, 1), date(9999, 12, 31), None, date(2020, 1, 1)] * 10,
    "lists": [[1], [2, 3], None, []] * 10,
    "ranked": pl.Series(["low", "high", None, "low"] * 10, dtype=pl.Enum(["low", "unused", "high"])),
    "y": [0.5, None, 1.5, 2.5, 7] * 8,
}


def messy(rows=600):
    """One column for each finding. `churn` follows `age` and `plan`, and `refund` gives it away."""
    rng = np.random.default_rng(0)
    age, plan = rng.normal(40, 10, rows), rng.choice(["basic", "plus", "pro"], rows)
    churn = (age - 40) / 10 + (plan == "pro") + rng.normal(0, 1, rows) > 2
    words = ["late", "bill", "slow", "thanks", "router", "cancel", "price", "help", "moving", "again"]
    return pl.DataFrame(
        {
            "customer": [f"c{rng.integers(1 << 40):x}" for _ in range(rows)],
            "age": age,
            "age_months": age * 12 + rng.normal(0, 1, rows),
            "plan": plan,
            "town": rng.choice([f"town {letter}{other}" for letter in "abcdef" for other in "uvwxyz"], rows),
            "spend": rng.lognormal(3, 2, rows),
            "delay": np.r_[rng.normal(0, 1, rows - 20), [-6, 6] * 10],
            "score": np.where(rng.random(rows) < 0.2, np.nan, rng.random(rows)),
            "survey": np.where(rng.random(rows) < 0.8, np.nan, rng.random(rows)),
            "country": ["NL"] * rows,
            "joined": [datetime(2024, 1, 1) + timedelta(hours=int(hour)) for hour in rng.integers(0, 9_000, rows)],
            "address": [f"10.{a}.{b}.7" for a, b in rng.integers(0, 3, (rows, 2))],
            "note": [" ".join(rng.choice(words, rng.integers(5, 9))) for _ in range(rows)],
            "refund": np.where(churn, "paid", "none due"),
            "churn": np.where(churn, "yes", "no"),
        }
    )


def hostile(rows=300):
    """Names, levels and classes that are all markup. The last column is the target."""
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2, rows))
    classes = np.array(HOSTILE[:3])[np.digitize(first + rng.normal(0, 1, rows), [-0.5, 0.5])]
    gapped = np.where(rng.random(rows) < 0.1, np.nan, second)
    values = [first, gapped, rng.choice(HOSTILE, rows), rng.lognormal(0, 2, rows), classes]
    return pl.DataFrame(dict(zip(HOSTILE, values, strict=True)))
