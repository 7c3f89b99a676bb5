"""What steps learnt, read out of their formulas as one tidy table."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from featsmith.backends.program import Program
from featsmith.formula.nodes import Call, Constant, Scalar, plain, walk
from featsmith.formula.operations import OPERATIONS
from featsmith.table.values import as_text

_SCHEMA = dict.fromkeys(("step", "feature", "operation", "key"), pl.String) | {"value": pl.Float64, "level": pl.String}


def learnt(program: Program) -> pl.DataFrame:
    """A row for each constant: a number under `value`, or a string under `level`. Kernels' tables are left out."""
    names = program.names()
    rows = [
        (a.step, a.name, node.op, key, *((None, value) if isinstance(value, str) else (value, None)))
        for a in program.assignments
        for node in reversed(list(walk(a.formula)))
        if isinstance(node, Call) and not OPERATIONS[node.op].kernel
        for key, value in _constants(node, names)
    ]
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def _constants(node: Call, names: Mapping[str, str]) -> Iterator[tuple[str | None, Scalar]]:
    params: dict[str, Any] = {name: plain(value) for name, value in node.params.items()}
    yield from ((None, argument.value) for argument in node.args if isinstance(argument, Constant))
    if node.op == "lookup":
        keys = (", ".join(as_text(part) or "(missing)" for part in key) for key in zip(*params["keys"], strict=True))
        yield from zip(keys, params["values"], strict=True)
        yield "(unseen)", params["default"]
    elif node.op == "weighted_sum":
        yield from zip((names.get(getattr(a, "id", "")) for a in node.args), params["weights"], strict=True)
        yield "offset", params["offset"]
    else:
        for name, value in params.items():
            yield from ((name, item) for item in (value if isinstance(value, list) else [value]))
