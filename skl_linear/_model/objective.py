"""Total loss plus penalty over a source, at one read of X an evaluation."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._data.block import Block
from .._data.source import Source
from .._data.threads import Largest
from .._typing import Array
from .loss import CROSS_ENTROPY, Loss
from .penalty import Penalty

# Gathers curvature from a block and its errors, during the pass that computes them.
Collector = Callable[[Block, Array], Any]
# The loss, minus the least margin, and what was collected.
Sums = tuple[float, Largest, Any]


class Point(NamedTuple):
    params: Array
    value: float
    loss: float
    #: Of the loss and the ridge.
    gradient: Array
    #: Every row is classified right if this is positive.
    least_margin: float
    collected: Any
    #: Whether it was evaluated in float32.
    is_single: bool


class Objective:
    def __init__(
        self, source: Source, penalty: Penalty | None = None, loss: Loss = CROSS_ENTROPY
    ) -> None:
        self.source, self.loss = source, loss
        self.penalty = penalty or Penalty(np.zeros(source.width))

    def evaluate(
        self,
        params: Array,
        collect: Collector | None = None,
        single: bool = False,
        ceiling: float = np.inf,
    ) -> Point:
        """With ``single``, in float32. At a value above ``ceiling``, the collection may be void."""
        of_scores, to_point = self.in_parts(params, collect, single, ceiling)

        def visit(block: Block) -> tuple[Array, Sums]:
            residuals, sums = of_scores(block, block.matvec(params))
            return block.rmatvec(residuals), sums

        source = self.source.single if single else self.source
        return to_point(*source.sum(visit, large=collect is not None))

    def in_parts(
        self, params: Array, collect: Collector | None, single: bool, ceiling: float
    ) -> tuple[Callable[[Block, Array], tuple[Array, Sums]], Callable[[Array, Sums], Point]]:
        """What `evaluate` does between its two products with a block, and with the totals."""
        evaluate, shrinkage = self.loss.evaluate, self.penalty.ridge * params
        term = 0.5 * float(np.vdot(shrinkage, params)) + self.penalty.absolute_term(params)

        def of_scores(block: Block, scores: Array) -> tuple[Array, Sums]:
            loss, residuals, errors, margin = evaluate(scores, block.rows)
            collected = collect(block, errors) if collect and not loss + term > ceiling else None
            return block.rows.weighted(residuals), (loss, Largest(-margin), collected)

        def to_point(gradient: Array, sums: Sums) -> Point:
            loss, worst, collected = sums
            gradient = np.add(shrinkage, gradient, out=shrinkage)
            return Point(params, loss + term, loss, gradient, -worst.value, collected, single)

        return of_scores, to_point

    def centred(self, params: Array) -> Array:
        """Take away, in place, what all the classes share.

        Cross-entropy ignores that part and a ridge is least without it. L1 or bounds may need it.
        """
        if len(params) > 1 and self.loss is CROSS_ENTROPY:
            shared = np.add.reduce(params) / len(params)
            params -= shared if self.penalty.is_smooth else shared * self.penalty.unconstrained
        return params
