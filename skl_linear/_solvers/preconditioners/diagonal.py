"""The Hessian's diagonal, with each column's weighted mean projected out."""

import numpy as np

from ..._data.block import Block
from ..._data.source import Source
from ..._model.loss import curvatures
from ..._model.objective import Collector
from ..._typing import Array
from .base import Preconditioner, Recipe

# A centred sum of squares below this share of the raw one is rounding.
CANCELLED = 1e-12


class Diagonal(Preconditioner):
    sees_correlation = False

    def __init__(self, squares: Array, sums: Array | None, ridge: Array) -> None:
        self.diagonal = squares + ridge
        self.means = None
        if sums is not None:
            self.means = sums / np.maximum(sums[:, -1:], np.finfo(float).tiny)
            self.means[:, -1] = 0.0
            squares = np.maximum(squares - sums * self.means, CANCELLED * squares)
        self.inverse = np.where(self.diagonal > 0, 1 / (squares + ridge), 0.0)

    def solve(self, gradient: Array) -> Array:
        if self.means is not None:
            gradient = gradient - self.means * gradient[:, -1:]
        return self._uncentre(gradient * self.inverse)

    def colour(self, noise: Array) -> Array:
        return self._uncentre(noise * np.sqrt(self.inverse))

    def _uncentre(self, step: Array) -> Array:
        if self.means is not None:
            step[..., -1] -= np.einsum("...p,...p->...", step, self.means)
        return step


class DiagonalRecipe(Recipe):
    def __init__(self, source: Source) -> None:
        self._cost = source.pass_cost + 0.5 * source.n_entries
        self.solve_cost = 2.0 * source.n_scores * source.width

    def cost(self, loss: float | None) -> float:
        return self._cost

    def collector(self, previous: Preconditioner | None) -> Collector:
        def collect(block: Block, residuals: Array) -> tuple[Array, Array | None]:
            weights = curvatures(residuals, block)
            return block.gram_diagonal(weights), block.pull(weights) if block.intercept else None

        return collect

    def build(self, collected: tuple[Array, Array | None], ridge: Array) -> Diagonal:
        return Diagonal(*collected, ridge)
