"""AutoFeatures: the search as a scikit-learn transformer."""

import math
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl

from featsmith.backends.sql.support import check_dialect
from featsmith.fitted.file import Task
from featsmith.learn.context import FitContext
from featsmith.learn.estimators import steadily
from featsmith.learn.metrics import choose_metric
from featsmith.learn.models import check_model, gives_probabilities
from featsmith.learn.splits import target_of
from featsmith.learn.training import TrainingTable, training_table
from featsmith.learn.transformer import Transformer
from featsmith.recipe import Recipe
from featsmith.search.budget import Budget
from featsmith.search.findings import Findings
from featsmith.search.judge import Judge
from featsmith.search.loop import Search
from featsmith.table.schema import Field, Kind

MOST_ROWS = 30_000


class AutoFeatures(Transformer):
    """Search for features that lower a model's cross-validated loss. The output is all numeric."""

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
        assert table.target is not None
        check_model(self.model, table.target)
        budget = Budget(
            self.max_features or max(300, 3 * len(table.inputs)),
            None if self.portable is None else check_dialect(self.portable),
            self.time_limit or math.inf,
        )
        rows = np.flatnonzero(~np.isnan(target_of(table)))
        if len(rows) > MOST_ROWS:
            rows = np.sort(np.random.default_rng(self.random_state).choice(rows, MOST_ROWS, replace=False))
        sample = table.take(rows)
        metric = choose_metric(self.metric, table.target, gives_probabilities(self.model))
        linear = self.model == "linear"
        with steadily(), ThreadPoolExecutor(int(os.environ.get("TH", pl.thread_pool_size()))) as pool:
            judge = Judge(sample, self.model, metric, self.random_state, pool.map, clips=linear)
            return Search(sample, judge, budget, linear, standardise=linear).run()

    def _run_steps(self, X: Any, y: Any) -> FitContext:
        table = training_table(X, y, task=self.task, group=self.group, time=self.time, kinds=self.kinds)
        self.findings_ = self.search(table)
        self.recipe_ = Recipe(self.findings_.steps, **self._stored_options())
        context = self.recipe_.run_on(table)
        self.recipe_.steps_ = context.steps
        return context

    def _adopt(self, fitted: Any, named: bool) -> None:
        super()._adopt(fitted, named)
        self.recipe_._adopt(fitted, named)

    def _stored_options(self) -> Mapping[str, Any]:
        return {name: getattr(self, name) for name in ("group", "time", "task", "kinds", "random_state")}
