import numpy as np
import polars as pl
import pytest

import featsmith as fs
from featsmith.report.feature_words import describe_features
from featsmith.report.relation import Subject
from tests.report.tables import messy

CHURN = Subject("churn", "binary", ("no", "yes"), 0.1)


def words(steps, subject=CHURN):
    fitted = fs.Recipe(steps).fit(messy(100), subject.name).fitted_
    return {name: str(found) for name, found in describe_features(fitted.program, subject).items()}


@pytest.mark.parametrize(
    ("steps", "feature", "expected"),
    [
        ([fs.Derive({"r": "spend / (age + 1)"})], "r", "spend divided by (age plus 1)"),
        ([fs.Derive({"r": "sin(age) * spend"})], "r", "computed from age and spend"),
        ([fs.Derive({"a": "age - 1", "r": "a * spend"})], "r", "(age minus 1) times spend"),
        ([fs.OneHot("plan")], "plan_pro", "whether plan is “pro”"),
        ([fs.Ordinal("plan")], "plan", "plan as a number: 0 for “basic”, 1 for “plus” and 2 for “pro”"),
        ([fs.CountEncode("town", leave_one_out=True)], "town", "how many training rows match on town"),
        (
            [fs.Scorecard(["age", "plan"], name="risk")],
            "risk",
            "a score for churn = yes that totals points learnt for age and plan",
        ),
        ([fs.Interval("age", low=30, high=40, name="r")], "r", "whether age is at least 30 and below 40"),
        ([fs.Interval("joined", low="22:30", high=6, name="r")], "r", "whether joined is from 22:30 or before 06:00"),
        (
            [fs.NeighbourTarget(["age", "spend"], k=[3, 10])],
            "age_spend_target_k10",
            "the share of churn = yes among the 10 training rows nearest in age and spend",
        ),
        ([fs.FlagMissing()], "score_missing", "whether score is missing"),
        ([fs.Impute("score", by="plan"), fs.Scale()], "score", "score, with gaps filled and values rescaled"),
        ([fs.Outliers("age", action="flag")], "age_outlier", "whether age is an outlier"),
        ([fs.DateParts()], "joined_day_of_year", "the day of year of joined"),
        ([fs.DateParts()], "joined_weekend", "whether joined is on a weekend"),
        ([fs.IpParts()], "address_private", "whether address is a private address"),
        (
            [fs.IpParts(), fs.TargetEncode("address_net24")],
            "address_net24",
            "the share of churn = yes among training rows that match on the /24 subnet of address",
        ),
        (
            [fs.GroupStat("spend", by="plan", stats=["mean", "ratio"])],
            "spend_ratio_by_plan",
            "spend divided by its mean among training rows that match on plan",
        ),
        (
            [fs.GroupStat("spend", by="plan", stats=["median"])],
            "spend_median_by_plan",
            "the median of spend among training rows that match on plan",
        ),
        ([fs.BagOfWords("note", words=["late"])], "note_late", "the use of the word “late” in note"),
    ],
)
def test_a_feature_is_put_in_words(steps, feature, expected):
    assert words(steps)[feature] == expected


def test_an_encoding_names_its_own_class():
    found = words([fs.TargetEncode("town")], Subject("plan", "multiclass", ("basic", "plus", "pro"), 1.0))
    assert found["town_plus"] == "the share of plan = plus among training rows that match on town"


def test_words_stay_short_however_deep_the_recipe():
    formulas = {f"x{n + 1}": f"x{n} * x{n} - x{n}" for n in range(30)}
    fitted = fs.Derive(formulas).fit(pl.DataFrame({"x0": np.arange(3.0)})).fitted_
    assert max(len(str(found)) for found in describe_features(fitted.program, CHURN).values()) <= 240
