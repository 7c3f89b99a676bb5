"""Features by key: crosses of categories, numbers used as codes, and a number against its group."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from featsmith.search import screen
from featsmith.search.ideas import Idea, Proposal
from featsmith.search.survey import Survey
from featsmith.steps.categories import CountEncode
from featsmith.steps.combine import GroupStat
from featsmith.steps.target_encoding import TargetEncode

_MOST_OFFERED = 4
_MANY_LEVELS = 20
_WORDS = {"mean": "the mean of {} by {}", "difference": "{} less its mean by {}", "std": "the spread of {} by {}"}


def sparse_pairs(survey: Survey) -> list[tuple[str, str]]:
    """All pairs of the strongest large categories, where there are enough to say something together."""
    sizes = {name: len(survey.sources[name].key().levels) for name in survey.keys(24)}
    large: list[str] = []

    def cells(*pair: str) -> int:
        return len(np.unique(survey.cells(pair)))

    for name, size in sizes.items():
        # An alias of an earlier one would only repeat its pairs.
        alias = any(size == sizes[other] >= cells(name, other) for other in large)
        if not survey.sources[name].numeric and size > _MANY_LEVELS and not alias:
            large.append(name)
    # Where one lies within the other, as an address in its subnet, the pair adds nothing.
    pairs = [(a, b) for a, b in combinations(large[:8], 2) if cells(a, b) > max(sizes[a], sizes[b])]
    return pairs if len(pairs) > 2 else []


def repeating_numbers(survey: Survey) -> list[str]:
    """Numbers whose exact value tells more than their size, as a code's does."""
    residuals = survey.residuals()
    names = [n for n in survey.keys(40) if survey.sources[n].numeric and not survey.sources[n].few_values]
    names = [name for name in names if not survey.is_derived(name)]
    found = {name: screen.signal(survey.cells([name]), residuals) for name in names}
    return sorted((n for n in names if found[n].evidence > screen.bar_for(len(names))), key=lambda n: -found[n].share)


def crosses(survey: Survey) -> Iterator[Proposal]:
    if len(survey.target.classes) > 10:
        return
    residuals, bar, ideas = survey.residuals(), screen.bar_for(500), list[Idea]()
    discrete = [p for _, p in survey.pairs if all(not (s := survey.sources[n]).numeric or s.few_values for n in p)]
    for key in [*discrete[:12], *((name,) for name in repeating_numbers(survey))]:
        cells = survey.cells(key)
        room = sum(len(idea.step.named_columns()) == len(key) for idea in ideas) < _MOST_OFFERED
        if room and screen.signal(cells, residuals).evidence > bar:
            residuals = screen.without(cells, residuals)
            step = TargetEncode(key if len(key) > 1 else key[0], keep=True)
            ideas.append(Idea(step, f"the mean target by {' and '.join(key)}", finding=not ideas))
    if ideas:
        yield Proposal("the mean target by crosses and by exact values", tuple(ideas))


def all_pairs(survey: Survey) -> Iterator[Proposal]:
    """Sparse crosses each say too little to pass a screen, yet can say much together."""
    counts = [
        Idea(CountEncode(pair, leave_one_out=True), f"how common each {' and '.join(pair)} are together")
        for pair in sparse_pairs(survey)
    ]
    if counts:
        yield Proposal("counts of all pairs of large categories", tuple(counts))


def statistics(survey: Survey) -> Iterator[Proposal]:
    sources, numbers = survey.sources, survey.numbers(40)
    keys = [
        n for n in survey.keys(30) if not sources[n].numeric and 6 <= len(sources[n].key().levels) < survey.rows / 3
    ]
    missed, found = survey.model_residuals, []
    for key in keys[:5]:
        # Only a number that differs between the groups has anything to say about them.
        cells = sources[key].key().codes
        varies = {n: screen.signal(cells, screen.tidy(sources[n].standard[:, None])).share for n in numbers}
        columns = [name for name in numbers if varies[name] > 0.05][:8]
        for stat in _WORDS if columns else ():
            outputs = survey.outputs_of(GroupStat(columns, by=key, stats=[stat]))
            for name, values in zip(columns, outputs.values(), strict=True):
                codes = screen.binned(values, 8)
                signal = screen.signal(codes, missed)
                if stat == "mean" and len(sources[key].key().levels) > _MANY_LEVELS:
                    # Does the group's mean say what the key itself says?
                    restored = survey.residuals(key)
                    summary = screen.signal(codes, restored)
                    signal = max(signal, summary) if summary.share > screen.signal(cells, restored).share else signal
                found.append((signal, name, key, stat, codes))
    ideas: list[Idea] = []
    bar = screen.bar_for(len(found))
    for signal, name, key, stat, codes in sorted(found, key=lambda entry: -entry[0].share):
        evidence = screen.signal(codes, missed).evidence if ideas else signal.evidence
        if min(evidence, signal.evidence) > bar and len(ideas) < _MOST_OFFERED:
            missed = screen.without(codes, missed)
            step, description = GroupStat(name, by=key, stats=[stat]), _WORDS[stat].format(name, key)
            ideas.append(Idea(step, description, builds_on=True, derived=True, finding=not ideas))
    if ideas:
        yield Proposal("numbers summarised by group", tuple(ideas), bar=0.5)
