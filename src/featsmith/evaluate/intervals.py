"""Whether one model scored better than another on the same rows, with a 95% interval."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from featsmith.backends.statistics import Floats
from featsmith.evaluate.evidence import Difference, Verdict
from featsmith.evaluate.results import figure
from featsmith.learn.metrics import Metric, Predictions
from featsmith.learn.splits import Positions, Splits, deal, ranks, related_rows, target_of
from featsmith.learn.training import TrainingTable

# A gain below this share of the room for improvement is a solver's tolerance, however steady it is.
_NEGLIGIBLE = 1e-4
_ROUNDING = 1e-9
# Few enough that one block of time is long, and so nearly independent of the next.
_TIME_BLOCKS = 12
# A metric that is no average over rows is computed anew for each of so many parts, over all folds.
_JACKKNIFE_PARTS = 30


class Spread(NamedTuple):
    variance: float
    freedom: float

    def margin(self) -> float:
        return float(stdtrit(self.freedom, 0.975) * np.sqrt(self.variance))


class HeldOut:
    """Test rows, in the clusters that vary together: groups, blocks of time or sets of repeats."""

    def __init__(self, test: TrainingTable, metric: Metric) -> None:
        self.y, self.metric = target_of(test), metric
        related = related_rows(test, _TIME_BLOCKS)
        # Rows that all share one time can only be taken as independent.
        independent = related is None or (test.time is not None and related.max() == 0)
        self._clusterings = [np.arange(len(self.y)) if independent or related is None else related]
        if test.group is not None and test.time is not None:
            self._clusterings.append(ranks(test.frame[test.group.id]))

    def score(self, predicted: Predictions) -> float:
        return self.metric.score(self.y, predicted)

    def difference(self, reference: Predictions, predicted: Predictions, trained_on: int) -> Difference:
        """Widened for the luck of the training rows, as the corrected resampled t-test is for a single split."""
        margin = self.spread(reference, predicted).margin() * np.sqrt(1 + len(self.y) / trained_on)
        before = self.score(reference)
        return _difference(self.metric, before, self.metric.sign * (self.score(predicted) - before), margin)

    def spread(self, reference: Predictions, predicted: Predictions, parts: int = _JACKKNIFE_PARTS) -> Spread:
        """How the gain would vary over other test rows, by a jackknife. Of groups and time, the wider counts."""
        spreads = [self._jackknife(reference, predicted, clusters, parts) for clusters in self._clusterings]
        return max(spreads, key=lambda spread: np.nan_to_num(spread.margin(), nan=np.inf))

    def _jackknife(self, reference: Predictions, predicted: Predictions, clusters: Positions, parts: int) -> Spread:
        if clusters.max() == 0:
            return Spread(np.nan, np.nan)
        if not self.metric.by_row and clusters.max() >= parts:
            clusters = deal(clusters, self.y if self.metric.target.classes else None, parts, 0)
        gains = self._without_each(predicted, clusters) - self._without_each(reference, clusters)
        return Spread((len(gains) - 1) * gains.var(), len(gains) - 1)

    def _without_each(self, predicted: Predictions, clusters: Positions) -> Floats:
        y, metric = self.y, self.metric
        if (losses := metric.row_losses(y, predicted)) is not None:
            rest = np.maximum(losses.sum() - np.bincount(clusters, losses), 0) / (len(y) - np.bincount(clusters))
            return np.asarray(metric.from_mean_loss(rest))
        kept = (np.flatnonzero(clusters != cluster) for cluster in range(clusters.max() + 1))
        return np.array([metric.score(y[rows], predicted.take(rows)) for rows in kept])


def across_folds(
    folds: Sequence[HeldOut], splits: Splits, reference: Sequence[Predictions], predicted: Sequence[Predictions]
) -> Difference:
    """The mean gain varies with the rows that were tested, and with those that were trained on.

    The first part is measured within each fold. Whatever the folds differ by beyond it is widened for their
    overlapping training sets, as the corrected resampled t-test (Nadeau and Bengio, 2003) widens all of it. That
    test is what remains where the folds are too small for the first part.
    """
    metric = folds[0].metric
    scores = np.array([(f.score(a), f.score(b)) for f, a, b in zip(folds, reference, predicted, strict=True)])
    defined: list[int] = np.flatnonzero(~np.isnan(scores).any(axis=1)).tolist()
    if len(defined) == 0:
        return _difference(metric, np.nan, np.nan, np.nan)
    if len(defined) == 1:
        (only,) = defined
        return folds[only].difference(reference[only], predicted[only], len(splits.splits[only].train))
    gains = metric.sign * (scores[defined, 1] - scores[defined, 0])
    trained, tested = zip(*(splits.splits[index] for index in defined), strict=True)
    # How many folds it takes to test each row once: repeats bring no new rows.
    cover = len(np.unique(np.concatenate(tested))) / np.mean([len(rows) for rows in tested])
    parts = max(4, _JACKKNIFE_PARTS // len(gains))
    within, freedom = np.mean([folds[i].spread(reference[i], predicted[i], parts) for i in defined], axis=0)
    within, freedom = (0.0, 1.0) if np.isnan(within) else (within, freedom * cover)
    overlap = sum(map(len, tested)) / sum(map(len, trained))
    of_rows, of_training = within / cover, (1 / len(gains) + overlap) * max(0, gains.var(ddof=1) - within)
    margin = 0.0
    if not within and gains.any() and np.allclose(gains, gains[0], atol=0):
        # Folds that happen to agree exactly, with nothing known within them, prove nothing.
        margin = np.nan
    elif variance := of_rows + of_training:
        # Satterthwaite's degrees of freedom for a sum of variances.
        pooled = 1 / ((of_rows / variance) ** 2 / freedom + (of_training / variance) ** 2 / (len(gains) - 1))
        margin = Spread(variance, pooled).margin()
    return _difference(metric, scores[defined, 0].mean(), gains.mean(), margin)


def interval_text(low: float, high: float) -> str:
    return f"{figure(low, True, 3)} to {figure(high, True, 3)}" if np.isfinite(low) else "undefined"


def _difference(metric: Metric, reference: float, gain: float, margin: float) -> Difference:
    room = 1 - reference if metric.greater_is_better and 0 < reference <= 1 else abs(reference)
    if abs(gain) + margin < _ROUNDING * abs(reference):
        gain = margin = 0.0
    verdict: Verdict = "no clear difference"
    if abs(gain) > margin and abs(gain) > _NEGLIGIBLE * room:
        verdict = "better" if gain > 0 else "worse"
    return Difference(float(gain), float(gain - margin), float(gain + margin), verdict)
