"""The main job: split the rows, search on one part, test once on the other, and refit on all."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import Any

import polars as pl
from sklearn.base import clone

from featsmith.backends.polars.rows import PolarsRows
from featsmith.errors import FeatsmithError
from featsmith.evaluate import gathering
from featsmith.evaluate.candidate import Candidate, as_recipe, bounded
from featsmith.evaluate.curves import advice
from featsmith.evaluate.evidence import Evidence, Leak
from featsmith.evaluate.figures import measure
from featsmith.evaluate.handover import judge
from featsmith.evaluate.intake import Source, agreed, notes_on_rows, noting, unlabelled_note, with_roles
from featsmith.evaluate.leaks import find_leaks
from featsmith.evaluate.permutation import importances
from featsmith.evaluate.results import as_data, paragraphs, text_table
from featsmith.evaluate.verdict import Bench
from featsmith.evaluate.workflow import Workflow
from featsmith.fitted.file import Task
from featsmith.learn.context import FitContext
from featsmith.learn.metrics import choose_metric
from featsmith.learn.models import check_model, gives_probabilities, model_name, task_for
from featsmith.learn.splits import holdout, target_of
from featsmith.learn.training import TARGET, TrainingTable, is_in_memory
from featsmith.phrases import count
from featsmith.progress import announce
from featsmith.recipe import Recipe
from featsmith.table.headers import as_names, check_named

# The search and the test use a sample of a larger table.
_MOST_ROWS = 160_000
_MOST_VALUES = 16_000_000
_FEWEST_ROWS = 20


def discover(
    table: Any,
    target: Any,
    *,
    drop: str | Sequence[str] = (),
    keep: str | Sequence[str] = (),
    group: str | None = None,
    time: str | None = None,
    metric: Any = None,
    kinds: Mapping[str, Any] | None = None,
    recipe: Any = None,
    model: Any = "trees",
    task: Task | None = None,
    time_limit: float | None = None,
    max_features: int | None = None,
    portable: str | None = None,
    random_state: int = 0,
) -> "Study":
    """Find features that help `model` predict `target`, and test them once on rows that the search never saw.

    `table` is a frame of any library, eager or lazy, or the path of a file. `drop` leaves columns out. Suspected
    leaks are left out too, unless `keep` names them. `group` keeps each group's rows on one side of the split, and
    `time` tests on the latest rows. `recipe` is judged in place of a search. The other options are AutoFeatures'.
    """
    started = perf_counter()
    roles = agreed([as_recipe(recipe)], group=group, time=time, task=task)
    roles["task"] = roles["task"] or task_for(model, metric)
    candidate = Candidate.of(recipe, model, random_state)
    unfitted = with_roles(candidate.recipe, roles, kinds)
    if recipe is None:
        from featsmith.search.auto import AutoFeatures

        limits: dict[str, Any] = {"time_limit": time_limit, "max_features": max_features, "portable": portable}
        search = AutoFeatures(model=model, metric=metric, kinds=kinds, random_state=random_state, **roles, **limits)
        candidate = replace(candidate, search=search)
        unfitted.random_state = random_state

    announce("Reading the table")
    source = Source(table, target, as_names(drop), unfitted)
    check_named("keep", as_names(keep), source.columns)
    whole, notes = source.typed(unfitted), list[str]()
    _check_row_steps(unfitted, whole)
    aim = whole.target
    assert aim is not None
    check_model(model, aim)
    chosen_metric = choose_metric(metric, aim, gives_probabilities(model))
    rows, sample = _sampled(whole, random_state, notes)

    announce("Looking for leaks")
    leaks = _leaks(sample, set(as_names(keep)), notes)
    whole, sample = _without(whole, leaks), _without(sample, leaks)
    offered = {variable.name for variable in whole.inputs}
    unfitted.kinds = {name: kind for name, kind in (unfitted.kinds or {}).items() if name in offered} or None
    splits = holdout(sample, seed=random_state)
    notes += notes_on_rows(sample, splits)
    ((train, test),) = splits
    bench = Bench(sample.take(train), sample.take(test), splits.how, chosen_metric)

    with noting(notes):
        try:
            handover = judge(bench, replace(candidate, recipe=unfitted), max_features)
        except FeatsmithError as error:
            hints = [f"{leak.reason} It was left out; keep={list(leak.columns)} keeps it." for leak in leaks]
            raise FeatsmithError(" ".join([str(error), *hints])) from None
        outcome, additions, rejected, remarks, contributions = handover
        weighed = importances(outcome.recipe.trained, bench.test, bench.metric, gathering.STUDY_EFFORT, random_state)
        # What the steps say of a fraction of the rows is not true of the table.
        with noting([]):
            curve = gathering.curve(bench, outcome, random_state)
        announce("Refitting on all rows")
        final = clone(outcome.recipe.candidate.recipe)
        context = final.fit_on(whole, named=source.named)
        gathering.record_what_was_seen(final.fitted_, whole if isinstance(whole.rows, PolarsRows) else sample)
        # One more pass over a huge frame is not worth a plot.
        plotted = gathering.plotted_sample(context if is_in_memory(whole.rows) else final.run_on(sample))

    left_out = [
        name for name in (*as_names(drop), *(n for leak in leaks for n in leak.columns)) if name != roles["group"]
    ]
    program, y = final.fitted_.program, target_of(bench.test)
    evidence = Evidence(
        verdict=bench.sentence(outcome),
        target=aim.name or "target",
        task=aim.task,
        classes=tuple(map(str, aim.classes)),
        model=model_name(model),
        metric=bench.metric.name,
        greater_is_better=bench.metric.greater_is_better,
        baseline_score=outcome.baseline.score,
        recipe_score=outcome.recipe.score,
        difference=outcome.difference,
        split=bench.how,
        rows=rows,
        train_rows=len(train),
        test_rows=len(test),
        additions=additions,
        rejected=rejected,
        features=gathering.feature_notes(program, additions, contributions),
        sample=plotted,
        term_spreads=gathering.term_spreads(program, sample, random_state),
        feature_importances=weighed.features,
        source_importances=weighed.sources,
        model_importances=dict(weighed.own),
        figures=measure(y, outcome.recipe.predictions, aim),
        baseline_figures=measure(y, outcome.baseline.predictions, aim),
        learning_curve=curve,
        learning_advice=advice(curve, bench.metric),
        coefficients=gathering.coefficients(outcome.recipe.trained),
        needed={variable.name: variable.kind for variable in program.inputs},
        leaks=tuple(leaks),
        notes=(*remarks, *notes),
        code=(f"# Fit it without the columns {left_out!r}.\n" if left_out else "") + repr(final),
        fitted=final.fitted_,
        seconds=perf_counter() - started,
    )
    return Study(evidence, final, context, Workflow(clone(final), model, random_state=random_state))


def _check_row_steps(recipe: Recipe, whole: TrainingTable) -> None:
    """They would pass the test, which is on a sample in memory, and then fail at the refit."""
    for step in () if is_in_memory(whole.rows) else recipe.named_steps.values():
        if step.changes_rows:
            raise FeatsmithError(
                f"{type(step).__name__} changes the training rows, and so needs them in memory. Collect the frame, or "
                "a sample of it, first."
            )


def _sampled(whole: TrainingTable, seed: int, notes: list[str]) -> tuple[int, TrainingTable]:
    """The number of rows, and those to search and test on."""
    rows, labelled = map(int, whole.rows.summarise([TARGET], "rows", "count")[:, 0])
    if labelled < _FEWEST_ROWS:
        raise FeatsmithError(
            f"Only {labelled} rows have a target, and it takes at least {_FEWEST_ROWS} to hold some out for a test."
        )
    if labelled < rows:
        notes.append(unlabelled_note(rows - labelled, rows))
    sample = bounded(
        whole, min(_MOST_ROWS, max(20_000, _MOST_VALUES // (len(whole.inputs) + 1))), seed, labelled == rows
    )
    if (used := sample.frame.height) < labelled:
        notes.append(f"The recipe was judged on a sample of {used:,} rows, and then fitted on all {rows:,}.")
    return rows, sample


def _leaks(sample: TrainingTable, keep: set[str], notes: list[str]) -> list[Leak]:
    """Those to leave out. One can hide behind another, as a second formula for the target does."""
    found: list[Leak] = []
    while more := find_leaks(_without(sample, found)):
        found += more
    notes += [f"{leak.reason} It was kept, as asked." for leak in found if keep >= set(leak.columns)]
    # Keeping an honest term of a formula does not keep the others.
    leaks = [replace(leak, columns=rest) for leak in found if (rest := tuple(c for c in leak.columns if c not in keep))]
    if not _without(sample, leaks).inputs:
        if not leaks:
            raise FeatsmithError("The table has no column left to make features from.")
        names = [name for leak in leaks for name in leak.columns]
        reasons = " ".join(leak.reason for leak in leaks[:3])
        raise FeatsmithError(f"Every column looks like a leak. {reasons} If they are honest, pass keep={names}.")
    return leaks


def _without(table: TrainingTable, leaks: Iterable[Leak]) -> TrainingTable:
    names = {name for leak in leaks for name in leak.columns}
    return replace(table, inputs=tuple(variable for variable in table.inputs if variable.name not in names))


class Study:
    """What `discover` found. Print it for the verdict, or see `evidence` for all of it as plain data."""

    def __init__(self, evidence: Evidence, recipe: Recipe, context: FitContext, workflow: Workflow) -> None:
        self.evidence = evidence
        # Fitted on all rows.
        self.recipe = recipe
        self._context, self._workflow = context, workflow

    @cached_property
    def model(self) -> Workflow:
        """The recipe and the model, fitted when first asked for: on all rows, or a million of a lazy frame's."""
        announce("Fitting the model on all rows")
        with noting([]):
            return self._workflow.fit_model(self.recipe, self._context)

    def training_features(self) -> Any:
        """The cross-fitted features of the training rows, with the target, in Polars. Lazy and Spark stay so."""
        return gathering.features_with_target(self._context)

    def report(self, path: str | Path) -> None:
        """Write the evidence as one HTML file that works offline."""
        from featsmith.report.page import save_page
        from featsmith.report.study_page import render

        save_page(render(self.evidence), path)

    def to_frame(self) -> pl.DataFrame:
        """A row for each change that the search judged, with its gain in percent on the training rows."""
        changes = [(c, True) for c in self.evidence.additions] + [(c, False) for c in self.evidence.rejected]
        schema = {"change": pl.String(), "kept": pl.Boolean(), "gain": pl.Float64(), "noise": pl.Float64()}
        return pl.DataFrame([(c.description, kept, c.gain, c.noise) for c, kept in changes], schema, orient="row")

    def to_dict(self) -> dict[str, Any]:
        """The evidence as data that `json.dumps` takes, without the sample of rows and the fitted recipe."""
        names = [field.name for field in fields(Evidence) if field.name not in ("sample", "fitted")]
        return {name: as_data(getattr(self.evidence, name)) for name in names}

    def __repr__(self) -> str:
        found = self.evidence
        bought = [
            {
                "added by the search": c.description,
                "features": len(c.features),
                "loss fell by": f"{c.gain:.1f}% ± {c.noise:.1f}",
            }
            for c in found.additions
        ]
        made = f"{count(len(found.features), 'feature')} from {count(len(found.needed), 'column')}"
        size = [f"The recipe makes {made}, for the {found.model} model."]
        size += [f"The search rejected {count(len(found.rejected), 'other change')}."] if found.rejected else []
        leaks = [f"Left out as a leak: {leak.reason} keep={list(leak.columns)} keeps it." for leak in found.leaks]
        remarks = paragraphs([" ".join(size), *leaks, *found.notes])
        return "\n\n".join(filter(None, [paragraphs([found.verdict]), text_table(bought), remarks]))

    def _repr_html_(self) -> str:
        from featsmith.report.page import in_notebook
        from featsmith.report.study_page import render

        return in_notebook(render(self.evidence))
