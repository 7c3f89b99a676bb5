import lightgbm
import polars as pl
import pytest
from feature_engine.encoding import CountFrequencyEncoder, RareLabelEncoder
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

import featsmith as fs
from tests.steps.oracles import assert_same, levels, one, with_gaps

pytestmark = pytest.mark.filterwarnings("ignore:Could not infer format")

NEW = pl.DataFrame({"city": ["Moss", "Paris", None, "Alta"], "pay": ["cash", "card", "cheque", None]})


@pytest.mark.filterwarnings("ignore:Found unknown categories")
@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize("train", [levels(), with_gaps(levels())])
def test_one_hot_agrees_with_one_hot_encoder(drop_first, train):
    oracle = OneHotEncoder(drop="first" if drop_first else None, handle_unknown="ignore", sparse_output=False)
    expected = oracle.fit(train.to_numpy()).transform(NEW.to_numpy())
    assert_same(fs.OneHot(drop_first=drop_first).fit(train).transform(NEW), expected)


def test_one_hot_keeps_the_commonest_levels_and_takes_named_numbers():
    assert fs.OneHot("city", max_levels=2).fit_transform(levels()).columns == ["city_Bergen", "city_Oslo", "pay"]
    assert fs.OneHot("x").fit_transform({"x": [10, 2, -1.5]}) == {
        "x_minus_1_5": [0, 0, 1],
        "x_2": [0, 1, 0],
        "x_10": [1, 0, 0],
    }


def test_one_hot_names_are_distinct_and_suit_lightgbm():
    table = pl.DataFrame({"pay": ["type_card", "[0, 5)", "0 5"], "pay_type": ["card", "Card", "card"]})
    features = fs.OneHot().fit_transform(table)
    assert len({name.lower() for name in features.columns}) == 5
    assert fs.OneHot().fit_transform(table.reverse()).equals(features.reverse())
    lightgbm.Dataset(features.to_pandas(), [0, 1, 0], params={"verbose": -1}).construct()


@pytest.mark.parametrize("step", [fs.OneHot("x"), fs.Ordinal("x"), fs.CountEncode("x")])
def test_codes_may_arrive_as_text_or_as_numbers(step):
    codes = ["1", "2", "2"]
    assert (
        one(step, codes, [2, 1])
        == one(step, codes, [2.0, 1.0])
        == one(step, codes, ["2", "1"])
        == one(step, codes)[1::-1]
    )


def test_one_hot_refuses_ids_and_names_the_better_step():
    with pytest.raises(fs.FeatsmithError, match=r"'x' has 20,000 levels.*TargetEncode"):
        one(fs.OneHot(), [f"id{number}" for number in range(20_000)])


def test_ordinal_agrees_with_ordinal_encoder():
    oracle = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1).fit(levels().to_numpy())
    new = NEW.fill_null("Oslo")
    assert_same(fs.Ordinal().fit(levels()).transform(new), oracle.transform(new.to_numpy()))


def test_ordinal_follows_the_given_or_natural_order():
    assert one(fs.Ordinal(order={"x": ["S", "M", "L"]}), ["L", "S"], ["M", "XL", None]) == [1, -1, None]
    assert one(fs.Ordinal(), pl.Series(["L", "S"], dtype=pl.Enum(["S", "M", "L"]))) == [2, 0]
    assert one(fs.Ordinal("x"), ["10", "2", None]) == [1, 0, None]
    with pytest.raises(fs.FeatsmithError, match="'x' has the level 'L'"):
        one(fs.Ordinal(order=["S", "M"]), ["L", "S"])


def test_counts():
    assert_same(fs.CountEncode().fit_transform(levels()), CountFrequencyEncoder().fit_transform(levels().to_pandas()))
    assert one(fs.CountEncode(), ["a", "a", "b", None], ["a", "z", None]) == [2, 0, 1]
    table = with_gaps(levels())
    joint = fs.CountEncode([("city", "pay")]).fit_transform(table)
    assert joint.equals(table.with_columns(city_pay_count=pl.len().over("city", "pay").cast(pl.Float64)))


def test_leave_one_out_spares_only_training_rows():
    assert one(fs.CountEncode(leave_one_out=True), ["a", "a", "b"]) == [1, 1, 0]
    assert one(fs.CountEncode(leave_one_out=True), ["a", "a", "b"], ["a", "b"]) == [2, 1]


def test_lump_rare_agrees_with_rare_label_encoder():
    expected = RareLabelEncoder(0.1, n_categories=1, replace_with="other").fit_transform(levels().to_pandas())
    assert fs.LumpRare(min_share=0.1).fit_transform(levels()).equals(pl.from_pandas(expected))
    assert one(fs.LumpRare("x", min_share=0.5), [22, 22, 80], [22, 80, 9, None]) == ["22", "other", "other", None]


def test_cross_tells_all_combinations_apart():
    table = pl.DataFrame({"a": ["p & q", "p", None, "missing"], "b": ["r", "q & r", "s", "s"]})
    step = fs.Cross(["a", "b"]).fit(table)
    assert step.transform(table)["a_x_b"].n_unique() == 4
    assert step.transform_one({"a": "p", "b": "s"})["a_x_b"] is None
    with pytest.raises(fs.FeatsmithError, match="two or more"):
        fs.Cross("a").fit(table)


@pytest.mark.parametrize("kind", ["number", "category"])
def test_is_in_reads_its_values_as_the_column_holds_them(kind):
    recipe = fs.Recipe([fs.IsIn("port", values=[22, "23", None], name="remote")], kinds={"port": kind})
    assert recipe.fit_transform({"port": [22, 23, 80, None]})["remote"] == [1, 1, 0, 1]
