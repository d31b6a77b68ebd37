"""The exact Hessian of the cross-entropy, over parameters flattened class by class."""

from typing import Any

import numpy as np

from .._data.block import Block, sum_arrays
from .._typing import Array
from .loss import curvatures, probabilities


def hessian(block: Block, residuals: Array) -> Array:
    if len(residuals) == 1:
        return block.gram(curvatures(residuals, block)[0])
    products = outer_products(block, probabilities(residuals, block), block.weights)
    return to_hessian(products, len(residuals))


def outer_products(
    block: Block, shares: Array, weights: Array | None, dtype: Any = np.float64
) -> Array:
    """The Gram matrix of the rows ``kron(probabilities, x)``, shape ``(K * p, K * p)``."""
    shares = (shares if weights is None else shares * np.sqrt(weights)).astype(dtype, copy=False)

    def product(rows: slice, chunk: Block) -> Array:
        design = np.ascontiguousarray(chunk.design(dtype=dtype))
        stacked = (shares[:, np.newaxis, rows] * design).reshape(-1, chunk.n_rows)
        return stacked @ stacked.T

    return sum_arrays(product(*part) for part in block.chunks(len(shares) * block.width))


def to_hessian(products: Array, n_classes: int) -> Array:
    """Off the diagonal a block is minus the product; each row of blocks sums to zero. In place.

    Summing the other blocks, instead of taking ``p - p**2``, loses no digits when p is near 1.
    """
    hessian = np.negative(products, out=products)
    blocks = hessian.reshape(n_classes, -1, n_classes, len(hessian) // n_classes)
    own = np.einsum("kakb->kab", blocks)
    own[...] = 0.0
    own -= np.add.reduce(blocks, 2)
    return hessian
