"""Every step and job through every interface, on tables of several shapes, to find what is slow or grows too fast.

python benchmarks/corners/sweep.py                          everything: about an hour
python benchmarks/corners/sweep.py Spline Bin --shape wide --shape wider
"""

import argparse
import contextlib
import io
import json
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

from claims import TARGET, Shape, claims
from features import STEPS
from jobs import JOBS

import featsmith as fs
from featsmith import cli

SHAPES = {
    "small": Shape(1_000, 3, 20),
    "large": Shape(50_000, 3, 1_000),
    "longer": Shape(500_000, 3, 1_000),
    "broader": Shape(50_000, 30, 1_000),
    "finer": Shape(50_000, 3, 10_000),
    "wide": Shape(1_000, 24, 20),
    "wider": Shape(1_000, 240, 20),
}
# Pairs of which the second has ten times the rows, the columns or the levels.
GROWTHS = [("large", "longer"), ("large", "broader"), ("large", "finer"), ("wide", "wider")]
RECORDS = 20


def best(work, budget=0.2):
    """The least time of up to five calls, in ms."""
    times = []
    # A first call pays for fresh memory.
    while not times or (len(times) < 5 and sum(times) < budget) or (len(times) < 2 and times[0] < 10 * budget):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def command(*arguments):
    """The command line within this process, which leaves out its start-up."""
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as said:
        try:
            cli.main(list(map(str, arguments)))
        except SystemExit as end:
            if end.code:
                raise RuntimeError(said.getvalue()) from None


def measure_step(kinds, step, shape, folder):
    training, new = claims(kinds, shape), claims(kinds, shape, seed=1).drop(TARGET)
    recipe, file, data = fs.Recipe([step]), folder / "recipe.json", folder / "new.csv"
    fit = recipe.prepare if step.changes_rows else recipe.fit_transform
    in_pandas, new_in_pandas, records = training.to_pandas(), new.to_pandas(), new.head(RECORDS).to_dicts()
    new.write_csv(data)
    return {
        "fit, pandas": best(lambda: fit(in_pandas, TARGET)),
        # Steps that change the rows need them in memory.
        "fit, lazy": best(lambda: fit(training.lazy(), TARGET).collect()) if not step.changes_rows else float("nan"),
        "fit, Polars": best(lambda: fit(training, TARGET)),
        "new rows, Polars": best(lambda: recipe.transform(new)),
        "new rows, pandas": best(lambda: recipe.transform(new_in_pandas)),
        "one row, pandas": best(partial(recipe.transform, new_in_pandas.head(1))),
        "save": best(lambda: recipe.save(file)),
        "load, first record": best(lambda: fs.load(file).transform_one(records[0])),
        "record": min(best(lambda: list(map(recipe.transform_one, records))) for _ in range(2)) / RECORDS,
        "featsmith apply": best(lambda: command("apply", file, data, "-o", folder / "features.parquet")),
        "featsmith show": best(lambda: command("show", file)),
    }


def warm_up():
    """The first call of a step may import or compile."""
    with tempfile.TemporaryDirectory() as folder:
        for kinds, step in STEPS.values():
            fs.Recipe([step]).prepare(claims(kinds, SHAPES["small"]).to_pandas(), TARGET)
        measure_step(*STEPS["Impute"], SHAPES["small"], Path(folder))


def measure_job(job, shape, folder):
    return {name: best(work) for name, work in job(shape, folder)}


def shown(ms):
    return f"{ms:,.{3 if ms < 1 else 1 if ms < 10 else 0}f}"


def report_growth(times, above=20, at_least_ms=100):
    print(f"\nWhat takes over {above} times as long, and {at_least_ms} ms or more, at ten times the size:")
    for name, by_shape in times.items():
        for less, more in (pair for pair in GROWTHS if by_shape.keys() >= set(pair)):
            for interface, ms in by_shape[more].items():
                if ms >= max(at_least_ms, above * by_shape[less][interface]):
                    print(f"{name}, {interface}: {by_shape[less][interface]:,.0f} ms {less}, {ms:,.0f} ms {more}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help=f"steps, whole names of cases, 'steps', or any of {', '.join(JOBS)}")
    parser.add_argument("--shape", choices=SHAPES, action="append")
    parser.add_argument("--out", type=Path, help="a JSON file for the times")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    warm_up()
    wanted = set(options.names or ["steps", *JOBS])
    cases = {name: partial(measure_step, *STEPS[name]) for name in STEPS if wanted & {name, name.split()[0], "steps"}}
    cases |= {name: partial(measure_job, JOBS[name]) for name in JOBS if name in wanted}
    times = {name: {} for name in cases}
    with tempfile.TemporaryDirectory() as folder:
        for shape in options.shape or SHAPES:
            print(f"\n{shape}: {SHAPES[shape]}, in ms")
            heading = None
            for name, measure in cases.items():
                found = times[name][shape] = measure(SHAPES[shape], Path(folder))
                if heading != (heading := list(found)):
                    print(f"| | {' | '.join(heading)} |")
                print(f"| {name} | {' | '.join(map(shown, found.values()))} |", flush=True)
                if options.out:
                    options.out.write_text(json.dumps(times))
    report_growth(times)


if __name__ == "__main__":
    main()
