"""A Scorecard, whose terms are chosen by its own held-out loss: far cheaper than by the user's model."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.stats import skew

from featsmith.backends.statistics import Floats
from featsmith.formula.printer import quote
from featsmith.phrases import count
from featsmith.search import screen
from featsmith.search.families.groups import repeating_numbers, sparse_pairs
from featsmith.search.families.neighbours import on_strongest
from featsmith.search.ideas import Idea, Proposal
from featsmith.search.screen import Codes, Signal
from featsmith.search.survey import Additive, Survey
from featsmith.steps.bins import Bin
from featsmith.steps.categories import Ordinal
from featsmith.steps.combine import Derive
from featsmith.steps.methods.target_sums import outcomes
from featsmith.steps.scorecard import Scorecard
from featsmith.steps.scorecard.step import MOST_CLASSES

_ROUNDS = 4
_TERMS_A_ROUND = 8


class _Joint(NamedTuple):
    option: Literal["tables", "slopes", "surfaces"]
    names: tuple[str, ...]


def propose(survey: Survey) -> Iterator[Proposal]:
    if len(survey.target.classes) > MOST_CLASSES or not survey.sources:
        return
    (columns, fitted), joints = _useful(survey), list[_Joint]()

    def attempt(more: list[_Joint]) -> bool:
        nonlocal fitted, joints
        if not more or _evidence(survey, fitted, rival := survey.fit(columns, **_options(joints + more))) < 1:
            return False
        fitted, joints = rival, joints + more
        return True

    attempt(_screened(survey, fitted, joints))
    attempt([joint for pair in sparse_pairs(survey) if (joint := _Joint("tables", pair)) not in joints])
    # Each class has its own score, and multiplies the cost.
    for _ in range(_ROUNDS - 1 if survey.outcomes.shape[1] == 1 else 1):
        if not attempt(_screened(survey, fitted, joints)):
            break
    options = _options(joints)
    step = Scorecard(columns, link="log" if survey.link == "log" else "auto", name=_free(survey, "score"), **options)
    verb = "multiplying" if survey.link == "log" else "adding"
    terms = count(len(columns), "column") + (f" and {count(len(joints), 'combination')}" if joints else "")
    ideas = [Idea(step, f"a scorecard, {verb} points for {terms}")]
    made, summary = _made(survey, step), list[Idea]()
    if _ordered_classes(survey):
        ordinal = Scorecard(columns, link="identity", name=_free(survey, "rank_score"), **options)
        ideas.append(Idea(ordinal, f"a scorecard of the class's rank, from {terms}"))
        summary = [] if survey.linear else _ranks_nearby(survey)
        made = [ordinal.name, *([_free(survey, "rank_nearby")] if summary else [])]
    if not survey.linear and survey.target.classes:
        summary += _grades(made, survey.rows)
    elif not survey.linear and skew(survey.y) > 1.5:
        # Trees bin by count, and would see the long tail, which makes most of the squared error, as one value.
        floor = float(f"{np.quantile(fitted.expected, 0.9):.3g}")
        top = Derive({f"{step.name}_top": f"max({quote(step.name)}, {floor!r})"})
        ideas.append(Idea(top, "the top tenth of the score"))
    yield Proposal("a scorecard", tuple(ideas), bar=0.0, summary=tuple(summary))


def _free(survey: Survey, stem: str) -> str:
    """A name that no column's begins with, so that the names which later steps add to it are free too."""
    while any(name.startswith(stem) for name in survey.draft.whole.context.columns):
        stem = f"new_{stem}"
    return stem


def _made(survey: Survey, step: Scorecard) -> list[str]:
    return [step.name + suffix for suffix in outcomes(survey.draft.whole.context)]


def _ranks_nearby(survey: Survey) -> list[Idea]:
    """The mean rank of the nearest rows' classes: a second opinion that needs no additivity."""
    if len(numbers := survey.numbers(12)) < 2:
        return []
    step = on_strongest(survey, numbers, [60])
    shares = [quote(column.name) for column in survey.outputs_of(step)]
    mean = " + ".join(f"{rank} * {share}" for rank, share in enumerate(shares) if rank)
    return [
        Idea(step, "the classes of the nearest rows", builds_on=True),
        Idea(Derive({_free(survey, "rank_nearby"): mean}), "the mean rank of the nearest rows", builds_on=True),
    ]


def _grades(names: list[str], rows: int) -> list[Idea]:
    bins = max(6, round(1.3 * rows ** (1 / 3) / min(len(names), 2.5)))
    return [
        Idea(Bin(names, bins=bins, keep=True), "the score, cut into bins", builds_on=True),
        Idea(Ordinal([f"{name}_{Bin.suffix}" for name in names], keep=True), f"the score in {bins} grades"),
    ]


def _options(joints: list[_Joint]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for option, names in joints:
        options.setdefault(option, []).append(names)
    return options


def _useful(survey: Survey) -> tuple[list[str], Additive]:
    """The columns whose points vary more than chance would make them, unless the many weak ones add up."""
    everything = survey.additive
    chance = everything.residuals.var(axis=0).sum() / survey.rows
    strength = {name: float((effect**2).mean(axis=0).sum()) / chance for name, effect in everything.taken.items()}
    for bar in (8.0, 2.0):
        columns = [name for name in survey.sources if strength.get(name, 0.0) > bar]
        if len(columns) == len(strength):
            break
        # They were picked on these rows, so merely matching all the columns there would not be enough.
        if columns and _evidence(survey, everything, fitted := survey.fit(columns)) > 0.5:
            return columns, fitted
    return [name for name in survey.sources if strength.get(name, 0.0) > 0.3] or list(survey.sources), everything


def _evidence(survey: Survey, before: Additive, after: Additive) -> float:
    """By how many standard errors the loss fell. Absolute errors are the steadier guide for a number."""
    falls = before.losses - after.losses if survey.link == "logit" else np.sqrt(before.losses) - np.sqrt(after.losses)
    return float(falls.mean() / (falls.std() or 1.0) * np.sqrt(len(falls)))


def _ordered_classes(survey: Survey) -> bool:
    """Whether the classes, in their own order, lie along one direction of the columns."""
    if survey.target.task != "multiclass" or survey.outcomes.shape[1] != len(survey.target.classes):
        return False
    rank = survey.additive.expected @ np.arange(len(survey.target.classes)) / survey.additive.expected.sum(axis=1)
    numeric = not isinstance(survey.target.classes[0], str)
    return bool(
        numeric and len(survey.target.classes) > 3 and rank.std() > 0 and np.corrcoef(rank, survey.y)[0, 1] > 0.3
    )


def _screened(survey: Survey, fitted: Additive, present: list[_Joint]) -> list[_Joint]:
    """The few terms that best explain what is left, each judged after those before it."""
    residuals, keys = survey.tidy(fitted.residuals), survey.keys(14)
    numbers = [name for name in survey.numbers(14) if not survey.names_the_date(name)]
    pairs = dict.fromkeys([*combinations(keys, 2), *(pair for _, pair in survey.pairs[:30])])
    candidates = [_Joint("tables", pair) for pair in pairs]
    candidates += [_Joint("tables", (name,)) for name in repeating_numbers(survey)]
    for _, names in [joint for joint in present if len(joint.names) == 2][:8]:
        candidates += [_Joint("tables", (*names, name)) for name in keys if name not in names]
    candidates += [_Joint("slopes", (x, by)) for x in survey.numbers(12) for by in survey.keys(20) if x != by]
    smooth = [name for name in numbers if not (survey.sources[name].few_values or survey.is_derived(name))]
    candidates += [_Joint("surfaces", pair) for pair in combinations(smooth, 2)]
    known = {_identity(joint) for joint in present}
    candidates = list({_identity(joint): joint for joint in candidates if _identity(joint) not in known}.values())
    bar = screen.bar_for(len(candidates)) - 0.5
    found = sorted(((_signal(survey, joint, residuals), joint) for joint in candidates), reverse=True)
    chosen: list[_Joint] = []
    for first, joint in found[: 10 * _TERMS_A_ROUND]:
        now = _signal(survey, joint, residuals) if chosen and first.evidence > bar else first
        if now.evidence > bar and now.share > 0.4 * first.share and len(chosen) < _TERMS_A_ROUND:
            chosen.append(joint)
            cells, factor = _cells(survey, joint)
            residuals = residuals - factor * (residuals * factor - screen.without(cells, residuals * factor))
    return chosen


def _identity(joint: _Joint) -> tuple[str, tuple[str, ...]]:
    return joint.option, joint.names if joint.option == "slopes" else tuple(sorted(joint.names))


def _signal(survey: Survey, joint: _Joint, residuals: Floats) -> Signal:
    cells, factor = _cells(survey, joint)
    found = screen.signal(cells, residuals * factor)
    # A surface has many cells, and must do clearly better than the plain table of its pair.
    return Signal(found.share * 0.8, found.evidence) if joint.option == "surfaces" else found


def _cells(survey: Survey, joint: _Joint) -> tuple[Codes, Floats | float]:
    sources = [survey.sources[name] for name in joint.names]
    if joint.option == "slopes":
        return sources[1].key(6 if sources[1].numeric else None).codes, sources[0].standard[:, None]
    if joint.option == "surfaces":
        return screen.joined(*(source.key(29 if survey.rows > 3_000 else 16).codes for source in sources)), 1.0
    return survey.cells(joint.names), 1.0
