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
    sizes = dict.fromkeys(size for most in (4, 12) if (size := min(most, len(numbers))) > 1)
    steps = [on_strongest(survey, numbers[:size], [20] if many_classes else [5, 30]) for size in sizes]
    found = {_blends(survey, step): step for step in steps}
    if max(found, default=0) > 3:
        yield _proposal(found[max(found)])


def on_strongest(survey: Survey, names: list[str], k: list[int]) -> NeighbourTarget:
    """A weak column counts for less in the distance, though far from in proportion: it may matter in concert."""
    strongest = survey.strength[names[0]] or 1.0
    weights = [max(0.1, round((survey.strength[name] / strongest) ** 0.3, 1)) for name in names]
    return NeighbourTarget(names, k=k, ranks=True, weights=weights)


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
