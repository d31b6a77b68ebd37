"""One Hessian block a score, inverted in the space of the rows: for more columns than rows."""

from functools import cached_property

import numpy as np

from ..._data import costs
from ..._data.block import Block
from ..._data.source import Source
from ..._linalg.cholesky import DampedCholesky
from ..._model.loss import curvatures
from ..._model.objective import Collector
from ..._model.penalty import Penalty
from ..._typing import Array
from .base import MAX_VALUES, SINGLE_RANGE, Preconditioner, Recipe

# Woodbury's identity divides by the penalty, so each column gets at least this share of its sum
# of squares. That leaves half the digits, which is plenty for a preconditioner.
LEAST_RIDGE = 1e-9
# But it gets no more than this share of its curvature, which an outlier on the right side does not
# add to.
MOST_RIDGE = 1e-5
# Up to this much curvature, relative to the penalty, float32 leaves enough digits.
SINGLE_TRACE = 1e5


class Kernel(Preconditioner):
    def __init__(
        self, block: Block, kernel: Array, inverse_ridge: Array, weights: Array, diagonal: Array
    ) -> None:
        self.block, self.inverse_ridge = block, inverse_ridge
        self.is_whole = len(weights) == 1
        self.roots = np.sqrt(weights)
        norms = kernel.diagonal()
        if (weights @ norms).max() < SINGLE_TRACE and norms.max() < SINGLE_RANGE:
            kernel = kernel.astype(np.float32)
        roots = self.roots.astype(kernel.dtype)
        self._by_class = [DampedCholesky(np.outer(root, root) * kernel, 1.0) for root in roots]
        self.diagonal = diagonal + 1 / inverse_ridge

    def solve(self, gradient: Array) -> Array:
        scores = self.block.matvec(gradient * self.inverse_ridge) * self.roots
        duals = np.array(list(map(DampedCholesky.solve, self._by_class, scores)))
        return (gradient - self.block.rmatvec(duals * self.roots)) * self.inverse_ridge


class KernelRecipe(Recipe):
    def __init__(self, source: Source) -> None:
        self.source = source
        n_rows, n_scores = source.n_rows, source.n_scores
        per_column = costs.dense_gram(n_rows)
        if source.is_sparse:
            per_column = costs.sparse_gram(source.n_entries / source.n_features)
        # The kernel serves several builds.
        self._cost = n_scores * costs.cholesky(n_rows) + source.width * per_column / 3
        self.solve_cost = source.pass_cost + n_scores * costs.triangular_solves(n_rows)
        self.fits = (
            n_rows <= source.width and n_scores * n_rows**2 <= MAX_VALUES and source.has_whole
        )
        self._kernel: tuple[Array, Array] | None = None

    @cached_property
    def _whole(self) -> Block:
        return self.source.whole()

    @cached_property
    def _least_ridge(self) -> Array:
        squares = self._whole.gram_diagonal(self._whole.rows.row_weights()[np.newaxis])[0]
        return np.where(squares > 0, LEAST_RIDGE * squares, 1.0)

    def cost(self, loss: float | None) -> float:
        return self._cost

    def collector(self, previous: Preconditioner | None) -> Collector:
        return lambda block, errors: [curvatures(errors, block.rows)]

    def build(self, collected: list[Array], penalty: Penalty) -> Kernel:
        weights = np.concatenate(collected, axis=1, dtype=np.float64)
        diagonal, least = self._whole.gram_diagonal(weights), self._least_ridge
        most = MOST_RIDGE * diagonal.max(axis=0)
        least = np.where(penalty.ridge > 0, np.minimum(least, most), least)
        inverse_ridge = 1 / np.maximum(penalty.ridge, least)
        if self._kernel is None or not np.array_equal(self._kernel[0], inverse_ridge):
            kernel = self._whole.kernel(inverse_ridge[: self.source.n_features])
            if self.source.intercept:
                kernel += inverse_ridge[-1]
            self._kernel = inverse_ridge, kernel
        return Kernel(self._whole, self._kernel[1], inverse_ridge, weights, diagonal)
