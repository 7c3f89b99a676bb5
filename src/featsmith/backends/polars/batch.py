"""Formulas run on whole columns that are held in memory. Every frame, eager or lazy, is computed through this."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from threading import Lock
from typing import Any, cast

import numpy as np
import polars as pl

from featsmith.backends.kernels import build_kernel
from featsmith.backends.polars import tables
from featsmith.backends.polars.operations import (
    OPERATIONS,
    UFUNCS,
    apply,
    odd_extension,
    watching_for_infinities,
    weighted_sums,
)
from featsmith.backends.polars.values import (
    DTYPES,
    Coded,
    Value,
    coded,
    column_of_numbers,
    is_numeric,
    kept,
    numbers,
    series,
)
from featsmith.backends.polars.workers import LONG, each
from featsmith.backends.program import Assignment
from featsmith.formula.nodes import Call, Column, Constant, Formula, ValueType, column_ids
from featsmith.table.convert import dtype_of
from featsmith.table.schema import Variable

_TABLES: dict[str, Any] = {
    "lookup": tables.Lookup, "is_in": tables.IsIn, "bucket": tables.Bucket, "interpolate": tables.Interpolate,
}  # fmt: skip


class Cell:
    """Where an id's value goes. Batches that share a cell share the work of computing and of coding it."""

    __slots__ = ("coded", "value")

    def __init__(self, value: Value | None = None) -> None:
        self.value = value
        self.coded: Coded | None = None


def cells_of(frame: pl.DataFrame) -> dict[str, Cell]:
    return dict(zip(frame.columns, map(Cell, frame.get_columns()), strict=True))


class Batch:
    """`prepared` holds tables and kernels by the identity of their node, and may serve later batches too."""

    def __init__(self, cells: dict[str, Cell], rows: int, prepared: dict[int, Any] | None = None) -> None:
        self.cells = cells
        self.rows = rows
        self._prepared = prepared
        self._positions: dict[tuple[Any, ...], Any] = {}
        self._locks: dict[Any, Lock] = {}

    def compute(self, assignments: Sequence[Assignment], threads: bool = True) -> None:
        """Fill the cells of these assignments, which come after those that they read."""
        due = [assignment for assignment in assignments if self.cells[assignment.id].value is None]
        for stage in _stages(due) if self.rows >= LONG or any(map(_is_weighted_sum, due)) else [due]:
            stage = self._after_weighted_sums(stage)
            if threads and self.rows >= LONG:
                keys = dict.fromkeys(id for assignment in stage for id in _keys_of(assignment.formula))
                each(
                    lambda id: self.coded(Column(id)), [id for id in keys if not is_numeric(self._read(id))], self.rows
                )
                each(lambda assignment: self._assign([assignment]), stage, self.rows)
            else:
                self._assign(stage)

    def value(self, formula: Formula) -> Value:
        """The value of a formula whose columns have been computed."""
        if type(formula) is Column:
            return self._read(formula.id)
        with watching_for_infinities():
            return self._whole(formula)

    def columns(self, ids: Sequence[str], types: Mapping[str, ValueType]) -> list[pl.Series]:
        """These ids as series. Coded strings become an Enum, which is cheap to make and to code again."""

        def column(id: str) -> pl.Series:
            value = self._read(id)
            as_enum = isinstance(value, Coded) and types[id] == "string" and not is_numeric(value)
            return series(value, self.rows, cast("Coded", value).enum if as_enum else DTYPES.get(types[id]), id)

        return each(column, ids, self.rows)

    def features(self, outputs: Sequence[Variable]) -> pl.DataFrame:
        """The outputs, under their names."""

        def feature(output: Variable) -> pl.Series:
            field = output.field
            dtype = None if field.kind == "time" else dtype_of(field)
            return series(self._read(output.id), self.rows, dtype, field.name)

        return pl.DataFrame(each(feature, outputs, self.rows)) if outputs else pl.DataFrame(height=self.rows)

    def coded(self, formula: Formula, shared: dict[int, Any] | None = None) -> Coded:
        if type(formula) is not Column:
            return coded(self.value(formula) if shared is None else self._evaluate(formula, shared), self.rows)
        cell = self.cells[formula.id]
        with self._lock(formula.id):
            if cell.coded is None:
                cell.coded = coded(self._read(formula.id), self.rows)
        return cell.coded

    def _read(self, id: str) -> Value:
        value = self.cells[id].value
        assert value is not None
        return value

    def _lock(self, key: Any) -> AbstractContextManager[Any]:
        return self._locks.setdefault(key, Lock()) if self.rows >= LONG else nullcontext()

    def _assign(self, assignments: Iterable[Assignment]) -> None:
        with watching_for_infinities():
            for assignment in assignments:
                self.cells[assignment.id].value = kept(self._whole(assignment.formula))

    def _after_weighted_sums(self, stage: list[Assignment]) -> list[Assignment]:
        """Compute the sums of the same columns, such as principal components, together. Returns what is left."""
        siblings: dict[tuple[str, ...], list[tuple[str, Call]]] = {}
        for assignment in filter(_is_weighted_sum, stage):
            node: Any = assignment.formula
            siblings.setdefault(tuple(argument.id for argument in node.args), []).append((assignment.id, node))
        for ids, nodes in siblings.items():
            columns = [column_of_numbers(self._read(id), self.rows) for id in ids]
            weights, offsets = (np.array([n.params[name] for _, n in nodes], float) for name in ("weights", "offset"))
            for (id, _), total in zip(nodes, weighted_sums(columns, weights, offsets), strict=True):
                self.cells[id].value = kept(total)
        return [assignment for assignment in stage if self.cells[assignment.id].value is None] if siblings else stage

    def _whole(self, formula: Formula) -> Value:
        return self._evaluate(formula, _repeated(formula) if self.rows >= LONG else {})

    def _evaluate(self, node: Any, shared: dict[int, Any]) -> Any:
        """`shared` has an entry for each node that occurs more than once: its value, once that is known."""
        kind = type(node)
        if kind is Column:
            return self.cells[node.id].value
        if kind is Constant:
            if isinstance(node.value, str):
                return Coded(np.zeros(self.rows, np.uint8), pl.Series([node.value]))
            return np.nan if node.value is None else float(node.value)
        if not shared or id(node) not in shared:
            return self._call(node, shared)
        if shared[id(node)] is None:
            shared[id(node)] = kept(self._call(node, shared))
        return shared[id(node)]

    def _call(self, node: Call, shared: dict[int, Any]) -> Any:
        op, evaluate = node.op, self._evaluate
        if op in UFUNCS:
            if op == "multiply" and (odd := _odd_extension_of(node)) is not None:
                return odd_extension(UFUNCS[odd.op], evaluate(odd.args[0].args[0], shared))
            return apply(UFUNCS[op], *[numbers(evaluate(argument, shared)) for argument in node.args])
        if op in OPERATIONS:
            args = [evaluate(argument, shared) for argument in node.args]
            if op == "coalesce" and type(first := node.args[0]) is Column and not is_numeric(args[0]):
                args[0] = self.cells[first.id].coded or args[0]
            return OPERATIONS[op](*args, **node.params)
        prepared = self._prepare(node)
        if op == "lookup":
            return prepared(*[self.coded(argument, shared) for argument in node.args])
        if op == "bucket":
            return prepared(self._bucket_positions(node.args[0], prepared, shared))
        args = [evaluate(argument, shared) for argument in node.args]
        if op == "is_in":
            as_codes = isinstance(args[0], pl.Series) and not is_numeric(args[0])
            if as_codes and type(node.args[0]) is Column:
                return prepared(self.coded(node.args[0]))
            return prepared(coded(args[0], self.rows) if as_codes else args[0])
        if op == "interpolate":
            return prepared(column_of_numbers(args[0], self.rows))
        result = prepared.batch(*[series(a, self.rows, pl.Float64() if is_numeric(a) else None) for a in args])
        return result.struct.unnest().get_columns() if result.dtype == pl.Struct else result

    def _prepare(self, node: Call) -> Any:
        if self._prepared is not None and id(node) in self._prepared:
            return self._prepared[id(node)]
        prepared = _TABLES[node.op](**node.params) if node.op in _TABLES else build_kernel(node)
        if self._prepared is not None:
            self._prepared[id(node)] = prepared
        return prepared

    def _bucket_positions(self, argument: Formula, bucket: tables.Bucket, shared: dict[int, Any]) -> Any:
        """Buckets of one column with the same edges, such as a spline's coefficients, search once."""
        if type(argument) is not Column:
            return bucket.positions(column_of_numbers(self._evaluate(argument, shared), self.rows))
        key = (argument.id, *bucket.cuts)
        with self._lock(key):
            if key not in self._positions:
                self._positions[key] = bucket.positions(column_of_numbers(self._read(argument.id), self.rows))
        return self._positions[key]


def _stages(assignments: Sequence[Assignment]) -> list[list[Assignment]]:
    """Groups whose members read only from earlier groups."""
    stages: list[list[Assignment]] = []
    ready_at: dict[str, int] = {}
    for assignment in assignments:
        stage = max((ready_at.get(id, 0) for id in column_ids(assignment.formula)), default=0)
        if stage == len(stages):
            stages.append([])
        stages[stage].append(assignment)
        ready_at[assignment.id] = stage + 1
    return stages


def _is_weighted_sum(assignment: Assignment) -> bool:
    node = assignment.formula
    return type(node) is Call and node.op == "weighted_sum" and all(type(a) is Column for a in node.args)


def _keys_of(node: Formula) -> list[str]:
    """The columns that a formula's outermost operation needs as codes."""
    if type(node) is Call and node.op in ("lookup", "is_in"):
        return [argument.id for argument in node.args if type(argument) is Column]
    return []


def _repeated(formula: Formula) -> dict[int, Any]:
    seen: set[int] = set()
    repeated: dict[int, Any] = {}
    pending = [formula]
    while pending:
        if type(node := pending.pop()) is Call:
            if id(node) in seen:
                repeated[id(node)] = None
            else:
                seen.add(id(node))
                pending += node.args
    return repeated


def _odd_extension_of(product: Any) -> Any:
    """In sign(x) × log1p(abs(x)), or the same with expm1, the second factor."""
    sign, factor = product.args
    if type(sign) is Call and sign.op == "sign" and type(factor) is Call and factor.op in ("log1p", "expm1"):
        inner, (x,) = factor.args[0], sign.args
        if type(inner) is Call and inner.op == "abs" and type(x) is type(inner.args[0]) is Column:
            return factor if x.id == inner.args[0].id else None
    return None
