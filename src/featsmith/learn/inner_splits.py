"""Cross-validation inside a fit, for a step that chooses one of its own options."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from featsmith.backends.polars.rows import PolarsRows
from featsmith.backends.statistics import Rows
from featsmith.formula.nodes import Column, Formula
from featsmith.formula.types import type_of
from featsmith.learn.context import FitContext
from featsmith.learn.folds import FOLD, assign_folds
from featsmith.learn.training import GROUP, TARGET, TrainingTable, sample_size
from featsmith.table.schema import Variable

_TIME, _PART = Column("time"), Column("dealt")


class InnerSplit(NamedTuple):
    # The steps so far, as if the held-out rows had never been there.
    training: FitContext
    # With the same ids, computed as for new rows.
    held_out: Rows


def inner_splits(context: FitContext) -> Iterator[InnerSplit]:
    """Hold out each of the context's folds in turn, and fit again every step since the first that saw the labels.

    Frames that are not in memory are sampled. A fold is skipped if either side would have no labelled rows.
    """
    context.folds()
    start, source = context.before_labels, context.table
    assert start is not None, "A step that cross-validates must be supervised."
    rows, folds = assign_folds(start.rows, source, context.seed, context.dealt_by)
    inputs = tuple(Variable(f"x{index}", column.field) for index, column in enumerate(start.columns))
    wanted: dict[str, Formula] = {new.id: old.value for new, old in zip(inputs, start.columns, strict=True)}
    time = None if source.time is None else _TIME
    for new, old in ((TARGET, TARGET), (GROUP, source.group), (_TIME, source.time), (_PART, context.dealt_by)):
        if old is not None:
            wanted[new.id] = old
    frame = rows.sample([*wanted.values(), FOLD], sample_size(rows, len(wanted)), context.seed)
    frame.columns = [*wanted, FOLD.id]
    fold, labelled = frame[FOLD.id].to_numpy().astype(np.intp), frame[TARGET.id].is_not_null().to_numpy()
    types = {id: type_of(old, rows.types) for id, old in wanted.items()}
    table = TrainingTable(PolarsRows(frame.drop(FOLD.id), types), inputs, source.target, source.group, time)
    for index, sees in enumerate(folds.sees):
        seen, held = sees[fold], (fold == index) & labelled
        if held.any() and (seen & labelled).any():
            training = FitContext(table.take(np.flatnonzero(seen)), context.seed)
            training.retired = {
                new.id for new, old in zip(inputs, start.columns, strict=True) if old.id in start.retired
            }
            if context.dealt_by is not None:
                training.deal_by(_PART)
            for step in context.steps[start.steps :]:
                training.run(step.unfitted())
            yield InnerSplit(training, table.take(np.flatnonzero(held)).rows.assign(training.assignments))
