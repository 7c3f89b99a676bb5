"""The search itself: choose a start, confirm each family's proposals in turn, and prune."""

import os
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from featsmith.backends.sql.support import runs_in
from featsmith.errors import FeatsmithError
from featsmith.learn.training import TrainingTable
from featsmith.progress import announce
from featsmith.search.assemble import assemble
from featsmith.search.budget import Budget
from featsmith.search.draft import Draft
from featsmith.search.families import arithmetic, flags, groups, neighbours, score, starts, words
from featsmith.search.findings import Findings, Trial
from featsmith.search.ideas import Idea, Proposal, Unit
from featsmith.search.judge import Gain, Judge
from featsmith.search.survey import Survey

# Plain features come first, so that a learnt one is kept only for what it adds to them.
_FAMILIES: dict[str, Callable[[Survey], Iterator[Proposal]]] = {
    "words": words.propose,
    "flags": flags.propose,
    "arithmetic": arithmetic.propose,
    "group statistics": groups.statistics,
    "crosses": groups.crosses,
    "a scorecard": score.propose,
    "sparse crosses": groups.all_pairs,
    "neighbours": neighbours.propose,
}
# No change is kept unless the model then beats a constant by so many standard errors: noise gets no features.
_BAR_OVER_CONSTANT = 2.5


class _Judged(NamedTuple):
    proposal: Proposal
    gain: Gain
    kept: bool


class Search:
    def __init__(self, table: TrainingTable, judge: Judge, budget: Budget, linear: bool, standardise: bool) -> None:
        self._table, self._judge, self._budget = table, judge, budget
        self._linear, self._standardise = linear, standardise
        self._history: list[_Judged] = []

    def run(self) -> Findings:
        announce("Choosing how to encode the columns", 0, len(_FAMILIES) + 2)
        self._start()
        if self._budget.allows(1.5):
            survey = Survey(self._table, self._draft, self._outcome, self._linear)
            for done, (name, family) in enumerate(_FAMILIES.items(), 1):
                if name in os.environ.get("OFF", "").split(","):
                    continue
                announce(f"Trying {name}", done, len(_FAMILIES) + 2)
                for proposal in family(survey) if self._budget.allows(1.5) else ():
                    if self._budget.allows() and self._confirm(proposal, self._draft):
                        survey.update(self._draft, self._outcome)
        announce("Pruning", len(_FAMILIES) + 1, len(_FAMILIES) + 2)
        self._prune()
        return self._findings()

    def _start(self) -> None:
        blank = self._judge.blank()
        unpacked = blank.extended(self._portable(blank, list(starts.unpacking(self._table))), self._judge.each)
        first, *rivals = starts.starts(unpacked.whole, self._linear, min(200, self._budget.columns) - unpacked.width)
        began = time.monotonic()
        self._draft = unpacked.extended(first.ideas, self._judge.each)
        self._outcome = self._judge.outcome(self._draft)
        self._budget.confirmation = time.monotonic() - began
        self._constant = self._judge.constant()
        for rival in rivals:
            if self._budget.allows():
                self._confirm(rival, unpacked)

    def _portable(self, draft: Draft, ideas: list[Idea]) -> list[Idea]:
        if (dialect := self._budget.portable) is None:
            return ideas
        branch = draft.whole.extended(ideas)
        return [idea for idea in ideas if runs_in(dialect, branch.context.program(branch.made[idea]))]

    def _confirm(self, proposal: Proposal, base: Draft) -> bool:
        began = time.monotonic()
        try:
            if not (ideas := self._portable(base, list(proposal.ideas))):
                return False
            rival = base.extended(ideas, self._judge.each)
        except FeatsmithError:
            # A step can refuse one fold's rows, such as a pair of columns with too many levels.
            if os.environ.get("V"):
                raise
            return False
        mid = time.monotonic()
        kept = self._adopt_if_better(rival, proposal)
        self._budget.confirmation = time.monotonic() - began
        if os.environ.get("V"):
            print(
                "  ",
                "+" if kept else "-",
                proposal.description[:50],
                np.round(self._history[-1].gain, 2),
                f"{mid - began:.2f}+{time.monotonic() - mid:.2f}s",
                [i.description for i in ideas][:6] if proposal.bar != 0 else "",
            )
        return kept

    def _adopt_if_better(self, rival: Draft, proposal: Proposal) -> bool:
        outcome = self._judge.outcome(rival)
        gain = self._judge.gain(self._outcome, outcome)
        kept = gain.evidence > proposal.bar and self._judge.gain(self._constant, outcome).evidence > _BAR_OVER_CONSTANT
        self._history.append(_Judged(proposal, gain, kept))
        if kept:
            self._draft, self._outcome = rival, outcome
        return kept

    def _prune(self) -> None:
        """Halve the features for as long as that costs nothing, and in any case to within the limit."""
        while self._draft.width > self._budget.columns:
            self._draft = self._draft.showing(self._strongest(max(self._budget.columns, self._draft.width // 3)))
            self._outcome = self._judge.outcome(self._draft)
        misses, most = 0, self._draft.width
        while most > 1 and misses < int(os.environ.get("PM", 2)) and self._budget.allows():
            most = most // 2 if most < 24 or not misses else most // 3
            rival = self._draft.showing(self._strongest(most))
            if not rival.shown:
                break
            kept = self._adopt_if_better(
                rival,
                Proposal(f"keeping only the {rival.width} strongest features", (), float(os.environ.get("PB", 0.0))),
            )
            misses = 0 if kept else misses + 1
            if self._history[-1].gain.evidence < -3:
                misses += 1
            if os.environ.get("V"):
                print("  ", "+" if kept else "-", "prune", rival.width, np.round(self._history[-1].gain, 2))

    def _strongest(self, columns: int) -> list[Unit]:
        draft = self._draft
        importance = self._outcome.importance or self._judge.contributions(draft, self._outcome, draft.shown)
        widths = {unit: len(draft.whole.columns([unit])) for unit in draft.shown}
        chosen: list[Unit] = []
        for unit in sorted(draft.shown, key=lambda unit: -importance[unit] / widths[unit] ** 0.5):
            if widths[unit] <= columns:
                chosen.append(unit)
                columns -= widths[unit]
        return chosen

    def _findings(self) -> Findings:
        draft = self._draft
        shown, needed = draft.whole.columns(draft.shown), draft.needed_ideas()
        visible = draft.whole.context.fork()
        visible.columns = {column.name: column for column in visible.columns.values() if column in shown}
        visible.retired = set()
        final_name = {output.id: output.name for output in visible.outputs()}

        def trial(judged: _Judged) -> Trial:
            ideas = [idea for idea in judged.proposal.ideas if idea in needed] or judged.proposal.ideas
            made = draft.whole.columns(idea for idea in ideas if idea in draft.shown)
            description = ideas[0].description if len(ideas) == 1 else judged.proposal.description
            code = ",\n".join(repr(idea.step) for idea in ideas)
            return Trial(
                description, code, tuple(final_name[c.id] for c in made), judged.gain.percent, judged.gain.noise
            )

        def lasted(judged: _Judged) -> bool:
            return judged.kept and (not judged.proposal.ideas or any(idea in needed for idea in judged.proposal.ideas))

        new = [unit for unit in draft.shown if isinstance(unit, Idea)]
        measured = self._judge.contributions(draft, self._outcome, new) if new else {}
        return Findings(
            steps=assemble(draft, self._standardise),
            kept=[trial(judged) for judged in self._history if lasted(judged)],
            rejected=[trial(judged) for judged in self._history if not lasted(judged)],
            contributions={
                final_name[c.id]: share for unit, share in measured.items() for c in draft.whole.columns([unit])
            },
        )
