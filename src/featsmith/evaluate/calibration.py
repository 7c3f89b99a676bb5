"""True probabilities from a model that was trained on rebalanced classes."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from featsmith.backends.statistics import Floats
from featsmith.learn.metrics import Predictions

_SMALLEST = 1e-6


@dataclass(frozen=True)
class Calibration:
    """Multiplies the log of each probability by `slope`, and adds its class's `shift`."""

    slope: float
    shifts: Floats

    def __call__(self, predicted: Predictions) -> Predictions:
        """The predicted classes stay as they are: moving them is what rebalancing is for."""
        assert predicted.probabilities is not None
        logits = self.slope * np.log(np.maximum(predicted.probabilities, _SMALLEST)) + self.shifts
        return replace(predicted, probabilities=softmax(logits, axis=1))


def learn_calibration(y: Floats, probabilities: Floats, expected_shifts: Floats) -> Calibration:
    """Fitted to held-out real rows, and drawn towards the shifts that the change in class shares implies.

    Those shifts alone are right only for a model too stiff to memorise the copied or made-up rows.
    """
    logs = np.log(np.maximum(probabilities, _SMALLEST))
    truth = y[:, None] == np.arange(len(expected_shifts))
    start = np.concatenate([[1.0], expected_shifts])

    def loss(parameters: Floats) -> tuple[float, Floats]:
        fitted = log_softmax(parameters[0] * logs + parameters[1:], axis=1)
        errors, drift = np.exp(fitted) - truth, parameters - start
        gradient = np.concatenate([[(errors * logs).sum()], errors.sum(axis=0)])
        return drift @ drift / 2 - fitted[truth].sum(), gradient + drift

    bounds = [(0.05, None)] + [(None, None)] * len(expected_shifts)
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return Calibration(float(best[0]), best[1:])
