import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.impute import KNNImputer
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

import featsmith as fs
from featsmith.learn.context import FitContext
from featsmith.learn.folds import FOLD
from featsmith.learn.training import training_table
from featsmith.steps import neighbours


def frame(array):
    return pl.DataFrame(array, [f"x{index}" for index in range(array.shape[1])], orient="row", nan_to_null=True)


def made(features):
    return features.select(pl.selectors.contains("_target")).to_numpy()


def by_definition(points, values, queries, k):
    """The mean over k places, which rows at the k-th distance share."""
    k, means = min(k, len(points)), []
    for query in queries:
        distances = ((points - query) ** 2).sum(axis=1)
        last = np.sort(distances)[k - 1]
        nearer = values[distances < last]
        means.append((nearer.sum() + (k - len(nearer)) * values[distances == last].mean()) / k)
    return means


@pytest.mark.parametrize("columns", [1, 2, 8, 30])
@pytest.mark.parametrize("scale", [True, False])
def test_regression_equals_scikit_learn(columns, scale):
    random = np.random.default_rng(columns)
    points, queries = (random.lognormal(size=(n, columns)) * np.arange(1, columns + 1) for n in (2500, 200))
    y = random.normal(size=len(points))
    found = made(fs.NeighbourTarget(k=[60, 1, 7], scale=scale).fit(frame(points), y).transform(frame(queries)))
    scaler = StandardScaler(with_std=scale).fit(points)
    for column, k in enumerate([1, 7, 60]):
        expected = KNeighborsRegressor(k).fit(scaler.transform(points), y).predict(scaler.transform(queries))
        assert_allclose(found[:, column], expected, atol=1e-9)


def test_many_classes_get_a_column_each():
    random = np.random.default_rng(0)
    points, queries, y = random.normal(size=(300, 2)), random.normal(size=(40, 2)), random.choice(list("abc"), 300)
    features = fs.NeighbourTarget(k=9, scale=False).fit(frame(points), y).transform(frame(queries))
    assert features.columns[2:] == [f"x0_x1_target_{label}_k9" for label in "abc"]
    assert_allclose(made(features), KNeighborsClassifier(9).fit(points, y).predict_proba(queries), atol=1e-9)


@pytest.mark.parametrize("seed", range(25))
def test_ties_clusters_and_far_queries_follow_the_definition(seed):
    random = np.random.default_rng(seed)
    rows, columns = random.choice([3, 31, 33, 400, 1500]), random.integers(1, 4)
    points = random.integers(0, random.choice([1, 3, 40]), (rows, columns)) * 1.0
    points[random.random(rows) < 0.1] += 2.0**20
    queries = np.vstack([points[:30], random.integers(-50, 50, (30, columns)), np.full((1, columns), -(2.0**24))])
    y, ks = random.normal(size=rows), [1, 4, 50, 2000]
    step = fs.NeighbourTarget(k=ks, scale=False).fit(frame(points), y)
    found = made(step.transform(frame(queries)))
    assert_allclose(found.T, [by_definition(points, y, queries, k) for k in ks], atol=1e-9)
    singly = pl.DataFrame([step.transform_one(row) for row in frame(queries).iter_rows(named=True)])
    assert (made(singly) == found).all()


def test_the_order_of_tied_rows_does_not_matter():
    days = pl.DataFrame({"day": [1.0] * 100 + [2.0] * 100})
    y = ([0] * 50 + [1] * 50) * 2
    assert (
        made(fs.NeighbourTarget(k=3).fit(days, y).transform(pl.DataFrame({"day": [1.0, 1.5]}))).tolist() == [[0.5]] * 2
    )


@pytest.mark.parametrize("roles", [{}, {"time": "when"}, {"group": "who"}])
def test_training_rows_average_only_the_folds_that_they_see(roles):
    random = np.random.default_rng(1)
    points, y = random.integers(0, 12, (400, 2)) * 1.0, random.normal(size=400)
    table = frame(points).with_columns(when=np.arange(400), who=random.integers(0, 50, 400))
    found = made(fs.Recipe([fs.NeighbourTarget(["x0", "x1"], k=6, scale=False)], **roles).fit_transform(table, y))
    context = FitContext(training_table(table, y, **roles))
    sees = context.folds().sees
    folds = context.rows.sample([FOLD], 400, 0).to_series().to_numpy().astype(int)
    for fold in set(folds):
        seen = sees[fold][folds]
        assert_allclose(found[folds == fold, 0], by_definition(points[seen], y[seen], points[folds == fold], 6))


def test_shuffled_labels_score_at_chance():
    random = np.random.default_rng(2)
    y = random.integers(0, 2, 3000)
    features = fs.NeighbourTarget(k=[1, 5]).fit_transform(frame(random.normal(size=(3000, 2))), y)
    assert all(abs(roc_auc_score(y, column) - 0.5) < 0.04 for column in made(features).T)


def test_a_patients_rows_never_inform_each_other():
    random = np.random.default_rng(3)
    y = np.repeat(random.integers(0, 2, 1000), 2)
    table = pl.DataFrame({"patient": np.repeat(np.arange(1000), 2), "x": np.repeat(random.normal(size=1000), 2)})
    features = fs.Recipe([fs.NeighbourTarget("x", k=1)], group="patient").fit_transform(table, y)
    assert abs(roc_auc_score(y, made(features)) - 0.5) < 0.06


@pytest.mark.parametrize("step", [fs.NeighbourTarget, fs.KnnImpute])
def test_encodings_of_the_target_stay_out_of_the_distance(step):
    random = np.random.default_rng(5)
    zone, y = random.integers(0, 100, 500), random.normal(size=500)
    table = frame(gappy(5, 100, 2, 0.1)[zone]).with_columns(zone=pl.Series([f"z{code}" for code in zone]))
    encode = [fs.TargetEncode("zone"), fs.Scale("zone")]
    after, alone = (fs.Recipe([*first, step()]).fit_transform(table, y) for first in (encode, []))
    assert after.drop("zone").equals(alone.drop("zone"))
    with pytest.raises(fs.FeatsmithError, match="'zone' encodes the target"):
        fs.Recipe([*encode, step(["x0", "zone"])]).fit(table, y)


def test_a_gap_is_the_mean_and_unlabelled_rows_are_no_neighbours():
    table = pl.DataFrame({"x": [0.0, 4.0, 11.0, 5.0], "y": [1.5, 2.5, 3.5, None]})
    step = fs.NeighbourTarget("x", k=1).fit(table, "y")
    assert made(step.transform(pl.DataFrame({"x": [None, 5.0]}))).tolist() == [[2.5], [2.5]]


def test_distances_that_overflow_give_the_overall_mean():
    step = fs.NeighbourTarget("x", k=1).fit(pl.DataFrame({"x": [0.0, 1.0, 2.0]}), [1.5, 2.5, 5.0])
    assert step.transform_one({"x": 1e308})["x_target_k1"] == pytest.approx(3.0)


def test_a_lazy_frame_gives_the_same_features():
    table = frame(np.random.default_rng(4).normal(size=(300, 3)))
    eager, lazy = (fs.NeighbourTarget(k=4).fit_transform(rows, "x2") for rows in (table, table.lazy()))
    assert_allclose(made(lazy.collect()), made(eager))


@pytest.mark.parametrize("k", [0, -1, 2.5, "5", None, True, [], [3, 0]])
@pytest.mark.parametrize("step", ["NeighbourTarget", "KnnImpute"])
def test_a_bad_k_is_refused(step, k):
    with pytest.raises(fs.FeatsmithError, match=f"{step}: k must be"):
        getattr(fs, step)(k=k).fit(pl.DataFrame({"x": [1.0, 2.0]}), [0, 1])


def gappy(seed, rows, columns, share):
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, columns)) * np.arange(1, columns + 1)
    return np.where(random.random(values.shape) < share, np.nan, values)


@pytest.mark.parametrize(
    ("rows", "columns", "share", "k"),
    [(1500, 5, 0.1, 5), (200, 12, 0.6, 3), (8, 3, 0.3, 20), (3000, 2, 0.2, 1), (100, 80, 0.05, 5), (4000, 8, 0.02, 40)],
)
def test_imputation_equals_scikit_learn(rows, columns, share, k):
    training, new = gappy(0, rows, columns, share), gappy(1, 200, columns, share)
    new[0] = np.nan
    step, oracle = fs.KnnImpute(k=k, scale=False).fit(frame(training)), KNNImputer(n_neighbors=k).fit(training)
    found = step.transform(frame(new)).to_numpy()
    assert_allclose(found, oracle.transform(new), atol=1e-9)
    assert_allclose([list(step.transform_one(row).values()) for row in frame(new).iter_rows(named=True)], found)


def test_imputation_standardises_by_default():
    values = gappy(2, 300, 4, 0.15)
    scaler = StandardScaler().fit(values)
    expected = scaler.inverse_transform(KNNImputer().fit_transform(scaler.transform(values)))
    assert_allclose(fs.KnnImpute().fit_transform(frame(values)).to_numpy(), expected, atol=1e-9)


def test_donors_that_tie_share_the_last_place():
    table = pl.DataFrame({"x": [1.0] * 101, "y": [*range(100), None]})
    assert fs.KnnImpute(k=2).fit_transform(table)["y"][-1] == pytest.approx(49.5)


def test_a_column_that_was_empty_at_fit_is_filled_too():
    step = fs.KnnImpute().fit(pl.DataFrame({"x": [1.0, 2.0], "y": pl.Series([None, None], dtype=pl.Float64)}))
    assert step.transform(pl.DataFrame({"x": [None, 1.0], "y": [7.0, None]})).rows() == [(1.5, 7.0), (1.0, 0.0)]


@pytest.mark.parametrize("step", ["NeighbourTarget", "KnnImpute"])
def test_the_file_holds_a_bounded_sample(step, monkeypatch, tmp_path):
    monkeypatch.setattr(neighbours, "MOST_STORED_ROWS", 100)
    getattr(fs, step)().fit(frame(gappy(3, 5000, 3, 0.01)), "x2").save(tmp_path / "recipe.json")
    assert (tmp_path / "recipe.json").stat().st_size < 12_000


def test_weights_and_ranks_agree_with_neighbours_on_columns_prepared_by_hand():
    random = np.random.default_rng(0)
    # Of 101 rows, each is a percentile.
    X, y, new = random.lognormal(size=(101, 2)), random.normal(size=101), random.lognormal(size=(30, 2))

    def prepared(rows):
        return np.column_stack([np.interp(rows[:, i], np.sort(X[:, i]), np.arange(101.0)) for i in (0, 1)]) * [1, 0.3]

    found = fs.NeighbourTarget(k=4, ranks=True, weights=[1, 0.3]).fit(X, y).transform(new)[:, -1]

    np.testing.assert_allclose(found, KNeighborsRegressor(4).fit(prepared(X), y).predict(prepared(new)), atol=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_many_columns_give_the_same_values_by_floors_as_by_boxes(seed, monkeypatch):
    random = np.random.default_rng(seed)
    rows, columns = random.choice([5, 40, 900]), random.choice([17, 60])
    points = random.integers(0, 3, (rows, columns)) * 1.0 if seed % 2 else random.normal(size=(rows, columns))
    # Distances that single precision cannot tell apart, cannot hold, or rounds to 0.
    points[random.random(rows) < 0.3] += random.choice([0, 1e7, 1e40])
    points *= random.choice([1, 1, 1e-25])
    queries = np.vstack([points[:40], points[-40:] * (1 + 1e-9), np.full((1, columns), 1e200)])
    y = random.normal(size=rows)

    def with_gaps(values):
        return frame(np.where(np.random.default_rng(0).random(values.shape) < 0.3, np.nan, values))

    def features():
        means = fs.NeighbourTarget(k=[1, 7], scale=False)
        fills = fs.KnnImpute(scale=False).fit(with_gaps(points))
        filled = fills.transform(with_gaps(queries))
        assert [fills.transform_one(row) for row in with_gaps(queries).head(5).to_dicts()] == filled.head(5).to_dicts()
        return means.fit_transform(frame(points), y), means.transform(frame(queries)), filled

    by_floors = features()
    monkeypatch.setattr("featsmith.backends.kernels.neighbours._MOST_AXES_FOR_BOXES", 1000)
    for found, expected in zip(by_floors, features(), strict=True):
        assert_allclose(found.to_numpy(), expected.to_numpy(), rtol=1e-10)
