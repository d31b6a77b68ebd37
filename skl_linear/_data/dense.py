"""Blocks of a dense array."""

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

    def _pull(self, residuals: Array) -> Array:
        return products.transposed_times(self.X, residuals)

    def _squares(self, weights: Array) -> Array:
        runs = runs_of(self.n_rows, max(2**16 // self.n_features, 4 * len(weights)))
        return sum_arrays(weights[:, rows] @ np.square(self.X[rows]) for rows in runs)

    def _gram(self, weights: Array | None, dtype: Any) -> Array:
        return products.weighted_gram(self.X, weights, dtype)

    def class_sums(self, n_classes: int) -> Array:
        if n_classes < MANY_CLASSES:
            return super().class_sums(n_classes)
        members = self.row_weights(), self.labels, np.arange(self.n_rows + 1)
        return sparse.csc_array(members, (n_classes, self.n_rows)) @ self.X

    def dense(self) -> Array:
        return self.X

    def extremes(self) -> tuple[Array, Array]:
        return self.X.min(axis=0), self.X.max(axis=0)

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

    def _rows(self, rows: Array | slice) -> Array:
        if "X" in vars(self):
            return self.X[rows]
        return self.prepare(self._given[rows], self._shift, self.dtype)
