"""Long columns of repeated strings as codes and distinct values, several times as fast as Polars' own cast."""

import os

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featsmith.table.workers import LONG, blocks, empty, take

_SAMPLED_ROWS = 16_000
_SEATS = 2**16
# Unknown to whoever wrote the strings, who thus cannot make two of them share a hash.
_SEED = int.from_bytes(os.urandom(7))


def encode(strings: pl.Series) -> tuple[NDArray[np.uint16], pl.Series] | None:
    """Each row's position among the distinct values, which are sorted, with null last if it occurs.

    None where the column is short, or has many thousands of values. Strings are told apart by a 64-bit hash: with as
    many values as this takes, the chance that any two share one is one in ten billion.
    """
    if len(strings) < LONG or (found := _codes(strings.hash(_SEED).to_numpy(), 0)) is None:
        return None
    codes, members = found
    levels = strings.gather(members)
    # So that nothing depends on the seed.
    order = levels.arg_sort(nulls_last=True)
    return take(np.argsort(order.to_numpy()).astype(np.uint16), codes), levels.gather(order)


def _codes(hashes: NDArray[np.uint64], part: int) -> tuple[NDArray[np.uint16], NDArray[np.intp]] | None:
    """The codes, and a row that has each. Sampled values take seats by 16 of their bits, and the rest try the next."""
    if len(hashes) <= _SAMPLED_ROWS:
        _, members, inverse = np.unique(hashes, return_index=True, return_inverse=True)
        return inverse.astype(np.uint16), members
    if part == 3:
        return None
    seats, sampled = hashes.view(np.uint16)[part::4], np.arange(0, len(hashes), -(-len(hashes) // _SAMPLED_ROWS) | 1)
    table = np.zeros(_SEATS, np.uint16)
    table[seats[sampled]] = np.arange(len(sampled))
    members = sampled[table[seats[sampled]] == np.arange(len(sampled))]
    if len(members) > 0.7 * len(sampled):
        return None
    table[seats[members]] = np.arange(len(members))
    seated, codes, unseated = hashes[members], empty(len(hashes), np.uint16), []
    for block in blocks(len(hashes)):
        table.take(seats[block], out=codes[block], mode="wrap")
        unseated.append(block.start + np.flatnonzero(take(seated, codes[block]) != hashes[block]))
    left = np.concatenate(unseated)
    if (rest := _codes(hashes[left], part + 1)) is None:
        return None
    codes[left] = rest[0] + len(members)
    return codes, np.append(members, left[rest[1]])
