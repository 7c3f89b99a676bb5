"""A whole program on a Spark DataFrame."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from featsmith.backends.polars.transform import FrameTransform
from featsmith.backends.program import Program
from featsmith.backends.spark.batches import Work, in_executors, numbered
from featsmith.table.headers import lacking


def transform(program: Program, frame: Any, keep: Sequence[str]) -> Any:
    """The features, after the untouched columns named in `keep`. Nothing runs until Spark is asked for rows."""
    labels = dict(zip(frame.columns, numbered(frame).columns, strict=True))
    program.check_keep(keep, frame.columns)
    needed = list(dict.fromkeys(variable.name for variable in program.inputs))
    if absent := [name for name in needed if name not in labels]:
        raise lacking(absent, frame.columns)
    return in_executors(
        numbered(frame),
        [(labels[name], name) for name in needed],
        partial(_prepare, program),
        [(output.name, output.field.value_type) for output in program.outputs],
        [(labels[name], name) for name in keep],
    )


def _prepare(program: Program) -> Work:
    features = FrameTransform(program)
    return lambda batch: [features(batch)]
