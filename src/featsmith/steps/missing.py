"""Filling, flagging and dropping missing values."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Literal

import numpy as np
import polars as pl

from featsmith.backends.statistics import Grouping, Groups, Statistic
from featsmith.errors import FeatsmithError
from featsmith.formula.functions import coalesce, is_missing, lookup
from featsmith.formula.nodes import Operand, Scalar
from featsmith.learn.changes import Feature, Remove
from featsmith.learn.context import FitContext
from featsmith.learn.step import ReplacingStep, Step
from featsmith.steps import checks
from featsmith.steps.keys import KEYS, Key, as_level, level_counts, named_key
from featsmith.table.schema import CATEGORICAL, NUMERIC, Variable


class Impute(ReplacingStep):
    """Fill the gaps with a value learnt from the training rows.

    `strategy` is "auto" (the median for numbers, the mode for flags and categories), "mean", "median", "mode" (the
    lowest of a tie) or "constant", which giving `value` implies. `by` names one or more columns, within whose groups
    the value is learnt; a group that is unseen or has no values gets the overall one.

    The constant, unless `value` is given, is 0 for numbers and "missing" for categories. It also fills a column that
    had no values at all, which SimpleImputer would drop.

    >>> fs.Impute().fit_transform(pl.DataFrame({"x": [1, 2, 9, None], "c": ["a", None, "b", "b"]})).rows()
    [(1.0, 'a'), (2.0, 'b'), (9.0, 'b'), (2.0, 'b')]
    """

    _: KW_ONLY
    strategy: Literal["auto", "mean", "median", "mode", "constant"] = "auto"
    value: float | str | None = None
    by: str | list[str] | None = None

    accepts, suits, suffix = KEYS, (*NUMERIC, *CATEGORICAL), "imputed"

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        strategy = "constant" if self.strategy == "auto" and self.value is not None else self.strategy
        if self.value is not None and strategy != "constant":
            raise FeatsmithError(f"value={self.value!r} goes with strategy='constant', not {strategy!r}.")
        columns = self._fillable(columns)
        by = named_key(self.by, context)
        fills: dict[str, Operand] = {}
        if strategy != "constant":
            averaged = NUMERIC if strategy in ("mean", "median") else ("number",) if strategy == "auto" else ()
            statistic: Statistic = "mean" if strategy == "mean" else "median"
            fills |= _averages([c for c in columns if c.kind in averaged], statistic, by, context)
            fills |= _modes([c for c in columns if c.kind not in averaged], by, context)
        for column in columns:
            fill = fills[column.id] if column.id in fills else self._constant(column)
            levels = column.field.levels
            if levels is not None and isinstance(fill, str) and fill not in levels:
                levels = (fill, *levels)
            yield Feature(
                column.name,
                coalesce(column.value, fill),
                replaces=column,
                levels=levels,
                period=column.field.period,
                kind=column.kind if _keeps_kind(column, strategy, fill) else None,
            )

    def _fillable(self, columns: list[Variable]) -> list[Variable]:
        """An average suits numbers only, and a word categories only. Other columns are passed over unless named."""
        named = set(self.named_columns())
        if self.strategy in ("mean", "median"):
            for column in columns:
                if column.kind not in NUMERIC and column.name in named:
                    raise FeatsmithError(
                        f"Column {column.name!r} is of kind {column.kind} and has no {self.strategy}. Use "
                        "strategy='mode'."
                    )
            return [column for column in columns if column.kind in NUMERIC]
        if isinstance(self.value, str):
            return [column for column in columns if column.kind not in NUMERIC or column.name in named]
        return columns

    def _constant(self, column: Variable) -> Scalar:
        if self.value is None:
            return 0.0 if column.kind in NUMERIC else "missing"
        if column.kind == "flag" and self.value not in (0, 1):
            # As given: a flag that is filled with -1 becomes a number.
            return checks.number(f"The value for {column.name!r}", self.value)
        if (level := as_level(self.value, column)) is None:
            raise FeatsmithError(f"value={self.value!r} is itself a missing value. Give a number or a word.")
        return level


def _keeps_kind(column: Variable, strategy: str, fill: Operand) -> bool:
    """A flag stays one unless it is filled with a fraction, or with another number."""
    if column.kind == "flag":
        return strategy in ("auto", "mode") or (isinstance(fill, float) and fill in (0, 1))
    return column.kind in ("text", "address")


def _averages(columns: list[Variable], statistic: Statistic, by: Key, context: FitContext) -> dict[str, Operand]:
    values = [column.value for column in columns]
    overall = np.nan_to_num(context.rows.summarise(values, statistic)[0]).tolist()
    if not (by and columns):
        return {column.id: fill for column, fill in zip(columns, overall, strict=True)}
    key = [column.value for column in by]
    (groups,) = context.rows.grouped([Grouping(key, [(statistic, value) for value in values])])
    return {
        column.id: lookup(key, groups.keys, own.fill_null(fill), fill)
        for column, own, fill in zip(columns, groups.statistics, overall, strict=True)
    }


def _modes(columns: list[Variable], by: Key, context: FitContext) -> dict[str, Operand]:
    overall: dict[str, Scalar] = {}
    for column, counts in zip(columns, level_counts([[column] for column in columns], context), strict=True):
        known = len(counts.keys[0]) - counts.keys[0].null_count()
        if known:
            overall[column.id] = counts.keys[0][int(counts.statistics[0].to_numpy()[:known].argmax())]
    fills: dict[str, Operand] = dict(overall)
    grouped = [column for column in columns if by and column.id in overall and column not in by]
    for column, counts in zip(grouped, level_counts([[*by, column] for column in grouped], context), strict=True):
        *keys, modes = _commonest_per_group(counts)
        fill = lookup([key.value for key in by], keys, modes, overall[column.id])
        fills[column.id] = fill.equal(1) if column.kind == "flag" else fill
    return fills


def _commonest_per_group(counts: Groups) -> list[pl.Series]:
    """The groups are all keys but the last, which holds the values."""
    table = pl.DataFrame({str(index): key for index, key in enumerate(counts.keys)})
    *groups, value = table.columns
    ranked = table[np.argsort(-counts.statistics[0].to_numpy(), kind="stable")]
    return ranked.drop_nulls(value).unique(groups, keep="first", maintain_order=True).get_columns()


class FlagMissing(Step):
    """Add `x_missing`, which is 1 where `x` is missing: for columns that are named, or that have gaps at fit.

    >>> fs.FlagMissing().fit_transform(pl.DataFrame({"x": [1, None], "y": [3, 4]})).columns
    ['x', 'y', 'x_missing']
    """

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        named = set(self.named_columns())
        for column, share in zip(columns, _missing_shares(columns, context), strict=True):
            if share > 0 or column.name in named:
                yield Feature(f"{column.name}_missing", is_missing(column.value))


class DropSparse(Step):
    """Drop the columns in which more than the share `threshold` of the training rows is missing.

    >>> fs.DropSparse().fit_transform(pl.DataFrame({"x": [1, None, None], "y": [3, 4, None]})).columns
    ['y']
    """

    _: KW_ONLY
    threshold: float = 0.5

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Remove]:
        threshold = checks.number("threshold", self.threshold, 0, 1)
        for column, share in zip(columns, _missing_shares(columns, context), strict=True):
            if share > threshold:
                yield Remove(column)


def _missing_shares(columns: list[Variable], context: FitContext) -> list[float]:
    rows, known = context.rows.summarise([column.value for column in columns], "rows", "count")
    return list((rows - known) / rows)
