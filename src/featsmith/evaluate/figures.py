"""The usual figures of a classifier or a regression, from predictions on held-out rows."""

from typing import Any

import numpy as np
from sklearn import metrics

from featsmith.backends.statistics import Floats
from featsmith.evaluate.evidence import ClassFigures, ClassificationFigures, Curve, Figures, RegressionFigures
from featsmith.evaluate.results import Result, as_data
from featsmith.fitted.file import Target
from featsmith.learn.metrics import Predictions, choose_metric

_CURVE_POINTS = 100
_CALIBRATION_BINS = 10
_PLOTTED_ROWS = 2_000
# Only the commonest classes get areas and curves.
_MOST_CURVES = 50


class Performance(Result):
    """Precision, recall, F1 and areas per class with the confusion matrix, or RMSE, MAE and R².

    `figures` also holds the ROC, precision-recall and calibration curves, or a sample of the predictions.
    """

    def __init__(self, figures: Figures, heading: str) -> None:
        self.figures, self.heading = figures, heading

    def records(self) -> list[dict[str, Any]]:
        if isinstance(self.figures, RegressionFigures):
            return [{"rmse": self.figures.rmse, "mae": self.figures.mae, "r2": self.figures.r2}]
        names = ("rows", "precision", "recall", "f1", "roc_area", "precision_recall_area")
        return [{"class": c.label} | {name: getattr(c, name) for name in names} for c in self.figures.classes]

    def _facts(self) -> dict[str, Any]:
        return dict(as_data(self.figures))

    def _tables(self) -> list[list[dict[str, Any]]]:
        if isinstance(found := self.figures, RegressionFigures):
            return [self.records()]
        confusion = [
            {"true class": own.label} | {f"predicted {c.label}": n for c, n in zip(found.classes, counts, strict=True)}
            for own, counts in zip(found.classes, found.confusion, strict=True)
        ]
        overall = {"accuracy": found.accuracy, "log loss": found.log_loss, "Brier score": found.brier_score}
        return [self.records(), confusion, [overall]]


def measure(y: Floats, predicted: Predictions, target: Target) -> Figures:
    if not target.classes:
        errors = y - predicted.values
        r2 = 1 - (errors**2).mean() / y.var() if y.var() else float("nan")
        some = np.sort(np.random.default_rng(0).permutation(len(y))[:_PLOTTED_ROWS])
        return RegressionFigures(
            float(np.sqrt((errors**2).mean())),
            float(np.abs(errors).mean()),
            float(r2),
            y[some].tolist(),
            predicted.values[some].tolist(),
        )
    count = len(target.classes)
    confusion = np.bincount((y * count + predicted.values).astype(np.intp), minlength=count**2).reshape(count, count)
    common = np.argsort(-confusion.sum(axis=1), kind="stable")[:_MOST_CURVES]
    classes = tuple(
        _class_figures(str(label), index, confusion, y == index, predicted if index in common else None)
        for index, label in enumerate(target.classes)
    )
    log_loss, brier = (
        None if predicted.probabilities is None else choose_metric(name, target).score(y, predicted)
        for name in ("log_loss", "brier")
    )
    return ClassificationFigures(classes, confusion.tolist(), float(np.trace(confusion) / len(y)), log_loss, brier)


def _class_figures(label: str, index: int, confusion: Any, own: Any, predicted: Predictions | None) -> ClassFigures:
    hits, rows, called = int(confusion[index, index]), int(confusion[index].sum()), int(confusion[:, index].sum())
    counted = (label, rows, hits / max(called, 1), hits / max(rows, 1), 2 * hits / max(rows + called, 1))
    if predicted is None or predicted.probabilities is None or not 0 < rows < len(own):
        return ClassFigures(*counted, None, None, None, None, None)
    chances = predicted.probabilities[:, index]
    false_rate, true_rate, _ = metrics.roc_curve(own, chances)
    precision, recall, _ = metrics.precision_recall_curve(own, chances)
    return ClassFigures(
        *counted,
        float(np.trapezoid(true_rate, false_rate)),
        float(-np.diff(recall) @ precision[:-1]),
        _thinned(false_rate, true_rate),
        _thinned(recall[::-1], precision[::-1]),
        _calibration(own, chances),
    )


def _thinned(x: Floats, y: Floats) -> Curve:
    """Points at even steps along the curve, so that a steep stretch keeps its shape."""
    travelled = np.concatenate([[0], np.cumsum(np.abs(np.diff(x)) + np.abs(np.diff(y)))])
    kept = np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], _CURVE_POINTS)))
    return Curve(x[kept].tolist(), y[kept].tolist())


def _calibration(own: Any, chances: Floats) -> Curve:
    """Bins of equal width, where one with too few rows joins the next."""
    bins = np.minimum((chances * _CALIBRATION_BINS).astype(np.intp), _CALIBRATION_BINS - 1)
    joined, current, filled, sizes = [], 0, 0, np.bincount(bins)
    for index, size in enumerate(sizes):
        joined.append(current)
        filled += size
        if filled >= 20 and sizes[index + 1 :].sum() >= 20:
            current, filled = current + 1, 0
    bins = np.array(joined)[bins]
    rows = np.bincount(bins)
    return Curve((np.bincount(bins, chances) / rows).tolist(), (np.bincount(bins, own) / rows).tolist())
