"""One Gram matrix for all the classes, stretched to each one's curvature: for many classes."""

import numpy as np
from scipy.linalg import blas, lapack

from ..._data import costs
from ..._data.block import Block
from ..._data.source import Source
from ..._model.loss import curvatures, level_curvatures
from ..._model.objective import Collector
from ..._model.penalty import Penalty
from ..._typing import Array
from ..cholesky import DampedCholesky
from .base import MAX_VALUES, Preconditioner, Recipe
from .sampling import precision


class Shared(Preconditioner):
    is_crude = True

    def __init__(self, gram: Array, totals: Array, ridge: Array) -> None:
        self.is_single = gram.dtype == np.float32
        self.factor = DampedCholesky(gram, ridge)
        self.factors = [self.factor]
        self.diagonal = np.outer(totals / totals.mean(), gram.diagonal()) + ridge
        self.stretch = np.where(
            self.diagonal > 0, np.sqrt(self.factor.diagonal / self.diagonal), 0.0
        )
        self.whitening = np.tril(lapack.dtrtri(self.factor.lower, lower=1)[0])

    def solve(self, gradient: Array) -> Array:
        return self.colour(
            blas.dtrmm(1.0, self.whitening.T, (gradient * self.stretch).T, trans_a=1).T
        )

    def colour(self, noise: Array) -> Array:
        rows = noise.reshape(-1, noise.shape[-1])
        return blas.dtrmm(1.0, self.whitening.T, rows.T).T.reshape(noise.shape) * self.stretch

    def count_flat(self, threshold: float) -> int:
        return len(self.diagonal) * self.factor.count_flat(threshold)


class SharedRecipe(Recipe):
    def __init__(self, source: Source) -> None:
        self.source = source
        self.solve_cost = (0.3 + 0.03 * source.n_scores) * source.width**2
        self.fits = source.width**2 <= MAX_VALUES

    def cost(self, loss: float | None) -> float:
        return self.source.n_rows * self.source.gram_row_cost + 2 * costs.cholesky(
            self.source.width
        )

    def collector(self, previous: Preconditioner | None) -> Collector:
        dtype = precision(previous, self.source.n_rows, self.source.width)

        def collect(block: Block, residuals: Array) -> tuple[Array, Array]:
            weights = curvatures(residuals, block)
            return block.gram(weights.mean(axis=0), dtype), weights.sum(axis=1)

        return collect

    def level_collector(self) -> Collector:
        def collect(block: Block, residuals: Array) -> tuple[Array, Array]:
            weights = level_curvatures(residuals)
            return weights.mean() * block.gram(
                block.weights, block.dtype
            ), weights * block.row_weights().sum()

        return collect

    def build(self, collected: tuple[Array, Array], penalty: Penalty) -> Shared:
        return Shared(*collected, penalty.ridge)
