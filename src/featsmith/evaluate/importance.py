"""Which features and source columns a model relies on, on rows that it never saw."""

from dataclasses import replace
from typing import Any, Unpack

from featsmith.evaluate.experiment import Experiment, Options
from featsmith.evaluate.intake import noting
from featsmith.evaluate.permutation import Effort, Importances, importances


def importance(recipe: Any, X: Any, y: Any, **options: Unpack[Options]) -> Importances:
    """Fit `recipe` and the model, then shuffle each feature, and each source column, among held-out rows.

    Correlated columns are shuffled together, so that twins cannot hide each other. The last fold of `cv` is held
    out, since another fold might make other features. The options are `compare`'s.

    >>> table = pl.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), ["x", "noise"])
    >>> table = table.with_columns(twin=-pl.col("x"))
    >>> fs.importance(fs.Scale(), table, table["x"].to_numpy(), model="linear").sources[0].columns
    ('x', 'twin')
    """
    experiment = Experiment({"recipe": recipe}, X, y, **({"repeats": 1} | options))
    candidate = experiment.candidates["recipe"]
    table, (train, test) = experiment.table_for(candidate.recipe), experiment.splits.splits[-1]
    with noting(experiment.notes):
        trained, _ = candidate.train(table.take(train))
        found = importances(trained, table.take(test), experiment.metric, Effort(), experiment.seed)
    return replace(found, notes=experiment.all_notes())
