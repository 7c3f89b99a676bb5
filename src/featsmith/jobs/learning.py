"""The jobs that learn from a file: fit, compare, profile and the demo."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from featsmith.demo import network_log
from featsmith.errors import FeatsmithError
from featsmith.jobs.inputs import with_recipe_loaded
from featsmith.jobs.outputs import check_destinations, together, write_rows
from featsmith.jobs.setting import setting
from featsmith.progress import announce
from featsmith.table.typist import ReadOptions
from featsmith.table.write import write

if TYPE_CHECKING:
    from featsmith.evaluate.comparison import Comparison
    from featsmith.report.profiling import Profile
    from featsmith.study import Study

RECIPE, REPORT, TRAIN = FIT_FILES = ("recipe.json", "report.html", "train.parquet")
LOG, NEW_LOG = DEMO_FILES = ("network_log.csv", "new_connections.csv")

# Features take several times the room of the table that they come from.
STREAMED_FROM_BYTES = 200 * 2**20


def fit(
    data: Path, target: str, out: Path, reading: ReadOptions, *, recipe: Path | None = None, **options: Any
) -> Study:
    """Run `discover` with these options, and write FIT_FILES in `out`: all of them or none."""
    with together(out, FIT_FILES, [data, recipe, reading.get("like")]) as staging:
        return _fit_into(staging, data, target, reading, recipe, **options)


def demo(out: Path, **options: Any) -> Study:
    """As `fit` on a simulated log, which is written in `out` too, with some new rows to apply the recipe to."""
    with together(out, DEMO_FILES + FIT_FILES) as staging:
        write(network_log(), staging / LOG)
        write(network_log(500, random_state=1).drop("attack"), staging / NEW_LOG)
        return _fit_into(staging, staging / LOG, "attack", {}, None, time="timestamp", **options)


def compare(data: Path, target: str, recipes: Sequence[Path], reading: ReadOptions, **options: Any) -> Comparison:
    """Cross-validate the steps of these recipe files, each under the shortest name that tells it from the others."""
    table, unfitted, options = setting(data, target, recipes, reading, options)
    from featsmith.evaluate.comparison import BASELINE, compare

    names = [path.stem for path in recipes]
    if len({*names, BASELINE}) <= len(names):
        names = [str(path) for path in recipes]
    return compare(dict(zip(names, unfitted, strict=True)), table, target, **options)


def profile(data: Path, target: str | None, out: Path | None, reading: ReadOptions, **options: Any) -> Profile:
    """Profile a file, and write the page to `out` if that is given."""
    if out is not None:
        check_destinations([out], [data])
        if out.suffix.lower() not in (".html", ".htm"):
            raise FeatsmithError(f"The profile is a web page, so end the name {out} with .html. For data, pass --json.")
    announce(f"Reading {data.name}")
    from featsmith.report.profiling import profile

    found = profile(data, target, **options, **with_recipe_loaded(reading))
    if out is not None:
        found.save(out)
    return found


def _fit_into(
    folder: Path, data: Path, target: str, reading: ReadOptions, recipe: Path | None, **options: Any
) -> Study:
    table, given, options = setting(data, target, [recipe] if recipe else [], reading, options, STREAMED_FROM_BYTES)
    from featsmith.study import discover

    study = discover(table, target, recipe=given[0] if given else None, **options)
    study.recipe.save(folder / RECIPE)
    announce(f"Writing {REPORT}")
    study.report(folder / REPORT)
    write_rows(study.training_features(), folder / TRAIN, study.evidence.rows)
    return study
