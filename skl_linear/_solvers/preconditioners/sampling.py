"""Which rows a Hessian is built from, and in what precision.

Rows are drawn by their leverage under the previous preconditioner, so the few rows that alone
inform some direction (a rare column, a rare class) are taken for certain.
"""

from typing import Any

import numpy as np

from ..._data import costs
from ..._data.block import Block
from ..._data.source import Source
from ..._typing import Array
from .base import Preconditioner

# With this many rows a parameter, each iteration shrinks the gap about tenfold.
ROWS_PER_PARAMETER = 12
# Rows with next to no loss have next to no curvature, so at most about this many are drawn.
ROWS_PER_LOSS = 10
# Leverages need only be right to a small factor.
N_PROBES = 3
# Drawing a sample costs about a pass, so a Hessian cheaper than this many is built from all rows.
SAMPLE_FROM_PASSES = 3.0
# From this width the product outweighs the copy, and float32 halves it.
SINGLE_FROM_WIDTH = 64
# float32 resolves a Cholesky pivot down to this share of its diagonal, and diagonals in this range.
SINGLE_FLAT = 2e-5
SINGLE_RANGE = 1e20


def sample_size(source: Source, n_parameters: int, row_cost: float) -> float:
    """How many rows to draw for a matrix of that order; inf means all of them, undrawn."""
    if source.n_rows * row_cost < SAMPLE_FROM_PASSES * source.pass_cost:
        return np.inf
    return max(ROWS_PER_PARAMETER * n_parameters, source.pass_cost / row_cost / 2)


def build_cost(source: Source, order: int, row_cost: float, size: float, loss: float) -> float:
    """The cost of one matrix of that order, given the total loss of the classes it serves."""
    if size == np.inf:
        return source.n_rows * row_cost + costs.cholesky(order)
    n_rows = min(size, source.n_rows, ROWS_PER_LOSS * loss)
    return (n_rows * row_cost + costs.cholesky(order)) * (0.6 if order >= SINGLE_FROM_WIDTH else 1)


def precision(previous: Preconditioner | None, width: int) -> Any:
    if previous is None or width < SINGLE_FROM_WIDTH or is_beyond_single(previous):
        return np.float64
    return np.float32


def is_beyond_single(preconditioner: Preconditioner) -> bool:
    seen = preconditioner.diagonal[preconditioner.diagonal > 0]
    if not len(seen) or seen.max() > SINGLE_RANGE or seen.min() < 1 / SINGLE_RANGE:
        return True
    return preconditioner.count_flat(SINGLE_FLAT) > preconditioner.count_flat(0.0)


class Sampler:
    """Draws about ``size`` rows for each score."""

    def __init__(self, source: Source, previous: Preconditioner, size: float) -> None:
        self.probes = previous.probes(N_PROBES).reshape(-1, source.width)
        self.per_leverage = size / source.width
        self.per_row = size / source.n_rows

    def rates(self, block: Block, weights: Array) -> Array:
        """Each row's chance, not yet capped at 1, given its curvatures, shape ``(m, rows)``."""
        scores = block.scores(self.probes).reshape(N_PROBES, *weights.shape)
        leverages = np.einsum("kmn,kmn->mn", scores, scores) * weights
        np.minimum(leverages, N_PROBES, out=leverages)
        # Leverages shrink with the curvature, so also hold each block to its share of the sample.
        quota, tiny = self.per_row * block.n_rows, np.finfo(float).tiny
        by_share = quota / (leverages.sum(axis=1, keepdims=True) + tiny)
        leverages *= 0.7 * np.maximum(self.per_leverage / N_PROBES, by_share)
        leverages += weights * (0.3 * quota / (weights.sum(axis=1, keepdims=True) + tiny))
        return leverages


def draw(block: Block, rates: Array, uniform: Array) -> tuple[Block, Array, Array]:
    """The rows drawn, their positions, and the weights that make them stand for the block."""
    rows = np.flatnonzero(uniform < rates)
    return block.take(rows), rows, 1 / np.minimum(rates[rows], 1.0)
