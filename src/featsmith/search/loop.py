"""The search itself: choose a start, confirm each family's proposals in turn, and prune."""

from collections.abc import Callable, Iterator

from featsmith.evaluate.evidence import Change
from featsmith.learn.training import TrainingTable
from featsmith.progress import announce
from featsmith.search.assemble import assemble
from featsmith.search.budget import Budget
from featsmith.search.contest import Bout, Contest, portable
from featsmith.search.families import arithmetic, flags, groups, neighbours, score, starts, words
from featsmith.search.findings import Findings
from featsmith.search.ideas import Idea, Proposal
from featsmith.search.judge import Judge
from featsmith.search.prune import prune, thin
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
_STAGES = len(_FAMILIES) + 2


def search(table: TrainingTable, judge: Judge, budget: Budget) -> Findings:
    announce("Choosing how to encode the columns", 0, _STAGES)
    contest = _start(table, judge, budget)
    thin(contest)
    if budget.allows(2):
        survey = Survey(table, contest.draft, contest.outcome, judge.linear)
        if table.time is not None:
            _drop_the_calendar(contest, survey)
        for done, (name, family) in enumerate(_FAMILIES.items(), 1):
            announce(f"Trying {name}", done, _STAGES)
            for proposal in family(survey) if budget.allows(1.5) else ():
                if contest.confirm(proposal):
                    survey.update(contest.draft, contest.outcome)
                if not budget.allows(1.5):
                    break
    announce("Pruning", _STAGES - 1, _STAGES)
    contest.try_the_summary()
    prune(contest, in_time=table.time is not None)
    return _findings(contest)


def _start(table: TrainingTable, judge: Judge, budget: Budget) -> Contest:
    blank = judge.blank()
    unpacked = blank.extended(portable(list(starts.unpacking(table)), blank, budget), judge.each)
    room = min(200, budget.columns) - unpacked.width
    plainest, *rivals = starts.starts(unpacked, judge.linear, room)
    contest = Contest(judge, budget, unpacked, plainest.ideas)
    for rival in rivals:
        contest.confirm(rival, unpacked)
    return contest


def _drop_the_calendar(contest: Contest, survey: Survey) -> None:
    """Columns that only name the date let a model memorise days that will not come again."""
    draft = contest.draft
    lasting = [unit for unit in draft.shown if not survey.is_calendar(unit)]
    if lasting and len(lasting) < len(draft.shown):
        description = "no columns that only name the date"
        if contest.challenge(draft.showing(lasting), description, (), lambda gain: gain.evidence > 0, drifts=True):
            survey.forget_the_calendar()
            survey.update(contest.draft, contest.outcome)


def _findings(contest: Contest) -> Findings:
    draft = contest.draft
    needed, names = draft.needed_ideas(), draft.feature_names()

    def trial(bout: Bout) -> Change:
        ideas = [idea for idea in bout.ideas if idea in needed] or bout.ideas
        made = draft.whole.columns(idea for idea in ideas if idea in draft.shown)
        return Change(
            description=ideas[0].description
            if len(ideas) == 1 and len(ideas[0].description) < 80
            else bout.description,
            code=",\n".join(repr(idea.step) for idea in ideas),
            features=tuple(names[column.id] for column in made),
            gain=bout.gain.percent,
            noise=bout.gain.noise,
        )

    def lasted(bout: Bout) -> bool:
        return bout.won and (not bout.ideas or any(idea in needed for idea in bout.ideas))

    new = [unit for unit in draft.shown if isinstance(unit, Idea)]
    measured = contest.judge.contributions(draft, contest.outcome, new) if new else {}
    return Findings(
        steps=assemble(draft, contest.judge.standardises),
        kept=[trial(bout) for bout in contest.history if lasted(bout)],
        rejected=[trial(bout) for bout in contest.history if not (lasted(bout) or set(bout.ideas) & set(needed))],
        contributions={names[c.id]: rise for unit, rise in measured.items() for c in draft.whole.columns([unit])},
    )
