"""A copy of a dense block, arranged for being read many times."""

from functools import cached_property
from typing import Any

import numpy as np

from .._typing import Array
from .block import Block, sum_arrays
from .dense import UNPACKED_PRODUCT, DenseBlock

# Up to this width a general product, run by run, beats the symmetric one.
NARROW = 40
# Transposing goes this many values at a time, so that they stay in cache.
TRANSPOSED_VALUES = 2**14


class PackedBlock(DenseBlock):
    """Its columns are contiguous, with the intercept's ones among them.

    Products then need no separate step for the intercept, and run along long columns.
    """

    def __init__(self, block: Block) -> None:
        self.values = values = np.empty((block.width, block.n_rows))
        values[block.n_features :] = 1.0
        step = max(TRANSPOSED_VALUES // block.width, 64)
        for start in range(0, block.n_rows, step):
            values[: block.n_features, start : start + step] = block.X[start : start + step].T
        X = values[: block.n_features].T
        super().__init__(X, block.labels, block.weights, block.intercept, block.first_row)

    @property
    def kind(self) -> type[Block]:
        return DenseBlock

    def scores(self, params: Array) -> Array:
        return self.times(self.values.T, params)

    def pull(self, residuals: Array) -> Array:
        return self.transposed_times(self.values.T, residuals)

    @cached_property
    def _single(self) -> Array:
        return self.values.astype(np.float32)

    def gram(self, weights: Array | None, dtype: Any = np.float64) -> Array:
        if weights is None or self.width > NARROW:
            return super().gram(weights, dtype)
        values, weights = self.values, weights.astype(dtype, copy=False)
        values = values if dtype is np.float64 else self._single
        step = min(UNPACKED_PRODUCT // self.width**2, 2**16 // self.width)
        if self.n_rows <= step:
            return (values * weights) @ values.T
        runs = (slice(start, start + step) for start in range(0, self.n_rows, step))
        return sum_arrays((values[:, run] * weights[run]) @ values[:, run].T for run in runs)
