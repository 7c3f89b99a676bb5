"""The best draft so far, and the rules by which a rival takes its place."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from featsmith.backends.sql.support import runs_in
from featsmith.errors import FeatsmithError
from featsmith.search.budget import Budget
from featsmith.search.draft import Draft
from featsmith.search.ideas import Idea, Proposal
from featsmith.search.judge import Gain, Judge

_log = logging.getLogger(__name__)

# No change is kept unless the model then beats a constant by so many standard errors: noise gets no features.
_BAR_OVER_CONSTANT = 3.0
# A family that wins by so many standard errors has found something that a reader should get to see.
_BAR_FOR_A_FINDING = 2.0
# In percent. More than pruning may risk, since the quick judge flatters the many features that a summary replaces.
_SUMMARY_RISK = 0.8


class Bout(NamedTuple):
    description: str
    # Empty where features were only taken away.
    ideas: Sequence[Idea]
    gain: Gain
    won: bool


class Contest:
    def __init__(self, judge: Judge, budget: Budget, base: Draft, start: Sequence[Idea]) -> None:
        self.judge, self.budget = judge, budget
        self.history: list[Bout] = []
        # Plain features that stay in sight even where a scorecard that reads them could stand in for them.
        self.findings: list[Idea] = []
        self._understudy: tuple[Draft, Proposal] | None = None
        began = time.monotonic()
        self.draft = base.extended(start, judge.each)
        self.outcome = judge.outcome(self.draft)
        self._constant = judge.constant()
        budget.confirmation = time.monotonic() - began

    def build(self, ideas: Sequence[Idea], base: Draft) -> Draft | None:
        """None if none of the ideas can be used."""
        try:
            usable = portable(ideas, base, self.budget)
            return base.extended(usable, self.judge.each) if usable else None
        except FeatsmithError as refusal:
            # A step can refuse one fold's rows, as when a column that it reads is not made there.
            _log.debug("refused: %s", refusal)
            return None

    def confirm(self, proposal: Proposal, base: Draft | None = None) -> bool:
        """Try a proposal on top of `base`, or of the best draft."""
        began, base = time.monotonic(), base or self.draft
        if not self.budget.allows() or (rival := self.build(proposal.ideas, base)) is None:
            return False
        ideas = [idea for idea in proposal.ideas if idea in rival.ideas]
        won = self.challenge(rival, proposal.description, ideas, lambda gain: gain.evidence > proposal.bar)
        self.budget.confirmation = time.monotonic() - began
        if won and (proposal.bar < 0 or self.history[-1].gain.evidence > _BAR_FOR_A_FINDING):
            self.findings += [idea for idea in ideas if idea.finding]
        if proposal.summary:
            self._understudy = rival, proposal
        return won

    def try_the_summary(self) -> None:
        """Where the signal is faint, trees do best when they are given little else to overfit on."""
        if self._understudy is None or not self.budget.allows():
            return
        base, proposal = self._understudy
        if (rival := self.build(proposal.summary, base)) is not None:
            # What a summary reads is not shown beside it.
            shown = [*(idea for idea in proposal.summary if not idea.builds_on), *self.findings]
            ideas = (*proposal.ideas, *proposal.summary)
            description = f"{proposal.description} in coarse grades, in place of the other features"
            self.challenge(rival.showing(shown), description, ideas, lambda gain: gain.costs_under(_SUMMARY_RISK))

    def challenge(
        self, rival: Draft, description: str, ideas: Sequence[Idea], wins: Callable[[Gain], bool], drifts: bool = False
    ) -> bool:
        """With `drifts`, the rival need not beat a constant, which few models do once the target has drifted."""
        outcome = self.judge.outcome(rival)
        gain = self.judge.gain(self.outcome, outcome)
        skill = self.judge.gain(self._constant, outcome)
        won = wins(gain) and (drifts or skill.percent > _BAR_OVER_CONSTANT * skill.noise)
        self.history.append(Bout(description, ideas, gain, won))
        names = [idea.description for idea in ideas[:6]]
        _log.debug("%s %s: %.2f%% ± %.2f (%.1f) %s", "+" if won else "-", description, *gain, names)
        if won:
            self.draft, self.outcome = rival, outcome
        return won


def portable(ideas: Sequence[Idea], base: Draft, budget: Budget) -> list[Idea]:
    """Those that the wanted SQL dialect can run."""
    if budget.portable is None:
        return list(ideas)
    branch = base.whole.extended(ideas)
    return [idea for idea in ideas if runs_in(budget.portable, branch.context.program(branch.made[idea]))]
