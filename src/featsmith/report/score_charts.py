"""A scorecard's terms as charts: a curve for a number, bars for levels, and a heat map for a pair."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from featsmith.fitted.points import Key, Table, Term
from featsmith.report import plot, wording
from featsmith.report.plot import Chart, Json, axis, text

_MOST_BARS = 12
_MOST_DOTS = 1_000
# Of a heat map: the levels on one side, all its cells, and the cells that are named on hovering.
_MOST_LABELS = 32
_MOST_CELLS = 3_000
_MOST_NAMED_CELLS = 400
_HEIGHT = 230


@dataclass(frozen=True)
class Unit:
    """What points are counted in. Those that multiply are logarithms, and are shown as the factors that they give."""

    name: str
    multiplies: bool = False

    def spell(self, points: float) -> str:
        if self.multiplies:
            return f"×{wording.number(float(np.exp(min(points, 700))), 3)}"
        return wording.signed(points, 2 if abs(points) < 1 else 3)

    def ticks(self, points: Sequence[float]) -> Json:
        """For an axis or a colour bar that covers these points."""
        if not self.multiplies:
            return {"nticks": 6}
        low, high = np.exp(np.clip([min(*points, 0), max(*points, 0)], -30, 30))
        if high > 4 * low:
            powers = np.arange(np.floor(np.log10(low)), np.log10(high) + 1)
            factors = np.outer(
                10**powers, [1, 1.5, 2, 3, 5, 7] if high < 15 * low else [1, 3] if high < 1e3 * low else [1]
            ).ravel()
        else:
            rough = (high - low) / 6 or 0.1
            sizes = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(rough))
            factors = 1 + sizes[sizes >= rough][0] * np.arange(-6, 7)
        factors = factors[factors > 1e-14]
        return {"tickvals": np.log(factors).tolist(), "ticktext": [f"×{wording.number(f, 8)}" for f in factors]}


def term_chart(term: Term, unit: Unit) -> tuple[Chart, str]:
    """With a remark on how to read it, which may be empty."""
    table = term.summed(_drawable(term))
    # A line between a flag's two values would suggest that others lie on it.
    fewest = 3 if term.curve else _MOST_BARS + 1
    if len(table.keys) == 1 and table.keys[0].exact_numbers and len({*table.keys[0].values} - {None}) >= fewest:
        chart, remark = (
            _curve(term, table, unit),
            f"Only the {_MOST_DOTS:,} strongest are drawn." * (len(table.points) > _MOST_DOTS + 1),
        )
    elif len(table.keys) == 2 and all(key.edges or len(set(key.values)) <= _MOST_LABELS for key in table.keys):
        chart, remark = _heat_map(term, table, unit), ""
    else:
        cut = len(table.points) > _MOST_BARS
        chart, remark = (
            _bars(term, table, unit),
            f"Only the highest and lowest of {len(table.points):,} are drawn." * cut,
        )
    slope = f"For each standard deviation of {wording.clipped(term.times)} above its middle." if term.times else ""
    return chart, f"{slope} {remark}".strip()


def _drawable(term: Term) -> Table:
    """The finest of its grids that is neither too large nor nearly empty."""
    for table in reversed(term.tables):
        cells = np.prod([float(len(set(key.values))) for key in table.keys])
        if cells <= min(_MOST_CELLS, 4 * len(table.points)):
            break
    return table


def _scale(title: str, values: Sequence[float]) -> tuple[list[float], Json]:
    """Where rising values go, and their axis. They are spaced evenly if a true scale would crowd most together."""
    span = values[-1] - values[0]
    if len(values) < 8 or np.median(np.diff(values)) * len(values) > span / 4:
        few = len(values) <= 4 and min(np.diff(values), default=span) > span / 8
        return list(values), axis(title, **({"tickvals": list(values)} if few else {"nticks": 7}))
    marks = np.unique(np.linspace(0, len(values) - 1, 7).round().astype(int)).tolist()
    labels = wording.ticks([values[mark] for mark in marks])
    return list(range(len(values))), axis(f"{title} (uneven scale)", tickvals=marks, ticktext=labels)


def _curve(term: Term, table: Table, unit: Unit) -> Chart:
    (key,) = table.keys
    by_value: dict[Any, float] = dict(zip(key.values, table.points, strict=True))
    gap = by_value.pop(None, None)
    strongest = sorted(by_value, key=lambda value: -abs(by_value[value]))[:_MOST_DOTS]
    values = sorted(strongest)
    places, x = _scale(text(key.column, 32), values)
    trace = {
        "type": "scatter",
        "mode": "lines+markers" if term.curve else "markers",
        "x": places,
        "y": _rounded([by_value[value] for value in values]),
        "line": {"color": plot.BLUE, "width": 2},
        "marker": {"color": plot.BLUE, "size": 4},
        **plot.hover([f"{wording.number(value, 6)}: {unit.spell(by_value[value])}" for value in values]),
    }
    layout: Json = {
        "xaxis": x | {"showgrid": False},
        "yaxis": axis(text(unit.name, 28), rangemode="tozero", **unit.ticks(table.points)),
        "shapes": [plot.rule("y", 0)],
    }
    traces = [trace]
    if gap is not None:
        level = {"color": plot.ORANGE, "width": 1.5}
        line = {"type": "scatter", "mode": "lines", "x": [places[0], places[-1]], "y": [gap, gap], "line": level}
        traces = [trace | {"showlegend": False}, line | {"name": f"missing: {unit.spell(gap)}", "hoverinfo": "skip"}]
        layout["showlegend"] = True
    return Chart(f"Points for {term.name}", traces, layout, _HEIGHT)


def _bars(term: Term, table: Table, unit: Unit) -> Chart:
    cells = list(range(len(table.points)))
    if len(cells) > _MOST_BARS or any(isinstance(value, str) for value in table.keys[0].values):
        cells.sort(key=lambda cell: -table.points[cell])
        del cells[_MOST_BARS // 2 : max(_MOST_BARS // 2, len(cells) - _MOST_BARS // 2)]
    labels, points = [table.label(cell, 3) for cell in cells], [table.points[cell] for cell in cells]
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": _rounded(points),
        "y": list(range(len(cells))),
        "width": min(0.66, 0.15 * len(cells)),
        "marker": {"color": [plot.BLUE if value >= 0 else plot.ORANGE for value in points]},
        **plot.hover([f"{text(label, 90)}: {unit.spell(value)}" for label, value in zip(labels, points, strict=True)]),
    }
    layout = {
        "xaxis": axis(text(unit.name, 28), **unit.ticks(points)),
        "yaxis": plot.row_axis(text("; ".join(term.columns), 32), labels, 22 if len(table.keys) == 1 else 34),
        "shapes": [plot.rule("x", 0, plot.INK, "solid")],
    }
    return Chart(f"Points for {term.name}", [trace], layout, max(_HEIGHT, 60 + 17 * len(cells)))


@dataclass(frozen=True)
class _Side:
    """Of a heat map."""

    # Each cell's row or column.
    lanes: list[int]
    bounds: list[float]
    axis: Json


def _side(key: Key, upright: bool) -> _Side:
    order = sorted(set(key.values), key=lambda value: (value is None, value))
    title = text(key.column, 28)
    if key.edges and len(key.edges) > 8 and None not in order:
        places, scale = _scale(title, key.edges)
        bounds = [2 * places[0] - places[1], *places, 2 * places[-1] - places[-2]]
        return _Side([int(value or 0) for value in key.values], bounds, scale | {"showgrid": False})
    lane = {value: at for at, value in enumerate(order)}
    labelled = plot.labelled_axis(title, [key.label(key.values.index(value), 3) for value in order], 18, showline=False)
    # Every level that fits is named; the others show on hovering.
    every = -(-len(order) // (16 if upright else 12))
    labelled |= {part: labelled[part][::every] for part in ("tickvals", "ticktext")}
    return _Side([lane[value] for value in key.values], [at - 0.5 for at in range(len(order) + 1)], labelled)


def _heat_map(term: Term, table: Table, unit: Unit) -> Chart:
    """A cell that no training row had stays blank."""
    # Words read best down the side, and so does a latitude, which usually comes first.
    upright, across = sorted(table.keys, key=lambda key: not any(isinstance(value, str) for value in key.values))
    y, x = _side(upright, True), _side(across, False)
    z: list[list[float | None]] = [[None for _ in pairwise(x.bounds)] for _ in pairwise(y.bounds)]
    notes = [["" for _ in row] for row in z]
    for cell, (row, column, points) in enumerate(zip(y.lanes, x.lanes, _rounded(table.points), strict=True)):
        # On a fine grid, labels would weigh more than all the rest of the page's figures.
        label = f"{text(table.label(cell, 4), 80)}: " if len(table.points) <= _MOST_NAMED_CELLS else ""
        z[row][column], notes[row][column] = points, label + unit.spell(points)
    reach = max(map(abs, table.points)) or 1
    gap = int(len(x.bounds) + len(y.bounds) < 40)
    trace = {
        "type": "heatmap",
        "x": x.bounds,
        "y": y.bounds,
        "z": z,
        "zmin": -reach,
        "zmax": reach,
        "xgap": gap,
        "ygap": gap,
        "colorscale": plot.DIVERGING,
        "colorbar": plot.colour_bar(text(unit.name, 24)) | {"len": 1} | unit.ticks([-reach, reach]),
        "hoverongaps": False,
        **plot.hover(notes),
    }
    layout = {"xaxis": x.axis, "yaxis": y.axis}
    return Chart(f"Points for {term.name}", [trace], layout, _HEIGHT if len(z) <= 9 else 320)


def _rounded(points: Sequence[float]) -> list[float]:
    return [float(f"{value:.4g}") for value in points]
