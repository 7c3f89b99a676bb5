"""Writes the stored recipe of format 1 and its expected output: `python -m tests.fitted.stored_recipe`.

Once a format is released, its files must keep loading. From then on, write a new folder rather than this one again.
"""

import json
from pathlib import Path

import polars as pl

import featsmith as fs
from featsmith.table.schema import Field
from tests.steps.cases import awkward_table, labels, new_rows

FOLDER = Path(__file__).with_name("format_1")
ROWS = 24

FORMULAS = {
    "mixed": "-(signed % 2) + floor(lat) * abs(lon) ** 0.5 - sqrt(count) / exp(min(signed, 1)) + max(log(lat), 3)",
    "angles": "asin(sin(signed) * cos(lat))",
    "tests": "(count < 2 or count >= 5 or lat > 41) and not (lon <= -74.5 or count == 3) and city != 'Oslo'",
    "chosen": "where(member, amount, signed)",
}
STEPS = [
    fs.Keep(["amount", "count", "signed", "lat", "lon", "member", "city", "size", "when", "ip", "note"]),
    fs.Derive(FORMULAS),
    fs.FlagMissing("amount"),
    fs.KnnImpute(["amount", "lat"], k=2),
    fs.NeighbourTarget(["lat", "lon"], k=3),
    fs.Pca(["lat", "lon"], components=1),
    fs.DateParts("when", parts=["hour", "week", "elapsed_days"]),
    fs.IpParts("ip"),
    fs.TextStats("note"),
    fs.BagOfWords("note", max_words=3, weighting="tfidf"),
    fs.EmbedText("city", components=2),
    fs.Bin("signed", bins=3, keep=True),
    fs.Quantile("signed", output="normal", quantiles=5),
    fs.Power("amount"),
    fs.Outliers("count"),
    fs.TargetEncode("city"),
    fs.OneHot("size"),
    fs.Scale("count"),
]
# It computes training values only, which no file holds.
NEVER_STORED = {"neighbour_means_in_fold"}


def write():
    kinds = {"when": Field("when", "time", timezone="Europe/Oslo")}
    FOLDER.mkdir(exist_ok=True)
    fs.Recipe(STEPS, kinds=kinds).fit(awkward_table().head(ROWS), labels().head(ROWS)).save(FOLDER / "recipe.json")
    rows = new_rows().with_columns(pl.col("when").cast(pl.String), pl.col("amount").replace(float("inf"), None))
    fitted = fs.load(FOLDER / "recipe.json")
    records = rows[[field.name for field in fitted.inputs]].fill_nan(None).to_dicts()
    pairs = zip(records, fitted.transform(records), strict=True)
    lines = (json.dumps({"record": record, "features": features}) + "\n" for record, features in pairs)
    (FOLDER / "expected.jsonl").write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    write()
