"""The parts of a study's evidence that take work, each at a cost that does not grow with the table."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl
from msgspec.structs import replace

from featsmith.backends.polars.rows import PolarsRows, chosen_rows
from featsmith.backends.program import Program
from featsmith.evaluate.candidate import Trained, training_sample
from featsmith.evaluate.curves import part_of, score_on
from featsmith.evaluate.evidence import Change, Coefficient, CurvePoint, FeatureNote, Sample
from featsmith.evaluate.permutation import Effort
from featsmith.evaluate.verdict import Bench, Outcome
from featsmith.fitted.explain import explain
from featsmith.fitted.points import scores
from featsmith.fitted.recipe import FittedRecipe
from featsmith.formula.functions import weighted_sum
from featsmith.formula.nodes import Column
from featsmith.learn.context import FitContext
from featsmith.learn.target import decode_target
from featsmith.learn.training import TARGET, TrainingTable
from featsmith.progress import announce
from featsmith.table.names import Namer
from featsmith.table.novelty import summarise
from featsmith.table.schema import Field, Variable

if TYPE_CHECKING:
    from featsmith.backends.spark.rows import SparkRows

STUDY_EFFORT = Effort(rows=2_000, sets=20)

_PLOTTED_ROWS = 20_000
_PLOTTED_VALUES = 4_000_000
_SPREAD_ROWS = 10_000
_MOST_COEFFICIENTS = 2_000


def curve(bench: Bench, outcome: Outcome, seed: int) -> tuple[CurvePoint, ...]:
    """The last point is the verdict's own. The others together cost about half as much as it did."""
    rows = bench.train.frame.height
    shares = (1 / 8, 1 / 4, 1 / 2) if rows <= 5_000 else (1 / 27, 1 / 9, 1 / 3)
    points = {rows: CurvePoint(rows, outcome.baseline.score, outcome.recipe.score)}
    for done, share in enumerate(shares):
        announce("Tracing the learning curve", done, len(shares))
        if len(some := part_of(bench.train, share, seed)) not in points:
            train = bench.train.take(some)
            plain, featured = (
                score_on(tested.candidate, train, bench.test, bench.metric, partial=True)
                for tested in (outcome.baseline, outcome.recipe)
            )
            if np.isfinite(plain + featured):
                points[len(some)] = CurvePoint(len(some), plain, featured)
    return tuple(point for _, point in sorted(points.items()))


def feature_notes(
    program: Program, additions: Sequence[Change], contributions: Mapping[str, float]
) -> tuple[FeatureNote, ...]:
    descriptions = {name: change.description for change in additions for name in change.features}
    return tuple(
        FeatureNote(
            output.name,
            output.kind,
            row.formula,
            row.step,
            tuple(row.sources),
            descriptions.get(output.name, ""),
            contributions.get(output.name),
        )
        for output, row in zip(program.outputs, explain(program), strict=True)
    )


def plotted_sample(context: FitContext) -> Sample:
    rows = min(_PLOTTED_ROWS, _PLOTTED_VALUES // (len(context.outputs()) + 1))
    features, y = training_sample(context, rows, context.seed)
    return Sample(features.filter(~np.isnan(y)), y[~np.isnan(y)])


def term_spreads(program: Program, table: TrainingTable, seed: int) -> dict[str, float]:
    """By the formulas for new rows, which are the ones that a reader is shown."""
    terms = [term.ids for score in scores(program) for term in score.terms]
    if not terms:
        return {}
    rows = table.rows.count()
    some = table.take(chosen_rows(rows, min(rows, _SPREAD_ROWS, _PLOTTED_VALUES // len(terms)), seed))
    sums = [weighted_sum(list(map(Column, ids)), np.ones(len(ids))) for ids in terms]
    spreads = some.rows.assign(program.assignments).summarise(sums, "std")[0]
    return {ids[0]: float(spread) for ids, spread in zip(terms, spreads, strict=True)}


def record_what_was_seen(fitted: FittedRecipe, table: TrainingTable) -> None:
    """Note each source column's range, levels and gaps in the recipe, so that new data can be checked against them."""
    assert isinstance(table.rows, PolarsRows)
    if inputs := fitted.program.inputs:
        fitted.content = replace(fitted.content, seen=summarise(table.rows.frame([]), inputs))


def features_with_target(context: FitContext) -> Any:
    outputs, rows, target = context.outputs(), context.rows, context.target
    if not isinstance(rows, PolarsRows):
        return cast("SparkRows", rows).features(outputs, target.name)
    name = target.name or "target"
    if any(output.name == name for output in outputs):
        name = Namer(output.name for output in outputs).claim(name)
    computed = rows.features([*outputs, Variable(TARGET.id, Field(name, "number"))])
    dtype = decode_target(pl.Series([0.0]), target).dtype
    labels = pl.nth(len(outputs)).map_batches(partial(decode_target, target=target), dtype, is_elementwise=True)
    return computed.with_columns(labels.alias(name))


def coefficients(trained: Trained) -> tuple[Coefficient, ...]:
    """In the model's order. Of very many, the largest."""
    model = trained.model
    if (weights := model.coefficients()) is None:
        return ()
    # For two classes there is one row, which speaks for the last.
    labels = [str(model.target.classes[i]) for i in model.seen_[-len(weights) :]] if model.target.classes else [None]
    if len(labels) != len(weights):
        return ()
    features = explain(trained.program)
    largest = np.sort(np.argsort(-np.abs(weights).ravel(), kind="stable")[:_MOST_COEFFICIENTS])
    found = []
    for row, column in zip(*np.unravel_index(largest, weights.shape), strict=True):
        feature, term = features[model.design_.owners[column]], model.design_.names[column]
        found.append(
            Coefficient(feature.feature, term, tuple(feature.sources), float(weights[row, column]), labels[row])
        )
    return tuple(found)
