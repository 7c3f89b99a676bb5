"""IP addresses: their kind and their subnets."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cache, lru_cache
from ipaddress import IPv6Address, ip_network
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

_OCTET = "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = r"\.".join([_OCTET] * 4)
_match_ipv4 = re.compile(_IPV4).fullmatch

# Spelt out, because `ipaddress` changes its answers between Python releases and a recipe must not. Private means
# that IANA's special-purpose registries list the block as not globally reachable; "-" marks an exception.
_BLOCKS = {
    "private": """
        0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 -192.0.0.9/32 -192.0.0.10/32
        192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4
        ::/127 64:ff9b:1::/48 100::/64 2001::/23 -2001:1::1/128 -2001:1::2/128 -2001:3::/32 -2001:4:112::/48
        -2001:20::/28 -2001:30::/28 2001:db8::/32 2002::/16 3fff::/20 fc00::/7 fe80::/10
    """,
    "loopback": "127.0.0.0/8 ::1/128",
    "multicast": "224.0.0.0/4 ff00::/8",
    "link_local": "169.254.0.0/16 fe80::/10",
}

Facts = tuple[float | None, ...]
_UNKNOWN: Facts = (None,) * (1 + len(_BLOCKS))


@cache
def _ranges(version: int) -> tuple[list[int], list[Facts]]:
    """The first address of each stretch over which the facts are the same, and those facts."""
    spans = [
        (fact, int(network.network_address), int(network.broadcast_address), not block.startswith("-"))
        for fact, blocks in _BLOCKS.items()
        for block in blocks.split()
        if (network := ip_network(block.lstrip("-"))).version == version
    ]
    starts = sorted({0, *(edge for _, first, last, _ in spans for edge in (first, last + 1))})
    held = [{fact: holds for fact, first, last, holds in spans if first <= start <= last} for start in starts]
    return starts, [(float(version), *(float(facts.get(fact, False)) for fact in _BLOCKS)) for facts in held]


# Remembered, because an address is asked for its facts and then for each of its subnets.
@lru_cache(maxsize=1024)
def _parse(text: str) -> tuple[int, int] | None:
    """The version and the number. An IPv4 address in IPv6 dress (::ffff:10.0.0.1) is that IPv4 address."""
    if octets := _match_ipv4(text):
        return 4, int.from_bytes(map(int, octets.groups()))
    try:
        address = IPv6Address(text)
    except ValueError:
        return None
    return (6, int(address)) if address.ipv4_mapped is None else (4, int(address.ipv4_mapped))


def _plain_ipv4(strings: pl.Series) -> pl.Series:
    """Each string if it is a dotted IPv4 address, else null."""
    return strings.set(~strings.str.contains(f"^{_IPV4}$"), None)


class IpFacts:
    def one(self, text: str | None) -> Facts:
        if text is None or (parsed := _parse(text)) is None:
            return _UNKNOWN
        starts, facts = _ranges(parsed[0])
        return facts[bisect_right(starts, parsed[1]) - 1]

    def batch(self, column: pl.Series) -> pl.Series:
        from featsmith.backends.kernels.batches import FEW, in_pieces, row_by_row

        return row_by_row(column, self.one, len(_UNKNOWN)) if len(column) <= FEW else in_pieces(column, self._of_piece)

    def _of_piece(self, strings: pl.Series) -> pl.Series:
        import numpy as np

        from featsmith.backends.kernels.batches import as_vector

        octets = _plain_ipv4(strings).str.split_exact(".", 3).struct.unnest()
        numbers = sum(octet.cast(int).to_numpy() * 256.0 ** (3 - place) for place, octet in enumerate(octets))
        starts, facts = _ranges(4)
        found = np.where(np.isnan(numbers), -1, np.searchsorted(starts, numbers, side="right") - 1)
        table = np.array([*facts, _UNKNOWN], float).T[:, found]
        if len(others := strings.str.contains(":", literal=True).arg_true()):
            table[:, others.to_numpy()] = np.array([self.one(text) for text in strings.gather(others)], float).T
        return as_vector(table, gaps=True)


class IpSubnet:
    def __init__(self, version: int, bits: int) -> None:
        self._version, self._bits = version, bits
        self._ipv4_ending = f"{'.0' * (4 - bits // 8)}/{bits}"

    def one(self, text: str | None) -> str | None:
        if text is None or (parsed := _parse(text)) is None or parsed[0] != self._version:
            return None
        if self._version == 6:
            groups = [f"{parsed[1] >> shift & 0xFFFF:x}" for shift in range(112, 112 - self._bits, -16)]
            while groups and groups[-1] == "0":
                groups.pop()
            return f"{':'.join(groups)}::/{self._bits}"
        return ".".join(map(str, parsed[1].to_bytes(4)[: self._bits // 8])) + self._ipv4_ending

    def batch(self, column: pl.Series) -> pl.Series:
        from featsmith.backends.kernels.batches import FEW, in_pieces

        return self._row_by_row(column) if len(column) <= FEW else in_pieces(column, self._of_piece)

    def _row_by_row(self, strings: pl.Series) -> pl.Series:
        import polars as pl

        return pl.Series(list(map(self.one, strings.to_list())), dtype=pl.String)

    def _of_piece(self, strings: pl.Series) -> pl.Series:
        import polars as pl

        if self._version == 4:
            kept = _plain_ipv4(strings).str.split_exact(".", self._bits // 8 - 1).struct.unnest()
            subnets = kept.select(pl.concat_str(pl.all(), separator=".") + self._ipv4_ending).to_series()
        else:
            subnets = strings.clear(len(strings))
        others = strings.str.contains(":" if self._version == 6 else "(?i):ffff:").arg_true()
        return subnets.scatter(others, self._row_by_row(strings.gather(others)))
