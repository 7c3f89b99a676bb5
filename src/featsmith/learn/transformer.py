"""The scikit-learn face that steps and recipes share: fit some steps, then hand everything to the fitted recipe."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, cast

import numpy as np
import polars as pl
from msgspec.structs import replace
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from featsmith.backends.polars.rows import PolarsRows
from featsmith.backends.program import Assignment, Program
from featsmith.errors import FeatsmithError, warn
from featsmith.fitted.explain import explain
from featsmith.fitted.file import FORMAT, RecipeFile
from featsmith.fitted.fingerprint import TrainingMemory, of_lazy
from featsmith.fitted.points import points_frame
from featsmith.fitted.recipe import FittedRecipe
from featsmith.learn.context import FitContext
from featsmith.learn.folds import FOLD
from featsmith.learn.learnt import learnt
from featsmith.learn.stored import to_data
from featsmith.learn.training import TARGET, is_in_memory
from featsmith.table import frames
from featsmith.table.headers import as_names
from featsmith.table.names import Namer
from featsmith.table.schema import Field, Invalid, Variable

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from featsmith.backends.spark.rows import SparkRows


def finish(context: FitContext, options: Mapping[str, Any]) -> FittedRecipe:
    """The fitted recipe of the steps that `context` has run. `options` are the Recipe's own, stored for refitting."""
    program = context.program()
    content = RecipeFile(
        featsmith_format=FORMAT,
        steps=tuple(step.stored() for step in context.steps),
        options={name: to_data(value) for name, value in options.items() if value is not None},
        target=context.table.target or context.table.unread_target,
        columns=tuple(variable.name for variable in context.table.inputs),
        program=program,
    )
    cross_fitted = any(assignment.id in context.training for assignment in program.assignments)
    rows = context.table.rows
    if cross_fitted and isinstance(rows, PolarsRows) and not rows.in_memory:
        fingerprint = of_lazy(rows.frame([]).lazy(), [variable.id for variable in program.inputs], rows.count())
        return FittedRecipe(replace(content, fingerprint=fingerprint))
    if not (cross_fitted and is_in_memory(rows)):
        return FittedRecipe(content)
    training = Program(
        (*program.inputs, Variable(FOLD.id, Field(FOLD.id, "number"))),
        tuple(Assignment(a.id, context.training.get(a.id, a.formula)) for a in context.assignments),
        program.outputs,
    )
    table = context.table.frame.with_columns(context.original_folds()[0])
    if context.table.borrowed:
        # The table is digested later, when the caller may have edited it. Joining two slices copies a column.
        shared = (table[v.id] for v in program.inputs if v.field.value_type != "string")
        table = table.with_columns(pl.concat([series[:1], series[1:]], rechunk=True) for series in shared)
    memory = TrainingMemory(table, training.pruned(), [FOLD.id], [variable.id for variable in program.inputs])
    return FittedRecipe(content, memory)


def training_features(context: FitContext) -> pl.DataFrame | pl.LazyFrame:
    """The features of the training rows as they stand, cross-fitted."""
    rows = context.rows
    assert isinstance(rows, PolarsRows)
    return rows.features(context.outputs())


def mention_unlabelled(context: FitContext, fate: str) -> None:
    if context.table.target is not None:
        rows, labelled = context.table.rows.summarise([TARGET], "rows", "count")[:, 0]
        if labelled < rows:
            warn(f"{rows - labelled:,.0f} of {rows:,.0f} rows have no target. {fate}")


# scikit-learn's own wrapping for `set_output` would lose the columns' types, and fail on kept columns.
class Transformer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A subclass says how to run its steps; fitting leaves the result in `fitted_`."""

    fitted_: FittedRecipe

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(auto_wrap_output_keys=None, **options)

    def _run_steps(self, X: Any, y: Any) -> FitContext:
        raise NotImplementedError

    def _stored_options(self) -> Mapping[str, Any]:
        return {}

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from `X`. `y` is the target's values, or the name of its column, which then leaves the inputs."""
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the training rows' features. No encoded value holds its own row's label.

        A Spark DataFrame has no order to pair labels by, so there the target column comes along.
        """
        context = self._fit(X, y)
        if frames.library_of(X) == "pyspark":
            return cast("SparkRows", context.rows).features(context.outputs(), y)
        features = training_features(context)
        return features if isinstance(features, pl.LazyFrame) else self._contained(features, X)

    def transform(
        self, X: Any, *, keep: Sequence[str] = (), in_sample: bool = False, invalid: Invalid = "error"
    ) -> Any:
        """The features of `X`, as the same kind of table. See `FittedRecipe.transform`."""
        fitted = self._fitted
        if isinstance(X, pl.LazyFrame) or frames.library_of(X) == "pyspark":
            return fitted.transform(X, keep=keep, invalid=invalid)
        needed = [*(field.name for field in fitted.inputs), *as_names(keep)]
        frame = frames.by_name(X, fitted.content.columns, type(self).__name__, needed)
        return self._contained(fitted.transform(frame, keep=keep, in_sample=in_sample, invalid=invalid), X)

    def set_output(self, *, transform: Literal["default", "pandas", "polars"] | None = None) -> Self:
        """Choose the kind of table that comes out. By default it is the kind that went in."""
        if transform not in (None, "default", "pandas", "polars"):
            raise FeatsmithError(f"transform must be 'default', 'pandas' or 'polars', not {transform!r}.")
        if transform is not None:
            # The attribute that `clone` copies.
            self._sklearn_output_config = {"transform": transform}
        return self

    def transform_one(self, record: Mapping[str, Any], *, invalid: Invalid = "error") -> dict[str, Any]:
        """The features of one record, which always counts as a new row."""
        return self._fitted.transform_one(record, invalid=invalid)

    def inverse_transform(self, X: Any) -> Any:
        """The source columns back from their features. See `FittedRecipe.inverse_transform`."""
        return self._fitted.inverse_transform(X)

    def to_sql(self, dialect: str, *, table: str, keep: Sequence[str] = ()) -> str:
        """A query that computes the features from `table`. See `FittedRecipe.to_sql`."""
        return self._fitted.to_sql(dialect, table=table, keep=keep)

    def explain(self) -> pl.DataFrame:
        """A row for each feature: its formula, its source columns and the step that made it."""
        return FittedRecipe(RecipeFile(featsmith_format=FORMAT, steps=(), columns=(), program=self._program)).explain()

    def learnt(self) -> pl.DataFrame:
        """A row for each number or level that was learnt: a centre, an edge, the encoding of a level."""
        return learnt(self._program)

    def points(self) -> pl.DataFrame:
        """Each scorecard's curves and tables. See `FittedRecipe.points`."""
        return points_frame(self._program)

    def save(self, path: str | Path) -> None:
        """Write the recipe file that `fs.load` opens."""
        self._fitted.save(path)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """After a fit on an array, `input_features` names its columns in place of x0, x1 and so on."""
        names = [output.name for output in self._program.outputs]
        if input_features is not None:
            given, columns = [str(name) for name in input_features], self._fitted.content.columns
            expected = list(getattr(self, "feature_names_in_", given))
            if len(given) != self.n_features_in_:
                raise FeatsmithError(
                    f"input_features should have length equal to number of features ({self.n_features_in_}), got "
                    f"{len(given)}."
                )
            if given != expected:
                raise FeatsmithError(f"input_features is not equal to feature_names_in_, which are {expected}.")
            if not hasattr(self, "feature_names_in_"):
                names = _renamed(self._program, dict(zip(columns, given, strict=True)))
        return np.array(names, dtype=object)

    def _fit(self, X: Any, y: Any) -> FitContext:
        context = self._run_steps(X, y)
        self._adopt(finish(context, self._stored_options()), named=frames.has_names(X))
        mention_unlabelled(context, "They get features, but no step learns about the target from them.")
        return context

    def _contained(self, features: pl.DataFrame, X: Any) -> Any:
        wanted = getattr(self, "_sklearn_output_config", {}).get("transform") or get_config()["transform_output"]
        if wanted == "polars":
            return features
        if wanted == "pandas" and frames.library_of(X) != "pandas":
            import pandas as pd

            X = pd.DataFrame()
        return frames.like(features, X)

    def _adopt(self, fitted: FittedRecipe, named: bool) -> None:
        self.fitted_ = fitted
        self.n_features_in_ = len(fitted.content.columns)
        self.__dict__.pop("feature_names_in_", None)
        if named:
            self.feature_names_in_ = np.array(fitted.content.columns, dtype=object)

    @property
    def _program(self) -> Program:
        return self._fitted.program

    @property
    def _fitted(self) -> FittedRecipe:
        if not hasattr(self, "fitted_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.fitted_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags


def _renamed(program: Program, names: Mapping[str, str]) -> list[str]:
    """The outputs' names, with these in place of their sources' x0, x1 and so on."""

    def rename(feature: str, sources: list[str]) -> str:
        return re.sub(r"(?<![^_])x\d+(?![^_])", lambda x: names[x[0]] if x[0] in sources else x[0], feature)

    namer = Namer()
    return [namer.claim(rename(row.feature, row.sources)) for row in explain(program)]
