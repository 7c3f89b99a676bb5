import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression

import featsmith as fs


def table(rows, seed):
    random = np.random.default_rng(seed)
    x, z = random.uniform(-2, 2, (2, rows))
    return pl.DataFrame({"x": x, "z": z, "c": random.choice(list("abcd"), rows), "d": random.choice(list("uv"), rows)})


def is_a(frame):
    return (frame["c"] == "a").to_numpy()


TRUTHS = {
    "curves and levels": ({}, lambda t: np.sin(2 * t["x"].to_numpy()) + abs(t["z"].to_numpy()) + is_a(t)),
    "a table": ({"tables": [("c", "d")]}, lambda t: 2.0 * (is_a(t) ^ (t["d"] == "u").to_numpy())),
    "a slope per level": ({"slopes": [("x", "c")]}, lambda t: t["x"].to_numpy() * np.where(is_a(t), 2, -1)),
    "a varying slope": ({"slopes": [("x", "z")]}, lambda t: (t["x"] * t["z"]).to_numpy()),
    "a surface": ({"surfaces": [("x", "z")]}, lambda t: np.sin((t["x"] * t["z"]).to_numpy())),
    "a product": ({"link": "log"}, lambda t: np.exp(2 + 0.5 * t["x"].to_numpy()) * np.where(is_a(t), 2, 1)),
}


@pytest.mark.parametrize("truth", TRUTHS)
def test_it_recovers_a_function_of_its_own_form(truth):
    options, function = TRUTHS[truth]
    known, new = table(5_000, 0), table(500, 1)
    step = fs.Scorecard(**options)

    cross_fitted = step.fit_transform(known, function(known) + np.random.default_rng(2).normal(0, 0.2, 5_000))["score"]

    for frame, score in ((known, cross_fitted), (new, step.transform(new)["score"])):
        assert np.var(score.to_numpy() - function(frame)) < 0.05 * np.var(function(frame))


def test_on_straight_lines_of_related_columns_it_agrees_with_least_squares():
    random = np.random.default_rng(0)
    X = random.normal(size=(4_000, 1)) + 0.2 * random.normal(size=(4_000, 5))
    y = X @ [3, -3, 1, 0, 0.5] + random.normal(0, 0.3, 4_000)

    score = fs.Scorecard().fit(X, y).transform(X[:300])[:, -1]

    assert np.std(score - LinearRegression().fit(X, y).predict(X[:300])) < 0.05 * y.std()


def test_for_a_rare_class_the_score_is_the_log_odds():
    known, new = table(20_000, 0), table(500, 1)

    def chance(frame):
        return expit(-3 + frame["x"].to_numpy() + 2 * is_a(frame))

    step = fs.Scorecard().fit(known, np.random.default_rng(2).random(20_000) < chance(known))

    assert np.abs(expit(step.transform(new)["score"].to_numpy()) - chance(new)).mean() < 0.01


@pytest.mark.parametrize("link", ["identity", "log"])
def test_a_rows_own_label_cannot_change_its_score(link):
    known, y = table(300, 0), np.random.default_rng(1).random(300)
    step = fs.Scorecard(tables=[("c", "d"), ("x",)], slopes=[("x", "z")], link=link)

    before, after = (step.fit_transform(known, labels)["score"] for labels in (y, np.append(50.0, y[1:])))

    assert after[0] == pytest.approx(before[0], abs=1e-4)
    assert not np.allclose(before, after, atol=1e-2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"link": "log"}, "never negative"),
        ({"tables": ("c", "d")}, "list of tuples"),
        ({"slopes": [("c", "x")]}, "'c' is not a number"),
        ({"surfaces": [("x", "y")]}, "no column 'y'"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(fs.FeatsmithError, match=message):
        fs.Scorecard(**options).fit(table(50, 0), np.linspace(-1, 1, 50))
