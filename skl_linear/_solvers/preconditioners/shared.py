"""One Gram matrix for all the classes, stretched to each one's curvature: for many classes."""

import numpy as np
from scipy.linalg import blas

from ..._data import costs
from ..._data.block import Block
from ..._data.source import Source
from ..._linalg.cholesky import DampedCholesky
from ..._linalg.leverages import whitening
from ..._model.loss import curvatures
from ..._model.objective import Collector
from ..._model.penalty import Penalty
from ..._typing import Array
from .base import MAX_VALUES, Preconditioner, Recipe, level_curvatures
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
        self.whitening = whitening(self.factor.lower)

    def solve(self, gradient: Array) -> Array:
        return self.colour(
            blas.dtrmm(1.0, self.whitening.T, (gradient * self.stretch).T, trans_a=1).T
        )

    def colour(self, noise: Array) -> Array:
        rows = noise.reshape(-1, noise.shape[-1])
        return blas.dtrmm(1.0, self.whitening.T, rows.T).T.reshape(noise.shape) * self.stretch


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

        def collect(block: Block, errors: Array) -> tuple[Array, Array]:
            weights = curvatures(errors, block.rows)
            return block.gram(weights.mean(axis=0), dtype), weights.sum(axis=1)

        return collect

    def level_collector(self) -> Collector:
        def collect(block: Block, errors: Array) -> tuple[Array, Array]:
            weights = level_curvatures(errors)
            return weights.mean() * block.gram(
                block.rows.weights, block.dtype
            ), weights * block.rows.row_weights().sum()

        return collect

    def build(self, collected: tuple[Array, Array], penalty: Penalty) -> Shared:
        return Shared(*collected, penalty.ridge)
