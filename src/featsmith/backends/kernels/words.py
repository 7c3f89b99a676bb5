"""Texts as counts of words."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from featsmith.formula.nodes import plain

if TYPE_CHECKING:
    import polars as pl

_find_words = re.compile(r"\w\w+").findall


def words_of(text: str) -> list[str]:
    """Runs of two or more letters, digits or underscores, in lower case."""
    return _find_words(text.lower())


class WordCounts:
    def __init__(self, words: Sequence[str], idf: Any, wanted: Sequence[int]) -> None:
        self._idf = plain(idf)
        self._positions = {word: position for position, word in enumerate(words)}
        self._places = {position: place for place, position in enumerate(wanted)}

    def one(self, text: str | None) -> list[float]:
        counts = Counter(map(self._positions.get, words_of(text or "")))
        weights: dict[int, float] = {position: count for position, count in counts.items() if position is not None}
        length = 1.0
        if self._idf:
            weights = {position: count * self._idf[position] for position, count in weights.items()}
            length = math.hypot(*weights.values())
        vector = [0.0] * len(self._places)
        for position, weight in weights.items():
            if position in self._places:
                vector[self._places[position]] = weight / length
        return vector

    def batch(self, column: pl.Series) -> pl.Series:
        import numpy as np

        from featsmith.backends.kernels.batches import as_vector, without_gaps
        from featsmith.backends.kernels.tokens import Tally, tally_words

        strings = without_gaps(column)
        # Words outside the vocabulary take the position after its end, which has no weight and no place.
        size = len(self._positions)
        idf, places = np.array([*self._idf, 0.0]), np.array([self._places.get(p, -1) for p in range(size + 1)])
        table = np.zeros((len(self._places), len(strings)))

        def enter(part: slice, tally: Tally) -> None:
            positions = np.array([self._positions.get(word, size) for word in tally.words], np.intp)
            place = places[positions].take(tally.word)
            kept = np.flatnonzero(place >= 0)
            string, weights = tally.string.take(kept), tally.uses.take(kept)
            if self._idf:
                weighted = tally.uses * idf[positions].take(tally.word)
                weights = weighted.take(kept) / np.sqrt(np.bincount(tally.string, weighted**2)).take(string)
            table.ravel()[place.take(kept) * len(strings) + part.start + string] = weights

        tally_words(strings, enter)
        return as_vector(table)
