"""Texts as a sparse matrix of their character n-grams, from which an embedding is learnt."""

from collections.abc import Sequence
from itertools import chain, count
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from featsmith.backends.kernels.embedding import grams_of, plain_text


def gram_counts(texts: Sequence[str]) -> tuple[csr_array, list[str]]:
    """How often each text holds each n-gram, and the n-grams. Each distinct word is cut up once."""
    by_word, words = _tally([plain_text(text).split() for text in texts])
    by_gram, grams = _tally(list(map(grams_of, words)))
    counts = by_word @ by_gram
    counts.sort_indices()
    return counts, grams


def tfidf(counts: csr_array, idf: Any) -> csr_array:
    """Counts weighted by `idf`, with each row scaled to length 1."""
    weighted = counts.copy()
    weighted.data *= idf[weighted.indices]
    rows = np.repeat(np.arange(weighted.shape[0]), np.diff(weighted.indptr))
    weighted.data /= np.sqrt(np.bincount(rows, weighted.data**2))[rows]
    return weighted


def _tally(lists: list[list[str]]) -> tuple[csr_array, list[str]]:
    """How often each list holds each item, and the items in order of first appearance."""
    items = list(chain.from_iterable(lists))
    column_of = dict(zip(dict.fromkeys(items), count()))
    columns = np.fromiter(map(column_of.__getitem__, items), np.int64, len(items))
    rows = np.repeat(np.arange(len(lists)), np.fromiter(map(len, lists), np.int64, len(lists)))
    return csr_array((np.ones(len(items)), (rows, columns)), (len(lists), len(column_of))), list(column_of)
