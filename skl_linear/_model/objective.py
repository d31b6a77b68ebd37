"""Total cross-entropy plus penalty over a source, at one read of X an evaluation."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._data.block import Block
from .._data.source import Source
from .._data.threads import Largest
from .._typing import Array
from .loss import cross_entropy, curvatures, sensitivity, tempered
from .penalty import Penalty

# Gathers curvature from a block and its residuals, during the pass that computes them.
Collector = Callable[[Block, Array], Any]
# A change of score counts as large against 1 + depth / DEEP: deep rows may move further unnoticed.
DEEP = 25.0
# The curvature of a row changes up to e-fold for each unit that its score moves.
STALE_SCORE = 1.5
# Newton's step moves a row that rules its direction by 1. Allowing for stale curvature, a row that
# moves by less than this cannot be one.
SLOWED = 0.2


class Point(NamedTuple):
    params: Array
    value: float
    loss: float
    #: Of the loss and the ridge.
    gradient: Array
    #: See `cross_entropy`: every row is classified right if this is negative.
    worst_lead: float
    collected: Any
    #: Whether it was evaluated in float32.
    is_single: bool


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


class Objective:
    def __init__(self, source: Source, penalty: Penalty) -> None:
        self.source = source
        self.penalty = penalty

    def evaluate(
        self,
        params: Array,
        collect: Collector | None = None,
        single: bool = False,
        ceiling: float = np.inf,
    ) -> Point:
        """With ``single``, in float32. At a value above ``ceiling``, the collection may be void."""

        def visit(block: Block) -> tuple[float, Array, Largest, Any]:
            loss, residuals, worst = cross_entropy(block.scores(params), block)
            gradient = block.pull(block.weighted(residuals))
            collected = collect(block, residuals) if collect and not loss + term > ceiling else None
            return loss, gradient, Largest(worst), collected

        shrinkage = self.penalty.ridge * params
        term = 0.5 * float(np.vdot(shrinkage, params)) + self.penalty.absolute_term(params)
        source = self.source.single if single else self.source
        loss, gradient, worst, collected = source.sum(visit, large=collect is not None)
        shrinkage += gradient
        return Point(params, loss + term, loss, shrinkage, worst.value, collected, single)

    def movement(
        self, params: Array, step: Array, since_refresh: Array, single: bool = False
    ) -> Movement:
        """Measure, in one pass, what two changes of ``params`` do to the rows."""
        stacked = np.concatenate((params, step, since_refresh))

        def visit(block: Block) -> tuple[Largest, Array | None]:
            scores = block.scores(stacked).reshape(3, len(params), -1)
            depth, at_stake, changes = sensitivity(scores[0], scores[1:])
            at_stake *= changes[0]
            peaks = [at_stake.max()] * 2
            held_back = None
            if changes[1].max() > STALE_SCORE:
                growth = np.exp(np.minimum(changes[1] / 2, DEEP / 2))
                peaks[1] = (at_stake * growth).max()
                is_slowed = (changes[0] * np.square(growth) > SLOWED) & (changes[1] > STALE_SCORE)
                held_back = _diagonal(
                    block, is_slowed.any(axis=0).nonzero()[0], params - since_refresh
                )
            changes /= depth + DEEP
            scaled = DEEP * changes.reshape(2, -1).max(axis=1)
            return Largest((*peaks, *scaled, depth.max())), held_back

        source = self.source.single if single else self.source
        largest, held_back = source.sum(visit)
        return Movement._make((*map(float, largest.value), held_back))


def _diagonal(block: Block, rows: Array, params: Array) -> Array | None:
    if not len(rows):
        return None
    block = block.take(rows)
    residuals = cross_entropy(block.scores(params), block)[1]
    return block.gram_diagonal(curvatures(tempered(residuals), block))
