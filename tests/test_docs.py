"""The manual's code runs, and what it generates from the source is current."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import types
from importlib import import_module
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path

import pytest

import featsmith as fs
from tests.backends import engines

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def python_blocks(page):
    """Each is padded to its place in the page, so that a traceback names the page's line."""
    text = page.read_text("utf-8")
    blocks = re.finditer(r"^```python\n(.*?)^```", text, re.S | re.M)
    return ["\n" * text.count("\n", 0, block.start(1)) + block[1] for block in blocks]


@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: page.name)
def test_a_pages_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # A real module, because dataclasses look their own up.
    module = types.ModuleType("manual")
    monkeypatch.setitem(sys.modules, "manual", module)
    blocks = python_blocks(page)
    for block in takewhile(lambda block: "pyspark" not in block, blocks):
        exec(compile(block, page, "exec"), vars(module))
    if any("pyspark" in block for block in blocks):
        if find_spec("pyspark") is None or not (shutil.which("java") or "JAVA_HOME" in os.environ):
            engines.absent("the rest of the page needs pyspark and Java")
        # From the start in another process, as the page would stop the session that other tests share.
        (tmp_path / "again").mkdir()
        environment = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
        subprocess.run([sys.executable, "-c", "\n".join(blocks)], cwd="again", env=environment, check=True)


def test_the_generated_parts_are_current():
    with_parts = runpy.run_path(ROOT / "docs/generate.py")["with_parts"]
    stale = [page.name for page in PAGES if with_parts(text := page.read_text("utf-8")) != text]
    assert not stale, "Run: python docs/generate.py"


@pytest.mark.parametrize(
    ("library", "package", "modules"),
    [
        ("scikit-learn", "sklearn", "pipeline compose impute preprocessing decomposition feature_extraction.text "
         "feature_selection model_selection inspection"),
        ("feature-engine", "feature_engine", "imputation outliers transformation scaling discretisation encoding "
         "datetime creation selection"),
        ("imbalanced-learn", "imblearn", "pipeline under_sampling over_sampling"),
    ],
)  # fmt: skip
def test_the_table_of_names_has_real_ones_on_both_sides(library, package, modules):
    known = {name for module in modules.split() for name in dir(import_module(f"{package}.{module}"))}
    section = (ROOT / "docs/other-libraries.md").read_text("utf-8").partition(f"## {library}\n")[2].partition("##")[0]
    quoted = re.findall(r"`([^`]+)`", section)
    assert {name for name in quoted if not name.startswith("fs.")} <= known
    assert all(eval(code, {"fs": fs}) is not None for code in quoted if code.startswith("fs."))
