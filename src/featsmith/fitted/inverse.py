"""The way back from features to the values that they were made from."""

from featsmith.backends.program import Assignment, Program
from featsmith.errors import FeatsmithError
from featsmith.formula.nodes import Call, Column, Formula, column_ids, substitute
from featsmith.table.schema import Field, Variable


def invert(program: Program) -> Program:
    """The program whose inputs are `program`'s features, and whose outputs are those with their steps undone."""
    made = {assignment.id: assignment for assignment in program.assignments}
    names = program.names()
    types = program.types()
    taken = {output.name for output in program.outputs}
    inputs = [Variable(f"x{index}", output.field) for index, output in enumerate(program.outputs)]
    assignments: list[Assignment] = []
    outputs = []
    for given, output in zip(inputs, program.outputs, strict=True):
        id, value = output.id, given.value
        while id in made and output.kind == "number":
            step, read = made[id], column_ids(made[id].formula)
            if step.inverse is not None:
                assignments.append(Assignment(f"f{len(assignments)}", substitute(step.inverse, {id: value})))
                id, value = read[0], Column(assignments[-1].id)
                continue
            replaced = next((other for other in read if names[other] == step.name and types[other] == "number"), None)
            if replaced is None:
                break
            if not _passes_on(step.formula, replaced):
                raise FeatsmithError(f"{step.step} cannot be undone, so there is no way back from {output.name!r}.")
            id = replaced
        if value.id == given.id:
            outputs.append(given)
            continue
        name = output.name if names[id] in taken else names[id]
        taken.add(name)
        outputs.append(Variable(value.id, Field(name, "number")))
    if not assignments:
        raise FeatsmithError("No feature of this recipe can be undone. Scale, Log and Power have inverses.")
    return Program(tuple(inputs), tuple(assignments), tuple(outputs))


def _passes_on(formula: Formula, id: str) -> bool:
    """Whether ordinary values of `id` come through unchanged, as when gaps are filled or outliers are clipped."""
    if isinstance(formula, Call):
        choices = formula.args[1:] if formula.op == "where" else formula.args
        chooses = formula.op in ("coalesce", "where", "clip", "least", "greatest")
        return chooses and any(_passes_on(choice, id) for choice in choices)
    return isinstance(formula, Column) and formula.id == id
