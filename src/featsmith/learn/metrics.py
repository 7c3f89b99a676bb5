"""Any scikit-learn metric, with its direction, computed from stored predictions."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer, get_scorer_names, roc_auc_score
from sklearn.utils import ClassifierTags
from sklearn.utils.metaestimators import available_if

from featsmith.backends.statistics import Floats
from featsmith.errors import FeatsmithError, suggest
from featsmith.fitted.file import Target
from featsmith.table.process_wide import quietly


@dataclass(frozen=True)
class Predictions:
    # The predicted number, or the predicted class's position.
    values: Floats
    # A row for each row and a column for each class.
    probabilities: Floats | None = None
    # The decision function of a classifier that gives no probabilities.
    margins: Floats | None = None

    def take(self, rows: Any) -> Predictions:
        chances, margins = (None if part is None else part[rows] for part in (self.probabilities, self.margins))
        return Predictions(self.values[rows], chances, margins)

    @staticmethod
    def joined(parts: Sequence[Predictions]) -> Predictions:
        """The rows of all, without margins, whose scales differ from one model to the next."""
        chances = [part.probabilities for part in parts if part.probabilities is not None]
        return Predictions(np.concatenate([part.values for part in parts]), np.vstack(chances) if chances else None)


def _log_losses(y: Floats, predicted: Predictions) -> Floats:
    assert predicted.probabilities is not None
    own = predicted.probabilities[np.arange(len(y)), y.astype(np.intp)]
    return np.asarray(-np.log(np.maximum(own, np.finfo(np.float64).eps)))


def _brier_losses(y: Floats, predicted: Predictions) -> Floats:
    assert predicted.probabilities is not None
    classes = predicted.probabilities.shape[1]
    squares = (predicted.probabilities - (y[:, None] == np.arange(classes))) ** 2
    return np.asarray(squares.sum(axis=1) / (2 if classes == 2 else 1))


def _squared_errors(y: Floats, predicted: Predictions) -> Floats:
    return (y - predicted.values) ** 2


# Metrics that follow from the mean of a loss per row: that loss, and the way from its mean to the metric.
_BY_ROW: dict[str, tuple[Callable[[Floats, Predictions], Floats], Callable[[Any], Any]]] = {
    "neg_log_loss": (_log_losses, np.positive),
    "neg_brier_score": (_brier_losses, np.positive),
    "accuracy": (lambda y, predicted: (y != predicted.values).astype(np.float64), lambda mean: 1 - mean),
    "neg_mean_squared_error": (_squared_errors, np.positive),
    "neg_root_mean_squared_error": (_squared_errors, np.sqrt),
    "neg_mean_absolute_error": (lambda y, predicted: np.abs(y - predicted.values), np.positive),
}
_SHORT_NAMES = {
    "rmse": "neg_root_mean_squared_error", "mse": "neg_mean_squared_error", "mae": "neg_mean_absolute_error",
    "mape": "neg_mean_absolute_percentage_error", "auc": "roc_auc", "brier": "neg_brier_score",
    "brier_score_loss": "neg_brier_score",
}  # fmt: skip
_OF_ONE_CLASS = ("f1", "precision", "recall", "jaccard")
_FOR_MANY_CLASSES = {"roc_auc": "roc_auc_ovr"} | {name: f"{name}_macro" for name in _OF_ONE_CLASS}
_LABELS = {
    "neg_root_mean_squared_error": "RMSE", "neg_mean_squared_error": "MSE", "neg_mean_absolute_error": "MAE",
    "neg_brier_score": "Brier score", "roc_auc": "ROC AUC", "roc_auc_ovr": "ROC AUC", "r2": "R²", "f1": "F1",
    "f1_macro": "macro F1",
}  # fmt: skip


@dataclass(frozen=True)
class Metric:
    """`y` is the encoded target throughout. Scores are in their natural sign: an RMSE is positive."""

    # For people, such as "log loss".
    name: str
    greater_is_better: bool
    target: Target
    # The name of a scikit-learn scorer, or a user's own scorer.
    scorer: str | Callable[..., float]

    def score(self, y: Floats, predicted: Predictions) -> float:
        """NaN where it is undefined, as the ROC area is on rows of one class."""
        if (losses := self.row_losses(y, predicted)) is not None:
            return float(self.from_mean_loss(losses.mean()))
        try:
            return self.strict_score(y, predicted)
        except ValueError:
            return float("nan")

    def loss(self, y: Floats, predicted: Predictions) -> float:
        """The score, signed so that lower is better."""
        return -self.sign * self.score(y, predicted)

    def row_losses(self, y: Floats, predicted: Predictions) -> Floats | None:
        """Each row's loss (for RMSE, its squared error), or None if the metric is no average over rows."""
        return _BY_ROW[str(self.scorer)][0](y, predicted) if self.by_row else None

    def from_mean_loss(self, mean: Any) -> Any:
        """The score that a mean of `row_losses`, or an array of such means, stands for."""
        return _BY_ROW[str(self.scorer)][1](mean)

    @property
    def by_row(self) -> bool:
        return isinstance(self.scorer, str) and self.scorer in _BY_ROW

    @property
    def sign(self) -> int:
        """Times a rise in the score, this gives the improvement."""
        return 1 if self.greater_is_better else -1

    def strict_score(self, y: Floats, predicted: Predictions) -> float:
        """The scorer's own answer, or its own error."""
        # A user's scorer may name a class, as in pos_label="yes". A named one takes the last class as positive.
        classes = np.arange(len(self.target.classes)) if isinstance(self.scorer, str) else np.array(self.target.classes)
        truth = classes[y.astype(np.intp)] if len(classes) else y
        if self.scorer == "roc_auc_ovr" and predicted.probabilities is not None:
            # Averaged over the classes that these rows have, where scikit-learn refuses if one is absent.
            present = np.unique(truth)
            areas = [roc_auc_score(truth == c, predicted.probabilities[:, c]) for c in present if len(present) > 1]
            return float(np.mean(areas)) if areas else float("nan")
        with quietly():
            return self.sign * float(get_scorer(self.scorer)(_Replay(predicted, classes), np.zeros((len(y), 1)), truth))


def choose_metric(metric: str | Callable[..., float] | Metric | None, target: Target, chances: bool = True) -> Metric:
    """The default is log loss or RMSE; for a classifier that gives no `chances`, it is accuracy.

    A name is one of scikit-learn's, with or without "neg_", or a short one such as "rmse" or "auc".
    """
    if isinstance(metric, Metric):
        return metric
    if metric is None:
        metric = "rmse" if not target.classes else "log_loss" if chances else "accuracy"
    if (key := _scorer_name(metric)) is not None:
        if target.classes and is_for_numbers(key):
            raise FeatsmithError(
                f"The metric {key!r} is for numbers, but the target is read as classes. Pass task='regression'."
            )
        key = _FOR_MANY_CLASSES.get(key, key) if len(target.classes) > 2 else key
        label = _LABELS.get(key, key.removeprefix("neg_").replace("_", " "))
        if len(target.classes) == 2 and key in (*_OF_ONE_CLASS, "average_precision"):
            label += f" of {target.classes[-1]!r}"
        chosen = Metric(label, not key.startswith("neg_"), target, key)
    elif callable(metric):
        # A scorer shows its function and direction only in its repr.
        made = re.match(r"make_scorer\((\w+)(, greater_is_better=False)?", repr(metric))
        name = made[1] if made else getattr(metric, "__name__", "score")
        chosen = Metric(name.replace("_", " "), not (made and made[2]), target, metric)
    else:
        raise FeatsmithError(f"metric must be a name such as 'roc_auc', or a scikit-learn scorer, not {metric!r}.")
    _rehearse(chosen, chances)
    return chosen


def is_for_numbers(metric: Any) -> bool:
    return any(part in (_scorer_name(metric) or "") for part in ("_error", "r2", "variance", "deviance"))


def _scorer_name(metric: Any) -> str | None:
    """scikit-learn's name for a metric that is given by a name, or as one of its functions."""
    is_function = getattr(metric, "__module__", "").startswith("sklearn.metrics") and hasattr(metric, "__name__")
    if not (is_function or isinstance(metric, str)):
        return None
    name = metric.__name__ if is_function else metric
    wanted = name.lower().replace(" ", "_").replace("-", "_")
    known = get_scorer_names()
    for spelling in (_SHORT_NAMES.get(wanted), wanted, f"neg_{wanted}", wanted.removesuffix("_score")):
        if spelling in known:
            return str(spelling)
    choices = [*_SHORT_NAMES, *(option.removeprefix("neg_") for option in known)]
    raise FeatsmithError(f"There is no metric {name!r}. {suggest(name, choices)}")


def _rehearse(metric: Metric, chances: bool) -> None:
    """Score a few made-up rows, so that a metric which cannot work fails before any model is fitted."""
    classes = len(metric.target.classes)
    y = np.tile(np.arange(classes, dtype=np.float64), 2) if classes else np.array([1.5, 2.5, 4.25, 8.5])
    even = np.full((len(y), classes), 1 / max(classes, 1))
    margins = None if chances or not classes else even[:, 0] if classes == 2 else even
    try:
        metric.strict_score(y, Predictions(y, even if chances and classes else None, margins))
    except (ValueError, TypeError, AttributeError) as error:
        model = "" if chances or not classes else " with a model that gives no probabilities"
        raise FeatsmithError(
            f"The metric {metric.name!r} cannot score a {metric.target.task} target{model} ({error}). Choose another, "
            "or wrap a function of (y_true, y_pred) in sklearn.metrics.make_scorer."
        ) from None


class _Replay(BaseEstimator):
    """Stands in for the model before a scorer, and answers with the predictions that were already made."""

    def __init__(self, predicted: Predictions, classes_: Any) -> None:
        self.predicted = predicted
        self.classes_ = classes_

    def predict(self, X: Any) -> Any:
        return self.classes_[self.predicted.values.astype(np.intp)] if len(self.classes_) else self.predicted.values

    @available_if(lambda self: self.predicted.probabilities is not None)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        return self.predicted.probabilities

    @available_if(lambda self: self.predicted.margins is not None)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        return self.predicted.margins

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier" if len(self.classes_) else "regressor"
        tags.classifier_tags = ClassifierTags() if len(self.classes_) else None
        return tags
