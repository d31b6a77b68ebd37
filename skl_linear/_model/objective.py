"""Total cross-entropy plus penalty over a source, at one read of X an evaluation."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._data.block import Block
from .._data.source import Source
from .._data.threads import Largest
from .._typing import Array
from .loss import cross_entropy, sensitivity
from .penalty import Penalty

# Gathers curvature from a block and its residuals, during the pass that computes them.
Collector = Callable[[Block, Array], Any]
# A change of score counts as large against 1 + depth / DEEP: deep rows may move further unnoticed.
DEEP = 25.0


class Point(NamedTuple):
    params: Array
    value: float
    loss: float
    #: Of the loss and the ridge.
    gradient: Array
    #: See `cross_entropy`: every row is classified right if this is negative.
    worst_lead: float
    collected: Any


class Movement(NamedTuple):
    """The most that a step changes any one row, and how far any row is from the boundary."""

    probability: float
    #: The same, allowing for the curvature that each row may have lost since the refresh.
    probability_if_stale: float
    score: float
    score_since_refresh: float
    depth: float


class Objective:
    def __init__(self, source: Source, penalty: Penalty) -> None:
        self.source = source
        self.penalty = penalty

    def evaluate(self, params: Array, collect: Collector | None = None) -> Point:
        def visit(block: Block) -> tuple[float, Array, Largest, Any]:
            loss, residuals, worst = cross_entropy(block.scores(params), block)
            gradient = block.pull(block.weighted(residuals))
            return loss, gradient, Largest(worst), collect(block, residuals) if collect else None

        loss, gradient, worst, collected = self.source.sum(visit, large=collect is not None)
        shrinkage = self.penalty.ridge * params
        value = loss + 0.5 * float(np.vdot(shrinkage, params)) + self.penalty.absolute_term(params)
        shrinkage += gradient
        return Point(params, value, loss, shrinkage, worst.value, collected)

    def movement(self, params: Array, step: Array, since_refresh: Array) -> Movement:
        """Measure, in one pass, what two changes of ``params`` do to the rows."""
        stacked = np.concatenate((params, step, since_refresh))

        def visit(block: Block) -> Largest:
            scores = block.scores(stacked).reshape(3, len(params), -1)
            depth, at_stake, changes = sensitivity(scores[0], scores[1:])
            at_stake *= changes[0]
            if_stale = at_stake * np.exp(np.minimum(changes[1] / 2, DEEP))
            changes /= depth + DEEP
            scaled = DEEP * changes.reshape(2, -1).max(axis=1)
            return Largest((at_stake.max(), if_stale.max(), scaled[0], scaled[1], depth.max()))

        return Movement(*self.source.sum(visit).value)
