"""The Hessian of the cross-entropy, over parameters flattened class by class.

With three or more classes it is a sum over pairs of classes, of Gram matrices weighted by
``p_k * p_l``. Unlike ``p - p**2``, those products lose no digits when p is near 1.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from .._data.block import Block
from .._data.products import runs_of, sum_arrays
from .._typing import Array
from .loss import curvatures, probabilities

# The weights of all the pairs are formed for this many values at a time.
PAIR_VALUES = 2**20


def hessian(block: Block, residuals: Array) -> Array:
    if len(residuals) == 1:
        return block.gram(curvatures(residuals, block)[0])
    return from_pairs(pair_grams(block, probabilities(residuals, block)), len(residuals))


@lru_cache(maxsize=4)
def class_pairs(n_classes: int) -> tuple[Array, ...]:
    """The first and the second class of each pair."""
    return np.triu_indices(n_classes, 1)


def pair_grams(block: Block, shares: Array, dtype: Any = np.float64) -> Array:
    """A Gram matrix for each pair of classes, weighted by the product of their ``shares``."""
    first, second = class_pairs(len(shares))
    step = max(PAIR_VALUES // len(first), 256)
    if block.n_rows <= step:
        return block.grams(block.weighted(shares.take(first, 0) * shares.take(second, 0)), dtype)
    runs = runs_of(block.n_rows, step)
    return sum_arrays(pair_grams(block.take(rows), shares[:, rows], dtype) for rows in runs)


def from_pairs(grams: Array, n_classes: int) -> Array:
    """Off the diagonal a block is minus its pair's matrix; each row of blocks sums to zero."""
    (first, second), width = class_pairs(n_classes), grams.shape[1]
    blocks = np.zeros((n_classes, width, n_classes, width), grams.dtype)
    blocks[first, :, second] = blocks[second, :, first] = -grams
    np.einsum("kakb->kab", blocks)[...] = -np.add.reduce(blocks, 2)
    return blocks.reshape(n_classes * width, -1)
