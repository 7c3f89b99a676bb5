"""The Scorecard step."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY
from typing import Literal

import numpy as np

from featsmith.errors import FeatsmithError
from featsmith.formula.functions import weighted_sum
from featsmith.formula.nodes import Constant, Formula, call
from featsmith.learn.changes import Feature
from featsmith.learn.context import FitContext
from featsmith.learn.folds import FOLD
from featsmith.learn.step import Step
from featsmith.learn.training import TARGET
from featsmith.steps import checks
from featsmith.steps.methods.target_sums import outcomes
from featsmith.steps.scorecard.model import Solution, Term, build_terms, fit_terms
from featsmith.steps.scorecard.solver import Link
from featsmith.steps.scorecard.terms import Source, by_fold
from featsmith.steps.unencoded import unencoded
from featsmith.table.blas import one_blas_thread
from featsmith.table.schema import CATEGORICAL, NUMERIC, STRINGS, Variable

MOST_ROWS = 200_000
MOST_COLUMNS = 500
MOST_CLASSES = 20


class Scorecard(Step):
    """Add one cross-fitted score: a sum of points, read from a curve for each number and a table for each category.

    It is a single additive model (a penalised GAM), and every curve and table is spelt out in the recipe. Each term
    is shrunk as far as the data asks, so there is nothing to tune. More terms can be listed:

    - `tables`: points per combination of columns. A number with over 32 values is cut into six bins, unless it
      stands alone: `("price",)` gives points per exact value.
    - `slopes`: for `(x, by)`, a slope on the number `x` that depends on `by`.
    - `surfaces`: for two numbers, such as coordinates, tables on ever finer grids.

    For classes the score is the log-odds, one per class if there are more than two. `link="log"` multiplies the
    terms instead of adding them, for a target that is never negative. `link="identity"` on classes takes them as
    ordered, and gives one score. Unseen levels and gaps that training never had score no points, and curves are
    flat outside the training range.
    Columns that encode the target are left out. It learns from at most 200,000 rows.

    >>> table = pl.DataFrame({"size": np.linspace(1, 9, 400), "town": ["a", "b"] * 200})
    >>> price = table["size"] * table["town"].replace_strict({"a": 10, "b": 20})
    >>> step = fs.Scorecard(link="log").fit(table, price.alias("price"))
    >>> round(step.transform_one({"size": 5, "town": "b"})["score"])
    100
    """

    _: KW_ONLY
    tables: Sequence[tuple[str, ...]] = ()
    slopes: Sequence[tuple[str, str]] = ()
    surfaces: Sequence[tuple[str, str]] = ()
    link: Literal["auto", "identity", "log"] = "auto"
    name: str = "score"

    accepts, suits = (*NUMERIC, *STRINGS), (*NUMERIC, *CATEGORICAL)
    supervised = True

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        joint = [name for entry in self._entries() for name in entry]
        columns = unencoded(columns, [*self.named_columns(), *joint], context)
        used = self._used([*columns, *map(context.column, joint)], context)
        if not used:
            return
        link: Link = "logit" if context.target.classes else "identity"
        link = link if self.link == "auto" else self.link
        wanted = outcomes(context) if link == "logit" else {"": TARGET}
        if len(wanted) > MOST_CLASSES:
            raise FeatsmithError(f"The target has {len(wanted)} classes, and the limit is {MOST_CLASSES}.")
        sees = context.folds().sees
        formulas = [FOLD, *wanted.values(), *(column.value for column in used)]
        fold, *sample = context.rows.sample(formulas, MOST_ROWS, context.seed).get_columns()
        labels = np.column_stack([series.to_numpy().astype(float) for series in sample[: len(wanted)]])
        if link == "log" and (labels < 0).any():
            raise FeatsmithError(f"link='log' needs a target that is never negative, and it has {np.nanmin(labels)}.")
        sources = {c.name: Source(c, values) for c, values in zip(used, sample[len(wanted) :], strict=True)}
        terms = build_terms(sources, [column.name for column in columns], self.tables, self.slopes, self.surfaces)
        seen = np.vstack([sees, np.ones(len(sees), bool)]).T[fold.to_numpy().astype(int)] & ~np.isnan(labels[:, :1])
        with one_blas_thread():
            solution = fit_terms(terms, labels, seen, link)
        for outcome, suffix in enumerate(wanted):
            yield self._feature(self.name + suffix, terms, solution, outcome, context)

    def _entries(self) -> Iterator[tuple[str, ...]]:
        for option, size in (("tables", None), ("slopes", 2), ("surfaces", 2)):
            for entry in checks.listed(getattr(self, option)):
                if not isinstance(entry, tuple | list) or not entry or len(entry) != (size or len(entry)):
                    raise FeatsmithError(f"{option} takes a list of tuples such as [('a', 'b')], not {entry!r}.")
                yield tuple(entry)

    def _used(self, columns: list[Variable], context: FitContext) -> list[Variable]:
        for name in [x for x, _ in self.slopes] + [name for pair in self.surfaces for name in pair]:
            if context.column(name).kind not in NUMERIC:
                raise FeatsmithError(f"Column {name!r} is not a number. Put it in `tables` instead.")
        used = list({column.id: column for column in columns}.values())
        for column in used:
            if column.kind not in self.accepts:
                raise FeatsmithError(f"Column {column.name!r} is a time. Take its parts first, with DateParts.")
        if len(used) > MOST_COLUMNS:
            raise FeatsmithError(f"It takes up to {MOST_COLUMNS} columns, not {len(used):,}. Use SelectBest first.")
        return used

    def _feature(self, name: str, terms: list[Term], solution: Solution, outcome: int, context: FitContext) -> Feature:
        parts: list[Formula] = []
        for term, points in zip(terms, solution.points, strict=True):
            new, training = term.formulas(points[:, outcome])
            if term.times is not None:
                new, training = (term.times.standard_formula() * formula for formula in (new, training))
            parts.append(context.let(f"{term.name}_points", new, training))
        base, low, high = (
            context.let(label, Constant(float(values[outcome, -1])), by_fold(Constant(0.0), values[None, outcome, :-1]))
            for label, values in (("base", solution.intercept), ("lowest", solution.low), ("highest", solution.high))
        )
        total = call("least", call("greatest", weighted_sum([base, *parts], np.ones(len(parts) + 1)), low), high)
        return Feature(name, call("exp", total) if self.link == "log" else total)
