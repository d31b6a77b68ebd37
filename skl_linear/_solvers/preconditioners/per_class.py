"""One Gram matrix a score. For two classes that is the whole Hessian."""

import numpy as np

from ..._data import costs
from ..._data.block import Block
from ..._data.source import Source
from ..._linalg.cholesky import DampedCholesky
from ..._model.loss import curvatures
from ..._model.objective import Collector
from ..._model.penalty import Penalty
from ..._typing import Array
from .base import MAX_VALUES, Preconditioner, Recipe, level_curvatures
from .restricted import Restricted
from .sampling import (
    Sampler,
    is_worth_sampling,
    precision,
    sample_size,
    sampled_cost,
    sampled_grams,
)


class PerClass(Preconditioner):
    def __init__(self, grams: Array, ridge: Array, from_all_rows: bool) -> None:
        self.factors = [DampedCholesky(gram, ridge) for gram in grams]
        self.diagonal = np.array([factor.diagonal for factor in self.factors])
        self.is_single = grams.dtype == np.float32
        self.is_whole = len(grams) == 1
        self.is_exact = from_all_rows and self.is_whole

    def solve(self, gradient: Array) -> Array:
        pairs = zip(self.factors, gradient, strict=True)
        return np.array([factor.solve(row) for factor, row in pairs], np.float64)

    def colour(self, noise: Array) -> Array:
        return np.array([list(map(DampedCholesky.solve_upper, self.factors, n)) for n in noise])


class PerClassRecipe(Recipe):
    def __init__(self, source: Source, exact: bool = False) -> None:
        self.source, self.is_whole = source, source.n_scores == 1
        width, n_scores = source.width, source.n_scores
        self.row_cost = n_scores * source.gram_row_cost
        self.size = np.inf
        if not exact and is_worth_sampling(source, self.row_cost):
            self.size = sample_size(source, self.row_cost)
        self.solve_cost = n_scores * costs.triangular_solves(width)
        self.factoring = n_scores * costs.cholesky(width) + (n_scores - 1) * costs.another_matrix(
            width
        )
        self.fits = n_scores * width**2 <= MAX_VALUES

    def cost(self, loss: float | None) -> float:
        if loss is None:
            return self.source.n_rows * self.source.gram_row_cost + self.factoring
        if self.size == np.inf:
            return self.source.n_rows * self.row_cost + self.factoring
        return sampled_cost(self.source, self.size, loss, self.factoring)

    def collector(self, previous: Preconditioner | None) -> Collector:
        width = self.source.width
        dtype = precision(previous, self.source.n_rows, width)
        sampler = None
        if previous is not None and self.size < np.inf:
            sampler = Sampler(self.source, previous, self.size)

        def collect(block: Block, errors: Array) -> tuple[Array, bool]:
            weights = curvatures(errors, block.rows)
            if sampler is None:
                return block.grams(weights, dtype), False
            requests = zip(weights, sampler.rates(block, weights), strict=True)
            return sampled_grams(block, requests, len(weights), dtype), True

        return collect

    def level_collector(self) -> Collector:
        def collect(block: Block, errors: Array) -> tuple[Array, bool]:
            gram = block.gram(block.rows.weights, block.dtype)
            return np.multiply.outer(level_curvatures(errors), gram), False

        return collect

    def build(self, collected: tuple[Array, bool], penalty: Penalty) -> Preconditioner:
        grams, sampled = collected
        if penalty.is_smooth:
            return PerClass(grams, penalty.ridge, not sampled)
        return Restricted(
            grams, penalty.ridge, penalty.stand_in_curvature, len(grams) == 1, not sampled
        )
