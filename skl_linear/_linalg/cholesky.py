"""A Cholesky factor that exists for singular matrices too."""

from contextlib import nullcontext

import numpy as np
from scipy.linalg import blas, lapack

from .._data.threads import blas_threads
from .._typing import Array

# Added to the diagonal, relative to it: a few roundings, raised a hundredfold on each failure.
DAMPING = {"d": 2e-15, "f": 5e-7}
# An eigenvalue is resolved from this many times the damping.
FIRM = 6.0
# BLAS threads keep spinning long after a call, so only a factor this large repays waking them.
THREADED_ORDER = 3000
_ROUTINES = {"d": (lapack.dpotrf, blas.dtrsv), "f": (lapack.spotrf, blas.strsv)}
_AS_IT_IS = nullcontext()


class DampedCholesky:
    """Factors ``matrix + diag(ridge)``, a symmetric matrix in float64 or float32."""

    def __init__(self, matrix: Array, ridge: Array | float = 0.0) -> None:
        factorise = _ROUTINES[matrix.dtype.char][0]
        self.diagonal = matrix.diagonal() + ridge
        positive = self.diagonal + (self.diagonal == 0)
        self._positive, self.damping = positive, DAMPING[matrix.dtype.char]
        while True:
            work = matrix.copy()
            work.reshape(-1)[:: len(work) + 1] = positive * (1 + self.damping)
            with blas_threads() if len(work) >= THREADED_ORDER else _AS_IT_IS:
                self.lower, failed = factorise(work.T, 1, 0, 1)  # Lower, uncleaned, in place.
            if not failed:
                return
            if self.damping > 1:
                raise FloatingPointError("the curvature is not finite")
            self.damping *= 100

    def solve(self, vector: Array) -> Array:
        return _solve(self.lower, vector)

    def solve_each(self, rows: Array) -> Array:
        """In float64. A few vectors are quicker one by one."""
        if len(rows) <= 3:
            return np.array([self.solve(row) for row in rows])
        return lapack.dpotrs(self.lower, rows.T, lower=1)[0].T

    def solve_upper(self, vector: Array) -> Array:
        return _ROUTINES[self.lower.dtype.char][1](self.lower, vector, lower=1, trans=1)

    def suits_single(self) -> bool:
        return is_firm(self.lower, self._positive, max(self.damping, DAMPING["f"]))


def _solve(lower: Array, vector: Array) -> Array:
    solve = _ROUTINES[lower.dtype.char][1]
    return solve(lower, solve(lower, vector, lower=1), lower=1, trans=1)


def is_firm(lower: Array, diagonal: Array, damping: float) -> bool:
    """Whether the least eigenvalue, with the diagonal scaled to 1, is well above ``damping``.

    Pivots can be far larger than that eigenvalue, but one step of inverse iteration is near it.
    """
    roots = np.sqrt(diagonal)
    probe = np.sin(np.arange(1.0, len(roots) + 1) ** 2)
    image = roots * _solve(lower, probe * roots)
    return bool(probe @ image > FIRM * damping * (image @ image))
