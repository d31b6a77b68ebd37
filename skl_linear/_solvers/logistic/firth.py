"""Firth's (1993) bias-reduced fit, which is finite even when the classes are separated."""

import numpy as np

from ..._data.source import Source
from ..._linalg.independent import Independent
from ..._model.firth import FirthObjective
from ..._model.objective import Objective
from ..._typing import Array
from ..descent import Descent
from ..goals import Near
from ..policy import is_small
from ..preconditioners.confined import Whole
from ..progress import seen_as
from .solution import Solution
from .start import cold_start, null_model

# Enough for overlapping classes, and too little to go far along a separating direction.
START_ITER, START_TOL = 6, 1e-2


def solve_firth(source: Source, weight_scale: float, tol: float, max_iter: int) -> Solution:
    """The objective is not convex, so there is no certificate: this finds a local minimum."""
    columns = Independent(source.for_many_passes())
    reduced = columns.source
    if not reduced.width:
        return Solution(0 * null_model(source), True, 1, np.nan)
    objective = FirthObjective(reduced, weight_scale)
    descent = Descent(reduced, max_iter, recipes=[Whole(objective)])
    # As for a proved fit: nearly full precision if it is small, and else a bound for each row.
    goal = Near(max(tol**2.5 if is_small(reduced) else tol / 10 / reduced.null_loss, 1e-25))
    with seen_as(columns.expand):
        result = descent.minimise(objective, _start(reduced), goal)
    return Solution(columns.expand(result.params), result.converged, descent.n_iter, np.nan)


def _start(source: Source) -> Array:
    """Near the plain optimum, if there is one: its passes cost a third as much."""
    plain = Objective(source)
    start, previous = cold_start(source, plain.penalty)
    if previous is not None:
        return start
    result = Descent(source, START_ITER).minimise(plain, start, Near(START_TOL))
    return result.params if result.converged and result.point.least_margin < 0 else start
