"""Texts as short vectors, by way of their character n-grams."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import polars as pl

# A longer text is known by its beginning.
MOST_CHARACTERS = 10_000


def plain_text(text: str) -> str:
    return text[:MOST_CHARACTERS].lower()


def grams_of(word: str) -> list[str]:
    """Every three and four characters in a row, with a space on each side of the word."""
    padded = f" {word} "
    return [padded[start : start + size] for size in (3, 4) for start in range(len(padded) - size + 1)]


class Embedding:
    def __init__(self, grams: Sequence[str], idf: Any, components: Any) -> None:
        self._columns = {gram: column for column, gram in enumerate(grams)}
        self._grams, self._idf = grams, np.array(idf, float)
        self._table: Any = None
        self._loadings = np.array(np.asarray(components, float).T, order="C")

    def one(self, text: str | None) -> Any:
        counts = Counter(map(self._columns.get, chain.from_iterable(map(grams_of, plain_text(text or "").split()))))
        del counts[None]
        columns = np.array(list(counts), np.intp)
        weights = self._idf[columns] * list(counts.values())
        return (weights @ self._loadings[columns] / ((weights @ weights) ** 0.5 or 1.0)).tolist()

    def batch(self, column: pl.Series) -> pl.Series:
        from featsmith.backends.kernels.batches import in_pieces

        return in_pieces(column, self._of_piece)

    def _of_piece(self, strings: pl.Series) -> pl.Series:
        from featsmith.backends.kernels.batches import as_vector
        from featsmith.backends.kernels.grams import embed_all, gram_table

        if self._table is None:
            self._table = gram_table(self._grams)
        return as_vector(embed_all(list(map(plain_text, strings.to_list())), self._table, self._idf, self._loadings))
