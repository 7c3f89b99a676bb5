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


def word_table(strings: pl.Series) -> pl.DataFrame:
    """`words_of` for many strings: each "word", with the position of its "string"."""
    import polars as pl

    # Beyond ASCII, Polars and Python differ on what a letter is.
    foreign = (strings.str.len_bytes() != strings.str.len_chars()).arg_true()
    lists = strings.clone().scatter(foreign, "").str.to_lowercase().str.extract_all("[a-z0-9_]{2,}")
    found = pl.Series([words_of(text) for text in strings.gather(foreign)], dtype=pl.List(pl.String))
    table = pl.concat(
        [lists.to_frame("word").with_row_index("string"), pl.DataFrame({"string": foreign, "word": found})]
    )
    return table.explode("word").drop_nulls()


class WordCounts:
    def __init__(self, words: Sequence[str], idf: Any, wanted: Sequence[int]) -> None:
        self._words, self._idf, self._wanted = list(words), plain(idf), list(wanted)
        self._positions = {word: position for position, word in enumerate(words)}
        self._places = {position: place for place, position in enumerate(wanted)}

    def one(self, text: str | None) -> list[float]:
        counts = Counter(map(self._positions.get, words_of(text or "")))
        weights: dict[int, float] = {position: count for position, count in counts.items() if position is not None}
        length = 1.0
        if self._idf:
            weights = {position: count * self._idf[position] for position, count in weights.items()}
            length = math.hypot(*weights.values())
        vector = [0.0] * len(self._wanted)
        for position, weight in weights.items():
            if position in self._places:
                vector[self._places[position]] = weight / length
        return vector

    def batch(self, column: pl.Series) -> pl.Series:
        from featsmith.backends.kernels.batches import per_distinct

        return per_distinct(column, self._of_distinct)

    def _of_distinct(self, strings: pl.Series) -> pl.Series:
        import numpy as np
        import polars as pl

        from featsmith.backends.kernels.batches import as_vector

        known = pl.col("word").cast(pl.Enum(self._words), strict=False).to_physical()
        found = word_table(strings).with_columns(known).drop_nulls()
        cells, counts = np.unique(
            found["string"].to_numpy().astype(np.int64) * len(self._words) + found["word"].to_numpy(),
            return_counts=True,
        )
        string, word = np.divmod(cells, len(self._words))
        weights = counts.astype(float)
        if self._idf:
            weights *= np.array(self._idf)[word]
            weights /= np.sqrt(np.bincount(string, weights**2))[string]
        places = np.full(len(self._words), -1)
        places[self._wanted] = np.arange(len(self._wanted))
        kept = places[word] >= 0
        table = np.zeros((len(self._wanted), len(strings)))
        table[places[word[kept]], string[kept]] = weights[kept]
        return as_vector(table)
