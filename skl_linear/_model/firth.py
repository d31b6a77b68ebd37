"""Firth's objective for two classes: the loss less half the log-determinant of its Hessian."""

from typing import Any

import numpy as np
from scipy.linalg import lapack

from .._data.block import Block
from .._data.source import Source
from .._floats import CANCELLED
from .._linalg.leverages import covariances, distances, whitening
from .._typing import Array
from .loss import CROSS_ENTROPY, curvatures, probabilities
from .objective import Collector, Objective, Point


class FirthObjective(Objective):
    """The columns must be independent. A weight of 1 stands for ``weight_scale`` observations.

    Its gradient is that of a plain fit in which each row also holds half of its leverage for each
    class (Kosmidis and Firth, 2011). Curvature is collected with that added weight too.
    """

    def __init__(self, source: Source, weight_scale: float) -> None:
        super().__init__(source)
        self.weight_scale = weight_scale
        # No Hessian exceeds the one at zero, so measuring from there keeps the value positive.
        gram = source.sum(lambda block: block.gram(block.rows.row_weights()), large=True)
        K = source.n_classes
        root = np.log(lapack.dpotrf(gram)[0].diagonal()).sum()
        self._most = (K - 1) * root - source.width * K * np.log(K) / 2

    def evaluate(
        self,
        params: Array,
        collect: Collector | None = None,
        single: bool = False,
        ceiling: float = np.inf,
    ) -> Point:
        plain = super().evaluate(params, self.loss.hessian)
        K, scale = self.source.n_classes, self.weight_scale
        first = self.source.width * (K > 2)  # The first class's scores are taken as fixed.
        information = plain.collected[first:, first:]
        lower, failed = lapack.dpotrf(information, lower=1)
        # A pivot that is only rounding would flatter the determinant.
        if failed or (np.square(lower.diagonal()) < CANCELLED * information.diagonal()).any():
            return plain._replace(value=np.inf)
        root = whitening(lower)

        def visit(block: Block) -> tuple[Array, Any]:
            rows = block.rows
            errors = CROSS_ENTROPY.evaluate(block.matvec(params), rows).errors
            spread = covariances(block, root)
            if K == 2:
                added = spread[0, 0] * curvatures(errors, rows)[0] / scale
                pull = added * (errors + (rows.labels - 0.5))
            else:
                shares = probabilities(errors, rows)
                halves = rows.weighted(shares * distances(spread, shares)) / (2 * scale)
                total = halves.sum(axis=0)
                added, pull = np.maximum(total, 0.0) * K / (K - 1), shares * total - halves
            joined = block.with_weights(rows.row_weights() + added)
            return block.rmatvec(pull), collect(joined, errors) if collect else None

        slope, collected = self.source.sum(visit, large=collect is not None)
        value = plain.loss + (self._most - np.log(lower.diagonal()).sum()) / self.weight_scale
        return plain._replace(value=value, gradient=plain.gradient + slope, collected=collected)
