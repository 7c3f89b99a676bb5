"""A list of steps, fitted together."""

from collections import Counter
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages
from typing import Any, Self

from featsmith import steps as catalogue
from featsmith.errors import FeatsmithError, suggest
from featsmith.fitted import file
from featsmith.fitted.file import Task
from featsmith.learn.context import FitContext
from featsmith.learn.row_step import LEFT_OUT, RowStep, prepared
from featsmith.learn.step import BaseStep, restore_step, wishes_of
from featsmith.learn.stored import from_data
from featsmith.learn.training import TrainingTable, training_table
from featsmith.learn.transformer import Transformer, finish, mention_unlabelled
from featsmith.progress import announce
from featsmith.table.frames import has_names
from featsmith.table.infer import Declared


def import_catalogue() -> None:
    """Define every built-in step, so that `step_classes` lists it."""
    for module in walk_packages(catalogue.__path__, f"{catalogue.__name__}."):
        import_module(module.name)


class Recipe(Transformer):
    """Steps that run in order, each on what the earlier ones left.

    `group` and `time` name columns that the folds of target encodings respect. `task` overrides the reading of the
    target, and `kinds` that of a column. The fitted steps are in `steps_`; `steps` is left as it was given.
    """

    def __init__(
        self,
        steps: Sequence[BaseStep] = (),
        *,
        group: str | None = None,
        time: str | None = None,
        task: Task | None = None,
        kinds: Mapping[str, Declared] | None = None,
        random_state: int = 0,
    ) -> None:
        self.steps = steps
        self.group = group
        self.time = time
        self.task = task
        self.kinds = kinds
        self.random_state = random_state

    @classmethod
    def from_file(cls, path: str | Path) -> Self:
        """The unfitted recipe whose steps a file lists, to fit on new data."""
        content = file.read(path)
        import_catalogue()
        steps = [restore_step(stored) for stored in content.steps]
        try:
            return cls(steps, **{name: from_data(value) for name, value in content.options.items()})
        except (TypeError, ValueError) as error:
            raise FeatsmithError(f"{path} has damaged options ({error}). Save the recipe again.") from None

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the training rows' features. No encoded value holds its own row's label."""
        for step in self._checked_steps():
            if isinstance(step, RowStep):
                raise FeatsmithError(
                    f"{type(step).__name__} changes the rows, so the features would no longer pair with y. Use "
                    "fs.Workflow(recipe, model), or recipe.prepare(X, y), which returns the labels too."
                )
        return super().fit_transform(X, y)

    def prepare(self, X: Any, y: Any = None) -> tuple[Any, Any]:
        """Fit, and return the training features and their labels, after any step that adds or drops rows."""
        context = self.fit_on(self.training_table(X, y, needs_target=True), named=has_names(X))
        mention_unlabelled(context, LEFT_OUT)
        return prepared(context, X, y)

    def training_table(self, X: Any, y: Any, *, needs_target: bool = False) -> TrainingTable:
        """X and y, typed as this recipe reads them. The target is read if a step needs it, or the caller."""
        steps = self._checked_steps()
        return training_table(
            X,
            y,
            task=self.task,
            group=self.group,
            time=self.time,
            kinds=self.kinds,
            needs_target=needs_target or any(step.uses_target() or step.changes_rows for step in steps),
            **wishes_of(steps),
        )

    def fit_on(self, table: TrainingTable, *, named: bool = True) -> FitContext:
        """Fit on rows that are already typed. `named` is false if they came from an array."""
        context = self._run_on_table(table)
        self._adopt(finish(context, self._stored_options()), named)
        return context

    def run_on(self, table: TrainingTable) -> FitContext:
        """Fit copies of the steps on rows that are already typed, such as a side of a split. Changes nothing here."""
        context = FitContext(table, self.random_state)
        for done, step in enumerate(self._checked_steps()):
            announce(f"Fitting {type(step).__name__}", done, len(self.steps))
            context.run(step.unfitted())
        return context

    @property
    def named_steps(self) -> dict[str, BaseStep]:
        """The steps by the names that parameters use: "scale", or "scale-1" and "scale-2" if there are two."""
        steps = self.steps if isinstance(self.steps, list | tuple) else ()
        names = [type(step).__name__.lower() for step in steps]
        totals, seen = Counter(names), Counter[str]()
        named = {}
        for name, step in zip(names, steps, strict=True):
            seen[name] += 1
            named[name if totals[name] == 1 else f"{name}-{seen[name]}"] = step
        return named

    @property
    def named_steps_(self) -> dict[str, BaseStep]:
        """The fitted steps, by the same names. Each has `learnt()`, `explain()` and its own results."""
        return Recipe(self.steps_).named_steps

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep=False)
        for name, step in self.named_steps.items() if deep else ():
            params[name] = step
            if isinstance(step, BaseStep):
                params.update({f"{name}__{key}": value for key, value in step.get_params().items()})
        return params

    def set_params(self, **params: Any) -> Self:
        for name in super().get_params(deep=False).keys() & params.keys():
            setattr(self, name, params.pop(name))
        named = self.named_steps
        if replaced := {name: params.pop(name) for name in named.keys() & params.keys()}:
            named |= replaced
            # As in a Pipeline, so that a grid can try going without a step.
            named = {name: step for name, step in named.items() if step not in (None, "passthrough")}
            self.steps = list(named.values())
        for key, value in params.items():
            name, _, parameter = key.partition("__")
            if name not in named:
                raise FeatsmithError(f"Recipe has no parameter {key!r}. {suggest(key, self.get_params())}")
            named[name].set_params(**{parameter: value})
        return self

    def _checked_steps(self) -> Sequence[BaseStep]:
        if not isinstance(self.steps, list | tuple):
            raise FeatsmithError(f"A Recipe takes a list of steps, not {self.steps!r}.")
        for step in self.steps:
            if not isinstance(step, BaseStep):
                raise FeatsmithError(f"{step!r} is not a step. A Recipe takes steps such as fs.Scale().")
        return self.steps

    def _run_steps(self, X: Any, y: Any) -> FitContext:
        return self._run_on_table(self.training_table(X, y))

    def _run_on_table(self, table: TrainingTable) -> FitContext:
        context = self.run_on(table)
        self.steps_ = context.steps
        return context

    def _stored_options(self) -> Mapping[str, Any]:
        return {name: value for name, value in self.get_params(deep=False).items() if name != "steps"}

    def _repr_html_(self) -> None:
        """In a notebook too it shows as Python, not as scikit-learn's diagram."""

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self)}

    def __repr__(self) -> str:
        """Python to paste and edit."""
        options = {name: value for name, value in self._stored_options().items() if value not in (None, 0)}
        steps = "".join(f"\n    {step!r}," for step in self.named_steps.values())
        rest = "".join(f", {name}={value!r}" for name, value in options.items())
        return f"fs.Recipe([{steps}{chr(10) if steps else ''}]{rest})"
