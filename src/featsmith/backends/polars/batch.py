"""Assignments run on rows that are held in memory. Every frame, eager or lazy, is computed through this.

On long columns, arithmetic runs a block of rows at a time, so that its passes stay within the cache, and threads share
the blocks. The other operations take whole columns, and threads share the assignments.
"""

from collections.abc import Mapping, Sequence, Sized
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from featsmith.backends.polars import siblings
from featsmith.backends.polars.evaluator import Cell, Evaluator
from featsmith.backends.polars.operations import UFUNCS, watching_for_infinities, weighted_sums
from featsmith.backends.polars.values import (
    Coded,
    as_coded,
    column_of_numbers,
    is_numeric,
    kept,
    numbers,
    part_of,
    series,
)
from featsmith.backends.program import Assignment
from featsmith.backends.statistics import Floats
from featsmith.formula.nodes import Call, Column, Formula, ValueType, column_ids, depth_of, walk
from featsmith.table.convert import DTYPES, dtype_of
from featsmith.table.dictionary import noted
from featsmith.table.frames import offer
from featsmith.table.schema import Variable
from featsmith.table.workers import LONG, ROWS_IN_CACHE, blocks, each, empty

_ARITHMETIC = frozenset({*UFUNCS, "power", "modulo", "sin", "cos", "probit", "clip", "weighted_sum", "interpolate"})
# As arguments of arithmetic, these too can only read and give numbers.
_WITHIN_ARITHMETIC = _ARITHMETIC | {
    "bucket", "where", "coalesce", "less", "less_equal", "greater", "greater_equal", "and", "or", "not",
}  # fmt: skip


def cells_of(frame: pl.DataFrame) -> dict[str, Cell]:
    cells = dict(zip(frame.columns, map(Cell, frame.get_columns()), strict=True))
    for id, encoded in noted(frame).items():
        cells[id].coded = as_coded(encoded)
    return cells


class Batch(Evaluator):
    @cached_property
    def _fresh(self) -> dict[str, Floats]:
        """The arrays that this batch has filled. One from an earlier batch may be part of what a step learnt."""
        return {}

    def compute(self, assignments: Sequence[Assignment]) -> None:
        """Fill the cells of these assignments, which come after those that they read."""
        while self._is_wide(assignments):
            before, assignments = len(assignments), siblings.assign_siblings(self.cells, self.rows, assignments)
            # Another round finds those that read these, if it is worth a look at all that are left.
            if 20 * len(assignments) > 19 * before:
                break
        if self.rows < LONG and not any(map(_is_sum_of_columns, assignments)):
            self._assign(assignments)
            return
        for stage in _stages(assignments):
            self._assign_sums(list(filter(_is_sum_of_columns, stage)))
            rest = [assignment for assignment in stage if not _is_sum_of_columns(assignment)]
            if self.rows < LONG:
                self._assign(rest)
                continue
            whole = [assignment for assignment in rest if not _is_arithmetic(assignment)]
            # First, so that no thread waits for another to code the column that both of them read.
            keys = {key.id: key for assignment in whole for key in _keys_of(assignment.formula)}
            each(self.coded, [key for key in keys.values() if not is_numeric(self.value(key))], self.rows)
            each(lambda assignment: self._assign([assignment]), whole, self.rows)
            self._assign_in_blocks(list(filter(_is_arithmetic, rest)))

    def columns(self, ids: Sequence[str], types: Mapping[str, ValueType]) -> list[pl.Series]:
        """These ids as series. Coded strings become an Enum, which is cheap to make and to code again."""

        def column(id: str) -> pl.Series:
            value = self.cells[id].value
            as_enum = isinstance(value, Coded) and not is_numeric(value)
            # Sorted, since the order of the levels varies by run.
            return self.series(id, pl.Enum(value.levels.sort()) if as_enum else DTYPES.get(types[id]), id)

        return each(column, ids, self.rows)

    def features(self, outputs: Sequence[Variable]) -> pl.DataFrame:
        """The outputs, under their names."""
        joined = (
            siblings.flags_as_series(self.cells, self.rows, [v.id for v in outputs]) if self._is_wide(outputs) else {}
        )

        def feature(output: Variable) -> pl.Series:
            field = output.field
            dtype = None if field.kind == "time" else dtype_of(field)
            if output.id in joined:
                return series(joined[output.id], self.rows, dtype, field.name)
            return self.series(output.id, dtype, field.name)

        frame = pl.DataFrame(each(feature, outputs, self.rows)) if outputs else pl.DataFrame(height=self.rows)
        offer(
            frame,
            {v.name: self._fresh.pop(v.id) for v in outputs if v.id in self._fresh and v.field.value_type == "number"},
        )
        return frame

    def series(self, id: str, dtype: pl.DataType | None, name: str) -> pl.Series:
        cell = self.cells[id]
        return series(pl.Series(cell.value) if cell.complete else cell.value, self.rows, dtype, name)

    def _is_wide(self, columns: Sized) -> bool:
        return len(columns) >= siblings.FEWEST and 0 < self.rows <= siblings.MOST_ROWS

    def _assign(self, assignments: Sequence[Assignment]) -> None:
        with watching_for_infinities():
            for assignment in assignments:
                cell = self.cells[assignment.id]
                value = kept(self.watched(assignment.formula))
                # Now, while the array is in the cache.
                cell.complete = self.rows >= LONG and type(value) is np.ndarray and not np.isnan(value).any()
                cell.value = value

    def _assign_in_blocks(self, assignments: Sequence[Assignment]) -> None:
        results = {assignment.id: empty(self.rows) for assignment in assignments}
        reads = [[id for id in column_ids(a.formula) if id not in results] for a in assignments]
        prepared = {} if self.prepared is None else self.prepared
        with_gaps = set()

        def run(rows: slice) -> None:
            block = Evaluator({}, rows.stop - rows.start, prepared)
            with watching_for_infinities():
                for assignment, ids in zip(assignments, reads, strict=True):
                    for id in ids:
                        if id not in block.cells:
                            block.cells[id] = Cell(kept(numbers(part_of(self.cells[id].value, rows))))
                    result = results[assignment.id][rows]
                    block.fill(assignment.formula, result)
                    block.cells[assignment.id] = Cell(kept(result))
                    if np.isnan(result.min()):
                        with_gaps.add(assignment.id)

        # A step or two of arithmetic needs no temporaries, which leaves room for more rows.
        simple = all(depth_of(a.formula) <= 4 for a in assignments) and len(assignments) <= 2 * len(set(chain(*reads)))
        each(run, blocks(self.rows, ROWS_IN_CACHE * (1 + simple)) if assignments else [], self.rows)
        self._fresh.update(results)
        for id, result in results.items():
            self.cells[id].complete, self.cells[id].value = id not in with_gaps, kept(result)

    def _assign_sums(self, assignments: Sequence[Assignment]) -> None:
        """Weighted sums of the same columns, such as principal components, are one matrix product."""
        alike: dict[tuple[str, ...], dict[str, Any]] = {}
        for assignment in assignments:
            node: Any = assignment.formula
            alike.setdefault(tuple(argument.id for argument in node.args), {})[assignment.id] = node.params
        for ids, params in alike.items():
            columns = [column_of_numbers(self.cells[id].value, self.rows) for id in ids]
            weights = np.array([own["weights"] for own in params.values()], float)
            offsets = np.array([own["offset"] for own in params.values()], float)
            for id, total in zip(params, weighted_sums(columns, weights, offsets), strict=True):
                self.cells[id].value = kept(total)


def _stages(assignments: Sequence[Assignment]) -> list[list[Assignment]]:
    """Groups that read only from earlier groups, but for arithmetic, which comes last in its own and runs in order."""
    stages: list[list[Assignment]] = []
    stage_of: dict[str, int] = {}
    for assignment in assignments:
        wait = 0 if _is_arithmetic(assignment) and not _is_sum_of_columns(assignment) else 1
        stage = max((stage_of[id] + wait for id in column_ids(assignment.formula) if id in stage_of), default=0)
        if stage == len(stages):
            stages.append([])
        stages[stage].append(assignment)
        stage_of[assignment.id] = stage
    return stages


def _is_arithmetic(assignment: Assignment) -> bool:
    root = assignment.formula
    return (
        type(root) is Call
        and root.op in _ARITHMETIC
        and all(node.op in _WITHIN_ARITHMETIC for node in walk(root) if type(node) is Call)
    )


def _is_sum_of_columns(assignment: Assignment) -> bool:
    node = assignment.formula
    return type(node) is Call and node.op == "weighted_sum" and all(type(a) is Column for a in node.args)


def _keys_of(node: Formula) -> list[Column]:
    """The columns that a formula's outermost operation needs as codes."""
    keyed = type(node) is Call and node.op in ("lookup", "is_in")
    return [argument for argument in node.args if type(argument) is Column] if keyed else []  # type: ignore[union-attr]
