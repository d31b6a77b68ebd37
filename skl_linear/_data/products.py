"""Products of dense arrays, cut into the pieces that BLAS runs fastest."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._typing import Array

# BLAS multiplies in place up to this many multiplications, and beyond it copies both sides first.
# With only a few scores that copy costs more than the product, so products go run by run.
UNPACKED_PRODUCT = 950_000
FEW_SCORES = 48
SHORTEST_RUN = 16
# Up to this width a general product, run by run, beats the symmetric one: with X laid out by
# columns, and by rows.
GENERAL_WIDTH = (32, 56)
# A temporary array of this many bytes stays in cache.
CACHED_BYTES = 2**19
# Transposing goes this many values at a time, so that they stay in the nearest cache.
TRANSPOSED_VALUES = 2**14


def sum_arrays(arrays: Iterator[Array]) -> Array:
    """Sum freshly made arrays into the first."""
    total = next(arrays)
    for array in arrays:
        total += array
    return total


def runs_of(count: int, step: int) -> Iterator[slice]:
    """Cut ``range(count)`` into even runs of at most ``step``."""
    if count <= step:
        return iter([slice(0, count)])
    step = math.ceil(count / math.ceil(count / step))
    return (slice(start, start + step) for start in range(0, count, step))


def copy_shifted(X: Array, shift: Array | None, out: Array) -> None:
    """Write ``X - shift`` to ``out``. The subtraction is in float64, whatever their types."""
    is_transposed = X.strides[0] > X.strides[1] and out.strides[0] <= out.strides[1]
    step = max(TRANSPOSED_VALUES // (X.shape[1] or 1), 64) if is_transposed else len(X)
    for run in runs_of(len(X), step):
        if shift is None:
            out[run] = X[run]
        elif is_transposed and out.dtype == np.float64:  # A copy transposes faster than a ufunc.
            out[run] = X[run]
            out[run] -= shift
        else:
            np.subtract(X[run], shift, out=out[run])


def _stacked(X: Array, n_scores: int) -> Array | None:
    """A view of nearly all of X, shape ``(runs, rows, d)``, or None if one product is better."""
    if n_scores == 1 or n_scores > FEW_SCORES or 4 * n_scores * X.size <= UNPACKED_PRODUCT:
        return None
    count = n_scores * X.size // UNPACKED_PRODUCT + 1
    length = len(X) // count
    return X[: count * length].reshape(count, length, -1) if length >= SHORTEST_RUN else None


def times(X: Array, coef: Array) -> Array:
    """``coef @ X.T``, C-contiguous."""
    runs = _stacked(X, len(coef))
    if runs is None:
        return coef @ X.T
    scores = np.empty((len(coef), len(X)), coef.dtype)
    done = len(runs) * runs.shape[1]
    by_run = scores[:, :done].reshape(len(coef), len(runs), -1).swapaxes(0, 1)
    if X.strides[0] > X.strides[1]:
        by_run[...] = (runs @ np.ascontiguousarray(coef.T)).swapaxes(1, 2)
    else:
        np.matmul(coef, runs.swapaxes(1, 2), out=by_run)
    if done < len(X):
        scores[:, done:] = coef @ X[done:].T
    return scores


def transposed_times(X: Array, residuals: Array) -> Array:
    """``residuals @ X``."""
    runs = _stacked(X, len(residuals))
    if runs is None:
        # Unlike @, dot always releases the GIL, but it copies an X that has gaps.
        return np.dot(residuals, X) if X.flags.forc else residuals @ X
    done = len(runs) * runs.shape[1]
    by_run = residuals[:, :done].reshape(len(residuals), len(runs), -1).swapaxes(0, 1)
    total = np.add.reduce(by_run @ runs)
    return total + residuals[:, done:] @ X[done:] if done < len(X) else total


def weighted_gram(X: Array, weights: Array | None, dtype: Any) -> Array:
    """``X.T @ diag(weights) @ X`` in ``dtype``."""
    n_rows, width = X.shape
    if weights is None and X.dtype == dtype and width > GENERAL_WIDTH[0]:
        return X.T @ X
    weights = np.ones(n_rows, dtype) if weights is None else weights.astype(dtype, copy=False)
    is_general = width <= GENERAL_WIDTH[X.strides[0] > X.strides[1]]
    factors = (weights if is_general else np.sqrt(weights))[:, np.newaxis]

    def product(run: slice) -> Array:
        rows = X[run].astype(dtype, copy=False)
        scaled = rows * factors[run]
        return scaled.T @ (rows if is_general else scaled)

    # Short enough to stay in cache, yet long enough to outweigh adding up the products.
    step = max(CACHED_BYTES // (factors.itemsize * width or 1), min(4 * width, 4096))
    if is_general:
        step = min(step, UNPACKED_PRODUCT // (width**2 or 1))
    if n_rows <= step:
        return product(slice(None))
    return sum_arrays(map(product, runs_of(n_rows, step)))
