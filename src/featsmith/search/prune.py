"""Taking away what does not earn its place."""

from featsmith.search.contest import Contest
from featsmith.search.ideas import Unit

# In percent of the loss.
_RISK = 0.4
_WIDE = 120


def prune(contest: Contest, in_time: bool) -> None:
    """Cut to the limit on columns, and then halve the features for as long as that costs nothing."""
    while contest.draft.width > contest.budget.columns:
        # By stages, so that a column whose twin has gone gets its due.
        most = max(contest.budget.columns, contest.draft.width // 3 if contest.budget.allows(2) else 0)
        contest.draft = contest.draft.showing(_strongest(contest, most, in_time))
        contest.outcome = contest.judge.outcome(contest.draft)
    misses, most = 0, contest.draft.width
    while (most := most // 2) and misses < 2 and contest.budget.allows():
        findings = [idea for idea in contest.findings if idea in contest.draft.shown]
        rival = contest.draft.showing([*_strongest(contest, most, in_time), *findings])
        if not rival.shown or rival.shown == contest.draft.shown:
            continue
        description = f"only the {rival.width} strongest features" if rival.width > 1 else "only the strongest feature"
        won = contest.challenge(rival, description, (), lambda gain: gain.costs_under(_RISK), drifts=in_time)
        misses = 0 if won else misses + 1 + (contest.history[-1].gain.evidence < -2)


def thin(contest: Contest) -> None:
    """Set the many weak columns of a very wide table aside at once, since every later fit would pay for them."""
    if contest.draft.width > 2 * _WIDE and contest.budget.allows():
        rival = contest.draft.showing(_strongest(contest, _WIDE, in_time=False))
        contest.challenge(rival, f"only the {rival.width} strongest columns", (), lambda gain: gain.evidence > -1)


def _strongest(contest: Contest, columns: int, in_time: bool) -> list[Unit]:
    draft, outcome = contest.draft, contest.outcome
    importance = outcome.importance
    # What a model leans on while training need not carry forward in time: there, ask the held-out rows.
    if not importance or (in_time and len(draft.shown) <= 100):
        importance = contest.judge.contributions(draft, outcome, draft.shown)
    widths = {unit: len(draft.whole.columns([unit])) for unit in draft.shown}
    chosen: list[Unit] = []
    for unit in sorted(draft.shown, key=lambda unit: -importance[unit] / max(widths[unit], 1) ** 0.5):
        if 0 < widths[unit] <= columns:
            chosen.append(unit)
            columns -= widths[unit]
    return chosen
