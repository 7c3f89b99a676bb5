"""A whole program on a Polars frame: read the inputs, run the plan, name the outputs."""

from collections.abc import Sequence

import polars as pl

from featsmith.backends.polars.batch import Batch, cells_of
from featsmith.backends.polars.plan import Plan
from featsmith.backends.program import Program
from featsmith.table.convert import Frame, convert_frame, dtype_of
from featsmith.table.schema import Variable


class FrameTransform:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._output_ids = [output.id for output in program.outputs]
        self._plan = Plan(program.assignments, {v.id: v.field.value_type for v in program.inputs})

    def __call__(self, frame: Frame, keep: Sequence[str] = ()) -> Frame:
        """The features, after the untouched columns named in `keep`."""
        if not keep:
            return self.from_converted(convert_frame(frame, self._program.inputs))
        names = frame.collect_schema().names()
        self._program.check_keep(keep, names)
        # Under names that no id can have.
        copies = {f"kept {index}": name for index, name in enumerate(keep)}
        frame = frame.with_columns(pl.nth(names.index(name)).alias(copy) for copy, name in copies.items())
        converted = convert_frame(frame, self._program.inputs, list(copies))
        kept = [pl.col(copy).alias(name) for copy, name in copies.items()]
        if isinstance(converted, pl.DataFrame):
            return converted.select(kept).hstack(self.from_converted(converted))
        return self._plan.run(converted, self._output_ids).select(kept + _outputs(self._program.outputs))

    def from_converted(self, converted: Frame) -> Frame:
        """The features of a frame whose inputs are already converted and labelled by id."""
        if isinstance(converted, pl.DataFrame):
            return self._plan.computed(converted).features(self._program.outputs)
        return name_outputs(self._plan.run(converted, self._output_ids), self._program.outputs)


def name_outputs(computed: Frame, outputs: Sequence[Variable]) -> Frame:
    if isinstance(computed, pl.DataFrame):
        return Batch(cells_of(computed), computed.height).features(outputs)
    return computed.select(_outputs(outputs))


def _outputs(outputs: Sequence[Variable]) -> list[pl.Expr]:
    return [
        (pl.col(v.id).cast(dtype_of(v.field)) if v.field.value_type == "string" else pl.col(v.id)).alias(v.name)
        for v in outputs
    ]
