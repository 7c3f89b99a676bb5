"""Charts of a study's evidence."""

from collections.abc import Mapping, Sequence

import numpy as np

from featsmith.evaluate.evidence import (
    ClassificationFigures,
    Coefficient,
    Curve,
    Evidence,
    Importance,
    RegressionFigures,
)
from featsmith.phrases import count, listed
from featsmith.report import plot, wording
from featsmith.report.plot import Chart, Json, axis, text
from featsmith.report.relation import MOST_CLASSES

MOST_BARS = 12
MOST_CONFUSED = 15
_DASHES = ("solid", "dash", "dot", "dashdot")


def gain(evidence: Evidence, metric: str) -> Chart | None:
    """The interval against 0. As in the verdict, the fall of a loss is a share of the baseline's."""
    found = evidence.difference
    relative = not evidence.greater_is_better and evidence.baseline_score > 0
    middle, low, high = (
        part / evidence.baseline_score if relative else part for part in (found.gain, found.low, found.high)
    )
    if not np.isfinite([middle, low, high]).all():
        return None
    colour = {"better": plot.PALETTE[2], "worse": plot.PALETTE[5]}.get(found.verdict, plot.GREY)
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": [middle],
        "y": [0],
        "marker": {"size": 13, "color": colour},
        "error_x": plot.whiskers([middle], [low], [high], colour) | {"thickness": 3, "width": 6},
        "hoverinfo": "skip",
    }
    low, high = min(low, 0), max(high, 0)
    room = 0.15 * (high - low) or 1
    x = axis(f"improvement in {text(metric)}, with its 95% interval", range=[low - room, high + room], automargin=False)
    label = {"text": "baseline", "x": 0, "y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False}
    layout = {
        "xaxis": x | ({"tickformat": ".2~%"} if relative else {}),
        "yaxis": {"visible": False},
        "shapes": [plot.rule("x", 0, plot.INK, "solid")],
        "annotations": [label],
        "margin": {"t": 22, "b": 50},
    }
    return Chart("The recipe's gain over the baseline", [trace], layout, 116)


def importances(found: Sequence[Importance], metric: str, noun: str, own: Mapping[str, float]) -> Chart | None:
    """Columns that were shuffled together go by the one that has most of the model's `own` importance."""
    top = found[:MOST_BARS]
    if not top:
        return None
    labels = [
        max(item.columns, key=lambda name: own.get(name, 0)) + f" +{len(item.columns) - 1}" * (len(item.columns) > 1)
        for item in top
    ]
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": [item.loss for item in top],
        "y": list(range(len(top))),
        "width": 0.66,
        "marker": {"color": plot.PALE_BLUE},
        "error_x": {"array": [item.noise for item in top], "color": plot.BLUE, "thickness": 1.5, "width": 0},
        **plot.hover([f"{text(listed(item.columns), 120)}<br>{wording.number(item.loss, 3)}" for item in top]),
    }
    layout = {"xaxis": axis(f"cost in {text(metric)}", nticks=6), "yaxis": plot.row_axis(noun, labels, 26)}
    return Chart(f"Importance of each {noun}", [trace], layout, plot.height_for(len(top)))


def own_importances(found: dict[str, float]) -> Chart | None:
    total = sum(found.values())
    if total <= 0:
        return None
    names = list(found)[:MOST_BARS]
    shares = [found[name] / total for name in names]
    x = axis("share of the model’s importance", tickformat=".1~%")
    return plot.bars("The model's own importances", names, shares, list(map(wording.percent, shares)), x, "feature")


def confusion(figures: ClassificationFigures) -> Chart:
    kept = sorted(commonest(figures, MOST_CONFUSED))
    labels = [figures.classes[index].label for index in kept]
    whole = np.array(figures.confusion)
    counts = whole[np.ix_(kept, kept)]
    notes = [
        [
            f"{count(rows, 'row')} of {text(truth)}<br>predicted as {text(guess)}"
            for guess, rows in zip(labels, row, strict=True)
        ]
        for truth, row in zip(labels, counts.tolist(), strict=True)
    ]
    trace = {
        "type": "heatmap",
        "z": (counts / np.maximum(whole[kept].sum(1, keepdims=True), 1)).round(3).tolist(),
        "text": [[f"{rows:,}" for rows in row] for row in counts.tolist()],
        "texttemplate": "%{text}",
        "textfont": {"size": 14 if len(labels) == 2 else 10},
        "zmin": 0,
        "zmax": 1,
        "xgap": 2,
        "ygap": 2,
        "colorscale": plot.SEQUENTIAL,
        "showscale": False,
        **plot.hover(notes),
    }
    x = plot.labelled_axis("predicted class", labels, 14, showline=False)
    layout = {"xaxis": x, "yaxis": plot.row_axis("true class", labels, 14)}
    return Chart("Confusion matrix", [trace], layout, max(280, 100 + 26 * len(labels)))


def commonest(figures: ClassificationFigures, most: int) -> list[int]:
    return sorted(range(len(figures.classes)), key=lambda index: -figures.classes[index].rows)[:most]


def class_curves(figures: ClassificationFigures, baseline: ClassificationFigures, which: str) -> Chart | None:
    """With two classes, the recipe against the baseline; with more, a line for each of the commonest."""
    name, x, y = {
        "roc": ("ROC curve", "false positive rate", "true positive rate"),
        "precision_recall": ("Precision against recall", "recall", "precision"),
        "calibration": ("Calibration", "predicted probability", "observed share"),
    }[which]
    lines: list[tuple[str, Curve | None, Json]]
    if len(figures.classes) == 2:
        lines = [
            ("baseline", getattr(baseline.classes[-1], which), _BASELINE),
            ("recipe", getattr(figures.classes[-1], which), _RECIPE),
        ]
    else:
        shown = [figures.classes[index] for index in sorted(commonest(figures, MOST_CLASSES))]
        lines = [
            (text(one.label, 18), getattr(one, which), {"color": plot.PALETTE[at], "dash": _DASHES[at % len(_DASHES)]})
            for at, one in enumerate(shown)
        ]
    mode = "lines+markers" if which == "calibration" else "lines"
    traces = [
        {"type": "scatter", "mode": mode, "name": label, "x": curve.x, "y": curve.y, "line": style}
        for label, curve, style in lines
        if curve is not None
    ]
    unit = {"range": [-0.02, 1.02], "hoverformat": ".3f"}
    layout = {"xaxis": axis(x, **unit), "yaxis": axis(y, **unit), "showlegend": True}
    layout["shapes"] = [] if which == "precision_recall" else [_diagonal(0, 1)]
    return Chart(name, traces, layout, 280) if traces else None


def predictions(figures: RegressionFigures, target: str) -> Chart:
    both = [*figures.actual, *figures.predicted]
    layout = {
        "xaxis": axis(f"predicted {text(target, 28)}"),
        "yaxis": axis(f"actual {text(target, 28)}"),
        "shapes": [_diagonal(min(both), max(both))],
    }
    return Chart("Actual against predicted", [_cloud(figures.predicted, figures.actual)], layout, 300)


def residuals(figures: RegressionFigures, target: str) -> Chart:
    errors = np.subtract(figures.actual, figures.predicted).tolist()
    layout = {
        "xaxis": axis(f"predicted {text(target, 28)}"),
        "yaxis": axis("actual − predicted"),
        "shapes": [plot.rule("y", 0, plot.INK)],
    }
    return Chart("Residuals against predictions", [_cloud(figures.predicted, errors)], layout, 300)


def learning_curve(evidence: Evidence, metric: str) -> Chart | None:
    points = evidence.learning_curve
    if not points:
        return None
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": name,
            "x": [point.rows for point in points],
            "y": [getattr(point, name) for point in points],
            "line": style,
            "marker": {"size": 7},
        }
        for name, style in (("baseline", _BASELINE), ("recipe", _RECIPE))
    ]
    better = "higher" if evidence.greater_is_better else "lower"
    layout = {
        "xaxis": axis("training rows", rangemode="tozero"),
        "yaxis": axis(f"{text(metric)} ({better} is better)", hoverformat=".4~r"),
        "showlegend": True,
        "hovermode": "x unified",
    }
    return Chart("Learning curve", traces, layout, 300)


def coefficients(terms: Sequence[Coefficient], title: str, unit: str) -> Chart:
    """A bar for each term, and for each class where there are several."""
    names = list(dict.fromkeys(term.term for term in terms))
    classes = list(dict.fromkeys(term.label for term in terms))
    traces = []
    for label in classes:
        own = [term for term in terms if term.label == label]
        signs = [plot.BLUE if term.value >= 0 else plot.ORANGE for term in own]
        traces.append(
            {
                "type": "bar",
                "orientation": "h",
                "name": text(label, 18),
                "x": [term.value for term in own],
                "y": [names.index(term.term) for term in own],
                "marker": {"color": signs} if len(classes) == 1 else {},
                **plot.hover([f"{text(term.term, 80)}: {wording.signed(term.value)}" for term in own]),
            }
        )
    labels = [name.removeprefix(f"{title} = ") for name in names]
    layout = {
        "xaxis": axis(text(unit), nticks=6),
        "yaxis": plot.row_axis(text(title, 22), labels, 26),
        "shapes": [plot.rule("x", 0, plot.INK, "solid")],
        "showlegend": len(classes) > 1,
        "bargap": 0.34,
    }
    return Chart(f"Coefficients of {title}", traces, layout, plot.height_for(len(names) * (1 + len(classes) // 3)))


_BASELINE: Json = {"color": plot.GREY, "dash": "dash", "width": 2}
_RECIPE: Json = {"color": plot.BLUE, "width": 2}


def _cloud(x: Sequence[float], y: Sequence[float]) -> Json:
    marker = {"size": 5, "opacity": 0.4, "color": plot.BLUE}
    return {"type": "scatter", "mode": "markers", "x": x, "y": y, "marker": marker, "hoverinfo": "x+y"}


def _diagonal(low: float, high: float) -> Json:
    line = {"color": plot.GREY, "width": 1, "dash": "dot"}
    return {"type": "line", "x0": low, "y0": low, "x1": high, "y1": high, "line": line}
