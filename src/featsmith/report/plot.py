"""What all charts share. A chart is a Plotly figure as plain data, which the reader's browser draws."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from featsmith.report import wording

Json = dict[str, Any]

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8a939c")
BLUE, ORANGE, GREY = PALETTE[0], PALETTE[1], PALETTE[-1]
PALE_BLUE, INK = "#7fb3d5", "#39434d"
DIVERGING = ((0, "#b35806"), (0.25, "#f3b877"), (0.5, "#f7f7f7"), (0.75, "#8fbfdd"), (1, "#0b5c94"))
SEQUENTIAL = ((0, "#f7fafc"), (1, "#0b5c94"))

_AXIS = {
    "automargin": True,
    "fixedrange": True,
    "gridcolor": "#edf0f2",
    "linecolor": "#c9d0d6",
    "zeroline": False,
    "ticks": "",
    "ticklabelstandoff": 4,
    "title": {"standoff": 8, "font": {"size": 12, "color": "#5c6873"}},
}
TEMPLATE: Json = {
    "layout": {
        "font": {"family": '-apple-system, "Segoe UI", Roboto, Helvetica, Arial, sans-serif', "size": 11, "color": INK},
        "margin": {"l": 8, "r": 18, "t": 8, "b": 8},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "colorway": PALETTE,
        "showlegend": False,
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "hoverlabel": {"bgcolor": "white", "bordercolor": "#c9d0d6", "font": {"color": INK, "size": 12}},
        "hovermode": "closest",
        "dragmode": False,
        "xaxis": _AXIS | {"showline": True},
        "yaxis": _AXIS,
    }
}


@dataclass(frozen=True)
class Chart:
    # What it shows, for those who cannot see it.
    description: str
    traces: Sequence[Json]
    layout: Json
    height: int = 220


def text(words: object, most: int = 44) -> str:
    """Plotly reads tags and entities in every label, so all of the user's words pass through here."""
    return html.escape(wording.clipped(words, most), quote=False)


def axis(title: str, **options: Any) -> Json:
    """`title` is already escaped."""
    return {"title": {"text": title}, **options}


def labelled_axis(title: str, labels: Sequence[str], most: int = 22, **options: Any) -> Json:
    """For marks at 0, 1, 2 and so on. Plotly would merge equal labels, and take some for numbers or dates."""
    marks = {"tickvals": list(range(len(labels))), "ticktext": [text(label, most) for label in labels]}
    return axis(
        title,
        **{"range": [-0.5, len(labels) - 0.5], "showgrid": False, "ticklabeloverflow": "allow", **marks, **options},
    )


def row_axis(title: str, labels: Sequence[str], most: int = 22) -> Json:
    """A labelled axis that reads from the top down."""
    return labelled_axis(title, labels, most, range=[len(labels) - 0.5, -0.5])


def hover(lines: Sequence[Any]) -> Json:
    return {"hovertext": list(lines), "hoverinfo": "text"}


def rule(along: str, at: float, colour: str = GREY, dash: str = "dot") -> Json:
    """A line across the whole chart, at a value of the "x" or the "y" axis."""
    other = "y" if along == "x" else "x"
    ends = {f"{along}0": at, f"{along}1": at, f"{other}ref": "paper", f"{other}0": 0, f"{other}1": 1}
    return {"type": "line", **ends, "line": {"color": colour, "width": 1.2, "dash": dash}}


def whiskers(middles: Sequence[float], lows: Sequence[float], highs: Sequence[float], colour: str) -> Json:
    return {
        "array": [high - middle for middle, high in zip(middles, highs, strict=True)],
        "arrayminus": [middle - low for middle, low in zip(middles, lows, strict=True)],
        "color": colour,
        "thickness": 1.5,
        "width": 0,
    }


def bars(
    description: str, labels: Sequence[str], values: Sequence[float], notes: Sequence[str], x: Json, y_title: str
) -> Chart:
    """Horizontal bars, each with a note at its end."""
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": list(values),
        "y": list(range(len(labels))),
        "width": 0.66,
        "marker": {"color": PALE_BLUE},
        "text": list(notes),
        "textposition": "outside",
        "cliponaxis": False,
        **hover([f"{text(label, 60)}: {note}" for label, note in zip(labels, notes, strict=True)]),
    }
    layout = {"xaxis": x, "yaxis": row_axis(y_title, labels), "margin": {"r": 44}}
    return Chart(description, [trace], layout, height_for(len(labels)))


def height_for(rows: int) -> int:
    return max(140, 60 + 22 * rows)


def colour_bar(title: str) -> Json:
    return {
        "title": {"text": title, "side": "right" if len(title) > 2 else "top"},
        "thickness": 10,
        "len": 0.6,
        "outlinewidth": 0,
        "xpad": 4,
    }
