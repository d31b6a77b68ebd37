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
from .solution import Solution
from .start import cold_start, null_model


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
        start, _ = cold_start(columns.source, objective.penalty)
        result = descent.descend(objective, start, tol)
    return Solution(
        columns.expand(result.params), result.status is Status.CONVERGED, descent.n_iter
    )
