"""The Hessian's diagonal, with each column's weighted mean projected out."""

import numpy as np

from ..._data.block import Block
from ..._data.source import Source
from ..._floats import TINY
from ..._model.loss import curvatures
from ..._model.objective import Collector
from ..._model.penalty import Penalty
from ..._typing import Array
from .base import Preconditioner, Recipe, Restrictable

# A centred sum of squares under this many roundings of the raw one is noise.
ROUNDINGS = 1e3


class Diagonal(Restrictable):
    is_crude = True

    def __init__(self, squares: Array, sums: Array | None, penalty: Penalty) -> None:
        cancelled = ROUNDINGS * np.finfo(squares.dtype).eps
        squares = squares.astype(np.float64, copy=False)
        self.diagonal = squares + penalty.ridge
        self.means = None
        if sums is not None:
            sums = sums.astype(np.float64, copy=False)
            self.means = sums / np.maximum(sums[:, -1:], TINY)
            self.means[:, -1] = 0.0
            squares = np.maximum(squares - sums * self.means, cancelled * squares)
        self.centred = squares + penalty.ridge
        if not penalty.is_smooth:
            self.centred = np.where(self.centred > TINY, self.centred, penalty.stand_in_curvature)
        self.inverse = np.where(self.centred > TINY, 1 / self.centred, 0.0)

    def solve(self, gradient: Array) -> Array:
        step = self._centre(gradient)
        step *= self.inverse
        return self._uncentre(step)

    def inverse_square(self, gradient: Array) -> float:
        centred = self._centre(gradient)
        return float(np.vdot(np.square(centred, out=centred), self.inverse))

    def solve_within(self, vectors: Array, free: Array) -> Array:
        return self._uncentre(self._centre(vectors) * (self.inverse * free))

    def times(self, vectors: Array) -> Array:
        images = vectors * self.centred
        if self.means is not None:
            images[..., -1] += np.einsum("kmp,mp->km", vectors, self.means) * self.centred[:, -1]
            images += self.means * images[..., -1:]
        return images

    def _centre(self, gradient: Array) -> Array:
        if self.means is None:
            return gradient.copy()
        centred = self.means * -gradient[..., -1:]
        centred += gradient
        return centred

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
        def collect(block: Block, errors: Array) -> tuple[Array, Array | None]:
            weights = curvatures(errors, block.rows)
            return block.gram_diagonal(weights), block.rmatvec(weights) if block.intercept else None

        return collect

    def build(self, collected: tuple[Array, Array | None], penalty: Penalty) -> Diagonal:
        return Diagonal(*collected, penalty)
