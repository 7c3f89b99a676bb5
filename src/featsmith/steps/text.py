"""Features of free text and of dirty categories."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY
from typing import Any, Literal

import numpy as np
import polars as pl

from featsmith.backends.kernels.batches import seldom_repeat, without_gaps
from featsmith.backends.kernels.embedding import MOST_CHARACTERS
from featsmith.backends.kernels.words import words_of
from featsmith.backends.statistics import Floats
from featsmith.errors import FeatsmithError
from featsmith.formula.kernel_operations import MOST_COMPONENTS, MOST_WORDS, TEXT_STATS
from featsmith.formula.nodes import call
from featsmith.learn.changes import Change, Feature, Retire
from featsmith.learn.context import FitContext
from featsmith.learn.step import Step
from featsmith.steps import checks
from featsmith.steps.methods.gram_weights import gram_counts, tfidf
from featsmith.table.blas import one_blas_thread
from featsmith.table.schema import CATEGORICAL, STRINGS, Variable

_ROWS_FOR_PHRASES = 1_000
_ROWS_FOR_WORDS = 1_000_000
_ROWS_FOR_GRAMS = 100_000
_CHARACTERS_FOR_GRAMS = 400_000
_MOST_GRAMS = 4_000


class _TextStep(Step):
    accepts, suits = STRINGS, ("text",)
    wants_labels = True

    def choose_columns(self, context: FitContext) -> list[Variable]:
        """Short or repeated phrases are of kind category. They are what is meant where a table has no other text."""
        if (columns := super().choose_columns(context)) or self.columns is not None:
            return columns
        sources = [c for c in context.columns.values() if c.kind == "category" and c in context.table.inputs]
        if not sources:
            return []
        sample = context.rows.sample([column.value for column in sources], _ROWS_FOR_PHRASES, context.seed)
        spaced = sample.select(pl.all().cast(pl.String).str.contains(" ", literal=True).mean().fill_null(0)).row(0)
        return [column for column, share in zip(sources, spaced, strict=True) if share > 0.5]


class TextStats(_TextStep):
    """A text's length, its number of words, and its shares of digits, capitals and punctuation.

    Words are what spaces separate. Punctuation includes ASCII's symbols, such as $ and +. A missing text counts as
    empty, and gives zeros. Text leaves the output, though later steps can still read it; a category stays.
    In a table without text, it takes the categories that are mostly phrases.

    >>> fs.TextStats("note").fit_transform(pl.DataFrame({"note": ["WIN 100 $!"]})).drop("note", strict=False).row(0)
    (10.0, 3.0, 0.3, 0.3, 0.2)
    """

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Change]:
        for column in columns:
            stats = context.let(f"{column.name}_stats", call("text_stats", column.value))
            for index, name in enumerate(TEXT_STATS):
                yield Feature(f"{column.name}_{name}", call("pick", stats, index=index))
            if column.kind not in CATEGORICAL:
                yield Retire(column)


class BagOfWords(_TextStep):
    """A column `x_word` for each of the `max_words` commonest words, or for each of `words`.

    A word is two or more letters, digits or underscores, in lower case. `weighting` is "count", "binary" or "tfidf",
    as in CountVectorizer and TfidfVectorizer, except that equally common words are chosen in alphabetical order. A
    missing text counts as empty. Beyond a million rows, words are counted on a sample.

    It takes categories too: those that are named, or in a table without text, those that are mostly phrases. The
    source leaves the output unless `keep` is set, and later steps can still read it.

    >>> texts = pl.DataFrame({"sms": ["Win, win a prize", "See you at noon"]})
    >>> fs.BagOfWords("sms", words=["win", "noon"]).fit_transform(texts).to_dicts()
    [{'sms_win': 2.0, 'sms_noon': 0.0}, {'sms_win': 0.0, 'sms_noon': 1.0}]
    """

    _: KW_ONLY
    max_words: int = 100
    weighting: Literal["count", "binary", "tfidf"] = "count"
    words: Sequence[str] | None = None
    keep: bool = False

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Change]:
        checks.whole("max_words", self.max_words, 1, MOST_WORDS)
        given = self._given_words()
        for column in columns:
            words, idf = self._vocabulary(column, given, context)
            checks.refuse_absurd(context, len(words), "Lower max_words, or use EmbedText.")
            if words:
                counting = call("word_counts", column.value, words=words, idf=idf, wanted=[*range(len(words))])
                counts = context.let(f"{column.name}_words", counting)
            for index, word in enumerate(words):
                count = call("pick", counts, index=index)
                yield Feature(f"{column.name}_{word}", count > 0 if self.weighting == "binary" else count)
            if not self.keep:
                yield Retire(column)

    def _given_words(self) -> list[str] | None:
        if self.words is None:
            return None
        words = checks.listed(self.words)
        checks.whole("The number of words", len(words), 1, MOST_WORDS)
        for word in words:
            if not isinstance(word, str) or words_of(word) != [word.lower()]:
                raise FeatsmithError(
                    f"{word!r} would never be found. Each of words must be two or more letters, digits or underscores."
                )
        return list(dict.fromkeys(word.lower() for word in words))

    def _vocabulary(self, column: Variable, given: list[str] | None, context: FitContext) -> tuple[list[str], Any]:
        if given is not None and self.weighting != "tfidf":
            return given, []
        texts = context.rows.sample([column.value], _ROWS_FOR_WORDS, context.seed).to_series()
        usage = _word_usage(texts)
        if given is None:
            commonest = usage.top_k(
                self.max_words, by=["rows" if self.weighting == "binary" else "uses", "word"], reverse=[False, True]
            )
            given = sorted(commonest["word"])
        if self.weighting != "tfidf":
            return given, []
        rows = pl.Series(given, dtype=pl.String).replace_strict(usage["word"], usage["rows"], default=0)
        return given, _idf(rows.to_numpy(), len(texts))


class EmbedText(_TextStep):
    """Short vectors in which similar spellings lie close: "Police Officer II" lands near "Police Officer III".

    Each string becomes the TF-IDF of its words' three- and four-character pieces, which is reduced by SVD to
    `components` columns, or fewer where the training strings span fewer. A missing text, or one with no known piece,
    gives zeros. It learns from the distinct strings (a sample, beyond 400,000 characters), keeps the 4,000 commonest
    pieces, and reads the first 10,000 characters of a text.

    It takes categories too: those that are named, or in a table without text, those that are mostly phrases. The
    source leaves the output unless `keep` is set, and later steps can still read it.

    >>> jobs = pl.DataFrame({"job": ["Police Officer II", "Police Officer III", "Librarian"]})
    >>> two, three, other = fs.EmbedText("job", components=2).fit_transform(jobs).to_numpy()
    >>> bool(np.linalg.norm(two - three) < np.linalg.norm(two - other))
    True
    """

    _: KW_ONLY
    components: int = 30
    keep: bool = False

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Change]:
        checks.whole("components", self.components, 1, MOST_COMPONENTS)
        for column in columns:
            counts, grams = _commonest_grams(_some_distinct(column, context))
            idf = _idf(np.bincount(counts.indices, minlength=len(grams)), counts.shape[0]).round(6)
            if grams:
                components = _directions(tfidf(counts, idf), int(self.components), context.seed)
                embedding = call("embed_text", column.value, grams=grams, idf=idf, components=components)
                vector = context.let(f"{column.name}_embedding", embedding)
                for index in range(len(components)):
                    yield Feature(f"{column.name}_embed_{index}", call("pick", vector, index=index))
            if not self.keep:
                yield Retire(column)


def _idf(containing: Any, texts: int) -> Floats:
    weights: Floats = np.log((1 + texts) / (1.0 + containing)) + 1
    return weights


def _word_usage(texts: pl.Series) -> pl.DataFrame:
    """For each "word", its "uses" and the "rows" that hold it."""
    # Imported here, so that the other text steps do not wait for Numba.
    from featsmith.backends.kernels.tokens import Tally, tally_words

    strings, copies = without_gaps(texts).alias("text"), None
    if not seldom_repeat(strings):
        strings, counts = strings.value_counts()
        copies = counts.to_numpy().astype(float)

    def usage(part: slice, tally: Tally) -> dict[str, Any]:
        word = tally.word.astype(np.intp)
        rows = None if copies is None else copies[part].take(tally.string)
        uses = tally.uses if rows is None else rows * tally.uses
        return {"word": tally.words, "uses": np.bincount(word, uses), "rows": np.bincount(word, rows)}

    schema = {"word": pl.String, "uses": pl.Float64, "rows": pl.Float64}
    return pl.concat(pl.DataFrame(part, schema) for part in tally_words(strings, usage)).group_by("word").sum()


def _some_distinct(column: Variable, context: FitContext) -> list[str]:
    sample = context.rows.sample([column.value], _ROWS_FOR_GRAMS, context.seed).to_series()
    distinct = sample.drop_nulls().unique().cast(pl.String).sort()
    shuffled = distinct.gather(np.random.default_rng(context.seed).permutation(len(distinct)))
    within = shuffled.str.len_chars().clip(0, MOST_CHARACTERS).cum_sum() <= _CHARACTERS_FOR_GRAMS
    return shuffled.filter(within).to_list()


def _commonest_grams(texts: list[str]) -> tuple[Any, list[str]]:
    counts, grams = gram_counts(texts)
    containing = np.bincount(counts.indices, minlength=len(grams))
    kept = np.argsort(-containing, kind="stable")[:_MOST_GRAMS]
    return counts[:, kept], [grams[column] for column in kept]


def _directions(matrix: Any, count: int, seed: int) -> Floats:
    """The leading right singular vectors, as rows, by subspace iteration from a random start."""
    basis = np.random.default_rng(seed).standard_normal((matrix.shape[0], min(count + 10, *matrix.shape)))
    with one_blas_thread():
        for _ in range(4):
            spanned = np.linalg.qr(matrix.T @ basis).Q
            basis = matrix @ spanned
        strengths, rotation = np.linalg.eigh(basis.T @ basis)
        leading = np.flatnonzero(strengths > 1e-10 * strengths[-1])[::-1][:count]
        directions = (spanned @ rotation[:, leading]).T
    largest = directions[np.arange(len(directions)), np.abs(directions).argmax(axis=1)]
    # Six decimals are far finer than the method, and make the recipe file a third of the size.
    rounded: Floats = (directions * np.sign(largest)[:, None]).round(6)
    return rounded
