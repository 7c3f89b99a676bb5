"""The benchmark's cases for steps on times, text and neighbours."""

from functools import partial

import numpy as np
import polars as pl
from column_cases import engine, gappy, same_columns, sklearn
from feature_engine.creation import CyclicalFeatures
from feature_engine.datetime import DatetimeFeatures
from feature_engine.text import TextFeatures
from harness import Case, Peer, matrix
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import KNNImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import featsmith as fs

PARTS = {
    "year": "year", "quarter": "quarter", "month": "month", "week": "week", "day": "day_of_month",
    "day_of_year": "day_of_year", "weekday": "day_of_week", "hour": "hour", "minute": "minute", "weekend": "weekend",
}  # fmt: skip
COUNTS = [f"text_{kind}_count" for kind in ("char", "word", "digit", "uppercase", "special_char")]


def timestamps(rows, columns):
    """Two columns that span five years."""
    rng = np.random.default_rng(0)
    seconds = {f"t{i}": rng.integers(1_500_000_000, 1_660_000_000, rows) for i in range(columns or 2)}
    return pl.DataFrame(seconds).select((pl.all() * 1_000_000).cast(pl.Datetime("us"))), None


def hours(rows, columns):
    rng = np.random.default_rng(0)
    return pl.DataFrame({f"h{i}": rng.random(rows) * 24 for i in range(columns or 10)}), None


def sentences(rows, _):
    """Eight words each from a vocabulary of 5,000, of which a hundred are far commoner than the rest."""
    rng = np.random.default_rng(0)
    vocabulary = pl.Series([f"word{number}" for number in range(5_000)])
    drawn = np.where(rng.random((8, rows)) < 0.6, rng.integers(0, 100, (8, rows)), rng.integers(100, 5_000, (8, rows)))
    return pl.select(text=pl.concat_str([vocabulary.gather(row) for row in drawn], separator=" ")), None


def messages(rows, _):
    """Sentences with capitals and punctuation."""
    return sentences(rows, None)[0].select(
        pl.col("text").str.replace("word", "Word").str.replace(" ", ", ") + "!"
    ), None


def same_counts(ours, theirs):
    """The peer counts where we give shares, and leaves spaces out of the length."""
    length, words, *shares = matrix(ours).T
    return np.allclose([length - (words - 1), words, *(share * length for share in shares)], theirs[COUNTS].T)


def cyclical(X):
    return CyclicalFeatures(max_values=dict.fromkeys(X.columns, 24)).fit_transform(X)


def on_text(vectorizer):
    return make_pipeline(FunctionTransformer(lambda X: X["text"].to_list()), vectorizer(max_features=100))


CASES = [
    Case(
        "DateParts",
        timestamps,
        partial(fs.DateParts, parts=list(PARTS)),
        [engine(DatetimeFeatures, same_columns, features_to_extract=list(PARTS.values()))],
    ),
    Case("Cyclical", hours, partial(fs.Cyclical, period=24), [engine(FunctionTransformer, func=cyclical)]),
    *(
        Case(
            f"BagOfWords {weighting}",
            sentences,
            partial(fs.BagOfWords, "text", max_words=100, weighting=weighting),
            [Peer("scikit-learn", partial(on_text, vectorizer))],
            wide=False,
        )
        for weighting, vectorizer in (("count", CountVectorizer), ("tfidf", TfidfVectorizer))
    ),
    Case(
        "TextStats",
        messages,
        partial(fs.TextStats, "text"),
        [engine(TextFeatures, same_counts, variables="text", features=[name.removeprefix("text_") for name in COUNTS])],
        wide=False,
    ),
    Case("KnnImpute", gappy, partial(fs.KnnImpute, scale=False), [sklearn(KNNImputer)], rows=10_000),
]
