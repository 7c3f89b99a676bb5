"""A recipe and a model, trained together on typed rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.utils.class_weight import compute_sample_weight

from featsmith.backends.polars.rows import PolarsRows
from featsmith.backends.polars.transform import FrameTransform, name_outputs
from featsmith.backends.program import Program
from featsmith.backends.statistics import Floats
from featsmith.errors import FeatsmithError, suggest
from featsmith.evaluate.calibration import Calibration, learn_calibration
from featsmith.fitted.file import Target
from featsmith.learn.context import POSITION, FitContext
from featsmith.learn.metrics import Predictions
from featsmith.learn.models import Model, gives_probabilities
from featsmith.learn.splits import Positions, cross_validation, related_rows, target_of
from featsmith.learn.step import BaseStep
from featsmith.learn.training import TARGET, TrainingTable, in_memory, is_in_memory, sample_in_order
from featsmith.progress import listening
from featsmith.recipe import Recipe

# What a model learns from, of a frame that is not in memory.
_MOST_LAZY_ROWS = 1_000_000
_MOST_LAZY_VALUES = 100_000_000
_ROWS_FOR_CALIBRATION = 10_000
_RECIPE_OPTIONS = ("group", "time", "task", "kinds", "random_state")


@runtime_checkable
class Search(Protocol):
    """Finds its own steps in each training set, as AutoFeatures does."""

    def search(self, table: TrainingTable) -> Any: ...


def as_recipe(given: Any) -> Recipe:
    """A Recipe from one, a step or a list of steps. For a search, it has the search's options and no steps yet."""
    if isinstance(given, Search):
        return Recipe([], **{name: getattr(given, name) for name in _RECIPE_OPTIONS if hasattr(given, name)})
    if isinstance(given, Recipe):
        return given
    if given is None or isinstance(given, BaseStep | list | tuple):
        return Recipe([] if given is None else [given] if isinstance(given, BaseStep) else given)
    raise FeatsmithError(
        f"Expected a Recipe, a step, a list of steps or AutoFeatures, not {given!r}. For a saved recipe, use "
        "fs.Recipe.from_file(path), which can be fitted again."
    )


@dataclass(frozen=True)
class Trained:
    program: Program
    model: Model
    calibration: Calibration | None = None

    def features(self, table: TrainingTable) -> pl.DataFrame:
        """The features of new rows. Their target is not looked at."""
        frame = table.frame
        return self._transform.from_converted(frame) if self.program.outputs else pl.DataFrame(height=frame.height)

    def predictions(self, features: pl.DataFrame) -> Predictions:
        predicted = self.model.predictions(features)
        return predicted if self.calibration is None else self.calibration(predicted)

    def predict(self, table: TrainingTable) -> Predictions:
        return self.predictions(self.features(table))

    @cached_property
    def _transform(self) -> FrameTransform:
        return FrameTransform(self.program)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.program, self.model, self.calibration)


@dataclass(frozen=True)
class Candidate:
    """With no steps and `scale`, it is the baseline."""

    recipe: Recipe = field(default_factory=Recipe)
    model: Any = "trees"
    seed: int = 0
    search: Search | None = None
    class_weight: str | Mapping[Any, float] | None = None
    scale: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.seed, int | np.integer) and 0 <= self.seed < 2**32):
            raise FeatsmithError(f"random_state={self.seed!r} is no seed. Pass a whole number from 0 to {2**32 - 1}.")

    @classmethod
    def of(cls, recipe: Any, model: Any, seed: int, class_weight: Any = None) -> "Candidate":
        return cls(as_recipe(recipe), model, seed, recipe if isinstance(recipe, Search) else None, class_weight)

    def settled(self, table: TrainingTable) -> "Candidate":
        """With the steps that its search, if it has one, finds in these rows."""
        if self.search is None:
            return self
        return replace(self, recipe=clone(self.recipe).set_params(steps=self.search.search(table).steps), search=None)

    def train(self, table: TrainingTable) -> tuple[Trained, FitContext]:
        """Fit every step and then the model, on these rows alone."""
        with listening(None):
            settled = self.settled(table)
            context = settled.recipe.run_on(table)
            return settled.train_model(context), context

    def train_model(self, context: FitContext) -> Trained:
        """Fit the model on the rows that this candidate's recipe has left."""
        model, balance = self._model(context)
        if balance is None or not gives_probabilities(self.model):
            return Trained(context.program(), model)
        table = bounded(context.table, _MOST_LAZY_ROWS, self.seed)
        real = _class_shares(target_of(table), None, context.target)
        shifts = np.log(real / balance)
        origins = in_memory(context.rows, [])[POSITION.id] if context.resampled else None
        if self.class_weight is None and origins is not None and origins.is_unique().all():
            # Rows were only dropped, at random within each class, which shifts the odds by a known amount.
            return Trained(context.program(), model, Calibration(1.0, shifts))
        return Trained(context.program(), model, self._calibration(table, shifts))

    def _model(self, context: FitContext) -> tuple[Model, Floats | None]:
        """The model, and the class shares that it saw if they may differ from the real ones."""
        lazy = not is_in_memory(context.rows)
        most = min(_MOST_LAZY_ROWS, _MOST_LAZY_VALUES // (len(context.outputs()) + 1)) if lazy else None
        features, y = training_sample(context, most, self.seed)
        weights = self._weights(y, context.target)
        model = Model(self.model, context.target, seed=self.seed, scale=self.scale)
        model.fit(features, y, weights, _related(context) if isinstance(self.model, str) and not lazy else None)
        rebalanced = weights is not None or any(step.changes_rows and step.uses_target() for step in context.steps)
        return model, _class_shares(y, weights, context.target) if rebalanced and context.target.classes else None

    def _weights(self, y: Floats, target: Target) -> Floats | None:
        if self.class_weight is None:
            return None
        if not target.classes:
            raise FeatsmithError("class_weight is for classes, but the target is read as a number.")
        known, weights = ~np.isnan(y), np.zeros(len(y))
        if self.class_weight == "balanced":
            weights[known] = compute_sample_weight("balanced", y[known])
            return weights
        if not isinstance(self.class_weight, Mapping):
            raise FeatsmithError(f"class_weight must be 'balanced' or a dict by class, not {self.class_weight!r}.")
        for label, weight in self.class_weight.items():
            if label not in target.classes:
                known_labels = suggest(str(label), map(str, target.classes))
                raise FeatsmithError(f"class_weight names {label!r}, which is not a class. {known_labels}")
            if not weight > 0:
                raise FeatsmithError(f"class_weight gives {label!r} the weight {weight!r}. It must be above 0.")
        by_class = np.array([self.class_weight.get(label, 1.0) for label in target.classes], np.float64)
        weights[known] = by_class[y[known].astype(np.intp)]
        return weights

    def _calibration(self, table: TrainingTable, shifts: Floats) -> Calibration:
        """Learnt from real rows that copies of the whole workflow were not trained on."""
        held, chances = [np.empty(0)], [np.empty((0, len(shifts)))]
        for train, test in reversed(cross_validation(table, 4, seed=self.seed).splits):
            try:
                with listening(None):
                    context = self.recipe.run_on(table.take(train))
            except FeatsmithError:
                # A class can be too small to resample in part of the rows, though it was not in all of them.
                continue
            predicted = Trained(context.program(), self._model(context)[0]).predict(table.take(test))
            assert predicted.probabilities is not None
            held.append(target_of(table)[test])
            chances.append(predicted.probabilities)
            if sum(map(len, held)) >= _ROWS_FOR_CALIBRATION:
                break
        return learn_calibration(np.concatenate(held), np.vstack(chances), shifts)


def training_sample(context: FitContext, at_most: int | None, seed: int) -> tuple[pl.DataFrame, Floats]:
    """The cross-fitted features and the target of the training rows as they stand, or of a sample."""
    outputs = context.outputs()
    ids = list(dict.fromkeys([*(output.id for output in outputs), TARGET.id]))
    frame = in_memory(context.rows, ids) if at_most is None else sample_in_order(context.rows, ids, at_most, seed)
    features = name_outputs(frame, outputs) if outputs else pl.DataFrame(height=frame.height)
    return features, frame[TARGET.id].to_numpy()


def bounded(table: TrainingTable, at_most: int, seed: int, all_labelled: bool = False) -> TrainingTable:
    """The rows that have a target, or a sample of them, in memory and in their order."""
    rows, ids = table.rows, list(table.rows.types)
    if isinstance(rows, PolarsRows) and not all_labelled:
        rows = PolarsRows(rows.frame(ids).filter(pl.col(TARGET.id).is_not_null()), rows.types)
    frame = sample_in_order(rows, ids, at_most, seed)
    return replace(table, rows=PolarsRows(frame.drop_nulls(TARGET.id), table.rows.types))


def guess(y: Floats, target: Target, rows: int) -> Predictions:
    """What is predicted without any feature: the mean of `y`, or its class shares."""
    if not target.classes:
        return Predictions(np.full(rows, y.mean()))
    shares = _class_shares(y, None, target)
    return Predictions(np.full(rows, float(shares.argmax())), np.tile(shares, (rows, 1)))


def _class_shares(y: Floats, weights: Floats | None, target: Target) -> Floats:
    known = ~np.isnan(y)
    counts = np.bincount(y[known].astype(np.intp), None if weights is None else weights[known], len(target.classes))
    return np.asarray((counts + 0.5) / (counts + 0.5).sum())


def _related(context: FitContext) -> Positions | None:
    """Which training rows must stay together while the model tunes itself. Copies go with their original."""
    related = related_rows(context.table)
    if not context.resampled:
        return related
    origins = in_memory(context.rows, [])[POSITION.id].to_numpy().astype(np.intp)
    return origins if related is None else related[origins]
