"""Which columns sit so far from zero that they must be shifted before any product."""

import numpy as np

from .._typing import Array, Matrix

# A column is left alone within this many ranges of zero: its Gram matrix then loses 2 or 3 digits.
FAR = 4.0
# One row in 64 is looked at, within these bounds.
SAMPLE_ROWS = (16, 512)


def choose_shift(X: Matrix, rows: Array | None = None) -> Array | None:
    """A rough median of each column of ``X[rows]``, or None if no column needs shifting.

    Unlike a mean, a median ignores outliers and turns a constant column into exact zeros. In a
    sparse matrix, only full columns are shifted.
    """
    n_rows = X.shape[0] if rows is None else len(rows)
    size = min(max(n_rows // 64, SAMPLE_ROWS[0]), SAMPLE_ROWS[1])
    every = slice(None, None, max(n_rows // size, 1))
    sample = X[every if rows is None else rows[every]]
    if isinstance(X, np.ndarray):
        sample = np.asarray(sample, np.float64)
        return _medians(sample) if _has_far_column(X, sample, rows is None) else None
    full = np.flatnonzero(np.bincount(sample.indices) >= sample.shape[0])
    if not len(full):
        return None
    sample = sample[:, full].toarray().astype(np.float64)
    if not _is_far(sample).any():
        return None
    shift = np.zeros(X.shape[1])
    shift[full] = _medians(sample)
    return shift


def _has_far_column(X: Array, sample: Array, uses_all_rows: bool) -> bool:
    far = _is_far(sample).nonzero()[0]
    if not len(far):
        return False
    if len(sample) < SAMPLE_ROWS[1] or not uses_all_rows or np.ptp(sample[:, far], axis=0).any():
        return True
    # Shifting so many rows is costly, and a standardised rare category only looks constant.
    step = 2**16
    for start in range(0, len(X), step):
        departures = np.abs(X[start : start + step, far] - sample[0, far]).max(axis=0)
        far = far[np.abs(sample[0, far]) > FAR * departures]
    return bool(len(far))


def _is_far(sample: Array) -> Array:
    return np.abs(sample[0]) > FAR * (np.maximum.reduce(sample) - np.minimum.reduce(sample))


def _medians(sample: Array) -> Array:
    return np.sort(sample, axis=0)[len(sample) // 2]
