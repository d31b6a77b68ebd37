"""Leverages, and what they say of a fit that has not seen a row."""

import numpy as np
from scipy.linalg import lapack

from .._data.block import Block
from .._typing import Array


def whitening(lower: Array) -> Array:
    """From the Cholesky factor of H, the W with ``W.T @ W = inv(H)``."""
    return np.tril(lapack.dtrtri(lower, lower=1)[0])


def variances(block: Block, whitenings: Array) -> Array:
    """``x' inv(H) x`` for each row and each of the matrices, shape ``(k, rows)``.

    A row's leverage is this times its weight in H.
    """
    stacked = whitenings.reshape(-1, block.width)

    def of_chunk(chunk: Block) -> Array:
        whitened = chunk.matvec(stacked).reshape(len(whitenings), -1, chunk.n_rows)
        return np.einsum("kpn,kpn->kn", whitened, whitened)

    return np.hstack([of_chunk(chunk) for _, chunk in block.chunks(min(len(stacked), 256))])


def covariances(block: Block, root: Array) -> Array:
    """Of each row's m scores, shape ``(m, m, rows)``, if the parameters' is ``root.T @ root``."""
    m = root.shape[1] // block.width
    stacked = root.reshape(len(root), m, -1).transpose(1, 0, 2).reshape(-1, block.width)

    def of_chunk(chunk: Block) -> Array:
        whitened = chunk.matvec(stacked).reshape(m, -1, chunk.n_rows)
        return np.einsum("kpn,lpn->kln", whitened, whitened)

    return np.dstack([of_chunk(chunk) for _, chunk in block.chunks(min(len(stacked), 256))])


def distances(spread: Array, shares: Array) -> Array:
    """The variance of each class's score less their mean under ``shares``, shape ``(K, rows)``.

    ``spread`` holds the `covariances` of every score but the first, which is fixed.
    """
    pulled = np.einsum("kln,ln->kn", spread, shares[1:])
    mean = np.einsum("kn,kn->n", pulled, shares[1:])
    return np.vstack((mean, np.einsum("kkn->kn", spread) - 2 * pulled + mean))


def leave_one_out(scores: Array, residuals: Array, reach: Array, curvature: Array | float) -> Array:
    """Each row's scores after one Newton step on the other rows.

    ``reach`` is its `variances` times the weight left out. For least squares the curvature is 1 and
    this is exact. Otherwise it is approximate leave-one-out (Rahnama Rad and Maleki, 2020).
    """
    return scores + residuals * (reach / np.maximum(1 - reach * curvature, np.finfo(float).eps))
