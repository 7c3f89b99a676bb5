"""The scikit-learn face that steps and recipes share: fit some steps, then hand everything to the fitted recipe."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from featsmith.backends.polars.rows import PolarsRows
from featsmith.backends.polars.transform import name_outputs
from featsmith.backends.program import Assignment, Program
from featsmith.fitted.file import FORMAT, RecipeFile
from featsmith.fitted.fingerprint import TrainingMemory
from featsmith.fitted.recipe import FittedRecipe
from featsmith.learn.context import FitContext
from featsmith.learn.folds import FOLD
from featsmith.learn.stored import to_data
from featsmith.learn.training import in_memory
from featsmith.table import frames
from featsmith.table.schema import Field, Variable

if TYPE_CHECKING:
    from numpy.typing import NDArray


def finish(context: FitContext, options: Mapping[str, Any]) -> FittedRecipe:
    """The fitted recipe of the steps that `context` has run. `options` are the Recipe's own, stored for refitting."""
    program = context.program()
    content = RecipeFile(
        featsmith_format=FORMAT,
        steps=tuple(step.stored() for step in context.steps),
        options={name: to_data(value) for name, value in options.items() if value is not None},
        target=context.table.target,
        columns=tuple(variable.name for variable in context.table.inputs),
        program=program,
    )
    cross_fitted = any(assignment.id in context.training for assignment in program.assignments)
    rows = context.table.rows
    if not (cross_fitted and isinstance(rows, PolarsRows) and rows.in_memory):
        return FittedRecipe(content)
    training = Program(
        (*program.inputs, Variable(FOLD.id, Field(FOLD.id, "number"))),
        tuple(Assignment(a.id, context.training.get(a.id, a.formula)) for a in context.assignments),
        program.outputs,
    )
    source = context
    if context.resampled:
        # Folds follow from the table and the seed alone, so these are the ones that the rows had at first.
        source = FitContext(context.table, context.seed)
        source.folds()
    table = in_memory(source.rows, [FOLD.id])
    memory = TrainingMemory(table, training.pruned(), [FOLD.id], [variable.id for variable in program.inputs])
    return FittedRecipe(content, memory)


def training_features(context: FitContext) -> pl.DataFrame | pl.LazyFrame:
    """The features of the training rows as they stand, cross-fitted."""
    outputs, rows = context.outputs(), context.rows
    assert isinstance(rows, PolarsRows)
    computed = rows.frame([output.id for output in outputs])
    return name_outputs(cast("pl.LazyFrame", computed), outputs)


class Transformer(TransformerMixin, BaseEstimator):
    """A subclass says how to run its steps; fitting leaves the result in `fitted_`."""

    fitted_: FittedRecipe

    def _run_steps(self, X: Any, y: Any) -> FitContext:
        raise NotImplementedError

    def _stored_options(self) -> Mapping[str, Any]:
        return {}

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from `X`. `y` is the target's values, or the name of its column, which then leaves the inputs."""
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the training rows' features. No encoded value holds its own row's label."""
        features = training_features(self._fit(X, y))
        return features if isinstance(features, pl.LazyFrame) else frames.like(features, X)

    def transform(self, X: Any, *, keep: Sequence[str] = (), in_sample: bool = False) -> Any:
        """The features of `X`, as the same kind of table. See `FittedRecipe.transform`."""
        return self._fitted.transform(X, keep=keep, in_sample=in_sample)

    def transform_one(self, record: Mapping[str, Any]) -> dict[str, Any]:
        return self._fitted.transform_one(record)

    def explain(self) -> pl.DataFrame:
        return self._fitted.explain()

    def save(self, path: str | Path) -> None:
        self._fitted.save(path)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        return np.array(self._fitted.feature_names, dtype=object)

    def _fit(self, X: Any, y: Any) -> FitContext:
        context = self._run_steps(X, y)
        self._adopt(finish(context, self._stored_options()), named=frames.has_names(X))
        return context

    def _adopt(self, fitted: FittedRecipe, named: bool) -> None:
        self.fitted_ = fitted
        self.n_features_in_ = len(fitted.content.columns)
        self.__dict__.pop("feature_names_in_", None)
        if named:
            self.feature_names_in_ = np.array(fitted.content.columns, dtype=object)

    @property
    def _fitted(self) -> FittedRecipe:
        if not hasattr(self, "fitted_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.fitted_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags
