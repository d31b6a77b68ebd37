"""Quasi-separation with few parameters: the finite coefficients at their exact limit.

The rows that still overlap pin down some directions, and there the unpenalised descent has already
converged. Along the others, the ladder chooses how far to go.
"""

import math

import numpy as np
from scipy import linalg

from ..._data.block import Block
from ..._data.source import Source
from ..._data.threads import Largest
from ..._floats import EPS
from ..._model.hessian import from_pairs, hessian, pair_grams
from ..._model.loss import cross_entropy, to_leads
from ..._model.objective import Collector
from ..._model.penalty import Penalty
from ..._typing import Array
from ..cholesky import DampedCholesky
from ..descent import Descent, Status
from ..factor import ROUNDINGS, Factor
from ..preconditioners.base import Preconditioner, Recipe
from ..stopping import Aim
from .ladder import N_RUNGS, Ladder
from .solution import Separation, Solution

# A Gram pivot under this share of its diagonal is a direction that moves no row.
UNMOVED = 1e-13
# The ladder ends when every training probability is this close to its limit.
NEAR_LIMIT = 1e-3
STALLED = 0.99
# It starts where the penalty is about this many rows, then skips to the likely last rung.
FIRST_STRENGTH = 1e-3
# The descent has gone about three times as deep as the ladder will.
BACK_OFF = 0.7
# Enough, divided by the number of rows, to tell whether a rung is the last.
ROUGH_TOL = 1e-4


def free_directions(source: Source, params: Array, depth: float) -> Array:
    """The directions, shape ``(k, m * p)``, that change no lead within ``depth`` of zero."""

    def gram(block: Block) -> Array:
        leads = to_leads(block.scores(params), block)
        close = (leads > -depth).astype(np.float64)
        if len(params) == 1:
            return block.gram(close[0])
        close.put(block.own_class, 1.0)
        return from_pairs(pair_grams(block.unweighted(), close), len(params))

    return Factor.of_gram(source.sum(gram, large=True), tol=UNMOVED).null


def solve_at_limit(
    ladder: Ladder, limit: Array, depth: float, max_iter: int, tol: float
) -> Solution | None:
    """The model, or None if rows deeper than ``depth`` free no direction after all."""
    source = ladder.source
    free = free_directions(source, limit, depth)
    collinear = free_directions(source, limit, np.inf)
    if len(free) <= len(collinear):
        return None
    units = np.tile(np.sqrt(np.append(ladder.squared_ranges, 1.0)[: source.width]), len(limit))
    basis = linalg.orth((free * units).T, rcond=0).T / units
    descent = Descent(source, max_iter, recipes=[_WithinRecipe(basis)])

    rung = max(math.ceil(math.log10(ladder.strength(0) / FIRST_STRENGTH)), 0)
    params = limit - BACK_OFF * _part_along(basis, limit, ladder.penalty(0).ridge)
    excess = math.inf
    while True:
        penalty = ladder.penalty(rung)
        params, _, point, _ = descent.minimise(
            penalty, params, ROUGH_TOL / source.n_rows, Aim.ROUGH
        )
        before, excess = excess, _distance(source, params, limit) / NEAR_LIMIT
        # If it comes no nearer, the limit lay so far out that rounding spoilt the finite part.
        is_spoilt = excess > STALLED * before and point.value - point.loss < NEAR_LIMIT
        if excess < 1 or is_spoilt or rung >= N_RUNGS:
            break
        # The distance falls a little under tenfold a rung.
        rung += math.ceil(1.1 * math.log10(excess) + 1e-9)
    result = descent.minimise(penalty, params, tol)

    blame = _coverage(free, ladder) - _coverage(collinear, ladder)
    separation = Separation(False, ladder.strength(rung), ladder.squared_ranges, blame)
    converged = result.status is Status.CONVERGED and excess < 1
    return Solution(result.params, converged, descent.n_iter, separation)


def _part_along(basis: Array, params: Array, ridge: Array) -> Array:
    """The move along ``basis`` that leaves the least penalty, the same for each class's sum."""
    roots = np.tile(np.sqrt(ridge), len(params))
    shares = np.linalg.lstsq((basis * roots).T, params.ravel() * roots, rcond=1e-10)[0]
    part = (shares @ basis).reshape(params.shape)
    return part if len(params) == 1 else part - part.mean(axis=0)


def _distance(source: Source, params: Array, limit: Array) -> float:
    def visit(block: Block) -> Largest:
        here, there = (cross_entropy(block.scores(at), block)[1] for at in (params, limit))
        return Largest(np.abs(here - there).max())

    return float(source.sum(visit).value)


def _coverage(directions: Array, ladder: Ladder) -> Array:
    """How much of each coefficient's axis the directions span, shape ``(m, d)``."""
    source = ladder.source
    shape = source.n_scores, source.n_features
    if not len(directions):
        return np.zeros(shape)
    coef = directions.reshape(-1, shape[0], source.width)[..., : shape[1]] * np.sqrt(
        ladder.squared_ranges
    )
    coef = coef.reshape(len(coef), -1)
    coef /= np.maximum(np.abs(coef).max(axis=1, keepdims=True), 1e-300)
    return np.square(linalg.orth(coef.T, rcond=1e-9)).sum(axis=1).reshape(shape)


class _Within(Preconditioner):
    """Newton's step, confined to the span of ``basis``."""

    is_exact = True

    def __init__(self, matrix: Array, ridge: Array, basis: Array) -> None:
        ridges = np.tile(ridge, len(matrix) // len(ridge))
        self.basis = basis
        self.diagonal = (matrix.diagonal() + ridges).reshape(-1, len(ridge))
        reduced = basis @ matrix @ basis.T + (basis * ridges) @ basis.T
        # The overlapping rows add nothing along the basis, except their rounding.
        rounding = ROUNDINGS * EPS * np.square(np.abs(basis) @ np.sqrt(self.diagonal.ravel()))
        self.factor = DampedCholesky(reduced, rounding + 1e-12 * reduced.diagonal().max())

    def solve(self, gradient: Array) -> Array:
        step = self.factor.solve(self.basis @ gradient.ravel()) @ self.basis
        return step.reshape(gradient.shape)

    def colour(self, noise: Array) -> Array:
        raise NotImplementedError("a confined step is never built from a sample")


class _WithinRecipe(Recipe):
    solve_cost = 0.0

    def __init__(self, basis: Array) -> None:
        self.basis = basis

    def cost(self, loss: float | None) -> float:
        return 0.0

    def collector(self, previous: Preconditioner | None) -> Collector:
        return hessian

    def build(self, collected: Array, penalty: Penalty) -> _Within:
        return _Within(collected, penalty.ridge, self.basis)
