"""Each feature traced back to its source columns."""

from typing import NamedTuple

from featsmith.backends.program import Program
from featsmith.fitted.points import scores
from featsmith.formula.nodes import Formula, column_ids, walk
from featsmith.formula.printer import show

# Earlier formulas are spelt out only up to this size, since the text would grow exponentially with their depth.
_MOST_NODES_SPELT_OUT = 24


class Explanation(NamedTuple):
    feature: str
    formula: str
    sources: list[str]
    step: str


def explain(program: Program) -> list[Explanation]:
    shown: dict[str, str | Formula] = {variable.id: variable.name for variable in program.inputs}
    sources = {variable.id: [variable.name] for variable in program.inputs}
    sizes = dict.fromkeys(shown, 0)
    for assignment in program.assignments:
        read = column_ids(assignment.formula)
        sources[assignment.id] = list(dict.fromkeys(name for id in read for name in sources[id]))
        size = sum(1 + sizes.get(getattr(node, "id", ""), 0) for node in walk(assignment.formula))
        spelt_out = size <= _MOST_NODES_SPELT_OUT
        shown[assignment.id] = assignment.formula if spelt_out else assignment.name
        sizes[assignment.id] = size if spelt_out else 0
    made = {assignment.id: assignment for assignment in program.assignments}
    sums = {score.id: score.formula() for score in scores(program)}
    return [
        Explanation(
            output.name,
            sums.get(output.id)
            or show(made[output.id].formula if output.id in made else output.value, shown.__getitem__),
            sources[output.id],
            made[output.id].step if output.id in made else "",
        )
        for output in program.outputs
    ]
