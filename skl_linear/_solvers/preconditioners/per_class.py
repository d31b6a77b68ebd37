"""One Gram matrix a score. For two classes that is the whole Hessian."""

import numpy as np

from ..._data import costs
from ..._data.block import Block
from ..._data.source import Source
from ..._model.loss import curvatures
from ..._model.objective import Collector
from ..._typing import Array
from ..cholesky import DampedCholesky
from .base import MAX_VALUES, Preconditioner, Recipe
from .sampling import Sampler, build_cost, draw, precision, sample_size


class PerClass(Preconditioner):
    def __init__(self, grams: Array, ridge: Array, from_all_rows: bool) -> None:
        self.factors = [DampedCholesky(gram, ridge) for gram in grams]
        self.diagonal = np.array([factor.diagonal for factor in self.factors])
        self.is_single = grams.dtype == np.float32
        self.is_whole = len(grams) == 1
        self.is_exact = from_all_rows and self.is_whole and not self.is_single

    def solve(self, gradient: Array) -> Array:
        pairs = zip(self.factors, gradient, strict=True)
        return np.array([factor.solve(row) for factor, row in pairs], np.float64)

    def colour(self, noise: Array) -> Array:
        return np.array([list(map(DampedCholesky.solve_upper, self.factors, n)) for n in noise])

    def count_flat(self, threshold: float) -> int:
        return sum(factor.count_flat(threshold) for factor in self.factors)


class PerClassRecipe(Recipe):
    def __init__(self, source: Source, exact: bool = False) -> None:
        self.source, self.exact = source, exact
        width, n_scores = source.width, source.n_scores
        self.size = np.inf if exact else sample_size(source, width, n_scores * source.gram_row_cost)
        self.cost = self.cost_at(np.inf)
        self.solve_cost = n_scores * costs.triangular_solves(width)
        if n_scores * width**2 > MAX_VALUES:
            self.cost = np.inf

    def cost_at(self, loss: float) -> float:
        source, count = self.source, self.source.n_scores
        share = loss * min(2 / count, 1)
        one = build_cost(source, source.width, source.gram_row_cost, self.size, share)
        return count * one + source.pass_cost * (self.size < np.inf)

    def collector(self, previous: Preconditioner | None) -> Collector:
        width = self.source.width
        dtype = np.float64 if self.exact else precision(previous, width)
        sampler = None
        if previous is not None and self.size < np.inf:
            sampler = Sampler(self.source, previous, self.size)

        def collect(block: Block, residuals: Array) -> tuple[Array, bool]:
            weights = curvatures(residuals, block)
            if sampler is None:
                return np.array([block.gram(row, dtype) for row in weights]), False
            grams = np.zeros((len(weights), width, width), dtype)
            uniform = block.uniform(1)
            for gram, row, rates in zip(grams, weights, sampler.rates(block, weights), strict=True):
                drawn, rows, inflation = draw(block, rates, uniform)
                if len(rows):
                    gram[:] = drawn.gram(row[rows] * inflation, dtype)
            return grams, True

        return collect

    def build(self, collected: tuple[Array, bool], ridge: Array) -> PerClass:
        grams, sampled = collected
        return PerClass(grams, ridge, not sampled)
