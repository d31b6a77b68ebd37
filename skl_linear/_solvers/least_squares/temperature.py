"""The one number that turns least-squares scores into calibrated probabilities."""

import math

import numpy as np

from ..._data.rows import Rows
from ..._model.softmax import by_class, softmax
from ..._typing import Array

# Scores lie near 0 to 1, so these are flat probabilities at one end and certainty at the other.
LEAST, MOST = 1e-4, 1e2
# Newton's last step squares this error.
TOLERANCE = 1e-5
MAX_ITER = 60


def fit_temperature(scores: Array, rows: Rows, class_sizes: Array) -> float:
    """Minimise the log-loss of ``softmax(scores / temperature)``, skipping rows of NaN.

    Targets are smoothed as Platt's are: a class of N rows keeps ``(N + 1) / (N + 2)``, so that
    perfect scores do not claim more certainty than so many rows can show.
    """
    usable = np.isfinite(scores[0])
    if not usable.all():
        scores, rows = scores[:, usable], rows.take(np.flatnonzero(usable))
    scores = by_class(scores)
    scores = scores - np.maximum.reduce(scores)
    labels, weights = rows.labels, rows.row_weights() / rows.row_weights().sum()
    # What a class gives up is shared among the others.
    lost = 1 / (class_sizes + 2) / (len(scores) - 1)
    if rows.shares is None:
        own = scores[labels, np.arange(len(labels))]
        target = (own - (len(scores) * own - np.add.reduce(scores)) * lost[labels]) @ weights
    else:
        smoothed = scores - (len(scores) * scores - np.add.reduce(scores)) * lost[:, np.newaxis]
        target = np.einsum("kn,kn->n", smoothed, rows.shares) @ weights
    if not target > np.add.reduce(scores) @ weights / len(scores):
        return MOST
    return 1 / _match_mean_score(scores, weights, target)


def _match_mean_score(scores: Array, weights: Array, target: float) -> float:
    """At the optimum the expected score equals the target's. Find that inverse temperature.

    Both are negative and the first falls off like a power, so Newton's method runs on logarithms,
    inside a bracket.
    """
    if target >= 0:
        return 1 / LEAST
    low, high = -math.log(MOST), -math.log(LEAST)
    position = math.log(4.0 + len(scores) ** 0.5)
    for _ in range(MAX_ITER):
        sharpness = math.exp(position)
        terms = softmax(scores * sharpness)
        terms *= scores
        means = np.add.reduce(terms)
        variance = (np.einsum("kn,kn->n", terms, scores) - means * means) @ weights
        mean = means @ weights
        low, high = (position, high) if mean < target else (low, position)
        step = np.log(mean / target) * -mean / (sharpness * variance)
        if abs(step) < TOLERANCE:
            return math.exp(position + step)
        position += min(max(step, -2.0), 2.0)
        if not low < position < high:
            position = (low + high) / 2
    return math.exp(position)
