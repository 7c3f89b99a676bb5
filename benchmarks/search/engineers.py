"""The feature engineers that are compared. Each takes a problem and a model's name, and gives both sides' features."""

import contextlib
import io
import tempfile

import pandas as pd
from protocol import plain_columns


def featsmith(problem, model):
    import featsmith as fs

    auto = fs.AutoFeatures(model=model, task=problem.task)
    return auto.fit_transform(problem.train, problem.y_train), auto.transform(problem.test)


def skrub(problem, model):
    from sklearn.ensemble import HistGradientBoostingRegressor
    from sklearn.linear_model import Ridge
    from skrub import tabular_pipeline

    pipeline = tabular_pipeline(HistGradientBoostingRegressor() if model == "trees" else Ridge())[:-1]
    pipeline.set_output(transform="pandas")
    return pipeline.fit_transform(problem.train, problem.y_train), pipeline.transform(problem.test)


def openfe(problem, model):
    """Its ten best features, beside the plain columns."""
    from openfe import OpenFE, transform

    train, test = (side.set_axis([f"c{i}" for i in range(side.shape[1])], axis=1) for side in plain_columns(problem))
    task = "regression" if problem.task == "regression" else "classification"
    # It writes files into the working directory, and prints as it goes.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), contextlib.redirect_stdout(io.StringIO()):
        found = OpenFE().fit(train, pd.DataFrame({"y": problem.y_train}), task=task, n_jobs=2, verbose=False)
        return transform(train, test, found[:10], n_jobs=2)


def tabprep(problem, model):
    """AutoGluon's arithmetic, crosses and target encoding, unselected, beside the plain columns."""
    from autogluon.features import generators

    train, test = plain_columns(problem)
    y, task = pd.Series(problem.y_train), {"target_type": problem.task, "verbosity": 0}

    def extended(sides, generator):
        made = generator.fit_transform(sides[0], y), generator.transform(sides[1])
        return [
            side.join(new.drop(columns=side.columns, errors="ignore")) for side, new in zip(sides, made, strict=True)
        ]

    sides = extended((train, test), generators.ArithmeticFeatureGenerator(**task))
    if len(categories := train.select_dtypes("category").columns) == 0:
        return sides
    keys = extended((train[categories], test[categories]), generators.CategoricalInteractionFeatureGenerator(**task))
    encoded = extended(keys, generators.OOFTargetEncodingFeatureGenerator(**task))
    return [side.join(new.select_dtypes("number")) for side, new in zip(sides, encoded, strict=True)]


ENGINEERS = {engineer.__name__: engineer for engineer in (featsmith, skrub, openfe, tabprep)}
