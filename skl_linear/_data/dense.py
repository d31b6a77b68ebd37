"""Blocks of a dense array."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from .._typing import Array
from . import products
from .block import Block
from .products import runs_of, sum_arrays

# Up to this many columns, products run faster along columns than along such short rows.
NARROW = 32
# From this many classes, adding each row to its own beats a product with them all.
MANY_CLASSES = 16


class DenseBlock(Block):
    times = staticmethod(products.times)

    @staticmethod
    def prepare(X: Array, shift: Array | None, dtype: Any = np.float64) -> Array:
        """``X - shift`` in ``dtype`` and a layout that BLAS takes; X itself if it already is."""
        if shift is None and DenseBlock.is_ready(X, dtype):
            return np.asarray(X)
        by_columns = X.shape[1] <= NARROW or abs(X.strides[0]) < abs(X.strides[1])
        ready = np.empty(X.shape, dtype, "F" if by_columns else "C")
        products.copy_shifted(X, shift, ready)
        return ready

    @staticmethod
    def is_ready(X: Array, dtype: Any) -> bool:
        return X.dtype == dtype and min(X.strides) == X.itemsize and X.flags.aligned

    def _rmatvec(self, residuals: Array) -> Array:
        return products.transposed_times(self.X, residuals)

    def absolute_rmatvec(self, sizes: Array) -> Array:
        parts = self.chunks(self.width)  # So that a large block is not copied whole.
        return sum_arrays(Block.absolute_rmatvec(part, sizes[:, run]) for run, part in parts)

    def _squares(self, weights: Array) -> Array:
        runs = runs_of(self.n_rows, max(2**16 // self.n_features, 4 * len(weights)))
        return sum_arrays(weights[:, rows] @ np.square(self.X[rows]) for rows in runs)

    def _gram(self, weights: Array | None, dtype: Any) -> Array:
        return products.weighted_gram(self.X, weights, dtype)

    def class_sums(self) -> Array:
        rows = self.rows
        if rows.n_classes < MANY_CLASSES or rows.shares is not None:
            return super().class_sums()
        members = rows.row_weights(), rows.labels, np.arange(self.n_rows + 1)
        return sparse.csc_array(members, (rows.n_classes, self.n_rows)) @ self.X

    def dense(self) -> Array:
        return self.X

    def extremes(self, within: tuple[Array, Array] | None = None) -> tuple[Array, Array]:
        above = below = self.X
        if within is not None:
            above = np.where(within[0] < self.X, self.X, np.inf)
            below = np.where(within[1] > self.X, self.X, -np.inf)
        return above.min(axis=0, initial=np.inf), below.max(axis=0, initial=-np.inf)

    def has_between(self, low: Array, high: Array) -> Array:
        return np.logical_or.reduce((low < self.X) & (high > self.X))

    def map_values(self, function: Callable[[Array], Array]) -> Block:
        return DenseBlock(function(self.X), self.rows, self.intercept)

    def kernel(self, column_weights: Array | None = None) -> Array:
        if column_weights is None:
            return self.X @ self.X.T
        return products.weighted_gram(self.X.T, column_weights, np.float64)


class DeferredBlock(DenseBlock):
    """Its rows are converted only if they are read, so that taking a few of them is cheap."""

    def __init__(self, given: Block, shift: Array | None, dtype: Any) -> None:
        vars(self).update(vars(given), dtype=np.dtype(dtype))
        self._given, self._shift = vars(self).pop("X"), shift

    def __getattr__(self, name: str) -> Array:
        # Before Python 3.12, a cached_property would make all the threads take turns.
        if name != "X":
            raise AttributeError(name)
        self.X = self.prepare(self._given, self._shift, self.dtype)
        return self.X

    @property
    def kind(self) -> type[Block]:
        return DenseBlock

    def _select(self, rows: Array | slice) -> Array:
        if "X" in vars(self):
            return self.X[rows]
        return self.prepare(self._given[rows], self._shift, self.dtype)
