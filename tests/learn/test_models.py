import threading

import numpy as np
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import featsmith as fs
from featsmith.fitted.file import Target
from featsmith.learn import estimators
from featsmith.learn.models import Model
from tests.evaluate.tables import noise
from tests.steps.cases import awkward_table, labels, new_rows

pytestmark = pytest.mark.filterwarnings("error")

NUMBER, TWO = Target("regression"), Target("binary", classes=(0, 1))
BUILT_IN = ["trees", "linear", "random_forest", "extra_trees"]


def mixed(rows=600, levels=4):
    rng = np.random.default_rng(0)
    codes, x = rng.integers(0, levels, rows), rng.normal(size=rows)
    features = pl.DataFrame({"x": np.where(rng.random(rows) < 0.1, np.nan, x), "kind": [f"k{c:02}" for c in codes]})
    return features.fill_nan(None), x + 2 * np.sin(7 * codes) + rng.normal(size=rows) / 4


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_model_learns_from_numbers_with_gaps_and_from_categories(name):
    features, y = mixed()
    model = Model(name, NUMBER, quick=True).fit(features[:400], y[:400])
    assert np.mean((model.predict(features[400:]) - y[400:]) ** 2) < y.var() / 4


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_kind_of_column_and_a_class_that_training_lacks_get_probabilities(name):
    features = fs.Recipe().fit(awkward_table())
    y = 2 * labels().to_numpy()
    model = Model(name, Target("multiclass", classes=(0, 1, 2)), quick=True).fit(features.transform(awkward_table()), y)
    chances = model.predict_proba(features.transform(new_rows()))
    assert chances.sum(axis=1) == pytest.approx(1)
    assert 0 < chances[:, 1].min() <= chances[:, 1].max() < 0.01
    assert model.feature_importances_.shape == (awkward_table().width,)


@pytest.mark.parametrize("levels", [4, 60])
@pytest.mark.parametrize(("model", "oracle"), [("linear", RidgeCV(np.logspace(-2, 4, 13))), (Ridge(tol=1e-9),) * 2])
def test_the_plain_preparation_is_scikit_learns(model, oracle, levels):
    features, y = mixed(levels=levels)
    gaps = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), ["x"]),
        (OneHotEncoder(sparse_output=False), ["kind"]),
        ("passthrough", ["gap"]),
    )
    frame = features.with_columns(gap=pl.col("x").is_null().cast(pl.Float64)).to_pandas()
    expected = make_pipeline(gaps, oracle).fit(frame, y).predict(frame)
    assert Model(model, NUMBER, scale=True).fit(features, y).predict(features) == pytest.approx(expected, abs=1e-5)


def test_an_estimator_that_takes_gaps_is_spared_a_column_of_nothing_else():
    features, y = mixed()
    model, gappier = (
        Model(HistGradientBoostingRegressor(max_iter=3), NUMBER),
        features.with_columns(empty=pl.lit(None, float)),
    )
    assert model.fit(gappier, y).predict(gappier) == pytest.approx(model.fit(features, y).predict(features))


def test_logistic_regression_is_penalised_more_where_there_is_only_noise():
    features = noise(300, 30)
    labels = {"noise": noise(300, 1, seed=5)["x0"] > 0, "signal": features["x0"] > 0}
    strengths = {name: Model("linear", TWO).fit(features, y).estimator_.C for name, y in labels.items()}
    assert strengths["noise"] <= 0.03 < 1 < strengths["signal"]


def test_trees_give_the_same_answers_on_one_thread_as_on_all(monkeypatch):
    monkeypatch.setattr(estimators, "_CELLS_FOR_THREADS", 0)
    features, y = mixed(300)
    answers = []

    def predict():
        answers.append(Model("trees", NUMBER, quick=True).fit(features, y).predict(features))

    predict()
    (thread := threading.Thread(target=predict)).start()
    thread.join()
    assert (answers[0] == answers[1]).all()


def test_trees_keep_the_spread_of_a_large_target():
    features, y = mixed()
    predicted = Model("trees", NUMBER, quick=True).fit(features, y + 1e9).predict(features)
    assert np.corrcoef(predicted, y)[0, 1] > 0.9


def test_trees_do_not_stop_on_copies_of_their_training_rows():
    features, y, copies = noise(200, 3), noise(200, 1, seed=1)["x0"].to_numpy(), np.tile(np.arange(200), 4)
    model = Model("trees", NUMBER, quick=True).fit(features[copies], y[copies], groups=copies)
    assert model.predict(noise(200, 3, seed=2)).std() < 0.4


@pytest.mark.parametrize("name", ["trees", "linear"])
def test_without_features_or_with_a_few_rows_a_model_still_answers(name):
    assert Model(name, NUMBER).fit(pl.DataFrame(height=3), [1, 2, 6]).predict(pl.DataFrame(height=1)) == [3]
    tiny = pl.DataFrame({"x": [1.0, 2, 3, 7, 8, 9]})
    assert Model(name, TWO).fit(tiny, [0, 0, 0, 1, 1, 1]).predict(tiny).tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("model", "target", "message"),
    [
        ("tree", NUMBER, "Did you mean 'trees'"),
        (Ridge, NUMBER, "an estimator such as"),
        (Ridge(), TWO, "task='regression'"),
        (LogisticRegression(), NUMBER, "Use a regressor"),
    ],
)
def test_a_wrong_model_is_refused(model, target, message):
    with pytest.raises(fs.FeatsmithError, match=message):
        Model(model, target).fit(noise(4, 1), [0, 1, 0, 1])
