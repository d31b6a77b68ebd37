"""The normal equations by conjugate gradients, where no factor fits in time or memory."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._data.source import Source
from .._model.moments import Centred
from .._typing import Array

# The residual, relative to the right side and with columns equilibrated, of a finished solve.
TOLERANCE = 1e-8
MAX_ITER = 10_000
# The iterations allowed without a preconditioner, which is what keeps a solution of minimum norm.
MAX_PLAIN_ITER = 3_000


def gram_times(source: Source, centred: Centred, coef: Array) -> Array:
    """``coef`` times the centred Gram matrix, in one pass."""
    params = centred.params(coef, 0.0)
    pulled = source.sum(lambda block: block.pull(block.weighted(block.scores(params))))
    return centred.about_mean(pulled)


def solve_iteratively(
    times: Callable[[Array], Array],
    centred: Centred,
    right: Array,
    ridge: float = 0.0,
    start: Array | None = None,
    tol: float = TOLERANCE,
) -> tuple[Array, bool]:
    """Solve ``coef @ (gram + ridge * I) = right`` at minimum norm; say if it converged.

    ``times`` multiplies by the Gram matrix, as `gram_times` does.
    """
    diagonal = centred.squares + ridge
    inverse = np.where(centred.varies, 1 / diagonal, 0.0)
    coef = np.zeros_like(right) if start is None else start.copy()
    residual = right.copy() if start is None else right - times(coef) - ridge * coef
    enough = tol**2 * (np.square(right) @ inverse)
    iterate = partial(_iterate, times, ridge, coef, residual, inverse, enough)
    # Scaling the columns converges sooner, but moves along directions that no score depends on.
    converged = ridge == 0 and iterate(centred.varies, MAX_PLAIN_ITER)
    return coef, converged or iterate(inverse, MAX_ITER)


def _iterate(
    times: Callable[[Array], Array],
    ridge: float,
    coef: Array,
    residual: Array,
    inverse: Array,
    enough: Array,
    preconditioner: Array,
    max_iter: int,
) -> bool:
    """Improve ``coef`` and ``residual`` in place, each row on its own."""
    direction, previous = np.zeros_like(coef), np.ones(len(coef))
    for _ in range(max_iter):
        unsolved = np.square(residual) @ inverse > enough
        if not unsolved.any():
            return True
        scaled = residual * preconditioner
        current = np.einsum("kd,kd->k", residual, scaled)
        direction *= np.where(unsolved, current / previous, 0.0)[:, np.newaxis]
        direction += scaled
        image = times(direction) + ridge * direction
        length = np.where(unsolved, current / np.einsum("kd,kd->k", direction, image), 0.0)
        coef += length[:, np.newaxis] * direction
        residual -= length[:, np.newaxis] * image
        previous = current
    return False
