"""A block is a run of rows. It alone knows dense from sparse, and where the intercept goes.

Parameters have shape ``(m, p)``: one row a score, one column a feature, and a last column for the
intercept if there is one. Scores and residuals are class-major, ``(m, rows)``.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._typing import Array, Matrix
from . import costs
from .products import many_grams, sum_arrays

# Multiples of these, modulo 2**32, are spread evenly over any run of rows and any period in them.
STRIDES = (0x9E3779B9, 0x6A09E667)


class Block(ABC):
    """Rows of X, already shifted, with their class codes and positive weights (None for ones).

    X and the weights are both float64 or both float32, and products come in that precision.
    """

    def __init__(
        self, X: Matrix, labels: Array, weights: Array | None, intercept: bool, first_row: int = 0
    ) -> None:
        self.X = X
        self.labels = labels
        self.weights = weights
        self.intercept = intercept
        self.first_row = first_row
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
    def _pull(self, residuals: Array) -> Array:
        """``residuals @ X``."""

    @abstractmethod
    def _gram(self, weights: Array | None, dtype: Any) -> Array:
        """``X.T @ diag(weights) @ X``."""

    @abstractmethod
    def dense(self) -> Array:
        """X as an array, not to be written to. Call it on `chunks`, which are small."""

    @abstractmethod
    def extremes(self) -> tuple[Array, Array]:
        """The least and the greatest value of each column."""

    @abstractmethod
    def kernel(self, column_weights: Array | None = None) -> Array:
        """``X @ diag(column_weights) @ X.T``, without the intercept."""

    @property
    def kind(self) -> Callable[..., "Block"]:
        """The class of the blocks that are cut from this one."""
        return type(self)

    def scores(self, params: Array) -> Array:
        params = params.astype(self.dtype, copy=False)
        if not self.intercept:
            return self.times(self.X, params)
        scores = self.times(self.X, params[:, :-1])
        scores += params[:, -1:]
        return scores

    def pull(self, residuals: Array) -> Array:
        """The transpose of `scores`: from ``(m, rows)`` back to ``(m, p)``."""
        return self._with_intercept(self._pull(residuals), residuals)

    def gram_diagonal(self, weights: Array) -> Array:
        """The diagonal of `gram` for each row of ``weights``, shape ``(m, p)``."""
        return self._with_intercept(self._squares(weights), weights)

    def _with_intercept(self, products: Array, factors: Array) -> Array:
        if not self.intercept:
            return products
        return np.concatenate((products, np.add.reduce(factors, 1, keepdims=True)), axis=1)

    def gram(self, weights: Array | None, dtype: Any = np.float64) -> Array:
        """The weighted cross-products of the columns, shape ``(p, p)``."""
        products = self._gram(weights, dtype)
        if not self.intercept:
            return products
        gram = np.empty((self.width, self.width), dtype)
        gram[:-1, :-1] = products
        weights = self.row_weights() if weights is None else weights.astype(self.dtype, copy=False)
        gram[-1] = gram[:, -1] = self.pull(weights[np.newaxis])[0]
        return gram

    def grams(self, weights: Array, dtype: Any = np.float64) -> Array:
        """A `gram` for each row of ``weights``, shape ``(k, p, p)``."""
        if len(weights) == 1:
            return self.gram(weights[0], dtype)[np.newaxis]
        if costs.shared_grams(self.width, len(weights)) > len(weights) * self._gram_row_cost:
            return np.array([self.gram(row, dtype) for row in weights])
        weights = weights.astype(dtype, copy=False)
        parts = self.chunks(self.width)
        return sum_arrays(
            many_grams(chunk.design(dtype), weights[:, rows]) for rows, chunk in parts
        )

    @property
    def _gram_row_cost(self) -> float:
        return costs.dense_gram(self.width)

    def design(self, dtype: Any = np.float64) -> Array:
        """A dense copy, shape ``(p, rows)``, with the intercept's ones."""
        design = np.ones((self.width, self.n_rows), dtype)
        design[: self.n_features] = self.dense().T
        return design

    def chunks(self, width: int) -> Iterator[tuple[slice, "Block"]]:
        """Runs of rows that suit a dense cross-product of ``width`` columns."""
        # Short enough to stay in cache, yet long enough to outweigh adding up the products.
        step = max(2**16 // width, min(4 * width, 4096))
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
        weights = None if self.weights is None else self.weights[rows]
        return self.kind(
            self._rows(rows), self.labels[rows], weights, self.intercept, self.first_row
        )

    def _rows(self, rows: Array | slice) -> Matrix:
        return self.select(self.X, rows)

    def columns(self, indices: Array) -> "Block":
        return self.kind(
            self.X[:, indices], self.labels, self.weights, self.intercept, self.first_row
        )

    def without_intercept(self) -> "Block":
        return self.kind(self.X, self.labels, self.weights, False, self.first_row)

    def unweighted(self) -> "Block":
        return self.kind(self.X, self.labels, None, self.intercept, self.first_row)

    def row_weights(self) -> Array:
        return np.ones(self.n_rows, self.dtype) if self.weights is None else self.weights

    def weighted(self, values: Array) -> Array:
        return values if self.weights is None else values * self.weights

    def total(self, values: Array) -> float:
        return float(np.add.reduce(values) if self.weights is None else values @ self.weights)

    def indicators(self, n_classes: int) -> Array:
        """One-of-K targets, shape ``(K, rows)``."""
        targets = np.zeros((n_classes, self.n_rows))
        targets.reshape(-1)[self.own_class] = 1.0
        return targets

    def class_sums(self, n_classes: int) -> Array:
        """The weighted sum of each column of X in each class, shape ``(K, d)``."""
        return self._pull(self.weighted(self.indicators(n_classes)))

    def targets(self, n_classes: int) -> Array:
        """What least squares fits: one-of-K targets or, for two classes, their difference."""
        return -self.wrong_way[np.newaxis] if n_classes == 2 else self.indicators(n_classes)

    def uniform(self, stream: int) -> Array:
        """One number in (0, 1] a row, which depends only on its position and on ``stream``."""
        positions = np.arange(self.n_rows, dtype=np.uint32)
        positions += np.uint32((self.first_row + 1) % 2**32)
        positions *= np.uint32(STRIDES[stream])
        return ((positions >> 8).view(np.int32) + 1).astype(np.float32) * np.float32(2.0**-24)

    @cached_property
    def wrong_way(self) -> Array:
        """Two classes: the sign of a score that would misclassify each row."""
        return 1 - 2 * self.labels.astype(self.dtype)

    @cached_property
    def own_class(self) -> Array:
        """Where each row's own class lies in flattened ``(K, rows)`` scores."""
        return self.labels.astype(np.intp) * self.n_rows + np.arange(self.n_rows)


def joined(parts: list[Block]) -> Block:
    """The rows of several blocks as one."""
    first = parts[0]
    if len(parts) == 1:
        return first
    X = (sparse.vstack if sparse.issparse(first.X) else np.concatenate)([p.X for p in parts])
    labels = np.concatenate([part.labels for part in parts])
    weights = None if first.weights is None else np.concatenate([p.row_weights() for p in parts])
    return first.kind(X, labels, weights, first.intercept)


def count_classes(codes: Array, weights: Array | None, n_classes: int) -> Array:
    """The weight in each class. Two classes can be counted far faster than by bincount."""
    if n_classes == 2 and weights is None:
        second = np.count_nonzero(codes)
        return np.array([len(codes) - second, second])
    return np.bincount(codes, weights, n_classes)
