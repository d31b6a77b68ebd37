"""Least squares from the Gram matrix of the columns, for more rows than columns."""

from collections.abc import Callable

import numpy as np

from ..._data import threads
from ..._data.block import Block
from ..._data.source import Source
from ..._linalg.factor import Factor, factor_columns
from ..._linalg.leverages import leave_one_out
from ..._model.loss import SQUARED
from ..._model.moments import Centred, Moments
from ..._model.objective import Objective
from ..._typing import Array
from .fit import Fit, Scored, skip_lone_rows
from .refined import solve_refined
from .representatives import representatives

# A Cholesky solution loses the square of its least pivot; below this, the rows win the digits back.
REFINE_BELOW = 3e-3
N_REFINEMENTS = 2
# Leverages cost as much a row as the Gram matrix does, so wide data get fewer representatives.
SAMPLE_BITS, WIDE_SAMPLE_BITS, WIDE = 11, 10, 40
# From parameters to the gradient of half the squared error.
Gradient = Callable[[Array], Array]


def fit_primal(
    source: Source,
    ridge: Array,
    units: Array,
    moments: Moments | None = None,
    gradient: Gradient | None = None,
) -> Fit:
    if moments is None and (refined := solve_refined(source, ridge)):
        centred, factor, coef = refined
    else:
        centred = Centred(moments or Moments.of(source), source.intercept)
        factor, coef = solve_primal(source, centred, ridge, gradient)
    params = centred.params(coef, centred.target_mean)
    block, weights = sample_rows(source, centred, coef, units)
    fitted = block.matvec(params)
    held_out = _held_out(block, weights, fitted, factor, centred, coef, units)
    return Fit(params, Scored(block.rows.with_weights(weights), fitted, held_out))


def solve_primal(
    source: Source, centred: Centred, ridge: Array | float, gradient: Gradient | None = None
) -> tuple[Factor, Array]:
    """A ``gradient`` that is more accurate than the source's own refines the solution."""
    factor, whitened = factor_columns(source, centred, ridge)
    coef = factor.solve(centred.cross) if whitened is None else factor.coefficients(whitened)
    if gradient is None and (whitened is not None or factor.least_pivot >= REFINE_BELOW):
        return factor, coef
    gradient = gradient or (
        lambda params: Objective(source, loss=SQUARED).evaluate(params).gradient
    )
    for _ in range(N_REFINEMENTS):
        slopes = centred.about_mean(gradient(centred.params(coef, centred.target_mean)))
        coef -= factor.solve(slopes + ridge * coef)
    return factor, coef


def sample_rows(source: Source, centred: Centred, coef: Array, units: Array) -> tuple[Block, Array]:
    priors = centred.target_mean - centred.target_mean.mean() * (len(coef) > 1)
    spread = np.sqrt(abs(np.vdot(coef, centred.cross)) / centred.weight + priors @ priors) or 1.0
    bits = SAMPLE_BITS if source.n_features < WIDE else WIDE_SAMPLE_BITS
    block, weights = representatives(
        source, centred.params(coef, centred.target_mean), spread, bits
    )
    if not block.rows.are_counts(units):
        return block, weights
    return block.split(), block.rows.with_weights(weights).split()[1].row_weights()


def _held_out(
    block: Block,
    weights: Array,
    fitted: Array,
    factor: Factor,
    centred: Centred,
    coef: Array,
    units: Array,
) -> Array:
    """Each row's scores from a fit with one unit less of its weight."""

    def whiten(index: int) -> Array:
        return factor.forward(chunks[index].dense() - centred.mean)

    rows, chunks = block.rows, [chunk for _, chunk in block.chunks(min(block.width, 128))]
    whitened = np.concatenate(threads.run(whiten, len(chunks)))
    left_out = np.minimum(units[rows.labels], rows.row_weights())
    leverages = np.einsum("nr,nr->n", whitened, whitened) + centred.intercept / centred.weight
    leverages *= left_out
    held_out = leave_one_out(fitted, fitted - rows.targets(), leverages, 1.0)
    alone = skip_lone_rows(held_out, leverages, weights)
    if len(alone):
        # Without such a row, the shortest solution drops the direction that only it informs.
        directions = factor.coefficients(whitened[alone])
        lengths = np.einsum("nd,nd->n", directions, directions)
        held_out[:, alone] = fitted[:, alone] - coef @ directions.T / (left_out[alone] * lengths)
    return held_out
