"""Penalised backfitting of many additive models at once.

Every block of coefficients has a Gaussian prior whose variance is learnt too (MacKay's evidence updates), so a
useless term fades and nothing needs tuning. Each lane sees only its own rows' labels, those variances included.
"""

from collections.abc import Sequence
from functools import cache
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from featsmith.backends.statistics import Floats
from featsmith.steps.scorecard import passes
from featsmith.steps.scorecard.passes import Cells, Lanes

Link = Literal["identity", "log", "logit"]

_SWEEPS = 10
# The variance of a positive target is taken to grow with this power of its mean: between counts and prices.
_VARIANCE_POWER = 1.2
_STEPS_A_KNOT = 6


class State:
    """Per row and lane: the score so far, and the log-likelihood's slope and curvature there."""

    def __init__(self, outcome: Lanes, seen: Lanes, offset: Lanes, link: Link) -> None:
        self._outcome, self._seen, self._offset, self._link = outcome, seen, offset, link
        self._precision = np.ones(len(offset), np.float32)
        self.score = np.zeros_like(outcome)
        # How far the score may move before its slope and curvature are no longer to be trusted.
        self.reach = 1e6 if link == "identity" else 1.0
        self._linearise()

    def moved(self, change: NDArray[np.floating]) -> None:
        self._drift += float(np.abs(change).max())
        if self._drift > 2 * self.reach:
            self._linearise()

    def refresh(self, freedom: Floats) -> None:
        """Also estimate a number's noise again, allowing for the parameters spent on it."""
        self._linearise()
        if self._link != "logit":
            misfit = np.einsum("rl,rl->l", self.gradient, self.gradient / np.maximum(self.weight, 1e-12))
            rows = np.maximum(np.einsum("rl->l", self._seen), 1)
            noise = misfit / self._precision / np.maximum(rows - freedom, 0.5 * rows)
            rescale = (1 / np.maximum(noise, 1e-5) / self._precision).astype(np.float32)
            self._precision *= rescale
            self.gradient *= rescale
            self.weight *= rescale

    def _linearise(self) -> None:
        self._drift, trust = 0.0, self._seen * self._precision
        if self._link == "logit":
            expected = 1 / (1 + np.exp(-np.clip(self.score + self._offset, -15, 15)))
            self.gradient = (self._outcome - expected) * trust
            self.weight = np.maximum(expected * (1 - expected), 1e-3) * trust
        elif self._link == "log":
            expected = np.exp(np.clip(self.score, -12, 12))
            self.weight = expected ** np.float32(2 - _VARIANCE_POWER) * trust
            self.gradient = (self._outcome / expected - 1) * self.weight
        else:
            self.gradient, self.weight = (self._outcome - self.score) * trust, trust


class Block(Protocol):
    # Per lane, the effective number of parameters.
    freedom: Floats

    def start(self, lanes: int) -> None: ...

    def improve(self, state: State, rate: float, adapt: bool) -> None: ...


def _next_variance(variance: Floats, squares: Floats, freedom: Floats) -> Floats:
    # Half a degree of freedom stays with the old value, which steadies blocks with few coefficients.
    estimate: Floats = np.clip((squares + 0.5 * variance) / (freedom + 0.5), 1e-7, 25.0)
    return estimate


class Table:
    """A coefficient per cell, times the row's `factor`."""

    def __init__(self, cell: Cells, factor: Lanes, size: int, variance: float) -> None:
        self._cell, self._factor, self._size, self._first = cell, factor, size, variance

    def start(self, lanes: int) -> None:
        self.values = np.zeros((self._size, lanes), np.float32)
        self.freedom, self._variance = np.zeros(lanes), np.full(lanes, self._first)

    def improve(self, state: State, rate: float, adapt: bool) -> None:
        slope, curvature = passes.table_sums(self._cell, self._factor, state.gradient, state.weight, self._size)
        penalty = (1 / self._variance).astype(np.float32)
        stiffness = curvature + penalty
        change = np.clip((slope - penalty * self.values) / stiffness * np.float32(rate), -state.reach, state.reach)
        passes.table_move(self._cell, self._factor, change, state.score, state.gradient, state.weight)
        state.moved(change)
        self.values += change
        self.freedom = np.einsum("cl->l", curvature / stiffness).astype(float)
        if adapt:
            self._variance = _next_variance(
                self._variance, np.einsum("cl,cl->l", self.values, self.values), self.freedom
            )

    def at_rows(self, values: Floats) -> Floats:
        return values[self._cell] * self._factor[:, None]


class Curve:
    """A coefficient per knot, joined by straight lines, times the row's `factor`. `place` is in knots.

    Rows are rounded to a fine grid of places, so that a pass over them costs no more than a table's.
    """

    def __init__(self, place: Floats, factor: Lanes, size: int, variance: float) -> None:
        self._cell, self._factor, self._first = np.rint(place * _STEPS_A_KNOT).astype(np.int32), factor, variance
        self._basis, self._precision = _curve_matrices(size)

    def start(self, lanes: int) -> None:
        self.values = np.zeros((len(self._precision), lanes))
        self.freedom, self._variance = np.zeros(lanes), np.full(lanes, self._first)

    def improve(self, state: State, rate: float, adapt: bool) -> None:
        basis = self._basis
        slope, curvature = passes.table_sums(self._cell, self._factor, state.gradient, state.weight, len(basis))
        penalty = self._precision / self._variance[:, None, None]
        covariance = np.linalg.inv((basis.T * curvature.T[:, None, :]) @ basis + penalty)
        change = np.einsum("ljk,kl->jl", covariance, basis.T @ slope - self._precision @ self.values / self._variance)
        self.freedom = len(change) - np.einsum("ljk,ljk->l", covariance, penalty)
        change *= rate / np.maximum(rate * np.abs(change).max(axis=0) / state.reach, 1)
        moves = (basis @ change).astype(np.float32)
        passes.table_move(self._cell, self._factor, moves, state.score, state.gradient, state.weight)
        state.moved(change)
        self.values += change
        if adapt:
            squares = np.einsum("jl,jl->l", self.values, self._precision @ self.values)
            self._variance = _next_variance(self._variance, squares, self.freedom)

    def at_rows(self, values: Floats) -> Floats:
        return (self._basis @ values)[self._cell] * self._factor[:, None]


@cache
def _curve_matrices(size: int) -> tuple[Floats, Floats]:
    """Each grid place's weights on the knots, and the prior's precision: mostly smooth, with room for corners."""
    knots = np.arange(size)
    basis = np.maximum(
        0, 1 - np.abs(np.subtract.outer(np.arange(knots[-1] * _STEPS_A_KNOT + 1) / _STEPS_A_KNOT, knots))
    )
    apart = np.abs(np.subtract.outer(knots, knots)) / knots[-1]
    return basis, np.linalg.inv(np.exp(-((apart / 0.4) ** 2)) + 0.15 * np.exp(-apart / 0.2))


class Straight:
    """An intercept and a slope per column, solved together: one at a time, related columns would barely converge."""

    def __init__(self, columns: Floats) -> None:
        self._design = np.column_stack([np.ones(len(columns)), columns]).astype(np.float32)
        self._gram = self._design.T.astype(float) @ self._design / len(columns)

    def start(self, lanes: int) -> None:
        self.values = np.zeros((len(self._gram), lanes))
        self.freedom = np.zeros(lanes)
        self._variances = np.full(self.values.shape, 1 / len(self._gram))
        self._variances[0] = 1e4

    def improve(self, state: State, rate: float, adapt: bool) -> None:
        # The curvature is taken as even over the rows, which gives a direction; an exact line search sets its length.
        stiffness, diagonal = self._gram * state.weight.sum(axis=0)[:, None, None], np.arange(len(self._gram))
        stiffness[:, diagonal, diagonal] += 1 / self._variances.T
        covariance = np.linalg.inv(stiffness)
        for _ in range(2):
            slope = self._design.T @ state.gradient - self.values / self._variances
            change = np.einsum("ljk,kl->jl", covariance, slope)
            step = self._design @ change.astype(np.float32)
            pushed = step * state.weight
            curvature = np.einsum("rl,rl->l", step, pushed) + (change**2 / self._variances).sum(axis=0)
            length = np.maximum((slope * change).sum(axis=0), 0) / np.maximum(curvature, 1e-30)
            length /= np.maximum(length * np.abs(step.T, order="C").max(axis=1) / state.reach, 1)
            state.score += step * length.astype(np.float32)
            state.gradient -= pushed * length.astype(np.float32)
            self.values += change * length
            state.moved(np.array(state.reach))
        freedoms = 1 - covariance[:, diagonal, diagonal].T / self._variances
        self.freedom = freedoms.sum(axis=0)
        if adapt and len(diagonal) > 1:
            # Each slope's variance leans on the common one: a few strong columns stand out, many weak ones share.
            common = ((self.values[1:] ** 2).sum(axis=0) + 1e-6) / (freedoms[1:].sum(axis=0) + 0.5)
            self._variances[1:] = (self.values[1:] ** 2 + 2 * common) / (freedoms[1:] + 2)


def solve(
    blocks: Sequence[Block], outcome: Floats, seen: NDArray[np.bool_], link: Link
) -> tuple[Floats, Floats, Floats]:
    """Fit the blocks in place. `outcome` and `seen` have a row per row and a column per lane.

    Returns each lane's offset and unit, and the scores on the link's scale: offset + unit × the sum of the blocks.
    """
    outcome = np.where(seen, outcome, 0.0)
    rows = np.maximum(seen.sum(axis=0), 1)
    mean, unit = outcome.sum(axis=0) / rows, np.ones(seen.shape[1])
    if link == "logit":
        mean = (mean * rows + 0.5) / (rows + 1)
        offset = np.log(mean / (1 - mean))
    elif link == "log":
        offset = np.log(np.where(mean > 0, mean, 1.0))
        outcome = outcome / np.exp(offset)
    else:
        spread = np.sqrt((np.where(seen, outcome - mean, 0.0) ** 2).sum(axis=0) / rows)
        offset, unit = mean, np.where(spread > 0, spread, 1.0)
        outcome = (outcome - offset) / unit
    state = State(outcome.astype(np.float32), seen.astype(np.float32), offset.astype(np.float32), link)
    for block in blocks:
        block.start(seen.shape[1])
    for sweep in range(_SWEEPS):
        state.refresh(np.sum([block.freedom for block in blocks], axis=0))
        # Short first steps let overlapping terms share what the first of them would otherwise take.
        rate = min(1.0, 0.4 + 0.2 * sweep)
        for block in blocks:
            block.improve(state, rate, adapt=2 <= sweep < _SWEEPS - 1)
    return offset, unit, offset + unit * state.score
