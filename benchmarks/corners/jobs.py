"""Everything that is not a step: files, the search, the verdicts, the pages and the commands."""

import subprocess
import sys
from functools import partial

from claims import KINDS, TARGET, claims
from sklearn.linear_model import LogisticRegression

import featsmith as fs


def by_hand():
    spread = [fs.DateParts(parts=["hour", "weekday"]), fs.IpParts(), fs.TextStats()]
    return fs.Recipe([*spread, fs.Impute(), fs.Log(), fs.TargetEncode(), fs.Scale()])


def process(*arguments):
    """The command line as users start it."""
    subprocess.run([sys.executable, "-m", "featsmith", *map(str, arguments)], check=True, capture_output=True)


def files(shape, folder):
    table = claims(KINDS, shape)
    for suffix in ("csv", "csv.gz", "jsonl", "parquet"):
        path = folder / f"claims.{suffix}"
        yield f"write {suffix}", partial(fs.write, table, path)
        yield f"read {suffix}", partial(fs.read, path)
    path = folder / "european.csv"
    text = table.write_csv(separator=";", decimal_comma=True, datetime_format="%d.%m.%Y %H:%M", line_terminator="\r\n")
    path.write_text("Schäden 2024\r\n\r\n" + text, "cp1252")
    yield "read European csv", partial(fs.read, path)
    path = folder / "spaced.csv"
    path.write_text(table.write_csv(quote_style="non_numeric").replace(',"', ', "'))
    yield "read csv with spaces", partial(fs.read, path)
    yield "scan csv", lambda: fs.scan(folder / "claims.csv").collect()


def judging(shape, folder):
    table = claims(KINDS, shape)
    yield "compare", partial(fs.compare, {"mine": by_hand()}, table, TARGET, model="linear")
    yield "compare, pandas", partial(fs.compare, {"mine": by_hand()}, table.to_pandas(), TARGET, model="linear")
    yield "ablate", partial(fs.ablate, by_hand(), table, TARGET, model="linear")
    yield "importance", partial(fs.importance, by_hand(), table, TARGET, model="linear")
    yield "learning_curve", partial(fs.learning_curve, by_hand(), table, TARGET, model="linear")
    model, new = fs.Workflow(by_hand(), LogisticRegression()), claims(KINDS, shape, seed=1)
    yield "Workflow.fit", partial(model.fit, table, TARGET)
    yield "Workflow.predict", partial(model.predict, new)
    yield "Workflow.predict, one row", partial(model.predict, new.head(1))
    yield "profile", lambda: fs.profile(table, TARGET).save(folder / "profile.html")


def searching(shape, folder):
    table, studies = claims(KINDS, shape), []
    yield "discover, linear", partial(fs.discover, table, TARGET, model="linear")
    yield "discover", lambda: studies.append(fs.discover(table, TARGET))
    yield "report", lambda: studies[-1].report(folder / "report.html")
    yield "explain", lambda: studies[-1].recipe.explain()


def commands(shape, folder):
    data, new, recipe, plain = (folder / name for name in ("claims.csv", "new.csv", "recipe.json", "plain.json"))
    table = claims(KINDS, shape)
    table.write_csv(data)
    claims(KINDS, shape, seed=1).tail(-1).write_csv(new)
    by_hand().fit(table, TARGET).save(recipe)
    steps = [fs.Drop(fs.matches("text|address")), fs.DateParts(), fs.Impute(), fs.Quantile(), fs.TargetEncode()]
    fs.Recipe(steps).fit(table, TARGET).save(plain)
    target, out = ["--target", TARGET], folder / "features.parquet"
    yield "featsmith fit", partial(process, "fit", data, *target, "--out", folder / "found")
    yield "featsmith fit --recipe", partial(process, "fit", data, *target, "--recipe", recipe, "--out", folder / "own")
    yield "featsmith apply", partial(process, "apply", recipe, new, "-o", out)
    yield "featsmith apply, training file", partial(process, "apply", recipe, data, "-o", out)
    yield "featsmith profile", partial(process, "profile", data, *target, "--out", folder / "profile.html")
    yield "featsmith compare", partial(process, "compare", data, *target, recipe, "--model", "linear")
    yield "featsmith show", partial(process, "show", recipe)
    yield "featsmith sql", partial(process, "sql", plain, "--dialect", "postgres", "--table", "claims")


# Each yields names and calls, of which a later one may need what an earlier one left.
JOBS = {"files": files, "judging": judging, "searching": searching, "commands": commands}
