"""Charts across columns: the correlation heat map and the pair plot."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from featsmith.report import plot
from featsmith.report.column_charts import value_axis
from featsmith.report.columns import ColumnProfile, stretched
from featsmith.report.plot import Chart, Json, text
from featsmith.report.relation import Subject
from featsmith.report.structure import Correlations, Pairs


def heat_map(correlations: Correlations) -> Chart:
    names, matrix = correlations.names, correlations.matrix
    notes = [
        [f"{text(a)}<br>{text(b)}<br>r = {'unknown' if r is None else r}" for b, r in zip(names, row, strict=True)]
        for a, row in zip(names, matrix, strict=True)
    ]
    trace = {
        "type": "heatmap",
        "z": matrix,
        "zmin": -1,
        "zmax": 1,
        "xgap": 1,
        "ygap": 1,
        "colorscale": plot.DIVERGING,
        "colorbar": plot.colour_bar("r"),
        **plot.hover(notes),
        **({"texttemplate": "%{z:.2f}"} if len(names) <= 7 else {}),
    }
    x = plot.labelled_axis("column", names, 18, showline=False, tickangle=-90 if len(names) > 7 else "auto")
    layout = {"xaxis": x, "yaxis": plot.row_axis("column", names, 18)}
    return Chart("Heat map of correlations", [trace], layout, max(320, 170 + 20 * len(names)))


def pair_plot(pairs: Pairs, columns: Mapping[str, ColumnProfile], subject: Subject | None) -> Chart:
    """Each pair once, below the diagonal. Panels in a column share their x axis, and those in a row their y axis."""
    side = len(pairs.names) - 1
    layout: Json = {"showlegend": bool(subject and subject.classes), "hovermode": False}
    positions = []
    for index, name in enumerate(pairs.names):
        spread = columns[name].spread
        assert spread is not None
        values = np.array(pairs.values[index], float)
        if spread.whole and spread.maximum - spread.minimum < 30:
            # Or the dots would hide each other.
            values += np.random.default_rng(index).uniform(-0.2, 0.2, len(values))
        positions.append(stretched(values, spread.log_unit))
        shared = value_axis(text(name, 16), spread, 4)
        shared["title"]["text"] = shared["title"]["text"].replace(" (log scale)", "<br>(log scale)")
        if index < side:
            layout[f"xaxis{_suffix(index)}"] = shared | {
                "domain": _panel(index, side),
                "anchor": f"y{_suffix(side - 1)}",
            }
        if index > 0:
            layout[f"yaxis{_suffix(index - 1)}"] = shared | {"domain": _panel(side - index, side), "anchor": "x"}
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "x": positions[first][rows].tolist(),
            "y": positions[second][rows].tolist(),
            "xaxis": f"x{_suffix(first)}",
            "yaxis": f"y{_suffix(second - 1)}",
            "name": label,
            "legendgroup": label,
            "showlegend": second == 1,
            "marker": {"size": 5, "opacity": 0.65, **marker},
        }
        for first, second in combinations(range(side + 1), 2)
        for label, rows, marker in _colourings(pairs, subject)
    ]
    if subject and subject.classes:
        layout["legend"] = {"title": {"text": text(subject.name, 24)}, "itemsizing": "constant"}
    elif subject:
        bar = plot.colour_bar(text(subject.name, 24)) | (
            {"x": 0.8, "len": 0.3, "y": 1, "yanchor": "top"} if side > 1 else {}
        )
        low, high = np.quantile(pairs.outcomes or (0,), [0.02, 0.98]).tolist()
        layout["coloraxis"] = {"colorscale": "Viridis", "cmin": low, "cmax": high, "colorbar": bar}
    return Chart(f"Pair plot of {', '.join(pairs.names)}", traces, layout, 200 + 130 * side)


def _colourings(pairs: Pairs, subject: Subject | None) -> list[tuple[str, np.ndarray, Json]]:
    every_row = np.arange(len(pairs.values[0]))
    if subject is None or pairs.outcomes is None:
        return [("", every_row, {"color": plot.BLUE})]
    if not subject.classes:
        return [("", every_row, {"color": pairs.outcomes, "coloraxis": "coloraxis"})]
    return [
        (text(label, 18), np.flatnonzero(np.array(pairs.outcomes) == index), {"color": plot.PALETTE[index]})
        for index, label in enumerate(subject.classes)
    ]


def _panel(index: int, side: int) -> list[float]:
    return [index / side + 0.012, (index + 1) / side - 0.012]


def _suffix(index: int) -> str:
    return str(index + 1) if index else ""
