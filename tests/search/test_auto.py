import os
import pickle
import sqlite3
import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import featsmith as fs
from featsmith.search import budget
from tests.search import planted


def houses(rows=1_500, seed=0):
    random = np.random.default_rng(seed)
    rooms, people, lat, lon = random.uniform(1, 9, (4, rows))
    town = random.integers(0, 20, rows)
    sold = [datetime(2024, 1, 1) + timedelta(hours=int(hour)) for hour in random.integers(0, 20_000, rows)]
    price = 20 * rooms / people + 9 * np.sin(lat) * np.cos(lon) + town % 5 * 3 + random.normal(size=rows)
    table = pl.DataFrame({"rooms": rooms, "people": people, "lat": lat, "lon": lon, "sold": sold})
    gappy = np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows))
    return table.with_columns(town=pl.Series([f"town {t}" for t in town]), age=gappy), price


@pytest.fixture(scope="module")
def searched():
    table, price = houses()
    auto = fs.AutoFeatures(model="linear")
    return auto, auto.fit_transform(table, price)


def test_the_features_help_a_model_on_new_rows(searched):
    auto, features = searched
    (table, price), (new, new_price) = houses(), houses(seed=1)
    raw = ["rooms", "people", "lat", "lon"]

    with_features = Ridge().fit(features, price).predict(auto.transform(new))
    without = Ridge().fit(table[raw], price).predict(new[raw])

    assert root_mean_squared_error(new_price, with_features) < 0.3 * root_mean_squared_error(new_price, without)


def test_the_recipe_is_ordinary_python_and_an_ordinary_file(searched, tmp_path):
    auto, features = searched
    (table, price), (new, _) = houses(), houses(50, seed=1)
    auto.recipe_.save(tmp_path / "recipe.json")

    assert_frame_equal(eval(repr(auto.recipe_), {"fs": fs}).fit_transform(table, price), features)
    assert_frame_equal(fs.Recipe.from_file(tmp_path / "recipe.json").fit_transform(table, price), features)
    assert_frame_equal(fs.load(tmp_path / "recipe.json").transform(new), auto.transform(new))
    assert_frame_equal(pickle.loads(pickle.dumps(auto)).transform(table), features)
    assert auto.transform_one(new.row(0, named=True)) == pytest.approx(auto.transform(new).row(0, named=True))


def test_findings_name_only_features_that_the_recipe_makes(searched):
    auto, features = searched
    named = {name for trial in auto.findings_.kept for name in trial.features}

    assert named and named <= auto.findings_.contributions.keys() <= set(features.columns)


@pytest.mark.parametrize("model", ["trees", "linear"])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_pure_noise_gets_no_features(model, classes):
    random = np.random.default_rng(classes)
    table = pl.DataFrame(planted.noise(random, rows=900, columns=14))
    y = random.integers(0, classes, 900) if classes else random.lognormal(size=900)

    auto = fs.AutoFeatures(model=model).fit(table, y)

    assert auto.findings_.kept == []
    assert all(len(sources) == 1 for sources in auto.explain()["sources"])
    assert not any(step.uses_target() for step in auto.recipe_.steps)


@pytest.mark.parametrize("most", [1, 3])
def test_max_features_caps_the_output(most):
    assert 0 < fs.AutoFeatures(model="linear", max_features=most).fit_transform(*houses(600)).width <= most


def test_a_portable_recipe_runs_in_that_database():
    table, price = houses()
    table = table.drop("sold").with_columns(ip=pl.format("10.0.{}.1", pl.col("rooms").cast(int)))
    auto = fs.AutoFeatures(portable="sqlite").fit(table, price)
    new, database = table.head(20), sqlite3.connect(":memory:")
    database.execute(f"create table houses ({', '.join(new.columns)})")
    database.executemany(f"insert into houses values ({', '.join('?' * new.width)})", new.rows())

    found = database.execute(auto.to_sql("sqlite", table="houses")).fetchall()

    np.testing.assert_allclose(np.array(found, float), auto.transform(new).to_numpy(), atol=1e-9)


def test_a_time_limit_returns_the_best_so_far(monkeypatch):
    answers = iter([True, True, True])
    monkeypatch.setattr(budget.Budget, "allows", lambda *_: next(answers, False))
    auto = fs.AutoFeatures(time_limit=5)

    features = auto.fit_transform(*houses(600))

    assert all(dtype.is_numeric() for dtype in features.dtypes)
    assert len(auto.findings_.kept) + len(auto.findings_.rejected) <= 2


def test_it_searches_for_the_users_own_estimator_and_metric():
    (table, price), (new, new_price) = houses(800), houses(seed=1)
    model = KNeighborsRegressor()
    pipeline = make_pipeline(fs.AutoFeatures(model=model, metric="mae"), clone(model)).fit(table, price)

    assert np.abs(pipeline.predict(new) - new_price).mean() < 0.25 * np.abs(new_price - np.median(price)).mean()


def test_a_label_that_is_constant_per_group_is_not_learnt_through_the_group():
    random = np.random.default_rng(0)
    patient = np.repeat(np.arange(300), 4)
    table = pl.DataFrame({"patient": patient, "height": random.normal(size=300)[patient], "x": random.random(1_200)})

    auto = fs.AutoFeatures(group="patient").fit(table, random.integers(0, 2, 300)[patient])

    assert auto.findings_.kept == []
    assert list(auto.get_feature_names_out()) == ["height", "x"]


def test_with_a_time_no_feature_merely_names_the_date():
    random = np.random.default_rng(0)
    day, load = np.sort(random.integers(0, 200, 4_000)), random.normal(size=4_000)
    table = pl.DataFrame({"when": [datetime(2024, 1, 1) + timedelta(days=int(d)) for d in day], "load": load})

    auto = fs.AutoFeatures(time="when").fit(table, load + 2 * random.normal(size=200)[day])

    assert "load" in auto.get_feature_names_out()
    assert not {"when_elapsed_days", "when_day"} & set(auto.get_feature_names_out())


def test_a_lazy_frame_gives_the_same_recipe(searched):
    table, price = houses()
    lazy = table.with_columns(price=price).lazy()

    assert repr(fs.AutoFeatures(model="linear").fit(lazy, "price").recipe_) == repr(searched[0].recipe_)


def test_the_number_of_threads_does_not_change_the_recipe():
    script = (
        "import featsmith as fs; from tests.search.test_auto import houses; auto = fs.AutoFeatures();"
        "print(auto.fit_transform(*houses()).to_numpy().round(9).sum(axis=0), auto.recipe_)"
    )
    outputs = {
        subprocess.run(
            [sys.executable, "-c", script],
            env=os.environ | dict.fromkeys(["POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], threads),
            capture_output=True,
            check=True,
        ).stdout
        for threads in ("1", "4")
    }
    assert len(outputs) == 1


AWKWARD = {
    "ten rows": lambda t: t.head(10),
    "constants only": lambda t: t.select(a=pl.col("lat") * 0, b=pl.lit("x")),
    "an empty column": lambda t: t.with_columns(age=pl.lit(None, pl.Float64), town=pl.lit(None, pl.String)),
    "ids only": lambda t: t.select(id=pl.format("id {}", pl.int_range(pl.len()))),
    "a date only": lambda t: t.select("sold"),
    "huge values": lambda t: t.with_columns(pl.col("rooms") * 1e300, pl.col("people") * 1e-300),
    "odd names": lambda t: t.rename({"rooms": '"; DROP TABLE x --', "people": "a`b", "lat": "score", "lon": "class"}),
}


@pytest.mark.parametrize("model", ["trees", "linear"])
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_tables_give_a_numeric_row_for_each_row(case, model):
    table, price = houses(400)
    table = AWKWARD[case](table)

    features = fs.AutoFeatures(model=model).fit_transform(table, price[: table.height])

    assert features.height == table.height and features.width > 0
    assert not np.isinf(features.cast(pl.Float64).to_numpy()).any()


def test_rare_classes_and_missing_labels_do_not_stop_it():
    table, price = houses(600)
    labels = [None, "alone", *np.where(price[2:] > 30, "dear", "cheap")]

    with pytest.warns(fs.FeatsmithWarning, match="no target"):
        assert fs.AutoFeatures().fit_transform(table, labels).height == 600


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "tree"}, "Did you mean 'trees'"),
        ({"max_features": 0}, "max_features"),
        ({"time_limit": "soon"}, "time_limit"),
        ({"portable": "oracle"}, "oracle"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(fs.FeatsmithError, match=message):
        fs.AutoFeatures(**options).fit(*houses(100))


def test_it_needs_a_target():
    with pytest.raises(fs.FeatsmithError, match="target"):
        fs.AutoFeatures().fit(houses(100)[0])
