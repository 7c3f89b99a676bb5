import json
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

import featsmith as fs
from tests.report.tables import AWKWARD, HOSTILE, hostile, messy


@pytest.fixture(scope="module")
def profile():
    return fs.profile(messy(), "churn")


def column(profile, name):
    return next(found for found in profile.columns if found.name == name)


def pasted(code, table=None):
    names = {"table": table}
    exec(code, names)
    return names["features"]


@pytest.mark.parametrize("name", ["age", "spend", "delay", "score"])
def test_a_numbers_figures_agree_with_pandas_scipy_and_numpy(profile, name):
    values, found = messy().to_pandas()[name], column(profile, name)
    spread, known = found.spread, values.dropna()
    first, third = known.quantile([0.25, 0.75])
    low, high = first - 1.5 * (third - first), third + 1.5 * (third - first)
    assert (found.missing_share, found.distinct) == (values.isna().mean(), values.nunique())
    assert (spread.mean, spread.median, spread.std) == pytest.approx((known.mean(), known.median(), known.std(ddof=0)))
    assert spread.skewness == pytest.approx(stats.skew(known))
    assert spread.fences == pytest.approx((low, high))
    assert spread.outliers == (~known.between(low, high)).sum()
    assert list(spread.counts) == np.histogram(known, [-np.inf, *spread.edges[1:-1], np.inf])[0].tolist()


def test_whole_numbers_get_bars_of_equally_many_values():
    (found,) = fs.profile(pl.DataFrame({"x": np.tile(np.arange(100), 50)})).columns
    assert len(set(found.spread.counts)) == 1


def test_top_levels_are_the_commonest(profile):
    counts = messy().to_pandas()["town"].value_counts()
    levels = dict(column(profile, "town").top_levels)
    assert list(levels.values()) == counts.head(8).tolist()
    assert levels == counts[list(levels)].to_dict()


@pytest.mark.parametrize("target", ["churn", "age", "plan"])
def test_strength_is_the_adjusted_r2_of_a_regression_on_the_levels(target):
    table = messy().to_pandas().assign(key=lambda t: t["plan"].where(t["score"] > 0.3) + (t["age"] > 45).astype(str))
    (found,) = fs.profile(table[["key", target]], target).columns
    X, y = pd.get_dummies(table["key"].fillna("gap")), pd.get_dummies(table[[target]]).astype(float)
    r2 = r2_score(y, LinearRegression().fit(X, y).predict(X), multioutput="variance_weighted")
    assert found.strength == pytest.approx(1 - (1 - r2) * (len(X) - 1) / (len(X) - X.shape[1]))


def test_groups_have_the_targets_mean_and_wilsons_interval(profile):
    churned = messy().to_pandas().groupby("plan")["churn"].agg(lambda answers: (answers == "yes").sum())
    for group in column(profile, "plan").relation.groups:
        expected = stats.binomtest(churned[group.label], group.rows)
        assert group.means == pytest.approx((expected.statistic,))
        assert (group.low, group.high) == pytest.approx(expected.proportion_ci(method="wilson"), abs=1e-4)
    for name in ("score", "town", "joined"):
        assert sum(group.rows for group in column(profile, name).relation.groups) == 600


def test_noise_has_no_strength_however_many_levels_it_has(profile):
    assert max(column(profile, name).strength for name in ("customer", "town", "spend", "joined")) < 0.03
    assert column(profile, "age").strength > 0.2


def test_a_value_that_fills_most_rows_does_not_hide_the_others():
    x = np.r_[np.zeros(950), np.arange(1.0, 51)]
    (found,) = fs.profile(pl.DataFrame({"x": x, "y": x > 0}), "y").columns
    assert [(group.rows, *group.means) for group in found.relation.groups] == [(950, 0), (50, 1)]


def test_whole_numbers_are_called_codes_only_where_their_size_says_little():
    rng = np.random.default_rng(0)
    postcode, age, noise = rng.integers(0, 80, (3, 2_000))
    y = rng.normal(size=80)[postcode] + age / 25 + rng.normal(size=2_000)
    table = pl.DataFrame({"postcode": postcode + 98_000, "age": age, "noise": noise, "y": y})
    profile = fs.profile(table, "y")
    assert [(finding.topic, finding.columns) for finding in profile.findings] == [("codes", ("postcode",))]
    assert np.corrcoef(pasted(profile.starter_recipe, table)["postcode"], y)[0, 1] > 0.4


def test_correlations_agree_with_pandas_where_values_are_missing(profile):
    names = list(profile.correlations.names)
    expected = messy().to_pandas()[names].corr().to_numpy()
    np.testing.assert_allclose(np.array(profile.correlations.matrix), expected, atol=6e-4)
    assert set(profile.correlations.closest[0][:2]) == {"age", "age_months"}
    assert len({"age", "age_months"} & set(profile.pairs.names)) == 1


def test_missing_patterns_and_duplicates_agree_with_pandas():
    table = messy().to_pandas()
    table = pd.concat([table, table.head(40), table.head(5)])
    profile = fs.profile(table, "churn")
    patterns = table.isna().apply(lambda row: tuple(row.index[row]), axis=1).value_counts()
    assert {pattern.columns: pattern.rows for pattern in profile.missing_patterns} == patterns.to_dict()
    assert profile.duplicates == table.duplicated().sum() == 45
    assert "fs.GroupRepeats()" in profile.starter_recipe
    assert len(pasted(profile.starter_recipe, table)) == 645


def test_each_fault_is_found_with_the_step_that_treats_it(profile):
    assert {finding.topic: (finding.columns, finding.steps[-1]) for finding in profile.findings} == {
        "leak": (("refund",), "fs.Drop()"),
        "imbalance": ((), "fs.Smote()"),
        "constant": (("country",), "fs.DropConstant()"),
        "identifier": (("customer",), "fs.Drop()"),
        "sparse": (("survey",), "fs.DropSparse()"),
        "missing": (("score",), "fs.Impute()"),
        "time": (("joined",), "fs.DateParts()"),
        "address": (("address",), "fs.IpParts()"),
        "text": (("note",), "fs.EmbedText()"),
        "skewed": (("spend",), "fs.Power()"),
        "outliers": (("delay",), "fs.Outliers()"),
        "many levels": (("town",), "fs.TargetEncode()"),
        "correlated": (("age", "age_months"), "fs.DropCorrelated()"),
    }
    assert "1 suspected leak: 'refund'\n  treat with fs.Drop()" in str(profile)


@pytest.mark.parametrize(
    "options",
    [
        {"target": "churn"},
        {},
        {"target": "spend", "group": "town", "time": "joined", "drop": ["note", "age"], "kinds": {"plan": "ordered"}},
    ],
)
def test_the_starter_recipe_runs_when_pasted_and_leaves_only_numbers(options):
    features = pasted(fs.profile(messy(), **options).starter_recipe, messy())
    assert features.height == 600
    assert np.isfinite(features.to_numpy().astype(float)).all()
    assert not {"customer", "country", "survey", *options.get("drop", ())} & set(features.columns)
    assert any(name.startswith("refund") for name in features.columns) == (options.get("target") != "churn")


def test_the_starter_recipe_quotes_any_name_and_wraps_long_lists():
    rng = np.random.default_rng(0)
    table = hostile().with_columns(pl.Series(f"it's\n{n}", rng.lognormal(0, 2, 300)) for n in range(20))
    code = fs.profile(table, HOSTILE[-1]).starter_recipe
    assert pasted(code, table).height == 300
    assert max(map(len, code.splitlines())) <= 100


def test_a_file_is_read_as_the_starter_recipe_reads_it(tmp_path):
    path = tmp_path / "sales.csv"
    path.write_text("day;price\n" + "".join(f"0{day}/02/2025;{day},5\n" for day in range(1, 10)))
    profile = fs.profile(path, day_first=True)
    assert profile.source == "sales.csv"
    assert profile.to_frame()["reason"].to_list() == ["dates written as 31/12/2025", "numbers with a decimal comma"]
    assert pasted(profile.starter_recipe).height == 9


def test_as_a_frame_and_as_json(profile):
    frame = profile.to_frame()
    assert frame["column"].to_list() == messy().columns[:-1]
    assert frame.filter(column="spend")["maximum"].item() == messy()["spend"].max()
    content = json.loads(json.dumps(profile.to_dict(), allow_nan=False))
    assert dict(content["target"]["top_levels"]) == dict(messy()["churn"].value_counts().rows())


@pytest.mark.parametrize(("rows", "target"), [(40, "y"), (40, "flags"), (40, "huge"), (3, "y"), (1, None)])
def test_awkward_values_give_a_page_and_no_warning(rows, target):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        profile = fs.profile(pl.DataFrame(AWKWARD, strict=False).head(rows), target)
        assert "Starter recipe" in profile.to_html()
    assert len(json.loads(json.dumps(profile.to_dict(), allow_nan=False))["columns"]) == len(AWKWARD) - bool(target)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "chrun"}, "Did you mean 'churn'"),
        ({"drop": ["agee"]}, "Did you mean 'age'"),
        ({"target": "churn", "drop": "churn"}, "cannot be dropped"),
        ({"target": [0, 1]}, "name of a column"),
        ({"separator": ";"}, "no option of profile"),
        ({"target": "churn", "drop": messy().columns[:-1]}, "no column to describe"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(fs.FeatsmithError, match=message):
        fs.profile(messy(), **options)


def test_saving_writes_one_whole_file(profile, tmp_path):
    profile.save(tmp_path / "profile.html")
    assert [path.read_text(encoding="utf-8") for path in tmp_path.iterdir()] == [profile.to_html()]
    with pytest.raises(fs.FeatsmithError, match="Cannot write"):
        profile.save(tmp_path / "absent" / "profile.html")


def test_the_page_does_not_grow_with_rows_or_long_values_and_stays_small_when_wide():
    rng = np.random.default_rng(0)

    def size(rows, columns, word="x"):
        table = pl.DataFrame(rng.normal(size=(rows, columns)))
        table = table.with_columns(
            level=pl.Series([f"{word}a", f"{word}b"]).sample(rows, with_replacement=True, seed=0)
        )
        return len(fs.profile(table, "column_0").to_html().encode())

    assert size(50_000, 5) - size(1_000, 5) < 10_000
    assert size(100, 5, "x" * 100_000) - size(100, 5) < 2_000
    assert size(1_100, 800) < 5_000_000


def test_an_unreadable_value_in_a_dropped_column_stops_neither_the_profile_nor_its_starter(tmp_path):
    path = tmp_path / "table.csv"
    rows = [f"{n % 7}.5,{'oops' if n == 150 else n + 0.25},01/02/2024,{n % 2}" for n in range(200)]
    path.write_text("\n".join(["a,spoilt,day,y", *rows]))
    with pytest.raises(fs.FeatsmithError):
        fs.profile(path, "y", drop="day")
    found = fs.profile(path, "y", drop=["spoilt", "day"])
    assert [column.name for column in found.columns] == ["a"]
    exec(found.starter_recipe, {"fs": fs})
