from ipaddress import ip_address

import polars as pl
from polars.testing import assert_frame_equal

from featsmith.demo import network_log


def test_the_log_is_as_raw_as_a_real_one():
    log = network_log()
    assert log.height == 8_000 and log["timestamp"].is_sorted()
    assert 0.05 < log["attack"].mean() < 0.09
    assert log["bytes_sent"].has_nulls() and log["bytes_sent"].skew() > 5
    # Failed logins happen on both sides, so no single rule finds the attacks.
    assert log.filter(pl.col("failed_logins") > 0)["attack"].n_unique() == 2


def test_no_address_is_a_real_hosts():
    log = network_log(1_000)
    assert not any(ip_address(address).is_global for address in [*log["src_ip"], *log["dst_ip"]])


def test_the_seed_decides_the_log_at_any_size():
    assert_frame_equal(network_log(3), network_log(3))
    assert network_log(3).schema == network_log(500).schema
    assert not network_log(50).equals(network_log(50, random_state=1))
