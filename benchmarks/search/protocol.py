"""How the gain of a feature engineer is measured: one split, one fixed judge, and the same judge on plain columns.

Nothing here imports featsmith, so the judge is independent of it, and a peer's own environment can run this too.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, KFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

DATE = r"\d{4}-\d{2}-\d{2}|\d{2}/\d{2}/\d{4}|\d{8}T\d{6}"


@dataclass
class Problem:
    name: str
    task: str
    train: pd.DataFrame
    test: pd.DataFrame
    y_train: np.ndarray
    y_test: np.ndarray

    def loss(self, model, features, y):
        if self.task == "regression":
            return float(np.mean((model.predict(features) - y) ** 2) ** 0.5)
        return float(log_loss(y, model.predict_proba(features), labels=model.classes_))

    def strata(self, y):
        return None if self.task == "regression" else y


def problems(folder, names=(), seed=0):
    """The tables that the folder's datasets.json lists, each split into at most 10,000 and 20,000 rows."""
    for entry in json.loads((Path(folder) / "datasets.json").read_text()):
        if entry["name"] in names or (not names and entry.get("yardstick", True)):
            yield _split(entry, Path(folder) / entry["file"], seed)


def _split(entry, path, seed):
    table = pd.read_csv(path, sep=entry.get("separator", ","), skipinitialspace=True, na_values="?", low_memory=False)
    table = table[table[entry["target"]].notna()]
    labels, X = table[entry["target"]], table.drop(columns=[entry["target"], *entry.get("drop", [])])
    y = labels.to_numpy(float) if entry["task"] == "regression" else np.unique(labels, return_inverse=True)[1]
    X = X.assign(**{name: "c" + X[name].astype(str) for name in entry.get("codes", [])})
    X = X.astype(dict.fromkeys(X.select_dtypes("bool"), int) | dict.fromkeys(_strings(X), object))
    rows = min(10_000, int(0.7 * len(X)))
    sizes = {"train_size": rows, "test_size": min(20_000, len(X) - rows)}
    strata = None if entry["task"] == "regression" else y
    train, test, y_train, y_test = train_test_split(X, y, **sizes, stratify=strata, random_state=seed)
    # Memorising must not pay.
    known = pd.util.hash_pandas_object(train, index=False)
    new = ~pd.util.hash_pandas_object(test, index=False).isin(known).to_numpy()
    train, test = train.reset_index(drop=True), test[new].reset_index(drop=True)
    return Problem(entry["name"], entry["task"], train, test, y_train, y_test[new])


def _strings(table):
    return [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]


def plain_columns(problem):
    """Numbers as they are, dates as days, and other strings as categories."""
    train, test = problem.train.copy(), problem.test.copy()
    for name in _strings(train):
        values = train[name].dropna().astype(str)
        for side in (train, test):
            if values.str.match(DATE).mean() > 0.99:
                since_1970 = pd.to_datetime(side[name], format="mixed", utc=True) - pd.Timestamp(0, tz="UTC")
                side[name] = since_1970 / pd.Timedelta(days=1)
            else:
                side[name] = pd.Categorical(side[name].where(side[name].isin(values)), sorted(set(values)))
    return train, test


def judge_with_trees(problem, train, test):
    """The test loss of early-stopped LightGBM, as the mean of two seeds."""
    train, test = (side.set_axis([f"c{i}" for i in range(side.shape[1])], axis=1) for side in (train, test))
    learner = lightgbm.LGBMRegressor if problem.task == "regression" else lightgbm.LGBMClassifier
    settings = {"n_estimators": 1500, "learning_rate": 0.07, "max_bin": 127, "reg_lambda": 1.0, "n_jobs": 1}
    sampling = {"colsample_bytree": 0.6, "subsample": 0.8, "subsample_freq": 1}
    losses = []
    for seed in (0, 1):
        X, X_stop, y, y_stop = train_test_split(
            train, problem.y_train, test_size=0.15, stratify=problem.strata(problem.y_train), random_state=seed
        )
        model = learner(**settings, **sampling, random_state=seed, verbose=-1)
        model.fit(X, y, eval_set=[(X_stop, y_stop)], callbacks=[lightgbm.early_stopping(40, verbose=False)])
        losses.append(problem.loss(model, test, problem.y_test))
    return sum(losses) / 2


def judge_with_a_line(problem, train, test):
    """The test loss of cross-validated ridge or logistic regression."""
    strings = _strings(train)
    numbers = train.columns.difference(strings, sort=False).tolist()
    dtypes = {name: object if name in strings else float for name in train}
    filled = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    spread = OneHotEncoder(max_categories=100, handle_unknown="ignore", sparse_output=False)
    design = ColumnTransformer([("numbers", filled, numbers), ("strings", spread, strings)])
    model = RidgeCV(np.logspace(-2, 4, 13))
    if problem.task != "regression":
        grid, learner = {"C": [0.003, 0.03, 0.3, 3]}, LogisticRegression(max_iter=300)
        model = GridSearchCV(learner, grid, cv=KFold(3), scoring=lambda *fold: -problem.loss(*fold))
    model.fit(design.fit_transform(train.astype(dtypes)), problem.y_train)
    return problem.loss(model, design.transform(test.astype(dtypes)), problem.y_test)


JUDGES = {"trees": judge_with_trees, "linear": judge_with_a_line}
