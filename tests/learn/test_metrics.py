import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

import featsmith as fs
from featsmith.fitted.file import Target
from featsmith.learn.metrics import Predictions, choose_metric

X = np.random.default_rng(0).normal(size=(90, 2))
SIGNAL = X[:, 0] + np.random.default_rng(1).normal(size=90)
NUMBER = Target("regression")
TWO, THREE = Target("binary", classes=("no", "yes")), Target("multiclass", classes=("a", "b", "c"))


def fitted(target):
    y = np.digitize(SIGNAL, [0, 1][: len(target.classes) - 1]) if target.classes else SIGNAL + 9
    model = (LogisticRegression() if target.classes else Ridge()).fit(X, y)
    chances = model.predict_proba(X) if target.classes else None
    return model, y, Predictions(model.predict(X).astype(float), chances)


@pytest.mark.parametrize(
    ("target", "name"),
    [(NUMBER, f"neg_{name}_error") for name in ("root_mean_squared", "mean_squared", "mean_absolute", "max")]
    + [(NUMBER, "r2"), (NUMBER, "neg_mean_poisson_deviance")]
    + [(TWO, name) for name in ("neg_log_loss", "neg_brier_score", "accuracy", "roc_auc", "average_precision", "f1")]
    + [(THREE, name) for name in ("neg_log_loss", "roc_auc_ovr", "f1_macro", "balanced_accuracy")],
)
def test_scores_are_scikit_learns_in_their_natural_sign(target, name):
    model, y, predicted = fitted(target)
    metric, theirs = choose_metric(name, target), metrics.get_scorer(name)(model, X, y)
    assert metric.score(y.astype(float), predicted) == pytest.approx(abs(theirs))
    assert metric.loss(y.astype(float), predicted) == pytest.approx(-theirs)


@pytest.mark.parametrize(
    ("given", "target", "name"),
    [
        (None, NUMBER, "RMSE"),
        (None, THREE, "log loss"),
        ("AUC", THREE, "ROC AUC"),
        ("f1", THREE, "macro F1"),
        (metrics.mean_absolute_error, NUMBER, "MAE"),
        (metrics.f1_score, TWO, "F1 of 'yes'"),
    ],
)
def test_everyday_names_are_understood(given, target, name):
    assert choose_metric(given, target).name == name


def test_a_users_scorer_sees_the_real_labels():
    model, y, predicted = fitted(TWO)
    metric = choose_metric(metrics.make_scorer(metrics.recall_score, pos_label="no"), TWO)
    assert metric.score(y, predicted) == pytest.approx(metrics.recall_score(y, model.predict(X), pos_label=0))


def test_a_users_scorer_of_errors_keeps_its_name_and_direction():
    model, y, predicted = fitted(NUMBER)
    metric = choose_metric(metrics.make_scorer(metrics.median_absolute_error, greater_is_better=False), NUMBER)
    assert (metric.name, metric.greater_is_better) == ("median absolute error", False)
    assert metric.score(y, predicted) == pytest.approx(metrics.median_absolute_error(y, model.predict(X)))


def test_a_classifier_without_probabilities_is_ranked_by_its_margins():
    _, y, _ = fitted(TWO)
    model = LinearSVC().fit(X, y)
    predicted = Predictions(model.predict(X), None, model.decision_function(X))
    assert choose_metric(None, TWO, chances=False).name == "accuracy"
    assert choose_metric("auc", TWO, chances=False).score(y, predicted) == metrics.get_scorer("roc_auc")(model, X, y)


def test_an_area_on_rows_of_one_class_is_undefined():
    _, y, predicted = fitted(TWO)
    assert np.isnan(choose_metric("auc", TWO).score(y[y == 1], predicted.take(y == 1)))


@pytest.mark.parametrize(
    ("metric", "target", "chances", "message"),
    [
        ("acuracy", TWO, True, "Did you mean 'accuracy'"),
        ("log_loss", NUMBER, True, "cannot score a regression target"),
        ("accuracy", NUMBER, True, "cannot score a regression target"),
        ("rmse", THREE, True, "is for numbers"),
        ("log_loss", TWO, False, "gives no probabilities"),
        (lambda y_true, y_pred: 0, TWO, True, "make_scorer"),
    ],
)
def test_a_metric_that_cannot_work_is_refused_at_once(metric, target, chances, message):
    with pytest.raises(fs.FeatsmithError, match=message):
        choose_metric(metric, target, chances)
