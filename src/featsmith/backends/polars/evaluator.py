"""One formula's value for some rows that are held in memory."""

from collections import defaultdict
from collections.abc import Callable
from threading import Lock
from typing import Any

import numpy as np
import polars as pl

from featsmith.backends.kernels import Kernel, build_kernel
from featsmith.backends.kernels.batches import seldom_repeat
from featsmith.backends.polars import tables
from featsmith.backends.polars.operations import OPERATIONS, UFUNCS, apply, odd_extension, watching_for_infinities
from featsmith.backends.polars.times import Calendar
from featsmith.backends.polars.values import (
    Coded,
    Value,
    coded,
    column_of_numbers,
    gathered,
    is_numeric,
    kept,
    numbers,
    series,
    with_gap,
)
from featsmith.backends.statistics import Floats
from featsmith.formula.nodes import Call, Column, Constant, Formula
from featsmith.table.convert import FEW
from featsmith.table.workers import LARGE, take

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
        self._derived: dict[tuple[str, Any], Any] = {}
        self._locks: dict[Any, Lock] = defaultdict(Lock)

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
        if op == "date_part":
            return self._shared(first, Calendar, args[0]).part(**node.params)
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
            return prepared(self._shared(first, prepared.positions, args[0], self.rows, key=prepared.cuts))
        if len(args) == 1 and not is_numeric(args[0]) and (strings := self._repeating(first, args[0])) is not None:
            return _for_each_level(prepared, strings)
        return _unnested(prepared.batch(*[series(a, self.rows, pl.Float64() if is_numeric(a) else None) for a in args]))

    def _shared(self, source: Formula, derive: Callable[..., Any], *args: Any, key: Any = None) -> Any:
        """What several operations derive from one column is worked out once."""
        if type(source) is not Column:
            return derive(*args)
        if (entry := (source.id, key or derive)) not in self._derived:
            with self._locks[entry]:
                if entry not in self._derived:
                    self._derived[entry] = derive(*args)
        return self._derived[entry]

    def _repeating(self, source: Formula, value: Any) -> Coded | None:
        """Strings as codes, if that leaves a kernel less to do."""
        is_column = type(source) is Column
        known = (self.cells[source.id].coded if is_column else None) or value  # type: ignore[union-attr]
        if isinstance(known, pl.Series):
            if self.rows <= FEW or (known.dtype == pl.String and self._shared(source, seldom_repeat, known)):
                return None
            known = self.coded(source) if is_column else coded(known, self.rows)
        return known if len(known.levels) < self.rows else None

    def _prepare(self, node: Call) -> Any:
        if self.prepared is not None and id(node) in self.prepared:
            return self.prepared[id(node)]
        prepared = _TABLES[node.op](**node.params) if node.op in _TABLES else build_kernel(node)
        if self.prepared is not None:
            self.prepared[id(node)] = prepared
        return prepared


def _unnested(result: pl.Series) -> Value:
    return result.struct.unnest().get_columns() if result.dtype == pl.Struct else result


def _for_each_level(kernel: Kernel, strings: Coded) -> Value:
    results = kernel.batch(with_gap(pl.Series(strings.levels)))
    if results.dtype == pl.Struct:
        return gathered(results.struct.unnest(), strings.codes).get_columns()
    found = coded(results, len(results))
    return Coded(take(found.codes, strings.codes), found.levels)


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
