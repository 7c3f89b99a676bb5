"""The column to predict, as numbers: its value, or its class's position."""

from typing import cast, get_args

import polars as pl

from featsmith.errors import FeatsmithError
from featsmith.fitted.file import Target, Task
from featsmith.table.convert import convert
from featsmith.table.infer import infer_fields
from featsmith.table.schema import Field

# Whole numbers with no more distinct values than this are classes, unless `task` says otherwise.
MOST_NUMERIC_CLASSES = 10
MOST_CLASSES = 1_000


def check_task(task: Task | None) -> None:
    if task is not None and task not in get_args(Task):
        raise FeatsmithError(f"task must be 'binary', 'multiclass' or 'regression', not {task!r}.")


def describe_target(
    values: pl.Series, task: Task | None, name: str | None, rows: int | None = None, wants_classes: bool = False
) -> Target:
    """Decide the task and list the classes. `values` may be just the distinct values of so many `rows`.

    With `wants_classes`, whole numbers that repeat are classes even if there are many of them.
    """
    most = MOST_CLASSES if wants_classes else MOST_NUMERIC_CLASSES
    check_task(task)
    label = f"The target {name!r}" if name else "The target"
    if values.dtype.is_temporal() or values.dtype.is_nested():
        raise FeatsmithError(f"{label} holds values of type {values.dtype}. Predict a number or a class.")
    as_number = Field(name or "target", "number")
    if task == "regression":
        values = convert(values, as_number)
    known = _labels(values).drop_nulls()
    # Finding the distinct values of a long continuous column is slow, and its first rows settle the matter.
    distinct = known.head(5_000).unique()
    if not (known.dtype.is_numeric() and task in (None, "regression") and len(distinct) > most):
        distinct = distinct.sort() if _has_no_others(known, distinct) else known.unique().sort()
    if len(distinct) < 2:
        found = f"only one value, {distinct[0]!r} (one class)" if len(distinct) else "no values"
        raise FeatsmithError(f"{label} has {found}, so there is nothing to learn. Choose a column that varies.")
    if task is None and len(distinct) > 2:
        if distinct.dtype.is_numeric():
            many = len(distinct) > most or 2 * len(distinct) > (rows or len(known))
            task = "regression" if many or (distinct != distinct.round()).any() else None
        elif len(distinct) > most and infer_fields(distinct.to_frame())[0].kind == "number":
            task = "regression"
    if task == "regression":
        return Target("regression", name)
    if task == "binary" and len(distinct) > 2:
        raise FeatsmithError(f"{label} has {len(distinct)} classes, but task is 'binary'. Use task='multiclass'.")
    if len(distinct) > MOST_CLASSES:
        raise FeatsmithError(
            f"{label} has {len(distinct):,} classes, and the limit is {MOST_CLASSES:,}. For a number, pass "
            "task='regression'."
        )
    return Target("binary" if len(distinct) == 2 else "multiclass", name, tuple(distinct.to_list()))


def record_target(values: pl.Series, task: Task | None) -> Target:
    """The target of a recipe that never reads it, and so has no reason to refuse it."""
    check_task(task)
    try:
        return describe_target(values, task, values.name)
    except FeatsmithError:
        by_type = values.dtype.is_numeric() or values.dtype.is_temporal()
        return Target("regression" if by_type else "multiclass", values.name)


def encode_target(values: pl.Series, target: Target) -> pl.Series:
    """Float64, with null where the target is missing or is a class that `target` does not list."""
    if target.task == "regression":
        return convert(values, Field(target.name or "target", "number"))
    labels, classes = _labels(values), pl.Series(target.classes)
    if pl.String in (labels.dtype, classes.dtype):
        levels = pl.Enum(_as_levels(classes))
        text = labels if labels.dtype == pl.String else _as_levels(labels)
        return text.cast(levels, strict=False).to_physical().cast(pl.Float64)
    if labels.dtype != classes.dtype:
        common = pl.Float64 if labels.dtype.is_float() or classes.dtype.is_float() else pl.Int64
        labels, classes = labels.cast(common), classes.cast(common)
    if _has_no_others(labels, classes):
        first = float(classes[0])
        return labels.cast(pl.Float64) - first if first else labels.cast(pl.Float64)
    return labels.replace_strict(classes, range(len(classes)), default=None, return_dtype=pl.Float64)


def decode_target(encoded: pl.Series, target: Target) -> pl.Series:
    """The labels that encoded values stand for."""
    classes = pl.Series(target.classes)
    if target.task == "regression":
        labels = encoded
    elif classes.dtype.is_integer() and target.classes == tuple(range(len(classes))):
        labels = encoded.cast(classes.dtype)
    else:
        labels = classes.gather(encoded.cast(pl.UInt32))
    return labels.alias(target.name or "target")


def _has_no_others(values: pl.Series, distinct: pl.Series) -> bool:
    """A quick proof that `values` has nothing but `distinct`: they are all the whole numbers of its range."""
    if distinct.is_empty() or not (values.dtype.is_integer() or values.dtype == pl.Boolean):
        return False
    low, high = (int(cast("int", end)) for end in (distinct.min(), distinct.max()))
    return high - low + 1 == len(distinct) and abs(low) < 2**52 and (values.min(), values.max()) == (low, high)


def _labels(values: pl.Series) -> pl.Series:
    if values.dtype.is_float() or values.dtype.is_decimal():
        return convert(values, Field(values.name, "number"))
    if values.dtype.is_integer() or values.dtype == pl.Boolean:
        return values
    return _as_levels(values)


def _as_levels(values: pl.Series) -> pl.Series:
    return convert(values, Field(values.name, "category")).cast(pl.String)
