"""Leverages, and what they say of a fit that has not seen a row."""

import numpy as np
from scipy.linalg import lapack

from .._data.block import Block
from .._data.products import runs_of
from .._typing import Array


def whitening(lower: Array) -> Array:
    """From the Cholesky factor of H, the W with ``W.T @ W = inv(H)``."""
    return np.tril(lapack.dtrtri(lower, lower=1)[0])


def variances(block: Block, whitenings: Array) -> Array:
    """``x' inv(H) x`` for each row and each of the matrices, shape ``(k, rows)``.

    A row's leverage is this times its weight in H.
    """
    return _of_whitened("kpn,kpn->kn", block, whitenings)


def covariances(block: Block, root: Array) -> Array:
    """Of each row's m scores, shape ``(m, m, rows)``, if the parameters' is ``root.T @ root``."""
    by_score = root.reshape(len(root), -1, block.width).swapaxes(0, 1)
    return _of_whitened("kpn,lpn->kln", block, by_score)


def _of_whitened(subscripts: str, block: Block, roots: Array) -> Array:
    """Products of the rows' images under each of ``roots``, a few rows at a time."""
    stacked, parts = roots.reshape(-1, block.width), []
    for run in runs_of(block.n_rows, max(2**16 // len(stacked), 256)):
        chunk = block if run.stop - run.start == block.n_rows else block.take(run)
        whitened = chunk.matvec(stacked).reshape(*roots.shape[:2], -1)
        parts.append(np.einsum(subscripts, whitened, whitened))
    return np.concatenate(parts, axis=-1)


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
