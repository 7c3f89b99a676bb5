"""Texts as short vectors, by way of their character n-grams."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import polars as pl
    from scipy.sparse import csr_array

# A longer text is known by its beginning.
MOST_CHARACTERS = 10_000


def _words(text: str) -> list[str]:
    return text[:MOST_CHARACTERS].lower().split()


def _grams(word: str) -> list[str]:
    """Every three and four characters in a row, with a space on each side of the word."""
    padded = f" {word} "
    return [padded[start : start + size] for size in (3, 4) for start in range(len(padded) - size + 1)]


def _tally(lists: list[list[str]], known: Mapping[str, int] | None = None) -> tuple[csr_array, Mapping[str, int]]:
    """How often each list holds each item, and the items' columns. Items outside `known` are passed over."""
    from scipy.sparse import csr_array

    items = list(chain.from_iterable(lists))
    if known is None:
        known = {item: column for column, item in enumerate(dict.fromkeys(items))}
    columns = np.array([known.get(item, -1) for item in items], np.int64)
    rows = np.repeat(np.arange(len(lists)), np.fromiter(map(len, lists), np.int64, len(lists)))
    kept = columns >= 0
    return csr_array((np.ones(kept.sum()), (rows[kept], columns[kept])), (len(lists), len(known))), known


def gram_counts(texts: Sequence[str], known: Mapping[str, int] | None = None) -> tuple[csr_array, Mapping[str, int]]:
    """How often each text holds each n-gram, and the n-grams' columns. Each distinct word is cut up once."""
    by_word, words = _tally([_words(text) for text in texts])
    by_gram, grams = _tally([_grams(word) for word in words], known)
    counts = by_word @ by_gram
    # So that a row is summed in one order, whatever else the batch holds.
    counts.sort_indices()
    return counts, grams


def tfidf(counts: csr_array, idf: Any) -> csr_array:
    """Counts weighted by `idf`, with each row scaled to length 1."""
    weighted = counts.copy()
    weighted.data *= idf[weighted.indices]
    rows = np.repeat(np.arange(weighted.shape[0]), np.diff(weighted.indptr))
    weighted.data /= np.sqrt(np.bincount(rows, weighted.data**2))[rows]
    return weighted


class Embedding:
    def __init__(self, grams: Sequence[str], idf: Any, components: Any) -> None:
        self._columns = {gram: column for column, gram in enumerate(grams)}
        self._idf = np.asarray(idf, float)
        self._loadings = np.ascontiguousarray(np.asarray(components, float).T)

    def one(self, text: str | None) -> Any:
        counts = Counter(map(self._columns.get, chain.from_iterable(map(_grams, _words(text or "")))))
        del counts[None]
        columns = np.array(list(counts), np.intp)
        weights = self._idf[columns] * list(counts.values())
        return (weights @ self._loadings[columns] / ((weights @ weights) ** 0.5 or 1.0)).tolist()

    def batch(self, column: pl.Series) -> pl.Series:
        from featsmith.backends.kernels.batches import in_pieces

        return in_pieces(column, self._of_piece)

    def _of_piece(self, strings: pl.Series) -> pl.Series:
        from featsmith.backends.kernels.batches import as_vector

        counts, _ = gram_counts(strings.to_list(), self._columns)
        return as_vector((tfidf(counts, self._idf) @ self._loadings).T)
