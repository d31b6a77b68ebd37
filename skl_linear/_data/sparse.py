"""Blocks of a sparse matrix, held as CSR. Indices may be unsorted or repeated."""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._typing import Array, Matrix
from . import costs
from .block import Block
from .products import sum_arrays, weighted_gram


def _view(kind: type, data: Array, indices: Array, indptr: Array, shape: tuple[int, int]) -> Matrix:
    """A sparse array over the given buffers; SciPy's constructor would copy small slices."""
    view = kind(shape)
    view.data, view.indices, view.indptr = data, indices, indptr
    return view


def compress(X: Array) -> Matrix:
    """A dense block as CSR; several times quicker than SciPy's own conversion."""
    X = np.ascontiguousarray(X)
    positions = np.flatnonzero(X != 0)
    starts = np.arange(len(X) + 1) * X.shape[1]
    indptr = np.searchsorted(positions, starts).astype(np.int32)
    indices = (positions - np.repeat(starts[:-1], np.diff(indptr))).astype(np.int32)
    return _view(sparse.csr_array, X.take(positions), indices, indptr, X.shape)


def keep_columns(X: Matrix, is_kept: Array) -> Matrix:
    """X without some columns that store nothing. Its values are not copied."""
    kept = np.flatnonzero(is_kept)
    places = np.empty(X.shape[1], X.indices.dtype)  # Only the pages that are written take memory.
    places[kept] = np.arange(len(kept))
    return _view(sparse.csr_array, X.data, places[X.indices], X.indptr, (X.shape[0], len(kept)))


def column_for_each_value(X: Matrix) -> Matrix:
    """The same rows, for a product with ``coef[:, X.indices]``."""
    places = np.arange(len(X.indices), dtype=X.indices.dtype)
    return _view(sparse.csr_array, X.data, places, X.indptr, (X.shape[0], len(places)))


class SparseBlock(Block):
    @staticmethod
    def prepare(X: Matrix, shift: Array | None, dtype: Any = np.float64) -> Matrix:
        """``X - shift`` in ``dtype``. Only columns that are already full are ever shifted."""
        data = X.data.astype(dtype, copy=False)
        X = _view(sparse.csr_array, data, X.indices, X.indptr, X.shape)
        if shift is None:
            return X
        ones = sparse.csr_array(np.ones((X.shape[0], 1)))
        return X - ones @ sparse.csr_array(shift[np.newaxis])

    @staticmethod
    def is_ready(X: Matrix, dtype: Any) -> bool:
        return bool(X.dtype == dtype)

    @staticmethod
    def select(X: Matrix, rows: Array | slice) -> Matrix:
        if not isinstance(rows, slice):
            return X[rows]
        start, stop, _ = rows.indices(X.shape[0])
        entries = slice(X.indptr[start], X.indptr[stop])
        indptr = X.indptr[start : stop + 1] - X.indptr[start]
        shape = (stop - start, X.shape[1])
        return _view(sparse.csr_array, X.data[entries], X.indices[entries], indptr, shape)

    def _transpose(self, data: Array) -> Matrix:
        """X's transpose, with other values."""
        transpose = copy.copy(self._XT)
        transpose.data = data
        return transpose

    @cached_property
    def _XT(self) -> Matrix:
        X = self.X
        return _view(sparse.csc_array, X.data, X.indices, X.indptr, X.shape[::-1])

    @staticmethod
    def times(X: Matrix, coef: Array) -> Array:
        return np.ascontiguousarray((X @ coef.T).T)

    def _rmatvec(self, residuals: Array) -> Array:
        return (self._XT @ residuals.T).T

    def _squares(self, weights: Array) -> Array:
        return (self._transpose(np.square(self.X.data)) @ weights.T).T

    def dense(self) -> Array:
        return self.X.toarray()

    def _canonical(self) -> Matrix:
        X = self.X
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        return X

    def clipped(self, low: Array, high: Array) -> Block:
        X = self._canonical()
        data = X.data.clip(low[X.indices], high[X.indices])
        X = _view(sparse.csr_array, data, X.indices, X.indptr, X.shape)
        for_zero = np.clip(0, low, high)
        moved = np.flatnonzero(for_zero)  # Such columns are nearly full.
        gaps = sparse.csr_array(X[:, moved].toarray() == 0)
        filled = gaps @ sparse.diags_array(for_zero, format="csr")[moved]
        return SparseBlock(X + filled, self.rows, self.intercept)

    def extremes(self, within: tuple[Array, Array] | None = None) -> tuple[Array, Array]:
        X = self._canonical()
        columns = X.indices.astype(np.intp)
        has_zero = np.bincount(columns, minlength=self.n_features) < self.n_rows
        above = below = X.data
        low, high = np.where(has_zero, 0.0, np.inf), np.where(has_zero, 0.0, -np.inf)
        if within is not None:
            above = np.where(X.data > within[0][columns], X.data, np.inf)
            below = np.where(X.data < within[1][columns], X.data, -np.inf)
            low[within[0] >= 0], high[within[1] <= 0] = np.inf, -np.inf
        np.minimum.at(low, columns, above)
        np.maximum.at(high, columns, below)
        return low, high

    def map_values(self, function: Callable[[Array], Array]) -> Block:
        X = self.X
        values = _view(sparse.csr_array, function(X.data), X.indices, X.indptr, X.shape)
        return SparseBlock(values, self.rows, self.intercept)

    @property
    def gram_row_cost(self) -> float:
        return min(costs.dense_gram(self.width), costs.sparse_gram(self.X.nnz / (self.n_rows or 1)))

    def _gram(self, weights: Array | None, dtype: Any) -> Array:
        weights = np.ones(self.n_rows) if weights is None else weights
        if self.gram_row_cost == costs.dense_gram(self.width):
            parts = self.chunks(self.width)
            return sum_arrays(
                weighted_gram(part.dense(), weights[rows], dtype) for rows, part in parts
            )
        scaled = self._transpose(self.X.data * np.repeat(weights, np.diff(self.X.indptr)))
        return (scaled.tocsr() @ self.X).astype(dtype, copy=False).toarray()

    def kernel(self, column_weights: Array | None = None) -> Array:
        data = self.X.data
        if column_weights is not None:
            data = data * column_weights[self.X.indices]
        return (self.X @ self._transpose(data)).toarray()
