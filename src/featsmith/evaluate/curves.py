"""Learning curves, which answer the question "more data or better features?"."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from featsmith.errors import FeatsmithError
from featsmith.evaluate.candidate import Candidate
from featsmith.evaluate.evidence import CurvePoint
from featsmith.evaluate.experiment import Experiment, Options, mean
from featsmith.evaluate.intake import noting
from featsmith.evaluate.results import Result, as_data, figure
from featsmith.learn.metrics import Metric
from featsmith.learn.splits import Positions, ranks, related_rows, target_of
from featsmith.learn.training import TrainingTable
from featsmith.progress import announce

_FEWEST_ROWS = 20


def learning_curve(
    recipe: Any, X: Any, y: Any, *, shares: Sequence[float] = (0.125, 0.25, 0.5, 1), **options: Unpack[Options]
) -> "LearningCurve":
    """The held-out scores of `recipe` and the baseline, when trained on growing `shares` of each fold's rows.

    Groups are taken whole, and with a time the latest rows come first. The options are `compare`'s.
    """
    if not len(shares) or not all(0 < share <= 1 for share in shares):
        raise FeatsmithError(f"shares must each be above 0 and at most 1, not {shares!r}.")
    experiment = Experiment({"recipe": recipe}, X, y, **({"repeats": 1} | options))
    candidate = experiment.candidates["recipe"]
    table, points = experiment.table_for(candidate.recipe), []
    with noting(experiment.notes):
        for done, share in enumerate(sorted(set(shares))):
            announce("Tracing the learning curve", done, len(shares))
            folds = []
            for train, test in experiment.splits:
                some = train[part_of(table.take(train), share, experiment.seed)]
                pairs = ((experiment.baseline, experiment.table), (candidate, table))
                scores = [score_on(c, t.take(some), t.take(test), experiment.metric, share < 1) for c, t in pairs]
                folds.append((len(some), *scores))
            rows, plain, featured = map(mean, zip(*folds, strict=True))
            points.append(CurvePoint(round(rows), plain, featured))
    heading = f"Held-out {experiment.description()}."
    return LearningCurve(heading, tuple(points), (advice(points, experiment.metric), *experiment.all_notes()))


def part_of(table: TrainingTable, share: float, seed: int) -> Positions:
    """The rows that one would have with only this share of the data. A smaller share's are among a larger one's."""
    rows = table.frame.height
    random = np.random.default_rng(seed)
    if table.time is not None:
        turn = -ranks(table.frame[table.time.id])
    elif (related := related_rows(table)) is not None:
        turn = random.permutation(related.max() + 1)[related]
    else:
        turn = random.permutation(rows)
    wanted = min(rows, max(round(share * rows), _FEWEST_ROWS))
    return np.flatnonzero(turn <= np.sort(turn)[wanted - 1])


def score_on(candidate: Candidate, train: TrainingTable, test: TrainingTable, metric: Metric, partial: bool) -> float:
    """NaN where a `partial` training set is too small for some step."""
    try:
        trained, _ = candidate.train(train)
    except FeatsmithError:
        if partial:
            return float("nan")
        raise
    return metric.score(target_of(test), trained.predict(test))


def advice(points: Sequence[CurvePoint], metric: Metric) -> str:
    """Sets what the last doubling of the rows bought against what the recipe buys."""
    usable = [point for point in points if np.isfinite(point.baseline + point.recipe)]
    if len(usable) < 2 or usable[-2].rows >= usable[-1].rows:
        return "There are too few rows to tell what more of them would bring."
    before, last = usable[-2:]
    rise = (last.baseline + last.recipe - before.baseline - before.recipe) / 2
    from_rows = metric.sign * rise / np.log2(last.rows / before.rows)
    from_recipe = metric.sign * (last.recipe - last.baseline)
    if max(from_rows, from_recipe) <= 0.002 * abs(last.baseline):
        return f"Neither more rows nor the recipe improved the {metric.name} much: look for new source columns."
    winner = "more data" if from_rows > from_recipe else "better features"
    return (
        f"The last doubling of the training rows gained {figure(from_rows, True, 3)} in {metric.name}, and the recipe "
        f"{figure(from_recipe, True, 3)}: here {winner} paid more."
    )


@dataclass(frozen=True, repr=False)
class LearningCurve(Result):
    """A row for each number of training rows. The first note says which paid more, data or features."""

    heading: str
    points: tuple[CurvePoint, ...]
    notes: Sequence[str] = ()

    def records(self) -> list[dict[str, Any]]:
        return list(as_data(self.points))
