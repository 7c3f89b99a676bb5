"""Keeping and dropping columns by name, or because they add nothing."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import KW_ONLY

import numpy as np
import polars as pl

from featsmith.errors import FeatsmithError
from featsmith.formula.functions import coalesce, is_missing
from featsmith.formula.nodes import Formula
from featsmith.learn.changes import Remove, Restore
from featsmith.learn.context import FitContext
from featsmith.learn.step import Step
from featsmith.learn.training import sample_of, sample_size
from featsmith.steps import checks
from featsmith.steps.methods.association import Correlations, correlation
from featsmith.steps.methods.candidates import Candidates
from featsmith.table.schema import NUMERIC, Variable
from featsmith.table.selectors import Selector

# Most columns show in this many rows that they vary, and that they differ from each other.
_GLANCE = 64


class Keep(Step):
    """Keep these columns, in the table's order, and drop all others.

    Naming a source that an earlier step set aside, such as a date whose parts were taken, makes it an output again.

    >>> fs.Keep(["a", "c"]).fit_transform(pl.DataFrame({"a": [1], "b": [2], "c": [3]})).columns
    ['a', 'c']
    """

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Remove | Restore]:
        kept, named = {column.id for column in columns}, set(self.named_columns())
        yield from (Restore(column) for column in columns if column.name in named)
        yield from (Remove(column) for column in context.columns.values() if column.id not in kept)

    def discards(self) -> Callable[[str], bool] | None:
        named = set(self.named_columns())
        return None if self.columns is None or isinstance(self.columns, Selector) else lambda name: name not in named


class Drop(Step):
    """Drop these columns, which must be given. New rows need not have them, unless an earlier step reads them.

    >>> fs.Drop("b").fit_transform(pl.DataFrame({"a": [1], "b": [2]})).columns
    ['a']
    """

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Remove]:
        if self.columns is None:
            raise FeatsmithError("Say which columns to drop, as in fs.Drop('id') or fs.Drop(fs.text()).")
        return map(Remove, columns)

    def discards(self) -> Callable[[str], bool] | None:
        return None if isinstance(self.columns, Selector) else set(self.named_columns()).__contains__


class DropConstant(Step):
    """Drop columns that are the same in every training row. One value with gaps is not: the gaps may tell something.

    >>> fs.DropConstant().fit_transform(pl.DataFrame({"a": [1, 1], "b": [1, None], "c": ["x", "y"]})).columns
    ['b', 'c']
    """

    outputs_only = True

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Remove]:
        if not columns:
            return
        glance = sample_of(context.rows, [column.id for column in columns], context.seed, _GLANCE)
        alike = (index for index, (a, b) in enumerate(zip(glance.row(0), glance.row(-1), strict=True)) if a == b)
        suspects = [columns[index] for index in alike if glance.to_series(index).n_unique() == 1]
        if not suspects:
            return
        rows = context.rows.count()
        numeric = [column for column in suspects if column.kind in NUMERIC]
        others = [column for column in suspects if column.kind not in NUMERIC]
        if numeric:
            count, low, high = context.rows.summarise([column.value for column in numeric], "count", "min", "max")
            yield from (Remove(numeric[i]) for i in np.flatnonzero((count == 0) | (count == rows) & (low == high)))
        if others:
            count, distinct = context.rows.summarise([column.value for column in others], "count", "distinct")
            yield from (Remove(others[i]) for i in np.flatnonzero((count == 0) | (count == rows) & (distinct == 1)))


class DropDuplicates(Step):
    """Of columns that are equal in every training row, gaps included, keep the first.

    >>> fs.DropDuplicates().fit_transform(pl.DataFrame({"a": [1, 2], "b": [1.0, 2.0], "c": [2, 1]})).columns
    ['a', 'c']
    """

    outputs_only = True

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Remove]:
        # Columns that look alike in a sample are compared in full. Those that differ after all get a larger sample.
        size = _GLANCE
        while len(columns) > 1:
            first: dict[Hashable, Variable] = {}
            glance = sample_of(context.rows, [column.id for column in columns], context.seed, size)
            samples = zip(columns, glance.get_columns(), strict=True)
            twins = [(column, first.setdefault(_likeness(column, values), column)) for column, values in samples]
            twins = [(column, earlier) for column, earlier in twins if column is not earlier]
            if not twins:
                return
            (differs,) = context.rows.summarise([_differ(a.value, b.value) for a, b in twins], "max")
            yield from (Remove(column) for (column, _), found in zip(twins, differs, strict=True) if not found)
            columns = [column for (column, _), found in zip(twins, differs, strict=True) if found]
            size = min(size * 32, sample_size(context.rows, len(columns)))


class DropCorrelated(Step):
    """Drop each column whose absolute correlation with a kept one is above `threshold`.

    Columns are kept in order of their correlation with the target, or from left to right when there is none. Each
    pair is judged on the rows that have both. A lazy or Spark frame is judged on a sample.

    >>> table = pl.DataFrame({"feet": [3.3, 6.5, 9.9, 13.0], "metres": [1, 2, 3, 4], "age": [9, 1, 7, 3]})
    >>> fs.DropCorrelated().fit_transform(table, [1.5, 2.5, 3.5, 4.5]).columns
    ['metres', 'age']
    """

    _: KW_ONLY
    threshold: float = 0.95

    accepts = NUMERIC
    supervised = target_optional = outputs_only = True

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Remove]:
        checks.number("threshold", self.threshold, 0, 1)
        if len(columns) < 2:
            return
        candidates = Candidates.of(context.rows, columns, context.table.target, context.seed)
        if candidates.target:
            # Rounded, so that of exact twins the first stays.
            candidates = candidates.only(np.argsort(-correlation(candidates).round(12), kind="stable"))
        correlations, covered = Correlations(candidates.values), np.zeros(len(columns), bool)
        for index, column in enumerate(candidates.columns):
            if covered[index]:
                yield Remove(column)
            else:
                covered |= correlations[index] > min(self.threshold, 1 - 1e-12)


def _likeness(column: Variable, values: pl.Series) -> Hashable:
    if column.kind in NUMERIC:
        # Adding 0.0 makes -0.0 and 0.0 one value.
        return bytes((values.to_numpy().astype(float) + 0.0).data)
    comparable = values.to_physical() if column.kind == "time" else values.cast(pl.String)
    return column.field.value_type, column.field.timezone, comparable.hash().to_numpy().tobytes()


def _differ(a: Formula, b: Formula) -> Formula:
    return coalesce(a.not_equal(b), is_missing(a).not_equal(is_missing(b)))
