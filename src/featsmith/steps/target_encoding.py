"""Categories encoded by the target. Training rows get values from other folds, never from their own label."""

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Literal

import numpy as np

from featsmith.backends.statistics import Floats
from featsmith.errors import FeatsmithError
from featsmith.learn.changes import Feature
from featsmith.learn.context import FitContext
from featsmith.learn.step import ReplacingStep
from featsmith.learn.training import TARGET
from featsmith.steps import checks
from featsmith.steps.keys import KEYS, joint_keys, key_name
from featsmith.steps.methods.target_sums import Sums, outcomes, target_sums
from featsmith.table.schema import CATEGORICAL, Variable


class _CrossFitted(ReplacingStep):
    """An encoding that follows from a level's target sums and those of all rows."""

    accepts, suits = KEYS, CATEGORICAL
    supervised = wants_labels = True

    def _check(self, context: FitContext) -> None:
        raise NotImplementedError

    def _encode(self, own: Sums, overall: Sums) -> Floats:
        raise NotImplementedError

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        self._check(context)
        keys, averaged = joint_keys(self.columns, columns, context), outcomes(context)
        checks.refuse_absurd(context, len(keys) * len(averaged), "It makes one for each class; CountEncode makes one.")
        offset = _offset(context)
        values = [TARGET - offset] if offset else list(averaged.values())
        answers = target_sums(context, [[column.value for column in key] for key in keys], values)
        for key, sums in zip(keys, answers, strict=True):
            encoded = self._encode(sums.levels, sums.overall) + offset
            cross_fitted = self._encode(sums.visible, sums.visible_overall) + offset
            (unseen,) = (self._encode(Sums(*(0 * part for part in sums.overall)), sums.overall) + offset).tolist()
            name = key[0].name if len(key) == 1 else f"{key_name(key)}_{self.suffix}"
            for index, suffix in enumerate(averaged):
                yield Feature(
                    name + suffix,
                    sums.for_new_rows(encoded[:, index], unseen[index]),
                    training=sums.for_training_rows(cross_fitted[:, index], unseen[index]),
                    replaces=key[0] if len(key) == 1 else None,
                )


def _offset(context: FitContext) -> float:
    """A round number near a target that is far from 0 for its spread, whose squares would lose its variance."""
    if context.target.task != "regression":
        return 0.0
    mean, deviation = context.rows.summarise([TARGET], "mean", "std")[:, 0].tolist()
    unit = 2.0 ** (math.frexp(deviation)[1] + 8)
    return float(round(mean / unit) * unit) if math.isfinite(mean / unit) else 0.0


class TargetEncode(_CrossFitted):
    """Replace each level by its mean target, drawn towards the overall mean; with many classes, a column per class.

    A tuple of columns is one joint key, whose encoding is added beside them. `smoothing` is the weight of the
    overall mean, in rows; "auto" estimates it for each level. Missing is a level, and an unseen level gets the
    overall mean.

    >>> step = fs.TargetEncode("city", smoothing=0).fit(pl.DataFrame({"city": list("aabb")}), [1, 1, 0, 1])
    >>> step.transform(pl.DataFrame({"city": ["a", "b", "z"]}))["city"].to_list()
    [1.0, 0.5, 0.75]
    """

    _: KW_ONLY
    smoothing: float | Literal["auto"] = "auto"

    suffix = "target"

    def _check(self, context: FitContext) -> None:
        if self.smoothing != "auto":
            checks.number("smoothing, unless it is 'auto',", self.smoothing, 0)

    def _encode(self, own: Sums, overall: Sums) -> Floats:
        with np.errstate(all="ignore"):
            prior, mean = np.nan_to_num(overall.total / overall.rows), own.total / own.rows
            weight: Floats | float
            if isinstance(self.smoothing, str):
                # Empirical Bayes: the level's variance against the target's.
                weight = np.maximum(own.squares / own.rows - mean**2, 0) / (overall.squares / overall.rows - prior**2)
            else:
                weight = self.smoothing
            blended = (own.total + weight * prior) / (own.rows + weight)
        return np.where(np.isfinite(blended), blended, prior)


class WoeEncode(_CrossFitted):
    """Replace each level by its weight of evidence: its log odds of the positive class, less those of all rows.

    Each level is first given `smoothing` more rows with the overall share of positives, so that a level of one class
    stays finite, and an unseen one gets 0. With many classes there is a column for each, against the rest. Missing is
    a level, and a tuple of columns is one joint key, whose encoding is added beside them.

    >>> step = fs.WoeEncode("city").fit(pl.DataFrame({"city": list("aabb")}), [1, 1, 0, 0])
    >>> step.transform(pl.DataFrame({"city": ["a", "b", "z"]}))["city"].round(3).to_list()
    [1.609, -1.609, 0.0]
    """

    _: KW_ONLY
    smoothing: float = 1.0

    suffix = "woe"

    def _check(self, context: FitContext) -> None:
        checks.number("smoothing", self.smoothing, 1e-12)
        if context.target.task == "regression":
            raise FeatsmithError("It needs classes, and the target is a number. Use TargetEncode.")

    def _encode(self, own: Sums, overall: Sums) -> Floats:
        with np.errstate(all="ignore"):
            # Each side as a multiple of the overall count, in which the added rows weigh the same for both.
            added = self.smoothing / overall.rows
            positive = own.total / overall.total + added
            negative = (own.rows - own.total) / (overall.rows - overall.total) + added
            evidence = np.log(positive / negative)
        return np.where(np.isfinite(evidence), evidence, 0.0)
