"""Fitting and transforming Spark DataFrames, on a cluster with two executor processes."""

from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import featsmith as fs
from featsmith.backends.polars.transform import FrameTransform
from featsmith.fitted.file import FORMAT, RecipeFile
from tests.backends.engines import SESSION_ZONE, differences
from tests.backends.programs import merged
from tests.steps.cases import CASES, awkward_table, labels, new_rows


def collected(frame):
    return pl.DataFrame(frame.toArrow())


def test_every_step_runs_in_the_executors(spark):
    assert spark.session.sparkContext._jsc.sc().getExecutorMemoryStatus().size() == 3  # with the driver
    program = merged({name: case.fitted().fitted_.program for name, case in CASES.items() if "=" not in name}).pruned()
    fitted = fs.FittedRecipe(RecipeFile(featsmith_format=FORMAT, steps=(), columns=(), program=program))
    frame = spark.frame(new_rows().with_columns(id=pl.int_range(pl.len()), tags=pl.lit([1, 2])))
    rows = fitted.transform(frame.repartition(3), keep=["id", "tags"]).toArrow().to_pylist()
    rows.sort(key=lambda row: row.pop("id"))
    assert [row.pop("tags") for row in rows] == [[1, 2]] * len(rows)
    assert differences(rows, FrameTransform(program)(new_rows()), rounding=1e-12) == []


def test_a_fit_learns_what_it_learns_in_memory(spark):
    recipe = fs.Recipe(
        [
            fs.Keep(["amount", "signed", "city", "member", "when"]),
            fs.DateParts(parts=["hour"]),
            fs.Impute("amount", by="city"),
            fs.Outliers("signed"),
            fs.TargetEncode("city"),
            fs.Scale(["amount", "signed"]),
        ]
    )
    table = awkward_table().with_columns(labels("multiclass"))
    on_spark = recipe.fit(spark.frame(table).repartition(3), "y").transform(new_rows())
    assert differences(on_spark.to_dicts(), recipe.fit(table, "y").transform(new_rows())) == []


def test_cross_fitting_holds_though_spark_reorders_the_rows(spark):
    from pyspark.sql.functions import udf

    random, rows = np.random.default_rng(0), 4_000
    # Most rows have copies, and so cannot be told apart by their values.
    table = pl.DataFrame({"noise": random.integers(0, 500, rows), "signal": random.integers(0, 2, rows)})
    table = table.with_columns(y=pl.Series(random.random(rows)) < 0.2 + 0.6 * pl.col("signal"))
    anywhere = udf(lambda: int(np.random.default_rng().integers(100)), "int", useArrow=False).asNondeterministic()
    frame = spark.frame(table).withColumn("place", anywhere()).repartition(3, "place").drop("place")
    features = collected(fs.TargetEncode(["noise", "signal"], smoothing=0).fit_transform(frame, "y"))
    assert features.columns == ["y", "noise", "signal"]
    assert features.height == rows
    assert abs(roc_auc_score(features["y"], features["noise"]) - 0.5) < 0.04
    assert roc_auc_score(features["y"], features["signal"]) > 0.75


def test_timestamps_are_read_in_the_sessions_zone(spark):
    frame = spark.frame(pl.DataFrame({"at": [datetime(2025, 1, 1, 0, 0, tzinfo=UTC)]}))
    step = fs.DateParts(parts=["hour"]).fit(frame)
    assert step.fitted_.inputs[0].timezone == SESSION_ZONE
    assert step.transform(frame).first()[0] == frame.selectExpr("hour(at)").first()[0] == 13


def test_mistakes_are_named(spark):
    frame = spark.frame(pl.DataFrame({"x": ["1", "late"], "y": [0, 1]}))
    with pytest.raises(fs.FeatsmithError, match=r"Scale: Column 'x' holds numbers, but a row has 'late'"):
        fs.Recipe([fs.Scale("x")], kinds={"x": "number"}).fit(frame.coalesce(1))
    with pytest.raises(fs.FeatsmithError, match="name of one of its columns"):
        fs.TargetEncode("x").fit(frame, [0, 1])
    with pytest.raises(fs.FeatsmithError, match="in memory"):
        fs.Recipe([fs.OverSample()]).fit(frame, "y")
    with pytest.raises(fs.FeatsmithError, match="'z', which the table lacks"):
        fs.Scale().fit(pl.DataFrame({"z": [1.0, 2.0]})).transform(frame)
