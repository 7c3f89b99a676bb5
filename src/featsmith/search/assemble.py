"""A finished draft as a short list of steps."""

from featsmith.learn.step import BaseStep
from featsmith.search.draft import Branch, Draft
from featsmith.search.ideas import Idea, Unit
from featsmith.steps.categories import CountEncode, OneHot, Ordinal
from featsmith.steps.combine import Derive
from featsmith.steps.drop import Drop, Keep
from featsmith.steps.missing import FlagMissing, Impute
from featsmith.steps.network import IpParts
from featsmith.steps.outliers import Outliers
from featsmith.steps.scale import Scale
from featsmith.steps.target_encoding import TargetEncode, WoeEncode
from featsmith.steps.text import EmbedText, TextStats
from featsmith.table.schema import NUMERIC
from featsmith.table.selectors import everything, numeric

# Steps that treat each of their columns, or pairs, on its own, so that two with equal options are one with a list.
_COLUMN_BY_COLUMN = (CountEncode, FlagMissing, OneHot, Ordinal, TargetEncode, WoeEncode)
_UNPACKING = (IpParts, TextStats)


def assemble(draft: Draft, standardise: bool) -> list[BaseStep]:
    """With `standardise`, the steps end by clipping to the training range, filling gaps and scaling."""
    ideas = draft.needed_ideas()
    steps: list[BaseStep] = []
    for idea in ideas:
        if not any(_absorb(earlier, idea.step) for earlier in _reachable(steps, idea.step)):
            steps.append(idea.step.unfitted())
    steps += _dropping(draft, ideas)
    if standardise:
        steps += [Outliers(rule="quantile", quantiles=(0, 1)), Impute(), Scale()]
    return steps


def _dropping(draft: Draft, ideas: list[Idea]) -> list[BaseStep]:
    """The shorter way to say which columns are the features."""
    whole = draft.whole
    units: list[Unit] = [*(unit for unit in whole.made if isinstance(unit, str)), *ideas]
    hidden = [column.name for column in whole.columns(unit for unit in units if unit not in draft.shown)]
    shown = [column.name for column in whole.columns(draft.shown)]
    # On other rows, a step such as OneHot makes columns of other names.
    named_alike = not any(isinstance(unit, Idea) and _names_vary(unit.step, whole) for unit in draft.shown)
    if named_alike and 0 < len(shown) < len(hidden):
        return [Keep(shown)]
    # A column that no step can read, which may be absent from other rows, is dropped by its kind.
    if any(column.kind not in NUMERIC for column in whole.context.columns.values()):
        return [Drop(everything() - numeric()), *([Drop(hidden)] if hidden else [])]
    return [Drop(hidden)] if hidden else []


def _names_vary(step: BaseStep, whole: Branch) -> bool:
    by_class = step.uses_target() and whole.context.target.task == "multiclass"
    return by_class or type(step) in (OneHot, EmbedText)


def _reachable(steps: list[BaseStep], step: BaseStep) -> list[BaseStep]:
    """The latest steps, back to the last one that may have made a column which `step` reads."""
    if type(step) not in _COLUMN_BY_COLUMN:
        return steps[-1:]
    makers = [at for at, earlier in enumerate(steps) if type(earlier) not in _COLUMN_BY_COLUMN]
    return steps[max(makers, default=-1) + 1 :]


def _absorb(earlier: BaseStep, step: BaseStep) -> bool:
    if type(earlier) is not type(step):
        return False
    mine, theirs = earlier.get_params(), step.get_params()
    differing = [name for name in mine if mine[name] != theirs[name]]
    if isinstance(step, Derive):
        (name,) = differing
        earlier.set_params(**{name: mine[name] | theirs[name]})
    elif differing == ["parts"] or (differing == ["columns"] and type(step) in _COLUMN_BY_COLUMN + _UNPACKING):
        (name,) = differing
        entries = [value if isinstance(value, list) else [value] for value in (mine[name], theirs[name])]
        earlier.set_params(**{name: entries[0] + entries[1]})
    else:
        return False
    return True
