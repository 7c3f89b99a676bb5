"""One formula's value for some rows that are held in memory."""

from collections import defaultdict
from threading import Lock
from typing import Any

import numpy as np
import polars as pl

from featsmith.backends.kernels import build_kernel
from featsmith.backends.polars import tables
from featsmith.backends.polars.operations import OPERATIONS, UFUNCS, apply, odd_extension, watching_for_infinities
from featsmith.backends.polars.values import Coded, Value, coded, column_of_numbers, is_numeric, kept, numbers, series
from featsmith.backends.statistics import Floats
from featsmith.formula.nodes import Call, Column, Constant, Formula
from featsmith.table.workers import LARGE

_TABLES: dict[str, Any] = {
    "lookup": tables.Lookup, "is_in": tables.IsIn, "bucket": tables.Bucket, "interpolate": tables.Interpolate,
}  # fmt: skip


class Cell:
    """Where an id's value goes. Those who share a cell share the work of computing it, and of coding it."""

    __slots__ = ("coded", "complete", "value")

    def __init__(self, value: Value | None = None) -> None:
        self.value: Any = value
        self.coded: Coded | None = None
        # Set where an array is known to hold no NaN.
        self.complete = False


class Evaluator:
    """`prepared` holds tables and kernels by the identity of their node, and may serve other rows too."""

    def __init__(self, cells: dict[str, Cell], rows: int, prepared: dict[int, Any] | None = None) -> None:
        self.cells = cells
        self.rows = rows
        self.prepared = prepared
        self._positions: dict[tuple[Any, ...], Any] = {}
        self._locks: dict[str, Lock] = defaultdict(Lock)

    def value(self, formula: Formula) -> Any:
        """The value of a formula whose columns have been computed."""
        if type(formula) is Column:
            return self.cells[formula.id].value
        with watching_for_infinities():
            return self.watched(formula)

    def watched(self, formula: Formula) -> Any:
        """As `value`, for a caller that is already `watching_for_infinities`."""
        return self._evaluate(formula, _repeated(formula) if self.rows >= LARGE else {})

    def fill(self, formula: Formula, out: Floats) -> None:
        """As `watched`, into an array."""
        if type(formula) is Call and formula.op in UFUNCS:
            found = self._arithmetic(formula, _repeated(formula), out)
        else:
            found = numbers(self.watched(formula))
        if found is not out:
            out[:] = found

    def coded(self, formula: Formula, shared: dict[int, Any] | None = None) -> Coded:
        if type(formula) is not Column:
            return coded(self.value(formula) if shared is None else self._evaluate(formula, shared), self.rows)
        cell = self.cells[formula.id]
        if cell.coded is None:
            with self._locks[formula.id]:
                cell.coded = cell.coded or coded(cell.value, self.rows)
        return cell.coded

    def _evaluate(self, node: Any, shared: dict[int, Any]) -> Any:
        """`shared` has an entry for each node that occurs more than once: its value, once that is known."""
        kind = type(node)
        if kind is Column:
            return self.cells[node.id].value
        if kind is Constant:
            if isinstance(node.value, str):
                return Coded(np.zeros(self.rows, np.uint8), pl.Series([node.value]))
            return np.nan if node.value is None else float(node.value)
        compute = self._arithmetic if node.op in UFUNCS else self._other
        if not shared or id(node) not in shared:
            return compute(node, shared)
        if shared[id(node)] is None:
            shared[id(node)] = kept(compute(node, shared))
        return shared[id(node)]

    def _arithmetic(self, node: Call, shared: dict[int, Any], out: Floats | None = None) -> Any:
        if node.op == "multiply" and (odd := _odd_extension_of(node)) is not None:
            return odd_extension(UFUNCS[odd.op], self._evaluate(node.args[0].args[0], shared), out)  # type: ignore[union-attr]
        return apply(UFUNCS[node.op], *[numbers(self._evaluate(argument, shared)) for argument in node.args], out=out)

    def _other(self, node: Call, shared: dict[int, Any]) -> Any:
        op, first = node.op, node.args[0]
        if op == "lookup":
            return self._prepare(node)(*[self.coded(argument, shared) for argument in node.args])
        args = [self._evaluate(argument, shared) for argument in node.args]
        if op in OPERATIONS:
            if op == "coalesce" and type(first) is Column and not is_numeric(args[0]):
                args[0] = self.cells[first.id].coded or args[0]
            return OPERATIONS[op](*args, **node.params)
        prepared = self._prepare(node)
        if op == "is_in":
            if is_numeric(args[0]):
                return prepared(args[0])
            return prepared(self.coded(first) if type(first) is Column else coded(args[0], self.rows))
        if op == "interpolate":
            return prepared(column_of_numbers(args[0], self.rows))
        if op == "bucket":
            # Buckets of one column with the same edges, such as a spline's coefficients, search once.
            if type(first) is not Column:
                return prepared(prepared.positions(column_of_numbers(args[0], self.rows)))
            if (key := (first.id, *prepared.cuts)) not in self._positions:
                self._positions[key] = prepared.positions(column_of_numbers(args[0], self.rows))
            return prepared(self._positions[key])
        result = prepared.batch(*[series(a, self.rows, pl.Float64() if is_numeric(a) else None) for a in args])
        return result.struct.unnest().get_columns() if result.dtype == pl.Struct else result

    def _prepare(self, node: Call) -> Any:
        if self.prepared is not None and id(node) in self.prepared:
            return self.prepared[id(node)]
        prepared = _TABLES[node.op](**node.params) if node.op in _TABLES else build_kernel(node)
        if self.prepared is not None:
            self.prepared[id(node)] = prepared
        return prepared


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
