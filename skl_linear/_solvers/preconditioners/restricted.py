"""Hessian blocks kept as matrices, so that they can be solved on any set of free parameters."""

from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from ..._linalg.cholesky import DampedCholesky, is_firm
from ..._typing import Array
from .base import Restrictable

# With an L1 penalty the free columns may be dependent; this much more diagonal keeps steps finite.
FIRMING = {"d": 1e-14, "f": 1e-6}


class Restricted(Restrictable):
    """``matrices`` lie along the diagonal: one for each score, or one for them all.

    ``stand_in`` is the curvature to assume where there is none.
    """

    def __init__(
        self, matrices: Array, ridge: Array, stand_in: Array, is_whole: bool, from_all_rows: bool
    ) -> None:
        self.is_single = matrices.dtype == np.float32
        self.is_whole = is_whole
        self.is_exact = is_whole and from_all_rows
        self.matrices = matrices.astype(np.float64, copy=False)
        diagonals = np.einsum("kii->ki", self.matrices)
        self.diagonal = diagonals.reshape(-1, ridge.shape[-1]) + ridge
        firm = self.diagonal * (1 + FIRMING[matrices.dtype.char])
        diagonals[:] = np.where(firm, firm, stand_in).reshape(diagonals.shape)
        self._free = b""
        self._parts: list[tuple[Array, Array, Array]] = []

    def times(self, vectors: Array) -> Array:
        by_block = vectors.reshape(len(vectors), len(self.matrices), -1).swapaxes(0, 1)
        return (by_block @ self.matrices).swapaxes(0, 1).reshape(vectors.shape)

    def solve_within(self, vectors: Array, free: Array) -> Array:
        if (key := free.tobytes()) != self._free:
            self._free, self._parts = key, self._factor_within(free)
        solved = np.zeros(vectors.shape)
        flat, out = vectors.reshape(len(vectors), -1), solved.reshape(len(vectors), -1)
        for rows, lower, _ in self._parts:
            out[:, rows] = lapack.dpotrs(lower, flat.take(rows, 1).T, lower=1)[0].T
        return solved

    def _factor_within(self, free: Array) -> list[tuple[Array, Array, Array]]:
        """For each matrix: its free parameters, the factor over them, and their diagonal."""
        parts, order = [], self.matrices.shape[1]
        for block, chosen in enumerate(free.reshape(-1, order)):
            rows = chosen.nonzero()[0]
            if len(rows):
                part = self.matrices[block].take(rows, 0).take(rows, 1)
                lower, failed = lapack.dpotrf(part.T, lower=1, clean=0)
                lower = DampedCholesky(part).lower if failed else lower
                parts.append((rows + block * order, lower, part.diagonal()))
        return parts

    @property
    def suits_single(self) -> bool:
        """Only the parameters that were last free count, since no others move."""
        parts = (is_firm(lower, diagonal, FIRMING["f"]) for _, lower, diagonal in self._parts)
        return self.is_in_single_range and all(parts)

    @cached_property
    def factors(self) -> list[DampedCholesky]:  # type: ignore[override]
        return list(map(DampedCholesky, self.matrices))

    def solve(self, gradient: Array) -> Array:
        return self.solve_within(gradient[np.newaxis], np.ones(gradient.shape, bool))[0]

    def colour(self, noise: Array) -> Array:
        by_block = noise.reshape(len(noise), len(self.matrices), -1)
        rows = [list(map(DampedCholesky.solve_upper, self.factors, row)) for row in by_block]
        probes: Array = np.array(rows).reshape(noise.shape)
        return probes - probes.mean(axis=1, keepdims=True) * (len(self.matrices) < noise.shape[1])
