"""Which rows a Hessian is built from, and in what precision.

Rows are drawn by their leverage under the previous preconditioner, so the few rows that alone
inform some direction (a rare column, a rare class) are taken for certain.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..._data.block import Block
from ..._data.rows import Rows
from ..._data.source import Source
from ..._typing import Array
from .base import Preconditioner

# With this many rows a parameter, each iteration shrinks the gap about tenfold.
ROWS_PER_PARAMETER = 16
# Rows with next to no loss have next to no curvature, so at most about this many are drawn.
ROWS_PER_LOSS = 10
# Leverages need only be right to a small factor.
N_PROBES = 3
# Drawing a sample costs about a pass, so a Hessian cheaper than this many is built from all rows.
SAMPLE_FROM_PASSES = 3.0
# From this many multiplications, float32 saves more than checking its accuracy costs.
SINGLE_FROM = 1.5e6
# Keeps a division by a sum of weights finite, in either precision.
LEAST_TOTAL = 1e-30


def is_worth_sampling(source: Source, row_cost: float) -> bool:
    return source.n_rows * row_cost >= SAMPLE_FROM_PASSES * source.pass_cost


def sample_size(source: Source, row_cost: float) -> float:
    """How many rows to draw for each score: what the columns need, or half a pass's worth."""
    return max(ROWS_PER_PARAMETER * source.width, source.pass_cost / row_cost / 2)


def sampled_cost(source: Source, size: float, loss: float, factoring: float) -> float:
    """The cost of a build from ``size`` rows a score, where the total loss is as given."""
    n_rows = source.n_scores * min(size, source.n_rows)
    n_rows = min(n_rows, ROWS_PER_LOSS * loss * min(source.n_scores, 2))
    cost = n_rows * source.gram_row_cost + factoring
    return source.pass_cost + 0.6 * cost  # In float32.


def precision(previous: Preconditioner | None, n_rows: int, order: int) -> Any:
    if previous is None or n_rows * order**2 < SINGLE_FROM or not previous.suits_single:
        return np.float64
    return np.float32


class Sampler:
    """Draws about ``size`` rows for each score."""

    def __init__(self, source: Source, previous: Preconditioner, size: float) -> None:
        self.probes = previous.probes(N_PROBES).reshape(-1, source.width)
        self.per_leverage = size / source.width
        self.per_row = size / source.n_rows

    def rates(self, block: Block, weights: Array) -> Array:
        """Each row's chance, not yet capped at 1, given its curvatures, shape ``(m, rows)``."""
        scores = block.matvec(self.probes).reshape(N_PROBES, *weights.shape)
        leverages = np.einsum("kmn,kmn->mn", scores, scores) * weights
        np.fmin(leverages, N_PROBES, out=leverages)
        # Leverages shrink with the curvature, so also hold each block to its share of the sample.
        quota = self.per_row * block.n_rows
        total = leverages.sum(axis=1, keepdims=True) + LEAST_TOTAL
        total_weight = weights.sum(axis=1, keepdims=True) + LEAST_TOTAL
        leverages *= 0.7 * np.maximum(self.per_leverage / N_PROBES, quota / total)
        leverages += weights * (0.3 * quota / total_weight)
        return leverages


def sampled_grams(
    block: Block, requests: Iterable[tuple[Array, Array]], count: int, dtype: Any
) -> Array:
    """Estimate a Gram matrix for each of ``count`` pairs of row weights and rates."""
    grams, uniform = np.zeros((count, block.width, block.width), dtype), block.rows.uniform(1)
    block = block.with_rows(Rows(block.rows.labels, None, 0))  # Each draw need only copy X.
    for gram, (weights, rates) in zip(grams, requests, strict=True):
        rows = (uniform < rates).nonzero()[0]
        if len(rows):
            gram[:] = block.take(rows).gram(weights[rows] / np.minimum(rates[rows], 1.0), dtype)
    return grams
