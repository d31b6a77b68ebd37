"""The normal equations by conjugate gradients, where no factor fits in time or memory."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._data.mapped import narrowed
from .._data.source import Source
from .._model.moments import Centred, Moments
from .._typing import Array
from .cholesky import DampedCholesky

# The residual, relative to the right side and with columns equilibrated, of a finished solve.
TOLERANCE = 1e-8
MAX_ITER = 10_000
# The iterations allowed without a preconditioner, which is what keeps a solution of minimum norm.
MAX_PLAIN_ITER = 3_000
# Text needs fewer than this many with the diagonal. After them, this many columns are factored.
DIAGONAL_ITER, HEAVY_COLUMNS = 60, 1000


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
    source: Source | None = None,
) -> tuple[Array, bool]:
    """Solve ``coef @ (gram + ridge * I) = right`` at minimum norm; say if it converged.

    ``times`` multiplies by the Gram matrix, as `gram_times` does. Given the ``source``, a slow
    solve goes on to factor the heaviest columns.
    """
    inverse = np.where(centred.varies, 1 / (centred.squares + ridge), 0.0)
    coef = np.zeros_like(right) if start is None else start.copy()
    residual = right.copy() if start is None else right - times(coef) - ridge * coef
    enough = tol**2 * (np.square(right) @ inverse)
    iterate = partial(_iterate, times, ridge, coef, residual, inverse, enough)
    by_diagonal = partial(np.multiply, inverse)
    # Scaling the columns converges sooner, but moves along directions that no score depends on.
    if ridge == 0 and iterate(partial(np.multiply, centred.varies), MAX_PLAIN_ITER):
        return coef, True
    if ridge == 0 or source is None:
        return coef, iterate(by_diagonal, MAX_ITER)
    if iterate(by_diagonal, DIAGONAL_ITER):
        return coef, True
    return coef, iterate(_by_heavy_columns(source, centred, ridge, inverse), MAX_ITER)


def _by_heavy_columns(
    source: Source, centred: Centred, ridge: float, inverse: Array
) -> Callable[[Array], Array]:
    """Exact on the heaviest columns, where one-hot groups nearly cancel; diagonal on the rest."""
    heavy = np.sort(np.argsort(-centred.squares, kind="stable")[:HEAVY_COLUMNS])
    gram = Centred(Moments.of(narrowed(source, heavy)), source.intercept).gram()
    factor = DampedCholesky(gram, ridge)

    def precondition(residual: Array) -> Array:
        scaled = residual * inverse
        scaled[:, heavy] = [factor.solve(row) for row in residual[:, heavy]]
        return scaled

    return precondition


def _iterate(
    times: Callable[[Array], Array],
    ridge: float,
    coef: Array,
    residual: Array,
    inverse: Array,
    enough: Array,
    precondition: Callable[[Array], Array],
    max_iter: int,
) -> bool:
    """Improve ``coef`` and ``residual`` in place, each row on its own."""
    direction, previous = np.zeros_like(coef), np.ones(len(coef))
    for _ in range(max_iter):
        unsolved = np.square(residual) @ inverse > enough
        if not unsolved.any():
            return True
        scaled = precondition(residual)
        current = np.einsum("kd,kd->k", residual, scaled)
        direction *= np.where(unsolved, current / previous, 0.0)[:, np.newaxis]
        direction += scaled
        image = times(direction) + ridge * direction
        length = np.where(unsolved, current / np.einsum("kd,kd->k", direction, image), 0.0)
        coef += length[:, np.newaxis] * direction
        residual -= length[:, np.newaxis] * image
        previous = current
    return False
