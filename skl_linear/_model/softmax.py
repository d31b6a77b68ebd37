"""From scores, shape ``(m, rows)``, to classes and probabilities. m is 1 for two classes."""

import numpy as np

from .._typing import Array


def by_class(scores: Array) -> Array:
    """One row of scores a class, also when there are two classes."""
    return np.concatenate((np.zeros_like(scores), scores)) if len(scores) == 1 else scores


def winners(scores: Array) -> Array:
    """The position of each row's class."""
    return (scores[0] > 0).view(np.uint8) if len(scores) == 1 else scores.argmax(axis=0)


def softmax(scores: Array, temperature: float = 1.0) -> Array:
    """Probabilities, shape ``(K, rows)``, each right to its own size. It overwrites ``scores``."""
    if len(scores) == 1:
        odds = np.exp(scores * np.array([[1 / temperature], [-1 / temperature]]))
        odds += 1.0
        return np.reciprocal(odds, out=odds)
    scores -= np.maximum.reduce(scores)
    if temperature != 1:
        scores /= temperature
    np.exp(scores, out=scores)
    scores /= np.add.reduce(scores)
    return scores


def log_softmax(scores: Array, temperature: float = 1.0) -> Array:
    if len(scores) == 1:
        logits = scores * np.array([[-1 / temperature], [1 / temperature]])
        return np.minimum(logits, 0.0) - np.log1p(np.exp(-np.abs(logits[0])))
    logits = (scores - scores.max(axis=0)) / temperature
    return logits - np.log(np.exp(logits).sum(axis=0))
