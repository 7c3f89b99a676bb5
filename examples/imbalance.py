"""Five ways to treat a rare class, on the same folds."""

import polars as pl
from sklearn.datasets import make_classification

import featsmith as fs

X, y = make_classification(3_000, 10, n_informative=5, weights=[0.95], random_state=0)

# The baseline does nothing about the imbalance. Rows are added or dropped on the training side of a fold alone.
remedies = {
    "class weights": fs.Workflow(model="linear", class_weight="balanced"),
    "under-sampling": fs.Workflow(fs.UnderSample(), "linear"),
    "over-sampling": fs.Workflow(fs.OverSample(), "linear"),
    "SMOTE": fs.Workflow(fs.Smote(), "linear"),
}
comparison = fs.compare(remedies, pl.DataFrame(X), y, metric="average_precision", repeats=1)
print(comparison)

print(f"\n{'the rare class':<16}precision  recall  Brier score")
for name in ("baseline", *remedies):
    figures = comparison.performance(name).figures
    rare = figures.classes[1]
    print(f"{name:<16}{rare.precision:>9.2f}{rare.recall:>8.2f}{figures.brier_score:>13.4f}")
