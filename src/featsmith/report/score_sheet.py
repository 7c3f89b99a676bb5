"""What the study's page says of each scorecard: how it adds up, its strongest terms drawn, and the others listed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from featsmith.backends.program import Program, computed_from
from featsmith.evaluate.evidence import Evidence
from featsmith.fitted.points import Score, Term, scores
from featsmith.report import wording
from featsmith.report.feature_words import target_of
from featsmith.report.plot import Chart
from featsmith.report.relation import Subject
from featsmith.report.score_charts import Unit, term_chart

# For one scorecard, and for all of a page's together, since each class may have its own.
_MOST_DRAWN = (6, 40)
_MOST_LISTED = (200, 600)
_MOST_SHEETS = 20


@dataclass(frozen=True)
class Sheet:
    score: Score
    unit: Unit
    # What the score is, as in "the log-odds of late = yes".
    meaning: str
    drawn: list[tuple[Term, Chart, str]]
    listed: tuple[Term, ...]
    # Whether the feature that it goes with is the score, untouched by any later step.
    itself: bool

    @property
    def unlisted(self) -> int:
        return len(self.score.terms) - len(self.drawn) - len(self.listed)

    def total(self, points: float) -> str:
        """A value of the whole score."""
        return self.unit.spell(points).lstrip("×+")

    def usual(self, term: Term) -> str:
        """How far the term moves a row's score, as a standard deviation."""
        if self.unit.multiplies:
            return wording.percent(math.expm1(min(term.spread, 30)))
        return wording.number(term.spread, 2)


def sheets(evidence: Evidence, subject: Subject, features: Sequence[str]) -> dict[str, list[Sheet]]:
    """Each goes with the feature that is the score itself, or else with the first feature that is made from it."""
    program = evidence.fitted.program
    found = scores(program, evidence.term_spreads)[:_MOST_SHEETS]
    drawn, listed = (min(each, together // max(len(found), 1)) for each, together in (_MOST_DRAWN, _MOST_LISTED))
    ids = {output.name: output.id for output in program.outputs}
    made: dict[str, list[Sheet]] = {}
    for score in found:
        unit, meaning = _unit(score, evidence, target_of(score.name, subject))
        charts = [(term, *term_chart(term, unit)) for term in score.terms[:drawn]]
        heirs = _made_from(score.id, program)
        for home in sorted((name for name in features if name in heirs), key=lambda name: name != score.name)[:1]:
            sheet = Sheet(score, unit, meaning, charts, score.terms[drawn : drawn + listed], ids[home] == score.id)
            made.setdefault(home, []).append(sheet)
    return made


def _made_from(id: str, program: Program) -> set[str]:
    _, ids = computed_from(program.assignments, [id])
    return {output.name for output in program.outputs if output.id in ids}


def _unit(score: Score, evidence: Evidence, subject: str) -> tuple[Unit, str]:
    target = wording.clipped(evidence.target)
    # Only the step's options tell that classes were taken as numbers.
    linked = [s.params for s in evidence.fitted.content.steps if s.params.get("link") in ("identity", "log")]
    if evidence.task == "regression":
        meaning, name = f"an estimate of {target}", f"change in {wording.clipped(target, 18)}"
    elif any(params.get("name", "score") == score.name for params in linked):
        meaning, name = f"the place of {target} among its classes, counted from 0", "change in class"
    else:
        meaning, name = f"the log-odds of {subject}", "change in log-odds"
    return Unit("factor" if score.multiplied else name, score.multiplied), meaning
