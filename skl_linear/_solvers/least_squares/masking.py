"""Finding classes that least squares loses although a linear rule could recover them."""

import numpy as np

from ..._model.softmax import by_class
from ..._typing import Array
from .fit import Scored

# A class is lost if under this share of it is predicted, and recoverable if this much more can be.
LOST, RECOVERED = 0.5, 0.45
# That must come to so many rows, unless no more than this share of it is predicted.
RECOVERED_ROWS, VANISHED = 20, 0.2
# It is sizeable from this share of the weight, or from half an equal share if that is less.
SIZEABLE = 0.05
# The fewest rows from which to judge a class when they are a sample of more.
ENOUGH_ROWS = 10
# Once the penalty is this large beside the fitted sum of squares, it may be the reason instead.
SHRUNK = 0.05


def masked_classes(scored: Scored, penalty_per_weight: float, is_sample: bool) -> Array:
    """Compare with linear discriminant analysis, which needs only the fitted scores."""
    scores, labels, weights = by_class(scored.fitted), scored.rows.labels, scored.rows.row_weights()
    n_classes = len(scores)
    weights = weights / weights.sum()
    shares = np.maximum(np.bincount(labels, weights, n_classes), 1e-300)

    def recall(scores: Array) -> Array:
        return np.bincount(labels, weights * (scores.argmax(axis=0) == labels), n_classes) / shares

    own = recall(scores)
    lost = (own < LOST) & (shares >= min(SIZEABLE, 0.5 / n_classes))
    if not lost.any():
        return np.flatnonzero(lost)
    counts = np.bincount(labels, minlength=n_classes)
    lost &= counts >= (ENOUGH_ROWS if is_sample else 2)
    if not _predicts_new_rows(scored, weights, shares):
        return np.flatnonzero([])
    scores = scores - (scores @ weights)[:, np.newaxis]
    variance = np.square(scores).sum(axis=0) @ weights
    if not lost.any() or not penalty_per_weight < SHRUNK * variance:
        return np.flatnonzero([])
    members = (labels == np.arange(n_classes)[:, np.newaxis]) * weights
    means = members @ scores.T / shares[:, np.newaxis]
    within = scores - means[labels].T
    covariance = (within * weights) @ within.T + 1e-9 * variance * np.eye(n_classes)
    slopes = np.linalg.solve(covariance, means.T).T
    offsets = np.log(shares) - np.einsum("kj,kj->k", slopes, means) / 2
    better = recall(slopes @ scores + offsets[:, np.newaxis])
    # Recovering a class at the others' expense is only a different trade-off.
    gain = np.nansum((better - own) * shares)
    is_clear = (own <= VANISHED) | ((better - own) * counts >= RECOVERED_ROWS)
    least = np.maximum(own, VANISHED) + RECOVERED
    return np.flatnonzero(lost & is_clear & (better >= least) & (gain >= shares / 4))


def _predicts_new_rows(scored: Scored, weights: Array, shares: Array) -> bool:
    """Whether held-out scores beat the class shares; on noise, a discriminant only memorises."""
    scores = scored.held_out
    scores = np.concatenate((1 - scores, 1 + scores)) / 2 if len(scores) == 1 else scores
    errors = np.square(scores).sum(axis=0) - 2 * scores[scored.rows.labels, np.arange(len(weights))]
    # The shares too do worse on a row that they were not counted from.
    slack = (1 - shares @ shares) / len(weights)
    return bool(np.nansum(errors * weights) < -(shares @ shares) + slack)
