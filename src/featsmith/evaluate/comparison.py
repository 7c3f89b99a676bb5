"""Recipes beside the baseline, on the same folds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from featsmith.errors import FeatsmithError, suggest
from featsmith.evaluate.candidate import guess
from featsmith.evaluate.evidence import Difference
from featsmith.evaluate.experiment import Experiment, Options, Run, mean
from featsmith.evaluate.figures import Performance, measure
from featsmith.evaluate.intervals import across_folds, interval_text
from featsmith.evaluate.leaks import find_leaks
from featsmith.evaluate.results import Result
from featsmith.learn.metrics import Predictions
from featsmith.learn.step import BaseStep

BASELINE = "baseline"


def compare(recipes: Any, X: Any, y: Any, **options: Unpack[Options]) -> "Comparison":
    """Cross-validate recipes beside the baseline, which is the same model on plainly prepared columns.

    `recipes` is a dict by name, a list, or one alone. Each is a Recipe, a step, AutoFeatures or a Workflow (which
    brings its own model), and is refitted whole inside every fold. `X` is a frame or a path, and `y` the target's
    values or the name of its column. The options:

    - `model`: "trees" (the default), "linear", "random_forest", "extra_trees" or an estimator.
    - `metric`: a scikit-learn metric's name, or a scorer. The default is log loss or RMSE.
    - `cv`: a number of folds (5), a scikit-learn splitter, or a list of (train, test) row positions.
    - `repeats`: how often the folds are dealt. The default is 3 below 1,000 rows, 2 below 5,000, and then 1.
    - `group`, `time`, `task`, `kinds`: as for a Recipe. Those that the recipes have hold for the folds too.
    - `drop`: columns to leave out. `random_state`: the seed of the folds and of a built-in model.

    >>> table = pl.DataFrame({"x": np.random.default_rng(0).normal(size=200)})
    >>> result = fs.compare({"squared": fs.Derive({"x2": "x * x"})}, table, table["x"].abs().to_numpy(), model="linear")
    >>> result.to_frame()["verdict"].to_list()
    [None, 'better']
    """
    experiment = Experiment(_by_name(recipes), X, y, **options)
    candidates = {BASELINE: experiment.baseline, **experiment.candidates}
    jobs = {name: (candidate, experiment.table_for(candidate.recipe)) for name, candidate in candidates.items()}
    return Comparison(experiment, experiment.run(jobs, _blame))


def _blame(name: str, error: FeatsmithError) -> None:
    raise FeatsmithError(f"In the recipe {name!r}: {error}") from None


def _by_name(recipes: Any) -> dict[str, Any]:
    if isinstance(recipes, list | tuple):
        if len(recipes) > 1 and all(isinstance(entry, BaseStep) for entry in recipes):
            raise FeatsmithError(
                "A list of steps could be one recipe or several. Wrap it in fs.Recipe, or name each in a dict."
            )
        return {f"recipe {number}": entry for number, entry in enumerate(recipes, 1)}
    named = (
        {str(name): entry for name, entry in recipes.items()} if isinstance(recipes, Mapping) else {"recipe": recipes}
    )
    if BASELINE in named:
        raise FeatsmithError(f"The name {BASELINE!r} is that of the model on plain columns. Choose another.")
    return named


class Comparison(Result):
    """A row for the baseline and for each recipe. `gain` is positive where the recipe is better."""

    def __init__(self, experiment: Experiment, runs: Mapping[str, Run]) -> None:
        self._runs, self._target, self._metric = runs, experiment.target, experiment.metric
        self._splits, self._held_out = experiment.splits, experiment.held_out
        self._gains = {name: self.difference(name) for name in runs if name != BASELINE}
        self.heading = f"Held-out {experiment.description()}."
        leaks = [f"A suspected leak: {leak.reason} Leave it out with drop=." for leak in find_leaks(experiment.table)]
        self.notes = (*leaks, *self._against_guessing(experiment), *experiment.all_notes(*runs.values()))

    def records(self) -> list[dict[str, Any]]:
        return [
            {
                "recipe": name,
                "train": mean(run.training_scores),
                "validation": run.score,
                **{part: getattr(self._gains.get(name), part, None) for part in ("gain", "low", "high", "verdict")},
                "fit_seconds": mean(run.seconds),
                "features": round(mean([len(names) for names in run.features])),
                "sources": run.needed(),
            }
            for name, run in self._runs.items()
        ]

    def difference(self, name: str, against: str = BASELINE) -> Difference:
        """How much better one recipe is than another: the gain, its interval and the verdict."""
        return across_folds(self._held_out, self._splits, self._run(against).predictions, self._run(name).predictions)

    def scores(self, name: str) -> list[float]:
        """A recipe's held-out score in each fold."""
        return list(self._run(name).scores)

    def performance(self, name: str) -> Performance:
        """A recipe's figures per class, or those of a regression, over its held-out predictions."""
        predicted, y = (
            Predictions.joined(self._run(name).predictions),
            np.concatenate([fold.y for fold in self._held_out]),
        )
        return Performance(measure(y, predicted, self._target), f"{name}, over {len(y):,} held-out predictions.")

    def stability(self, name: str) -> "Stability":
        """Which features each fold kept."""
        return Stability(name, self._run(name).features)

    def _run(self, name: str) -> Run:
        if name not in self._runs:
            raise FeatsmithError(f"No recipe is named {name!r}. {suggest(name, self._runs)}")
        return self._runs[name]

    def _against_guessing(self, experiment: Experiment) -> list[str]:
        guesses = [
            self._metric.loss(experiment.y[test], guess(experiment.y[train], self._target, len(test)))
            for train, test in experiment.splits
        ]
        least = min(-self._metric.sign * run.score for run in self._runs.values())
        return ["Nothing here predicts better than a constant guess."] if least >= mean(guesses) else []

    def _facts(self) -> dict[str, Any]:
        return {
            "metric": self._metric.name,
            "greater_is_better": self._metric.greater_is_better,
            "split": self._splits.how,
            "fold_scores": {name: run.scores for name, run in self._runs.items()},
        }

    def _tables(self) -> list[list[dict[str, Any]]]:
        return [
            [
                {name: row[name] for name in ("recipe", "train", "validation", "gain")}
                | {"95% interval": row["verdict"] and interval_text(row["low"], row["high"]), "verdict": row["verdict"]}
                | {
                    "fit ms": round(1000 * row["fit_seconds"]),
                    "features": row["features"],
                    "sources": len(row["sources"]),
                }
                for row in self.records()
            ]
        ]


class Stability(Result):
    """A row for each feature that any fold kept: the share of folds that did, and which."""

    def __init__(self, name: str, features: Sequence[list[str]]) -> None:
        self._folds = [set(names) for names in features]
        self._counts = Counter(feature for names in features for feature in names)
        always = sum(count == len(features) for count in self._counts.values())
        self.heading = f"{name}: {always} of {len(self._counts)} features were kept in all {len(features)} folds."

    def records(self) -> list[dict[str, Any]]:
        return [
            {"feature": name, "share": count / len(self._folds), "kept": [name in fold for fold in self._folds]}
            for name, count in self._counts.most_common()
        ]

    def _tables(self) -> list[list[dict[str, Any]]]:
        return [
            [
                {"feature": r["feature"], "folds": sum(r["kept"]), "which": "".join(".x"[kept] for kept in r["kept"])}
                for r in self.records()
            ]
        ]
