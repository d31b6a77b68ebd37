"""The whole Hessian for three or more classes, with the coupling between them."""

import numpy as np

from ..._data import costs
from ..._data.block import Block
from ..._data.source import Source
from ..._model.hessian import outer_products, to_hessian
from ..._model.loss import curvatures, probabilities
from ..._model.objective import Collector
from ..._typing import Array
from ..cholesky import DampedCholesky
from .base import MAX_VALUES, Preconditioner, Recipe
from .sampling import Sampler, build_cost, draw, precision, sample_size


class Full(Preconditioner):
    is_whole = True

    def __init__(self, hessian: Array, ridge: Array, from_all_rows: bool) -> None:
        n_classes = len(hessian) // len(ridge)
        ridges = np.empty((n_classes, len(ridge)))
        ridges[:] = ridge
        # Adding one number to an unpenalised column of every class changes nothing. Anchoring one
        # class removes that flat direction, and changes the step along it only.
        diagonal = hessian.diagonal().reshape(ridges.shape)
        columns = np.flatnonzero(ridge == 0)
        anchors = diagonal[:, columns].argmax(axis=0)
        ridges[anchors, columns] = diagonal[anchors, columns]
        # In a penalised column the gradient has no such part, so there stiffening it is free.
        by_column = np.einsum("kjlj->klj", hessian.reshape(*ridges.shape, *ridges.shape))
        by_column += np.add.reduce(diagonal) * ((ridge > 0) / n_classes**2)
        self.factor = DampedCholesky(hessian, ridges.ravel())
        self.diagonal = self.factor.diagonal.reshape(ridges.shape)
        self.is_single = hessian.dtype == np.float32
        self.is_exact = from_all_rows and not self.is_single

    def solve(self, gradient: Array) -> Array:
        step = self.factor.solve(gradient.ravel())
        return step.astype(np.float64, copy=False).reshape(gradient.shape)

    def colour(self, noise: Array) -> Array:
        probes = np.reshape([self.factor.solve_upper(row.ravel()) for row in noise], noise.shape)
        return probes - probes.mean(axis=1, keepdims=True)

    def count_flat(self, threshold: float) -> int:
        return self.factor.count_flat(threshold)


class FullRecipe(Recipe):
    def __init__(self, source: Source, exact: bool = False) -> None:
        self.source, self.exact = source, exact
        self.order = source.n_scores * source.width
        row_cost = costs.dense_gram(self.order)
        self.size = np.inf if exact else sample_size(source, self.order, row_cost)
        self.cost = self.cost_at(np.inf)
        self.solve_cost = costs.triangular_solves(self.order)
        if self.order**2 > MAX_VALUES:
            self.cost = np.inf

    def cost_at(self, loss: float) -> float:
        cost = build_cost(
            self.source, self.order, costs.dense_gram(self.order), self.size, 2 * loss
        )
        return cost + self.source.pass_cost * (self.size < np.inf)

    def collector(self, previous: Preconditioner | None) -> Collector:
        dtype = np.float64 if self.exact else precision(previous, self.order)
        sampler = None
        if previous is not None and self.size < np.inf:
            sampler = Sampler(self.source, previous, self.size / self.source.n_scores)

        def collect(block: Block, residuals: Array) -> tuple[Array, bool]:
            shares = probabilities(residuals, block)
            if sampler is None:
                return outer_products(block, shares, block.weights, dtype), False
            rates = sampler.rates(block, curvatures(residuals, block)).sum(axis=0)
            drawn, rows, inflation = draw(block, rates, block.uniform(1))
            if not len(rows):
                return np.zeros((self.order, self.order), dtype), True
            return outer_products(drawn, shares[:, rows], drawn.weighted(inflation), dtype), True

        return collect

    def build(self, collected: tuple[Array, bool], ridge: Array) -> Full:
        products, sampled = collected
        return Full(to_hessian(products, self.source.n_scores), ridge, not sampled)
