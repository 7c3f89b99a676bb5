"""A profile as a page."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from featsmith.phrases import count
from featsmith.report import column_charts, plot, table_charts, wording
from featsmith.report.page import MOST_LISTED, render_page

if TYPE_CHECKING:
    from featsmith.report.profiling import Profile


def render(profile: Profile) -> str:
    subject = profile.subject
    shown = sorted(enumerate(profile.columns), key=lambda placed: -placed[1].strength)[:MOST_LISTED]
    strongest = [column for _, column in shown[:8] if column.strength > 0]
    kinds = Counter(column.kind for column in profile.columns)
    by_name = {column.name: column for column in profile.columns}
    return render_page(
        "profile.html",
        profile=profile,
        title=profile.source or f"{count(profile.rows, 'row')} of {count(len(by_name), 'column')}",
        subject=subject,
        shown=shown,
        anchors={column.name: f"column-{place}" for place, column in shown},
        kinds=", ".join(f"{amount:,} {kind}" for kind, amount in kinds.most_common()),
        leaking={name for leak in profile.leaks for name in leak.columns},
        distribution=column_charts.distribution,
        against_target=column_charts.against_target,
        heat_map=profile.correlations and table_charts.heat_map(profile.correlations),
        pair_plot=profile.pairs and table_charts.pair_plot(profile.pairs, by_name, subject),
        strongest=strongest
        and plot.bars(
            "The columns that explain most of the target",
            [column.name for column in strongest],
            [column.strength for column in strongest],
            [wording.percent(column.strength) for column in strongest],
            plot.axis("strength", tickformat=".1~%"),
            "column",
        ),
    )
