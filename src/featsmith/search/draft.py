"""A recipe under construction, fitted on every fold's training rows and on the whole sample."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import polars as pl

from featsmith.backends.polars.plan import Plan
from featsmith.backends.program import computed_from, needed_for
from featsmith.learn.context import FitContext
from featsmith.learn.splits import Positions
from featsmith.learn.training import in_memory
from featsmith.search.ideas import Idea, Unit
from featsmith.steps.repeats import GroupRepeats
from featsmith.table.schema import NUMERIC, Variable

# Threads would spend so many short fits on handing the interpreter to and fro.
_MANY_IDEAS, _FEW_ROWS = 30, 3_000


@dataclass(frozen=True)
class Branch:
    """The steps so far, fitted on some rows. Target encodings are thus rebuilt inside each fold."""

    context: FitContext
    # The rows that the steps never saw, with every value computed so far.
    held_out: pl.DataFrame | None
    made: dict[Unit, list[Variable]]

    @classmethod
    def of(cls, context: FitContext, held_out: pl.DataFrame | None = None) -> Branch:
        return cls(context, held_out, {c.name: [c] for c in context.columns.values() if c.kind in NUMERIC})

    def extended(self, ideas: Sequence[Idea]) -> Branch:
        context, made = self.context.fork(), dict(self.made)
        for idea in ideas:
            context.run(step := idea.step.unfitted())
            named = ((a.id, context.columns.get(a.name)) for a in step.trace_.assignments)
            made[idea] = [column for id, column in named if column is not None and column.id == id]
            # It lists every column, which for thousands of ideas would fill the memory.
            del step.trace_
        if self.held_out is None:
            return Branch(context, None, made)
        added = context.assignments[len(self.context.assignments) :]
        return Branch(context, Plan(added, context.rows.types).run(self.held_out), made)

    def columns(self, units: Iterable[Unit]) -> list[Variable]:
        return [column for unit in units for column in self.made[unit] if column.kind in NUMERIC]

    def shuffled(self, unit: Unit, rows: Positions) -> pl.DataFrame:
        """These held-out rows with the unit's columns in reverse order, and all that reads them computed again."""
        assert self.held_out is not None
        changed = {column.id for column in self.made[unit]}
        frame = self.held_out[rows].with_columns(pl.col(changed).reverse())
        again, _ = computed_from(self.context.assignments, changed)
        return Plan(again, self.context.rows.types).run(frame.drop(a.id for a in again)) if again else frame

    def training(self, columns: Sequence[Variable]) -> pl.DataFrame:
        ids = [column.id for column in columns]
        return in_memory(self.context.rows, ids)[ids]


@dataclass(frozen=True)
class Draft:
    folds: tuple[Branch, ...]
    # The units whose columns are the recipe's features.
    shown: tuple[Unit, ...]
    # Called only when needed, since most drafts are rejected on their folds alone.
    fit_whole: Callable[[], Branch]

    @property
    def whole(self) -> Branch:
        return self.fit_whole()

    @property
    def ideas(self) -> list[Idea]:
        return [unit for unit in self.folds[0].made if isinstance(unit, Idea)]

    @property
    def width(self) -> int:
        return len(self.whole.columns(self.shown))

    def extended(self, ideas: Sequence[Idea], each: Callable[..., Iterable[Branch]] = map) -> Draft:
        if len(ideas) > _MANY_IDEAS and self.folds[0].context.table.rows.count() < _FEW_ROWS:
            each = map
        folds, earlier = tuple(each(lambda branch: branch.extended(ideas), self.folds)), self.fit_whole
        shown = (*self.shown, *(idea for idea in ideas if any(fold.columns([idea]) for fold in folds)))
        return Draft(folds, shown, cache(lambda: earlier().extended(ideas)))

    def showing(self, units: Iterable[Unit]) -> Draft:
        chosen = set(units)
        return replace(self, shown=tuple(unit for unit in self.folds[0].made if unit in chosen))

    def feature_names(self) -> dict[str, str]:
        """By id, the names that the shown columns will have in the recipe's output."""
        context, shown = self.whole.context.fork(), {column.id for column in self.whole.columns(self.shown)}
        context.columns = {name: column for name, column in context.columns.items() if column.id in shown}
        return {output.id: output.name for output in context.outputs()}

    def needed_ideas(self) -> list[Idea]:
        """Those that are shown, and those whose columns they read."""
        _, ids = needed_for(self.whole.context.assignments, (c.id for c in self.whole.columns(self.shown)))
        needed = [idea for idea in self.ideas if any(column.id in ids for column in self.whole.made[idea])]
        if any(idea.step.uses_target() for idea in needed):
            return [idea for idea in self.ideas if idea in needed or isinstance(idea.step, GroupRepeats)]
        return needed
