"""Where to cut a number so that the target differs most between the pieces."""

from itertools import pairwise
from typing import Literal

import numpy as np
from scipy.special import chdtri

from featsmith.backends.statistics import Floats, Grouping, Statistic
from featsmith.formula.functions import bucket
from featsmith.formula.nodes import Formula
from featsmith.learn.context import FitContext
from featsmith.learn.training import TARGET
from featsmith.steps.methods.target_sums import outcomes

# How often unrelated labels may lead to a cut.
_FALSE_CUTS = 0.002
_FEWEST_ROWS = 10


def supervised_edges(
    context: FitContext, values: list[Formula], candidates: list[Floats], bins: int, closed: Literal["left", "right"]
) -> list[Floats]:
    """For each value, the best of its candidate edges, chosen one at a time as a decision tree would."""
    averaged, rows = list(outcomes(context).values()), context.rows
    means, deviations = rows.summarise(averaged, "mean", "std")
    multiclass = context.target.task == "multiclass"
    # With these weights, the gain of a cut through unrelated labels follows the chi-squared distribution.
    weights = 1 / np.maximum(means if multiclass else deviations**2, 1e-300)
    # The rows of one group may share their label, and so count as one witness.
    rows_per_witness = 1.0
    if (group := context.table.group) is not None and group.id in rows.types:
        total, groups = rows.summarise([group], "rows", "distinct")[:, 0]
        rows_per_witness = total / max(groups, 1)
    statistics: list[tuple[Statistic, Formula]] = [("count", TARGET), *(("sum", outcome) for outcome in averaged)]
    cells = [bucket(v, e, np.arange(len(e) + 1.0), closed) for v, e in zip(values, candidates, strict=True)]
    chosen = []
    for edges, answer in zip(candidates, rows.grouped([Grouping([c], statistics) for c in cells]), strict=True):
        occupied = answer.keys[0].drop_nulls().to_numpy().astype(np.intp)
        sums = np.nan_to_num(np.column_stack([series.to_numpy()[: len(occupied)] for series in answer.statistics]))
        sums[:, 1:] -= sums[:, :1] * means
        needed = chdtri(len(averaged) - multiclass, _FALSE_CUTS / max(len(occupied) - 1, 1)) * rows_per_witness
        cuts = _best_cuts(sums, weights, bins, needed, _FEWEST_ROWS * rows_per_witness)
        chosen.append(edges[occupied[cuts] - 1])
    return chosen


def _best_cuts(sums: Floats, weights: Floats, bins: int, needed: float, fewest_rows: float) -> list[int]:
    """The cells that start a bin, but for the first. `sums` has each cell's rows, then its centred target sums."""
    before = np.vstack([np.zeros(sums.shape[1]), np.cumsum(sums, axis=0)])

    def explained(pieces: Floats) -> Floats:
        return np.asarray(pieces[..., 1:] ** 2 @ weights / np.maximum(pieces[..., 0], 1))

    def best_within(start: int, stop: int) -> tuple[float, int]:
        left, right = before[start + 1 : stop] - before[start], before[stop] - before[start + 1 : stop]
        gains = explained(left) + explained(right) - explained(before[stop] - before[start])
        gains[np.minimum(left[:, 0], right[:, 0]) < fewest_rows] = 0
        return (gains.max(), start + 1 + int(gains.argmax())) if len(gains) else (0.0, start)

    best = {(0, len(sums)): best_within(0, len(sums))}
    while len(best) < bins:
        (start, stop), (gain, cut) = max(best.items(), key=lambda item: item[1])
        if not gain > needed:
            break
        del best[start, stop]
        best |= {piece: best_within(*piece) for piece in pairwise((start, cut, stop))}
    return sorted(start for start, _ in best)[1:]
