"""Scores for new rows, a block at a time, so that X is never copied or converted whole."""

from collections.abc import Callable

import numpy as np

from .._typing import Array, Matrix
from . import costs, threads
from .array_source import BLOCK_VALUES, THREAD_COST, block_type
from .sparse import column_for_each_value


def map_scores(X: Matrix, coef: Array, finish: Callable[[Array], Array]) -> Array:
    """Join ``finish(coef @ X[rows].T)``, which has one entry a row, over runs of rows."""
    kind, n_rows = block_type(X), X.shape[0]
    is_sparse = not isinstance(X, np.ndarray)
    if is_sparse and len(coef) > 1 and 4 * X.nnz < X.shape[1]:  # Only a few columns are needed.
        X, coef = column_for_each_value(X), coef[:, X.indices]
    cost = costs.products(X.size, len(coef), is_sparse) / 2 + costs.softmax(n_rows, len(coef))
    if cost < THREAD_COST / 2:
        with np.errstate(all="ignore"):
            return finish(kind.times(X, coef))
    count = min(2 * (1 + (X.size + 4 * n_rows * len(coef)) // BLOCK_VALUES), n_rows)
    # SciPy wants the other layout, and would otherwise copy the coefficients for every block.
    coef = np.asfortranarray(coef) if is_sparse else coef

    def part(start: int, stop: int) -> Array:
        return finish(kind.times(kind.prepare(kind.select(X, slice(start, stop)), None), coef))

    def fill(index: int) -> None:
        start, stop = n_rows * index // count, n_rows * (index + 1) // count
        result[start:stop] = part(start, stop)

    with threads.own_threads():
        first = part(0, 1)
        result = np.empty((n_rows, *first.shape[1:]), first.dtype)
        threads.run(fill, count)
    return result
