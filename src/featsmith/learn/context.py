"""The state that the steps of one fit share: the columns so far, the training rows, the target and the folds."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from copy import copy
from numbers import Integral
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import polars as pl

from featsmith.backends.polars.rows import PolarsRows
from featsmith.backends.program import Assignment, Program
from featsmith.backends.statistics import Rows
from featsmith.errors import FeatsmithError, suggest
from featsmith.fitted.file import Target
from featsmith.formula.nodes import Column, Formula, ValueType, column_ids, substitute
from featsmith.formula.types import type_of
from featsmith.learn.changes import Change, Feature, Remove, Restore, Retire
from featsmith.learn.folds import FOLD, Folds, assign_folds
from featsmith.learn.training import TARGET, TrainingTable, in_memory
from featsmith.table.names import MAX_BYTES, Namer
from featsmith.table.schema import Field, Kind, Variable

if TYPE_CHECKING:
    from featsmith.learn.step import BaseStep

# In a Feature's inverse, the feature's own value.
OUTPUT = Column("output")
# After a row step, where each row stood in the training table. A made-up row has its parent's.
POSITION = Column("position")

_KINDS: dict[ValueType, Kind] = {
    "number": "number", "flag": "flag", "string": "category", "time": "time", "instant": "time",
}  # fmt: skip


class Stage(NamedTuple):
    """How things stood after so many steps."""

    steps: int
    rows: Rows
    columns: Sequence[Variable]
    retired: frozenset[str]


class Trace(NamedTuple):
    """What one step was given, and what it made of it."""

    before: Mapping[str, Variable]
    assignments: Sequence[Assignment]
    after: Mapping[str, Variable]
    retired: frozenset[str]

    def program(self) -> Program:
        outputs = _outputs(self.after, self.retired)
        return Program(tuple(self.before.values()), tuple(self.assignments), tuple(outputs))


class FitContext:
    """A step reads `rows` (the statistics), `target`, `folds` and `seed`, and may call `let` and `column`."""

    def __init__(self, table: TrainingTable, seed: int = 0) -> None:
        if not isinstance(seed, Integral) or seed < 0:
            raise FeatsmithError(f"random_state must be a whole number that is not negative, such as 0, not {seed!r}.")
        self.table: TrainingTable = table
        self.seed: int = int(seed)
        self.columns: dict[str, Variable] = {variable.name: variable for variable in table.inputs}
        self.retired: set[str] = set()
        # The steps run so far, fitted.
        self.steps: list[BaseStep] = []
        self.assignments: list[Assignment] = []
        # By id, the formulas that differ for training rows.
        self.training: dict[str, Formula] = {}
        self.resampled: bool = False
        # The name of a step that made up rows, whose labels derive from those of real ones.
        self.synthesised_by: str | None = None
        # Set when the first step runs that reads the labels or changes the rows: inner cross-validation starts here.
        self.before_labels: Stage | None = None
        self.dealt_by: Formula | None = None
        self._rows: Rows = table.rows
        self._types: dict[str, ValueType] = dict(table.rows.types)
        self._unassigned: list[Assignment] = []
        self._folds: Folds | None = None
        self._step: str = ""

    @property
    def rows(self) -> Rows:
        """The training rows as the steps so far have left them, with cross-fitted values for target encodings."""
        if self._unassigned:
            self._rows, self._unassigned = self._rows.assign(self._unassigned), []
        return self._rows

    @property
    def target(self) -> Target:
        """The task and classes. TARGET reads the value, or the class's position; it is missing for unlabelled rows."""
        if self.table.unread_target is not None:
            raise FeatsmithError("A step that reads the target must say so: set `supervised = True` on its class.")
        if self.table.target is None:
            raise FeatsmithError("It requires y to be passed, but the target y is None. Call fit(X, y).")
        return self.table.target

    def folds(self) -> Folds:
        """Assign the folds, once. From then on `rows` has FOLD."""
        if self.synthesised_by:
            raise FeatsmithError(
                f"It cannot follow {self.synthesised_by}, whose made-up rows would carry labels across the folds. "
                f"Put it before {self.synthesised_by}."
            )
        if self._folds is None:
            if self.resampled:
                # Dealt to the rows as they first stood, so that the copies of a row share its fold.
                original, self._folds = self.original_folds()
                frame = in_memory(self.rows, list(self.rows.types))
                self.replace_rows(frame.with_columns(original.gather(frame[POSITION.id])))
            else:
                self._rows, self._folds = assign_folds(self.rows, self.table, self.seed, self.dealt_by)
            self._types[FOLD.id] = "number"
        return self._folds

    def deal_by(self, part: Formula) -> None:
        """Deal the rows into folds by a formula of the table's inputs, which gives a whole number below PARTS."""
        if self._folds is not None:
            raise FeatsmithError("The folds are already assigned. Put it before every step that encodes the target.")
        self.dealt_by = part

    def original_folds(self) -> tuple[pl.Series, Folds]:
        """FOLD for the training table itself, whatever row steps have done since."""
        if self._folds is not None and not self.resampled:
            return in_memory(self.rows, [FOLD.id])[FOLD.id], self._folds
        rows, folds = assign_folds(self.table.rows, self.table, self.seed, self.dealt_by)
        return in_memory(rows, [FOLD.id])[FOLD.id], folds

    def column(self, name: str) -> Variable:
        """The column that has this name now."""
        if name not in self.columns:
            if role := self.table.role_of(name):
                raise FeatsmithError(f"{name!r} is the {role}, which is never a feature.")
            raise FeatsmithError(f"There is no column {name!r} at this point. {suggest(str(name), self.columns)}")
        return self.columns[name]

    def let(self, name: str, formula: Formula, training: Formula | None = None) -> Column:
        """Name a value that several features share, so that it is computed once. It is not an output."""
        return self._assign(name, formula, training, None)

    def run(self, step: BaseStep) -> None:
        """Fit a step, which is changed in place, and apply what it answers."""
        self._step = type(step).__name__
        if self.before_labels is None and (step.uses_target() or step.changes_rows):
            self.before_labels = Stage(len(self.steps), self.rows, list(self.columns.values()), frozenset(self.retired))
        before, assigned = self.columns, len(self.assignments)
        try:
            step.fit_in(self)
        except FeatsmithError as error:
            raise FeatsmithError(f"{self._step}: {str(error).removeprefix(f'{self._step}: ')}") from None
        step.trace_ = Trace(before, self.assignments[assigned:], self.columns, frozenset(self.retired))
        self.steps.append(step)

    def apply(self, changes: Iterable[Change]) -> None:
        successors: dict[str, list[Feature]] = {}
        added: list[Feature] = []
        # A column that keeps its name has the first claim on it.
        heirs: dict[str, Feature] = {}
        for change in list(changes):
            if isinstance(change, Feature):
                if change.replaces is None:
                    added.append(change)
                    continue
                name = change.replaces.field.name
                successors.setdefault(name, []).append(change)
                if change.name == name:
                    heirs.setdefault(name, change)
            elif isinstance(change, Remove):
                successors.setdefault(change.column.field.name, [])
            elif isinstance(change, Retire):
                self.retired.add(change.column.id)
            elif isinstance(change, Restore):
                self.retired.discard(change.column.id)
            else:
                raise FeatsmithError(f"learn must yield fs.Feature or fs.Remove, not {type(change).__name__}.")
        taken = (self.columns.keys() - successors.keys()) | heirs.keys() if successors else set()
        columns: dict[str, Variable] = {} if successors else self.columns.copy()
        for name, column in self.columns.items() if successors else ():
            if name not in successors:
                columns[name] = column
                continue
            for feature in successors[name]:
                own = name if heirs.get(name) is feature else _free_name(feature.name, taken)
                taken.add(own)
                columns[own] = self._add(own, feature)
        for feature in added:
            own = _free_name(feature.name, columns)
            columns[own] = self._add(own, feature)
        self.columns = columns

    def replace_rows(self, frame: pl.DataFrame) -> None:
        """For row steps: go on with these rows, which have the columns of `all_rows`."""
        self._rows = PolarsRows(frame, {id: self._types.get(id, "number") for id in frame.columns})
        self.resampled = True

    def all_rows(self) -> pl.DataFrame:
        """For row steps: every current column under its id, with POSITION, and TARGET and FOLD where they exist."""
        ids = [column.id for column in self.columns.values()]
        ids += [id for id in (TARGET.id, FOLD.id, POSITION.id) if id in self.rows.types]
        frame = in_memory(self.rows, ids)
        frame = frame[ids] if ids else pl.DataFrame(height=frame.height)
        return frame if self.resampled else frame.with_row_index(POSITION.id)

    def fork(self) -> FitContext:
        """An independent copy, for trying a step without keeping it. Values computed so far are shared."""
        twin = copy(self)
        twin._rows, twin._unassigned = self.rows, []
        twin.columns, twin.retired, twin.steps = dict(self.columns), set(self.retired), list(self.steps)
        twin.assignments, twin.training, twin._types = list(self.assignments), dict(self.training), dict(self._types)
        return twin

    def outputs(self) -> list[Variable]:
        """The columns that are not retired, under their final names."""
        return _outputs(self.columns, self.retired)

    def program(self, outputs: Sequence[Variable] | None = None) -> Program:
        """What computes the outputs for new rows."""
        chosen = self.outputs() if outputs is None else outputs
        return Program(self.table.inputs, tuple(self.assignments), tuple(chosen)).pruned()

    def _add(self, name: str, feature: Feature) -> Variable:
        id = self._assign(name, feature.formula, feature.training, feature.inverse).id
        value_type = self._types[id]
        kind = "ordered" if feature.levels is not None else feature.kind or _KINDS[value_type]
        zone = self._zone(feature.formula) if value_type == "instant" else None
        if feature.replaces is not None and feature.replaces.id in self.retired and kind == feature.replaces.kind:
            self.retired.add(id)
        as_numbers = kind == "flag" and value_type == "number"
        field = Field(name, kind, levels=feature.levels, period=feature.period, timezone=zone, from_numbers=as_numbers)
        return Variable(id, field)

    def _zone(self, formula: Formula) -> str | None:
        zones = {column.id: column.field.timezone for column in self.columns.values()}
        return next((zones[id] for id in column_ids(formula) if zones.get(id)), None)

    def _assign(self, name: str, formula: Formula, training: Formula | None, inverse: Formula | None) -> Column:
        result = Column(f"f{len(self.assignments)}")
        self._types[result.id] = type_of(formula, self._types)
        inverse = None if inverse is None else substitute(inverse, {OUTPUT.id: result})
        assignment = Assignment(result.id, formula, name, self._step, inverse)
        self.assignments.append(assignment)
        if training is not None:
            self.training[result.id] = training
        self._unassigned.append(assignment if training is None else Assignment(result.id, training))
        return result


def _free_name(wanted: str, taken: Container[str]) -> str:
    name, copies = wanted, 1
    while name in taken:
        copies += 1
        name = f"{wanted}_{copies}"
    return name


def _outputs(columns: Mapping[str, Variable], retired: Container[str]) -> list[Variable]:
    live = {name: column for name, column in columns.items() if column.id not in retired}
    # Nearly always the names are fine as they are, which is quick to see for all at once.
    plain = "".join(live).isascii() and all(map(str.isidentifier, live)) and max(map(len, live), default=0) <= MAX_BYTES
    if plain and len(set(map(str.lower, live))) == len(live):
        return list(live.values())
    namer = Namer()
    return [Variable(c.id, msgspec.structs.replace(c.field, name=namer.claim(name))) for name, c in live.items()]
