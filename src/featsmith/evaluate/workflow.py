"""A recipe and a model as one scikit-learn estimator."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, clone
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from featsmith.backends.polars.rows import PolarsRows
from featsmith.backends.statistics import Floats
from featsmith.errors import FeatsmithError
from featsmith.evaluate.candidate import Candidate, Trained
from featsmith.evaluate.figures import Performance, measure
from featsmith.evaluate.permutation import Effort, Importances, importances
from featsmith.fitted.file import Target
from featsmith.learn.context import FitContext
from featsmith.learn.metrics import Predictions, choose_metric
from featsmith.learn.models import gives_probabilities, predicts, task_for
from featsmith.learn.row_step import LEFT_OUT
from featsmith.learn.splits import target_of
from featsmith.learn.target import encode_target
from featsmith.learn.training import TARGET, TrainingTable, target_values
from featsmith.learn.transformer import mention_unlabelled
from featsmith.recipe import Recipe
from featsmith.table import frames
from featsmith.table.convert import convert, convert_frame
from featsmith.table.schema import Field


class Workflow(BaseEstimator):
    """Fits `recipe` and then `model`. Steps that add or drop rows act on the training rows only.

    `recipe` is a Recipe, a step, a list of steps or AutoFeatures. `model` is "trees", "linear", "random_forest",
    "extra_trees" or an estimator. `class_weight` is "balanced" or a dict by class.

    Resampling and class weights move `predict` towards the rare classes, which is their purpose. `predict_proba` is
    calibrated back to the real class shares, so the two may disagree. Unless rows were only dropped, that takes
    up to four more fits.

    After `fit`, `recipe_` is the fitted Recipe and `model_` the fitted estimator, whose classes are 0, 1 and so on.

    >>> table = pl.DataFrame({"size": [1, 2, 3, 10, 20, 30], "kind": ["small"] * 3 + ["large"] * 3})
    >>> fs.Workflow(fs.Log(), "linear").fit(table, "kind").predict(pl.DataFrame({"size": [1, 50]})).tolist()
    ['small', 'large']
    """

    def __init__(
        self,
        recipe: Any = None,
        model: Any = "trees",
        *,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
        random_state: int = 0,
    ) -> None:
        self.recipe = recipe
        self.model = model
        self.class_weight = class_weight
        self.random_state = random_state

    def candidate(self) -> Candidate:
        return Candidate.of(self.recipe, self.model, self.random_state, self.class_weight)

    def fit(self, X: Any, y: Any = None) -> Self:
        """`y` is the target's values, or the name of its column, which then leaves the inputs."""
        if y is None:
            raise FeatsmithError("Workflow requires y to be passed, but the target y is None. Call fit(X, y).")
        candidate = self.candidate()
        recipe = clone(candidate.recipe)
        recipe.task = recipe.task or task_for(self.model)
        table = recipe.training_table(X, y, needs_target=True)
        recipe = replace(candidate, recipe=recipe).settled(table).recipe
        context = recipe.fit_on(table, named=frames.has_names(X))
        mention_unlabelled(context, LEFT_OUT)
        return self.fit_model(recipe, context)

    def fit_model(self, recipe: Recipe, context: FitContext) -> Self:
        """Fit only the model, where `context` is that of the fitted `recipe`."""
        self.recipe_ = recipe
        self._trained = replace(self.candidate(), recipe=recipe, search=None).train_model(context)
        self.model_ = self._trained.model.estimator_
        self.n_features_in_ = recipe.n_features_in_
        for name in ("feature_names_in_", "classes_"):
            self.__dict__.pop(name, None)
        if hasattr(recipe, "feature_names_in_"):
            self.feature_names_in_ = recipe.feature_names_in_
        if context.target.classes:
            self.classes_ = np.array(context.target.classes)
        return self

    def predict(self, X: Any) -> Any:
        """A NumPy array of numbers, or of class labels."""
        values = self._predictions(X).values
        return self.classes_[values.astype(np.intp)] if self._target.classes else values

    @available_if(lambda self: gives_probabilities(self.model) and self._kind() != "numbers")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats | None:
        """A column for each of `classes_`."""
        return self._predictions(X).probabilities

    @available_if(lambda self: not gives_probabilities(self.model) and hasattr(self.model, "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats | None:
        return self._predictions(X).margins

    def score(self, X: Any, y: Any) -> float:
        """Accuracy or R², as for any scikit-learn estimator."""
        table, strangers = self._labelled(X, y)
        metric = choose_metric("accuracy" if self._target.classes else "r2", self._target)
        score = metric.score(target_of(table), self._predictions(X).take(table.frame["row"].to_numpy()))
        return score * table.frame.height / (table.frame.height + strangers)

    def evaluate(self, X: Any, y: Any) -> Performance:
        """The figures per class, or those of a regression. Pass rows that were not trained on."""
        table, strangers = self._labelled(X, y)
        predicted = self._predictions(X).take(table.frame["row"].to_numpy())
        aside = f", leaving out {strangers:,} of classes that were not trained on" if strangers else ""
        return Performance(
            measure(target_of(table), predicted, self._target), f"On {table.frame.height:,} rows{aside}."
        )

    def importance(self, X: Any, y: Any, *, metric: Any = None) -> Importances:
        """Permutation importance, as in `fs.importance`. Pass rows that were not trained on."""
        chosen = choose_metric(metric, self._target, gives_probabilities(self.model))
        return importances(self._fitted, self._labelled(X, y)[0], chosen, Effort(), self.random_state)

    @property
    def feature_importances_(self) -> Floats:
        """The model's own, for each of `recipe_.get_feature_names_out()`."""
        return self._fitted.model.feature_importances_

    def _predictions(self, X: Any) -> Predictions:
        frame = self._frame(X)
        features = self.recipe_.transform(frame)
        return self._fitted.predictions(features if features.width else pl.DataFrame(height=frame.height))

    def _frame(self, X: Any) -> pl.DataFrame:
        check_is_fitted(self)
        return frames.by_name(X, self.recipe_.fitted_.content.columns, "Workflow")

    def _labelled(self, X: Any, y: Any) -> tuple[TrainingTable, int]:
        """The rows that have a target, with their places as "row", and how many more are of an unknown class."""
        frame, inputs = self._frame(X), self._fitted.program.inputs
        values = target_values(frame, y)
        encoded = encode_target(values, self._target).alias(TARGET.id)
        typed = convert_frame(frame, inputs).with_columns(encoded).with_row_index("row").drop_nulls(TARGET.id)
        if typed.is_empty():
            raise FeatsmithError("None of these rows has a target that the workflow knows, so nothing can be scored.")
        strangers = convert(values, Field(TARGET.id, "category")).count() - typed.height if self._target.classes else 0
        rows = PolarsRows(typed, {variable.id: variable.field.value_type for variable in inputs})
        return TrainingTable(rows, inputs, self._target), strangers

    @property
    def _fitted(self) -> Trained:
        check_is_fitted(self)
        return self._trained

    @property
    def _target(self) -> Target:
        return self._fitted.model.target

    def _kind(self) -> str | None:
        if hasattr(self, "_trained"):
            return "classes" if hasattr(self, "classes_") else "numbers"
        task = getattr(self.recipe, "task", None)
        return predicts(self.model) or (None if task is None else "numbers" if task == "regression" else "classes")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.target_tags.required = True
        if (kind := self._kind()) == "classes":
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        elif kind == "numbers":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags
