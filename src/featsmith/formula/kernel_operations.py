"""Operations that run as Python kernels: on frames, records and Spark, but not in SQL."""

from collections.abc import Iterable, Sized
from typing import Annotated, Any

from msgspec import Meta

from featsmith.formula.signature import Operation, rising

TEXT_STATS = ("length", "words", "digit_share", "capital_share", "punctuation_share")
IP_FACTS = ("version", "private", "loopback", "multicast", "link_local")
SUBNET_BITS = {4: (8, 16, 24), 6: (48, 64)}

MOST_WORDS = 10_000
MOST_COMPONENTS = 300
MOST_NEIGHBOUR_MEANS = 2_000
MOST_NEIGHBOURS = 1_000_000

_Rows = Annotated[int, Meta(ge=1, le=2**31)]
_K = Annotated[int, Meta(ge=1, le=MOST_NEIGHBOURS)]
_Scale = Annotated[float, Meta(ge=1e-300)]
_Idf = Annotated[float, Meta(ge=1, le=100)]
_Loading = Annotated[float, Meta(ge=-1, le=1)]

_NEIGHBOURS = {
    "points": list[list[float]], "scales": list[_Scale], "rows": list[_Rows], "means": list[list[float]],
    "ks": list[_K],
}  # fmt: skip


def _all_of_length(length: int, lists: Iterable[Sized]) -> bool:
    return all(len(entry) == length for entry in lists)


def _distinct(items: list[str]) -> bool:
    return len(set(items)) == len(items)


def _neighbour_width(params: dict[str, Any]) -> int:
    return len(params["ks"]) * len(params["means"])


def _neighbours_fit(arguments: int, params: dict[str, Any]) -> bool:
    return (
        len(params["points"]) == len(params["scales"]) == arguments
        and _all_of_length(len(params["rows"]), params["points"] + params["means"])
        and rising(params["ks"])
        and 0 < _neighbour_width(params) <= MOST_NEIGHBOUR_MEANS
    )


def _folded_neighbours_fit(arguments: int, params: dict[str, Any]) -> bool:
    folds, sees = params["folds"], params["sees"]
    return (
        _neighbours_fit(arguments - 1, params)
        and len(folds) == len(params["rows"])
        and _all_of_length(len(sees), sees)
        and all(0 <= fold < len(sees) for fold in folds)
    )


def _donors_fit(arguments: int, params: dict[str, Any]) -> bool:
    donors, wanted = params["donors"], params["wanted"]
    return (
        len(donors) == len(params["scales"]) == arguments
        and len(donors[0]) > 0
        and _all_of_length(len(donors[0]), donors)
        and 0 < len(wanted) <= arguments
        and all(0 <= position < arguments for position in wanted)
    )


def _words_fit(_: int, params: dict[str, Any]) -> bool:
    words, idf, wanted = params["words"], params["idf"], params["wanted"]
    return (
        0 < len(wanted) <= len(words) <= MOST_WORDS
        and _distinct(words)
        and len(idf) in (0, len(words))
        and len(set(wanted)) == len(wanted)
        and all(0 <= position < len(words) for position in wanted)
    )


def _embedding_fits(_: int, params: dict[str, Any]) -> bool:
    grams, components = params["grams"], params["components"]
    return (
        0 < len(components) <= MOST_COMPONENTS
        and _distinct(grams)
        and _all_of_length(len(grams), [params["idf"], *components])
    )


KERNEL_OPERATIONS: dict[str, Operation] = {
    "ip_facts": Operation(
        "an address's version, and whether it is private, loopback, multicast and link-local; missing for other text",
        ("string",),
        "vector",
        kernel="addresses.IpFacts",
        width=lambda _: len(IP_FACTS),
    ),
    "ip_subnet": Operation(
        "the network of `bits` bits around an address of that `version`, as in 10.1.0.0/16; else missing",
        ("string",),
        "string",
        params={"version": int, "bits": int},
        consistent=lambda _, params: params["bits"] in SUBNET_BITS.get(params["version"], ()),
        kernel="addresses.IpSubnet",
    ),
    "text_stats": Operation(
        "a text's length, words, and shares of digits, capitals and punctuation; the missing value counts as empty",
        ("string",),
        "vector",
        kernel="characters.TextStats",
        width=lambda _: len(TEXT_STATS),
    ),
    "word_counts": Operation(
        "how often each `wanted` one of `words` occurs; with `idf`, weighted, and with all `words` scaled to length 1; "
        "the missing value counts as empty",
        ("string",),
        "vector",
        params={"words": list[str], "idf": list[_Idf], "wanted": list[int]},
        consistent=_words_fit,
        kernel="words.WordCounts",
        width=lambda params: len(params["wanted"]),
    ),
    "embed_text": Operation(
        "the TF-IDF of a text's character `grams`, projected on `components`; the missing value counts as empty",
        ("string",),
        "vector",
        params={"grams": list[str], "idf": list[_Idf], "components": list[list[_Loading]]},
        consistent=_embedding_fits,
        kernel="embedding.Embedding",
        width=lambda params: len(params["components"]),
    ),
    "neighbour_means": Operation(
        "for each of `ks`, each of `means` averaged over the k nearest rows, where each of `points` stands for `rows` "
        "rows, and rows at the k-th distance share the places that are left; missing where there are no points",
        ("number",),
        "vector",
        variadic=True,
        params=_NEIGHBOURS,
        consistent=_neighbours_fit,
        kernel="neighbours.NeighbourMeans",
        width=_neighbour_width,
    ),
    "neighbour_means_in_fold": Operation(
        "neighbour_means of the later arguments, over the points whose fold the fold a `sees`",
        ("number", "number"),
        "vector",
        variadic=True,
        params={**_NEIGHBOURS, "folds": list[int], "sees": list[list[bool]]},
        consistent=_folded_neighbours_fit,
        kernel="neighbours.NeighbourMeansInFold",
        width=_neighbour_width,
    ),
    "fill_from_neighbours": Operation(
        "each `wanted` argument, or where it is missing its mean over the k nearest `donors` that have it, by the "
        "columns that both have; missing where no donor has it and shares a column",
        ("number",),
        "vector",
        variadic=True,
        params={"donors": list[list[float | None]], "scales": list[_Scale], "k": _K, "wanted": list[int]},
        consistent=_donors_fit,
        kernel="neighbours.FillFromNeighbours",
        width=lambda params: len(params["wanted"]),
    ),
}
