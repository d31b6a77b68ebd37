"""Firth's objective for two classes: the loss less half the log-determinant of its Hessian."""

from typing import Any

import numpy as np
from scipy.linalg import lapack

from .._data.block import Block
from .._data.source import Source
from .._floats import CANCELLED
from .._linalg.leverages import variances, whitening
from .._typing import Array
from .loss import CROSS_ENTROPY, curvatures
from .objective import Collector, Objective, Point


class FirthObjective(Objective):
    """The columns must be independent. A weight of 1 stands for ``weight_scale`` observations.

    Its gradient is that of a plain fit in which each row is joined by two more, one of each class,
    that share its leverage as their weight. Curvature is collected over those rows too.
    """

    def __init__(self, source: Source, weight_scale: float) -> None:
        super().__init__(source)
        self.weight_scale = weight_scale
        # No Hessian exceeds the one at zero, so measuring from there keeps the value positive.
        gram = source.sum(lambda block: block.gram(block.rows.row_weights()), large=True)
        self._most = np.log(lapack.dpotrf(gram / 4)[0].diagonal()).sum()

    def evaluate(
        self,
        params: Array,
        collect: Collector | None = None,
        single: bool = False,
        ceiling: float = np.inf,
    ) -> Point:
        plain = super().evaluate(params, self.loss.hessian)
        lower, failed = lapack.dpotrf(plain.collected, lower=1)
        # A pivot that is only rounding would flatter the determinant.
        if failed or (np.square(lower.diagonal()) < CANCELLED * plain.collected.diagonal()).any():
            return plain._replace(value=np.inf)
        inverse_root, scale = whitening(lower)[np.newaxis], self.weight_scale

        def visit(block: Block) -> tuple[Array, Any]:
            rows = block.rows
            errors = CROSS_ENTROPY.evaluate(block.matvec(params), rows).errors
            added = variances(block, inverse_root)[0] * curvatures(errors, rows)[0] / scale
            slope = block.rmatvec(added * (errors + (rows.labels - 0.5)))
            joined = block.with_weights(rows.row_weights() + added)
            return slope, collect(joined, errors) if collect else None

        slope, collected = self.source.sum(visit, large=collect is not None)
        value = plain.loss + (self._most - np.log(lower.diagonal()).sum()) / self.weight_scale
        return plain._replace(value=value, gradient=plain.gradient + slope, collected=collected)
