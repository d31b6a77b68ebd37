"""Fits along a path of penalties, each starting from the one before."""

from collections.abc import Iterator, Sequence

from ..._data.source import Source
from ..._model.penalty import Penalty
from ..descent import Descent
from .solution import Solution
from .solve import solve_logistic


def solve_path(
    source: Source, penalties: Sequence[Penalty], tol: float, max_iter: int
) -> Iterator[Solution]:
    """Solve from the strongest penalty down."""
    source = source.for_many_passes()
    descent, start = Descent(source, max_iter), None
    for penalty in penalties:
        solution = solve_logistic(source, penalty, start, tol, max_iter, descent)
        start = solution.params
        yield solution
