"""Four ways to choose features, with their cost; and how choosing before the split fools you.

The table is the Wisconsin diagnostic breast-cancer data (Wolberg, Street and Mangasarian), which scikit-learn ships.
"""

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer

import featsmith as fs

cancer = load_breast_cancer()
table = pl.DataFrame(cancer.data, schema=cancer.feature_names.tolist())

# The baseline has all 30 features.
selectors = {
    "filter": fs.SelectBest(k=10, score="f"),
    "model's threshold": fs.SelectByModel(model="linear", threshold="mean"),
    "RFE": fs.Rfe(model="linear", k=10, step=4),
}
comparison = fs.compare(selectors, table, cancer.target, model="linear", metric="roc_auc", repeats=1)
print(comparison, comparison.stability("RFE"), sep="\n\n")

print("\nOn pure noise, where the truth is an accuracy of 0.5:\n")
random = np.random.default_rng(0)
noise, labels = pl.DataFrame(random.normal(size=(200, 2_000))), random.integers(2, size=200)
best = fs.SelectBest(k=20, score="f")

# The mistake: these columns were chosen with the labels of the rows that will be the test.
chosen_on_all_rows = best.fit_transform(noise, labels).columns
ways = {"before the split": fs.Keep(chosen_on_all_rows), "inside the folds": best}
print(fs.compare(ways, noise, labels, model="linear", metric="accuracy", repeats=1))
