"""The one test of a recipe against the baseline, on rows that neither has seen, and its result in a sentence."""

from dataclasses import dataclass, replace

import numpy as np

from featsmith.evaluate.candidate import Candidate, Trained, guess
from featsmith.evaluate.evidence import Difference
from featsmith.evaluate.intervals import HeldOut, interval_text
from featsmith.evaluate.results import figure
from featsmith.learn.metrics import Metric, Predictions
from featsmith.learn.splits import target_of
from featsmith.learn.training import TrainingTable


@dataclass(frozen=True)
class Tested:
    candidate: Candidate
    trained: Trained
    predictions: Predictions
    score: float


@dataclass(frozen=True)
class Outcome:
    baseline: Tested
    recipe: Tested
    difference: Difference
    # Whether the recipe is clearly better than predicting one value for every row.
    beats_guessing: bool


@dataclass(frozen=True)
class Bench:
    """The two sides of a split. `how` continues the words "the rows were split"."""

    train: TrainingTable
    test: TrainingTable
    how: str
    metric: Metric

    def tested(self, candidate: Candidate) -> Tested:
        trained, _ = candidate.train(self.train)
        predictions = trained.predict(self.test)
        return Tested(candidate, trained, predictions, self.metric.score(target_of(self.test), predictions))

    def outcome(self, baseline: Tested, recipe: Tested) -> Outcome:
        held_out, trained_on = HeldOut(self.test, self.metric), self.train.frame.height
        difference = held_out.difference(baseline.predictions, recipe.predictions, trained_on)
        constant = guess(target_of(self.train), self.metric.target, self.test.frame.height)
        beats_guessing = held_out.difference(constant, recipe.predictions, trained_on).verdict == "better"
        if difference.verdict == "better" and not beats_guessing:
            # Where there is nothing to learn, the model that fits less of the noise wins, which is no help.
            difference = replace(difference, verdict="no clear difference")
        return Outcome(baseline, recipe, difference, beats_guessing)

    def sentence(self, outcome: Outcome) -> str:
        metric, difference = self.metric, outcome.difference
        before, after = outcome.baseline.score, outcome.recipe.score
        rows = f"on {self.test.frame.height:,} untouched rows, split {self.how}"
        if np.isnan(difference.gain):
            return f"There is no verdict: the {metric.name} is undefined {rows}."
        change = f"the {metric.name} went from {figure(before)} to {figure(after)}"
        if np.isnan(difference.low):
            return f"There is no verdict, for want of groups or rows to give an interval: {change}, {rows}."
        if difference.verdict == "better":
            opening = "The recipe helped"
        elif difference.verdict == "worse":
            opening = "The recipe did harm" if outcome.beats_guessing else "Nothing helped, and the recipe did harm"
        elif outcome.beats_guessing:
            opening = "Nothing clearly helped"
        else:
            opening = "Nothing helped, as the recipe does not clearly beat a constant guess"
        if max(-difference.low, difference.high) <= 1e-5 * abs(before):
            return f"{opening}: the {metric.name} is {figure(after)} with and without the recipe, {rows}."
        gain, bounds = figure(difference.gain, True, 3), interval_text(difference.low, difference.high)
        if not metric.greater_is_better and before > 0:
            shares = (min(part / before, 1) for part in (difference.gain, difference.low, difference.high))
            gain, low, high = (f"{share:+z.1%}" for share in shares)
            bounds = f"{low} to {high}"
        return f"{opening}: {change}, a gain of {gain} (95% interval {bounds}), {rows}."
