"""A block is a run of rows. It alone knows dense from sparse, and where the intercept goes.

Parameters have shape ``(m, p)``: one row a score, one column a feature, and a last column for the
intercept if there is one. Scores and residuals are class-major, ``(m, rows)``.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from .._typing import Array, Matrix


class Block(ABC):
    """Rows of X, already shifted, with their class codes and positive weights (None for ones)."""

    def __init__(
        self, X: Matrix, labels: Array, weights: Array | None, intercept: bool, first_row: int = 0
    ) -> None:
        self.X = X
        self.labels = labels
        self.weights = weights
        self.intercept = intercept
        self.first_row = first_row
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

    def design(self, row_scale: Array | float = 1.0, dtype: Any = np.float64) -> Array:
        """A dense copy, shape ``(p, rows)``, with the intercept's ones and each row scaled."""
        values = self.dense().T
        design = np.empty((self.width, self.n_rows), dtype, "F" if np.isfortran(values) else "C")
        np.multiply(values, row_scale, out=design[: self.n_features], casting="same_kind")
        if self.intercept:
            design[-1] = row_scale
        return design

    def gram(self, weights: Array | None, dtype: Any = np.float64) -> Array:
        """The weighted cross-products of the columns, shape ``(p, p)``."""
        root = np.ones(self.n_rows) if weights is None else np.sqrt(weights)
        designs = (chunk.design(root[rows], dtype) for rows, chunk in self.chunks(self.width))
        return sum_arrays(design @ design.T for design in designs)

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
        X = self.select(self.X, rows)
        return self.kind(X, self.labels[rows], weights, self.intercept, self.first_row)

    def columns(self, indices: Array) -> "Block":
        return self.kind(
            self.X[:, indices], self.labels, self.weights, self.intercept, self.first_row
        )

    def without_intercept(self) -> "Block":
        return self.kind(self.X, self.labels, self.weights, False, self.first_row)

    def row_weights(self) -> Array:
        return np.ones(self.n_rows) if self.weights is None else self.weights

    def weighted(self, values: Array) -> Array:
        return values if self.weights is None else values * self.weights

    def total(self, values: Array) -> float:
        return float(np.add.reduce(values) if self.weights is None else values @ self.weights)

    def indicators(self, n_classes: int) -> Array:
        """One-of-K targets, shape ``(K, rows)``."""
        targets = np.zeros((n_classes, self.n_rows))
        targets.put(self.own_class, 1.0)
        return targets

    def targets(self, n_classes: int) -> Array:
        """What least squares fits: one-of-K targets or, for two classes, their difference."""
        return -self.wrong_way[np.newaxis] if n_classes == 2 else self.indicators(n_classes)

    def uniform(self, stream: int) -> Array:
        """One number in (0, 1] a row, always the same for this block and ``stream``."""
        return 1 - np.random.default_rng((self.first_row, stream)).random(self.n_rows, np.float32)

    @cached_property
    def wrong_way(self) -> Array:
        """Two classes: the sign of a score that would misclassify each row."""
        return 1.0 - 2.0 * self.labels

    @cached_property
    def own_class(self) -> Array:
        """Where each row's own class lies in flattened ``(K, rows)`` scores."""
        return self.labels.astype(np.intp) * self.n_rows + np.arange(self.n_rows)


def count_classes(codes: Array, weights: Array | None, n_classes: int) -> Array:
    """The weight in each class. Two classes can be counted far faster than by bincount."""
    if n_classes == 2 and weights is None:
        second = np.count_nonzero(codes)
        return np.array([len(codes) - second, second])
    return np.bincount(codes, weights, n_classes)


def sum_arrays(arrays: Iterator[Array]) -> Array:
    """Sum freshly made arrays into the first."""
    total = next(arrays)
    for array in arrays:
        total += array
    return total
