"""Which recipe a study hands over: the one that was found or given, unless a search's did harm."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sklearn.base import clone

from featsmith.evaluate.candidate import Candidate
from featsmith.evaluate.evidence import Change
from featsmith.evaluate.results import figure
from featsmith.evaluate.verdict import Bench, Outcome, Tested
from featsmith.learn.design import MOST_INDICATORS
from featsmith.learn.step import BaseStep
from featsmith.learn.training import TrainingTable
from featsmith.progress import announce
from featsmith.recipe import Recipe
from featsmith.steps.categories import OneHot, Ordinal
from featsmith.steps.missing import FlagMissing, Impute
from featsmith.steps.scale import Scale
from featsmith.steps.time import DateParts


class Handover(NamedTuple):
    outcome: Outcome
    additions: tuple[Change, ...] = ()
    rejected: tuple[Change, ...] = ()
    notes: tuple[str, ...] = ()
    contributions: Mapping[str, float] = {}


def judge(bench: Bench, candidate: Candidate, max_features: int | None) -> Handover:
    """Run the candidate's search, if it has one, on the training side, and test the result against the baseline."""

    def tested(steps: Sequence[BaseStep]) -> Tested:
        return bench.tested(replace(candidate, recipe=clone(candidate.recipe).set_params(steps=steps), search=None))

    findings = None if candidate.search is None else candidate.search.search(bench.train)
    announce("Testing on the untouched rows", 0, 2)
    recipe = tested(candidate.recipe.steps if findings is None else findings.steps)
    announce("Testing on the untouched rows", 1, 2)
    baseline = bench.tested(Candidate(Recipe(), candidate.model, candidate.seed, scale=True))
    outcome = bench.outcome(baseline, recipe)
    if findings is None:
        return Handover(outcome)
    additions, rejected = tuple(findings.kept), tuple(findings.rejected)
    if outcome.difference.verdict != "worse":
        return Handover(outcome, additions, rejected, (), findings.contributions)
    announce("Testing a plain encoding")
    plain = tested(_plain_steps(bench.train, candidate.model))
    too_wide = max_features is not None and len(plain.trained.program.outputs) > max_features
    if too_wide or bench.metric.sign * (plain.score - recipe.score) <= 0:
        advice = "No numeric recipe matched the baseline, so give the model the source columns as they are."
        return Handover(outcome, additions, rejected, (advice,), findings.contributions)
    note = (
        f"The recipe that the search found did harm on the untouched rows ({bench.metric.name} {figure(recipe.score)} "
        f"against {figure(baseline.score)}), so a plain numeric encoding of the columns is handed over in its place."
    )
    return Handover(bench.outcome(baseline, plain), (), additions + rejected, (note,))


def _plain_steps(table: TrainingTable, model: Any) -> list[BaseStep]:
    """As near to the baseline's own preparation as all-numeric features can come."""

    def named(*kinds: str) -> list[str]:
        return [variable.name for variable in table.inputs if variable.kind in kinds]

    steps: list[BaseStep] = [DateParts(named("time"), parts=["elapsed_days"])] if named("time") else []
    if model == "trees" and named("ordered"):
        steps.append(Ordinal(named("ordered")))
    if strings := named("category", "address", "text", *([] if model == "trees" else ["ordered"])):
        steps.append(OneHot(strings, max_levels=MOST_INDICATORS))
    return steps if model == "trees" else [*steps, FlagMissing(), Impute(), Scale()]
