"""What a step would do to every single row, measured in one pass."""

import math
from typing import NamedTuple

import numpy as np

from .._data.block import Block
from .._data.source import Source
from .._data.threads import Largest
from .._typing import Array
from .loss import cross_entropy, curvatures, tempered

# A change of score counts as large against 1 + depth / DEEP: deep rows may move further unnoticed.
DEEP = 25.0
# The curvature of a row changes up to e-fold for each unit that its score moves.
STALE_SCORE = 1.5
# Newton's step moves a row that rules its direction by 1. Allowing for stale curvature, a row that
# moves by less than this cannot be one.
SLOWED = 0.2


class Movement(NamedTuple):
    """The most that a step changes any one row, and how far any row is from the boundary."""

    probability: float
    #: The same, allowing for the curvature that each row may have lost since the refresh.
    probability_if_stale: float
    score: float
    score_since_refresh: float
    depth: float
    #: The Hessian's diagonal, at the refresh, over the rows that it may be holding back.
    held_back: Array | None


def movement(source: Source, params: Array, step: Array, refreshed_at: Array) -> Movement:
    """``refreshed_at`` is where the preconditioner that gave the step was built."""
    stacked = np.concatenate((params, step, params - refreshed_at))

    def visit(block: Block) -> tuple[Largest, Array | None]:
        scores = block.scores(stacked).reshape(3, len(params), -1)
        depth, at_stake, changes = _sensitivity(scores[0], scores[1:])
        by_step, since_refresh = changes
        at_stake *= by_step
        if_stale, held_back = at_stake, None
        if since_refresh.max() > STALE_SCORE:
            growth = np.exp(np.minimum(since_refresh / 2, DEEP / 2))
            if_stale = at_stake * growth
            is_slowed = (by_step * np.square(growth) > SLOWED) & (since_refresh > STALE_SCORE)
            held_back = _diagonal(block, is_slowed.any(axis=0).nonzero()[0], refreshed_at)
        changes /= depth + DEEP
        scaled = DEEP * changes.reshape(2, -1).max(axis=1)
        return Largest((at_stake.max(), if_stale.max(), *scaled, depth.max())), held_back

    largest, held_back = source.sum(visit)
    return Movement._make((*map(float, largest.value), held_back))


def _diagonal(block: Block, rows: Array, params: Array) -> Array | None:
    if not len(rows):
        return None
    block = block.take(rows)
    residuals = cross_entropy(block.scores(params), block)[1]
    return block.gram_diagonal(curvatures(tempered(residuals), block))


def _sensitivity(scores: Array, changes: Array) -> tuple[Array, Array, Array]:
    """Describe small ``changes`` of the scores, shape ``(k, m, rows)``, by their effect.

    Returns the depth of each score (about minus the log of the smaller probability at stake), that
    probability, and the size of each change to its logarithm.
    """
    if len(scores) == 1:
        depth = np.abs(scores)
        return depth, np.exp(-np.maximum(depth, math.log(4.0))), np.abs(changes)
    depth = scores.max(axis=0) - scores
    shares = np.exp(-depth)
    shares /= shares.sum(axis=0)
    changes -= np.einsum("kmn,mn->kn", changes, shares)[:, np.newaxis]
    return depth, shares, np.abs(changes, out=changes)
