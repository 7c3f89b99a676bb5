"""Assignments compiled to stages of Polars expressions, each stage one `with_columns`."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from featsmith.backends.kernels import build_kernel
from featsmith.backends.polars import tables
from featsmith.backends.polars.operations import EXPRESSIONS, MAY_BE_NON_FINITE, PASS_ON_NON_FINITE
from featsmith.backends.program import Assignment
from featsmith.formula.nodes import Call, Column, Constant, Formula, ValueType, plain
from featsmith.formula.operations import OPERATIONS
from featsmith.formula.types import result_type, type_of
from featsmith.table.convert import Frame

_DTYPES: dict[str, pl.DataType] = {"number": pl.Float64(), "flag": pl.Int8(), "string": pl.String()}
_LOGICAL = ("and", "or", "not")


class _Value(NamedTuple):
    expr: pl.Expr
    type: ValueType
    # The first stage in which the expression can run.
    stage: int
    finite: bool = True
    # A flag that is held as Boolean rather than Int8.
    boolean: bool = False


class _Stage(NamedTuple):
    exprs: list[pl.Expr]
    unchecked: list[str]


class Plan:
    """Adds each assignment to a frame as a column named by its id. `types` describes the frame's columns."""

    def __init__(self, assignments: Sequence[Assignment], types: Mapping[str, ValueType]) -> None:
        self._types = types
        self._stages: list[_Stage] = []
        self._assigned: dict[str, _Value] = {}
        self._temporaries: list[str] = []
        self._positions: dict[tuple[str, ...], list[tuple[list[pl.Series], _Value]]] = {}
        for assignment in assignments:
            self._assigned[assignment.id] = self._store(self._compile(assignment.formula), assignment.id)

    def run(self, frame: Frame) -> Frame:
        for stage in self._stages:
            frame = frame.with_columns(stage.exprs)
            unchecked = stage.unchecked
            if unchecked and isinstance(frame, pl.DataFrame):
                # A sum is much cheaper than a copy, and is finite only if every value is.
                totals = frame.select(pl.col(unchecked).sum()).row(0)
                unchecked = [name for name, total in zip(unchecked, totals, strict=True) if total - total != 0]
            if unchecked:
                frame = frame.with_columns(pl.when(pl.col(unchecked).is_finite()).then(pl.col(unchecked)))
        return frame.drop(self._temporaries) if self._temporaries else frame

    def _store(self, value: _Value, name: str | None = None) -> _Value:
        """Give a value a column of its own, in which it is finite or null."""
        if name is None:
            name = f"~{len(self._temporaries)}"
            self._temporaries.append(name)
        while len(self._stages) <= value.stage:
            self._stages.append(_Stage([], []))
        stage = self._stages[value.stage]
        stage.exprs.append((value.expr.cast(pl.Int8) if value.boolean else value.expr).alias(name))
        if not value.finite:
            stage.unchecked.append(name)
        return _Value(pl.col(name), value.type, value.stage + 1)

    def _compile(self, node: Formula) -> _Value:
        if isinstance(node, Column):
            return self._assigned.get(node.id) or _Value(pl.col(node.id), self._types[node.id], 0)
        if isinstance(node, Constant):
            value_type = type_of(node, {})
            return _Value(pl.lit(node.value, _DTYPES[value_type]), value_type, 0)
        args = [self._compile(argument) for argument in node.args]
        gives = result_type(node, [argument.type for argument in args])
        if node.op not in PASS_ON_NON_FINITE:
            # A quotient passes on what its numerator holds.
            args = [a if a.finite or (node.op, i) == ("divide", 0) else self._store(a) for i, a in enumerate(args)]
        if node.op == "lookup":
            found = self._position(args, node.params["keys"])
            values = tables.results(node.params["values"], gives, node.params["default"])
            return _Value(tables.gather(values, found.expr), gives, found.stage)
        stage = max(argument.stage for argument in args)
        if OPERATIONS[node.op].kernel:
            return _Value(_kernel(node, [_key(argument) for argument in args], gives), gives, stage)
        if node.op == "bucket":
            values = tables.results(node.params["values"], gives, None)
            found_value = tables.bucket(_key(args[0]), node.params["edges"], values, node.params["closed"])
            return _Value(found_value, gives, stage)
        if node.op == "is_in":
            return _Value(_is_in(args[0], plain(node.params["values"])), gives, stage, boolean=True)
        expr = EXPRESSIONS[node.op](*_arguments(node, args, gives), **node.params)
        return _Value(expr, gives, stage, node.op not in MAY_BE_NON_FINITE, OPERATIONS[node.op].gives == "flag")

    def _position(self, args: list[_Value], keys: Sequence[Any]) -> _Value:
        """Look-ups with the same arguments and keys, such as a group's mean and spread, search once."""
        columns = [tables.as_series(column, a.type) for column, a in zip(keys, args, strict=True)]
        known = self._positions.setdefault(tuple(str(argument.expr) for argument in args), [])
        if all(argument.expr.meta.is_column() for argument in args):
            for earlier, found in known:
                if all(a.equals(b) for a, b in zip(earlier, columns, strict=True)):
                    return found
        expr = tables.position([_key(argument) for argument in args], columns)
        found = self._store(_Value(expr, "number", max(argument.stage for argument in args)))
        known.append((columns, found))
        return found


def _key(value: _Value) -> pl.Expr:
    return value.expr.cast(pl.Float64) if value.type == "flag" else value.expr


def _arguments(node: Call, args: list[_Value], gives: ValueType) -> list[pl.Expr]:
    """Each argument in the form that the operation's expression expects."""
    exprs = []
    for index, (argument, source) in enumerate(zip(args, node.args, strict=True)):
        if node.op in _LOGICAL or (node.op, index) == ("where", 0):
            exprs.append(argument.expr if argument.boolean else argument.expr != 0)
        elif isinstance(source, Constant) and source.value is None and "alike" in OPERATIONS[node.op].takes:
            exprs.append(pl.lit(None, _DTYPES.get(gives) if OPERATIONS[node.op].gives == "alike" else None))
        elif argument.type == "string" and node.op != "is_missing":
            exprs.append(argument.expr.cast(pl.String))
        elif gives == "flag" and OPERATIONS[node.op].gives == "alike":
            exprs.append(argument.expr.cast(pl.Int8))
        else:
            exprs.append(_key(argument))
    return exprs


def _is_in(value: _Value, values: list[Any]) -> pl.Expr:
    listed = tables.as_series([item for item in values if item is not None], value.type)
    key = value.expr.cast(pl.String) if value.type == "string" else _key(value)
    found = key == listed[0] if len(listed) == 1 else key.is_in(listed.implode())
    return found.fill_null(None in values)


def _kernel(node: Call, args: list[pl.Expr], gives: ValueType) -> pl.Expr:
    kernel, width = build_kernel(node), OPERATIONS[node.op].width
    dtype = pl.Struct({str(index): pl.Float64 for index in range(width(node.params))}) if width else _DTYPES[gives]
    return pl.map_batches(args, lambda columns: kernel.batch(*columns), dtype, is_elementwise=True)
