"""Each example runs, and shows what the manual says of it."""

import runpy
from pathlib import Path

import pytest

import featsmith as fs

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def example(tmp_path, monkeypatch):
    """Runs a script, and returns its names and, for each comparison that it made, the rows by recipe."""
    comparisons, compare = [], fs.compare

    def noted(*arguments, **options):
        result = compare(*arguments, **options)
        comparisons.append({row["recipe"]: row for row in result.records()})
        return result

    def run(name, *arguments):
        comparisons.clear()
        monkeypatch.setattr("sys.argv", [name, *arguments])
        return runpy.run_path(EXAMPLES / f"{name}.py"), list(comparisons)

    monkeypatch.setattr(fs, "compare", noted)
    monkeypatch.chdir(tmp_path)
    return run


def test_network_intrusion(example, capsys):
    _, (rows,) = example("network_intrusion")
    assert rows["by hand"]["features"] == 12 and rows["by hand"]["gain"] > 0
    assert "The recipe helped" in capsys.readouterr().out


def test_flight_delays(example, capsys):
    names, (linear, trees) = example("flight_delays")
    assert (linear["rush"]["verdict"], trees["rush"]["verdict"]) == ("better", "no clear difference")
    assert "[(1, 16.0, 1400.0, 1), (2, 19.0, 700.0, 0)]" in capsys.readouterr().out
    names["simulated_flights"](500).write_csv("flights.csv")
    assert example("flight_delays", "flights.csv")[0]["flights"].height == 500


def test_interactions(example):
    _, (xor, taxis) = example("interactions")
    assert xor["baseline"]["validation"] < 0.6 and xor["product"]["validation"] > 0.95
    assert taxis["place by hour"]["verdict"] == "better"


def test_housing(example):
    names, (rows,) = example("housing")
    assert [row["verdict"] for row in rows.values()] == [None, "better", "worse", "better"]
    names["simulated_districts"](500).write_csv("districts.csv")
    assert example("housing", "districts.csv")[0]["districts"].height == 500


def test_selection(example):
    _, (cancer, noise) = example("selection")
    assert {row["verdict"] for row in cancer.values()} == {None, "no clear difference"}
    assert noise["before the split"]["validation"] > 0.7
    assert noise["inside the folds"]["validation"] == pytest.approx(0.5, abs=0.1)


def test_imbalance(example):
    names, (rows,) = example("imbalance")
    rare = {name: names["comparison"].performance(name).figures.classes[1] for name in rows}
    plain = rare.pop("baseline")
    assert all(found.recall > plain.recall and found.precision < plain.precision for found in rare.values())
    assert all(rows[name]["gain"] < 0 for name in rare)
