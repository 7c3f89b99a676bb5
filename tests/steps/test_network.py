import ipaddress
import random

import polars as pl
import pytest

import featsmith as fs

GARBAGE = [
    "unknown", "1.2.3", "1.2.3.4.5", "256.1.1.1", "01.2.3.4", "1.2.3.4:80", "10.0.0.0/8", ":::", "12:30",
    "\u0661.2.3.4", "1.2.3.-4", "::1/128", "1.2.3.4\nx", "\x00", ":" * 10_000, None,
]  # fmt: skip


def parts(addresses):
    table = pl.DataFrame({"ip": addresses})
    step = fs.IpParts("ip").fit(table)
    rows = step.transform(table).to_dicts()
    assert rows == [step.transform_one({"ip": address}) for address in addresses]
    return rows


def test_parts_equal_the_standard_library():
    chance = random.Random(0)
    blocks = "0.0.0.0/0 10.0.0.0/7 127.0.0.0/8 169.254.0.0/15 172.0.0.0/10 192.168.0.0/15 224.0.0.0/3 198.16.0.0/14"
    blocks += " 2600::/8 fc00::/6 fe80::/9 ff00::/8 ::/126 2600:0:0:1::/120 0:0:4::/47 2001:db8::/31"
    networks = [ipaddress.ip_network(block) for block in blocks.split()]
    addresses = [net[i] for net in networks for i in (0, -1, *(chance.randrange(net.num_addresses) for _ in range(60)))]
    for address, row in zip(addresses, parts([str(address) for address in addresses]), strict=True):
        expected = {"ip_version": address.version}
        for fact in ("private", "loopback", "multicast", "link_local"):
            expected[f"ip_{fact}"] = getattr(address, f"is_{fact}")
        for version, bits in [(4, 8), (4, 16), (4, 24), (6, 48), (6, 64)]:
            fits = version == address.version
            expected[f"ip_net{bits}"] = str(ipaddress.ip_network(f"{address}/{bits}", strict=False)) if fits else None
        assert row == expected


def test_private_does_not_depend_on_the_python_release():
    expected = {"192.0.0.8": 1, "192.0.0.9": 0, "192.0.0.100": 1, "2001:3::1": 0, "2002::1": 1, "100.64.0.1": 0}
    assert [row["ip_private"] for row in parts(list(expected))] == list(expected.values())


def test_garbage_gives_missing_values():
    for row in parts(["10.0.0.1", "::1", *GARBAGE])[2:]:
        assert set(row.values()) == {None}


@pytest.mark.parametrize(
    ("spelling", "plain"),
    [("::ffff:10.1.2.3", "10.1.2.3"), ("2001:0DB8:0:0::1", "2001:db8::1"), ("fe80::1%eth0", "fe80::1")],
)
def test_spellings_of_one_address_agree(spelling, plain):
    first, second = parts([spelling, plain])
    assert first == second
    assert first["ip_version"] is not None


def test_subnets_are_made_for_the_versions_seen_and_feed_later_steps():
    table = pl.DataFrame({"ip": ["10.0.0.1", "10.0.9.9", "11.0.0.1"]})
    features = fs.Recipe([fs.IpParts(), fs.CountEncode(["ip", "ip_net16"])]).fit_transform(table)
    assert "ip_net48" not in features.columns
    assert features.select("ip", "ip_net16").rows() == [(1, 2), (1, 2), (1, 1)]
