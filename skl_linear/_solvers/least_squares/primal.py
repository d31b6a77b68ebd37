"""Least squares from the Gram matrix of the columns, for more rows than columns."""

import numpy as np

from ..._data import threads
from ..._data.block import Block
from ..._data.source import Source
from ..._model.moments import Centred, Moments
from ..._typing import Array
from ..factor import Factor, factor_columns
from .fit import Fit, Scored, skip_lone_rows
from .representatives import representatives

# A Cholesky solution loses the square of its least pivot; below this, the rows win the digits back.
REFINE_BELOW = 3e-3
N_REFINEMENTS = 2
# Leverages cost as much a row as the Gram matrix does, so wide data get fewer representatives.
SAMPLE_BITS, WIDE_SAMPLE_BITS, WIDE = 11, 10, 40


def fit_primal(source: Source, alpha: float, units: Array, moments: Moments | None = None) -> Fit:
    centred = Centred(moments or Moments.of(source), source.intercept)
    factor, coef = solve_primal(source, centred, alpha)
    params = centred.params(coef, centred.target_mean)
    rows, weights = sample_rows(source, centred, coef)
    fitted = rows.scores(params)
    held_out = fitted - _own_pull(rows, weights, fitted, factor, centred, coef, units)
    return Fit(params, Scored(rows.labels, weights, fitted, held_out))


def solve_primal(source: Source, centred: Centred, alpha: float) -> tuple[Factor, Array]:
    factor, whitened = factor_columns(source, centred, alpha)
    if whitened is not None:
        return factor, factor.coefficients(whitened)
    coef = factor.solve(centred.cross)
    for _ in range(N_REFINEMENTS * (factor.least_pivot < REFINE_BELOW)):
        coef += factor.solve(_residual_products(source, centred, coef) - alpha * coef)
    return factor, coef


def sample_rows(source: Source, centred: Centred, coef: Array) -> tuple[Block, Array]:
    priors = centred.target_mean - centred.target_mean.mean() * (len(coef) > 1)
    spread = np.sqrt(abs(np.vdot(coef, centred.cross)) / centred.weight + priors @ priors) or 1.0
    bits = SAMPLE_BITS if source.n_features < WIDE else WIDE_SAMPLE_BITS
    return representatives(source, centred.params(coef, centred.target_mean), spread, bits)


def _residual_products(source: Source, centred: Centred, coef: Array) -> Array:
    params, n_classes = centred.params(coef, centred.target_mean), source.n_classes
    pulled = source.sum(lambda b: b.pull(b.weighted(b.targets(n_classes) - b.scores(params))))
    return centred.about_mean(pulled)


def _own_pull(
    rows: Block,
    weights: Array,
    fitted: Array,
    factor: Factor,
    centred: Centred,
    coef: Array,
    units: Array,
) -> Array:
    """How far one unit of each row's weight has pulled its own scores."""

    def whiten(index: int) -> Array:
        return factor.forward(chunks[index].dense() - centred.mean)

    chunks = [chunk for _, chunk in rows.chunks(min(rows.width, 128))]
    whitened = np.concatenate(threads.run(whiten, len(chunks)))
    left_out = np.minimum(units[rows.labels], rows.row_weights())
    leverages = np.einsum("nr,nr->n", whitened, whitened) + centred.intercept / centred.weight
    leverages *= left_out
    pull = (rows.targets(len(units)) - fitted) * (leverages / (1 - leverages))
    alone = skip_lone_rows(pull, leverages, weights)
    if len(alone):
        # Without such a row, the shortest solution drops the direction that only it informs.
        directions = factor.coefficients(whitened[alone])
        lengths = np.einsum("nd,nd->n", directions, directions)
        pull[:, alone] = coef @ directions.T / (left_out[alone] * lengths)
    return pull
