"""Many texts embedded at once: the compiled counterpart of `embedding.Embedding.one`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featsmith.backends.kernels.compiling import compiled

# A gram's last three characters make one number. Its first, or else this, is kept beside that.
_NO_CHARACTER = 2**21 - 1
_THREE_CHARACTERS = 2**63 - 1
# No later character is a space.
_IS_SPACE = np.array([chr(code).isspace() for code in range(0x3001)])


def _codes(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def gram_table(grams: Sequence[str]) -> NDArray[np.int64]:
    """A hash table whose rows hold a gram's two numbers and its position, or −1."""
    possible = [(at, g) for at, g in enumerate(grams) if len(g) in (3, 4) and g[1:-1].split() == [g[1:-1]]]
    codes = _codes("".join(gram.rjust(4) for _, gram in possible)).reshape(-1, 4).astype(np.int64)
    firsts = np.where([len(gram) == 4 for _, gram in possible], codes[:, 0], _NO_CHARACTER)
    rests = codes[:, 1] << 42 | codes[:, 2] << 21 | codes[:, 3]
    table = np.full((2 ** (4 * len(possible)).bit_length(), 3), -1, np.int64)
    _enter(table, firsts, rests, np.array([at for at, _ in possible], np.int64))
    return table


def embed_all(texts: list[str], table: NDArray[np.int64], idf: Any, loadings: Any) -> NDArray[np.float64]:
    """A row for each component. `texts` are in lower case."""
    ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
    vectors = np.empty((loadings.shape[1], len(texts)))
    _embed(_codes(" ".join([*texts, ""])), ends, _IS_SPACE, table, idf, loadings, vectors)
    return vectors


@compiled
def _seat(table: Any, first: int, rest: int) -> int:
    """The row that holds a gram, or else the free one that would."""
    mixed = (np.uint64(rest) + np.uint64(first) * np.uint64(0x100000001B3)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    seat = np.int64(mixed >> np.uint64(32)) & (len(table) - 1)
    while table[seat, 2] >= 0 and (table[seat, 0] != first or table[seat, 1] != rest):
        seat = (seat + 1) & (len(table) - 1)
    return int(seat)


@compiled
def _enter(table: Any, firsts: Any, rests: Any, positions: Any) -> None:
    for index in range(len(positions)):
        seat = _seat(table, firsts[index], rests[index])
        table[seat, 0], table[seat, 1], table[seat, 2] = firsts[index], rests[index], positions[index]


@compiled
def _embed(text: Any, ends: Any, is_space: Any, table: Any, idf: Any, loadings: Any, vectors: Any) -> None:
    """A space ends each text. No gram of the table has one inside, so none that spans two words is found."""
    counts, found, total = np.zeros(len(idf)), np.empty(len(idf), np.int64), np.empty(len(vectors))
    at = 0
    for row in range(len(ends)):
        rest, distinct = 32 << 42 | 32 << 21 | 32, 0
        while at < ends[row]:
            code = 32 if text[at] < len(is_space) and is_space[text[at]] else int(text[at])
            first, rest, at = rest >> 42, (rest << 21 | code) & _THREE_CHARACTERS, at + 1
            for start in (_NO_CHARACTER, first):
                gram = table[_seat(table, start, rest), 2]
                if gram >= 0:
                    if not counts[gram]:
                        found[distinct], distinct = gram, distinct + 1
                    counts[gram] += 1
        total[:], squares = 0.0, 0.0
        for index in range(distinct):
            gram = found[index]
            weight, counts[gram] = counts[gram] * idf[gram], 0
            squares += weight * weight
            for component in range(len(total)):
                total[component] += weight * loadings[gram, component]
        for component in range(len(total)):
            vectors[component, row] = total[component] / (squares**0.5 or 1.0)
