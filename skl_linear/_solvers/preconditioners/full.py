"""The whole Hessian for three or more classes, with the coupling between them."""

import numpy as np

from ..._data import costs
from ..._data.block import Block
from ..._data.source import Source
from ..._linalg.cholesky import DampedCholesky
from ..._model.hessian import class_pairs, from_pairs, pair_grams
from ..._model.loss import curvatures, probabilities
from ..._model.objective import Collector
from ..._model.penalty import Penalty
from ..._typing import Array
from .base import MAX_VALUES, Preconditioner, Recipe
from .restricted import Restricted
from .sampling import (
    Sampler,
    is_worth_sampling,
    precision,
    sample_size,
    sampled_cost,
    sampled_grams,
)


def _anchored(hessian: Array, ridge: Array, is_flat: Array) -> Array:
    """The ridge, shape ``(K, p)``, and an anchor for each column that ``is_flat``.

    Adding one number to such a column in every class changes nothing. Anchoring one class removes
    that flat direction, and changes the step along it only. It is the class with most curvature,
    since that would otherwise drown the others' in rounding.
    """
    diagonal = hessian.diagonal().reshape(-1, len(ridge))
    ridges = np.empty(diagonal.shape)
    ridges[:] = ridge
    columns = is_flat.nonzero()[0]
    anchors = diagonal[:, columns].argmax(axis=0)
    ridges[anchors, columns] += diagonal[anchors, columns] + ridge[columns]
    return ridges


class Full(Preconditioner):
    is_whole = True

    def __init__(self, hessian: Array, penalty: Penalty, from_all_rows: bool) -> None:
        ridge = penalty.ridge
        ridges = _anchored(hessian, ridge, np.ones(len(ridge), bool))
        # Steps are centred, so the ridge on what all classes share is taken out. Then it is flat.
        by_column = np.einsum("kjlj->klj", hessian.reshape(*ridges.shape, *ridges.shape))
        by_column -= ridge / len(ridges)
        self.factor = DampedCholesky(hessian, ridges.ravel())
        self.factors = [self.factor]
        self.diagonal = self.factor.diagonal.reshape(ridges.shape)
        self.is_single = hessian.dtype == np.float32
        self.is_exact = from_all_rows

    def solve(self, gradient: Array) -> Array:
        step = self.factor.solve(gradient.ravel())
        return step.astype(np.float64, copy=False).reshape(gradient.shape)

    def colour(self, noise: Array) -> Array:
        probes = np.reshape([self.factor.solve_upper(row.ravel()) for row in noise], noise.shape)
        return probes - probes.mean(axis=1, keepdims=True)


class FullRecipe(Recipe):
    """The Hessian is a sum over pairs of classes, of Gram matrices weighted by ``p_k * p_l``.

    A row matters to very few pairs, so a sample costs little more than one matrix a class does.
    """

    is_whole = True

    def __init__(self, source: Source, exact: bool = False) -> None:
        self.source = source
        self.order = source.n_scores * source.width
        self.n_pairs = source.n_scores * (source.n_scores - 1) // 2
        self.row_cost = self.n_pairs * source.gram_row_cost
        self.size = np.inf
        if not exact and is_worth_sampling(source, self.row_cost):
            self.size = sample_size(source, source.n_scores * source.gram_row_cost)
        self.solve_cost = costs.triangular_solves(self.order)
        self.factoring = costs.cholesky(self.order)
        self.fits = self.order**2 <= MAX_VALUES

    def cost(self, loss: float | None) -> float:
        source = self.source
        if loss is None:  # This build is cheap, but it commits the descent to the later ones.
            return source.n_rows * source.gram_row_cost + self.factoring + self.cost(np.inf) / 2
        if self.size == np.inf:
            return source.n_rows * self.row_cost + self.factoring
        draws = self.n_pairs * (costs.ITERATION + 3.0 * source.n_rows) + costs.assembling(
            self.order
        )
        return draws + sampled_cost(source, self.size, loss, self.factoring)

    def collector(self, previous: Preconditioner | None) -> Collector:
        dtype = precision(previous, self.source.n_rows, self.order)

        def collect_all(block: Block, errors: Array) -> tuple[Array, bool]:
            return pair_grams(block, probabilities(errors, block.rows), dtype), False

        if previous is None or self.size == np.inf:
            return collect_all
        sampler = Sampler(self.source, previous, self.size)

        def collect_sample(block: Block, errors: Array) -> tuple[Array, bool]:
            shares, weights = probabilities(errors, block.rows), curvatures(errors, block.rows)
            eagerness = sampler.rates(block, weights) / (weights + np.finfo(block.dtype).tiny)

            def pair(first: int, second: int) -> tuple[Array, Array]:
                coupling = block.rows.weighted(shares[first] * shares[second])
                return coupling, coupling * (eagerness[first] + eagerness[second])

            firsts, seconds = class_pairs(len(shares))
            return sampled_grams(block, map(pair, firsts, seconds), len(firsts), dtype), True

        return collect_sample

    def level_collector(self) -> Collector:
        def collect(block: Block, errors: Array) -> tuple[Array, bool]:
            shares = errors[:, 0] + (np.arange(len(errors)) == block.rows.labels[0])
            first, second = class_pairs(len(shares))
            return np.multiply.outer(
                shares[first] * shares[second], block.gram(block.rows.weights, block.dtype)
            ), False

        return collect

    def build(self, collected: tuple[Array, bool], penalty: Penalty) -> Preconditioner:
        hessian, from_all_rows = from_pairs(collected[0], self.source.n_scores), not collected[1]
        if penalty.is_smooth:
            return Full(hessian, penalty, from_all_rows)
        ridges = _anchored(hessian, penalty.ridge, penalty.unconstrained)
        stand_in = penalty.stand_in_curvature
        return Restricted(hessian[np.newaxis], ridges, stand_in, True, from_all_rows)
