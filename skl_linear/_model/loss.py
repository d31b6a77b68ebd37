"""Cross-entropy as a function of scores, shape ``(m, rows)``; m is 1 for two classes, else K.

Everything is measured from each row's own class, so that the tiny loss and residual of a row far
on the right side keep their relative accuracy. Telling separation from convergence rests on that.
"""

import numpy as np

from .._data.block import Block
from .._typing import Array

# Beyond this, exp would soon overflow, and the loss is linear to the last digit.
LINEAR_FROM = {"d": 600.0, "f": 60.0}
# In float32 a deeper row counts as certain. Otherwise products of probabilities would be subnormal,
# which is many times slower on some processors.
DEEPEST_SINGLE = 30.0
LEAST_SINGLE_ODDS = np.exp(np.float32(-DEEPEST_SINGLE))
# See `tempered`: the most curvature that it gives, and the lead from which it gives less.
FAR_CURVATURE, FAR_LEAD = 0.3, 25.0
# Keeps the curvature of a row far on the wrong side above zero, as its gradient is.
ONE_AND_A_BIT = 1.0 + 1e-15


def cross_entropy(scores: Array, block: Block) -> tuple[float, Array, float]:
    """Return the weighted total loss, the unweighted residuals and the worst lead.

    Residuals are probabilities minus targets, and overwrite ``scores``. A lead is how far another
    class's score exceeds the row's own; all rows are right if the worst is negative.
    """
    leads = to_leads(scores, block)
    worst = float(np.maximum.reduce(leads, None))
    loss, linear_from = 0.0, LINEAR_FROM[leads.dtype.char]
    if worst > linear_from:
        excess = np.maximum(leads.max(axis=0) - linear_from, 0.0)
        leads -= excess
        loss = block.total(excess)
    odds = _single_odds(leads) if leads.itemsize == 4 else np.exp(leads, out=leads)
    against = odds[0] if len(odds) == 1 else np.add.reduce(odds)
    loss += block.total(np.log1p(against))
    denominator = against + 1.0
    if len(odds) == 1:
        odds *= block.wrong_way
    else:
        odds.reshape(-1)[block.own_class] = -against
    odds /= denominator
    return loss, odds, worst


def _single_odds(leads: Array) -> Array:
    np.exp(np.maximum(leads, -DEEPEST_SINGLE, out=leads), out=leads)
    leads -= LEAST_SINGLE_ODDS
    return leads


def to_leads(scores: Array, block: Block) -> Array:
    """Turn scores, in place, into each other class's lead; the own class gets -inf."""
    if len(scores) == 1:
        scores *= block.wrong_way
    else:
        flat = scores.reshape(-1)
        scores -= flat[block.own_class]
        flat[block.own_class] = -np.inf
    return scores


def curvatures(residuals: Array, block: Block) -> Array:
    """The weighted second derivative of the loss in each score, ``p * (1 - p)``."""
    size = np.abs(residuals)
    size *= ONE_AND_A_BIT - size
    return block.weighted(size)


def level_curvatures(residuals: Array) -> Array:
    """With no slopes, the unweighted curvature in each score, which is the same for every row."""
    size = np.abs(residuals[:, 0])
    return size * (1 - size)


def tempered(residuals: Array, worst_lead: float = 0.0) -> Array:
    """Residuals that give some curvature to rows far on the wrong side.

    Such rows pull hard yet have none, which sends a small group's step far past its optimum. The
    further out the worst of them is, the less they get, so that a few steps can bring it back.
    """
    most = 1 - FAR_CURVATURE * FAR_LEAD / max(worst_lead, FAR_LEAD)
    return residuals.clip(-most, most)


def probabilities(residuals: Array, block: Block) -> Array:
    """Three or more classes: the probabilities that gave these residuals."""
    values = residuals.copy()
    values.reshape(-1)[block.own_class] += ONE_AND_A_BIT
    return values
