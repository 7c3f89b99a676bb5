"""Candidates that are refitted whole inside each of the same folds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property, partial
from time import perf_counter
from typing import Any, NamedTuple, TypedDict, Unpack

import numpy as np
import polars as pl

from featsmith.backends.statistics import Floats
from featsmith.errors import FeatsmithError, suggest
from featsmith.evaluate.candidate import Candidate, Search, training_sample
from featsmith.evaluate.intake import Source, agreed, notes_on_rows, noting, with_roles
from featsmith.evaluate.intervals import HeldOut
from featsmith.evaluate.workflow import Workflow
from featsmith.fitted.file import Task
from featsmith.learn.context import FitContext
from featsmith.learn.estimators import steadily
from featsmith.learn.metrics import Predictions, choose_metric
from featsmith.learn.models import check_model, gives_probabilities, model_name, suits_threads, task_for
from featsmith.learn.splits import Split, Splits, cross_validation, target_of
from featsmith.learn.step import BaseStep, wishes_of
from featsmith.learn.training import TrainingTable, is_in_memory
from featsmith.learn.transformer import finish
from featsmith.phrases import count
from featsmith.progress import announce
from featsmith.recipe import Recipe
from featsmith.table.headers import as_names
from featsmith.table.schema import STRINGS

_ROWS_FOR_TRAINING_SCORE = 10_000
# Folds run side by side, unless that would take too much memory.
_MOST_THREADS = 4
_MOST_VALUES_FOR_THREADS = 10_000_000

Job = tuple[Candidate, TrainingTable]


class Options(TypedDict, total=False):
    """What `compare`, `ablate`, `importance` and `learning_curve` all take. `compare` describes them."""

    model: Any
    metric: Any
    cv: Any
    repeats: int | None
    group: str | None
    time: str | None
    task: Task | None
    kinds: Mapping[str, Any] | None
    drop: str | Sequence[str]
    random_state: int


class Run(NamedTuple):
    """One candidate's results, with an entry for each fold."""

    scores: Sequence[float]
    training_scores: Sequence[float]
    seconds: Sequence[float]
    features: Sequence[list[str]]
    sources: Sequence[list[str]]
    predictions: Sequence[Predictions]

    @property
    def score(self) -> float:
        return mean(self.scores)

    def needed(self) -> list[str]:
        """The source columns that any fold's recipe needs."""
        return list(dict.fromkeys(name for names in self.sources for name in names))


def mean(scores: Sequence[float] | Floats) -> float:
    """Over the folds where the score is defined."""
    defined = [score for score in scores if not np.isnan(score)]
    return float(np.mean(defined)) if defined else float("nan")


def _real_training_rows(context: FitContext) -> tuple[pl.DataFrame, Floats]:
    """Some cross-fitted features with their target, as the rows were before any resampling."""
    if not context.resampled:
        return training_sample(context, _ROWS_FOR_TRAINING_SCORE, context.seed)
    table = context.table
    sources = pl.DataFrame([table.frame[variable.id].alias(variable.name) for variable in table.inputs])
    step = sources.height // _ROWS_FOR_TRAINING_SCORE + 1
    return finish(context, {}).transform(sources).gather_every(step), target_of(table)[::step]


class Experiment:
    """The table, typed once, with the metric and the splits that all `candidates` and the `baseline` share."""

    def __init__(self, given: Mapping[str, Any], X: Any, y: Any, **options: Unpack[Options]) -> None:
        for name in options.keys() - Options.__annotations__.keys():
            raise FeatsmithError(f"There is no option {name!r}. {suggest(name, Options.__annotations__)}")
        self.seed = options.get("random_state", 0)
        own_models = (
            getattr(entry, "model", "trees") for entry in given.values() if isinstance(entry, Workflow | Search)
        )
        model = options.get("model", next(own_models, "trees"))
        candidates = {
            name: entry.candidate() if isinstance(entry, Workflow) else Candidate.of(entry, model, self.seed)
            for name, entry in given.items()
        }
        recipes = [candidate.recipe for candidate in candidates.values()]
        roles = agreed(recipes, group=options.get("group"), time=options.get("time"), task=options.get("task"))
        roles["task"] = roles["task"] or task_for(model, options.get("metric"))
        kinds = options.get("kinds") or {}
        self.candidates = {n: replace(c, recipe=with_roles(c.recipe, roles, kinds)) for n, c in candidates.items()}
        # Whatever a recipe declares about a column is a fact that the baseline may use too.
        declared = {name: kind for recipe in recipes for name, kind in (recipe.kinds or {}).items()}
        plain = with_roles(Recipe(), roles, {**declared, **kinds})
        self.baseline = Candidate(plain, model, self.seed, scale=True)

        self._source = Source(X, y, as_names(options.get("drop")), plain)
        self.table = self._source.typed(plain)
        if not is_in_memory(self.table.rows):
            raise FeatsmithError("Cross-validation needs the rows in memory. Collect the frame, or a sample of it.")
        assert self.table.target is not None
        self.target, self.y = self.table.target, target_of(self.table)
        models = [model, *(candidate.model for candidate in candidates.values())]
        for each in models:
            check_model(each, self.target)
        self.metric = choose_metric(options.get("metric"), self.target, all(map(gives_probabilities, models)))
        self.splits = self._splits(options.get("cv", 5), options.get("repeats"))
        self.notes = notes_on_rows(self.table, self.splits)

    def table_for(self, recipe: Recipe) -> TrainingTable:
        """The shared table, unless this recipe reads some column as another kind."""
        wishes = wishes_of([step for step in recipe.named_steps.values() if isinstance(step, BaseStep)])
        reread = [v.name for v in self.table.inputs if v.name in wishes["labels"] and v.kind not in STRINGS]
        strings = any(not self._source.frame[name].dtype.is_numeric() for name in reread)
        zoned = any(v.field.bare_offset and wishes["zone_for"](v.name) for v in self.table.inputs)
        differs = strings or zoned or recipe.kinds != self.baseline.recipe.kinds
        return self._source.typed(recipe) if differs else self.table

    def run(self, jobs: Mapping[str, Job], failed: Callable[[str, FeatsmithError], None]) -> dict[str, Run]:
        """Each job on every fold. One that cannot run has no result, and is reported to `failed`, which may raise."""
        side_by_side = len(self.y) * len(self.table.inputs) <= _MOST_VALUES_FOR_THREADS and all(
            candidate.search is None
            and suits_threads(candidate.model)
            and all(getattr(step, "thread_safe", True) for step in candidate.recipe.named_steps.values())
            for candidate, _ in jobs.values()
        )
        pool, runs = ThreadPoolExecutor(min(pl.thread_pool_size(), _MOST_THREADS)), {}
        with steadily() if side_by_side else nullcontext(), noting(self.notes):
            try:
                each: Any = pool.map if side_by_side else map
                started = {name: each(partial(self._fold, *job), self.splits) for name, job in jobs.items()}
                for done, (name, folds) in enumerate(started.items()):
                    try:
                        runs[name] = self._collect(folds, done, len(jobs))
                    except FeatsmithError as error:
                        failed(name, error)
            finally:
                pool.shutdown(cancel_futures=True)
        return runs

    def _collect(self, folds: Iterator[tuple[Any, ...]], jobs_done: int, jobs: int) -> Run:
        finished = []
        for done in range(len(self.splits)):
            announce("Cross-validating", jobs_done * len(self.splits) + done, jobs * len(self.splits))
            finished.append(next(folds))
        return Run(*zip(*finished, strict=True))

    def _fold(self, candidate: Candidate, table: TrainingTable, split: Split) -> tuple[Any, ...]:
        """An entry for each field of Run."""
        rows, started = table.take(split.train), perf_counter()
        trained, context = candidate.train(rows)
        seconds = perf_counter() - started
        predicted = trained.predict(table.take(split.test))
        features, y = _real_training_rows(context)
        return (
            self.metric.score(self.y[split.test], predicted),
            self.metric.score(y, trained.predictions(features)),
            seconds,
            features.columns,
            [variable.name for variable in trained.program.inputs],
            predicted,
        )

    @cached_property
    def held_out(self) -> list[HeldOut]:
        return [HeldOut(self.table.take(split.test), self.metric) for split in self.splits]

    def description(self) -> str:
        direction = "higher" if self.metric.greater_is_better else "lower"
        folds = count(len(self.splits), "fold")
        return (
            f"{self.metric.name} ({direction} is better) of the {model_name(self.baseline.model)} model, over {folds} "
            f"split {self.splits.how}"
        )

    def all_notes(self, *runs: Run) -> tuple[str, ...]:
        undefined = {fold for run in runs for fold, score in enumerate(run.scores) if np.isnan(score)}
        extra = [f"The {self.metric.name} is undefined in {count(len(undefined), 'fold')}, left out of the mean."]
        return tuple(dict.fromkeys([*self.notes, *(extra if undefined else [])]))

    def _splits(self, cv: Any, repeats: int | None) -> Splits:
        if repeats is None:
            # Small tables are cheap to fit, and their folds are the noisiest.
            repeats = 3 if len(self.y) < 1_000 else 2 if len(self.y) < 5_000 else 1
        if not isinstance(repeats, int) or repeats < 1:
            raise FeatsmithError(f"repeats must be a whole number of at least 1, not {repeats!r}.")
        return cross_validation(self.table, cv, seed=self.seed, repeats=repeats)
