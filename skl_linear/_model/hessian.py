"""The Gram matrices that make up a Hessian, over parameters flattened class by class.

With three or more classes it is a sum over pairs of classes, of Gram matrices weighted by
``p_k * p_l``. Unlike ``p - p**2``, those products lose no digits when p is near 1.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from .._data import costs
from .._data.block import Block
from .._data.products import runs_of, sum_arrays
from .._typing import Array

# The weights of all the pairs are formed for this many values at a time.
PAIR_VALUES = 2**20


def block_diagonal_gram(block: Block, weights: Array, among: Array | None) -> Array:
    """A Gram matrix for each row of ``weights``, on the columns in that row of ``among``."""
    masks = [None] * len(weights) if among is None else among
    grams = [_only(block, mask).gram(row) for row, mask in zip(weights, masks, strict=True)]
    return grams[0] if len(grams) == 1 else block_diag(*grams)


def coupled_gram(block: Block, shares: Array, among: Array | None) -> Array:
    """The multinomial Hessian at the probabilities ``shares``, on the parameters in ``among``."""
    n_classes = len(shares)
    if among is not None:
        is_used = np.logical_or.reduce(among)
        block, among = _only(block, is_used), among[:, is_used]
    kept = np.arange(n_classes * block.width) if among is None else np.flatnonzero(among)
    if n_classes * (n_classes - 1) / 2 * block.gram_row_cost < costs.dense_gram(len(kept)):
        whole = from_pairs(pair_grams(block, shares), n_classes)
        return whole if len(kept) == len(whole) else whole[np.ix_(kept, kept)]
    classes, columns = np.divmod(kept, block.width)
    roots = np.sqrt(block.rows.row_weights())
    edges = np.searchsorted(classes, np.arange(n_classes + 1))
    # The sum of the other classes' shares, without subtracting a class's own from 1.
    others = np.zeros_like(shares)
    others[1:] += np.cumsum(shares[:-1], axis=0)
    others[:-1] += np.cumsum(shares[:0:-1], axis=0)[::-1]

    def of_chunk(run: slice, chunk: Block) -> Array:
        design = chunk.design()[columns] * roots[run]
        scaled = design * shares[classes, run]
        gram = -(scaled @ scaled.T)
        design *= others[classes, run]
        for own in map(slice, edges[:-1], edges[1:]):
            gram[own, own] = scaled[own] @ design[own].T
        return gram

    return sum_arrays(of_chunk(*part) for part in block.chunks(len(kept)))


def _only(block: Block, mask: Array | None) -> Block:
    if mask is None or mask.all():
        return block
    return block.columns(np.flatnonzero(mask[: block.n_features]), bool(mask[-1]))


@lru_cache(maxsize=4)
def class_pairs(n_classes: int) -> tuple[Array, ...]:
    """The first and the second class of each pair."""
    return np.triu_indices(n_classes, 1)


def pair_grams(block: Block, shares: Array, dtype: Any = np.float64) -> Array:
    """A Gram matrix for each pair of classes, weighted by the product of their ``shares``."""
    first, second = class_pairs(len(shares))
    step = max(PAIR_VALUES // len(first), 256)
    if block.n_rows <= step:
        return block.grams(
            block.rows.weighted(shares.take(first, 0) * shares.take(second, 0)), dtype
        )
    runs = runs_of(block.n_rows, step)
    return sum_arrays(pair_grams(block.take(rows), shares[:, rows], dtype) for rows in runs)


def from_pairs(grams: Array, n_classes: int) -> Array:
    """Off the diagonal a block is minus its pair's matrix; each row of blocks sums to zero."""
    (first, second), width = class_pairs(n_classes), grams.shape[1]
    blocks = np.zeros((n_classes, width, n_classes, width), grams.dtype)
    blocks[first, :, second] = blocks[second, :, first] = -grams
    np.einsum("kakb->kab", blocks)[...] = -np.add.reduce(blocks, 2)
    return blocks.reshape(n_classes * width, -1)
