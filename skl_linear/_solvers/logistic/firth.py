"""Firth's bias-reduced fit, which is finite even when the classes are separated."""

from ..._data.source import Source
from ..._model.firth import FirthObjective
from ..._model.penalty import Penalty
from ..._typing import Array
from ..descent import Descent, Status
from ..independent import Independent, check_order
from ..preconditioners.base import Preconditioner
from ..preconditioners.per_class import PerClassRecipe
from ..progress import seen_as
from ..stopping import Aim
from .solution import Solution
from .start import cold_start, null_model

# Enough for overlapping classes, and too little to go far along a separating direction.
START_ITER, START_TOL = 6, 1e-2


class _Recipe(PerClassRecipe):
    """It is only part of this objective's Hessian, so L-BFGS must keep correcting it."""

    def build(self, collected: tuple[Array, bool], penalty: Penalty) -> Preconditioner:
        built = super().build(collected, penalty)
        built.is_exact = False
        return built


def solve_firth(source: Source, weight_scale: float, tol: float, max_iter: int) -> Solution:
    check_order(source, "firth=True")
    columns = Independent(source.for_many_passes())
    if not columns.source.width:
        return Solution(0 * null_model(source), True, 1)
    objective = FirthObjective(columns.source, weight_scale)
    descent = Descent(columns.source, max_iter, recipes=[_Recipe(columns.source, exact=True)])
    with seen_as(columns.expand):
        start = _start(columns.source, objective.penalty)
        result = descent.descend(objective, descent.begin(objective, start), tol)
    return Solution(
        columns.expand(result.params), result.status is Status.CONVERGED, descent.n_iter
    )


def _start(source: Source, penalty: Penalty) -> Array:
    """Near the plain optimum, if there is one: its passes cost a third as much."""
    start, previous = cold_start(source, penalty)
    if previous is not None:
        return start
    result = Descent(source, START_ITER).minimise(penalty, start, START_TOL, Aim.ROUGH)
    return result.params if result.status is Status.CONVERGED else start
