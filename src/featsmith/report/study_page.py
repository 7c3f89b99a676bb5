"""A study's evidence as a page."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import polars as pl

from featsmith.backends.sql.support import DIALECTS, runs_in
from featsmith.evaluate.evidence import Coefficient, Evidence, FeatureNote
from featsmith.fitted.file import Target
from featsmith.phrases import listed
from featsmith.report import study_charts, wording
from featsmith.report.column_charts import against_target
from featsmith.report.feature_words import Description, describe_features
from featsmith.report.page import MOST_LISTED, render_page
from featsmith.report.plot import Chart
from featsmith.report.relation import MOST_CLASSES, Outcome, Tally
from featsmith.report.score_sheet import sheets

_MOST_COEFFICIENT_CHARTS = 8
_MOST_TERMS = 16


@dataclass(frozen=True, eq=False)
class _Feature:
    note: FeatureNote
    place: int
    description: Description
    # Its share of the largest importance.
    importance: float
    chart: Chart | None
    # How many other features were shuffled with it when its contribution was measured.
    partners: int


def render(evidence: Evidence) -> str:
    """The whole report, as one HTML document."""
    outcome = Outcome(Target(evidence.task, evidence.target, evidence.classes), pl.Series(evidence.sample.target))
    # Charts pool the rarer classes, but words can name each.
    subject = replace(outcome.subject, classes=evidence.classes)
    words = describe_features(evidence.fitted.program, subject)
    features = _features(evidence, outcome, words)
    assigned = re.sub(r"(?m)^(?=fs\.Recipe\()", "recipe = ", evidence.code, count=1)
    return render_page(
        "study.html",
        evidence=evidence,
        features=features,
        anchors={feature.note.name: f"feature-{feature.place}" for feature in features},
        sheets=sheets(evidence, subject, [feature.note.name for feature in features]),
        words=words,
        charts=study_charts,
        coefficient_charts=_coefficient_charts(evidence),
        dialects=[dialect for dialect in DIALECTS if runs_in(dialect, evidence.fitted.program)],
        most_listed=MOST_LISTED,
        recipe_code=f"import featsmith as fs\n\n{assigned}",
    )


def _features(evidence: Evidence, outcome: Outcome, words: dict[str, Description]) -> list[_Feature]:
    """The most important first."""
    losses = _losses(evidence)
    largest = max(losses.values(), default=0) or 1
    values = {series.name: series for series in evidence.sample.features.get_columns()}
    shared = Counter((note.step, note.contribution) for note in evidence.features)
    features = []
    for place, note in sorted(enumerate(evidence.features), key=lambda p: -losses.get(p[1].name, 0))[:MOST_LISTED]:
        relation = outcome.relation(Tally(values[note.name], note.kind))
        chart = against_target(note.name, note.kind, relation, outcome.subject) if relation else None
        partners = shared[note.step, note.contribution] - 1 if note.contribution else 0
        features.append(_Feature(note, place, words[note.name], losses.get(note.name, 0) / largest, chart, partners))
    return features


def _losses(evidence: Evidence) -> dict[str, float]:
    """Features that were shuffled together split their loss as the model's own importances do, or else evenly."""
    losses = {}
    for found in evidence.feature_importances:
        weights = [evidence.model_importances.get(name, 0) for name in found.columns]
        total = sum(weights)
        for name, weight in zip(found.columns, weights, strict=True):
            losses[name] = (found.loss if found.loss > 0 else 0) * (weight / total if total else 1 / len(weights))
    return losses


def _coefficient_charts(evidence: Evidence) -> list[tuple[str, Chart]]:
    """The largest weights of all, then one chart for each column that is split into bins or levels."""
    classes = list(dict.fromkeys(term.label for term in evidence.coefficients))[:MOST_CLASSES]
    terms = [term for term in evidence.coefficients if term.label in classes]
    if not terms:
        return []
    unit = (
        f"change in {wording.clipped(evidence.target, 24)}" if evidence.task == "regression" else "change in log-odds"
    )
    families: dict[tuple[str, ...], list[Coefficient]] = defaultdict(list)
    for term in terms:
        families[term.sources].append(term)
    split = [family for family in families.values() if len({term.term for term in family}) > 1]
    split.sort(key=lambda family: -max(abs(term.value) for term in family))
    charts = [
        ("The largest", study_charts.coefficients(_largest(sorted(terms, key=lambda t: -abs(t.value))), "term", unit))
    ]
    for family in split[: _MOST_COEFFICIENT_CHARTS - 1]:
        title = listed(family[0].sources)
        charts.append((title, study_charts.coefficients(_largest(family), title, unit)))
    return charts


def _largest(terms: list[Coefficient]) -> list[Coefficient]:
    """Those of the largest terms, in their given order."""
    names = list(dict.fromkeys(term.term for term in sorted(terms, key=lambda term: -abs(term.value))))
    return [term for term in terms if term.term in names[:_MOST_TERMS]]
