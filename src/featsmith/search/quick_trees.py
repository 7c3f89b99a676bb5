"""LightGBM as the search's judge, set up to compare two sets of features with as little noise as possible.

It stops on the very rows that judge it, and does not bag rows. That flatters every set of features alike, and
spares the comparison the luck of a separate stopping set, which is larger than most features' gain.
"""

import lightgbm
import numpy as np
import polars as pl

from featsmith.backends.statistics import Floats
from featsmith.learn.estimators import stopping, tree_settings
from featsmith.learn.metrics import Predictions


class QuickTrees:
    def __init__(self, classes: int, seed: int, rows: int) -> None:
        self._classes, self._seed, self._rows = classes, seed, rows

    def fit(self, known: pl.DataFrame, y: Floats, held_out: pl.DataFrame, held_out_y: Floats) -> Predictions:
        """Returns the predictions for the held-out rows."""
        self._centre = 0.0 if self._classes else float(y.mean())
        self._spread = 1.0 if self._classes else float(y.std()) or 1.0
        settings = {
            **tree_settings(self._classes, len(y)),
            "learning_rate": 0.13,
            "feature_fraction": 0.6,
            "max_bin": 63,
            "bin_construct_sample_cnt": 4_000,
            "seed": self._seed,
            "enable_bundle": False,
            "num_threads": 1,
        }
        # The real model sets a seventh of its rows aside to stop on, while learnt features make use of them all.
        used = np.random.default_rng(self._seed).permutation(len(y)) >= len(y) // 7
        training = lightgbm.Dataset(_matrix(known)[used], (y[used] - self._centre) / self._spread)
        judging = lightgbm.Dataset(_matrix(held_out), (held_out_y - self._centre) / self._spread, reference=training)
        stop = stopping(12, self._classes, len(held_out_y))
        self._booster = lightgbm.train(settings, training, 250, [judging], callbacks=[stop], keep_training_booster=True)
        return self.predictions(held_out)

    def predictions(self, features: pl.DataFrame) -> Predictions:
        values = np.asarray(self._booster.predict(_matrix(features), num_threads=1))
        if not self._classes:
            return Predictions(values * self._spread + self._centre)
        chances = np.column_stack([1 - values, values]) if values.ndim == 1 else values
        # A class that a fold never saw must not decide the log loss alone.
        chances = (chances + 0.1 / self._rows) / (1 + 0.1 * self._classes / self._rows)
        return Predictions(chances.argmax(axis=1).astype(float), chances)

    @property
    def feature_importances_(self) -> Floats:
        return np.asarray(self._booster.feature_importance("gain"), float)


def _matrix(features: pl.DataFrame) -> Floats:
    return features.cast(pl.Float64).to_numpy(order="c")
