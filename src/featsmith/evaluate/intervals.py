"""Whether one model scored better than another on the same rows, with a 95% interval."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from featsmith.backends.statistics import Floats
from featsmith.evaluate.evidence import Difference, Verdict
from featsmith.evaluate.results import figure
from featsmith.learn.metrics import Metric, Predictions
from featsmith.learn.splits import Positions, Splits, deal, ranks, related_rows, target_of
from featsmith.learn.training import TrainingTable

# A gain below this share of the room for improvement is a solver's rounding, however steady it is.
_NEGLIGIBLE = 1e-4
# Few enough that one block of time is long, and so nearly independent of the next.
_TIME_BLOCKS = 12
_JACKKNIFE_PARTS = 25


def across_folds(metric: Metric, reference: Floats, scores: Floats, splits: Splits) -> Difference:
    """The corrected resampled t-test (Nadeau and Bengio, 2003), which allows for overlapping training sets."""
    gains = metric.sign * (scores - reference)
    defined = ~np.isnan(gains)
    if (folds := int(defined.sum())) < 2:
        return _difference(metric, np.nan, gains[defined].mean() if folds else np.nan, np.nan)
    overlap = sum(len(split.test) for split in splits) / sum(len(split.train) for split in splits)
    margin = stdtrit(folds - 1, 0.975) * np.sqrt((1 / folds + overlap) * gains[defined].var(ddof=1))
    return _difference(metric, reference[defined].mean(), gains[defined].mean(), margin)


def on_held_out(metric: Metric, test: TrainingTable, reference: Predictions, predicted: Predictions) -> Difference:
    """A jackknife that leaves out whole groups, blocks of time or sets of repeats. With both, the wider counts."""
    y = target_of(test)
    before, after = metric.score(y, reference), metric.score(y, predicted)
    clusterings = [related_rows(test, _TIME_BLOCKS)]
    if test.group is not None and test.time is not None:
        clusterings.append(ranks(test.frame[test.group.id]))
    # Rows that all share one time can only be taken as independent. Those of one group tell nothing about others.
    if test.time is not None and (blocks := clusterings[0]) is not None and blocks.max() == 0:
        clusterings[0] = None
    margins = [_jackknife(metric, y, reference, predicted, np.arange(len(y)) if c is None else c) for c in clusterings]
    return _difference(metric, before, metric.sign * (after - before), float(np.max(margins)))


def interval_text(low: float, high: float) -> str:
    return f"{figure(low, True, 3)} to {figure(high, True, 3)}" if np.isfinite(low) else "undefined"


def _jackknife(metric: Metric, y: Floats, reference: Predictions, predicted: Predictions, clusters: Positions) -> float:
    if clusters.max() == 0:
        return float("nan")
    if metric.row_losses(y[:1], reference.take(slice(1))) is None and clusters.max() >= _JACKKNIFE_PARTS:
        clusters = deal(clusters, None, _JACKKNIFE_PARTS, 0)
    gains = _without_each(metric, y, predicted, clusters) - _without_each(metric, y, reference, clusters)
    count = len(gains)
    return float(stdtrit(count - 1, 0.975) * np.sqrt((count - 1) * gains.var()))


def _without_each(metric: Metric, y: Floats, predicted: Predictions, clusters: Positions) -> Floats:
    if (losses := metric.row_losses(y, predicted)) is not None:
        rest = np.maximum(losses.sum() - np.bincount(clusters, losses), 0) / (len(y) - np.bincount(clusters))
        return np.asarray(metric.from_mean_loss(rest))
    kept: Sequence[Positions] = [np.flatnonzero(clusters != cluster) for cluster in range(clusters.max() + 1)]
    return np.array([metric.score(y[rows], predicted.take(rows)) for rows in kept])


def _difference(metric: Metric, reference: float, gain: float, margin: float) -> Difference:
    room = 1 - reference if metric.greater_is_better and 0 < reference <= 1 else abs(reference)
    verdict: Verdict = "no clear difference"
    if abs(gain) > margin and abs(gain) > _NEGLIGIBLE * room:
        verdict = "better" if gain > 0 else "worse"
    return Difference(float(gain), float(gain - margin), float(gain + margin), verdict)
