"""Cross-entropy as a function of scores, shape ``(m, rows)``; m is 1 for two classes, else K.

Everything is measured from each row's own class, so that the tiny loss and residual of a row far
on the right side keep their relative accuracy. Telling separation from convergence rests on that.
"""

import numpy as np

from .._data.block import Block
from .._typing import Array

# Beyond this, exp would soon overflow, and the loss is linear to the last digit.
LINEAR_FROM = 600.0
# Keeps the curvature of a row far on the wrong side above zero, as its gradient is.
ONE_AND_A_BIT = 1.0 + 1e-15


def cross_entropy(scores: Array, block: Block) -> tuple[float, Array, float]:
    """Return the weighted total loss, the unweighted residuals and the worst lead.

    Residuals are probabilities minus targets, and overwrite ``scores``. A lead is how far another
    class's score exceeds the row's own; all rows are right if the worst is negative.
    """
    leads = to_leads(scores, block)
    worst = float(np.maximum.reduce(leads, None))
    loss = 0.0
    if worst > LINEAR_FROM:
        excess = np.maximum(leads.max(axis=0) - LINEAR_FROM, 0.0)
        leads -= excess
        loss = block.total(excess)
    odds = np.exp(leads, out=leads)
    against = odds[0] if len(odds) == 1 else np.add.reduce(odds)
    loss += block.total(np.log1p(against))
    denominator = against + 1.0
    if len(odds) == 1:
        odds *= block.wrong_way
    else:
        odds.put(block.own_class, -against)
    odds /= denominator
    return loss, odds, worst


def to_leads(scores: Array, block: Block) -> Array:
    """Turn scores, in place, into each other class's lead; the own class gets -inf."""
    if len(scores) == 1:
        scores *= block.wrong_way
    else:
        scores -= scores.take(block.own_class)
        scores.put(block.own_class, -np.inf)
    return scores


def curvatures(residuals: Array, block: Block) -> Array:
    """The weighted second derivative of the loss in each score, ``p * (1 - p)``."""
    size = np.abs(residuals)
    size *= ONE_AND_A_BIT - size
    return block.weighted(size)


def probabilities(residuals: Array, block: Block) -> Array:
    """Three or more classes: the probabilities that gave these residuals."""
    values = residuals.copy()
    values.put(block.own_class, residuals.take(block.own_class) + ONE_AND_A_BIT)
    return values


def sensitivity(scores: Array, changes: Array) -> tuple[Array, Array, Array]:
    """Describe small ``changes`` of the scores, shape ``(k, m, rows)``, by their effect.

    Returns the depth of each score (about minus the log of the smaller probability at stake), that
    probability, and the size of each change to its logarithm.
    """
    if len(scores) == 1:
        depth = np.abs(scores)
        return depth, np.exp(-np.maximum(depth, np.log(4.0))), np.abs(changes)
    depth = scores.max(axis=0) - scores
    shares = np.exp(-depth)
    shares /= shares.sum(axis=0)
    changes -= np.einsum("kmn,mn->kn", changes, shares)[:, np.newaxis]
    return depth, shares, np.abs(changes, out=changes)
