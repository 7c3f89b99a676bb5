"""What kinds of character a text is made of."""

from __future__ import annotations

import string
import unicodedata
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

_SHARES = "0A."


class _Classes(dict[int, str]):
    """For `str.translate`: a digit becomes "0", a capital "A", punctuation ".", a space " " and all else "a"."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if character in string.punctuation or category.startswith("P"):
            found = "."
        else:
            found = " " if character.isspace() else {"Nd": "0", "Lu": "A"}.get(category, "a")
        self[code] = found
        return found


_CLASSES = _Classes()


class TextStats:
    def one(self, text: str | None) -> list[float]:
        classes = (text or "").translate(_CLASSES)
        length = len(classes)
        return [length, len(classes.split()), *(classes.count(kind) / (length or 1) for kind in _SHARES)]

    def batch(self, column: pl.Series) -> pl.Series:
        from featsmith.backends.kernels.batches import FEW, in_pieces, row_by_row

        if len(column) <= FEW:
            return row_by_row(column, self.one, 2 + len(_SHARES))
        return in_pieces(column, self._of_piece)

    def _of_piece(self, strings: pl.Series) -> pl.Series:
        import numpy as np

        from featsmith.backends.kernels.batches import as_vector

        # A space after each string ends its last word, and gives an empty string a place of its own.
        codes = np.frombuffer((strings + " ").str.join().item().encode("utf-32-le"), np.uint32)
        table = np.zeros(codes.max(initial=127) + 1, np.uint8)
        occurring = [*range(128), *np.unique(codes[codes > 127]).tolist()]
        table[occurring] = [ord(_CLASSES[code]) for code in occurring]
        classes = table.take(codes)
        lengths = strings.str.len_chars().to_numpy().astype(np.int64)
        starts = np.cumsum(lengths + 1) - (lengths + 1)
        ends_word = classes != ord(" ")
        ends_word[:-1] &= classes[1:] == ord(" ")
        words, *counts = (
            np.add.reduceat(marks, starts, dtype=np.int32)
            for marks in (ends_word, *(classes == ord(kind) for kind in _SHARES))
        )
        return as_vector([lengths.astype(float), words, *(count / np.maximum(lengths, 1) for count in counts)])
