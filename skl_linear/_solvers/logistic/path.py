"""Fits along a path of penalties, each starting from what is already known."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..._data.source import Source
from ..._model.penalty import Penalty
from ..._typing import Array
from ..descent import Descent
from .solution import Solution
from .solve import solve_logistic

# Without a guide, the last move along the path is repeated by this share.
MOMENTUM = 0.7


def solve_path(
    source: Source,
    penalties: Sequence[Penalty],
    guide: Sequence[Array] | None,
    tol: float,
    max_iter: int,
) -> Iterator[Solution]:
    """Solve from the strongest penalty down. ``guide`` is the same path on similar rows."""
    source = source.for_many_passes()
    descent = Descent(source, max_iter)
    found: list[Array] = []
    for index, penalty in enumerate(penalties):
        start = None
        if guide is not None:
            start = guide[index] + (found[-1] - guide[index - 1] if found else 0)
            start = start if penalty.is_smooth else start * (guide[index] != 0)
        elif found:
            start = found[-1] + MOMENTUM * (found[-1] - found[-2] if index > 1 else 0)
            if not penalty.is_smooth:
                start = np.where(np.sign(start) == np.sign(found[-1]), start, 0.0)
        solution = solve_logistic(source, penalty, start, tol, max_iter, descent)
        found.append(solution.params)
        yield solution
