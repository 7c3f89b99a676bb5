"""Ratios, differences, sums and products of the strongest numbers."""

import os
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from featsmith.formula.printer import quote
from featsmith.search import screen
from featsmith.search.ideas import Idea, Proposal
from featsmith.search.screen import Codes
from featsmith.search.survey import Survey
from featsmith.steps.combine import Derive
from featsmith.steps.scorecard.terms import Source

_STRONGEST = int(os.environ.get("AS", 12))
_MOST_OFFERED = int(os.environ.get("AO", 6))


class _Candidate(NamedTuple):
    worth: float
    name: str
    formula: str
    codes: Codes
    # Whether it is offered for standing in for its pair, rather than for what the models have missed.
    summarises: bool


def propose(survey: Survey) -> Iterator[Proposal]:
    """Then once more on what was kept, which gives features of three or four columns."""
    before = set(survey.sources)
    numbers = [name for name in survey.numbers(len(before)) if not survey.names_the_date(name)]
    pairs = list(combinations(numbers[:_STRONGEST], 2))
    pairs += [pair for _, pair in survey.pairs[:20] if set(pair) <= set(numbers) and pair not in pairs]
    yield from _best(survey, pairs, "arithmetic on pairs of numbers")
    kept = [name for name in survey.numbers(_STRONGEST) if name not in before][:3]
    others = [name for name in survey.numbers(_STRONGEST + 3) if name in numbers]
    yield from _best(survey, [(a, b) for a in kept for b in others], "arithmetic on three numbers")


def _best(survey: Survey, pairs: list[tuple[str, str]], description: str) -> Iterator[Proposal]:
    # Sums and ratios of places in a cycle, such as hour and weekday, mean nothing.
    pairs = [pair for pair in pairs if not any(survey.columns[name].field.period for name in pair)]
    forms = {pair: _forms(*(survey.sources[name] for name in pair)) for pair in pairs}
    formulas = [formula for options in forms.values() for formula in options.values()]
    if not formulas:
        return
    outputs = survey.outputs_of(Derive({f"candidate {index}": formula for index, formula in enumerate(formulas)}))
    codes = {formula: screen.binned(values) for formula, values in zip(formulas, outputs.values(), strict=True)}
    missed, additive, bar = survey.model_residuals, survey.residuals(), screen.bar_for(len(formulas))
    if survey.linear:
        # A linear model misses every curve, which is no reason to combine two columns.
        missed = additive
    candidates = []
    for pair, options in forms.items():
        together = survey.residuals(*pair)
        shares = {name: screen.signal(codes[formula], together).share for name, formula in options.items()}
        apart = [screen.signal(survey.sources[name].key(16).codes, together).share for name in pair]
        grid = screen.joined(*(survey.sources[name].key(8).codes for name in pair))
        # A formula must tell more than either column, and most of what their grid tells, or it is a mere stand-in.
        rivals = [(survey.sources[name].key(16).codes, 1.3) for name in pair] + [(grid, 0.7)]
        floors = [max(weight * screen.signal(c, r).share for c, weight in rivals) for r in (missed, additive)]
        found = []
        for name, formula in options.items():
            signals = [screen.signal(codes[formula], residuals) for residuals in (missed, additive)]
            contrived = name.endswith(("_centred", "_scaled"))
            summarises = shares[name] == max(shares.values()) > max(0.9 * sum(apart), 1.2 * max(apart), 0.01)
            telling = any(
                s.evidence > bar + contrived and s.share > floor for s, floor in zip(signals, floors, strict=True)
            )
            if telling or (summarises and not contrived):
                worth = sum(signal.share for signal in signals) + 0.1 * summarises * (shares[name] - max(apart))
                found.append(_Candidate(worth * (0.75 if contrived else 1), name, formula, codes[formula], summarises))
        candidates += sorted(found, key=lambda candidate: -candidate.worth)[:1]
    ideas, used = [], set[str]()
    pair_of = {formula: pair for pair, options in forms.items() for formula in options.values()}
    for candidate in sorted(candidates, key=lambda candidate: -candidate.worth):
        still = max(screen.signal(candidate.codes, residuals).evidence for residuals in (missed, additive)) > bar
        if still or (candidate.summarises and not used & set(pair_of[candidate.formula])):
            missed, additive = (screen.without(candidate.codes, residuals) for residuals in (missed, additive))
            used.update(pair_of[candidate.formula])
            ideas.append(
                Idea(Derive({candidate.name: candidate.formula}), candidate.formula, builds_on=True, derived=True)
            )
        if len(ideas) == _MOST_OFFERED:
            break
    if ideas:
        yield Proposal(description, tuple(ideas), bar=0.5)


def _forms(a: Source, b: Source) -> dict[str, str]:
    """The formulas that make sense for two numbers, by feature name."""
    first, second = (source.numbers[source.present] for source in (a, b))
    x, y = quote(a.name), quote(b.name)
    forms = {f"{a.name}_times_{b.name}": f"{x} * {y}"}
    # A divisor must keep to one side of zero, and seldom touch it.
    zeros = [np.mean(values == 0) if values.min() * values.max() >= 0 else 1.0 for values in (first, second)]
    if min(zeros) < 0.2:
        top, bottom = (b, a) if (zeros[0], -abs(first.mean())) < (zeros[1], -abs(second.mean())) else (a, b)
        forms[f"{top.name}_per_{bottom.name}"] = f"{quote(top.name)} / {quote(bottom.name)}"
    scale = first.std() / (second.std() or 1.0)
    if not 0 < scale < np.inf:
        return forms
    # Numbers of very different spread are not of one unit, and are brought to one.
    term, suffix = (y, "") if 0.2 < scale < 5 else (f"{float(f'{scale:.2g}')!r} * {y}", "_scaled")
    forms[f"{a.name}_minus_{b.name}{suffix}"] = f"{x} - {term}"
    forms[f"{a.name}_plus_{b.name}{suffix}"] = f"{x} + {term}"
    centred = [_centred(name, values) for name, values in ((x, first), (y, second))]
    if centred != [x, y]:
        forms[f"{a.name}_times_{b.name}_centred"] = " * ".join(centred)
    return forms


def _centred(name: str, values: np.ndarray) -> str:
    middle, spread = float(np.median(values)), float(values.std())
    if abs(middle) < 0.15 * spread:
        return name
    rounded = round(middle, 1 - int(np.floor(np.log10(spread))))
    return f"({name} {'-' if rounded > 0 else '+'} {abs(rounded)!r})"
