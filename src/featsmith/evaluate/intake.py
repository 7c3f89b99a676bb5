"""The caller's table and options as typed rows, and notes on what was done with awkward ones."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from featsmith.errors import FeatsmithError, FeatsmithWarning
from featsmith.learn.splits import Splits, repeated_rows, target_of
from featsmith.learn.training import TrainingTable
from featsmith.phrases import count, listed
from featsmith.recipe import Recipe
from featsmith.table import frames
from featsmith.table.headers import check_named
from featsmith.table.infer import remembered
from featsmith.table.process_wide import recording

# A smaller share of repeated rows is not worth a note.
_FEW_REPEATS = 0.005


class Source:
    """A frame of any library, or the path of a file, without the columns in `drop`."""

    def __init__(self, table: Any, y: Any, drop: Sequence[str], roles: Recipe) -> None:
        if y is None:
            raise FeatsmithError("The target is missing. Pass its values, or the name of its column.")
        if isinstance(table, str | PathLike):
            from featsmith.table.read import read_table

            unread = [name for name in drop if name != roles.group]
            table, _ = read_table(Path(table), drop=unread, time=roles.time, kinds=roles.kinds)
        self.named = frames.has_names(table)
        self._y, self._known = y, remembered(table)
        self._spark = frames.library_of(table) == "pyspark"
        self.frame = table if self._spark or isinstance(table, pl.LazyFrame) else frames.to_polars(table)
        self.columns = list(self.frame.columns if self._spark else self.frame.collect_schema())
        check_named("drop", drop, self.columns)
        for name in drop:
            if name == roles.time:
                raise FeatsmithError(f"{name!r} is both dropped and the time, which orders the rows. Choose one.")
            if isinstance(y, str) and name == y:
                raise FeatsmithError(f"{name!r} is both dropped and the target, which is never a feature anyway.")
        # The group is no feature in any case, and is needed to split the rows.
        self._dropped = set(drop) - {roles.group}

    def typed(self, recipe: Recipe) -> TrainingTable:
        """The rows as `recipe` reads them."""
        kept = {name: place for place, name in enumerate(self.columns) if name not in self._dropped}
        frame = self.frame
        if self._dropped:
            frame = frame.drop(*self._dropped) if self._spark else frame.select(pl.nth(list(kept.values())))
        known = {name: field for name, field in self._known.items() if name in kept and name != self._target_name}
        declared = {name: kind for name, kind in (recipe.kinds or {}).items() if name not in self._dropped}
        reader = copy(recipe).set_params(kinds=known | declared)
        return reader.training_table(frame, self._y, needs_target=True)

    @property
    def _target_name(self) -> str | None:
        return self._y if isinstance(self._y, str) else None


def agreed(recipes: Iterable[Recipe], **given: Any) -> dict[str, Any]:
    """The group, time and task of an experiment: as given, or else as its recipes have them."""
    recipes, roles = list(recipes), {}
    for role, value in given.items():
        found = list(dict.fromkeys(own for recipe in recipes if (own := getattr(recipe, role)) is not None))
        if value is None and len(found) > 1:
            raise FeatsmithError(f"The recipes have {role}={found[0]!r} and {role}={found[1]!r}. Pass one {role}=.")
        roles[role] = found[0] if value is None and found else value
    return roles


def with_roles(recipe: Recipe, roles: Mapping[str, Any], kinds: Mapping[str, Any] | None) -> Recipe:
    """A copy that has these roles, and these kinds beside its own."""
    twin: Recipe = clone(recipe)
    return twin.set_params(**roles, kinds={**(kinds or {}), **(recipe.kinds or {})} or None)


def notes_on_rows(table: TrainingTable, splits: Splits) -> list[str]:
    """What became of rows without a target, of tiny classes and of repeated rows."""
    assert table.target is not None
    y, notes = target_of(table), []
    if unlabelled := int(np.isnan(y).sum()):
        notes.append(unlabelled_note(unlabelled, len(y)))
    if table.time is not None and (timeless := table.frame[table.time.id].null_count()):
        notes.append(f"The time is missing in {count(timeless, 'row')}, which no split by time can place.")
    if classes := table.target.classes:
        counts = [[np.bincount(y[side].astype(np.intp), minlength=len(classes)) for side in split] for split in splits]
        sizes = np.bincount(y[~np.isnan(y)].astype(np.intp), minlength=len(classes))
        untrained, untested = (np.array(counts) == 0).any(axis=0)
        some = "" if len(splits) == 1 else " of some folds"
        for absent, side, fate in (
            (untrained, "training", "the models there could only give that a small probability"),
            (untested & ~untrained, "test", "the score there says nothing about that"),
        ):
            if absent.any():
                named = [f"the class {classes[i]!r} ({count(sizes[i], 'row')})" for i in np.flatnonzero(absent)]
                notes.append(f"The {side} rows{some} lack {listed(named, 6)}, so {fate}.")
    if (copies := repeated_rows(table)) is not None:
        crossing = sum(int(np.isin(copies[test], copies[train]).sum()) for train, test in splits)
        repeats = len(copies) - int(copies.max()) - 1
        if crossing:
            notes.append(f"These splits test {count(crossing, 'row')} with a copy in training, so memorising pays.")
        elif repeats > _FEW_REPEATS * len(copies):
            notes.append(f"Despite {count(repeats, 'repeated row')}, no test row has a copy in training.")
    return notes


def unlabelled_note(unlabelled: int, rows: int) -> str:
    return f"{unlabelled:,} of {rows:,} rows have no target. They were neither trained on nor scored."


@contextmanager
def noting(notes: list[str]) -> Iterator[None]:
    """Within the block, what the user should know of warnings goes into `notes`, once, however many fits give it."""
    with recording() as caught:
        yield
    gists = set()
    for category, message in caught:
        if issubclass(category, FeatsmithWarning):
            note = message
        elif issubclass(category, ConvergenceWarning):
            note = "The model did not converge in some fits. Scale its features, or allow it more iterations."
        else:
            continue
        # Each fold words the same thing with its own numbers.
        if (gist := "".join(filter(str.isalpha, note))) not in gists:
            gists.add(gist)
            notes.append(note)
