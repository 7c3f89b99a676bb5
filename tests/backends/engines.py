"""The real engines, behind one face: load a Polars frame as a table, and run a query."""

import math
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.util import find_spec
from itertools import count
from pathlib import Path

import polars as pl
import pytest

from featsmith.backends.polars.transform import FrameTransform
from featsmith.backends.record import compile_record
from featsmith.backends.sql.compiler import to_sql
from featsmith.backends.sql.support import runs_in

# Far from UTC and from every zone in the tests, so that a query which leans on the session's zone shows it.
SESSION_ZONE = "Pacific/Chatham"
_numbers = count()


def absent(reason):
    if os.environ.get("FEATSMITH_REQUIRE_ENGINES") == "1":
        pytest.fail(f"{reason}, and FEATSMITH_REQUIRE_ENGINES=1")
    pytest.skip(reason)


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Record:
    name = "record"

    def claims(self, program):
        return True

    def features(self, program, frame):
        return list(map(compile_record(program), frame.to_dicts()))


class Database:
    def claims(self, program):
        return runs_in(self.name, program)

    def features(self, program, frame):
        table = f"rows_{next(_numbers)}"
        self.load(table, frame.with_columns(position=pl.int_range(pl.len())))
        rows = self.run(to_sql(program, self.name, table, ["position"]))
        return sorted(rows, key=lambda row: row.pop("position"))

    def run(self, query):
        cursor = self.connection.execute(query)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def load(self, table, frame):
        columns = ", ".join(f"{quoted(name)} {self.type_of(dtype)}" for name, dtype in frame.schema.items())
        self.connection.execute(f"CREATE TABLE {table} ({columns})")
        places = ", ".join([self.placeholder] * frame.width)
        self.connection.cursor().executemany(f"INSERT INTO {table} VALUES ({places})", self.values(frame))


class DuckDb(Database):
    name = "duckdb"

    def __init__(self):
        import duckdb

        self.connection = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
        self.connection.execute(f"SET TimeZone = '{SESSION_ZONE}'")

    def load(self, table, frame):
        self.connection.from_arrow(frame.to_arrow()).create(table)

    def run(self, query):
        return self.connection.sql(query).to_arrow_table().to_pylist()


class Sqlite(Database):
    name, placeholder = "sqlite", "?"

    def __init__(self):
        self.connection = sqlite3.connect(":memory:")

    def type_of(self, dtype):
        return "REAL" if dtype.is_float() else "INTEGER" if dtype.is_integer() or dtype == pl.Boolean else "TEXT"

    def values(self, frame):
        return [[str(value) if hasattr(value, "isoformat") else value for value in row] for row in frame.rows()]


class Postgres(Database):
    name, placeholder = "postgres", "%s"

    def __init__(self, connection):
        self.connection = connection
        connection.execute(f"SET TimeZone = '{SESSION_ZONE}'; SET statement_timeout = '120s'")

    def type_of(self, dtype):
        if dtype == pl.Datetime:
            return "timestamptz" if dtype.time_zone else "timestamp"
        named = {pl.Boolean: "boolean", pl.Date: "date", pl.Float64: "float8", pl.Decimal: "numeric"}
        return "bigint" if dtype.is_integer() else named.get(dtype.base_type(), "text")

    def values(self, frame):
        return frame.rows()


class Spark(Database):
    name = "spark"

    def __init__(self, session):
        self.session = session

    def frame(self, frame):
        table = frame.with_columns(pl.col(pl.Enum).cast(pl.String)).to_arrow(compat_level=pl.CompatLevel.oldest())
        from pyspark.sql.pandas.types import from_arrow_schema

        return self.session.createDataFrame(table, from_arrow_schema(table.schema, prefer_timestamp_ntz=True))

    def load(self, table, frame):
        self.frame(frame).createOrReplaceTempView(table)

    def run(self, query):
        return self.session.sql(query).toArrow().to_pylist()


@contextmanager
def postgres_server():
    """A throwaway server on loopback. It refuses to run as root, so root runs it as nobody."""
    folders = [os.environ["PATH"]]
    if shutil.which("pg_config"):
        folders.insert(0, subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
    initdb = shutil.which("initdb", path=os.pathsep.join(folders))
    if initdb is None or find_spec("psycopg") is None:
        absent("PostgreSQL or psycopg is not installed")
    import psycopg

    user = {"user": "nobody"} if sys.platform != "win32" and os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        if user:
            shutil.chown(folder, "nobody")
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()

        def command(name, *arguments):
            program = Path(initdb).resolve().with_name(name)
            subprocess.run([program, "-D", "data", *arguments], cwd=folder, check=True, capture_output=True, **user)

        command("initdb", "--username=tests", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
        options = f"-p {port} -h 127.0.0.1 -k {folder} -c fsync=off -c jit=off"
        command("pg_ctl", "start", "--wait", "--log=log", "-o", options)
        try:
            with psycopg.connect(host="127.0.0.1", port=port, user="tests", dbname="postgres", autocommit=True) as link:
                yield Postgres(link)
        finally:
            command("pg_ctl", "stop", "--mode=immediate")


@contextmanager
def spark_cluster(folder):
    """Two executor processes on loopback."""
    if find_spec("pyspark") is None or not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        absent("pyspark or Java is not installed")
    from pyspark.sql import SparkSession

    # The compiler's quick tier alone: these JVMs do not live long enough to repay the other.
    java = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.driver.extraJavaOptions": java,
        "spark.executor.extraJavaOptions": java,
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": "2",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.session.timeZone": SESSION_ZONE,
        "spark.sql.warehouse.dir": str(folder),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = SparkSession.builder.config(map=settings).getOrCreate()
    try:
        yield Spark(session)
    finally:
        session.stop()


def same(found, expected):
    if isinstance(expected, datetime) and isinstance(found, str):
        # SQLite's times are text, to the millisecond.
        found = datetime.fromisoformat(found).replace(tzinfo=expected.tzinfo and UTC)
        return abs(found - expected).total_seconds() < 1e-3
    if isinstance(expected, datetime) and expected.tzinfo and found is not None:
        return found.timestamp() == expected.timestamp()
    if isinstance(expected, float) and isinstance(found, float):
        return math.isclose(found, expected, rel_tol=1e-9, abs_tol=1e-300)
    return type(found) is type(expected) and found == expected


def differences(found, expected, rounding=0.0):
    """The cells in which a list of records departs from a frame. `rounding` excuses a near-zero that cancelled."""
    assert [list(row) for row in found] == [expected.columns] * expected.height
    return [
        (name, position, row[name], value)
        for position, (row, wanted) in enumerate(zip(found, expected.to_dicts(), strict=True))
        for name, value in wanted.items()
        if not same(row[name], value)
        and not (isinstance(row[name], float) and isinstance(value, float) and abs(row[name] - value) < rounding)
    ]


def assert_agrees(engine, program, frame, rounding=0.0):
    wrong = differences(engine.features(program, frame), FrameTransform(program)(frame), rounding)
    assert not wrong, (
        f"{len(wrong)} cells (feature, row, found, Polars): {list({w[0]: w for w in wrong}.values())[:12]}"
    )
