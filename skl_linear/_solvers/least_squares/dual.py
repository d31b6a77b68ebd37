"""Least squares in the space of the rows, for more columns than rows."""

import numpy as np
from scipy.linalg import lapack

from ..._data.array_source import ArraySource
from ..._data.block import Block
from ..._data.dense import DenseBlock
from ..._data.source import Source
from ..._typing import Array
from ..factor import Factor
from .fit import Fit, Scored, skip_lone_rows
from .primal import fit_primal

# The kernel is inverted directly while its pivots keep this share of its largest diagonal entry.
WELL_CONDITIONED = 1e-6
# Columns within this factor of each other in size can share a kernel without losing digits.
BAND = 100.0
# A kernel pivot under this share of its diagonal is rounding: the row repeats others.
REPEATED_ROW = 1e-12


def fit_dual(source: Source, alpha: float, units: Array) -> Fit:
    rows = source.whole()
    fit = _invert_kernel(rows, alpha, units)
    if fit is not None:
        return fit
    space = RowSpace(rows)
    fit = fit_primal(ArraySource.of(space.reduced, source.n_classes), alpha, units)
    return fit._replace(params=space.expand(fit.params))


def _invert_kernel(rows: Block, alpha: float, units: Array) -> Fit | None:
    """The fit and its leave-one-out scores from one inverse, or None if that is inaccurate."""
    weights, targets = rows.row_weights(), rows.targets(len(units))
    roots, shares = np.sqrt(weights), weights * (rows.intercept / weights.sum())
    inverse, filler = _inverse_factor(rows, shares, alpha)
    if inverse is None:
        return None
    target_mean = targets @ shares
    duals = ((targets - target_mean[:, np.newaxis]) * roots) @ inverse.T @ inverse
    params = rows.pull(duals * roots)
    if rows.intercept:
        mean = rows.pull(shares[np.newaxis])[0, :-1]
        params[:, :-1] -= params[:, -1:] * mean
        params[:, -1] = target_mean - params[:, :-1] @ mean

    diagonal = np.einsum("ij,ij->j", inverse, inverse) - shares / (alpha + filler * weights.sum())
    left_out = np.minimum(units[rows.labels] / weights, 1.0)
    leverages = left_out * (1 - alpha * diagonal)
    duals /= roots
    held_out = targets - duals * np.where(
        left_out > 1 - 1e-12, 1 / diagonal, alpha / (1 - leverages)
    )
    skip_lone_rows(held_out, leverages, weights)
    return Fit(params, Scored(rows.labels, weights, targets - alpha * duals, held_out))


def _inverse_factor(rows: Block, shares: Array, alpha: float) -> tuple[Array | None, float]:
    """Of the centred, weighted kernel plus ``alpha``; and the constant that was added to it."""
    kernel, weights = rows.kernel(), rows.row_weights()
    if not np.isfinite(kernel.trace()):
        raise FloatingPointError("the kernel is not finite")
    largest = (kernel.diagonal() * weights).max()
    # Centring leaves one flat direction; the constant fills it without touching the solution.
    filler = kernel.trace() / len(kernel) / weights.sum()
    means = kernel @ shares
    offsets = means - rows.intercept * (means @ shares + filler) / 2
    kernel -= offsets
    kernel -= offsets[:, np.newaxis]
    if rows.weights is not None:
        kernel *= np.multiply.outer(np.sqrt(weights), np.sqrt(weights))
    np.einsum("ii->i", kernel)[:] += alpha
    lower, failed = lapack.dpotrf(kernel.T, lower=1, overwrite_a=1)
    if failed or lower.diagonal().min() ** 2 < WELL_CONDITIONED * largest:
        return None, filler
    return lapack.dtrtri(lower, lower=1, overwrite_c=1)[0], filler


class RowSpace:
    """The same rows in fewer columns, by a rotation, which keeps penalties and minimum norms.

    Each band of columns of like size is rotated on its own, so that none drowns another.
    """

    def __init__(self, rows: Block) -> None:
        self.n_features = rows.n_features
        sizes = np.sqrt(rows.gram_diagonal(np.ones((1, rows.n_rows)))[0, : rows.n_features])
        if not np.isfinite(sizes).all():
            raise FloatingPointError("the columns are not finite")
        bands = np.floor(np.log(sizes.max() / sizes) / np.log(BAND))
        self.bands = [
            _Band(rows, np.flatnonzero(bands == band)) for band in np.unique(bands[sizes > 0])
        ]
        X = np.hstack([band.values for band in self.bands] or [np.zeros((rows.n_rows, 1))])
        self.reduced = DenseBlock(X, rows.labels, rows.weights, rows.intercept)

    def expand(self, params: Array) -> Array:
        """From parameters on the reduced columns to parameters on the original ones."""
        expanded = np.zeros((len(params), self.n_features + self.reduced.intercept))
        expanded[:, self.n_features :] = params[:, self.reduced.n_features :]
        start = 0
        for band in self.bands:
            stop = start + band.values.shape[1]
            expanded[:, band.columns] = band.expand(params[:, start:stop])
            start = stop
        return expanded


class _Band:
    def __init__(self, rows: Block, columns: Array) -> None:
        self.columns = columns
        self.rows = rows.columns(columns).without_intercept()
        self.factor = None
        if len(columns) <= rows.n_rows:
            self.values = self.rows.dense()
            return
        kernel = self.rows.kernel()
        self.factor = Factor.of_gram(kernel.copy(), tol=REPEATED_ROW)
        self.values = self.factor.forward(kernel)

    def expand(self, coef: Array) -> Array:
        if self.factor is None:
            return coef
        duals = np.zeros((len(coef), self.rows.n_rows))
        kept = self.factor.kept
        duals[:, kept] = self.factor.backward(coef) / self.factor.scale[kept]
        return self.rows.pull(duals)
