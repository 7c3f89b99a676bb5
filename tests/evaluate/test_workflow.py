import pickle

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import estimator_checks_generator

import featsmith as fs
from tests.evaluate.tables import noise, rare_class, with_product

TRAIN, TEST = rare_class(1_500), rare_class(6_000, seed=2)


@pytest.mark.parametrize("convert", [lambda t: t, pl.DataFrame.to_pandas, pl.DataFrame.to_numpy, pl.DataFrame.to_arrow])
def test_it_predicts_as_the_same_pipeline_does(convert):
    X, y, new = TRAIN.drop("y") * 50, TRAIN["y"].to_numpy(), TEST.drop("y").head(200) * 50
    pipeline = make_pipeline(StandardScaler(), LogisticRegression()).fit(X.to_numpy(), y)
    workflow = pickle.loads(pickle.dumps(fs.Workflow(fs.Scale(), LogisticRegression()).fit(convert(X), y)))
    assert workflow.classes_.tolist() == ["bad", "fine"]
    assert workflow.predict_proba(convert(new)) == pytest.approx(pipeline.predict_proba(new.to_numpy()))
    assert workflow.predict(convert(new)).tolist() == pipeline.predict(new.to_numpy()).tolist()
    assert workflow.model_.coef_ == pytest.approx(pipeline[-1].coef_)


@pytest.mark.parametrize("model", [LogisticRegression(), "trees"])
@pytest.mark.parametrize(
    ("steps", "weight"), [([fs.Smote()], None), ([fs.UnderSample()], None), ([fs.OverSample()], None), ([], "balanced")]
)
def test_rebalancing_raises_recall_and_leaves_the_probabilities_true(model, steps, weight):
    bad = (TEST["y"] == "bad").to_numpy()
    plain, balanced = fs.Workflow(None, model), fs.Workflow(fs.Recipe(steps), model, class_weight=weight)
    before, after = (workflow.fit(TRAIN, "y").predict_proba(TEST)[:, 0] for workflow in (plain, balanced))
    assert after.mean() == pytest.approx((TRAIN["y"] == "bad").mean(), abs=0.015)
    assert metrics.brier_score_loss(bad, after) < 1.07 * metrics.brier_score_loss(bad, before)
    recalls = [(workflow.predict(TEST)[bad] == "bad").mean() for workflow in (plain, balanced)]
    assert recalls[1] > recalls[0] + 0.1


def test_parameters_nest_for_a_grid_search():
    table = with_product(150)
    workflow = fs.Workflow(fs.Recipe([fs.Interact(), fs.SelectBest(score="f")]), Ridge())
    grid = {"recipe__selectbest__k": [1, 2], "model__alpha": [1, 1e4]}
    search = GridSearchCV(workflow, grid, cv=2).fit(table.drop("y").to_pandas(), table["y"].to_numpy())
    assert search.best_params_ == {"recipe__selectbest__k": 2, "model__alpha": 1}
    assert not hasattr(workflow.recipe, "fitted_")


@pytest.mark.parametrize("model", ["linear", LinearSVC()])
def test_scikit_learn_can_score_it_by_area(model):
    assert cross_val_score(fs.Workflow(None, model), TRAIN.drop("y"), TRAIN["y"], cv=2, scoring="roc_auc").min() > 0.65


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [LogisticRegression(), Ridge()])
def test_it_keeps_scikit_learns_estimator_contract(model):
    wanted = ("clon", "params", "pickle", "idempotent", "is_fitted", "unfitted", "invariance", "n_features_in", "repr")
    checks = [
        pair for pair in estimator_checks_generator(fs.Workflow(None, model)) if any(w in str(pair[1]) for w in wanted)
    ]
    assert len(checks) > 8
    for estimator, check in checks:
        check(estimator)


def test_the_estimator_decides_how_whole_numbers_are_read():
    X, y = noise(60, 2), np.arange(60) % 3
    assert not hasattr(fs.Workflow(None, Ridge()).fit(X, y), "predict_proba")
    assert fs.Workflow(None, LogisticRegression()).fit(X, np.arange(60) % 12).predict_proba(X).shape == (60, 12)


def test_the_figures_per_class_are_scikit_learns():
    workflow = fs.Workflow(None, "linear").fit(TRAIN, "y")
    figures, y = workflow.evaluate(TEST, "y").figures, TEST["y"].to_numpy()
    predicted, chances = workflow.predict(TEST), workflow.predict_proba(TEST)
    counted = np.array([(c.precision, c.recall, c.f1, c.rows) for c in figures.classes]).T
    assert counted == pytest.approx(np.array(metrics.precision_recall_fscore_support(y, predicted)))
    assert figures.confusion == metrics.confusion_matrix(y, predicted).tolist()
    assert figures.log_loss == pytest.approx(metrics.log_loss(y, chances))
    assert figures.accuracy == pytest.approx(workflow.score(TEST, "y")) == metrics.accuracy_score(y, predicted)
    bad = figures.classes[0]
    assert bad.roc_area == pytest.approx(metrics.roc_auc_score(y == "bad", chances[:, 0]))
    assert bad.roc_area == pytest.approx(np.trapezoid(bad.roc.y, bad.roc.x), abs=0.002)
    assert bad.precision_recall_area == pytest.approx(metrics.average_precision_score(y == "bad", chances[:, 0]))
    assert bad.calibration.y[:3] == pytest.approx(calibration_curve(y == "bad", chances[:, 0], n_bins=10)[0][:3])


def test_the_figures_of_a_regression_are_scikit_learns():
    workflow, test = fs.Workflow(None, "linear").fit(with_product(), "y"), with_product(seed=4)
    oracles = (metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score)
    expected = [oracle(test["y"], workflow.predict(test)) for oracle in oracles]
    assert workflow.evaluate(test, "y").to_frame().row(0) == pytest.approx(expected)


def test_a_class_that_was_never_trained_on_counts_as_a_miss():
    workflow = fs.Workflow(None, "linear").fit(TRAIN, "y")
    y = TEST["y"].clone().scatter(range(100), "new").to_numpy()
    assert workflow.score(TEST.drop("y"), y) == pytest.approx(metrics.accuracy_score(y, workflow.predict(TEST)))


def test_rows_without_a_target_are_left_out_and_mentioned():
    with pytest.warns(fs.FeatsmithWarning, match="5 of 1,505 rows have no target"):
        workflow = fs.Workflow(None, LogisticRegression()).fit(
            pl.concat([TRAIN, TEST[:5].drop("y")], how="diagonal"), "y"
        )
    assert workflow.model_.coef_ == pytest.approx(fs.Workflow(None, LogisticRegression()).fit(TRAIN, "y").model_.coef_)
    assert workflow.predict_proba(TEST.clear()).shape == (0, 2)


def test_mistakes_are_named():
    with pytest.raises(NotFittedError):
        fs.Workflow().predict(TEST)
    with pytest.raises(fs.FeatsmithError, match="Did you mean 'bad'"):
        fs.Workflow(class_weight={"Bad": 3}).fit(TRAIN, "y")
    with pytest.raises(fs.FeatsmithError, match="Expected a Recipe"):
        fs.Workflow(StandardScaler()).fit(TRAIN, "y")
