"""A copy of narrow dense rows, arranged for being read many times."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from .._typing import Array
from . import costs, products, threads
from .block import Block
from .dense import DenseBlock
from .source import Source

# Up to this many weighted values, several Gram matrices are quickest as one product.
FEW_VALUES = 2**15


class PackedBlock(DenseBlock):
    """Its columns are contiguous, with the intercept's ones among them.

    Products then need no separate step for the intercept, and run along long columns.
    """

    def __init__(self, given: Block, shift: Array | None, dtype: Any = np.float64) -> None:
        self.values = np.empty((given.n_rows, given.width), dtype, "F")
        self.values[:, given.n_features :] = 1.0
        X = self.values[:, : given.n_features]
        products.copy_shifted(given.X, shift, X)
        super().__init__(X, given.rows.astype(dtype), given.intercept)

    @property
    def kind(self) -> type[Block]:
        return DenseBlock

    def _select(self, rows: Array | slice) -> Array:
        return self.X[rows] if isinstance(rows, slice) else self.X.T.take(rows, axis=1).T

    def matvec(self, params: Array) -> Array:
        return products.times(self.values, params.astype(self.dtype, copy=False))

    def rmatvec(self, residuals: Array) -> Array:
        return products.transposed_times(self.values, residuals)

    def gram(self, weights: Array | None, dtype: Any = np.float64) -> Array:
        return products.weighted_gram(self.values, weights, dtype)

    def grams(self, weights: Array, dtype: Any = np.float64) -> Array:
        if len(weights) * self.values.size > FEW_VALUES or dtype != self.dtype:
            return super().grams(weights, dtype)
        return (weights[:, np.newaxis] * self.values.T) @ self.values


class PackedSource(Source):
    def __init__(self, parent: Source, blocks: list[PackedBlock]) -> None:
        self._describe_as(parent)
        self.blocks, self.least_weight = blocks, parent.least_weight
        self.single_saving = costs.single_saving(self.pass_cost)

    def sum(self, function: Callable[[Block], Any], *, large: bool = False) -> Any:
        return threads.tree_sum(lambda index: function(self.blocks[index]), len(self.blocks))

    @cached_property
    def single(self) -> Source:
        return PackedSource(self, self.sum(lambda block: [PackedBlock(block, None, np.float32)]))
