"""Counts and sums of the target by key: over all rows, and over the folds that each row may see."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featsmith.backends.statistics import Floats, Grouping, Groups, Statistic
from featsmith.formula.functions import lookup
from featsmith.formula.nodes import Formula
from featsmith.learn.context import FitContext
from featsmith.learn.folds import FOLD
from featsmith.learn.training import TARGET
from featsmith.table.convert import FEW
from featsmith.table.names import slug


class Sums(NamedTuple):
    """Per entry: the labelled rows, and the sum and sum of squares of each outcome (one column each)."""

    rows: Floats
    total: Floats
    squares: Floats


def outcomes(context: FitContext) -> dict[str, Formula]:
    """What there is to average, by the suffix that names it: the target, or an indicator for each of many classes."""
    if context.target.task != "multiclass":
        return {"": TARGET}
    suffixes = [f"_{slug(label)}" for label in context.target.classes]
    if len(set(suffixes)) < len(suffixes):
        suffixes = [f"{suffix}_{index}" for index, suffix in enumerate(suffixes)]
    return {suffix: TARGET.equal(index) for index, suffix in enumerate(suffixes)}


@dataclass(frozen=True)
class KeyedSums:
    """`levels` has an entry per key, and `overall` the one entry for all rows.

    `visible` has an entry per pair of key and fold, summed over the folds that it sees. `visible_overall` is the
    same for all keys together, and is aligned with it.
    """

    by: Sequence[Formula]
    keys: list[pl.Series]
    levels: Sums
    overall: Sums
    pairs: list[pl.Series]
    visible: Sums
    visible_overall: Sums

    def for_new_rows(self, values: Floats, default: float) -> Formula:
        return lookup(self.by, self.keys, pl.Series(values, nan_to_null=True), default)

    def for_training_rows(self, values: Floats, default: float) -> Formula:
        return lookup([*self.by, FOLD], self.pairs, pl.Series(values, nan_to_null=True), default)


def target_sums(context: FitContext, keys: Sequence[Sequence[Formula]], values: Sequence[Formula]) -> list[KeyedSums]:
    """The sums of `values` for each key, which may be several formulas, in one pass."""
    sees = context.folds().sees
    statistics: list[tuple[Statistic, Formula]] = [("count", TARGET), *(("sum", value) for value in values)]
    if context.target.task == "regression":
        statistics += [("std", value) for value in values]
    answers = context.rows.grouped([Grouping([*by, FOLD], statistics) for by in keys])
    return [_split(by, groups, len(values), sees) for by, groups in zip(keys, answers, strict=True)]


def _changes(key: pl.Series) -> NDArray[np.bool_]:
    """Whether each value but the first differs from the one before."""
    if len(key) <= FEW:
        return np.array([before != after for before, after in pairwise(key.to_list())], bool)
    return key[1:].ne_missing(key[:-1]).to_numpy()


def _split(by: Sequence[Formula], groups: Groups, width: int, sees: NDArray[np.bool_]) -> KeyedSums:
    cells = np.nan_to_num(np.column_stack([series.to_numpy() for series in groups.statistics]))
    count, total = cells[:, :1], cells[:, 1 : 1 + width]
    # An indicator is its own square.
    squares = (
        count * cells[:, 1 + width :] ** 2 + total**2 / np.maximum(count, 1) if cells.shape[1] > 1 + width else total
    )
    cells = np.hstack([count, total, squares])
    starts = np.zeros(len(cells), bool)
    starts[0] = True
    for key in groups.keys[:-1]:
        starts[1:] |= _changes(key)
    level, fold = np.cumsum(starts) - 1, groups.keys[-1].to_numpy().astype(np.intp)
    visible, by_fold = np.empty_like(cells), np.empty((len(sees), cells.shape[1]))
    grid = np.zeros((level[-1] + 1, len(sees)))
    for index in range(cells.shape[1]):
        grid[level, fold] = cells[:, index]
        # Summed over the visible folds, not subtracted from the whole: rounding would leak the row's own label.
        visible[:, index] = (grid @ sees.T)[level, fold]
        by_fold[:, index] = grid.sum(axis=0)

    def sums(table: Floats) -> Sums:
        return Sums(table[:, :1], table[:, 1 : 1 + width], table[:, 1 + width :])

    return KeyedSums(
        by=by,
        keys=[key.filter(pl.Series(starts)) for key in groups.keys[:-1]],
        levels=sums(np.add.reduceat(cells, np.flatnonzero(starts))),
        overall=sums(by_fold.sum(axis=0, keepdims=True)),
        pairs=groups.keys,
        visible=sums(visible),
        visible_overall=sums((sees @ by_fold)[fold]),
    )
