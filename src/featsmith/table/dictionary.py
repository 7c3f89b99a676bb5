"""Long columns of repeated strings as codes and distinct values, several times as fast as Polars' own cast."""

import os
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featsmith.table.workers import LONG, ROWS_IN_CACHE, blocks, empty, take

_SAMPLED_ROWS = 16_000
_SEATS = 2**16
_NOTE = "_featsmith_codes"
# Unknown to whoever wrote the strings, who thus cannot make two of them share a hash.
_SEED = int.from_bytes(os.urandom(7))


class Dictionary(NamedTuple):
    codes: NDArray[np.uint16]
    levels: pl.Series


def note(frame: pl.DataFrame, encoded: dict[str, Dictionary]) -> None:
    """Leave codes, by column, with a frame whose columns will not change. Derived frames lack the note."""
    setattr(frame, _NOTE, encoded)


def noted(frame: pl.DataFrame) -> dict[str, Dictionary]:
    return getattr(frame, _NOTE, {})


def encode(strings: pl.Series) -> Dictionary | None:
    """Each row's position among the distinct values. Null is the last if it occurs; the others' order varies by run.

    None where the column is short, or has many thousands of values. Strings are told apart by a 64-bit hash: with as
    many values as this takes, the chance that any two share one is one in ten billion.
    """
    if len(strings) < LONG or (found := _codes(strings.hash(_SEED).to_numpy(), 0)) is None:
        return None
    codes, members = found
    levels = strings.gather(members)
    if not levels.has_nulls():
        return Dictionary(codes, levels)
    order = np.argsort(levels.is_null().to_numpy(), kind="stable")
    return Dictionary(take(np.argsort(order).astype(np.uint16), codes), levels.gather(order))


def _codes(hashes: NDArray[np.uint64], attempt: int) -> tuple[NDArray[np.uint16], NDArray[np.intp]] | None:
    """The codes, and a row that has each. Sampled values take seats by 16 of their bits, and the rest try again."""
    if len(hashes) <= _SAMPLED_ROWS:
        distinct, inverse = np.unique(hashes, return_inverse=True)
        members = np.empty(len(distinct), np.intp)
        members[inverse] = np.arange(len(hashes))
        return inverse.astype(np.uint16), members
    if attempt == 3:
        return None

    def seats_of(some: NDArray[np.uint64]) -> NDArray[np.int64]:
        bits = some << np.uint64(16 * attempt) if attempt else some
        seats = empty(len(some), np.int64)
        np.right_shift(bits, np.uint64(48), out=seats.view(np.uint64))
        return seats

    sampled = np.arange(0, len(hashes), -(-len(hashes) // _SAMPLED_ROWS) | 1)
    code_at, seats, places = np.zeros(_SEATS, np.uint16), seats_of(hashes[sampled]), np.arange(len(sampled))
    code_at[seats] = places
    seated = code_at[seats] == places
    members, seats = sampled[seated], seats[seated]
    if len(members) > 0.7 * len(sampled):
        return None
    # An empty seat holds a hash that belongs in another.
    hash_at = np.full(_SEATS, hashes[members[0]])
    code_at[seats], hash_at[seats] = np.arange(len(members)), hashes[members]
    codes, unseated = empty(len(hashes), np.uint16), []
    for block in blocks(len(hashes), 2 * ROWS_IN_CACHE):
        seats = seats_of(hashes[block])
        code_at.take(seats, out=codes[block], mode="wrap")
        unseated.append(block.start + np.flatnonzero(take(hash_at, seats) != hashes[block]))
    left = np.concatenate(unseated)
    if (rest := _codes(hashes[left], attempt + 1)) is None:
        return None
    codes[left] = rest[0] + len(members)
    return codes, np.append(members, left[rest[1]])
