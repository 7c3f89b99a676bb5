"""The step contract. A step never transforms data: it asks the context for statistics and answers with formulas."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY
from functools import cache
from typing import Any, ClassVar, Literal, cast, dataclass_transform, get_args, get_origin, get_type_hints

import msgspec
from sklearn.base import BaseEstimator

from featsmith.errors import FeatsmithError, suggest
from featsmith.fitted.file import StoredStep
from featsmith.learn.changes import Change, Feature, Remove
from featsmith.learn.context import FitContext
from featsmith.learn.stored import from_data, to_data
from featsmith.learn.training import training_table
from featsmith.learn.transformer import Transformer
from featsmith.table.schema import ALL_KINDS, Kind, Variable
from featsmith.table.selectors import Columns, Selector

_STEP_CLASSES: dict[str, type[BaseStep]] = {}


@dataclass_transform(eq_default=False)
class _Declarative:
    """Annotated class attributes are the parameters, as in a dataclass."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        dataclasses.dataclass(eq=False, repr=False)(cls)


class BaseStep(_Declarative, BaseEstimator):
    """What column steps and row steps share: parameters, the choice of columns, and being stored.

    A parameter annotated with `Literal` is checked against its choices.
    """

    columns: Columns | None = None

    # The kinds that the step can take, and those that it takes when `columns` is left out (if fewer).
    accepts: ClassVar[tuple[Kind, ...]] = ALL_KINDS
    suits: ClassVar[tuple[Kind, ...] | None] = None
    # Whether it reads the target.
    supervised: ClassVar[bool] = False
    # Whether strings in the columns that it names are levels or text, even if they look like numbers.
    wants_labels: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        _STEP_CLASSES[cls.__name__] = cls

    def fit_in(self, context: FitContext) -> None:
        """Learn from the context and change it. Only `FitContext.run` calls this."""
        raise NotImplementedError

    def uses_target(self) -> bool:
        """Override this where it depends on the parameters."""
        return self.supervised

    def label_columns(self) -> list[str]:
        """Source columns whose strings this step wants left as they are."""
        return self.named_columns() if self.wants_labels else []

    def named_columns(self) -> list[str]:
        """The names that `columns` spells out."""
        if self.columns is None:
            return []
        if isinstance(self.columns, Selector):
            return self.columns.names()
        entries: Iterable[Any] = self.columns if _is_many(self.columns) else [self.columns]
        names = [name for entry in entries for name in (entry if _is_many(entry) else [entry])]
        return list(dict.fromkeys(name if isinstance(name, str) else f"x{name}" for name in names))

    def choose_columns(self, context: FitContext) -> list[Variable]:
        """A named column of the wrong kind is an error; a selector passes over it."""
        for name, choices in _choices(cast("type", type(self))).items():
            if getattr(self, name) not in choices:
                listed = ", ".join(map(repr, choices))
                raise FeatsmithError(f"{name} must be one of {listed}, not {getattr(self, name)!r}.")
        named = [context.column(name) for name in self.named_columns()]
        if self.columns is None:
            return [column for column in context.columns.values() if column.kind in (self.suits or self.accepts)]
        if isinstance(self.columns, Selector):
            return [c for c in context.columns.values() if c.kind in self.accepts and self.columns.chooses(c.field)]
        for column in named:
            if column.kind not in self.accepts:
                raise FeatsmithError(
                    f"Column {column.name!r} is of kind {column.kind}, and this step takes {' or '.join(self.accepts)}."
                    f" Convert it with an earlier step, or declare it: kinds={{{column.name!r}: {self.accepts[0]!r}}}."
                )
        return named

    def stored(self) -> StoredStep:
        return StoredStep(type(self).__name__, {name: to_data(value) for name, value in self._given().items()})

    def _given(self) -> dict[str, Any]:
        """The parameters that differ from their defaults."""
        values = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))
        return {f.name: value for f, value in values if not (type(value) is type(f.default) and value == f.default)}

    def __repr__(self) -> str:
        """Python that builds the step again."""
        first = next(field.name for field in dataclasses.fields(self) if not field.kw_only)
        given = [repr(value) if name == first else f"{name}={value!r}" for name, value in self._given().items()]
        prefix = "fs." if type(self).__module__.startswith("featsmith.") else ""
        return f"{prefix}{type(self).__name__}({', '.join(given)})"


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
        labels = frozenset(self.label_columns())
        context = FitContext(training_table(X, y, labels=labels, needs_target=self.uses_target()))
        context.run(self)
        return context

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.uses_target()
        return tags


class ReplacingStep(Step):
    """A step whose features take their source's place, unless `keep` is set."""

    _: KW_ONLY
    keep: bool = False

    # Tells a feature from the source that is kept beside it: x_scaled.
    suffix: ClassVar[str] = "new"

    def _changes(self, columns: list[Variable], context: FitContext) -> Iterator[Change]:
        for change in self.learn(columns, context):
            if not self.keep:
                yield change
            elif isinstance(change, Feature):
                same_name = change.replaces is not None and change.name == change.replaces.name
                name = f"{change.name}_{self.suffix}" if same_name else change.name
                yield msgspec.structs.replace(change, name=name, replaces=None)
            elif not isinstance(change, Remove):
                yield change


def restore_step(stored: StoredStep) -> BaseStep:
    """An unfitted step from a recipe file. A user's own class must be defined by now: the file imports nothing."""
    if stored.step not in _STEP_CLASSES:
        raise FeatsmithError(
            f"The recipe uses the step {stored.step!r}. If it is your own, import it first. "
            + suggest(stored.step, _STEP_CLASSES)
        )
    try:
        return _STEP_CLASSES[stored.step](**{name: from_data(value) for name, value in stored.params.items()})
    except (TypeError, ValueError) as error:
        raise FeatsmithError(f"{stored.step}: {error}") from None


def _is_many(entry: object) -> bool:
    return isinstance(entry, Iterable) and not isinstance(entry, str)


@cache
def _choices(step_class: type) -> dict[str, tuple[Any, ...]]:
    return {name: get_args(hint) for name, hint in get_type_hints(step_class).items() if get_origin(hint) is Literal}
