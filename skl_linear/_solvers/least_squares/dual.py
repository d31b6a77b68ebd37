"""Least squares in the space of the rows, for more columns than rows."""

import numpy as np
from scipy.linalg import lapack

from ..._data.block import Block
from ..._data.source import Source
from ..._floats import CANCELLED
from ..._linalg.factor import GRAM_RESOLUTION, Factor
from ..._linalg.row_space import RowSpace
from ..._typing import Array
from .fit import FULL_LEVERAGE, Fit, Scored, skip_lone_rows
from .primal import fit_primal

# The kernel is inverted directly while its pivots keep this share of its largest diagonal entry.
WELL_CONDITIONED = 1e-6


def fit_dual(source: Source, ridge: Array, units: Array) -> Fit:
    block, alpha = source.whole(), ridge.max()
    if (not alpha or ridge.all()) and (fit := _invert_kernel(block, ridge, units)):
        return fit
    space = RowSpace(block, ridge / (alpha or 1.0))

    def gradient(params: Array) -> Array:
        """With the residuals of the rows themselves, since the rotation came from their kernel."""
        residuals = block.matvec(space.expand(params)) - block.rows.targets()
        return space.source.whole().rmatvec(block.rows.weighted(residuals))

    fit = fit_primal(space.source, alpha * space.factors, units, gradient=gradient)
    return fit._replace(params=space.expand(fit.params))


def _invert_kernel(block: Block, ridge: Array, units: Array) -> Fit | None:
    """The fit and its leave-one-out scores from one inverse, or None if that is inaccurate."""
    rows, alpha = block.rows, ridge.max()
    weights, targets = rows.row_weights(), rows.targets()
    roots, shares = np.sqrt(weights), weights * (block.intercept / weights.sum())
    stretch = alpha / ridge if ridge.min() < alpha else None
    if not (found := _inverse_factor(block, stretch, shares, alpha)):
        return None
    inverse, null, filler = found
    target_mean = targets @ shares
    centred = (targets - target_mean[:, np.newaxis]) * roots
    unfitted = centred @ null.T @ null
    duals = (centred - unfitted) @ inverse.T @ inverse
    params = block.rmatvec(duals * roots)
    mean = block.rmatvec(shares[np.newaxis])[0, : block.n_features]
    coef = params[:, : block.n_features]
    coef -= params[:, -1:] * mean
    coef *= 1.0 if stretch is None else stretch
    if block.intercept:
        params[:, -1] = target_mean - coef @ mean

    repeated = np.einsum("ki,ki->i", null, null)
    diagonal = np.einsum("ij,ij->j", inverse, inverse) - (shares + repeated) / (alpha + filler)
    residuals = (unfitted + alpha * duals) / roots
    left_out = np.minimum(units[rows.labels] / weights, 1.0)
    leverages = left_out * (1 - repeated - alpha * diagonal)
    # For a row that is left out whole and repeats no other, alpha cancels.
    is_whole = left_out * (1 - repeated) > 1 - FULL_LEVERAGE
    held_out = targets - np.where(is_whole, duals / roots / diagonal, residuals / (1 - leverages))
    skip_lone_rows(held_out, leverages, weights)
    if not rows.are_counts(units):
        return Fit(params, Scored(rows.with_weights(weights), targets - residuals, held_out))
    at, single = rows.split()  # Each observation is left out with its own target.
    reach = (leverages / np.maximum(1 - leverages, FULL_LEVERAGE))[at]
    held_out = held_out[:, at] + (targets[:, at] - single.targets()) * reach
    return Fit(params, Scored(single, (targets - residuals)[:, at], held_out))


def _inverse_factor(
    block: Block, stretch: Array | None, shares: Array, alpha: float
) -> tuple[Array, Array, float] | None:
    """Of the centred, weighted kernel plus ``alpha``, with its flat directions filled in.

    Centring leaves one such direction, and each row that repeats others leaves another. Also
    returns an orthonormal basis of the latter, and the curvature that all were given.
    """
    kernel, weights = block.kernel(stretch), block.rows.row_weights()
    if not np.isfinite(kernel.trace()):
        raise FloatingPointError("the kernel is not finite")
    roots, largest = np.sqrt(weights), (kernel.diagonal() * weights).max()
    filler, means = kernel.trace() / len(kernel), kernel @ shares
    offsets = means - block.intercept * (means @ shares + filler / weights.sum()) / 2
    kernel -= offsets
    kernel -= offsets[:, np.newaxis]
    if block.rows.weights is not None:
        kernel *= np.multiply.outer(roots, roots)
    null = np.zeros((0, len(kernel)))
    lower = _firm_factor(kernel, alpha, largest)
    if lower is None:
        null = np.linalg.qr(Factor.of_gram(kernel.copy(), tol=10 * CANCELLED).null.T)[0].T
        # Rows that repeat others must do so in every column, however small.
        norms = np.sqrt(block.gram_diagonal(weights[np.newaxis]))
        if not len(null) or np.any(np.abs(block.rmatvec(null * roots)) > GRAM_RESOLUTION * norms):
            return None
        kernel += filler * null.T @ null
        lower = _firm_factor(kernel, alpha, largest)
    return (
        None if lower is None else (lapack.dtrtri(lower, lower=1, overwrite_c=1)[0], null, filler)
    )


def _firm_factor(kernel: Array, alpha: float, largest: float) -> Array | None:
    work = kernel.copy()
    np.einsum("ii->i", work)[:] += alpha
    lower, failed = lapack.dpotrf(work.T, lower=1, overwrite_a=1)
    return None if failed or lower.diagonal().min() ** 2 < WELL_CONDITIONED * largest else lower
