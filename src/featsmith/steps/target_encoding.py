"""Categories encoded by the target. Training rows get values from other folds, never from their own label."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Literal

import numpy as np

from featsmith.backends.statistics import Floats
from featsmith.errors import FeatsmithError
from featsmith.learn.changes import Feature
from featsmith.learn.context import FitContext
from featsmith.learn.step import ReplacingStep
from featsmith.learn.target_sums import Sums, outcomes, target_sums
from featsmith.table.schema import CATEGORICAL, NUMERIC, STRINGS, Variable


class TargetEncode(ReplacingStep):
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

    accepts, suits, suffix = (*STRINGS, *NUMERIC), CATEGORICAL, "target"
    supervised = wants_labels = True

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        if self.smoothing != "auto" and not (isinstance(self.smoothing, int | float) and self.smoothing >= 0):
            raise FeatsmithError(f"smoothing must be 'auto' or a number of rows, not {self.smoothing!r}.")
        keys = self._keys(columns, context)
        averaged = outcomes(context)
        answers = target_sums(context, [[column.value for column in key] for key in keys], list(averaged.values()))
        for key, sums in zip(keys, answers, strict=True):
            means, cross_fitted = (
                self._means(sums.levels, sums.overall),
                self._means(sums.visible, sums.visible_overall),
            )
            priors = (sums.overall.total / sums.overall.rows)[0].tolist()
            name = key[0].name if len(key) == 1 else "_".join(column.name for column in key) + "_target"
            for index, suffix in enumerate(averaged):
                yield Feature(
                    name + suffix,
                    sums.for_new_rows(means[:, index], priors[index]),
                    training=sums.for_training_rows(cross_fitted[:, index], priors[index]),
                    replaces=key[0] if len(key) == 1 else None,
                )

    def _keys(self, columns: list[Variable], context: FitContext) -> list[list[Variable]]:
        entries = [self.columns] if isinstance(self.columns, tuple) else self.columns
        if not isinstance(entries, list) or not any(isinstance(entry, tuple) for entry in entries):
            return [[column] for column in columns]
        return [[context.column(name) for name in (e if isinstance(e, tuple) else (e,))] for e in entries]

    def _means(self, own: Sums, overall: Sums) -> Floats:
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
