"""Blocks of a dense array."""

from typing import Any

import numpy as np

from .._typing import Array
from .block import Block, sum_arrays

# Up to this many columns, products run faster along columns than along such short rows.
NARROW = 32


class DenseBlock(Block):
    @staticmethod
    def prepare(X: Array, shift: Array | None) -> Array:
        """``X - shift`` in float64 and a layout that BLAS takes; X itself if it already is."""
        if shift is None and DenseBlock.is_ready(X):
            return np.asarray(X)
        by_columns = X.shape[1] <= NARROW or abs(X.strides[0]) < abs(X.strides[1])
        values = np.array(X, np.float64, order="F" if by_columns else "C")
        if shift is not None:
            values -= shift
        return values

    @staticmethod
    def is_ready(X: Array) -> bool:
        return X.dtype == np.float64 and min(X.strides) == X.itemsize and X.flags.aligned

    @staticmethod
    def times(X: Array, coef: Array) -> Array:
        return coef @ X.T

    def _pull(self, residuals: Array) -> Array:
        return residuals @ self.X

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
        X = self.X if column_weights is None else self.X * np.sqrt(column_weights)
        return X @ X.T
