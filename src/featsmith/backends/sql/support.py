"""What each SQL dialect can run."""

from collections.abc import Iterator
from typing import Literal, get_args

from featsmith.backends.program import Program, needed_for
from featsmith.errors import FeatsmithError, suggest
from featsmith.formula.nodes import Call, Formula, walk
from featsmith.formula.operations import OPERATIONS

DialectName = Literal["duckdb", "postgres", "sqlite", "spark"]
DIALECTS: tuple[DialectName, ...] = get_args(DialectName)


def check_dialect(dialect: str) -> None:
    if dialect not in DIALECTS:
        raise FeatsmithError(f"There is no SQL dialect {dialect!r}. {suggest(str(dialect), DIALECTS)}")


def runs_in(dialect: str, subject: Program | Formula) -> bool:
    """Whether the dialect can express a program, or a formula taken alone."""
    check_dialect(dialect)
    found = obstacles(dialect, subject) if isinstance(subject, Program) else _lacking(dialect, subject)
    return next(found, None) is None


def obstacles(dialect: str, program: Program) -> Iterator[str]:
    """A phrase for each step or input that the dialect cannot express."""
    assignments, needed = needed_for(program.assignments, (output.id for output in program.outputs))
    for assignment in assignments:
        for lack in _lacking(dialect, assignment.formula):
            yield f"{assignment.step or 'a step'} needs {lack}"
    for variable in program.inputs:
        if variable.id in needed and not _knows_zone(dialect, variable.field.timezone):
            yield f"the column {variable.name!r} needs the time zone {variable.field.timezone}"


def _lacking(dialect: str, formula: Formula) -> Iterator[str]:
    for node in walk(formula):
        if not isinstance(node, Call):
            continue
        if OPERATIONS[node.op].kernel:
            yield f"the operation {node.op}"
        elif node.op == "wall_clock" and not _knows_zone(dialect, node.params["zone"]):
            yield f"the time zone {node.params['zone']}"


def _knows_zone(dialect: str, zone: str | None) -> bool:
    return dialect != "sqlite" or zone in (None, "UTC", "Etc/UTC")
