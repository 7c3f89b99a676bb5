"""AutoFeatures: the search as a scikit-learn transformer."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl

from featsmith.backends.sql.support import check_dialect
from featsmith.errors import FeatsmithError
from featsmith.evaluate.candidate import bounded
from featsmith.fitted.file import Task
from featsmith.learn.context import FitContext
from featsmith.learn.estimators import steadily
from featsmith.learn.metrics import choose_metric
from featsmith.learn.models import check_model, gives_probabilities, task_for
from featsmith.learn.training import TrainingTable, training_table
from featsmith.learn.transformer import Transformer
from featsmith.recipe import Recipe
from featsmith.search.budget import Budget
from featsmith.search.findings import Findings
from featsmith.search.judge import Judge
from featsmith.search.loop import search
from featsmith.steps import checks
from featsmith.table.schema import Field, Kind

MOST_ROWS = 30_000
# A wide table, many classes or a short time limit make the sample smaller, down to this.
_FEWEST_ROWS = 2_000
_MOST_CELLS = 3_000_000
_CELLS_A_SECOND = 60_000


class AutoFeatures(Transformer):
    """Search for features that lower a model's cross-validated loss. The output is all numeric.

    `model` is "trees", "linear" or an estimator, and `metric` any of scikit-learn's. `group` and `time` name columns
    that every split respects. `time_limit` is in seconds, `max_features` caps the output's columns, and `portable`
    names a SQL dialect that the recipe must run in. The search reads a sample of at most 30,000 rows; the steps that
    it finds are then fitted on all of them.

    After `fit`, `recipe_` is an ordinary Recipe, and `findings_` lists what was kept and what was rejected.

    >>> table = pl.DataFrame(np.random.default_rng(0).normal(size=(2000, 3)), schema=["a", "b", "c"])
    >>> auto = fs.AutoFeatures(model="linear").fit(table, (table["a"] * table["b"] > 0).alias("label"))
    >>> auto.findings_.kept[0].description
    'a * b'
    """

    def __init__(
        self,
        model: Any = "trees",
        *,
        task: Task | None = None,
        group: str | None = None,
        time: str | None = None,
        kinds: Mapping[str, Kind | Field] | None = None,
        metric: str | Callable[..., float] | None = None,
        time_limit: float | None = None,
        max_features: int | None = None,
        portable: str | None = None,
        random_state: int = 0,
    ) -> None:
        self.model = model
        self.task = task
        self.group = group
        self.time = time
        self.kinds = kinds
        self.metric = metric
        self.time_limit = time_limit
        self.max_features = max_features
        self.portable = portable
        self.random_state = random_state

    def search(self, table: TrainingTable) -> Findings:
        """Search on rows that are already typed, and leave the final fit to the caller."""
        if table.target is None:
            raise FeatsmithError("AutoFeatures requires y to be passed, but the target y is None. Call fit(X, y).")
        check_model(self.model, table.target)
        if self.portable is not None:
            check_dialect(self.portable)
        if self.max_features is not None:
            checks.whole("max_features", self.max_features)
        if self.time_limit is not None:
            checks.number("time_limit", self.time_limit, 0)
        budget = Budget(
            columns=self.max_features or max(300, 3 * len(table.inputs)),
            portable=self.portable,
            seconds=math.inf if self.time_limit is None else self.time_limit,
        )
        sample = bounded(table, self._sample_size(table), self.random_state)
        # The final fit costs about a confirmation for each sample's worth of rows.
        budget.reserve = 1 + 0.3 * table.rows.count() / sample.rows.count()
        metric = choose_metric(self.metric, table.target, gives_probabilities(self.model))
        # A user's estimator may not be safe to fit in two threads at once.
        threads = pl.thread_pool_size() if isinstance(self.model, str) else 1
        with steadily(), np.errstate(all="ignore"), ThreadPoolExecutor(threads) as pool:
            return search(sample, Judge(sample, self.model, metric, self.random_state, pool.map), budget)

    def _sample_size(self, table: TrainingTable) -> int:
        assert table.target is not None
        cells = _MOST_CELLS if self.time_limit is None else min(_MOST_CELLS, self.time_limit * _CELLS_A_SECOND)
        models = len(table.target.classes) if table.target.task == "multiclass" else 1
        return int(np.clip(cells / (len(table.inputs) + 10) / models**0.5, _FEWEST_ROWS, MOST_ROWS))

    def _run_steps(self, X: Any, y: Any) -> FitContext:
        options = self._stored_options()
        table = training_table(X, y, **{name: options[name] for name in ("task", "group", "time", "kinds")})
        self.findings_ = self.search(table)
        self.recipe_ = Recipe(self.findings_.steps, **options)
        context = self.recipe_.run_on(table)
        self.recipe_.steps_ = context.steps
        return context

    def _adopt(self, fitted: Any, named: bool) -> None:
        super()._adopt(fitted, named)
        self.recipe_._adopt(fitted, named)

    def _stored_options(self) -> Mapping[str, Any]:
        options = {name: getattr(self, name) for name in ("group", "time", "kinds", "random_state")}
        return options | {"task": self.task or task_for(self.model, self.metric)}
