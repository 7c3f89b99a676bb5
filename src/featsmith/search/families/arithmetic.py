"""Ratios, differences, sums and products of the strongest numbers."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np

from featsmith.backends.statistics import Floats
from featsmith.formula.printer import quote
from featsmith.search import screen
from featsmith.search.ideas import Idea, Proposal
from featsmith.search.screen import Codes
from featsmith.search.survey import Survey
from featsmith.steps.combine import Derive
from featsmith.steps.scorecard.terms import Source

Pair = tuple[str, str]

_STRONGEST = 12
_MOST_OFFERED = 6


class _Form(NamedTuple):
    name: str
    formula: str
    # Whether it holds a learnt constant, which makes it harder to read and so raises its bar.
    contrived: bool = False


class _Candidate(NamedTuple):
    worth: float
    pair: Pair
    form: _Form
    codes: Codes
    # Whether it tells all that its two columns do, rather than just something that the models have missed.
    summarises: bool


def propose(survey: Survey) -> Iterator[Proposal]:
    """Then once more on what was kept, which gives features of three columns."""
    # Sums and ratios of places in a cycle, such as hour and weekday, mean nothing.
    numbers = [name for name in survey.numbers(len(survey.sources)) if not survey.columns[name].field.period]
    numbers = [name for name in numbers if not survey.names_the_date(name)]
    pairs = list(combinations(numbers[:_STRONGEST], 2))
    pairs += [pair for _, pair in survey.pairs[:20] if set(pair) <= set(numbers) and pair not in pairs]
    first = _best(survey, pairs)
    if first:
        yield _proposal("arithmetic on pairs of numbers", first)
    kept = [candidate for candidate in first if candidate.form.name in survey.sources][:3]
    pairs = [(made.form.name, name) for made in kept for name in numbers[: 2 * _STRONGEST] if name not in made.pair]
    if second := _best(survey, pairs):
        yield _proposal("arithmetic on three numbers", second)


def _proposal(description: str, chosen: list[_Candidate]) -> Proposal:
    ideas = (
        Idea(
            Derive({c.form.name: c.form.formula}), c.form.formula, builds_on=True, derived=True, finding=c is chosen[0]
        )
        for c in chosen
    )
    return Proposal(description, tuple(ideas), bar=0.5)


def _best(survey: Survey, pairs: list[Pair]) -> list[_Candidate]:
    """A formula for each of the few best pairs, each judged on what those before it leave."""
    forms = {pair: _forms(*(survey.sources[name] for name in pair)) for pair in pairs}
    # Derive would replace a column of the same name.
    taken = survey.draft.whole.context.columns
    # A learnt constant on top of other arithmetic is more than a reader can follow.
    forms = {
        pair: [f for f in options if f.name not in taken and not (f.contrived and survey.is_derived(pair[0]))]
        for pair, options in forms.items()
    }
    every = [form for options in forms.values() for form in options]
    if not every:
        return []
    outputs = survey.outputs_of(Derive({f"candidate {index}": form.formula for index, form in enumerate(every)}))
    codes = {form: screen.binned(values) for form, values in zip(every, outputs.values(), strict=True)}
    # A linear model misses every curve, which is no reason to combine two columns.
    left = [survey.residuals(), survey.residuals() if survey.linear else survey.model_residuals]
    bar = screen.bar_for(len(every))
    found = (_best_form(survey, pair, {form: codes[form] for form in forms[pair]}, left, bar) for pair in pairs)
    chosen: list[_Candidate] = []
    for candidate in sorted(filter(None, found), key=lambda candidate: -candidate.worth):
        fresh = not any(name in earlier.pair for earlier in chosen for name in candidate.pair)
        if (candidate.summarises and fresh) or any(screen.signal(candidate.codes, r).evidence > bar for r in left):
            left = [screen.without(candidate.codes, residuals) for residuals in left]
            chosen.append(candidate)
        if len(chosen) == _MOST_OFFERED:
            break
    return chosen


def _best_form(
    survey: Survey, pair: Pair, codes: Mapping[_Form, Codes], left: list[Floats], bar: float
) -> _Candidate | None:
    singles = [survey.sources[name].key(16).codes for name in pair]
    grid = screen.joined(*(survey.sources[name].key(8).codes for name in pair))
    together = survey.residuals(*pair)
    shares = {form: screen.signal(cells, together).share for form, cells in codes.items()}
    apart = [screen.signal(cells, together).share for cells in singles]
    # A formula must tell more than either column, and much of what their grid tells, or it is a mere stand-in.
    rivals = [(cells, 1.3) for cells in singles] + [(grid, 0.5)]
    floors = [max(weight * screen.signal(cells, residuals).share for cells, weight in rivals) for residuals in left]
    found = []
    for form, cells in codes.items():
        signals = [screen.signal(cells, residuals) for residuals in left]
        telling = any(s.evidence > bar + form.contrived and s.share > f for s, f in zip(signals, floors, strict=True))
        enough = max(0.9 * sum(apart), 1.2 * max(apart), 0.01)
        summarises = not form.contrived and shares[form] == max(shares.values()) > enough
        if telling or summarises:
            worth = sum(signal.share for signal in signals) + 0.1 * summarises * (shares[form] - max(apart))
            found.append(_Candidate(worth * (0.75 if form.contrived else 1), pair, form, cells, summarises))
    best = max(found, key=lambda candidate: candidate.worth, default=None)
    if best and (summary := next((candidate for candidate in found if candidate.summarises), None)):
        return summary._replace(worth=best.worth)
    return best


def _forms(a: Source, b: Source) -> list[_Form]:
    """The formulas that make sense for two numbers."""
    first, second = (source.numbers[source.present] for source in (a, b))
    x, y = quote(a.name), quote(b.name)
    forms = [_Form(f"{a.name}_times_{b.name}", f"{x} * {y}")]
    # A divisor must keep to one side of zero, and seldom touch it.
    zeros = [1.0 if values.min() < 0 < values.max() else np.mean(values == 0) for values in (first, second)]
    if min(zeros) < 0.2:
        top, bottom = (b, a) if (zeros[0], -abs(first.mean())) < (zeros[1], -abs(second.mean())) else (a, b)
        forms.append(_Form(f"{top.name}_per_{bottom.name}", f"{quote(top.name)} / {quote(bottom.name)}"))
    scale = first.std() / second.std()
    if not 0 < scale < np.inf:
        return forms
    # Numbers of very different spread are not of one unit, and are brought to one.
    rescaled = not 0.2 < scale < 5
    term, suffix = (f"{float(f'{scale:.2g}')!r} * {y}", "_scaled") if rescaled else (y, "")
    forms.append(_Form(f"{a.name}_minus_{b.name}{suffix}", f"{x} - {term}", rescaled))
    forms.append(_Form(f"{a.name}_plus_{b.name}{suffix}", f"{x} + {term}", rescaled))
    centred = [_centred(x, first), _centred(y, second)]
    if centred != [x, y]:
        forms.append(_Form(f"{a.name}_times_{b.name}_centred", " * ".join(centred), contrived=True))
    return forms


def _centred(name: str, values: Floats) -> str:
    middle, spread = float(np.median(values)), float(values.std())
    if abs(middle) < 0.15 * spread:
        return name
    rounded = round(middle, 1 - int(np.floor(np.log10(spread))))
    return f"({name} {'-' if rounded > 0 else '+'} {abs(rounded)!r})"
