"""The words of many strings at once: the compiled counterpart of `words.words_of`."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featsmith.backends.kernels.batches import pieces
from featsmith.backends.kernels.compiling import compiled
from featsmith.table.workers import in_threads

_Result = TypeVar("_Result")

_blank_foreign_marks = re.compile(r"[^\x00-\x7f\w]").sub
# Each byte in lower case if it can be part of a word, else 0. Bytes beyond ASCII always can, once marks are blanked.
_LETTERS = np.array(
    [byte if byte > 127 else ord(chr(byte).lower()) if re.match(r"\w", chr(byte)) else 0 for byte in range(256)],
    np.uint8,
)


class Tally(NamedTuple):
    """The distinct `words`, and an entry for each string and word in it: their positions, and how often."""

    words: list[str]
    string: NDArray[np.int32]
    word: NDArray[np.int32]
    uses: NDArray[np.int32]


def tally_words(strings: pl.Series, use: Callable[[slice, Tally], _Result]) -> list[_Result]:
    """Tally strings without gaps in slices, on several threads, and `use` each. That must not call Polars."""
    # Python alone decides what a letter is beyond ASCII, so that a record and a batch agree.
    foreign = (strings.str.len_bytes() != strings.str.len_chars()).arg_true()
    if len(foreign):
        blanked = [_blank_foreign_marks(" ", text.lower()) for text in strings.gather(foreign).to_list()]
        strings = strings.clone().scatter(foreign, blanked)
    sizes = strings.str.len_bytes().to_numpy() + 1
    texts = [(part, strings[part].str.join(" ").cast(pl.Binary).item() + b" ") for part in pieces(strings)]
    return in_threads(lambda task: use(task[0], _tally(task[1], sizes[task[0]])), texts)


def _tally(joined: bytes, sizes: Any) -> Tally:
    text, ends = np.frombuffer(joined, np.uint8), np.cumsum(sizes, dtype=np.int64)
    # A word and the space after it take at least three bytes. Pages that are never touched cost nothing.
    entries, known = np.empty((3, len(text) // 3 + 1), np.int32), np.empty((len(text) // 3 + 1, 4), np.int64)
    spelt, slots = np.empty(len(text), np.uint8), np.empty(4 * len(known) + 4096, np.int32)
    filled, length = _scan(text, _LETTERS, ends, entries, known, spelt, slots)
    return Tally(spelt[:length].tobytes().decode().split(), *entries[:, :filled])


@compiled
def _scan(text: Any, letters: Any, ends: Any, entries: Any, known: Any, spelt: Any, slots: Any) -> tuple[int, int]:
    """Fill `entries`, and `spelt` with the distinct words. Returns how much of each was used.

    `slots` is a hash table of positions in `known`, which holds a word's hash, start, length and latest entry.
    """
    at = filled = words = length = size = 0
    for string in range(len(ends)):
        first_entry = filled
        while at < ends[string]:
            code, stop, characters = np.uint64(0xCBF29CE484222325), length, 0
            while letters[text[np.uint64(at)]]:
                letter = letters[text[np.uint64(at)]]
                code = (code ^ np.uint64(letter)) * np.uint64(0x9E3779B97F4A7C15)
                spelt[np.uint64(stop)] = letter
                characters += letter & 0xC0 != 0x80
                at, stop = at + 1, stop + 1
            at += 1
            if characters < 2:
                continue
            if 2 * words >= size:
                size = max(2 * size, 4096)
                for free in range(size):
                    slots[free] = -1
                for earlier in range(words):
                    free = known[earlier, 0] & (size - 1)
                    while slots[free] >= 0:
                        free = (free + 1) & (size - 1)
                    slots[free] = earlier
            hashed = np.int64(code >> np.uint64(32))
            slot = hashed & (size - 1)
            while slots[slot] >= 0:
                word = slots[slot]
                if known[word, 0] == hashed and known[word, 2] == stop - length:
                    start, differences = known[word, 1], 0
                    for offset in range(stop - length):
                        differences |= spelt[np.uint64(start + offset)] ^ spelt[np.uint64(length + offset)]
                    if not differences:
                        break
                slot = (slot + 1) & (size - 1)
            if slots[slot] < 0:
                slots[slot] = words
                known[words, 0], known[words, 1], known[words, 2], known[words, 3] = hashed, length, stop - length, -1
                spelt[stop] = 32
                words, length = words + 1, stop + 1
            word = slots[slot]
            if known[word, 3] >= first_entry:
                entries[2, known[word, 3]] += 1
            else:
                entries[0, filled], entries[1, filled], entries[2, filled] = string, word, 1
                known[word, 3] = filled
                filled += 1
    return filled, length
