"""The mean target of the nearest rows: on a pair that forms a map, and on the strongest numbers."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from featsmith.search import screen
from featsmith.search.ideas import Idea, Proposal
from featsmith.search.survey import Survey
from featsmith.steps.neighbours import NeighbourTarget


def propose(survey: Survey) -> Iterator[Proposal]:
    if len(survey.target.classes) > 10 or survey.rows < 200:
        return
    numbers = [name for name in survey.numbers(12) if not survey.names_the_date(name)]
    many_classes = survey.target.task == "multiclass"
    if pair := _map(survey, [n for n in survey.numbers(16) if not (survey.names_the_date(n) or survey.is_derived(n))]):
        step = NeighbourTarget(list(pair), k=[10, 60] if many_classes else [3, 10, 40, 160])
        if _blends(survey, step) > 2:
            yield _proposal(step)
    sizes = dict.fromkeys(min(size, len(numbers)) for size in (3, 6, 12))
    steps = [NeighbourTarget(numbers[:size], k=[20] if many_classes else [5, 30]) for size in sizes if size > 1]
    if steps:
        evidence, _, step = max((_blends(survey, step), -index, step) for index, step in enumerate(steps))
        if evidence > 3:
            yield _proposal(step)


def _proposal(step: NeighbourTarget) -> Proposal:
    description = f"the mean target of the nearest rows by {', '.join(step.named_columns())}"
    return Proposal("the mean target of the nearest rows", (Idea(step, description),))


def _map(survey: Survey, numbers: list[str]) -> tuple[str, str] | None:
    """The pair whose fine grid tells most of what an additive model misses."""
    residuals = survey.residuals()
    grids = {name: survey.sources[name].key(29 if survey.rows > 3_000 else 12).codes for name in numbers}
    found = [(screen.signal(screen.joined(grids[a], grids[b]), residuals), (a, b)) for a, b in combinations(numbers, 2)]
    return max(found)[1] if found and max(found)[0].evidence > screen.bar_for(len(found)) else None


def _blends(survey: Survey, step: NeighbourTarget) -> float:
    """The evidence that the model errs in the direction in which the neighbours disagree with it."""
    expected = survey.model_expected
    means = np.column_stack(list(survey.outputs_of(step).values()))
    means = means.reshape(survey.rows, -1, expected.shape[1]).mean(axis=1)
    agreement = np.nan_to_num((means - expected) * (survey.outcomes - expected)).sum(axis=1)
    return float(agreement.sum() / (np.sqrt((agreement**2).sum()) or 1.0))
