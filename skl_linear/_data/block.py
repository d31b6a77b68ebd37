"""A block is a run of rows. It alone knows dense from sparse, and where the intercept goes.

Parameters have shape ``(m, p)``: one row a score, one column a feature, and a last column for the
intercept if there is one. Scores and residuals are class-major, ``(m, rows)``.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from .._typing import Array, Matrix
from . import costs
from .rows import Rows


class Block(ABC):
    """Rows of X, already shifted, beside their targets and weights.

    X and the weights are both float64 or both float32, and products come in that precision.
    """

    def __init__(self, X: Matrix, rows: Rows, intercept: bool) -> None:
        self.X, self.rows, self.intercept = X, rows, intercept
        self.dtype = X.dtype
        self.n_rows, self.n_features = X.shape
        self.width = self.n_features + intercept

    @staticmethod
    @abstractmethod
    def times(X: Matrix, coef: Array) -> Array:
        """``coef @ X.T``, C-contiguous."""

    @abstractmethod
    def _squares(self, weights: Array) -> Array:
        """``weights @ X**2``."""

    @abstractmethod
    def _rmatvec(self, residuals: Array) -> Array:
        """``residuals @ X``."""

    @abstractmethod
    def _gram(self, weights: Array | None, dtype: Any) -> Array:
        """``X.T @ diag(weights) @ X``."""

    @abstractmethod
    def dense(self) -> Array:
        """X as an array, not to be written to. Call it on `chunks`, which are small."""

    @abstractmethod
    def extremes(self, within: tuple[Array, Array] | None = None) -> tuple[Array, Array]:
        """Each column's least and greatest value; or the least above and greatest below a pair."""

    def has_between(self, low: Array, high: Array) -> Array:
        """Whether each column has a value strictly between these."""
        return self.extremes((low, high))[0] < high

    @abstractmethod
    def map_values(self, function: Callable[[Array], Array]) -> "Block":
        """The same rows with ``function``, which must keep 0, applied to each value."""

    @abstractmethod
    def kernel(self, column_weights: Array | None = None) -> Array:
        """``X @ diag(column_weights) @ X.T``, without the intercept."""

    @property
    def kind(self) -> Callable[..., "Block"]:
        """The class of the blocks that are cut from this one."""
        return type(self)

    def matvec(self, params: Array) -> Array:
        """The scores, shape ``(m, rows)``."""
        params = params.astype(self.dtype, copy=False)
        if not self.intercept:
            return self.times(self.X, params)
        scores = self.times(self.X, params[:, :-1])
        scores += params[:, -1:]
        return scores

    def rmatvec(self, residuals: Array) -> Array:
        """The transpose of `matvec`: from ``(m, rows)`` back to ``(m, p)``."""
        return self._with_intercept(self._rmatvec(residuals), residuals)

    def absolute_rmatvec(self, sizes: Array) -> Array:
        """`rmatvec` with the absolute values of X."""
        return self.map_values(np.abs).rmatvec(sizes)

    def gram_diagonal(self, weights: Array) -> Array:
        """The diagonal of `gram` for each row of ``weights``, shape ``(m, p)``."""
        return self._with_intercept(self._squares(weights), weights)

    def _with_intercept(self, products: Array, factors: Array) -> Array:
        """In C order, as parameters are: arithmetic between the two layouts is slow."""
        if not self.intercept:
            return np.ascontiguousarray(products)
        joined = np.empty((len(products), self.width), products.dtype)
        joined[:, :-1], joined[:, -1] = products, np.add.reduce(factors, 1)
        return joined

    def gram(self, weights: Array | None, dtype: Any = np.float64) -> Array:
        """The weighted cross-products of the columns, shape ``(p, p)``."""
        products = self._gram(weights, dtype) if self.n_features else np.zeros((0, 0), dtype)
        if not self.intercept:
            return products
        gram = np.empty((self.width, self.width), dtype)
        gram[:-1, :-1] = products
        weights = np.ones(self.n_rows) if weights is None else weights
        weights = weights.astype(self.dtype, copy=False)
        gram[-1] = gram[:, -1] = self.rmatvec(weights[np.newaxis])[0]
        return gram

    def grams(self, weights: Array, dtype: Any = np.float64) -> Array:
        """A `gram` for each row of ``weights``, shape ``(k, p, p)``."""
        if len(weights) == 1:
            return self.gram(weights[0], dtype)[np.newaxis]
        return np.array([self.gram(row, dtype) for row in weights])

    @property
    def gram_row_cost(self) -> float:
        return costs.dense_gram(self.width)

    def design(self, dtype: Any = np.float64) -> Array:
        """A dense copy, shape ``(p, rows)``, with the intercept's ones."""
        design = np.ones((self.width, self.n_rows), dtype)
        design[: self.n_features] = self.dense().T
        return design

    def chunks(self, width: int) -> Iterator[tuple[slice, "Block"]]:
        """Runs of rows that suit a dense cross-product of ``width`` columns."""
        # Short enough to stay in cache, yet long enough to outweigh adding up the products.
        step = max(2**16 // (width or 1), min(4 * width, 4096))
        if self.n_rows <= 1.5 * step:
            yield slice(None), self
            return
        for start in range(0, self.n_rows, step):
            rows = slice(start, start + step)
            yield rows, self.take(rows)

    @staticmethod
    def select(X: Matrix, rows: Array | slice) -> Matrix:
        return X[rows]

    def take(self, rows: Array | slice) -> "Block":
        return self.kind(self._select(rows), self.rows.take(rows), self.intercept)

    def _select(self, rows: Array | slice) -> Matrix:
        return self.select(self.X, rows)

    def split(self) -> "Block":
        """A row for each class that each row holds."""
        if self.rows.shares is None:
            return self
        origins, rows = self.rows.split()
        return self.kind(self._select(origins), rows, self.intercept)

    def thinned(self, every: int) -> "Block":
        """One row in so many: the same ones, however the rows are cut into blocks."""
        return (
            self
            if every == 1
            else self.take(np.arange(-self.rows.first % every, self.n_rows, every))
        )

    def columns(self, indices: Array, intercept: bool = True) -> "Block":
        """Only these features; and the intercept, if there is one and it is asked for."""
        return self.kind(self.X[:, indices], self.rows, self.intercept and intercept)

    def clipped(self, low: Array, high: Array) -> "Block":
        """With each column's values held between its limits."""
        return self.kind(self.X.clip(low, high), self.rows, self.intercept)

    def without_intercept(self) -> "Block":
        return self.kind(self.X, self.rows, False)

    def with_weights(self, weights: Array | None) -> "Block":
        return self.with_rows(self.rows.with_weights(weights))

    def with_rows(self, rows: Rows) -> "Block":
        block = copy.copy(self)
        block.rows = rows
        return block

    def class_sums(self) -> Array:
        """The weighted sum of each column of X in each class, shape ``(K, d)``."""
        return self._rmatvec(self.rows.weighted(self.rows.one_of_k()))


def joined(parts: list[Block]) -> Block:
    """The rows of several blocks as one."""
    first = parts[0]
    if len(parts) == 1:
        return first
    X = (sparse.vstack if sparse.issparse(first.X) else np.concatenate)([p.X for p in parts])
    return first.kind(X, Rows.join([part.rows for part in parts]), first.intercept)
