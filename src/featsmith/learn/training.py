"""The caller's X and y as typed training rows, with the target, group and time set apart."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeGuard

import numpy as np
import polars as pl

from featsmith.backends.polars.rows import PolarsRows
from featsmith.backends.statistics import Rows
from featsmith.errors import FeatsmithError, suggest
from featsmith.fitted.file import Target, Task
from featsmith.formula.nodes import Column, ValueType
from featsmith.learn.target import MOST_CLASSES, describe_target, encode_target, record_target
from featsmith.table import frames
from featsmith.table.convert import convert_frame
from featsmith.table.infer import Declared, infer_fields, remembered
from featsmith.table.schema import Variable

TARGET = Column("target")
GROUP = Column("group")

# The kinds of a lazy frame's columns are learnt from its first rows.
_ROWS_FOR_KINDS = 100_000
# What a step that needs rows in memory takes of a lazy or Spark frame.
_MOST_SAMPLED_ROWS = 200_000
_MOST_SAMPLED_VALUES = 40_000_000


@dataclass(frozen=True)
class TrainingTable:
    """`rows` holds each input under its id, and TARGET and GROUP where they were given."""

    rows: Rows
    inputs: tuple[Variable, ...]
    target: Target | None = None
    group: Column | None = None
    time: Column | None = None
    # A target that was named but that no step reads. It is only recorded, and `rows` has no TARGET.
    unread_target: Target | None = None

    @property
    def frame(self) -> pl.DataFrame:
        """The rows themselves, for work that needs them in memory."""
        return in_memory(self.rows, [])

    def take(self, positions: Any) -> "TrainingTable":
        """Some of the rows, with the same kinds and classes: a side of a split."""
        return replace(self, rows=PolarsRows(self.frame[pl.Series(positions, dtype=pl.UInt32)], self.rows.types))


def is_in_memory(rows: Rows) -> TypeGuard[PolarsRows]:
    return isinstance(rows, PolarsRows) and rows.in_memory


def sample_size(rows: Rows, columns: int) -> int:
    """How many rows of so many columns to ask for: all that are in memory already, or else a bounded number."""
    if is_in_memory(rows):
        return rows.count()
    return min(_MOST_SAMPLED_ROWS, _MOST_SAMPLED_VALUES // max(columns, 1))


def in_memory(rows: Rows, ids: list[str]) -> pl.DataFrame:
    """The frame behind `rows`, with at least these ids computed."""
    if not is_in_memory(rows):
        raise FeatsmithError("This needs the training rows in memory. Collect the frame, or a sample of it, first.")
    frame = rows.frame(ids)
    assert isinstance(frame, pl.DataFrame)
    return frame


def training_table(
    X: Any,
    y: Any = None,
    *,
    task: Task | None = None,
    group: str | None = None,
    time: str | None = None,
    kinds: Mapping[str, Declared] | None = None,
    labels: frozenset[str] = frozenset(),
    discards: Callable[[str], bool] | None = None,
    needs_target: bool = True,
    wants_classes: bool = False,
) -> TrainingTable:
    """`y` is the target's values, or the name of its column in `X`. `kinds` and `labels` are as in `infer_fields`.

    A column that the recipe `discards` unread is left as text, so that nothing in it can be refused.
    """
    frame = X if isinstance(X, pl.LazyFrame) else frames.to_polars(X)
    head = frame.head(_ROWS_FOR_KINDS).collect() if isinstance(frame, pl.LazyFrame) else frame
    target_name = _check_names(head, y, group, time)
    kinds = dict(kinds or {})
    for name in kinds:
        if name not in head.columns and name != target_name:
            raise FeatsmithError(f"kinds names {name!r}, which is not a column. {suggest(name, head.columns)}")
    if group is not None:
        kinds[group] = "category"
    if discards is not None:
        labels |= {name for name in head.columns if name != time and discards(name)}
    offered = head[[name for name in head.columns if name != y]] if isinstance(y, str) else head
    fields = infer_fields(offered, remembered(X) | kinds, labels, time=time)
    variables = [Variable(GROUP.id if f.name == group else f"x{index}", f) for index, f in enumerate(fields)]
    clock = next((variable for variable in variables if variable.name == time), None)
    if clock is not None and clock.kind not in ("time", "number"):
        raise FeatsmithError(
            f"time={time!r} must hold dates or numbers, but holds values such as {head[clock.name][0]!r}."
        )
    types: dict[str, ValueType] = {variable.id: variable.field.value_type for variable in variables}

    target = None
    converted: pl.DataFrame | pl.LazyFrame
    if y is None or not needs_target:
        converted = (
            convert_frame(frame, variables) if isinstance(frame, pl.LazyFrame) else convert_frame(head, variables)
        )
    elif isinstance(frame, pl.LazyFrame):
        converted, target = _with_lazy_target(frame, variables, y, task)
    else:
        values = frame[y] if isinstance(y, str) else _target_values(y, frame.height)
        target = describe_target(values, task, target_name, wants_classes=wants_classes)
        converted = convert_frame(frame, variables).with_columns(encode_target(values, target).alias(TARGET.id))
    if target is not None:
        types[TARGET.id] = "number"
    inputs = tuple(variable for variable in variables if variable.id != GROUP.id)
    unread = record_target(head[y], task) if target is None and isinstance(y, str) else None
    grouping, timing = None if group is None else GROUP, clock.value if clock else None
    return TrainingTable(PolarsRows(converted, types), inputs, target, grouping, timing, unread)


def _check_names(head: pl.DataFrame, y: Any, group: str | None, time: str | None) -> str | None:
    """Refuse an empty table and unknown or clashing names. Returns the target's name, if it has one."""
    if head.is_empty():
        lacking = "0 sample(s)" if head.width else "0 feature(s)"
        raise FeatsmithError(f"The table has {lacking} (shape={head.shape}) while a minimum of 1 is required.")
    roles = {"target": y if isinstance(y, str) else None, "group": group, "time": time}
    for role, name in roles.items():
        if name is not None and name not in head.columns:
            raise FeatsmithError(f"The {role} {name!r} is not a column of the table. {suggest(name, head.columns)}")
    given = [name for name in roles.values() if name is not None]
    if len(set(given)) < len(given):
        raise FeatsmithError("The target, group and time must be different columns.")
    if isinstance(y, str):
        return y
    columns = getattr(y, "columns", None)
    name = columns[0] if columns is not None and len(columns) == 1 else getattr(y, "name", None)
    if isinstance(name, str) and name in head.columns:
        raise FeatsmithError(
            f"y is named {name!r}, and so is a column of X, which would leak the target. Drop it from X, or pass "
            f"the name: fit(table, {name!r})."
        )
    return name if isinstance(name, str) and name else None


def _target_values(y: Any, rows: int) -> pl.Series:
    shape = list(getattr(y, "shape", ()))
    if len(shape) == 2 and shape[1] == 1:
        y = frames.to_polars(y).to_series()
    elif len(shape) > 1:
        raise FeatsmithError(f"y has the shape {shape}, but featsmith predicts one column.")
    known = isinstance(y, list | tuple) or frames.library_of(y) in ("polars", "pandas", "pyarrow")
    values = frames.to_series(TARGET.id, y if known else np.asarray(y))
    if len(values) != rows:
        raise FeatsmithError(f"X has {rows:,} rows and y has {len(values):,}. They pair up by position.")
    return values


def _with_lazy_target(
    frame: pl.LazyFrame, variables: list[Variable], y: Any, task: Task | None
) -> tuple[pl.LazyFrame, Target]:
    if not isinstance(y, str):
        raise FeatsmithError("With a lazy frame, y must be the name of one of its columns.")
    column = pl.nth(frame.collect_schema().names().index(y))
    distinct = frame.select(column).unique().head(MOST_CLASSES + 2).collect(engine="streaming").to_series()
    target = describe_target(distinct, task, y, rows=frame.select(pl.len()).collect().item())
    encoded = column.map_batches(partial(encode_target, target=target), pl.Float64, is_elementwise=True)
    carried = "encoded target"
    return convert_frame(frame.with_columns(encoded.alias(carried)), variables, [carried]).rename(
        {carried: TARGET.id}
    ), target
