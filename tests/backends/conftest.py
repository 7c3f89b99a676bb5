import pytest

from tests.backends import engines


@pytest.fixture(scope="session")
def postgres():
    with engines.postgres_server() as server:
        yield server


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    with engines.spark_cluster(tmp_path_factory.mktemp("warehouse")) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def duckdb():
    return engines.DuckDb()


@pytest.fixture(scope="session")
def sqlite():
    return engines.Sqlite()


@pytest.fixture(scope="session")
def record():
    return engines.Record()


@pytest.fixture(params=["record", "duckdb", "sqlite", "postgres", "spark"])
def engine(request):
    """Each back end but Polars, which they are compared with."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["duckdb", "sqlite", "postgres", "spark"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def quick_database(request):
    return request.getfixturevalue(request.param)
