"""Logistic regression from start to finish."""

import numpy as np

from ..._data.mapped import narrowed
from ..._data.source import Source
from ..._model.penalty import Penalty
from ..._typing import Array
from ..descent import Descent, Status
from ..independent import shortest
from ..preconditioners.schedule import has_few_parameters
from ..progress import watched_by
from ..stopping import Aim
from .ladder import Ladder
from .solution import Solution
from .start import cold_start, null_model
from .unpenalised import solve_unpenalised
from .working_set import solve_on_working_set, suits_working_set


def solve_logistic(
    source: Source,
    penalty: Penalty,
    start: Array | None,
    tol: float,
    max_iter: int,
    descent: Descent | None = None,
) -> Solution:
    """``descent``, if given, has already solved a neighbouring penalty on this source."""
    source = source.for_many_passes()
    if suits_working_set(source, penalty) and _has_optimum(source, penalty, tol, max_iter):
        start = null_model(source) if start is None else start
        solution = solve_on_working_set(source, penalty, start, tol, max_iter)
        return solution._replace(params=_shortest_where_free(source, penalty, solution.params))
    ladder = Ladder(source, penalty)
    may_diverge = ladder.free.any()
    if may_diverge and not (penalty.is_absent and has_few_parameters(source)):
        one_sided = ladder.one_sided_columns()
        if one_sided.any():
            return ladder.descend(max_iter, tol, complete=False, blame=one_sided)

    start, previous = cold_start(source, penalty) if start is None else (start, None)
    descent = descent or Descent(source, max_iter, previous)
    n_before = descent.n_iter
    if penalty.is_absent:
        solution = solve_unpenalised(descent, ladder, start, tol)
    else:
        aim = Aim.EXACT_IF_FINITE if may_diverge else Aim.EXACT
        params, status, *_ = descent.minimise(penalty, start, tol, aim)
        if status is Status.DRIFTING:
            solution = ladder.descend(max_iter, tol, complete=False)
        else:
            params = _shortest_where_free(source, penalty, params) if may_diverge else params
            solution = Solution(params, status is Status.CONVERGED, 0)
    return solution._replace(n_iter=solution.n_iter + descent.n_iter - n_before)


def _has_optimum(source: Source, penalty: Penalty, tol: float, max_iter: int) -> bool:
    """Only the unpenalised columns can separate the classes, so a fit to those alone tells."""
    free = np.flatnonzero(penalty.unpenalised)
    columns = free[free < source.n_features]
    if not len(columns):
        return True
    with watched_by(None):
        alone = solve_logistic(narrowed(source, columns), penalty.take(free), None, tol, max_iter)
    return alone.separation is None


def _shortest_where_free(source: Source, penalty: Penalty, params: Array) -> Array:
    free = penalty.unconstrained
    columns = np.flatnonzero(free[: source.n_features])
    if len(columns):
        params[:, free] = shortest(narrowed(source, columns), params[:, free])
    return params
