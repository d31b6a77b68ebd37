"""Exact leave-one-out scores for every alpha, from one decomposition on the smaller side."""

from typing import Any

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from ..._data.array_source import ArraySource
from ..._data.block import Block
from ..._data.source import Source
from ..._floats import EPS
from ..._model.moments import Centred, Moments
from ..._typing import Array
from ..factor import factor_columns
from .dual import RowSpace
from .solve import NEVER_DIRECT

# An eigenvalue is right to 1e-16 of the largest. With the penalty it must exceed this share of it.
RESOLVED = 1e-9


class Spectrum:
    """The centred Gram matrix as ``axes.T @ diag(values) @ axes``."""

    def __init__(self, source: Source, least_alpha: float) -> None:
        if min(source.n_rows, source.n_features) > NEVER_DIRECT:
            raise ValueError(
                f"Leave-one-out needs at most {NEVER_DIRECT:,} rows or {NEVER_DIRECT:,} features. "
                "Set cv=5."
            )
        self.space = None
        if source.n_features > source.n_rows:
            self.space = RowSpace(source.whole())
            source = ArraySource.of(self.space.reduced, source.n_classes)
        self.source, self.centred = source, Centred(Moments.of(source), source.intercept)
        values, vectors = linalg.eigh(self.centred.gram(), driver="evd", check_finite=False)
        if values[0] + least_alpha < RESOLVED * values[-1]:
            values, vectors = self._by_jacobi()
        self.values, self.axes = np.maximum(values, 0.0), vectors.T
        self.cross = self.centred.cross @ vectors

    def _by_jacobi(self) -> tuple[Array, Array]:
        """Slower, but each eigenvalue is right to its own size, whatever the columns' units."""
        factor, _ = factor_columns(self.source, self.centred)
        square = np.zeros((factor.size, factor.size))
        square[: factor.rank] = factor.root()
        sizes, _, vectors, scaling, _, _ = lapack.dgejsv(square, joba=2, jobu=3, jobv=0)
        return np.square(sizes[: factor.rank] * scaling[0] / scaling[1]), vectors[:, : factor.rank]

    def params(self, alpha: float) -> Array:
        """The fit to all the rows."""
        coef = self.cross / (self.values + alpha) @ self.axes
        params = self.centred.params(coef, self.centred.target_mean)
        return params if self.space is None else self.space.expand(params)

    def held_out(self, alphas: Array) -> Array:
        """Each row's scores from a fit without it, shape ``(alphas, m, rows)``."""
        centred, n_classes = self.centred, self.source.n_classes
        shrinkage = 1 / (self.values + alphas[:, np.newaxis])
        rotation = centred.params(self.axes, 0.0)
        slopes = (shrinkage[:, np.newaxis] * self.cross).reshape(-1, len(self.values))

        def visit(block: Block) -> list[Any]:
            rotated, targets = block.scores(rotation), block.targets(n_classes)
            errors = (slopes @ rotated).reshape(len(alphas), len(targets), -1)
            errors += centred.target_mean[:, np.newaxis] - targets
            leverages = shrinkage @ np.square(rotated, out=rotated)
            leverages = block.weighted(leverages + centred.intercept / centred.weight)
            errors /= np.maximum(1 - leverages, EPS)[:, np.newaxis]
            errors += targets
            return [errors]

        def in_chunks(block: Block) -> list[Any]:
            return [part for _, chunk in block.chunks(block.width) for part in visit(chunk)]

        return np.concatenate(self.source.sum(in_chunks, large=True), axis=2)
