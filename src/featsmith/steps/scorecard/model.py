"""A scorecard's terms, built from sampled columns and fitted once per fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from featsmith.backends.statistics import Floats
from featsmith.steps.scorecard.solver import Link, Straight, solve
from featsmith.steps.scorecard.terms import CurveTerm, Key, Source, TableTerm

Term = CurveTerm | TableTerm

# A number's bins within a table, and the ever finer grids of a surface. Grids that do not nest blur each other's edges.
TABLE_BINS = 6
SURFACE_BINS = (5, 9, 16, 29, 51, 91)
_MAIN_VARIANCE = 0.1
_JOINT_VARIANCE = 0.03


def table_key(source: Source, alone: bool = False) -> Key:
    return source.key(TABLE_BINS if source.numeric and not (alone or source.few_values) else None)


def build_terms(
    sources: Mapping[str, Source],
    columns: Sequence[str],
    tables: Sequence[Sequence[str]] = (),
    slopes: Sequence[Sequence[str]] = (),
    surfaces: Sequence[Sequence[str]] = (),
) -> list[Term]:
    """From coarse to fine, so that what a whole column explains is not credited to its cells."""
    terms: list[Term] = []
    for source in (sources[name] for name in columns):
        if source.numeric and len(source.knots) > 1:
            terms.append(CurveTerm(source.name, source, _MAIN_VARIANCE))
        if source.numeric and source.present.any() and not source.present.all():
            terms.append(TableTerm(f"{source.name}_missing", [source.gaps()], _MAIN_VARIANCE, column=source.name))
    categories = sorted((sources[n] for n in columns if not sources[n].numeric), key=lambda s: len(s.key().levels))
    terms += [TableTerm(s.name, [s.key()], _MAIN_VARIANCE, column=s.name) for s in categories]
    for times, by in ((sources[a], sources[b]) for a, b in slopes):
        name = f"{times.name}_slope_by_{by.name}"
        if by.numeric and len(by.knots) > 1:
            terms.append(CurveTerm(name, by, _JOINT_VARIANCE, times))
        else:
            terms.append(TableTerm(name, [by.key()], _JOINT_VARIANCE, times))
    for names in tables:
        keys = [table_key(sources[name], alone=len(names) == 1) for name in names]
        terms.append(TableTerm("_".join(names), keys, _JOINT_VARIANCE))
    for bins in SURFACE_BINS:
        for names in surfaces:
            keys = [sources[name].key(bins) for name in names]
            terms.append(TableTerm(f"{'_'.join(names)}_grid{bins}", keys, _JOINT_VARIANCE))
    return terms


@dataclass(frozen=True)
class Solution:
    """The last two axes of each array are the outcomes and the models. Points are on the link's scale."""

    intercept: Floats
    points: list[Floats]
    # The lowest and highest score of a model's own rows. Extreme terms that never met there do not add up beyond.
    low: Floats
    high: Floats
    scores: Floats


def fit_terms(terms: Sequence[Term], outcomes: Floats, seen: NDArray[np.bool_], link: Link) -> Solution:
    """`outcomes` has a column per outcome, and `seen` a column per model: the rows whose labels it may learn from."""
    shape = (outcomes.shape[1], seen.shape[1])
    plain = [term for term in terms if isinstance(term, CurveTerm) and term.times is None]
    straight = Straight(np.array([term.source.standard for term in plain]).reshape(len(plain), len(seen)).T)
    # With two knots, a curve has nothing to add to its straight line.
    bent = [term for term in terms if not (term in plain and len(term.source.knots) == 2)]
    blocks = [straight, *(term.block for term in bent)]
    offset, unit, scores = solve(blocks, np.repeat(outcomes, shape[1], axis=1), np.tile(seen, shape[0]), link)
    points = {term: term.block.values.astype(float) for term in bent}
    for term, slope in zip(plain, straight.values[1:], strict=True):
        points[term] = points.get(term, 0.0) + np.outer(term.source.trend, slope)
    scores = scores.reshape(-1, *shape)
    own = np.ascontiguousarray(np.where((seen | ~seen.any(axis=0))[:, None], scores, np.nan).T)
    low, high = np.nanmin(own, axis=2).T, np.nanmax(own, axis=2).T
    return Solution(
        (offset + unit * straight.values[0]).reshape(shape),
        [(points[term] * unit).reshape(-1, *shape) for term in terms],
        low,
        high,
        np.clip(scores, low, high),
    )
