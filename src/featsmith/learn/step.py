"""The step contract. A step never transforms data: it asks the context for statistics and answers with formulas."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY
from functools import cache
from itertools import takewhile
from numbers import Integral
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Literal,
    Self,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

import msgspec
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from featsmith.backends.program import Program
from featsmith.errors import FeatsmithError, suggest
from featsmith.fitted.file import StoredStep
from featsmith.fitted.recipe import FittedRecipe
from featsmith.learn.changes import Change, Feature, Remove
from featsmith.learn.context import FitContext, Trace
from featsmith.learn.stored import from_data, to_data
from featsmith.learn.training import training_table
from featsmith.learn.transformer import Transformer
from featsmith.table.schema import ALL_KINDS, Kind, Variable
from featsmith.table.selectors import Columns, Selector

_STEP_CLASSES: dict[str, type[BaseStep]] = {}
# Marks a user's step in a recipe file, so that it is never taken for a built-in one of the same name.
_OWN = "custom."


def _is_built_in(step_class: type) -> bool:
    return step_class.__module__.startswith("featsmith.")


def _stored_name(step_class: type) -> str:
    return step_class.__name__ if _is_built_in(step_class) else _OWN + step_class.__name__


@dataclass_transform(eq_default=False)
class _Declarative:
    """Annotated class attributes are the parameters, as in a dataclass."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        dataclasses.dataclass(eq=False, repr=False)(cls)


class BaseStep(_Declarative, BaseEstimator):
    """What column steps and row steps share: parameters, the choice of columns, and being stored.

    A parameter annotated with `Literal` or `bool` is checked against its choices.
    """

    columns: Columns | None = None

    # The kinds that the step can take, and those that it takes when `columns` is left out (if fewer).
    accepts: ClassVar[tuple[Kind, ...]] = ALL_KINDS
    suits: ClassVar[tuple[Kind, ...] | None] = None
    # Whether it reads the target.
    supervised: ClassVar[bool] = False
    # Whether it also works without one.
    target_optional: ClassVar[bool] = False
    # Whether it passes over retired columns unless they are named.
    outputs_only: ClassVar[bool] = False
    changes_rows: ClassVar[bool] = False
    # Whether strings in the columns that it names are levels or text, even if they look like numbers.
    wants_labels: ClassVar[bool] = False
    # Whether copies of it can be fitted on several threads at once.
    thread_safe: ClassVar[bool] = True

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        _STEP_CLASSES[_stored_name(cls)] = cls

    if TYPE_CHECKING:
        # Left by `FitContext.run`. It is not a parameter.
        trace_: Trace = dataclasses.field(init=False)

    def fit_in(self, context: FitContext) -> None:
        """Learn from the context and change it. Only `FitContext.run` calls this."""
        raise NotImplementedError

    def uses_target(self) -> bool:
        """Override this where it depends on the parameters."""
        return self.supervised

    def unfitted(self) -> Self:
        """A step with the same parameters, which it shares with this one."""
        return dataclasses.replace(self)

    def label_columns(self) -> list[str]:
        """Source columns whose strings this step wants left as they are."""
        return self.named_columns() if self.wants_labels else []

    def zone_for(self, name: str) -> str | None:
        """The time zone in which this step wants a source column of text with offsets to be read."""
        return None

    def discards(self) -> Callable[[str], bool] | None:
        """For a step that only drops columns by name: which names."""
        return None

    def named_columns(self) -> list[str]:
        """The names that `columns` spells out."""
        if self.columns is None:
            return []
        if isinstance(self.columns, Selector):
            return self.columns.names()
        entries: Iterable[Any] = self.columns if _is_many(self.columns) else [self.columns]
        names = [name for entry in entries for name in (entry if _is_many(entry) else [entry])]
        for name in names:
            if not isinstance(name, str | Integral):
                raise FeatsmithError(
                    f"{type(self).__name__}: columns must be a name, a list of names or one selector, and {name!r} is "
                    "no name. Selectors combine with |, & and -, and other options are given by keyword."
                )
        return list(dict.fromkeys(name if isinstance(name, str) else f"x{name}" for name in names))

    def choose_columns(self, context: FitContext) -> list[Variable]:
        """A named column of the wrong kind is an error; a selector passes over it."""
        for name, choices in _choices(cast("type", type(self))).items():
            if getattr(self, name) not in choices:
                listed = ", ".join(map(repr, choices))
                raise FeatsmithError(f"{name} must be one of {listed}, not {getattr(self, name)!r}.")
        names = self.named_columns()
        if self.discards() is not None:
            # The target and the group are no features, whether they are dropped or kept.
            names = [name for name in names if name in context.columns or not context.table.role_of(name)]
        named = [context.column(name) for name in names]
        if self.columns is None or isinstance(self.columns, Selector):
            hidden = context.retired - {column.id for column in named} if self.outputs_only else ()
            kinds = self.accepts if self.columns else self.suits or self.accepts
            suited = [
                column for column in context.columns.values() if column.field.kind in kinds and column.id not in hidden
            ]
            return [column for column in suited if self.columns.chooses(column.field)] if self.columns else suited
        for column in named:
            if column.kind not in self.accepts:
                raise FeatsmithError(
                    f"Column {column.name!r} is of kind {column.kind}, and this step takes {' or '.join(self.accepts)}."
                    f" Convert it with an earlier step, or declare it: kinds={{{column.name!r}: {self.accepts[0]!r}}}."
                )
        return named

    def stored(self) -> StoredStep:
        return StoredStep(_stored_name(type(self)), {name: to_data(value) for name, value in self._given().items()})

    def _given(self) -> dict[str, Any]:
        """The parameters that differ from their defaults."""
        values = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))
        return {f.name: value for f, value in values if not (type(value) is type(f.default) and value == f.default)}

    def __repr__(self) -> str:
        """Python that builds the step again."""
        first = next(field.name for field in dataclasses.fields(self) if not field.kw_only)
        given = [("" if name == first else f"{name}=") + _python(value) for name, value in self._given().items()]
        return f"{'fs.' if _is_built_in(type(self)) else ''}{type(self).__name__}({', '.join(given)})"


class Step(BaseStep, Transformer):
    """A step that makes, replaces or drops columns. Subclasses declare their parameters and write `learn`."""

    def learn(self, columns: list[Variable], context: FitContext) -> Iterable[Change]:
        """Ask `context.rows` for statistics about all the columns at once, and yield the changes."""
        raise NotImplementedError

    def fit_in(self, context: FitContext) -> None:
        context.apply(self._changes(self.choose_columns(context), context))

    def _changes(self, columns: list[Variable], context: FitContext) -> Iterable[Change]:
        return self.learn(columns, context)

    def _run_steps(self, X: Any, y: Any) -> FitContext:
        context = FitContext(training_table(X, y, needs_target=self.uses_target(), **wishes_of([self])))
        context.run(self)
        return context

    @property
    def _program(self) -> Program:
        return self.trace_.program() if self._is_in_recipe() else super()._program

    @property
    def _fitted(self) -> FittedRecipe:
        if self._is_in_recipe():
            raise NotFittedError(f"This {type(self).__name__} was fitted as part of a Recipe. Use the recipe instead.")
        return super()._fitted

    def _is_in_recipe(self) -> bool:
        return hasattr(self, "trace_") and not hasattr(self, "fitted_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.uses_target() and not self.target_optional
        return tags


class ReplacingStep(Step):
    """A step whose features take their source's place, unless `keep` is set."""

    _: KW_ONLY
    keep: bool = False

    # Tells a feature from the source that is kept beside it: x_scaled.
    suffix: ClassVar[str] = "new"

    def _changes(self, columns: list[Variable], context: FitContext) -> Iterable[Change]:
        changes = self.learn(columns, context)
        return self._beside_sources(changes) if self.keep else changes

    def _beside_sources(self, changes: Iterable[Change]) -> Iterator[Change]:
        for change in changes:
            if isinstance(change, Feature):
                same_name = change.replaces is not None and change.name == change.replaces.name
                name = f"{change.name}_{self.suffix}" if same_name else change.name
                yield msgspec.structs.replace(change, name=name, replaces=None)
            elif not isinstance(change, Remove):
                yield change


def wishes_of(steps: Sequence[BaseStep]) -> dict[str, Any]:
    """How these steps want the source columns read, as arguments of `training_table`."""
    # Only the first steps can drop a column before any has read it.
    tests = list(takewhile(bool, (step.discards() for step in steps)))
    return {
        "labels": frozenset(name for step in steps for name in step.label_columns()),
        "discards": (lambda name: any(test(name) for test in tests if test)) if tests else None,
        "zone_for": lambda name: next(filter(None, (step.zone_for(name) for step in steps)), None),
    }


def step_classes() -> dict[str, type[BaseStep]]:
    """Every step that has been defined so far, by its name in a recipe file."""
    # featsmith's base classes are private, or else named for what they are.
    return {
        n: c for n, c in _STEP_CLASSES.items() if not (n.startswith("_") or (_is_built_in(c) and n.endswith("Step")))
    }


def restore_step(stored: StoredStep) -> BaseStep:
    """An unfitted step from a recipe file. A user's own class must be defined by now: the file imports nothing."""
    known = step_classes()
    if stored.step not in known:
        if stored.step.startswith(_OWN):
            raise FeatsmithError(f"The recipe uses your own step {stored.step.removeprefix(_OWN)}. Import it first.")
        raise FeatsmithError(f"The recipe uses the unknown step {stored.step!r}. {suggest(stored.step, known)}")
    try:
        return known[stored.step](**{name: from_data(value) for name, value in stored.params.items()})
    except (TypeError, ValueError) as error:
        raise FeatsmithError(f"{stored.step}: {error}") from None


def _python(value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, float) and value - value != 0:
        return f"float('{value}')"
    if isinstance(value, list | tuple):
        items = ", ".join(map(_python, value))
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    return repr(value)


def _is_many(entry: object) -> bool:
    return isinstance(entry, Iterable) and not isinstance(entry, str)


@cache
def _choices(step_class: type) -> dict[str, tuple[Any, ...]]:
    hints = {name: Literal[True, False] if hint is bool else hint for name, hint in get_type_hints(step_class).items()}
    return {name: get_args(hint) for name, hint in hints.items() if get_origin(hint) is Literal}
