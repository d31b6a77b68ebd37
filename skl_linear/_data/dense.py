"""Blocks of a dense array."""

from typing import Any

import numpy as np

from .._typing import Array
from .block import Block, sum_arrays

# Up to this many columns, products run faster along columns than along such short rows.
NARROW = 32
# BLAS multiplies in place up to this many multiplications, and beyond it copies both sides first.
# With only a few scores that copy costs more than the product, so products go run by run.
UNPACKED_PRODUCT = 900_000
FEW_SCORES = 48
SHORTEST_RUN = 16


def _runs(X: Array, n_scores: int) -> Array | None:
    """A view of nearly all of X, shape ``(runs, rows, d)``, or None if one product is better."""
    if n_scores == 1 or n_scores > FEW_SCORES or 4 * n_scores * X.size <= UNPACKED_PRODUCT:
        return None
    count = n_scores * X.size // UNPACKED_PRODUCT + 1
    length = len(X) // count
    return X[: count * length].reshape(count, length, -1) if length >= SHORTEST_RUN else None


class DenseBlock(Block):
    @staticmethod
    def prepare(X: Array, shift: Array | None) -> Array:
        """``X - shift`` in float64 and a layout that BLAS takes; X itself if it already is."""
        if shift is None and DenseBlock.is_ready(X):
            return np.asarray(X)
        by_columns = X.shape[1] <= NARROW or abs(X.strides[0]) < abs(X.strides[1])
        order: Any = "F" if by_columns else "C"
        if shift is None:
            return np.array(X, np.float64, order=order)
        return np.subtract(X, shift, dtype=np.float64, order=order)

    @staticmethod
    def is_ready(X: Array) -> bool:
        return X.dtype == np.float64 and min(X.strides) == X.itemsize and X.flags.aligned

    @staticmethod
    def times(X: Array, coef: Array) -> Array:
        runs = _runs(X, len(coef))
        if runs is None:
            return coef @ X.T
        scores = np.empty((len(coef), len(X)))
        done = len(runs) * runs.shape[1]
        by_run = scores[:, :done].reshape(len(coef), len(runs), -1).swapaxes(0, 1)
        if X.strides[0] > X.strides[1]:
            by_run[...] = (runs @ np.ascontiguousarray(coef.T)).swapaxes(1, 2)
        else:
            np.matmul(coef, runs.swapaxes(1, 2), out=by_run)
        scores[:, done:] = coef @ X[done:].T
        return scores

    @staticmethod
    def transposed_times(X: Array, residuals: Array) -> Array:
        runs = _runs(X, len(residuals))
        if runs is None:
            # Unlike @, dot always releases the GIL, but it copies an X that has gaps.
            return np.dot(residuals, X) if X.flags.forc else residuals @ X
        done = len(runs) * runs.shape[1]
        by_run = residuals[:, :done].reshape(len(residuals), len(runs), -1).swapaxes(0, 1)
        return np.add.reduce(by_run @ runs) + residuals[:, done:] @ X[done:]

    def _pull(self, residuals: Array) -> Array:
        return self.transposed_times(self.X, residuals)

    def _squares(self, weights: Array) -> Array:
        step = max(2**16 // self.n_features, 4 * len(weights))
        runs = (slice(start, start + step) for start in range(0, self.n_rows, step))
        return sum_arrays(weights[:, rows] @ np.square(self.X[rows]) for rows in runs)

    def dense(self) -> Array:
        return self.X

    def gram(self, weights: Array | None, dtype: Any = np.float64) -> Array:
        if weights is None and not self.intercept and dtype is np.float64:
            return self.X.T @ self.X
        return super().gram(weights, dtype)

    def extremes(self) -> tuple[Array, Array]:
        return self.X.min(axis=0), self.X.max(axis=0)

    def kernel(self, column_weights: Array | None = None) -> Array:
        if column_weights is None:
            return self.X @ self.X.T
        step, roots = max(2**20 // self.n_rows, self.n_rows), np.sqrt(column_weights)
        runs = (slice(start, start + step) for start in range(0, self.n_features, step))
        parts = (self.X[:, columns] * roots[columns] for columns in runs)
        return sum_arrays(part @ part.T for part in parts)
