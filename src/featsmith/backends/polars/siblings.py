"""Formulas of one shape run as one, on their columns laid end to end: short columns are costly to handle."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from featsmith.backends.polars.evaluator import Cell, Evaluator
from featsmith.backends.polars.operations import UFUNCS
from featsmith.backends.polars.values import Flags, Value, column_of_numbers, is_numeric, kept, series
from featsmith.backends.program import Assignment
from featsmith.formula.nodes import Call, Column, Constant, Formula, call

# Fewer formulas than this, or more rows, gain nothing.
FEWEST, MOST_ROWS = 16, 5_000

_CELLS_AT_ONCE = 200_000
_WITHOUT_TABLES = frozenset(UFUNCS) | {
    "power", "modulo", "sin", "cos", "probit", "clip", "where", "coalesce", "is_missing", "equal", "not_equal", "less",
    "less_equal", "greater", "greater_equal", "and", "or", "not",
}  # fmt: skip


def assign_siblings(cells: dict[str, Cell], rows: int, assignments: Sequence[Assignment]) -> list[Assignment]:
    """Compute those that read only numbers which are at hand, and that have many siblings. Returns the others."""
    families: dict[tuple[Any, ...], list[tuple[Assignment, list[Any]]]] = {}
    for assignment in assignments:
        shape: list[Any] = []
        leaves: list[Any] = []
        if type(assignment.formula) is Call and _describe(assignment.formula, cells, shape, leaves):
            families.setdefault(tuple(shape), []).append((assignment, leaves))
    step = _CELLS_AT_ONCE // rows
    for family in families.values():
        for start in range(0, len(family), step) if len(family) >= FEWEST else ():
            _assign_family(cells, rows, family[start : start + step])
    return [assignment for assignment in assignments if cells[assignment.id].value is None]


def flags_as_series(cells: dict[str, Cell], rows: int, ids: Sequence[str]) -> dict[str, pl.Series]:
    """Those of these ids that are flags without gaps, converted together."""
    values = ((id, cells[id].value) for id in ids)
    flags = {id: v.true for id, v in values if type(v) is Flags and v.missing is None and np.ndim(v.true)}
    parts = _cut(Flags(np.concatenate([*flags.values()])), rows, len(flags)) if flags else []
    return dict(zip(flags, parts, strict=True))


def _describe(node: Call, cells: dict[str, Cell], shape: list[Any], leaves: list[Any]) -> bool:
    """Note a formula's operations in `shape`, and its cells and constants in `leaves`. False if it does not suit."""
    if node.op not in _WITHOUT_TABLES:
        return False
    shape += node.op, len(node.args)
    argument: Any
    for argument in node.args:
        kind = type(argument)
        if kind is Call:
            if not _describe(argument, cells, shape, leaves):
                return False
            continue
        leaf = cells[argument.id] if kind is Column else argument.value
        if type(leaf) is str or (kind is Column and (leaf.value is None or not is_numeric(leaf.value))):
            return False
        shape.append(kind)
        leaves.append(leaf)
    if node.params:
        leaves += node.params["low"], node.params["high"]
    return True


def _assign_family(cells: dict[str, Cell], rows: int, family: list[tuple[Assignment, list[Any]]]) -> None:
    joint = Evaluator({}, rows * len(family))
    slots: dict[tuple[Any, ...], Formula] = {}

    def slot(leaves: tuple[Any, ...]) -> Formula:
        """What stands for one leaf of every sibling."""
        if leaves not in slots:
            if type(leaves[0]) is not Cell and len(set(leaves)) == 1:
                return Constant(leaves[0])
            id = str(len(slots))
            if type(leaves[0]) is Cell:
                values = _end_to_end([cell.value for cell in leaves], rows)
            else:
                values = np.array(leaves, float).repeat(rows)
            joint.cells[id], slots[leaves] = Cell(kept(values)), Column(id)
        return slots[leaves]

    value = joint.value(_rebuilt(family[0][0].formula, map(slot, zip(*(leaves for _, leaves in family), strict=True))))
    for (assignment, _), part in zip(family, _cut(value, rows, len(family)), strict=True):
        cells[assignment.id].value = part


def _cut(value: Value, rows: int, count: int) -> list[pl.Series]:
    """Columns that lie end to end, as series. A slice of one long series costs a tenth of a series of its own."""
    whole = series(value, rows * count, pl.Int8() if isinstance(value, Flags) else pl.Float64())
    return [whole.slice(index * rows, rows) for index in range(count)]


def _end_to_end(values: list[Any], rows: int) -> Any:
    if all(type(value) is pl.Series and type(value.dtype) is pl.Float64 for value in values):
        joined = values[0].clone()
        for value in values[1:]:
            joined.append(value)
        return column_of_numbers(joined.rechunk(), 0)
    return np.concatenate([column_of_numbers(value, rows) for value in values])


def _rebuilt(node: Formula, leaves: Iterator[Formula]) -> Formula:
    if not isinstance(node, Call):
        return next(leaves)
    args = [_rebuilt(argument, leaves) for argument in node.args]
    if node.op == "clip":
        return call("least", call("greatest", *args, next(leaves)), next(leaves))
    return Call(node.op, tuple(args))
