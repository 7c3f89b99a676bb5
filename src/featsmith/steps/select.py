"""Choosing columns by what they tell about the target.

Columns outside `columns` pass through and do not count towards `k`. A lazy or Spark frame is judged on a sample.
"""

from dataclasses import KW_ONLY
from typing import Any, ClassVar, Literal

import numpy as np

from featsmith.backends.statistics import Floats
from featsmith.errors import FeatsmithError
from featsmith.learn.context import FitContext
from featsmith.progress import announce
from featsmith.steps import checks
from featsmith.steps.methods.association import Correlations, chi_squared, correlation, f_statistic
from featsmith.steps.methods.candidates import Candidates
from featsmith.steps.methods.information import mutual_information
from featsmith.steps.selecting import Cut, SelectingStep
from featsmith.table.schema import CATEGORICAL, NUMERIC, Variable

_USUAL_K = 10


class SelectBest(SelectingStep):
    """Score each column on its own, and keep the best `k`, or those at or above `threshold`. With neither, `k` is 10.

    `score` is "mutual_info", "f", "chi2" (for counts and classes) or "correlation" (its absolute value; for many
    classes, the correlation ratio). Only "mutual_info" judges categories. `k="cv"` or `threshold="cv"` is chosen by
    cross-validating `model`, with keeping all among the choices. `scores_` has the scores by name.

    Unlike scikit-learn's SelectKBest it takes gaps, gives a constant column 0, and prefers the earlier of equals.
    For mutual information, numbers with up to 32 repeated values are discrete, and a category with more levels than
    that loses what it scores on shuffled labels, since an id would otherwise come first.

    >>> table = pl.DataFrame({"noise": [5, 1, 1, 5, 3, 3], "signal": [9, 8, 7, 3, 2, 1]})
    >>> fs.SelectBest(k=1, score="f").fit_transform(table, [0, 0, 0, 1, 1, 1]).columns
    ['signal']
    """

    _: KW_ONLY
    k: int | Literal["all", "cv"] | None = None
    threshold: float | Literal["cv"] | None = None
    score: Literal["mutual_info", "f", "chi2", "correlation"] = "mutual_info"
    model: Any = "trees"

    accepts = (*NUMERIC, *CATEGORICAL)

    def choose_columns(self, context: FitContext) -> list[Variable]:
        columns = super().choose_columns(context)
        if self.score == "mutual_info":
            return columns
        named = set(self.named_columns())
        for column in columns:
            if column.kind not in NUMERIC and column.name in named:
                raise FeatsmithError(
                    f"Column {column.name!r} is a category, and score={self.score!r} takes numbers. Encode it first, "
                    "or use score='mutual_info'."
                )
        return [column for column in columns if column.kind in NUMERIC]

    def cut(self, columns: int) -> Cut:
        unstated = _USUAL_K if self.threshold is None else "all"
        return Cut(unstated if self.k is None else self.k, self.threshold)

    def rate(self, candidates: Candidates, k: int | None, seed: int) -> Floats:
        if self.score == "mutual_info":
            return mutual_information(candidates, seed)
        return {"f": f_statistic, "chi2": chi_squared, "correlation": correlation}[self.score](candidates)


class SelectByModel(SelectingStep):
    """Fit `model` once, and keep the columns whose importance is at or above `threshold`.

    `model` is "trees", "extra_trees", "random_forest", "linear" or an estimator. `threshold` is "mean", "median", a
    number, or "cv" to choose it by cross-validation, with keeping all among the choices. `scores_` has the
    importances by name. Unlike scikit-learn's SelectFromModel it standardises the columns first, so that a
    coefficient's size does not depend on its column's unit, and it judges a category as a whole.

    >>> table = pl.DataFrame({"noise": [5, 1, 1, 5, 3, 3], "signal": [900, 800, 700, 300, 200, 100]})
    >>> fs.SelectByModel(model="linear").fit(table, [9.5, 8.5, 7.5, 3.5, 2.5, 1.5]).selected_
    ['signal']
    """

    _: KW_ONLY
    model: Any = "trees"
    threshold: float | Literal["mean", "median", "cv"] = "mean"

    accepts = (*NUMERIC, *CATEGORICAL)
    averages: ClassVar[dict[str, Any]] = {"mean": np.mean, "median": np.median}

    def cut(self, columns: int) -> Cut:
        return Cut(threshold=self.threshold)

    def rate(self, candidates: Candidates, k: int | None, seed: int) -> Floats:
        return _importances(self.fit_model(candidates, seed))


class Rfe(SelectingStep):
    """Fit `model`, remove its `step` least important columns, and repeat until `k` are left: by default, half.

    `model` is as in SelectByModel. A `step` below 1 is a share of the columns. `k="cv"` is chosen by
    cross-validation, with "all" among the choices, and `cv_scores_` has the held-out log loss or RMSE of each.
    `ranking_` is 1 for the kept columns, 2 for the last to go, and so on. Unlike scikit-learn's RFECV it scores
    every count only up to ten, and from there counts that grow by half.

    >>> table = pl.DataFrame({"weak": [1, 0, 1, 0, 0, 1], "none": [5, 1, 1, 5, 3, 3], "strong": [9, 8, 7, 3, 2, 1]})
    >>> fs.Rfe(model="linear", k=1).fit(table, [10.5, 8.5, 8.5, 3.5, 2.5, 2.5]).ranking_
    {'weak': 2, 'none': 3, 'strong': 1}
    """

    _: KW_ONLY
    model: Any = "trees"
    k: int | Literal["all", "cv"] | None = None
    step: float = 1

    accepts = (*NUMERIC, *CATEGORICAL)

    def cut(self, columns: int) -> Cut:
        if not (isinstance(self.step, float) and 0 < self.step < 1):
            checks.whole("step, unless it is a share below 1,", self.step)
        return Cut(max(columns // 2, 1) if self.k is None else self.k)

    def rate(self, candidates: Candidates, k: int | None, seed: int) -> Floats:
        """Minus the rank, with a fraction that orders the columns of one round."""
        total, goal = len(candidates.columns), k or 1
        each_round = max(int(self.step * total), 1) if self.step < 1 else int(self.step)
        left, scores, rounds = np.arange(total), np.zeros(total), 0
        while len(left) > goal:
            announce("Removing columns", total - len(left), total - goal)
            best = np.argsort(
                -_importances(self.fit_model(candidates.only(left), seed, quick=k is None)), kind="stable"
            )
            stay = max(len(left) - each_round, goal)
            scores[left] = rounds
            scores[left[best]] += 1 - np.arange(1, len(left) + 1) / len(left)
            left, rounds = np.sort(left[best[:stay]]), rounds + 1
        scores[left] = rounds
        return scores - rounds - 1

    def show(self, scores: dict[str, float]) -> None:
        self.ranking_ = {name: -int(np.floor(score)) for name, score in scores.items()}


class Mrmr(SelectingStep):
    """Keep `k` columns that are relevant to the target and not redundant with each other.

    Each pick has the largest F statistic divided by its mean absolute correlation with the earlier picks. `k="cv"`
    is chosen by cross-validating `model`, with "all" among the choices. `ranking_` has the order of the picks.
    It differs from feature-engine's MRMR at both ends of that quotient. A mean correlation counts as at least
    2 / √rows, or noise that is uncorrelated by luck would win. Near copies of a pick (a correlation above 0.99) come
    last, or a large enough F statistic would outweigh any redundancy.

    >>> table = pl.DataFrame({"a": [1, 2, 3, 4, 5, 6], "twice_a": [2, 4, 6, 8, 10, 12], "b": [1, 0, 0, 1, 0, 1]})
    >>> fs.Mrmr(k=2).fit(table, [2.5, 2.5, 3.5, 5.5, 5.5, 7.5]).selected_
    ['a', 'b']
    """

    _: KW_ONLY
    k: int | Literal["all", "cv"] = _USUAL_K
    model: Any = "trees"

    accepts = NUMERIC

    def cut(self, columns: int) -> Cut:
        return Cut(self.k)

    def rate(self, candidates: Candidates, k: int | None, seed: int) -> Floats:
        relevance = f_statistic(candidates)
        # Most picks are among the most relevant, whose correlations are then worked out together.
        order = np.argsort(-np.log(relevance + 1).round(9), kind="stable")
        relevance, correlations = relevance[order], Correlations([candidates.values[index] for index in order])
        picks = k or len(order)
        ranks, redundancy, copies = np.full(len(order), picks + 1), np.zeros(len(order)), np.zeros(len(order), bool)
        pick, by_chance = 0, 2 / len(candidates.y) ** 0.5
        for rank in range(1, picks + 1):
            ranks[pick] = rank
            redundancy += correlations[pick]
            copies |= correlations[pick] > 0.99
            merit = relevance / np.maximum(redundancy / rank, by_chance)
            pick = int(np.where(ranks <= picks, -2, np.where(copies, -1 / (1 + merit), merit)).argmax())
        return -ranks[np.argsort(order)].astype(float)

    def show(self, scores: dict[str, float]) -> None:
        self.ranking_ = {name: -int(score) for name, score in scores.items()}


def _importances(model: Any) -> Floats:
    try:
        return np.asarray(model.feature_importances_)
    except AttributeError as error:
        raise FeatsmithError(f"{error} Use a tree or linear model, such as model='trees'.") from None
