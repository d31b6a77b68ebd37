"""Firth's objective for two classes: the loss less half the log-determinant of its Hessian."""

import copy
from typing import Any

import numpy as np
from scipy.linalg import lapack

from .._data.block import Block
from .._data.source import Source
from .._typing import Array
from .hessian import hessian
from .loss import cross_entropy, curvatures
from .objective import Collector, Objective, Point
from .penalty import Penalty

# A pivot under this share of its diagonal is rounding, which would flatter the determinant.
LOST = 1e-13


class FirthObjective(Objective):
    """The columns must be independent. A weight of 1 stands for ``weight_scale`` observations.

    Its gradient is that of a plain fit in which each row is joined by two more, one of each class,
    that share its leverage as their weight. Curvature is collected over those rows too.
    """

    def __init__(self, source: Source, weight_scale: float) -> None:
        super().__init__(source, Penalty(np.zeros(source.width)))
        self.weight_scale = weight_scale
        # No Hessian exceeds the one at zero, so measuring from there keeps the value positive.
        gram = source.sum(lambda block: block.gram(block.row_weights()), large=True)
        self._most = np.log(lapack.dpotrf(gram / 4)[0].diagonal()).sum()

    def evaluate(
        self,
        params: Array,
        collect: Collector | None = None,
        single: bool = False,
        ceiling: float = np.inf,
    ) -> Point:
        plain = super().evaluate(params, hessian)
        lower, failed = lapack.dpotrf(plain.collected, lower=1)
        if failed or (np.square(lower.diagonal()) < LOST * plain.collected.diagonal()).any():
            return plain._replace(value=np.inf)
        whitening = lapack.dtrtri(lower, lower=1)[0]

        scale = self.weight_scale

        def visit(block: Block) -> tuple[Array, Any]:
            residuals = cross_entropy(block.scores(params), block)[1]
            parts = (chunk.scores(whitening) for _, chunk in block.chunks(block.width))
            leverages = np.concatenate([np.einsum("pn,pn->n", part, part) for part in parts])
            added = leverages * curvatures(residuals, block)[0] / scale
            pull = block.pull(added * (residuals + (block.labels - 0.5)))
            joined = copy.copy(block)
            joined.weights = block.row_weights() + added
            return pull, collect(joined, residuals) if collect else None

        pull, collected = self.source.sum(visit, large=collect is not None)
        value = plain.loss + (self._most - np.log(lower.diagonal()).sum()) / self.weight_scale
        return plain._replace(value=value, gradient=plain.gradient + pull, collected=collected)
