"""What proposals are made from: the sample's columns, an additive model of them, and what is left unexplained."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import polars as pl
from scipy.special import expit

from featsmith.backends.statistics import Floats
from featsmith.learn.folds import FOLD
from featsmith.learn.splits import repeated_rows, target_of
from featsmith.learn.step import Step
from featsmith.learn.training import TrainingTable, in_memory
from featsmith.search import screen
from featsmith.search.calendar import calendar_columns
from featsmith.search.draft import Draft
from featsmith.search.ideas import Idea, Unit
from featsmith.search.judge import Outcome
from featsmith.search.screen import Codes, Signal
from featsmith.steps.scorecard.model import build_terms, fit_terms, table_key
from featsmith.steps.scorecard.solver import Link
from featsmith.steps.scorecard.terms import Source
from featsmith.table.schema import Variable

# Wider tables are narrowed to the columns that say most alone, so that the cost grows only linearly with the width.
MOST_MODELLED = 160
MOST_PAIRED = 48
_MOST_CLASSES = 10


@dataclass(frozen=True)
class Additive:
    """An additive model's held-out view of the sample."""

    expected: Floats
    losses: Floats
    residuals: Floats
    # Per column, the part of the residuals that its own terms took away.
    taken: dict[str, Floats]


class Survey:
    """Only source columns and unsupervised features are surveyed: an encoding of the target would fool the screen."""

    def __init__(self, table: TrainingTable, draft: Draft, outcome: Outcome, linear: bool) -> None:
        assert table.target is not None
        self.table, self.target, self.linear = table, table.target, linear
        self.y = target_of(table)
        self.rows = len(self.y)
        # The columns of a model's output that are looked at: the only or the positive one, or the commonest classes'.
        self._classes = np.array([-1])
        if self.target.task == "multiclass":
            sizes = np.bincount(self.y.astype(int), minlength=len(self.target.classes))
            self._classes = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CLASSES])
        self.outcomes = (self.y[:, None] == self._classes if len(self._classes) > 1 else self.y[:, None]).astype(float)
        context = draft.whole.context.fork()
        sees = context.folds().sees
        self._fold = in_memory(context.rows, [FOLD.id])[FOLD.id].to_numpy().astype(int)
        self._seen = sees.T[self._fold]
        copies = repeated_rows(table)
        # A row's copy would pass for evidence about every cell that holds the two.
        self._repeated = (
            np.zeros(self.rows, bool) if copies is None else ~pl.Series(copies).is_first_distinct().to_numpy()
        )
        self._forgotten: set[str] = set()
        self._considered: set[str] = set()
        self._known: dict[Hashable, tuple[str, Source]] = {}
        self.link: Link | None = "logit" if self.target.classes else None
        self.sources: dict[str, Source] = {}
        self.update(draft, outcome)

    def update(self, draft: Draft, outcome: Outcome) -> None:
        """Look again, after the draft has changed."""
        self.draft, self._outcome = draft, outcome
        columns = [c for c in self.table.inputs if c.kind != "time"]
        columns += [column for idea in draft.ideas if idea.builds_on for column in draft.whole.made[idea]]
        self._derived = {c.name for i in draft.ideas if i.builds_on and i.derived for c in draft.whole.made[i]}
        frame = draft.whole.training(columns) if columns else pl.DataFrame()
        self.columns = {column.name: column for column in columns}
        self.values = {column.name: frame[column.id] for column in columns}
        for column in columns:
            if column.name not in self._considered and column.kind != "text":
                self._considered.add(column.name)
                self._admit(Source(column, frame[column.id]))
        usable = {name: source for name, source in self._known.values() if name not in self._forgotten}
        if len(usable) > MOST_MODELLED:
            plain = self.tidy(self.outcomes)
            alone = {name: screen.signal(self._codes(source, 10), plain).share for name, source in usable.items()}
            best = set(sorted(alone, key=lambda name: -alone[name] - self._importance.get(name, 0))[:MOST_MODELLED])
            usable = {name: source for name, source in usable.items() if name in best}
        changed, self.sources = list(usable) != list(self.sources), usable
        for name in ("strength", "model_residuals", "_importance", *(("additive", "pairs") if changed else ())):
            self.__dict__.pop(name, None)

    @cached_property
    def additive(self) -> Additive:
        """Of main effects only. The first fit also settles whether a number's effects add or multiply."""
        if self.link is not None:
            return self.fit(list(self.sources))
        self.link = "identity"
        added = self.fit(list(self.sources))
        if self.y.min() < 0 or self.y.std() < 0.2 * self.y.mean():
            return added
        self.link = "log"
        multiplied = self.fit(list(self.sources))
        # Absolute errors, since a few extrapolated products would decide a comparison of squares.
        if np.sqrt(multiplied.losses).mean() < np.sqrt(added.losses).mean():
            return multiplied
        self.link = "identity"
        return added

    def fit(self, columns: Sequence[str], **joint: Sequence[Sequence[str]]) -> Additive:
        """A Scorecard with these terms, as training rows would get it."""
        assert self.link is not None
        terms = build_terms(self.sources, columns, **joint)
        solution = fit_terms(terms, self.outcomes, self._seen, self.link)
        score = solution.scores[np.arange(self.rows), :, self._fold]
        if self.link == "logit":
            expected = np.clip(expit(score), 1e-6, 1 - 1e-6)
            losses = -np.log(np.where(self.outcomes > 0, expected, 1 - expected)).sum(axis=1)
            slope = expected * (1 - expected)
        else:
            expected = np.exp(score) if self.link == "log" else score
            losses = ((self.outcomes - expected) ** 2).sum(axis=1)
            slope = expected / self._noise(expected) if self.link == "log" else np.ones_like(score)
        taken: dict[str, Floats] = {}
        for term, points in zip(terms, solution.points, strict=True):
            if term.column is not None:
                effect = term.block.at_rows(points.mean(axis=2))
                taken[term.column] = taken.get(term.column, 0.0) + (effect - effect.mean(axis=0)) * slope
        return Additive(expected, losses, (self.outcomes - expected) / self._noise(expected), taken)

    def tidy(self, residuals: Floats) -> Floats:
        """Ready for screening."""
        return screen.tidy(np.where(self._repeated[:, None], np.nan, residuals))

    def residuals(self, *restored: str) -> Floats:
        """What the additive model leaves, with these columns' own effects put back."""
        taken = self.additive.taken
        return self.tidy(self.additive.residuals + sum(taken[name] for name in restored if name in taken))

    @property
    def model_expected(self) -> Floats:
        return self._outcome.expected[:, self._classes]

    @cached_property
    def model_residuals(self) -> Floats:
        """What the user's model leaves."""
        return self.tidy((self.outcomes - self.model_expected) / self._noise(self.additive.expected))

    @cached_property
    def strength(self) -> dict[str, float]:
        """Each column's share of the additive model's variance, plus that of the trees' importance."""
        alone = {name: float((effect**2).mean()) for name, effect in self.additive.taken.items()}
        total, learnt = sum(alone.values()) or 1.0, {} if self.linear else self._importance
        return {name: alone.get(name, 0.0) / total + learnt.get(name, 0.0) for name in self.sources}

    @property
    def ranked(self) -> list[str]:
        """The columns, strongest first."""
        return sorted(self.strength, key=lambda name: -self.strength[name])

    def numbers(self, most: int) -> list[str]:
        """The strongest numbers, flags aside."""
        return [n for n in self.ranked if self.sources[n].numeric and len(self.sources[n].knots) > 2][:most]

    def is_derived(self, name: str) -> bool:
        """Whether it is the search's own arithmetic, rather than a source column or a part of one."""
        return name in self._derived

    def keys(self, most: int) -> list[str]:
        """The strongest columns whose values will recur in later rows."""
        return [name for name in self.ranked if not self.names_the_date(name)][:most]

    @cached_property
    def pairs(self) -> list[tuple[Signal, tuple[str, str]]]:
        """Pairs that say more together than apart, best first."""
        residuals, names = self.residuals(), self.keys(MOST_PAIRED)
        coarse = {name: self._codes(self.sources[name], 4) for name in names}
        found = []
        for a, b in combinations(names, 2):
            best = screen.signal(screen.joined(coarse[a], coarse[b]), residuals)
            if any(self.sources[n].numeric and self.sources[n].few_values for n in (a, b)) and b in names[:20]:
                best = max(best, screen.signal(self.cells((a, b)), residuals))
            found.append((best, (a, b)))
        bar = screen.bar_for(len(found))
        return sorted((pair for pair in found if pair[0].evidence > bar), reverse=True)

    def cells(self, names: Iterable[str]) -> Codes:
        """The cells of a Scorecard's table of these columns."""
        names = list(names)
        return screen.joined(*(table_key(self.sources[name], alone=len(names) == 1).codes for name in names))

    def outputs_of(self, step: Step) -> dict[Variable, Floats]:
        """The training values of a step's features, without confirming it."""
        idea = Idea(step, "")
        branch = self.draft.whole.extended([idea])
        columns = branch.columns([idea])
        values = branch.training(columns)
        return {column: values[column.id].cast(pl.Float64).to_numpy() for column in columns}

    def names_the_date(self, name: str) -> bool:
        """With a split by time, whether a column tells little but when a row is from."""
        return name in self._calendar

    def is_calendar(self, unit: Unit) -> bool:
        return all(self.names_the_date(name) for name in self._names_behind(unit))

    def forget_the_calendar(self) -> None:
        self._forgotten = self._calendar

    @cached_property
    def _calendar(self) -> set[str]:
        if self.table.time is None:
            return set()
        sources = (Source(c, self.values[name]) for name, c in self.columns.items() if c.kind != "text")
        return calendar_columns(self.table.frame[self.table.time.id], sources)

    def _names_behind(self, unit: Unit) -> list[str]:
        encoded = unit if isinstance(unit, str) else unit.encodes
        return [encoded] if encoded else [column.name for column in self.draft.whole.made[unit]]

    @cached_property
    def _importance(self) -> dict[str, float]:
        shares: dict[str, float] = {}
        for unit, share in self._outcome.importance.items():
            names = self._names_behind(unit)
            for name in names:
                shares[name] = shares.get(name, 0.0) + share / len(names)
        return shares

    def _noise(self, expected: Floats) -> Floats | float:
        return expected**0.6 if self.link == "log" else 1.0

    def _admit(self, source: Source) -> None:
        """Constants, ids and copies of an earlier column have nothing to offer."""
        key = source.key()
        if len(key.levels) > 1 and (source.numeric or len(key.levels) < 0.9 * self.rows):
            self._known.setdefault((source.numeric, key.codes.tobytes()), (source.name, source))

    @staticmethod
    def _codes(source: Source, bins: int) -> Codes:
        return source.key(bins if source.numeric and len(source.knots) > bins else None).codes
