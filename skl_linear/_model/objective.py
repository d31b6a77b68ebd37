"""Total cross-entropy plus penalty over a source, at one read of X an evaluation."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._data.block import Block
from .._data.source import Source
from .._data.threads import Largest
from .._typing import Array
from .loss import cross_entropy
from .penalty import Penalty

# Gathers curvature from a block and its residuals, during the pass that computes them.
Collector = Callable[[Block, Array], Any]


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
