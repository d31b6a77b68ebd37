"""Logistic regression from start to finish."""

import numpy as np

from ..._data.mapped import narrowed
from ..._data.source import Source
from ..._linalg.independent import Independent
from ..._model.objective import Objective
from ..._model.penalty import Penalty
from ..._typing import Array
from ..descent import Descent
from ..goals import Proof
from ..passes import Steps, alone
from ..progress import watched_by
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
    return alone(logistic_steps(source, penalty, start, tol, max_iter, descent))


def logistic_steps(
    source: Source,
    penalty: Penalty,
    start: Array | None,
    tol: float,
    max_iter: int,
    descent: Descent | None,
) -> Steps[Solution]:
    source = source.for_many_passes()
    if penalty.unpenalised.all():
        solution = solve_unpenalised(source, penalty, start, tol, max_iter)
        return solution if penalty.is_absent else _shortest_where_free(source, penalty, solution)
    if obstacle := without_optimum(source, penalty, max_iter):
        return obstacle
    if suits_working_set(source, penalty):
        start = null_model(source) if start is None else start
        solution = solve_on_working_set(source, penalty, start, tol, max_iter)
    else:
        start, previous = cold_start(source, penalty) if start is None else (start, None)
        descent = descent or Descent(source, max_iter, previous)
        n_before = descent.n_iter
        result = yield from descent.steps(Objective(source, penalty), start, Proof(tol))
        solution = Solution(result.params, result.converged, descent.n_iter - n_before, result.gap)
    return _shortest_where_free(source, penalty, solution)


def without_optimum(source: Source, penalty: Penalty, max_iter: int) -> Solution | None:
    """Only the unpenalised columns can separate the classes, so a fit to those alone tells."""
    free = np.flatnonzero(penalty.unpenalised)
    columns = free[free < source.n_features]
    if not len(columns):
        return None
    with watched_by(None):
        part = narrowed(source, columns).for_many_passes()
        fit = solve_unpenalised(part, penalty.take(free), None, 1e-3, max(max_iter, 100))
    if fit.has_optimum:
        return None
    params = null_model(source)
    if separation := fit.separation:
        direction = np.zeros(params.shape)
        direction[:, free] = separation.direction
        separation = separation._replace(direction=direction)
    return fit._replace(params=params, separation=separation)


def _shortest_where_free(source: Source, penalty: Penalty, solution: Solution) -> Solution:
    free, params = penalty.unconstrained, solution.params.copy()
    columns = np.flatnonzero(free[: source.n_features])
    if len(columns) and solution.has_optimum:
        params[:, free] = Independent(narrowed(source, columns)).shortest(params[:, free])
    return solution._replace(params=params)
