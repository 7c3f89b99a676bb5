"""What the file's types cannot say: that its parts fit together. A fault is a ValueError that names it."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import msgspec

from featsmith.backends.program import Program
from featsmith.formula.nodes import Call, Column, Constant, Formula, ValueType, column_ids, depth_of
from featsmith.formula.operations import OPERATIONS
from featsmith.formula.types import check_keys, result_type, type_of
from featsmith.table.dates import is_zone
from featsmith.table.schema import Field

MAX_DEPTH = 200
_MOST_DIGITS = 1_000
# Engines use ids as column names, beside temporary ones that do not look like this.
_ID = re.compile(r"[A-Za-z]\w*")


def check_program(program: Program) -> None:
    """Also gives each parameter its declared type, such as a float where an editor wrote 1 for 1.0."""
    ids = [variable.id for variable in program.inputs] + [assignment.id for assignment in program.assignments]
    check_unique("id", ids)
    check_unique("input", (variable.name for variable in program.inputs))
    check_unique("feature", (output.name for output in program.outputs))
    if not all(output.name for output in program.outputs):
        raise ValueError("a feature has no name")
    if odd := [id for id in ids if not _ID.fullmatch(id)]:
        raise ValueError(f"{odd[0]!r} is not an id")
    for variable in (*program.inputs, *program.outputs):
        _check_field(variable.field)
    checker = _Checker({variable.id: variable.field.value_type for variable in program.inputs})
    checker.strings |= {variable.id: set(variable.field.levels or ()) for variable in program.inputs}
    for assignment in program.assignments:
        checker.assign(assignment.id, assignment.formula)
        if assignment.inverse is not None:
            involved = [*column_ids(assignment.formula), assignment.id]
            numeric = all(checker.types[id] in ("number", "flag") for id in involved)
            undoes = column_ids(assignment.inverse) in ([], [assignment.id]) and len(involved) == 2 and numeric
            if not undoes or checker.check(assignment.inverse) not in ("number", "flag"):
                raise ValueError(f"the inverse of {assignment.name!r} does not fit its formula")
    for output in program.outputs:
        if checker.types.get(output.id) != output.field.value_type:
            raise ValueError(f"the feature {output.name!r} is not of its stated kind")
        if output.field.levels is not None and not checker.strings[output.id] <= set(output.field.levels):
            raise ValueError(f"the feature {output.name!r} has a value that is not among its levels")


def check_unique(what: str, names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"the {what} {repeated[0]!r} appears twice")


def check_nesting(data: Any) -> None:
    """For parameters that may be any JSON."""
    level = [data]
    for _ in range(MAX_DEPTH):
        inner = (part.values() if isinstance(part, dict) else part for part in level)
        if not (level := [item for items in inner for item in items if isinstance(item, dict | list)]):
            return
    raise RecursionError


def _check_field(field: Field) -> None:
    directives = re.findall("%[^%]", field.date_format or "")
    faults = {
        "levels": field.levels is not None and (field.kind != "ordered" or len(set(field.levels)) < len(field.levels)),
        "time zone": field.timezone is not None and not (field.kind == "time" and is_zone(field.timezone)),
        "date format": len(set(directives)) < len(directives),
        "kind": field.from_numbers and field.kind != "flag",
        "number of digits": not 0 <= (field.digits or 0) <= _MOST_DIGITS,
    }
    for what, faulty in faults.items():
        if faulty:
            raise ValueError(f"the column {field.name!r} has an impossible {what}")


class _Checker:
    def __init__(self, types: dict[str, ValueType]) -> None:
        self.types = types
        # By id, the strings that it is known to take.
        self.strings: dict[str, set[str]] = {}
        self._widths: dict[str, int] = {}

    def assign(self, id: str, formula: Formula) -> None:
        self.types[id] = found = self.check(formula)
        self.strings[id] = self._strings(formula) if found == "string" else set()
        if found == "vector":
            self._widths[id] = self._width(formula)

    def check(self, formula: Formula) -> ValueType:
        if depth_of(formula) > MAX_DEPTH:
            raise RecursionError
        return self._type(formula)

    def _type(self, node: Formula) -> ValueType:
        if isinstance(node, Column) and node.id not in self.types:
            raise ValueError(f"{node.id!r} is read before it is computed")
        if not isinstance(node, Call):
            return type_of(node, self.types)
        if node.op not in OPERATIONS:
            raise ValueError(f"there is no operation {node.op!r}")
        operation = OPERATIONS[node.op]
        if node.params.keys() != operation.params.keys():
            raise ValueError(f"{node.op} has the wrong parameters")
        for name, expected in operation.params.items():
            node.params[name] = msgspec.convert(node.params[name], expected)
        given = [self._type(argument) for argument in node.args]
        found = result_type(node, given)
        if operation.consistent and not operation.consistent(len(node.args), node.params):
            raise ValueError(f"the parameters of {node.op} do not fit together")
        if node.op == "lookup":
            for keys, key_type in zip(node.params["keys"], given, strict=True):
                check_keys(keys, key_type)
        if node.op == "pick" and not 0 <= node.params["index"] < self._width(node.args[0]):
            raise ValueError("pick reads past the end of its vector")
        if node.op == "wall_clock" and not is_zone(node.params["zone"]):
            raise ValueError(f"there is no time zone {node.params['zone']!r}")
        return found

    def _width(self, vector: Formula) -> int:
        if isinstance(vector, Call) and (width := OPERATIONS[vector.op].width):
            return width(vector.params)
        return self._widths[vector.id] if isinstance(vector, Column) else 0

    def _strings(self, node: Formula) -> set[str]:
        if isinstance(node, Column):
            return self.strings[node.id]
        if isinstance(node, Constant):
            return {node.value} if isinstance(node.value, str) else set()
        if node.op in ("coalesce", "where"):
            return set().union(*map(self._strings, node.args[node.op == "where" :]))
        listed = [*node.params["values"], node.params.get("default")] if node.op in ("lookup", "bucket") else []
        return {value for value in listed if isinstance(value, str)}
