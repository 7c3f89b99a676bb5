"""Flags that put a column's whole effect into words: a gap, a stretch of hours, a set of values."""

from collections.abc import Iterator

import numpy as np

from featsmith.backends.statistics import Floats
from featsmith.search import screen
from featsmith.search.ideas import Idea, Proposal
from featsmith.search.survey import Survey
from featsmith.steps.bins import Interval
from featsmith.steps.categories import IsIn
from featsmith.steps.missing import FlagMissing
from featsmith.table.names import slug

# A flag is offered only where it tells this much of what its column can.
_SHARE_OF_EFFECT = 0.8
_MOST_LISTED = 12


def propose(survey: Survey) -> Iterator[Proposal]:
    bar = screen.bar_for(4 * len(survey.sources))
    ideas: list[Idea] = []
    gaps: list[np.ndarray] = []
    for name in survey.keys(len(survey.sources)):
        source = survey.sources[name]
        if source.numeric and len(source.knots) <= 2 and source.present.all():
            continue
        residuals = survey.residuals(name)
        if source.numeric and not source.present.all() and not any((source.present == seen).all() for seen in gaps):
            gap = screen.signal(source.gaps().codes, residuals)
            whole = screen.signal(source.key(8).codes, residuals)
            if gap.evidence > bar and (survey.linear or gap.share > _SHARE_OF_EFFECT * whole.share):
                gaps.append(source.present)
                ideas.append(Idea(FlagMissing(name), f"whether {name} is missing", finding=True))
        if len(source.key().levels) > 6 and (
            idea := _interval(survey, name, residuals) or _set(survey, name, residuals)
        ):
            ideas.append(idea)
    if ideas:
        # The screen's evidence for these is strong, and they say something readable: doing no harm is enough.
        yield Proposal("flags for telling gaps, intervals and values", tuple(ideas), bar=-2.0)


def _interval(survey: Survey, name: str, residuals: Floats) -> Idea | None:
    source = survey.sources[name]
    if not (source.numeric and source.few_values and source.present.all()):
        return None
    key, size = source.key(), len(source.knots)
    rows = np.concatenate([[0], np.cumsum(np.bincount(key.codes))])
    sums = np.concatenate([[0], np.cumsum(np.bincount(key.codes, residuals[:, 0]))])
    spans = [(low, high) for low in range(1, size - 2) for high in range(low + 2, size)]
    low, high = max(
        spans, key=lambda s: (sums[s[1]] - sums[s[0]]) ** 2 / ((n := rows[s[1]] - rows[s[0]]) * (survey.rows - n))
    )
    inside = ((key.codes >= low) & (key.codes < high)).astype(np.int32)
    found = screen.signal(inside, residuals)
    if found.evidence < 6 or found.share < _SHARE_OF_EFFECT * screen.signal(key.codes, residuals).share:
        return None
    # It must have two real edges: a threshold is nothing that a model needs to be told.
    if found.share < 1.3 * max(screen.signal((key.codes >= e).astype(np.int32), residuals).share for e in (low, high)):
        return None
    if inside.mean() > 0.5:
        low, high = high, low
    start, end = (_short(source.knots[edge]) for edge in (low, high))
    step = Interval(name, low=start, high=end, name=f"{name}_from_{slug(start)}_to_{slug(end)}")
    return Idea(step, f"whether {name} is from {start} up to {end}", builds_on=True, finding=True)


def _set(survey: Survey, name: str, residuals: Floats) -> Idea | None:
    source = survey.sources[name]
    key = source.key()
    if survey.is_derived(name) or len(key.levels) <= 20 or len(key.levels) > 0.9 * survey.rows:
        return None
    rows, own = np.bincount(key.codes), residuals[:, 0]
    # Against a number's smooth curve, so that only values which stand out from their neighbours count.
    judged = survey.residuals()[:, 0] if source.numeric and not source.few_values else own
    scores = np.bincount(key.codes, judged) / np.sqrt(rows) / (judged.std() or 1.0)
    scores[(rows < 8) | (rows > 0.25 * survey.rows) | key.levels.is_null().to_numpy()] = 0
    chosen = np.flatnonzero(scores * np.sign(scores[np.abs(scores).argmax()]) > screen.bar_for(int((rows >= 8).sum())))
    if not 0 < len(chosen) <= _MOST_LISTED:
        return None
    found = screen.signal(np.isin(key.codes, chosen).astype(np.int32), residuals)
    rivals = [key.codes, source.key(16).codes] if source.numeric else [key.codes]
    rest = ~np.isin(key.codes, chosen)
    if screen.signal(key.codes[rest], screen.tidy(residuals[rest])).evidence > 3:
        return None
    if found.evidence < 6 or found.share < _SHARE_OF_EFFECT * max(screen.signal(c, residuals).share for c in rivals):
        return None
    values = [_short(value) if source.numeric else value for value in key.levels.gather(chosen)]
    label = f"{name}_is_{'_or_'.join(map(slug, values))}"
    step = IsIn(name, values=values, name=label if len(label) < len(name) + 28 else f"{name}_in_{len(values)}_values")
    return Idea(step, f"whether {name} is {' or '.join(map(str, values))}", builds_on=True, finding=True)


def _short(number: float) -> float:
    return int(number) if float(number).is_integer() else float(number)
