"""Telling words, and embeddings, of free text and of categories with wordy levels."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from featsmith.phrases import listed
from featsmith.search import screen
from featsmith.search.ideas import Idea, Proposal
from featsmith.search.survey import Survey
from featsmith.steps.text import BagOfWords, EmbedText

_MOST_COLUMNS = 4
_MOST_WORDS = 80


def propose(survey: Survey) -> Iterator[Proposal]:
    texts = [name for name, column in survey.columns.items() if column.kind == "text"]
    texts += [name for name in survey.ranked if _is_wordy(survey, name)]
    words, embeddings = [], []
    for name in texts[:_MOST_COLUMNS]:
        if not (telling := _telling_words(survey, name)):
            continue
        step = BagOfWords(name, words=telling, weighting="binary", keep=True)
        shown = listed([repr(word) for word in telling])
        words.append(Idea(step, f"whether {name} has {shown}", builds_on=True, finding=len(telling) <= 3))
        if len(telling) > 2:
            embeddings.append(Idea(EmbedText(name, components=24, keep=True), f"the spelling of {name}, as a vector"))
    if words:
        yield Proposal("telling words", tuple(words))
    if embeddings:
        yield Proposal("embeddings of text", tuple(embeddings))


def _is_wordy(survey: Survey, name: str) -> bool:
    if survey.columns[name].kind != "category" or survey.columns[name] not in survey.table.inputs:
        return False
    levels = survey.sources[name].key().levels
    return len(levels) > 30 and 2 * levels.str.contains(r"\w\W+\w").sum() > len(levels)


def _telling_words(survey: Survey, name: str) -> list[str]:
    residuals = survey.residuals(name)
    text = survey.values[name].cast(pl.String)
    found = (
        pl.DataFrame({"word": text.str.to_lowercase().str.extract_all(r"\w\w+").list.unique(), "text": text})
        .with_row_index()
        .explode("word")
        .drop_nulls()
        .group_by("word", maintain_order=True)
        .agg("index", texts=pl.col("text").n_unique())
        # A word of one level says no more than the level does.
        .filter(pl.col("index").list.len() >= 5, pl.col("texts") > 1)
        .sort(pl.col("index").list.len(), "word", descending=[True, False])
        .head(3_000)
    )
    rows = [np.array(positions) for positions in found["index"].to_list()]
    spread = residuals.std(axis=0) + 1e-300

    def evidence(positions: np.ndarray) -> float:
        own = np.maximum(spread, np.sqrt((residuals[positions] ** 2).mean(axis=0)) / 2)
        size = len(positions) * max(1 - len(positions) / survey.rows, 1e-3)
        return float(np.abs(residuals[positions].sum(axis=0) / own).max() / np.sqrt(size))

    scores, bar = np.array([evidence(positions) for positions in rows]), screen.bar_for(len(rows))
    return [found["word"][int(at)] for at in np.argsort(-scores, kind="stable")[:_MOST_WORDS] if scores[at] > bar]
