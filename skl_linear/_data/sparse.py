"""Blocks of a sparse matrix, held as CSR. Indices may be unsorted or repeated."""

import copy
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

    def _pull(self, residuals: Array) -> Array:
        return (self._XT @ residuals.T).T

    def _squares(self, weights: Array) -> Array:
        return (self._transpose(np.square(self.X.data)) @ weights.T).T

    def dense(self) -> Array:
        return self.X.toarray()

    def extremes(self) -> tuple[Array, Array]:
        columns = self.X.tocsc()
        columns.sum_duplicates()
        return columns.min(axis=0).toarray().ravel(), columns.max(axis=0).toarray().ravel()

    @property
    def _gram_row_cost(self) -> float:
        return min(costs.dense_gram(self.width), costs.sparse_gram(self.X.nnz / self.n_rows))

    def _gram(self, weights: Array | None, dtype: Any) -> Array:
        weights = self.row_weights() if weights is None else weights
        if self._gram_row_cost == costs.dense_gram(self.width):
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
