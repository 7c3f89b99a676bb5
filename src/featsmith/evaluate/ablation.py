"""What is lost when a recipe is refitted without each step, or without each source column."""

from dataclasses import replace
from typing import Any, Literal, Unpack

import polars as pl
from sklearn.base import clone

from featsmith.backends.polars.rows import PolarsRows
from featsmith.errors import FeatsmithError
from featsmith.evaluate.candidate import Candidate
from featsmith.evaluate.experiment import Experiment, Job, Options, Run
from featsmith.evaluate.intervals import across_folds, interval_text
from featsmith.evaluate.results import Result, figure
from featsmith.formula.nodes import Column
from featsmith.learn.training import TrainingTable
from featsmith.table.schema import Variable

_VERDICTS = {"better": "helps", "worse": "hurts", "no clear difference": "no clear difference"}
_CLOCK = Column("clock")


def ablate(
    recipe: Any, X: Any, y: Any, *, by: Literal["step", "column"] = "step", **options: Unpack[Options]
) -> "Ablation":
    """Cross-validate `recipe` without each step in turn or, with `by="column"`, without each source column.

    A column is taken away by making it constant, so the steps that name it still run. The options are `compare`'s.

    >>> table = pl.DataFrame({"x": np.random.default_rng(0).normal(size=200)})
    >>> recipe = fs.Recipe([fs.Derive({"x2": "x * x"}), fs.Scale()])
    >>> fs.ablate(recipe, table, table["x"].abs().to_numpy(), model="linear").to_frame()["verdict"].to_list()
    ['helps', 'no clear difference']
    """
    if by not in ("step", "column"):
        raise FeatsmithError(f"by must be 'step' or 'column', not {by!r}.")
    experiment = Experiment({"recipe": recipe}, X, y, **options)
    candidate = experiment.candidates["recipe"]
    if by == "step" and candidate.search is not None:
        raise FeatsmithError("AutoFeatures has no fixed steps to take out. Pass its recipe_, or by='column'.")
    table = experiment.table_for(candidate.recipe)
    failures: dict[str, FeatsmithError] = {}
    whole = experiment.run({"whole": (candidate, table)}, failures.__setitem__).get("whole")
    if whole is None:
        raise failures["whole"]
    jobs = _without_steps(candidate, table) if by == "step" else _without_columns(candidate, table, whole)
    runs, rows = experiment.run(jobs, failures.__setitem__), list[dict[str, Any]]()
    for name in jobs:
        if (run := runs.get(name)) is None:
            rows.append({"without": name, **dict.fromkeys(("score", "lost", "low", "high")), "verdict": "needed"})
            continue
        lost = across_folds(experiment.held_out, experiment.splits, run.predictions, whole.predictions)
        figures = {"score": run.score, "lost": lost.gain, "low": lost.low, "high": lost.high}
        rows.append({"without": name, **figures, "verdict": _VERDICTS[lost.verdict]})
    heading = f"Held-out {experiment.description()}. The whole recipe scores {figure(whole.score)}."
    reasons = [f"Without {name}, the recipe does not run. {error}" for name, error in failures.items()]
    return Ablation(heading, whole.score, rows, (*reasons, *experiment.all_notes(whole)))


def _without_steps(candidate: Candidate, table: TrainingTable) -> dict[str, Job]:
    steps, jobs = candidate.recipe.named_steps, {}
    for name in steps:
        rest = clone(candidate.recipe).set_params(steps=[step for other, step in steps.items() if other != name])
        jobs[name] = replace(candidate, recipe=rest), table
    return jobs


def _without_columns(candidate: Candidate, table: TrainingTable, whole: Run) -> dict[str, Job]:
    needed = set(whole.needed())
    return {v.name: (candidate, _made_constant(table, v)) for v in table.inputs if v.name in needed}


def _made_constant(table: TrainingTable, variable: Variable) -> TrainingTable:
    frame, types = table.frame, dict(table.rows.types)
    if table.time is not None and table.time.id == variable.id:
        # The rows keep their order in time, though no feature sees it.
        frame, types[_CLOCK.id] = frame.with_columns(frame[variable.id].alias(_CLOCK.id)), types[variable.id]
        table = replace(table, time=_CLOCK)
    constant = frame.with_columns(pl.col(variable.id).drop_nulls().first())
    return replace(table, rows=PolarsRows(constant, types))


class Ablation(Result):
    """A row for each step or column. `lost` is how much worse the score is without it, with a 95% interval."""

    def __init__(self, heading: str, score: float, rows: list[dict[str, Any]], notes: tuple[str, ...]) -> None:
        self.heading, self.score, self._rows, self.notes = heading, score, rows, notes

    def records(self) -> list[dict[str, Any]]:
        return self._rows

    def _facts(self) -> dict[str, Any]:
        return {"score": self.score}

    def _tables(self) -> list[list[dict[str, Any]]]:
        return [
            [
                {name: row[name] for name in ("without", "score", "lost")}
                | {"95% interval": None if row["low"] is None else interval_text(row["low"], row["high"])}
                | {"verdict": row["verdict"]}
                for row in self._rows
            ]
        ]
