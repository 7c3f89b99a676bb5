"""What supervised selectors share: score the columns, then keep the best so many, or those above a threshold."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from featsmith.backends.statistics import Floats
from featsmith.errors import FeatsmithError, warn
from featsmith.learn.changes import Remove
from featsmith.learn.context import FitContext
from featsmith.learn.folds import PARTS
from featsmith.learn.inner_splits import InnerSplit, inner_splits
from featsmith.learn.step import Step
from featsmith.phrases import count
from featsmith.progress import announce
from featsmith.steps import checks
from featsmith.steps.methods.candidates import Candidates
from featsmith.table.schema import Variable

# Cross-validation tries every count up to this, and from there counts that grow by half.
_EVERY_COUNT_UP_TO = 10


class Cut(NamedTuple):
    """Keeps at most `k` columns, all with a score at or above `threshold`. Either may be left open, or be "cv"."""

    k: Any = "all"
    threshold: Any = None

    def kept(self, scores: Floats) -> list[int]:
        """Of equal scores, the earlier column wins."""
        best = np.argsort(-scores, kind="stable")[: None if self.k == "all" else self.k]
        if self.threshold is not None:
            # A mean may round to just above scores that are all equal.
            best = best[scores[best] >= self.threshold - 1e-12 * abs(self.threshold)]
        return sorted(best.tolist())


class SelectingStep(Step):
    """A subclass has a `model` parameter, which judges the choices under "cv".

    Fitting leaves `selected_`. `cv_scores_` has the held-out score of each value that "cv" tried.
    """

    supervised = outputs_only = True
    # The words that `threshold` takes beside numbers and "cv".
    averages: ClassVar[dict[str, Any]] = {}

    def cut(self, columns: int) -> Cut:
        """What the parameters ask for, given so many columns."""
        raise NotImplementedError

    def rate(self, candidates: Candidates, k: int | None, seed: int) -> Floats:
        """A score for each column; higher is better. Given `k`, it need only tell the best `k` from the rest."""
        raise NotImplementedError

    def show(self, scores: dict[str, float]) -> None:
        """Leave the scores where users look for them."""
        self.scores_ = scores

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Remove]:
        cut, target = self._checked(self.cut(len(columns))), context.target
        self.selected_: list[str] = []
        self.cv_scores_: dict[Any, float] = {}
        self.show({})
        if not columns:
            return
        candidates = Candidates.of(context.rows, columns, target, context.seed)
        if not len(candidates.y):
            raise FeatsmithError("No training row with a target is left to choose columns by.")
        if cut.k == "cv":
            cut = self._best([cut._replace(k=k) for k in _counts(len(columns))], "k", candidates, context)
        scores = self.rate(candidates, len(columns) if cut.k == "all" else min(cut.k, len(columns)), context.seed)
        if cut.threshold == "cv":
            ranked = np.sort(scores)[::-1].tolist()
            thresholds = dict.fromkeys(None if k == "all" else ranked[k - 1] for k in _counts(len(columns)))
            cut = self._best([cut._replace(threshold=t) for t in thresholds], "threshold", candidates, context)
        elif cut.threshold in self.averages:
            cut = cut._replace(threshold=float(self.averages[cut.threshold](scores)))
        kept = cut.kept(scores)
        if not kept:
            warn(
                f"{type(self).__name__} kept no column: the best score is {scores.max():.4g}, and the threshold is "
                f"{cut.threshold:g}."
            )
        self.selected_, self.threshold_ = [columns[index].name for index in kept], cut.threshold
        self.show(dict(zip((column.name for column in columns), scores.tolist(), strict=True)))
        yield from (Remove(columns[index]) for index in set(range(len(columns))).difference(kept))

    def _checked(self, cut: Cut) -> Cut:
        if cut.k not in ("all", "cv"):
            checks.whole("k, unless it is 'all' or 'cv',", cut.k)
        words = [*self.averages, "cv"]
        if cut.threshold not in (None, *words):
            checks.number(f"threshold, unless it is {' or '.join(map(repr, words))},", cut.threshold, 0)
        if cut.k == cut.threshold == "cv":
            raise FeatsmithError("Cross-validation chooses k or threshold, not both. Leave one of them out.")
        return cut

    def _best(self, cuts: Sequence[Cut], option: str, candidates: Candidates, context: FitContext) -> Cut:
        """The cut with the least loss on held-out rows. Each fold scores the columns anew."""
        # Imported here, so that the selectors which need no model do not wait for LightGBM.
        from featsmith.learn.metrics import choose_metric
        from featsmith.learn.models import gives_probabilities

        metric = choose_metric(None, context.target, gives_probabilities(self.model))
        passing = {column.name for column in context.columns.values()} - {c.name for c in candidates.columns}
        losses, rows = np.zeros(len(cuts)), 0
        for done, split in enumerate(inner_splits(context)):
            announce(f"Choosing {option} for {type(self).__name__}", done, context.folds().count)
            fold_losses, fold_rows = self._losses(cuts, split, passing, metric)
            losses, rows = losses + fold_losses, rows + fold_rows
        if not rows:
            raise FeatsmithError(f"There are too few rows or groups to cross-validate. Give {option} a number.")
        _mention_small_classes(candidates)
        scores = metric.from_mean_loss(losses / rows).tolist()
        self.cv_scores_ = {getattr(cut, option): score for cut, score in zip(cuts, scores, strict=True)}
        return cuts[int(losses.argmin())]

    def _losses(self, cuts: Sequence[Cut], split: InnerSplit, passing: set[str], metric: Any) -> tuple[Floats, int]:
        """Each cut's summed loss on the held-out rows, and how many those are."""
        fold = split.training
        # Refitted steps may have left other columns than they did on all rows, so names cannot be insisted on.
        columns = [column for column in fold.columns.values() if column.id not in fold.retired]
        judged = [c for c in columns if c.name not in passing and c.kind in self.accepts]
        others = [column for column in columns if column.name in passing]
        training, held_out = (
            Candidates.of(rows, judged + others, fold.target, fold.seed) for rows in (fold.rows, split.held_out)
        )
        scores = self.rate(training.only(range(len(judged))), None, fold.seed) if judged else np.empty(0)
        choices = [(*cut.kept(scores), *range(len(judged), len(training.columns))) for cut in cuts]
        losses = {}
        for kept in dict.fromkeys(choices):
            model = self.fit_model(training.only(kept), fold.seed, quick=True)
            losses[kept] = metric.row_losses(held_out.y, model.predictions(held_out.only(kept).frame)).sum()
        return np.array([losses[kept] for kept in choices]), len(held_out.y)

    def fit_model(self, candidates: Candidates, seed: int, quick: bool = False) -> Any:
        from featsmith.learn.models import Model

        assert candidates.target is not None
        model = Model(self.model, candidates.target, seed=seed, scale=True, quick=quick)
        return model.fit(candidates.frame, candidates.y, groups=candidates.groups)


def _counts(columns: int) -> list[Any]:
    counts, size = [], 1
    while size < columns:
        counts.append(size)
        size += 1 if size < _EVERY_COUNT_UP_TO else size // 2
    return [*counts, "all"]


def _mention_small_classes(candidates: Candidates) -> None:
    if candidates.target and candidates.classes:
        sizes = np.bincount(candidates.y.astype(np.intp), minlength=candidates.classes)
        if sizes.min() < PARTS:
            warn(
                f"The class {candidates.target.classes[sizes.argmin()]!r} has only {count(sizes.min(), 'row')}, "
                f"fewer than the {PARTS} folds, so some folds were scored without it."
            )
