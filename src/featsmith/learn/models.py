"""A built-in model, or a user's estimator, on a Polars frame of features of any kind."""

from typing import Any, Literal, Self, get_args

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils import InputTags, get_tags
from sklearn.utils.validation import has_fit_parameter

from featsmith.backends.statistics import Floats
from featsmith.errors import FeatsmithError, suggest
from featsmith.fitted.file import Target, Task
from featsmith.learn.design import Design, Needs
from featsmith.learn.estimators import BoostedTrees, fit_logistic, fit_ridge, steadily
from featsmith.learn.metrics import Predictions, is_for_numbers
from featsmith.learn.splits import Positions

ModelName = Literal["trees", "linear", "random_forest", "extra_trees"]

_FOREST_SIZE = 200


class Model(BaseEstimator):
    """`model` is "trees", "linear", "random_forest", "extra_trees" or a scikit-learn estimator, which is cloned.

    The target is encoded: a number, or a class's position in `target.classes`. Probabilities have a column for
    every class, even one that the training rows lack. A user's estimator gets indicators for categories, day
    numbers for times and, if it takes no gaps, medians and flags; `scale` standardises its numbers too. `quick`
    trades a little of a built-in model's accuracy for speed.
    """

    def __init__(
        self, model: ModelName | Any, target: Target, *, seed: int = 0, scale: bool = False, quick: bool = False
    ) -> None:
        self.model = model
        self.target = target
        self.seed = seed
        self.scale = scale
        self.quick = quick

    def fit(
        self, features: pl.DataFrame, y: Any, sample_weight: Floats | None = None, groups: Positions | None = None
    ) -> Self:
        """Rows without a target are passed over. Rows of one of `groups` stay together when the model tunes itself."""
        check_model(self.model, self.target)
        y = np.asarray(y, np.float64)
        if not (known := ~np.isnan(y)).all():
            features, y = features.filter(known), y[known]
            sample_weight = None if sample_weight is None else sample_weight[known]
            groups = None if groups is None else groups[known]
        if not len(y):
            raise FeatsmithError("No training row with a target is left for the model to learn from.")
        self.n_features_in_, self.rows_ = features.width, len(y)
        if self.target.classes:
            self.classes_ = np.arange(len(self.target.classes))
            self.seen_, y = np.unique(y.astype(np.intp), return_inverse=True)
        self.design_ = Design(features, self._needs())
        self.estimator_ = self._fitted_estimator(self.design_.matrix(features), y, sample_weight, groups)
        return self

    def predictions(self, features: pl.DataFrame) -> Predictions:
        """All that a metric may ask for."""
        matrix, estimator = self.design_.matrix(features), self.estimator_
        if not features.height:
            return Predictions(np.empty(0), np.empty((0, len(self.classes_))) if self.target.classes else None)
        if not self.target.classes:
            return Predictions(np.asarray(estimator.predict(matrix), np.float64).ravel())
        chances = self._for_all_classes(estimator.predict_proba(matrix)) if gives_probabilities(self.model) else None
        if isinstance(self.model, str) and chances is not None:
            return Predictions(chances.argmax(axis=1).astype(np.float64), chances)
        chosen = self.seen_[np.asarray(estimator.predict(matrix), np.intp).ravel()].astype(np.float64)
        has_margins = chances is None and hasattr(estimator, "decision_function")
        return Predictions(chosen, chances, estimator.decision_function(matrix) if has_margins else None)

    def predict(self, features: pl.DataFrame) -> Floats:
        return self.predictions(features).values

    def predict_proba(self, features: pl.DataFrame) -> Floats | None:
        return self.predictions(features).probabilities

    @property
    def feature_importances_(self) -> Floats:
        """For each feature, the model's own importance, or the size of its coefficients on standardised columns."""
        final = self._final_estimator()
        if isinstance(final, DummyClassifier | DummyRegressor):
            return np.zeros(self.n_features_in_)
        if len(own := getattr(final, "feature_importances_", ())) == len(self.design_.names):
            return self.design_.per_feature(np.asarray(own, np.float64), self.n_features_in_)
        if (coefficients := self.coefficients()) is None:
            raise AttributeError(f"{model_name(self.model)} has no importances or coefficients for these features.")
        squares = np.abs(coefficients).sum(axis=0) ** 2 * self.design_.variances
        return np.sqrt(self.design_.per_feature(squares, self.n_features_in_))

    def coefficients(self) -> Floats | None:
        """A linear model's coefficients, with a column for each of `design_.names`; for other models, None."""
        found = getattr(self._final_estimator(), "coef_", None)
        return None if found is None or np.shape(found)[-1] != len(self.design_.names) else np.atleast_2d(found)

    def _final_estimator(self) -> Any:
        return self.estimator_.steps[-1][1] if hasattr(self.estimator_, "steps") else self.estimator_

    def _needs(self) -> Needs:
        if not isinstance(self.model, str):
            takes = input_tags(self.model)
            # To some tree libraries, the zeros of a sparse matrix are gaps.
            return Needs(not takes.allow_nan, self.scale, True, sparse_allowed=takes.sparse and not takes.allow_nan)
        if self.model == "linear":
            return Needs(impute=True, scale=True, one_hot=True, sparse_allowed=True)
        return Needs() if self.model == "trees" else Needs(impute=True, one_hot=True)

    def _fitted_estimator(self, matrix: Any, y: Any, weights: Floats | None, groups: Positions | None) -> Any:
        classes = len(self.seen_) if self.target.classes else 0
        if matrix.shape[1] == 0 or classes == 1 or len(y) == 1:
            return (DummyClassifier() if classes else DummyRegressor()).fit(matrix, y, weights)
        if not isinstance(self.model, str):
            estimator = clone(self.model)
            if weights is None:
                return estimator.fit(matrix, y)
            if not has_fit_parameter(estimator, "sample_weight"):
                raise FeatsmithError(f"{model_name(estimator)} takes no weights. Use fs.OverSample() in the recipe.")
            return estimator.fit(matrix, y, sample_weight=weights)
        with steadily():
            if self.model == "trees":
                trees = BoostedTrees(classes, self.design_.categorical, self.seed, self.quick)
                return trees.fit(matrix, y, weights, groups)
            if self.model != "linear":
                # Threads would add the trees' answers up in no fixed order.
                return self._forest(len(y)).fit(matrix, y, weights).set_params(n_jobs=1)
            if classes:
                return fit_logistic(matrix, y, weights, groups, self.seed, self.quick)
            return fit_ridge(matrix, y, weights, self.seed)

    def _forest(self, rows: int) -> Any:
        from sklearn import ensemble

        family = "RandomForest" if self.model == "random_forest" else "ExtraTrees"
        forest = getattr(ensemble, family + ("Classifier" if self.target.classes else "Regressor"))
        return forest(
            _FOREST_SIZE // 4 if self.quick else _FOREST_SIZE,
            max_features="sqrt" if self.target.classes else 0.5,
            min_samples_leaf=max(2, rows // 10_000),
            n_jobs=-1 if rows > 5_000 else 1,
            random_state=self.seed,
        )

    def _for_all_classes(self, chances: Floats) -> Floats:
        # A forest's unanimous vote is no certainty.
        if isinstance(self.model, str) and self.model in ("random_forest", "extra_trees"):
            chances = (chances * _FOREST_SIZE + 1 / chances.shape[1]) / (_FOREST_SIZE + 1)
        if len(self.seen_) == len(self.classes_):
            return np.asarray(chances, np.float64)
        # A class that was never seen counts as half a row.
        widened = np.full((len(chances), len(self.classes_)), 0.5 / self.rows_)
        widened[:, self.seen_] = chances
        return np.asarray(widened / widened.sum(axis=1, keepdims=True))


def check_model(model: Any, target: Target) -> None:
    """Refuse an unknown name, and an estimator of the wrong kind for the target."""
    if isinstance(model, str):
        if model not in get_args(ModelName):
            raise FeatsmithError(f"There is no built-in model {model!r}. {suggest(model, get_args(ModelName))}")
    elif isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise FeatsmithError(f"model must be a name such as 'trees', or an estimator such as Ridge(), not {model!r}.")
    elif target.classes and predicts(model) == "numbers":
        raise FeatsmithError(
            f"{model_name(model)} predicts numbers, but the target is read as {len(target.classes)} classes. Use a "
            "classifier, or pass task='regression'."
        )
    elif not target.classes and predicts(model) == "classes":
        raise FeatsmithError(
            f"{model_name(model)} predicts classes, but the target is read as a number. Use a regressor, or pass "
            "task='multiclass'."
        )


def predicts(model: Any) -> Literal["classes", "numbers"] | None:
    """What an estimator is made for. A built-in model does either."""
    if isinstance(model, type) or not hasattr(model, "__sklearn_tags__"):
        return None
    return "classes" if is_classifier(model) else "numbers" if is_regressor(model) else None


def task_for(model: Any, metric: Any = None) -> Task | None:
    """How a target must be read for this model and metric, if they say. "multiclass" also covers two classes."""
    if predicts(model) == "classes":
        return "multiclass"
    return "regression" if predicts(model) == "numbers" or is_for_numbers(metric) else None


def input_tags(estimator: Any) -> InputTags:
    """What an estimator says that it takes. One without tags gets scikit-learn's defaults."""
    return get_tags(estimator).input_tags if hasattr(estimator, "__sklearn_tags__") else InputTags()


def gives_probabilities(model: Any) -> bool:
    return isinstance(model, str) or hasattr(model, "predict_proba")


def suits_threads(model: Any) -> bool:
    """Whether several fits can run side by side: the model starts no threads itself, and shares no state."""
    if isinstance(model, str):
        return model in ("trees", "linear")
    plain = any(base.__module__.startswith(("sklearn.linear_model", "sklearn.tree")) for base in type(model).__mro__)
    return plain and getattr(model, "solver", None) != "liblinear" and getattr(model, "n_jobs", None) in (None, 1)


def model_name(model: Any) -> str:
    return model if isinstance(model, str) else type(model).__name__
