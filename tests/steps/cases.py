"""Every step with every choice of its options, and an awkward table to run them on.

The cases come from the registry of steps. A new step gets its defaults and each choice of its `Literal` options
without an entry here; it needs one in `ARGUMENTS` only if it cannot run on its defaults.
"""

import warnings
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from functools import cache
from typing import Literal, get_args, get_origin, get_type_hints

import numpy as np
import polars as pl

import featsmith as fs
from featsmith.learn.step import step_classes
from featsmith.recipe import import_catalogue

import_catalogue()
STEP_CLASSES = {name: step for name, step in step_classes().items() if not name.startswith("custom.")}

ROWS = 150
ODD_NAME = 'a"; DROP TABLE x -- [0]'
SIZES = pl.Enum(["S", "M", "L"])


@cache
def awkward_table(rows=ROWS, seed=0):
    """Gaps, an infinity, a constant, an empty column, twins, and names and levels that need quoting."""
    random = np.random.default_rng(seed)

    def gappy(values, dtype=None):
        return pl.Series(values, dtype=dtype).set(pl.Series(random.random(rows) < 0.08), None)

    def pick(options, shares=None):
        return [options[index] for index in random.choice(len(options), rows, p=shares)]

    signed, words = random.normal(0, 3, rows), ["red", "green", "win", "Cash", "now", "späť", "meeting", "at", "12"]
    return pl.DataFrame(
        {
            "amount": gappy(random.lognormal(3, 1.2, rows)).scatter([1, 2], [np.inf, np.nan]),
            "count": random.poisson(3, rows),
            "signed": signed,
            "twin": signed,
            "hour": gappy(random.integers(0, 24, rows)),
            "lat": random.uniform(40, 42, rows),
            "lon": random.uniform(-75, -73, rows),
            "constant": np.full(rows, 0.1),
            "empty": pl.Series([None] * rows, dtype=pl.Float64),
            ODD_NAME: random.integers(0, 3, rows) * 1.5,
            "member": gappy(random.random(rows) < 0.3),
            "city": gappy(
                pick(["Oslo", "O'Hare", "[0, 5)", "Zürich", "<b>", "=rare"], [0.4, 0.25, 0.15, 0.1, 0.08, 0.02])
            ),
            "size": gappy(pick(["S", "M", "L"]), SIZES),
            "when": gappy([datetime(2024, 1, 1) + timedelta(minutes=int(m)) for m in random.integers(0, 6e5, rows)]),
            "ip": gappy(pick([f"{net}.{host}" for net in ("10.0.0", "8.8.4", "192.168.1") for host in (1, 7, 200)])),
            "note": gappy([" ".join(random.choice(words, random.integers(5, 9))) for _ in range(rows)]),
        }
    )


@cache
def new_rows():
    """Ordinary rows, then one that is all gaps, one of unseen levels, and two far outside the training range."""
    ordinary = awkward_table(ROWS, seed=1).head(8)
    usual = ordinary.row(0, named=True)
    unseen = {"city": "Lima", "ip": "2001:db8::1", "note": "wholly unheard words", "constant": 7.0, "empty": 2.0}
    high = {"amount": 1e12, "count": 10**9, "signed": 1e9, "twin": 1e9, "hour": 24, "when": datetime(2099, 12, 31, 23)}
    low = {"amount": 0.0, "count": -5, "signed": -1e9, "lat": -90.0, "lon": 180.0, "when": datetime(1969, 2, 28)}
    odd = [dict.fromkeys(usual), usual | unseen, usual | high, usual | low]
    return pl.concat([ordinary, pl.DataFrame(odd, ordinary.schema)], rechunk=True)


@cache
def labels(task="binary"):
    """A target for the awkward table that several of its columns bear on."""
    table = awkward_table()
    signal = table["signed"] / 3 + (table["city"] == "Oslo").fill_null(False) + table["count"] / 3
    noisy = signal.to_numpy() + np.random.default_rng(2).normal(0, 0.7, ROWS)
    if task == "regression":
        return pl.Series("y", np.exp(noisy / 2))
    if task == "binary":
        return pl.Series("y", (noisy > 2).astype(int))
    return pl.Series("y", np.array(["low", "mid", "top"])[np.digitize(noisy, [1, 2.5])])


@dataclass(frozen=True, eq=False)
class Case:
    steps: tuple
    task: str = "binary"

    @property
    def y(self):
        return labels(self.task)

    @property
    def changes_rows(self):
        return any(step.changes_rows for step in self.steps)

    def recipe(self, **options):
        return fs.Recipe(list(self.steps), **options)

    @cache  # noqa: B019 - the cases live as long as the tests do
    def fitted(self):
        """Fitted on the awkward table, once. Do not change it."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", fs.FeatsmithWarning)
            return self.recipe().fit(awkward_table(), self.y)


ARGUMENTS = {
    "Cross": {"columns": ["city", "size"]},
    "Cyclical": {"columns": "hour", "period": 24},
    "Derive": {"columns": {"rate": "amount / count", "big": "log1p(rate) * (signed > 0)"}},
    "Drop": {"columns": ["note", "constant"]},
    "DropMissingRows": {"columns": ["amount", "city"]},
    "EmbedText": {"columns": ["note", "city"], "components": 3},
    "GeoDistance": {"columns": ["lat", "lon"], "to": (40.7, -74.0)},
    "GroupStat": {"by": "city", "stats": ["mean", "median", "std", "min", "max", "difference", "ratio"]},
    "Holidays": {"country": "US"},
    "Interact": {"columns": ["amount", "signed", "member", "empty"]},
    "Interval": {"columns": "hour", "low": 22, "high": 6},
    "IsIn": {"columns": "city", "values": ["Oslo", "O'Hare"]},
    "Keep": {"columns": ["amount", "city", "when"]},
    "LumpRare": {"min_share": 0.1},
    "Mrmr": {"k": 3},
    "NeighbourTarget": {"columns": ["lat", "signed", "amount"]},
    "Pca": {"columns": ["amount", "signed", "lat", "constant"]},
    "Ratio": {"over": "count"},
    "Rfe": {"model": "linear", "step": 4},
    "SelectBest": {"k": 4},
}
# Where one choice of an option needs other arguments.
_FOR_CHOICE = {
    ("Power", "box-cox"): {"columns": ["amount", "lat", "constant"]},
    ("SelectBest", "chi2"): {"columns": ["amount", "count", "hour", "member", "constant", "empty"]},
}


def make(name, **options):
    """The step of this name, ready for the awkward table."""
    arguments = ARGUMENTS.get(name, {}) | options
    return STEP_CLASSES[name](*([arguments.pop("columns")] if "columns" in arguments else []), **arguments)


def _by_option():
    for name, step in STEP_CLASSES.items():
        yield name, Case((make(name),))
        hints = get_type_hints(step)
        for field in fields(step):
            choices = get_args(hints[field.name]) if get_origin(hints[field.name]) is Literal else ()
            for choice in (True, False) if hints[field.name] is bool else choices:
                if choice != field.default:
                    options = {field.name: choice} | _FOR_CHOICE.get((name, choice), {})
                    yield f"{name}-{field.name}={choice}", Case((make(name, **options),))


def _by_task():
    for name in ("TargetEncode", "NeighbourTarget", "Scorecard", "SelectBest", "SelectByModel", "DropCorrelated"):
        for task in ("multiclass", "regression"):
            yield f"{name}-{task}", Case((make(name),), task)


_OTHERS = {
    "Impute-by": [fs.Impute(["amount", "size"], by="city")],
    "Bin-edges": [fs.Bin("count", edges=[0, 2, 5, np.inf], labels=["few", "some", "many"])],
    "Interval-time": [fs.Interval("when", low=9, high=17)],
    "Cyclical-time": [fs.Cyclical("when")],
    "OneHot-numbers": [fs.OneHot(["count", "member"], max_levels=3)],
    "Ordinal-order": [fs.Ordinal("size", order=["L", "M", "S"])],
    "TargetEncode-joint": [fs.TargetEncode([("city", "size"), "count"])],
    "GroupStat-two-keys": [fs.GroupStat("amount", by=["city", "member"], stats=["mean", "ratio"])],
    "Scorecard-terms": [
        fs.Scorecard(["count"], tables=[("city", "size")], slopes=[("signed", "city")], surfaces=[("lat", "lon")])
    ],
    "SelectBest-cv": [fs.TargetEncode("city"), fs.SelectBest(["city", "signed", "lat"], k="cv", model="linear")],
    "dates-then-cycles": [fs.DateParts(parts=["hour", "weekday"]), fs.Cyclical(), fs.Holidays(country="DE")],
    "bins-then-indicators": [fs.Bin("amount", bins=4), fs.LumpRare(min_share=0.1), fs.OneHot()],
    "copies-then-encoding": [fs.OverSample(), fs.TargetEncode(), fs.Scale()],
    "encoding-then-smote": [fs.TargetEncode("city"), fs.OneHot(), fs.Smote(), fs.Scale()],
    "repeats-then-encoding": [fs.GroupRepeats(["city", "count", "size"]), fs.TargetEncode("city")],
    "whole": [
        fs.Drop(["ip", "note"]),
        fs.DateParts(parts=["month", "weekend"]),
        fs.FlagMissing(),
        fs.Impute(),
        fs.Outliers(),
        fs.TargetEncode("city"),
        fs.OneHot(),
        fs.Scale(),
        fs.DropConstant(),
        fs.SelectBest(k=12, score="f"),
    ],
}

CASES = dict([*_by_option(), *_by_task(), *((name, Case(tuple(steps))) for name, steps in _OTHERS.items())])
