from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from feature_engine.outliers import OutlierTrimmer
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import NearestNeighbors

import featsmith as fs

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(260, 3)) * [1, 100, 0.01]
TWO = RANDOM.permutation(np.repeat([0, 1], [230, 30]))
THREE = RANDOM.permutation(np.repeat(["a", "b", "c"], [180, 60, 20]))
PAIRS = [(fs.UnderSample, RandomUnderSampler), (fs.OverSample, RandomOverSampler), (fs.Smote, SMOTE)]
SAMPLERS = [ours for ours, _ in PAIRS]


@pytest.mark.parametrize(("ours", "theirs"), PAIRS)
@pytest.mark.parametrize(("y", "ratio"), [(TWO, 1), (TWO, 0.5), (THREE, 1)])
def test_class_sizes_are_those_of_imbalanced_learn(ours, theirs, y, ratio):
    features, labels = ours(ratio=ratio).fit_resample(X, y)
    _, expected = theirs(sampling_strategy="auto" if ratio == 1 else ratio).fit_resample(X, y)
    assert Counter(labels.tolist()) == Counter(expected.tolist())
    assert features.shape == (len(labels), 3)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_the_seed_decides_the_rows(sampler):
    first, again, other = (sampler(random_state=seed).fit_resample(X, TWO)[0] for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()
    assert (fs.Recipe([sampler()], random_state=1).prepare(X, TWO)[0] == first).all()


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_classes_that_are_balanced_enough_are_left_alone(sampler):
    assert (sampler(ratio=0.1).fit_resample(X, TWO)[0] == X).all()


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_many_numbered_classes_are_classes_and_a_number_is_refused(sampler):
    _, labels = sampler().fit_resample(X, np.minimum(np.arange(260) // 10, 19))
    assert len(set(np.bincount(labels))) == 1
    with pytest.raises(fs.FeatsmithError, match="balances classes"):
        sampler().fit_resample(X, X[:, 0])


@pytest.mark.parametrize("steps", [[fs.UnderSample()], [fs.OverSample()], [fs.OverSample(ratio=0.5), fs.UnderSample()]])
def test_rows_pair_with_labels_by_position_and_keep_their_index(steps):
    index = RANDOM.permutation(260) // 2
    table = pd.DataFrame({"row": np.arange(260)}, index)
    features, labels = fs.Recipe(steps).prepare(table, pd.Series(THREE, index[::-1]))
    rows = features["row"].to_numpy(int)
    assert labels.tolist() == THREE[rows].tolist()
    assert features.index.tolist() == labels.index.tolist() == index[rows].tolist()


def test_undersampling_takes_no_row_twice_and_keeps_the_order():
    features, _ = fs.UnderSample().fit_resample(np.arange(260)[:, None], THREE)
    assert (np.diff(features[:, 0]) > 0).all()


@pytest.mark.parametrize(("size", "width"), [(30, 3), (700, 2), (700, 20)])
def test_each_made_up_row_lies_between_a_row_and_one_of_its_nearest(size, width):
    table = np.random.default_rng(1).normal(size=(2 * size + 200, width)) * np.resize([1, 100, 0.01], width)
    y = np.arange(len(table)) < size
    features, labels = fs.Smote(k=3).fit_resample(table, y)
    assert (features[: len(table)] == table).all()
    assert labels[len(table) :].all()
    real, made = table[y] / table[y].std(axis=0), features[len(table) :] / table[y].std(axis=0)
    starts = np.repeat(real, 3, axis=0)
    ends = real[NearestNeighbors(n_neighbors=3).fit(real).kneighbors(return_distance=False).ravel()]
    norm, shares = np.linalg.norm, []
    for row in made:
        detours = norm(row - starts, axis=1) + norm(row - ends, axis=1) - norm(ends - starts, axis=1)
        assert detours.min() < 1e-9
        pair = detours.argmin()
        shares.append(norm(row - starts[pair]) / norm(ends[pair] - starts[pair]))
    assert np.histogram(shares, 4, (0, 1))[0].min() > 30


def test_smote_on_three_rows_with_categories_and_gaps():
    table = pl.DataFrame(
        {
            "x": [1.0, None, 3.0, *range(100, 137)],
            "kind": ["p", "q", None, *["common"] * 37],
            "flag": [1, 0, 1, *[0] * 37],
        }
    )
    with pytest.warns(fs.FeatsmithWarning, match="class 1 has only 3 row.*k was lowered from 5 to 2"):
        features, labels = fs.Smote().fit_resample(table, [1] * 3 + [0] * 37)
    made = features[40:]
    assert labels[40:].tolist() == [1] * 34
    assert set(made["kind"]) == {"p", "q", None}
    assert set(made["flag"]) == {0, 1}
    assert made["x"].is_between(1, 3).all()
    assert 0 < made["x"].null_count() < 34


def test_smote_copies_a_lone_row():
    with pytest.warns(fs.FeatsmithWarning, match="was copied"):
        features, _ = fs.Smote().fit_resample(np.array([[7.0], [2], [3], [4]]), [1, 0, 0, 0])
    assert features[4:, 0].tolist() == [7, 7]


def test_smote_leaves_one_indicator_set_and_hours_whole():
    times = pl.Series(np.datetime64("2025-01-01", "ms") + RANDOM.integers(0, 10**10, 260))
    table = pl.DataFrame({"kind": THREE, "when": times})
    features, _ = fs.Recipe([fs.OneHot(), fs.DateParts(parts=["hour"]), fs.Smote()]).prepare(table, TWO)
    assert set(features.drop("when_hour").sum_horizontal()) == {1}
    assert set(features["when_hour"]) <= set(times.dt.hour())


@pytest.mark.parametrize("later", [fs.TargetEncode("x0"), fs.SelectBest(k="cv"), fs.Rfe(k="cv")])
def test_folds_are_refused_after_smote(later):
    with pytest.raises(fs.FeatsmithError, match="cannot follow Smote"):
        fs.Recipe([fs.Smote(), later]).prepare(X, TWO)


def test_copies_do_not_show_a_row_its_own_label():
    ids = pl.DataFrame({"id": [f"row {index}" for index in range(260)]})
    features, labels = fs.Recipe([fs.OverSample(), fs.TargetEncode("id")]).prepare(ids, TWO)
    assert features["id"].n_unique() <= 5
    assert features["id"].filter(labels == 1).mean() <= features["id"].filter(labels == 0).mean()


def test_dropping_rows_with_gaps_is_dropna():
    table = pd.DataFrame(np.where(RANDOM.random(X.shape) < 0.1, np.nan, X), columns=list("abc"))
    pd.testing.assert_frame_equal(fs.DropMissingRows().fit_resample(table)[0], table.dropna())
    features, labels = fs.DropMissingRows("b").fit_resample(table, TWO)
    pd.testing.assert_frame_equal(features, table.dropna(subset="b"))
    assert labels.tolist() == TWO[features.index].tolist()


def test_dropping_every_row_is_refused_with_the_column_to_blame():
    with pytest.raises(fs.FeatsmithError, match="column 'b' alone rules out 2 of 2"):
        fs.DropMissingRows().fit_resample(pl.DataFrame({"a": [2, None], "b": [None, None]}))


@pytest.mark.parametrize(
    ("rule", "method"), [("iqr", "iqr"), ("zscore", "gaussian"), ("mad", "mad"), ("quantile", "quantiles")]
)
def test_outlier_rows_are_those_that_feature_engine_trims(rule, method):
    table = pd.DataFrame(np.random.default_rng(3).standard_t(3, (500, 2)), columns=["a", "b"])
    expected = OutlierTrimmer(capping_method=method, tail="both").fit_transform(table)
    pd.testing.assert_frame_equal(fs.DropOutlierRows(rule=rule).fit_resample(table)[0], expected)


def test_later_steps_learn_from_the_kept_rows_and_new_rows_all_stay():
    table = pl.DataFrame({"x": [1, 2, 3, 4, 5, 100, None]})
    recipe = fs.Recipe([fs.DropOutlierRows(), fs.Scale(method="minmax")]).fit(table)
    assert recipe.transform(table)["x"].to_list() == [0, 0.25, 0.5, 0.75, 1, 24.75, None]


def test_fit_transform_and_lazy_frames_are_refused():
    with pytest.raises(fs.FeatsmithError, match="Workflow"):
        fs.Recipe([fs.Smote()]).fit_transform(X, TWO)
    with pytest.raises(fs.FeatsmithError, match=r"UnderSample: .*in memory"):
        fs.Recipe([fs.UnderSample()]).fit(pl.LazyFrame({"x": X[:, 0], "y": TWO}), "y")


@pytest.mark.parametrize("step", [*SAMPLERS, fs.DropMissingRows, fs.DropOutlierRows])
@pytest.mark.filterwarnings("error:::featsmith.learn.row_step")
def test_in_imbalanced_learns_pipeline_it_acts_on_training_rows_only(step):
    table = pd.DataFrame(X, columns=list("abc"))
    pipeline = make_pipeline(fs.Scale(), step(), LogisticRegression())
    by_hand = LogisticRegression().fit(*step().fit_resample(fs.Scale().fit_transform(table), TWO))
    np.testing.assert_allclose(pipeline.fit(table, TWO)[-1].coef_, by_hand.coef_)
    assert len(cross_val_predict(pipeline, table, TWO, cv=2)) == 260
