import numpy as np
import pandas as pd
import polars as pl
import pytest
from feature_engine.selection import MRMR
from sklearn import feature_selection as oracle
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

import featsmith as fs
from featsmith.learn import training
from featsmith.steps.methods import association

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 8)) + RANDOM.normal(size=(400, 1)) * 0.4
NUMBER = X[:, :4] @ [2, -1.5, 1, 0.6] + RANDOM.normal(size=400)
TARGETS = {"binary": (NUMBER > 0.5).astype(int), "multiclass": np.digitize(NUMBER, [-1, 2]), "regression": NUMBER}
X = X * [1, 100, 0.01, 1, 1000, 1, 1, 1] + [0, 0, 1e3, 0, 0, 0, 0, 0]
every_task = pytest.mark.parametrize("task", TARGETS)


def scores(score, table, y):
    return np.array(list(fs.SelectBest(score=score).fit(table, y).scores_.values()))


@every_task
def test_f_statistics_are_scikit_learns(task):
    expected = (oracle.f_regression if task == "regression" else oracle.f_classif)(scale(X), TARGETS[task])[0]
    np.testing.assert_allclose(scores("f", X, TARGETS[task]), expected, rtol=1e-9)


@every_task
def test_a_long_table_is_scored_as_a_short_one_is(task, monkeypatch):
    table = np.column_stack([np.abs(X), np.full(400, 0.1), np.where(X[:, 5] > 1, np.nan, X[:, 0] ** 2)])
    kinds = ["f"] if task == "regression" else ["f", "chi2"]
    expected = [scores(score, table, TARGETS[task]) for score in kinds]
    monkeypatch.setattr(association, "_LONG", 64)
    np.testing.assert_allclose([scores(score, table, TARGETS[task]) for score in kinds], expected, 1e-9, 1e-20)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_chi_squared_is_scikit_learns(task):
    counts = np.floor(np.abs(scale(X)) * 3)
    np.testing.assert_allclose(scores("chi2", counts, TARGETS[task]), oracle.chi2(counts, TARGETS[task])[0], rtol=1e-9)


@every_task
@pytest.mark.parametrize("discrete", [False, True])
def test_mutual_information_is_scikit_learns(task, discrete):
    table = np.round(scale(X) * 1.2).clip(-2, 2) if discrete else scale(X)
    estimator = oracle.mutual_info_regression if task == "regression" else oracle.mutual_info_classif
    expected = estimator(table, TARGETS[task], discrete_features=discrete, random_state=0)
    np.testing.assert_allclose(scores("mutual_info", table, TARGETS[task]), expected, atol=1e-9)


@every_task
def test_mutual_information_on_many_rows_with_ties_is_near_scikit_learns(task):
    random = np.random.default_rng(1)
    x = np.maximum(random.normal(size=(12_000, 1)), 0).round(2)
    y = x[:, 0] + random.normal(size=12_000) * 0.5
    y = y if task == "regression" else np.digitize(y, [0.5] if task == "binary" else [0, 1])
    estimator = oracle.mutual_info_regression if task == "regression" else oracle.mutual_info_classif
    assert scores("mutual_info", x, y) == pytest.approx(estimator(x, y, random_state=0), abs=0.02)


@every_task
def test_mutual_information_sees_categories_and_gaps_but_nothing_in_an_id(task):
    high = np.median(NUMBER) < NUMBER
    table = {
        "id": [f"row {index}" for index in range(400)],
        "level": np.where(high, "high", "low"),
        "gaps": np.where(high, np.nan, 2.0),
        "constant": np.full(400, 0.1),
    }
    by_id, by_level, by_gaps, by_constant = scores("mutual_info", pl.DataFrame(table), TARGETS[task])
    assert by_level == pytest.approx(by_gaps) and by_level > 0.3
    assert (by_id, by_constant) == pytest.approx((0, 0), abs=1e-12)


@every_task
def test_a_row_number_tells_nothing(task):
    assert (
        scores("mutual_info", np.arange(2_000)[:, None], np.random.default_rng(7).choice(TARGETS[task], 2_000)) < 0.03
    )


@every_task
@pytest.mark.parametrize("score", ["f", "correlation"])
def test_a_column_with_gaps_is_scored_on_the_rows_that_it_has(task, score):
    column, present = X[:, :1], np.arange(400) % 3 > 0
    expected = scores(score, column[present], TARGETS[task][present])
    assert scores(score, np.where(present[:, None], column, np.nan), TARGETS[task]) == pytest.approx(expected)


def test_correlation_keeps_the_strong_columns_of_either_sign():
    expected = np.abs(oracle.r_regression(scale(X), NUMBER))
    step = fs.SelectBest(score="correlation", threshold=0.3).fit(X, NUMBER)
    np.testing.assert_allclose(list(step.scores_.values()), expected, rtol=1e-9)
    assert step.selected_ == [f"x{index}" for index in np.flatnonzero(expected >= 0.3)]
    assert {"x0", "x1"} <= set(step.selected_)


def test_the_best_k_are_scikit_learns_and_other_columns_pass_through():
    table = pd.DataFrame(X, columns=list("abcdefgh"))
    expected = oracle.SelectKBest(oracle.f_regression, k=3).fit(table, NUMBER).get_feature_names_out().tolist()
    features = fs.SelectBest(k=3, score="f").fit_transform(table.assign(city="Oslo"), NUMBER)
    assert features.columns.tolist() == [*expected, "city"]


def test_a_threshold_that_keeps_nothing_says_so():
    with pytest.warns(fs.FeatsmithWarning, match="kept no column"):
        assert fs.SelectBest(score="correlation", threshold=0.99).fit(X, NUMBER).selected_ == []


@pytest.mark.parametrize("threshold", ["mean", "median", 0.1])
@pytest.mark.parametrize(
    ("model", "task"),
    [
        (Ridge(), "regression"),
        (LogisticRegression(), "multiclass"),
        (RandomForestClassifier(10, random_state=0), "binary"),
    ],
)
def test_selection_by_model_is_scikit_learns_on_standardised_columns(model, task, threshold):
    expected = oracle.SelectFromModel(model, threshold=threshold).fit(scale(X), TARGETS[task])
    step = fs.SelectByModel(model=model, threshold=threshold).fit(X, TARGETS[task])
    assert step.selected_ == expected.get_feature_names_out().tolist()


@pytest.mark.parametrize("model", ["trees", "extra_trees", "random_forest", "linear"])
def test_every_built_in_model_finds_the_strong_columns(model):
    assert {"x0", "x1"} <= set(fs.SelectByModel(model=model).fit(X, NUMBER).selected_) <= {"x0", "x1", "x2", "x3"}


@pytest.mark.parametrize(("k", "step"), [(None, 1), (1, 1), (3, 2), (2, 0.4)])
@pytest.mark.parametrize(("model", "task"), [(Ridge(), "regression"), (LogisticRegression(), "binary")])
def test_elimination_ranks_as_scikit_learn_does(model, task, k, step):
    expected = oracle.RFE(model, n_features_to_select=k, step=step).fit(scale(X), TARGETS[task])
    found = fs.Rfe(model=model, k=k, step=step).fit(X, TARGETS[task])
    assert list(found.ranking_.values()) == expected.ranking_.tolist()
    assert found.selected_ == expected.get_feature_names_out().tolist()


@pytest.mark.parametrize("task", ["binary", "regression"])
@pytest.mark.parametrize("k", [2, 5])
def test_mrmr_picks_what_feature_engine_picks(task, k):
    table = pd.DataFrame(scale(X), columns=list("abcdefgh")).assign(echo=lambda t: t["a"] + 0.4 * t["h"])
    expected = MRMR(method="FCQ", max_features=k, regression=task == "regression").fit(table, pd.Series(TARGETS[task]))
    assert fs.Mrmr(k=k).fit(table, TARGETS[task]).selected_ == expected.get_feature_names_out()


def test_mrmr_prefers_a_weak_column_to_noise_that_is_uncorrelated_by_luck():
    table = np.random.default_rng(8).normal(size=(500, 400))
    assert fs.Mrmr(k=3).fit(table, table[:, :3] @ [3, 2, 1]).selected_ == ["x0", "x1", "x2"]


CROSS_VALIDATING = [
    fs.SelectBest(k="cv", score="f", model="linear"),
    fs.SelectBest(threshold="cv", score="correlation", model="linear"),
    fs.SelectByModel(threshold="cv", model="linear"),
    fs.Rfe(k="cv", model=Ridge(), step=3),
    fs.Mrmr(k="cv", model="linear"),
]


@pytest.mark.parametrize("step", CROSS_VALIDATING, ids=repr)
def test_cross_validation_drops_noise_and_keeps_all_when_all_help(step):
    random = np.random.default_rng(4)
    table, noise = random.normal(size=(120, 20)), random.normal(size=120)
    assert {"x0", "x1"} <= set(step.fit(table, table[:, 0] - table[:, 1] + noise).selected_)
    assert len(step.selected_) <= 6
    assert len(step.fit(table[:, :6], table[:, :6].sum(axis=1) + noise).selected_) == 6
    assert min(step.cv_scores_, key=step.cv_scores_.get) in ("all", None)


@pytest.mark.parametrize(
    "earlier",
    [[], [fs.SelectBest(k=8, score="f")], [fs.SelectBest(k=8, score="f"), fs.OverSample(), fs.Scale()]],
    ids=len,
)
def test_cross_validation_finds_nothing_in_noise_whatever_ran_before(earlier):
    random = np.random.default_rng(5)
    table, y = random.normal(size=(100, 300)), np.arange(100) % 5 < 2
    last = fs.SelectBest(k="cv", score="f", model=LogisticRegression())
    recipe = fs.Recipe([*earlier, last]).fit(table, y)
    # A coin's log loss is 0.69, and columns chosen on all the rows would seem to reach about 0.45.
    assert min(recipe.steps_[-1].cv_scores_.values()) > 0.65


def test_cross_validation_keeps_a_group_or_the_copies_of_a_row_together():
    random = np.random.default_rng(6)
    patients = np.repeat(np.arange(40), 5)
    table = pl.DataFrame(random.normal(size=(40, 3))[patients], ["a", "b", "c"]).with_columns(patient=patients)
    y, step = (
        random.integers(2, size=40)[patients],
        fs.SelectBest(["a", "b", "c"], k="cv", model=KNeighborsClassifier(1)),
    )
    apart = fs.Recipe([fs.Drop("patient"), step]).fit(table, y).steps_[-1]
    together = fs.Recipe([step], group="patient").fit(table, y).steps_[-1]
    copies = fs.Recipe([fs.Drop("patient"), fs.GroupRepeats(), step]).fit(table, y).steps_[-1]
    assert apart.cv_scores_["all"] < together.cv_scores_["all"] / 5
    assert apart.cv_scores_["all"] < copies.cv_scores_["all"] / 5


def test_cross_validation_in_time_scores_later_rows_from_earlier_ones():
    day = np.arange(300.0)
    table, step = pl.DataFrame({"day": day}), fs.SelectBest(k="cv", model="extra_trees")
    shuffled, ordered = (fs.Recipe([step], time=time).fit(table, day + 0.5).steps_[0] for time in (None, "day"))
    assert ordered.cv_scores_["all"] > 3 * shuffled.cv_scores_["all"]


def test_a_class_with_fewer_rows_than_folds_is_mentioned():
    y = np.where(np.arange(400) == 7, 2, TARGETS["binary"])
    with pytest.warns(fs.FeatsmithWarning, match="class 2 has only 1 row"):
        assert "x0" in fs.SelectBest(k="cv", score="f", model=LogisticRegression()).fit(X, y).selected_


def test_a_lazy_frame_is_judged_on_a_bounded_sample(monkeypatch):
    monkeypatch.setattr(training, "_MOST_SAMPLED_ROWS", 100)
    table = pl.DataFrame(X).with_columns(y=NUMBER)
    whole, sampled = (fs.SelectBest(k=1, score="f").fit(frame, "y") for frame in (table, table.lazy()))
    assert sampled.selected_ == whole.selected_ == ["column_0"]
    assert sampled.scores_["column_0"] < whole.scores_["column_0"] / 2


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (fs.SelectBest(k=0), "k, unless it is 'all' or 'cv', must be at least 1"),
        (fs.SelectBest(k=0.5), "whole number"),
        (fs.SelectBest(k="cv", threshold="cv"), "not both"),
        (fs.SelectBest(threshold="mean"), "threshold, unless it is 'cv', must be a number"),
        (fs.SelectBest(score="anova"), "score must be one of"),
        (fs.SelectBest(score="chi2"), "column 'x0' holds -"),
        (fs.SelectByModel(model="tree"), "Did you mean 'trees'"),
        (fs.SelectByModel(model=KNeighborsClassifier()), "no importances"),
        (fs.Rfe(step=0), "step"),
    ],
    ids=repr,
)
def test_a_wrong_option_is_named(step, message):
    with pytest.raises(fs.FeatsmithError, match=message):
        step.fit(X, TARGETS["binary"])
