"""A template and its charts as one HTML file that needs no network."""

import base64
import gzip
import hashlib
import html
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from featsmith import __version__
from featsmith.phrases import count
from featsmith.report import wording
from featsmith.report.plot import TEMPLATE, Chart
from featsmith.table.atomic import replacing

# Of columns or features, each with its charts. More would take a page past 5 MB.
MOST_LISTED = 500


def render_page(template: str, **context: Any) -> str:
    """In a template, `chart(...)` leaves a place for a chart, and sends its figure along with the page."""
    figures: list[dict[str, Any]] = []

    def place(chart: Chart | None) -> Markup:
        if chart is None:
            return Markup()
        figures.append({"data": chart.traces, "layout": chart.layout})
        label = f'role="img" aria-label="{html.escape(wording.clipped(chart.description, 100))}"'
        return Markup(
            f'<div class="chart" {label} data-figure="{len(figures) - 1}" style="height:{chart.height}px"></div>'
        )

    library, library_hash = _chart_library()
    script = _asset("page.js")
    return (
        _environment()
        .get_template(template)
        .render(
            **context,
            chart=place,
            packed_figures=lambda: _packed(msgspec.json.encode({"template": TEMPLATE, "figures": figures})),
            packed_library=library,
            script=script,
            script_hashes=(_hash(script.encode()), library_hash),
            style=_asset("page.css"),
            version=__version__,
        )
    )


def save_page(page: str, path: str | Path) -> None:
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def in_notebook(page: str) -> str:
    """In a frame of its own, so that the page's styles and scripts and the notebook's never meet."""
    style = "width:100%;height:760px;border:1px solid #d9dee3;border-radius:8px;background:white"
    return f'<iframe title="featsmith" sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("featsmith.report"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {
        "number": wording.number,
        "percent": wording.percent,
        "moment": wording.moment,
        "counted": count,
        "clipped": wording.clipped,
        "sentence": lambda words: words[:1].upper() + words[1:],
        "thousands": "{:,}".format,
        "python": lambda code: Markup(highlight(code, PythonLexer(), HtmlFormatter(nowrap=True)).rstrip()),
    }
    return environment


@cache
def _asset(name: str) -> Markup:
    return Markup((files("featsmith.report") / "templates" / name).read_text(encoding="utf-8"))


@cache
def _chart_library() -> tuple[Markup, Markup]:
    """Unpacked, plotly.js alone would fill a page's 5 MB."""
    source = get_plotlyjs().encode()
    return _packed(source), _hash(source)


def _packed(content: bytes) -> Markup:
    return Markup(base64.b64encode(gzip.compress(content, compresslevel=2, mtime=0)).decode())


def _hash(script: bytes) -> Markup:
    """Names a script in the page's content security policy, which lets no other run."""
    return Markup(f"'sha256-{base64.b64encode(hashlib.sha256(script).digest()).decode()}'")
