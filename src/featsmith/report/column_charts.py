"""Charts of one column: its distribution, and the target against it."""

import math
from itertools import pairwise

import numpy as np

from featsmith.phrases import count
from featsmith.report import plot, wording
from featsmith.report.columns import ColumnProfile, Spread, stretched
from featsmith.report.plot import Chart, Json, axis, text
from featsmith.report.relation import Group, Relation, Subject
from featsmith.table.schema import Kind


def distribution(column: ColumnProfile, rows: int) -> Chart | None:
    if column.top_levels and column.kind != "text":
        labels, counts = zip(*column.top_levels, strict=True)
        x = axis("rows", nticks=6)
        if rest := rows - column.missing - sum(counts):
            x["title"]["text"] += (
                f" ({column.distinct - len(labels):,} other levels have {text(wording.percent(rest / rows))})"
            )
        shares = [wording.percent(amount / rows) for amount in counts]
        return plot.bars(f"Rows by {column.name}", labels, counts, shares, x, text(column.name, 12 + 2 * len(labels)))
    return _histogram(column, column.spread) if column.spread and column.spread.drawable else None


def _histogram(column: ColumnProfile, spread: Spread) -> Chart:
    """With a box plot above it, and dashed lines at the fences that have values beyond them."""
    is_time = column.kind == "time"
    spell = wording.moment if is_time else wording.number

    def placed(*values: float) -> list[float]:
        return (stretched(np.array(values), spread.log_unit) * (1000.0 if is_time else 1.0)).tolist()  # type: ignore[no-any-return]

    edges = placed(*spread.edges)
    histogram = {
        "type": "bar",
        "x": [low / 2 + high / 2 for low, high in pairwise(edges)],
        "y": spread.counts,
        "width": (edges[1] - edges[0]) * 0.92,
        "marker": {"color": plot.PALE_BLUE},
        **plot.hover(
            [
                f"{low} to {high}: {count(rows, 'row')}"
                for (low, high), rows in zip(pairwise(map(spell, spread.edges)), spread.counts, strict=True)
            ]
        ),
    }
    corners = placed(
        spread.whiskers[0], spread.lower_quartile, spread.median, spread.upper_quartile, spread.whiskers[1]
    )
    box = {
        "type": "box",
        "orientation": "h",
        "y": [0],
        "yaxis": "y2",
        **{part: [at] for part, at in zip(("lowerfence", "q1", "median", "q3", "upperfence"), corners, strict=True)},
        "line": {"color": plot.BLUE, "width": 1.3},
        "fillcolor": "#e3eff7",
        "width": 0.7,
        "hoverinfo": "skip",
    }
    crossed = [fence for fence in spread.fences if spread.minimum < fence < spread.maximum]
    x = value_axis(_title(column.name, column.kind), spread) | {"showgrid": False, "range": [edges[0], edges[-1]]}
    layout = {
        "xaxis": x | ({"type": "date"} if is_time else {}),
        "yaxis": axis("rows", domain=[0, 0.84]),
        "yaxis2": {"domain": [0.87, 1], "visible": False, "range": [-0.5, 0.5]},
        "shapes": [plot.rule("x", at, plot.PALETTE[5], "dash") for at in placed(*crossed)],
    }
    return Chart(f"Histogram and box plot of {column.name}", [histogram, box], layout)


def value_axis(title: str, spread: Spread, most_ticks: int = 6) -> Json:
    """For values that went through `stretched`."""
    if spread.log_unit is None:
        few = spread.whole and spread.maximum - spread.minimum < most_ticks
        return axis(title, **({"dtick": 1} if few else {"nticks": most_ticks + 1}))
    largest = max(abs(spread.minimum), abs(spread.maximum))
    powers = range(round(math.log10(spread.log_unit)) + 1, math.floor(math.log10(largest)) + 1)
    sides = 2 if spread.minimum < 0 < spread.maximum else 1
    sizes = [10.0**power for power in powers[:: max(1, math.ceil(len(powers) * sides / (most_ticks - 1)))]]
    marks = [*(-size for size in reversed(sizes)), 0.0, *sizes]
    positions = stretched(np.array(marks), spread.log_unit).tolist()
    return axis(f"{title} (log scale)", tickvals=positions, ticktext=wording.ticks(marks))


def _title(name: str, kind: Kind, most: int = 32) -> str:
    return ("characters in " if kind == "text" else "") + text(name, most)


def against_target(name: str, kind: Kind, relation: Relation, subject: Subject) -> Chart:
    """Ranges run along the bottom, and levels down the side, where long labels fit."""
    groups = relation.groups
    title, labels = (
        _title(name, kind, 12 + 2 * len(groups) if relation.layout == "levels" else 26),
        [group.label for group in groups],
    )
    across, along = ("y", "x") if relation.layout == "levels" else ("x", "y")
    layout: Json = {}
    if relation.layout == "levels":
        layout["yaxis"], height = plot.row_axis(title, labels), plot.height_for(len(groups))
    else:
        suffix = " (group medians)" if relation.layout == "ranges" else ""
        layout["xaxis"], height = plot.labelled_axis(title + suffix, labels), 220
    if subject.task == "multiclass":
        traces = [_class_bars(groups, index, label, across, along) for index, label in enumerate(subject.classes)]
        layout |= {"barmode": "stack", "showlegend": True, "legend": {"traceorder": "normal"}}
        layout[f"{along}axis"] = axis(f"share of {text(subject.name, 24)}", tickformat=".0%", range=[0, 1])
        height += 20 + 6 * len(traces)
    else:
        traces = _means(relation, subject, across, along)
        layout["shapes"] = [plot.rule(along, subject.mean)]
        layout[f"{along}axis"] = axis(
            measure(subject), **({"tickformat": ".1~%", "nticks": 7, "rangemode": "tozero"} if subject.classes else {})
        )
    return Chart(f"{subject.name} by {name}", traces, layout, height)


def measure(subject: Subject) -> str:
    if subject.task == "regression":
        return f"mean {text(subject.name, 24)}"
    return f"{text(subject.name, 20)} = {text(subject.classes[-1], 12)}"


def _class_bars(groups: tuple[Group, ...], index: int, label: str, across: str, along: str) -> Json:
    return {
        "type": "bar",
        "orientation": "h" if along == "x" else "v",
        "name": text(label, 18),
        across: list(range(len(groups))),
        along: [round(group.means[index], 4) for group in groups],
        **plot.hover([f"{_heading(group)}{text(label)}: {wording.percent(group.means[index])}" for group in groups]),
    }


def _means(relation: Relation, subject: Subject, across: str, along: str) -> list[Json]:
    spell = wording.percent if subject.classes else wording.number
    traces = []
    for missing, colour in ((False, plot.BLUE), (True, plot.ORANGE)):
        chosen = {at: group for at, group in enumerate(relation.groups) if group.missing == missing}
        groups = list(chosen.values())
        means = [group.means[0] for group in groups]
        if groups:
            traces.append(
                {
                    "type": "scatter",
                    "mode": "markers" if relation.layout == "levels" else "lines+markers",
                    across: list(chosen),
                    along: means,
                    f"error_{along}": plot.whiskers(means, [g.low for g in groups], [g.high for g in groups], colour),
                    "marker": {"color": colour, "size": 7},
                    "line": {"color": plot.PALE_BLUE, "width": 1.5},
                    "cliponaxis": False,
                    **plot.hover([f"{_heading(g)}{measure(subject)}: {spell(g.means[0])}" for g in groups]),
                }
            )
    return traces


def _heading(group: Group) -> str:
    return f"<b>{text(group.detail, 60)}</b> ({count(group.rows, 'row')})<br>"
