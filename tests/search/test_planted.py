import re

import pytest

import featsmith as fs
from tests.search import planted

EXPECTED = {
    planted.xor: "a_times_b|b_times_a",
    planted.ratio: "debt_per_income|income_per_debt",
    planted.evening: "hour_from_16_to_19",
    planted.cross: "place_shift_target|shift_place_target",
    planted.group_mean: "price_mean_by_shop",
    planted.ports: "port_is_22_or_445_or_3389",
    planted.subnet: "ip_net24_is_10_1_7_0_24",
    planted.gaps: "income_missing",
    planted.word: "note_refund",
}


@pytest.mark.parametrize("model", ["trees", "linear"])
@pytest.mark.parametrize("plant", EXPECTED, ids=lambda plant: plant.__name__)
def test_a_planted_feature_is_found_by_name(plant, model):
    auto = fs.AutoFeatures(model=model).fit(*planted.table_with(plant))

    found = [name for name in auto.get_feature_names_out() if re.fullmatch(EXPECTED[plant], name)]
    assert found, auto.recipe_
    assert auto.findings_.contributions[found[0]] > 0
