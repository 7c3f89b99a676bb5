"""Assignments that are run on many frames, or on the batches of a lazy one."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from featsmith.backends.polars.batch import Batch, cells_of
from featsmith.backends.polars.evaluator import Cell
from featsmith.backends.program import Assignment, needed_for
from featsmith.formula.nodes import ValueType
from featsmith.formula.types import type_of
from featsmith.table.convert import DTYPES, Frame


class Plan:
    """`types` describes the columns of the frames, which are labelled by id."""

    def __init__(self, assignments: Sequence[Assignment], types: Mapping[str, ValueType]) -> None:
        self._assignments = assignments
        self._types = types
        self._prepared: dict[int, Any] = {}

    def computed(self, frame: pl.DataFrame) -> Batch:
        cells = cells_of(frame) | {assignment.id: Cell() for assignment in self._assignments}
        batch = Batch(cells, frame.height, self._prepared)
        batch.compute(self._assignments)
        return batch

    def run(self, frame: Frame, ids: Sequence[str] | None = None) -> Frame:
        """The frame with a column for each assignment, or for those among `ids`."""
        assigned, types = {assignment.id for assignment in self._assignments}, dict(self._types)
        for assignment in self._assignments:
            if assignment.id not in types:
                types[assignment.id] = type_of(assignment.formula, types)
        wanted = [a.id for a in self._assignments] if ids is None else list(dict.fromkeys(ids))
        wanted = [id for id in wanted if id in assigned]
        if not wanted:
            return frame
        if isinstance(frame, pl.DataFrame):
            return frame.with_columns(self.computed(frame).columns(wanted, types))
        schema, (_, involved) = frame.collect_schema(), needed_for(self._assignments, assigned)
        # A formula of constants still needs some column, to know the number of rows.
        read = [id for id in schema.names() if id in involved] or schema.names()[:1]

        def run(columns: Sequence[pl.Series]) -> pl.Series:
            part = pl.DataFrame([column.alias(id) for id, column in zip(read, columns, strict=True)])
            batch = self.computed(part)
            results = [batch.series(id, DTYPES.get(types[id]), id) for id in wanted]
            return pl.DataFrame(results).to_struct()

        # A time's zone and a vector's width show only once they have been computed.
        timed = any(types[id] not in DTYPES for id in wanted)
        dtype = (
            run([pl.Series(dtype=schema[id]) for id in read]).dtype
            if timed
            else pl.Struct({id: DTYPES[types[id]] for id in wanted})
        )
        results = pl.map_batches([pl.col(id) for id in read], run, dtype, is_elementwise=True)
        return frame.with_columns(results.alias("~results")).unnest("~results")
