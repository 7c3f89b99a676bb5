"""Confirmation: the user's kind of model, refitted on fixed folds, and paired comparisons of its losses."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from featsmith.backends.statistics import Floats
from featsmith.evaluate.candidate import guess
from featsmith.learn.context import FitContext
from featsmith.learn.metrics import Metric, Predictions
from featsmith.learn.models import Model, input_tags
from featsmith.learn.splits import Split, cross_validation, related_rows, target_of
from featsmith.learn.training import TrainingTable
from featsmith.search.draft import Branch, Draft
from featsmith.search.ideas import Unit
from featsmith.search.quick_trees import QuickTrees

# A metric that is no average over rows, such as the ROC area, is taken on so many blocks of them.
_BLOCKS = 24
_ROWS_FOR_CONTRIBUTIONS = 1_500

Fitted = Model | QuickTrees


@dataclass(frozen=True)
class Outcome:
    # Per independent piece of the sample: a row, a group or a block. A second row holds a robust second opinion.
    losses: Floats
    # Per row of the sample, its held-out number or class probabilities; NaN where it was never held out.
    expected: Floats
    importance: dict[Unit, float]
    models: Sequence[Fitted]


class Gain(NamedTuple):
    percent: float
    noise: float
    # The fall in the loss, in standard errors.
    evidence: float

    def costs_under(self, percent: float) -> bool:
        """Whether a simpler recipe is safe: even a standard error on the bad side, it loses less than this."""
        return self.percent - self.noise > -percent and self.evidence > -0.5


class Judge:
    def __init__(
        self, table: TrainingTable, model: Any, metric: Metric, seed: int, each: Callable[..., Iterable[Any]]
    ) -> None:
        """`each` is `map`, or a thread pool's."""
        assert table.target is not None
        self._table, self._target, self._model, self._metric = table, table.target, model, metric
        self._seed, self.each = seed, each
        self.linear = model == "linear" if isinstance(model, str) else not _is_trees(model)
        # Whether the recipe must end by clipping, filling gaps and scaling, as the judged features are.
        self.standardises = self.linear or not (isinstance(model, str) or input_tags(model).allow_nan)
        self._y, self._related = target_of(table), related_rows(table)
        rows = len(self._y)
        folds, repeats = (3, 1) if rows >= 6_000 else (4, 1) if rows >= 2_500 else (5, 1) if rows >= 1_200 else (4, 3)
        self._splits = [self._learnable(split) for split in cross_validation(table, folds, seed=seed, repeats=repeats)]
        self._tested = np.concatenate([split.test for split in self._splits])
        related = self._related if table.group is not None and table.time is None else None
        self._piece = np.unique((np.arange(rows) if related is None else related)[self._tested], return_inverse=True)[1]

    def blank(self) -> Draft:
        """The numeric source columns as they are."""
        whole = Branch.of(FitContext(self._table, self._seed))
        folds = tuple(
            Branch.of(FitContext(self._table.take(train), self._seed), self._table.take(test).frame)
            for train, test in self._splits
        )
        return Draft(folds, tuple(whole.made), lambda: whole)

    def outcome(self, draft: Draft) -> Outcome:
        def fit(fold: int) -> tuple[Fitted, Predictions]:
            train, test = self._splits[fold]
            known, unknown = self._features(draft.folds[fold], draft.shown, draft.folds[fold].held_out)
            if isinstance(self._model, str) and self._model == "trees":
                trees = QuickTrees(len(self._target.classes), self._seed + fold, len(self._y))
                return trees, trees.fit(known, self._y[train], unknown, self._y[test])
            model = Model(self._model, self._target, seed=self._seed, scale=True, quick=True)
            model.fit(known, self._y[train], groups=None if self._related is None else self._related[train])
            return model, model.predictions(unknown)

        models, predictions = zip(*self.each(fit, range(len(self._splits))), strict=True)
        pooled = _pooled(predictions)
        expected = np.full((len(self._y), max(1, len(self._target.classes))), np.nan)
        if self._target.classes and pooled.probabilities is None:
            expected[self._tested] = pooled.values[:, None] == np.arange(len(self._target.classes))
        else:
            expected[self._tested] = pooled.values[:, None] if pooled.probabilities is None else pooled.probabilities
        return Outcome(self._losses(pooled), expected, self._importance(draft, models), models)

    def constant(self) -> Outcome:
        """The outcome of predicting the training mean, or the classes' shares."""
        predictions = [guess(self._y[train], self._target, len(test)) for train, test in self._splits]
        return Outcome(self._losses(_pooled(predictions)), np.empty((0, 0)), {}, [])

    def gain(self, before: Outcome, after: Outcome) -> Gain:
        falls = before.losses - after.losses
        errors = falls.std(axis=1) / np.sqrt(max(falls.shape[1] - 1, 1))
        evidence = np.divide(falls.mean(axis=1), errors, out=np.sign(falls.mean(axis=1)) * 9.0, where=errors > 0)
        return Gain(
            self._percent(before.losses[0].mean(), after.losses[0].mean()),
            abs(self._percent(before.losses[0].mean(), before.losses[0].mean() + errors[0])),
            # The second opinion steadies the first, but cannot outvote it.
            float(min(evidence.mean(), evidence[0] + 0.5)),
        )

    def contributions(self, draft: Draft, outcome: Outcome, units: Sequence[Unit]) -> dict[Unit, float]:
        """The percentage by which the held-out loss rises when a unit's columns, and what reads them, are shuffled."""

        def losses(fold: int) -> list[float]:
            branch, test = draft.folds[fold], self._splits[fold].test
            assert branch.held_out is not None
            rows = np.random.default_rng(self._seed).permutation(len(test))[:most]
            variants = [branch.held_out[rows], *(branch.shuffled(unit, rows) for unit in units)]
            shown = [column.id for column in branch.columns(draft.shown)]
            _, features = self._features(branch, draft.shown, pl.concat(variant[shown] for variant in variants))
            predicted, y = outcome.models[fold].predictions(features), self._y[test[rows]]
            return [
                self._metric.loss(y, predicted.take(part)) for part in np.arange(features.height).reshape(-1, len(y))
            ]

        most = _ROWS_FOR_CONTRIBUTIONS // len(draft.folds)
        intact, *shuffled = np.nan_to_num(list(self.each(losses, range(len(draft.folds))))).mean(axis=0).tolist()
        return {unit: 100 * (loss - intact) / (abs(intact) or 1.0) for unit, loss in zip(units, shuffled, strict=True)}

    def _learnable(self, split: Split) -> Split:
        """Without the test rows of a class that training lacks: no feature helps them, and they swamp the loss."""
        known = np.isin(self._y[split.test], self._y[split.train])
        return Split(split.train, split.test[known]) if self._target.classes and known.any() else split

    def _features(
        self, branch: Branch, units: Sequence[Unit], held_out: pl.DataFrame | None
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        assert held_out is not None
        if not (columns := branch.columns(units)):
            return pl.DataFrame(np.zeros(branch.context.rows.count())), pl.DataFrame(np.zeros(held_out.height))
        training = branch.training(columns)
        held_out = held_out[training.columns]
        if self.standardises:
            ranges = zip(held_out, training.min().row(0), training.max().row(0), strict=True)
            held_out = held_out.with_columns(pl.col(s.name).clip(a, b) for s, a, b in ranges if s.dtype == pl.Float64)
        return training, held_out

    def _losses(self, pooled: Predictions) -> Floats:
        y = self._y[self._tested]
        by_row = self._metric.row_losses(y, pooled)
        if by_row is None:
            blocks = [np.flatnonzero(self._piece % _BLOCKS == block) for block in range(_BLOCKS)]
            found = np.array([self._metric.loss(y[rows], pooled.take(rows)) for rows in blocks if len(rows)])
            # Whether it is defined on a block, as the ROC area is not on one class, depends on the labels alone.
            return np.array([found[np.isfinite(found)] if np.isfinite(found).any() else [0.0]])
        # One far-out row can decide a comparison of squared errors.
        opinions = [by_row] if self._target.classes else [by_row, np.abs(y - pooled.values)]
        pieces = self._piece.max() + 1
        return np.array([np.bincount(self._piece, losses) * pieces / len(y) for losses in opinions])

    def _percent(self, before: float, after: float) -> float:
        if self._metric.scorer == "neg_root_mean_squared_error":
            before, after = self._metric.from_mean_loss(np.array([before, after]))
        return float(100 * (before - after) / (abs(before) or 1.0))

    def _importance(self, draft: Draft, models: Sequence[Fitted]) -> dict[Unit, float]:
        shares = dict.fromkeys(draft.shown, 0.0)
        for branch, model in zip(draft.folds, models, strict=True):
            owners = [unit for unit in draft.shown for _ in branch.columns([unit])]
            weights = getattr(model, "feature_importances_", None)
            if weights is None:
                return {}
            for unit, weight in zip(owners, weights / (weights.sum() or 1.0), strict=False):
                shares[unit] += weight / len(models)
        return shares


def _is_trees(estimator: Any) -> bool:
    final = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
    return hasattr(type(final), "feature_importances_") or "max_depth" in final.get_params()


def _pooled(predictions: Sequence[Predictions]) -> Predictions:
    def joined(name: str) -> Any:
        parts = [getattr(part, name) for part in predictions]
        if any(part is None for part in parts) or len({np.shape(part)[1:] for part in parts}) > 1:
            return None
        return np.concatenate(parts)

    return Predictions(joined("values"), joined("probabilities"), joined("margins"))
