"""A simulated network log, for the demo and the examples. It needs no download, and no real host is in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

_FIRST_DAY = datetime(2025, 3, 3)
_DAYS = 28
_UNLOGGED_SHARE = 0.06

# The first three bytes of each network. Outside hosts are drawn from the block set aside for benchmarks.
_OFFICE = tuple(f"10.1.{n}" for n in range(8))
_SERVERS = ("192.168.10",)
_INTERNET = tuple(f"198.{18 + n % 2}.{n}" for n in range(120))
# Machines for rent, which honest crawlers and services use as well.
_HOSTING = _INTERNET[:12]

# How likely each hour of the day is.
_WORKING = (1,) * 7 + (4, 10) + (16,) * 8 + (10, 5, 3, 2, 2, 1, 1)
_NIGHTLY = (8,) * 5 + (3,) + (1,) * 16 + (4, 8)
_ALWAYS = (1,) * 24


@dataclass(frozen=True)
class _Traffic:
    """One kind of connection. Seconds and bytes are medians, around which the values spread log-normally."""

    share: float
    sources: tuple[str, ...]
    destinations: tuple[str, ...]
    ports: tuple[int, ...]
    hours: tuple[int, ...]
    seconds: float
    sent: float
    received: float
    failed_logins: float = 0.0
    protocol: str = "tcp"


_ANY_PORT = (21, 22, 23, 25, 80, 443, 445, 1433, 3306, 3389, 5900, 8080)
_ORDINARY = {
    "browsing": _Traffic(38, _OFFICE, _INTERNET, (443, 443, 443, 80, 8080), _WORKING, 8, 2e3, 4e4),
    "name look-up": _Traffic(14, _OFFICE, _SERVERS, (53,), _WORKING, 0.05, 70, 180, protocol="udp"),
    "visitor": _Traffic(16, _INTERNET, _SERVERS, (443, 443, 80), _ALWAYS, 2, 700, 9e3, 0.03),
    "mail": _Traffic(5, _INTERNET, _SERVERS, (25,), _WORKING, 3, 2e4, 500),
    "file share": _Traffic(6, _OFFICE, _SERVERS, (445, 3306, 1433), _WORKING, 15, 2e4, 1e5, 0.05),
    "remote work": _Traffic(5, _INTERNET, _SERVERS, (22, 3389), _WORKING, 30, 6e3, 1e4, 0.5),
    "upload": _Traffic(4, _OFFICE, _INTERNET, (443, 443, 22), _WORKING, 40, 6e5, 6e3),
    "backup": _Traffic(1, _SERVERS, _INTERNET, (443, 22), _NIGHTLY, 200, 8e6, 3e4),
    "dropped call": _Traffic(2, _INTERNET, _SERVERS, _ANY_PORT, _ALWAYS, 0.2, 90, 50),
    "ping": _Traffic(2, _OFFICE + _INTERNET, _SERVERS, (0,), _ALWAYS, 0.1, 64, 64, protocol="icmp"),
}
_ATTACKS = {
    "password guessing": _Traffic(2.5, _HOSTING * 30 + _INTERNET, _SERVERS, (22, 22, 3389), _ALWAYS, 12, 3e3, 4e3, 2),
    "port scan": _Traffic(2, _HOSTING * 30 + _INTERNET, _SERVERS, _ANY_PORT, _ALWAYS, 0.1, 60, 40),
    "data theft": _Traffic(1.5, _OFFICE, _HOSTING, (443, 443, 22), _NIGHTLY, 90, 1e6, 4e3),
    "beacon": _Traffic(1, _OFFICE, _HOSTING, (443, 443, 8080, 4444), _ALWAYS, 1.5, 600, 1e3),
}


def network_log(rows: int = 8_000, *, random_state: int = 0) -> pl.DataFrame:
    """Four simulated weeks of a small firm's connections, in order of time. About 7% have `attack` set to 1.

    Attacks resemble ordinary traffic: staff mistype passwords too, and upload files. Some byte counts were not logged.

    >>> network_log(100).columns[:4]
    ['timestamp', 'src_ip', 'dst_ip', 'dst_port']
    """
    random = np.random.default_rng(random_state)
    kinds = _ORDINARY | _ATTACKS
    counts = random.multinomial(rows, _chances([traffic.share for traffic in kinds.values()]))
    parts = [
        _connections(traffic, count, random).with_columns(attack=pl.lit(name in _ATTACKS, pl.Int64))
        for (name, traffic), count in zip(kinds.items(), counts, strict=True)
    ]
    return pl.concat(parts).sort("timestamp", maintain_order=True)


def _connections(traffic: _Traffic, rows: int, random: np.random.Generator) -> pl.DataFrame:
    def hosts(networks: tuple[str, ...]) -> pl.Series:
        last = pl.Series(random.integers(1, 12 if networks is _SERVERS else 255, rows))
        return pl.Series(networks).gather(random.integers(len(networks), size=rows)) + "." + last.cast(pl.String)

    def byte_counts(median: float) -> pl.Series:
        counts = pl.Series(median * length * random.lognormal(0, 0.9, rows)).round().cast(pl.Int64)
        return counts.scatter(np.flatnonzero(unlogged), None)

    workdays = [0.15 if traffic.hours is _WORKING and day % 7 > 4 else 1 for day in range(_DAYS)]
    hours = 24 * random.choice(_DAYS, rows, p=_chances(workdays)) + random.choice(24, rows, p=_chances(traffic.hours))
    seconds = pl.Series(3600 * hours + random.integers(3600, size=rows))
    # A longer connection moves more bytes in both directions.
    length = random.lognormal(0, 1, rows)
    unlogged = random.random(rows) < _UNLOGGED_SHARE
    return pl.select(
        timestamp=pl.lit(_FIRST_DAY) + pl.duration(seconds=pl.lit(seconds)),
        src_ip=hosts(traffic.sources),
        dst_ip=hosts(traffic.destinations),
        dst_port=pl.Series(random.choice(traffic.ports, rows)),
        protocol=pl.Series([traffic.protocol] * rows, dtype=pl.String),
        duration=pl.Series(traffic.seconds * length * random.lognormal(0, 0.5, rows)).round(3),
        bytes_sent=byte_counts(traffic.sent),
        bytes_received=byte_counts(traffic.received),
        failed_logins=pl.Series(random.poisson(traffic.failed_logins, rows)),
    )


def _chances(weights: Sequence[float]) -> list[float]:
    return [weight / sum(weights) for weight in weights]
