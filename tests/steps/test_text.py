import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from threadpoolctl import threadpool_limits

import featsmith as fs

ODD = [
    "Straße STRASSE straße", "İstanbul ΟΔΟΣ οδος", "naïve cafe\u0301 x² ½½", "日本語 テキスト", "a b c",
    "it's o'clock_ 42", "tab\tand\nline\x00nul\x1cend", "😀 ok😀ok", "!!!", "K\u212a kk", "x" * 300,
]  # fmt: skip


def corpus(seed, rows):
    random = np.random.default_rng(seed)
    words = ["".join(np.random.default_rng(index).choice(list("abcdeFGH1"), 2 + index % 7)) for index in range(60)]
    shares = 1 / np.arange(1, 61)
    texts = [", ".join(random.choice(words, random.integers(1, 9), p=shares / shares.sum())) for _ in range(rows)]
    return texts + texts[:20] + ODD


def features(step, texts):
    """The features of a frame, after checking that single records give the same."""
    found = step.transform(pl.DataFrame({"t": texts})).drop("t", strict=False)
    singly = [[record[name] for name in found.columns] for record in map(step.transform_one, ({"t": t} for t in texts))]
    assert_allclose(singly, found.to_numpy(), atol=1e-12)
    return found


def test_text_stats():
    expected = {
        "Call 0800 NOW!": (14, 3, 4 / 14, 4 / 14, 1 / 14),
        "Éa\u00a0«٣»\n\n$": (9, 3, 1 / 9, 1 / 9, 3 / 9),
        "😀": (1, 1, 0, 0, 0),
        None: (0, 0, 0, 0, 0),
    }
    texts = [*expected, *ODD]
    found = features(fs.TextStats("t").fit(pl.DataFrame({"t": texts})), texts)
    assert found.columns == ["t_length", "t_words", "t_digit_share", "t_capital_share", "t_punctuation_share"]
    assert_allclose(found.head(4).to_numpy(), list(expected.values()))
    assert found["t_words"][4:].to_list() == [len(text.split()) for text in ODD]


@pytest.mark.parametrize(
    ("weighting", "oracle"),
    [("count", CountVectorizer()), ("binary", CountVectorizer(binary=True)), ("tfidf", TfidfVectorizer())],
)
@pytest.mark.parametrize(("most", "copies"), [(5, 1), (1000, 1), (1000, 20)])
def test_bag_of_words_equals_scikit_learn(weighting, oracle, most, copies):
    training, new = corpus(0, 300) + corpus(5, 10) * copies, corpus(1, 10) * copies
    oracle.set_params(max_features=most).fit(training)
    found = features(fs.BagOfWords("t", max_words=most, weighting=weighting).fit(pl.DataFrame({"t": training})), new)
    assert [name[:40] for name in found.columns] == [f"t_{word}"[:40] for word in oracle.get_feature_names_out()]
    assert_allclose(found.to_numpy(), oracle.transform(new).toarray(), atol=1e-12)


def test_given_words_keep_their_order_and_need_not_occur():
    texts = ["Free FREE entry", "see you", "free now"]
    found = features(
        fs.BagOfWords("t", words=["you", "Free", "zz"], weighting="tfidf").fit(pl.DataFrame({"t": texts})), texts
    )
    assert found.columns == ["t_you", "t_free", "t_zz"]
    assert_allclose(found.to_numpy(), TfidfVectorizer(vocabulary=["you", "free", "zz"]).fit_transform(texts).toarray())


def test_equally_common_words_are_chosen_alphabetically():
    table = pl.DataFrame({"t": ["zz yy", "bb aa zz"]})
    assert fs.BagOfWords("t", max_words=2).fit_transform(table).columns == ["t_aa", "t_zz"]


@pytest.mark.parametrize(
    ("step", "options", "message"),
    [
        ("BagOfWords", {"words": ["new york"]}, "'new york' would never be found"),
        ("BagOfWords", {"words": []}, "number of words"),
        ("BagOfWords", {"max_words": 10**6}, "max_words must be"),
        ("EmbedText", {"components": 0}, "components must be"),
    ],
)
def test_bad_options_are_refused(step, options, message):
    with pytest.raises(fs.FeatsmithError, match=message):
        getattr(fs, step)("t", **options).fit(pl.DataFrame({"t": ["some text"]}))


def test_an_absurd_output_is_refused():
    table = pl.DataFrame({"t": pl.repeat("some text", 300_000, eager=True)})
    with pytest.raises(fs.FeatsmithError, match="use EmbedText"):
        fs.BagOfWords("t", words=[f"w{index}" for index in range(10_000)]).fit_transform(table)


def test_the_embedding_keeps_the_geometry_of_character_tfidf():
    texts = sorted(set(corpus(2, 10)))
    vectors = features(fs.EmbedText("t", components=100).fit(pl.DataFrame({"t": texts})), texts).to_numpy()
    oracle = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4)).fit_transform(texts).toarray()
    assert_allclose(vectors @ vectors.T, oracle @ oracle.T, atol=1e-4)


def test_few_components_hold_nearly_as_much_as_an_exact_svd():
    texts = sorted(set(corpus(3, 300)))
    vectors = fs.EmbedText("t", components=10).fit_transform(pl.DataFrame({"t": texts})).to_numpy()
    oracle = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4)).fit_transform(texts).toarray()
    assert vectors.shape[1] == 10
    assert (vectors**2).sum() == pytest.approx((np.linalg.svd(oracle, compute_uv=False)[:10] ** 2).sum(), rel=0.01)


def test_an_unseen_spelling_lands_by_its_like():
    jobs = ["Police Officer II", "Bus Operator", "Librarian I", "Firefighter III"]
    step = fs.EmbedText("t").fit(pl.DataFrame({"t": jobs}))
    *known, unseen, foreign, missing = features(step, [*jobs, "POLICE OFICER III", "zzzz", None]).to_numpy()
    assert np.linalg.norm(known - unseen, axis=1).argmin() == 0
    assert not foreign.any() and not missing.any()


def test_the_embedding_depends_on_neither_threads_nor_row_order():
    texts, results = corpus(4, 400), []
    for threads, rows in [(1, texts), (2, texts[::-1])]:
        with threadpool_limits(threads):
            results.append(fs.EmbedText("t").fit(pl.DataFrame({"t": rows})).transform(pl.DataFrame({"t": texts})))
    assert results[0].equals(results[1])


@pytest.mark.parametrize("step", ["BagOfWords", "EmbedText"])
def test_a_named_category_leaves_unless_kept(step):
    table = pl.DataFrame({"t": ["red car", "red bus"] * 3}, {"t": pl.Categorical})
    assert "t" not in getattr(fs, step)("t").fit_transform(table).columns
    assert "t" in getattr(fs, step)("t", keep=True).fit_transform(table).columns


@pytest.mark.parametrize("step", ["BagOfWords", "EmbedText"])
def test_a_column_without_text_gives_no_features(step):
    table = pl.DataFrame({"t": [None, None], "x": [1.0, 2.0]}, {"t": pl.String, "x": pl.Float64})
    assert getattr(fs, step)("t").fit_transform(table).columns == ["x"]


@pytest.mark.parametrize("step", [fs.TextStats, fs.BagOfWords, fs.EmbedText])
def test_short_phrases_are_the_text_of_a_table_that_has_no_other(step):
    table = pl.DataFrame({"job": ["Police Officer", "Fire Officer", "Nurse"], "grade": ["aa", "bb", "cc"]})
    assert step().fit_transform(table).equals(step("job").fit_transform(table))
    assert step().fit_transform(table["job"]).equals(step("job").fit_transform(table[["job"]]))
