from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest

import featsmith as fs
from featsmith.cli import main


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    def refused(self, *phrases):
        """Whether this is one paragraph of error that has all the phrases, and nothing else."""
        assert (self.code, self.out) == (1, ""), self
        assert self.err.startswith("Error: ") and self.err.count("\n") == 1, self.err
        return all(phrase in self.err for phrase in phrases)


@pytest.fixture
def run(capsys):
    """Runs a command line, given as words that are split at spaces and then any that are not."""

    def run(words, *more):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([*words.split(), *more])
        return Outcome(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def shops():
    random = np.random.default_rng(0)
    shop, price = random.integers(12, size=300), random.lognormal(3, 0.5, 300).round(2)
    return pl.DataFrame(
        {
            "id": [f"{n:05}" for n in random.permutation(300)],
            "shop": [f"shop {n}" for n in shop],
            "price": price,
            "sold": (random.random(300) < 0.1 + 0.07 * shop).astype(int),
        }
    )


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, shops):
    """The current folder, with shops.csv, other rows in new.csv, and mine.json, which encodes the target."""
    monkeypatch.chdir(tmp_path)
    shops.write_csv("shops.csv")
    shops.head(20).drop("sold").write_csv("new.csv")
    recipe = fs.Recipe([fs.TargetEncode("shop"), fs.Log("price"), fs.Scale()])
    recipe.fit(shops.drop("id"), "sold").save("mine.json")
    return tmp_path


@pytest.fixture
def snapshot(folder):
    return lambda: {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def streaming(monkeypatch):
    """Every file counts as a large one."""
    for job in ("applying", "learning"):
        monkeypatch.setattr(f"featsmith.jobs.{job}.STREAMED_FROM_BYTES", 0)
