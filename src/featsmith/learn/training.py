"""The caller's X and y as typed training rows, with the target, group and time set apart."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeGuard

import numpy as np
import polars as pl
from msgspec import structs

from featsmith.backends.polars.rows import PolarsRows
from featsmith.backends.source import Encoded, Source, source_of
from featsmith.backends.statistics import Rows
from featsmith.errors import FeatsmithError, suggest
from featsmith.fitted.file import Target, Task
from featsmith.formula.nodes import Column, ValueType
from featsmith.learn.target import MOST_CLASSES, describe_target, encode_target, record_target
from featsmith.table import frames
from featsmith.table.convert import convert_frame
from featsmith.table.headers import check_named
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
    group_name: str | None = None
    # Whether the rows may share memory with a table that the caller can change in place.
    borrowed: bool = False

    @property
    def frame(self) -> pl.DataFrame:
        """The rows themselves, for work that needs them in memory."""
        return in_memory(self.rows, [])

    def role_of(self, name: str) -> str | None:
        """Which of "target" and "group" the source column is, if either."""
        target = self.target or self.unread_target
        return "target" if target and name == target.name else "group" if name == self.group_name else None

    def take(self, positions: Any) -> "TrainingTable":
        """Some of the rows, with the same kinds and classes: a side of a split."""
        rows = PolarsRows(self.frame[pl.Series(positions, dtype=pl.UInt32)], self.rows.types)
        return replace(self, rows=rows, borrowed=False)


def is_in_memory(rows: Rows) -> TypeGuard[PolarsRows]:
    return isinstance(rows, PolarsRows) and rows.in_memory


def sample_size(rows: Rows, columns: int) -> int:
    """How many rows of so many columns to ask for: all that are in memory already, or else a bounded number."""
    if is_in_memory(rows):
        return rows.count()
    return min(_MOST_SAMPLED_ROWS, _MOST_SAMPLED_VALUES // max(columns, 1))


def sample_in_order(rows: Rows, ids: Sequence[str], at_most: int, seed: int) -> pl.DataFrame:
    """These columns, under their ids, for up to so many rows in their own order."""
    frame = rows.sample([Column(id) for id in ids], at_most, seed)
    frame.columns = list(ids)
    return frame


def sample_of(rows: Rows, ids: list[str], seed: int, at_most: int | None = None) -> pl.DataFrame:
    """These columns, for a sample of `at_most` rows, or else of `sample_size`. There must be at least one."""
    at_most = sample_size(rows, len(ids)) if at_most is None else at_most
    if not is_in_memory(rows):
        return sample_in_order(rows, ids, at_most, seed)
    # Without a formula for each column, which tells on a wide table.
    frame = in_memory(rows, ids)[ids]
    return frame if frame.height <= at_most else frame.sample(at_most, seed=seed % 2**63)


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
    zone_for: Callable[[str], str | None] = lambda _: None,
    needs_target: bool = True,
    wants_classes: bool = False,
) -> TrainingTable:
    """`y` is the target's values, or the name of its column in `X`. `kinds` and `labels` are as in `infer_fields`.

    A column that the recipe `discards` unread is left as text, so that nothing in it can be refused. Text
    with bare offsets keeps its wall clock, unless `zone_for` names a zone to convert it to.
    """
    source = source_of(X)
    head = frames.to_polars(X) if source is None else source.head(_ROWS_FOR_KINDS)
    target_name = _check_names(head, y, group, time)
    kinds = dict(kinds or {})
    check_named("kinds", (name for name in kinds if name != target_name), head.columns)
    if group is not None:
        kinds[group] = "category"
    if discards is not None:
        labels |= {name for name in head.columns if name != time and discards(name)}
    offered = head[[name for name in head.columns if name != y]] if isinstance(y, str) else head
    fields = infer_fields(offered, remembered(X) | kinds, labels, time=time)
    fields = [
        structs.replace(f, timezone=zone_for(f.name)) if f.bare_offset and head[f.name].dtype == pl.String else f
        for f in fields
    ]
    variables = [Variable(GROUP.id if f.name == group else f"x{index}", f) for index, f in enumerate(fields)]
    clock = next((variable for variable in variables if variable.name == time), None)
    if clock is not None and clock.kind not in ("time", "number", "flag"):
        raise FeatsmithError(
            f"time={time!r} must hold dates or numbers, but holds values such as {head[clock.name][0]!r}."
        )
    types: dict[str, ValueType] = {variable.id: variable.field.value_type for variable in variables}

    target = None
    if y is not None and needs_target:
        types[TARGET.id] = "number"
    if source is not None:
        rows, target = _rows_of(source, variables, types, y, task, wants_classes)
    elif TARGET.id in types:
        values = target_values(head, y)
        target = describe_target(values, task, target_name, wants_classes=wants_classes)
        encoded = encode_target(values, target).alias(TARGET.id)
        rows = PolarsRows(convert_frame(head, variables).hstack([encoded], in_place=True), types)
    else:
        rows = PolarsRows(convert_frame(head, variables), types)
    inputs = tuple(variable for variable in variables if variable.id != GROUP.id)
    unread = record_target(head[y], task) if target is None and isinstance(y, str) else None
    grouping, timing = None if group is None else GROUP, clock.value if clock else None
    return TrainingTable(rows, inputs, target, grouping, timing, unread, group, frames.library_of(X) != "polars")


def _check_names(head: pl.DataFrame, y: Any, group: str | None, time: str | None) -> str | None:
    """Refuse an empty table and unknown or clashing names. Returns the target's name, if it has one."""
    if head.is_empty():
        lacking = "0 sample(s)" if head.width else "0 feature(s)"
        raise FeatsmithError(f"The table has {lacking} (shape={head.shape}) while a minimum of 1 is required.")
    roles = {"target": y if isinstance(y, str) else None, "group": group, "time": time}
    for role, name in roles.items():
        if not isinstance(name, str | None):
            raise FeatsmithError(f"The {role} must be the name of one column, not a {type(name).__name__}.")
        if name is not None and name not in head.columns:
            raise FeatsmithError(f"The {role} {name!r} is not a column of the table. {suggest(name, head.columns)}")
    given = [name for name in roles.values() if name is not None]
    if len(set(given)) < len(given):
        raise FeatsmithError("The target, group and time must be different columns.")
    if isinstance(y, str):
        if head.width == 1:
            raise FeatsmithError(f"The table has no column but the target {y!r}.")
        return y
    columns = getattr(y, "columns", None)
    name = columns[0] if columns is not None and len(columns) == 1 else getattr(y, "name", None)
    if isinstance(name, str) and name in head.columns:
        raise FeatsmithError(
            f"y is named {name!r}, and so is a column of X, which would leak the target. Drop it from X, or pass "
            f"the name: fit(table, {name!r})."
        )
    return name if isinstance(name, str) and name else None


def target_values(frame: pl.DataFrame, y: Any) -> pl.Series:
    """`y` as one column, whether it is a name in `frame` or the values for its rows."""
    if isinstance(y, str):
        if y not in frame.columns:
            raise FeatsmithError(f"The target {y!r} is not a column of the table. {suggest(y, frame.columns)}")
        return frame[y]
    shape = list(getattr(y, "shape", ()))
    if len(shape) == 2 and shape[1] == 1:
        y = frames.to_polars(y).to_series()
    elif len(shape) > 1:
        raise FeatsmithError(f"y has the shape {shape}, but featsmith predicts one column.")
    known = isinstance(y, list | tuple) or frames.library_of(y) in ("polars", "pandas", "pyarrow")
    values = frames.to_series(TARGET.id, y if known else np.asarray(y))
    if len(values) != frame.height:
        raise FeatsmithError(f"X has {frame.height:,} rows and y has {len(values):,}. They pair up by position.")
    return values


def _rows_of(
    source: Source, inputs: list[Variable], types: dict[str, ValueType], y: Any, task: Task | None, wants_classes: bool
) -> tuple[Rows, Target | None]:
    if y is not None and not isinstance(y, str):
        raise FeatsmithError("With a lazy or Spark frame, y must be the name of one of its columns.")
    if y is None or TARGET.id not in types:
        return source.rows(inputs, None, types), None
    target = describe_target(source.distinct(y, MOST_CLASSES + 2), task, y, source.count(), wants_classes)
    return source.rows(inputs, Encoded(TARGET.id, y, partial(encode_target, target=target)), types), target
