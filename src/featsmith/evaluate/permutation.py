"""Permutation importance: how much worse held-out rows are predicted when some columns are shuffled."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from msgspec import structs
from scipy.cluster.hierarchy import fcluster, linkage

from featsmith.backends.polars.transform import FrameTransform
from featsmith.backends.program import computed_from
from featsmith.backends.statistics import Floats
from featsmith.evaluate.candidate import Trained
from featsmith.evaluate.evidence import Importance
from featsmith.evaluate.results import Result
from featsmith.fitted.explain import explain
from featsmith.learn.metrics import Metric, Predictions
from featsmith.learn.splits import Positions, ranks, target_of
from featsmith.learn.training import TrainingTable
from featsmith.progress import announce

# Columns whose ranks correlate this well, on average, are shuffled together.
_TWINS = 0.8
_ROWS_FOR_TWINS = 2_000


@dataclass(frozen=True)
class Effort:
    """How many rows are predicted for each set of columns, and how many sets, the model's favourites first."""

    rows: int = 10_000
    sets: int | None = None


@dataclass(frozen=True, repr=False)
class Importances(Result):
    """By permutation for `features` and for `sources`, and the model's `own`. Each has the largest first."""

    heading: str
    features: tuple[Importance, ...]
    sources: tuple[Importance, ...]
    own: Mapping[str, float]
    notes: Sequence[str] = ()

    def records(self) -> list[dict[str, Any]]:
        return [
            {"of": kind, "columns": list(found.columns), "loss": found.loss, "noise": found.noise, "own": own(found)}
            for kind, every, own in (("feature", self.features, self._own), ("source", self.sources, lambda _: None))
            for found in every
        ]

    def _own(self, found: Importance) -> float | None:
        return sum(self.own[name] for name in found.columns) if self.own else None

    def _tables(self) -> list[list[dict[str, Any]]]:
        return [
            [{"features": f.columns, "loss": f.loss, "±": f.noise, "model's own": self._own(f)} for f in self.features],
            [{"source columns": found.columns, "loss": found.loss, "±": found.noise} for found in self.sources],
        ]


def importances(trained: Trained, test: TrainingTable, metric: Metric, effort: Effort, seed: int) -> Importances:
    """`test` holds rows with a target that `trained` has not seen."""
    random = np.random.default_rng(seed)
    rows = test.frame.height
    heading = (
        f"How much worse the {metric.name} of {min(rows, effort.rows):,} held-out rows gets with columns shuffled."
    )
    if rows > effort.rows:
        test = test.take(np.sort(random.choice(rows, effort.rows, replace=False)))
    y, features = target_of(test), trained.features(test)
    weights = getattr(trained.model, "feature_importances_", ())
    own = dict(sorted(zip(features.columns, map(float, weights), strict=False), key=lambda item: -item[1]))
    of_sources: dict[str, float] = {}
    for feature in explain(trained.program):
        for source in feature.sources:
            of_sources[source] = of_sources.get(source, 0.0) + own.get(feature.feature, 0.0)
    program = trained.program
    ids = {variable.name: variable.id for variable in program.inputs}

    def from_sources(frame: pl.DataFrame, changed: Sequence[str]) -> Predictions:
        """Only the features that read a changed column are computed again."""
        _, reached = computed_from(program.assignments, (ids[name] for name in changed))
        affected = structs.replace(program, outputs=tuple(v for v in program.outputs if v.id in reached)).pruned()
        again = FrameTransform(affected).from_converted(
            pl.DataFrame([frame[v.name].alias(v.id) for v in affected.inputs])
        )
        return trained.predictions(stacked_features.with_columns(again.get_columns()))

    shuffler = _Shuffler(y, trained.predictions(features), metric, effort, random)
    stacked_features = features[shuffler.stacked_rows] if features.width else features
    sources = pl.DataFrame([test.frame[id].alias(name) for name, id in ids.items()])
    return Importances(
        heading,
        shuffler.rank(features, own, lambda frame, _: trained.predictions(frame), "Shuffling features"),
        shuffler.rank(sources, of_sources, from_sources, "Shuffling source columns"),
        own,
    )


@dataclass(frozen=True)
class _Shuffler:
    y: Floats
    intact: Predictions
    metric: Metric
    effort: Effort
    random: np.random.Generator

    def rank(
        self,
        frame: pl.DataFrame,
        favour: Mapping[str, float],
        predict: Callable[[pl.DataFrame, Sequence[str]], Predictions],
        activity: str,
    ) -> tuple[Importance, ...]:
        if not frame.width:
            return ()
        rows = len(self.y)
        sets = sorted(twins(frame, self.y), key=lambda names: -sum(favour.get(name, 0.0) for name in names))
        sets = sets[: self.effort.sets]
        stacked, found = frame[self.stacked_rows], []
        for done, names in enumerate(sets):
            announce(activity, done, len(sets))
            order = np.concatenate([self.random.permutation(rows) for _ in range(stacked.height // rows)])
            shuffled = predict(stacked.with_columns(frame[name].gather(order) for name in names), names)
            whole, *partial = self._losses(shuffled) - self._intact_losses
            noise = np.sqrt((len(partial) - 1) * np.var(partial)) if partial else np.nan
            found.append(Importance(names, float(whole), float(noise)))
        return tuple(sorted(found, key=lambda importance: -importance.loss))

    @cached_property
    def stacked_rows(self) -> Positions:
        """Few rows are shuffled several times over, all in one call to the model."""
        return np.tile(np.arange(len(self.y)), min(10, max(1, self.effort.rows // len(self.y))))

    @cached_property
    def _intact_losses(self) -> Floats:
        return self._losses(self.intact.take(self.stacked_rows))

    def _losses(self, predicted: Predictions) -> Floats:
        """On all the stacked rows, and then, for a standard error, without a tenth of them at a time."""
        rows, parts = self.stacked_rows, min(10, len(self.y))
        subsets: list[Any] = [slice(None), *(rows % parts != part for part in range(parts if parts > 1 else 0))]
        return np.array([self.metric.loss(self.y[rows[kept]], predicted.take(kept)) for kept in subsets])


def twins(frame: pl.DataFrame, y: Floats) -> list[tuple[str, ...]]:
    """The columns in sets of correlated ones. A category is compared by the mean target of its levels."""
    if frame.width < 2:
        return [(name,) for name in frame.columns]
    step = len(y) // _ROWS_FOR_TWINS + 1
    matrix = np.column_stack([_comparable(column, y)[::step] for column in frame.get_columns()])
    matrix -= matrix.mean(axis=0)
    matrix /= np.maximum(np.linalg.norm(matrix, axis=0), 1e-9)
    distances = (1 - np.abs(matrix.T @ matrix))[np.triu_indices(frame.width, 1)]
    labels = fcluster(linkage(distances.round(9).clip(0), "average"), 1 - _TWINS, "distance")
    sets: dict[int, list[str]] = {}
    for label, name in zip(labels, frame.columns, strict=True):
        sets.setdefault(label, []).append(name)
    return [tuple(names) for names in sets.values()]


def _comparable(column: pl.Series, y: Floats) -> Floats:
    if isinstance(column.dtype, pl.String | pl.Categorical):
        levels = ranks(column)
        rows = np.bincount(levels)
        # Rare levels would make any two long-tailed categories look alike, as both echo the target.
        column = pl.Series(np.where(rows >= 5, np.bincount(levels, y) / rows, y.mean())[levels])
    ranked = column.to_physical().rank().cast(pl.Float64)
    return ranked.fill_null((ranked.count() + 1) / 2).to_numpy()
