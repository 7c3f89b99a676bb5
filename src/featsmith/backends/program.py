"""What a back end is given to run: inputs, an ordered list of assignments, and outputs."""

from collections.abc import Iterable, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from featsmith.errors import FeatsmithError, suggest
from featsmith.formula.narrowing import narrowed
from featsmith.formula.nodes import Formula, ValueType, column_ids
from featsmith.formula.types import type_of
from featsmith.table.schema import Variable


class Assignment(msgspec.Struct, frozen=True, gc=False, omit_defaults=True, forbid_unknown_fields=True):
    """A value computed from inputs and earlier assignments."""

    id: str
    formula: Formula
    name: str = ""
    # The class name of the step that made it, for explanations and refusals.
    step: str = ""
    # Recovers the one column that `formula` reads, from this assignment's own id.
    inverse: Formula | None = None


class Program(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    inputs: tuple[Variable, ...]
    assignments: tuple[Assignment, ...]
    # Each has the id of an input or an assignment, under its final name.
    outputs: tuple[Variable, ...]

    def pruned(self) -> "Program":
        """Without the assignments and inputs that no output needs."""
        assignments, needed = needed_for(self.assignments, (output.id for output in self.outputs))
        changed = narrowed({assignment.id: assignment.formula for assignment in assignments})
        kept = tuple(replace(a, formula=changed[a.id]) if a.id in changed else a for a in assignments)
        return Program(tuple(v for v in self.inputs if v.id in needed), kept, self.outputs)

    def tolerant(self) -> "Program":
        """With every input taking a value that it cannot read as missing."""
        return replace(self, inputs=tuple(Variable(v.id, replace(v.field, invalid="missing")) for v in self.inputs))

    def to_carry(self, keep: Sequence[str]) -> list[str]:
        """`keep` without the columns that pass through the recipe, and so are among its outputs already."""
        if not keep:
            return []
        sources = {variable.id: variable.name for variable in self.inputs}
        passing = {output.name for output in self.outputs if sources.get(output.id) == output.name}
        return [name for name in keep if name not in passing]

    def check_keep(self, keep: Sequence[str], present: Sequence[str] | None = None) -> None:
        """Refuse columns that cannot be carried beside the features, or that are not among those `present`."""
        features = {output.name for output in self.outputs}
        for position, name in enumerate(keep):
            if present is not None and name not in present:
                raise FeatsmithError(f"Cannot keep {name!r}: there is no such column. {suggest(str(name), present)}")
            if name in features:
                raise FeatsmithError(
                    f"Cannot keep {name!r}: a feature has that name. Leave it out of the recipe with "
                    f"fs.Drop({name!r}), or keep a copy under another name."
                )
            if name in keep[:position]:
                raise FeatsmithError(f"Cannot keep {name!r} twice.")

    def types(self) -> dict[str, ValueType]:
        """The type of every id."""
        return types_after({variable.id: variable.field.value_type for variable in self.inputs}, self.assignments)

    def names(self) -> dict[str, str]:
        """The name that every id had when it was made."""
        return {v.id: v.name for v in self.inputs} | {a.id: a.name for a in self.assignments}


def needed_for(assignments: Sequence[Assignment], ids: Iterable[str]) -> tuple[list[Assignment], set[str]]:
    """The assignments that `ids` depend on, in order, and every id that is involved."""
    needed, kept = set(ids), []
    for assignment in reversed(assignments):
        if assignment.id in needed:
            kept.append(assignment)
            needed.update(column_ids(assignment.formula))
    return kept[::-1], needed


def computed_from(assignments: Sequence[Assignment], ids: Iterable[str]) -> tuple[list[Assignment], set[str]]:
    """The other assignments that depend on `ids`, in order, and their ids together with those given."""
    reached, found = set(ids), []
    for assignment in assignments if reached else ():
        if assignment.id not in reached and not reached.isdisjoint(column_ids(assignment.formula)):
            found.append(assignment)
            reached.add(assignment.id)
    return found, reached


def types_after(types: Mapping[str, ValueType], assignments: Iterable[Assignment]) -> dict[str, ValueType]:
    """`types`, and those of these assignments."""
    found = dict(types)
    for assignment in assignments:
        found[assignment.id] = type_of(assignment.formula, found)
    return found
