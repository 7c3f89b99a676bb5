"""What a fitted recipe does besides transforming frames."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import featsmith as fs
from tests.steps.cases import CASES, new_rows

TABLE = pl.DataFrame({"x": [1.0, 20.0, -5.0, 300.0, None], "city": list("abbca")})


@pytest.mark.parametrize("make", [pl.DataFrame, pl.DataFrame.to_pandas, pl.DataFrame.lazy])
def test_the_inverse_undoes_a_chain_of_steps(make):
    recipe = fs.Recipe([fs.Impute(), fs.Log(), fs.Scale(), fs.Scale(method="minmax")]).fit(TABLE)
    restored = recipe.inverse_transform(recipe.transform(make(TABLE)))
    assert type(restored) is type(make(TABLE))
    assert_frame_equal(
        pl.DataFrame(restored.collect() if make is pl.DataFrame.lazy else restored), TABLE.fill_null(10.5)
    )


def test_the_inverse_of_an_array_and_of_a_loaded_recipe(tmp_path):
    array = np.array([[1.0, 10.0], [2.0, 50.0], [7.0, 20.0]])
    features = (step := fs.Power()).fit_transform(array)
    step.save(tmp_path / "recipe.json")
    np.testing.assert_allclose(fs.load(tmp_path / "recipe.json").inverse_transform(features), array)


def test_a_kept_source_keeps_its_name_in_the_inverse():
    step = fs.Scale(keep=True).fit(TABLE)
    restored = step.inverse_transform(step.transform(TABLE))
    assert restored.columns == ["x", "city", "x_scaled"]
    np.testing.assert_allclose(restored["x_scaled"], TABLE["x"])


@pytest.mark.parametrize(
    ("steps", "message"), [([fs.Quantile(), fs.Scale()], "Quantile cannot be undone"), ([fs.OneHot()], "No feature")]
)
def test_there_is_no_half_way_inverse(steps, message):
    recipe = fs.Recipe(steps).fit(TABLE)
    with pytest.raises(fs.FeatsmithError, match=message):
        recipe.inverse_transform(recipe.transform(TABLE))


def test_explain_traces_a_feature_to_its_sources():
    recipe = fs.Recipe([fs.Impute("x", strategy="constant"), fs.Scale(method="minmax")]).fit(TABLE)
    assert recipe.explain().rows() == [
        ("x", "(coalesce(x, 0) + 5) / 305", ["x"], "Scale"),
        ("city", "city", ["city"], ""),
    ]


def test_an_unreadable_value_is_an_error_or_a_counted_gap():
    fitted = fs.Scale().fit(TABLE).fitted_
    record = {"x": "late", "city": "a"}
    for run in (fitted.transform_one, lambda one, **options: fitted.transform([one], **options)[0]):
        with pytest.raises(fs.FeatsmithError, match=r"'x' .* 'late'"):
            run(record)
        with pytest.warns(fs.FeatsmithWarning, match="1 value"):
            assert run(record, invalid="missing") == {"x": None, "city": "a"}
        with pytest.raises(fs.FeatsmithError, match="invalid must be"):
            run(record, invalid="ignore")


@pytest.mark.parametrize(
    ("record", "message"),
    [({"X": 1, "city": "a"}, "'x'.*Did you mean 'X'"), ([1, "a"], "not a list"), (None, "a dict")],
)
def test_a_record_that_lacks_a_field_is_named(record, message):
    with pytest.raises(fs.FeatsmithError, match=message):
        fs.Scale().fit(TABLE).transform_one(record)


def test_records_from_many_threads():
    fitted, records = pickle.loads(pickle.dumps(CASES["whole"].fitted().fitted_)), new_rows().to_dicts() * 200
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            found = list(pool.map(fitted.transform_one, records))
    finally:
        sys.setswitchinterval(interval)
    assert found == list(map(fitted.transform_one, records))


def test_a_first_record_needs_no_heavy_library(tmp_path):
    steps = [fs.Drop(["note"]), fs.IpParts(), fs.DateParts(), fs.Quantile(output="normal"), fs.OneHot(), fs.Scale()]
    fs.Recipe(steps).fit(new_rows()).save(tmp_path / "recipe.json")
    record = new_rows().with_columns(pl.col("when").cast(pl.String)).row(0, named=True)
    script = (
        f"import sys, featsmith; featsmith.load('recipe.json').transform_one({record!r}); "
        "print(sorted({'polars', 'numpy', 'sklearn', 'pandas', 'sqlglot'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip() == "[]"


def test_the_training_table_is_recognised_after_its_floats_were_rounded():
    random = np.random.default_rng(0)
    table = pl.DataFrame({"id": range(200), "x": random.normal(size=200)})
    trained = (step := fs.TargetEncode("id")).fit_transform(table, random.integers(0, 2, 200))
    as_in_a_spreadsheet = pl.Series("x", [float(f"{x:.15g}") for x in table["x"]])
    for rounded in (table.cast({"x": pl.Float32}), table.with_columns(as_in_a_spreadsheet)):
        assert step.transform(rounded)["id"].equals(trained["id"])
