"""Logistic regression from start to finish."""

from functools import partial

import numpy as np

from ..._data.source import Source
from ..._model.moments import Centred, Moments
from ..._model.penalty import Penalty
from ..._typing import Array
from ..conjugate_gradient import gram_times, solve_iteratively
from ..descent import Descent, Result, Status
from ..factor import factor_columns
from ..preconditioners.schedule import has_few_parameters
from ..progress import watched_by
from ..stopping import Aim
from .ladder import Ladder
from .limit import solve_at_limit
from .solution import Solution
from .start import cold_start, null_model
from .working_set import narrowed, solve_on_working_set, suits_working_set

# A pivot of the Hessian under this share of its diagonal may be no curvature at all.
FLAT = 1e-10
# A descent that drifts leaves its diverging rows at least this deep.
DRIFT_DEPTH = 15.0
# One that seems to converge hides diverging rows only where their curvature is lost in the rounding
# of the total: beyond this depth, less the logarithm of the number of rows.
HIDDEN_DEPTH = 30.0
# Up to this many columns, dependence between them is found by a factor and not by iteration.
FACTORED_COLUMNS = 5_000


def solve_logistic(
    source: Source,
    penalty: Penalty,
    start: Array | None,
    tol: float,
    max_iter: int,
    descent: Descent | None = None,
) -> Solution:
    """``descent``, if given, has already solved a neighbouring penalty on this source."""
    if suits_working_set(source, penalty) and _has_optimum(source, penalty, tol, max_iter):
        start = null_model(source) if start is None else start
        solution = solve_on_working_set(source, penalty, start, tol, max_iter)
        return solution._replace(params=_shortest_where_free(source, penalty, solution.params))
    source = source.for_many_passes()
    ladder = Ladder(source, penalty)
    may_diverge, is_plain = ladder.free.any(), penalty.unconstrained.all()
    if may_diverge and not (is_plain and has_few_parameters(source)):
        one_sided = _one_sided_columns(ladder)
        if one_sided.any():
            return ladder.descend(max_iter, tol, False, one_sided)

    start, previous = cold_start(source, penalty) if start is None else (start, None)
    descent = descent or Descent(source, max_iter, previous)
    descent.n_iter = 0
    aim = Aim.EXACT_IF_FINITE if may_diverge else Aim.EXACT
    result = descent.minimise(penalty, start, tol, aim)
    if is_plain:
        solution = _resolve(result, descent, ladder, penalty, tol)
    elif result.status is Status.DRIFTING:
        solution = ladder.descend(max_iter, tol, False, None)
    else:
        params = _shortest_where_free(source, penalty, result.params)
        solution = Solution(params, result.status is Status.CONVERGED, 0)
    return solution._replace(n_iter=solution.n_iter + descent.n_iter)


def _has_optimum(source: Source, penalty: Penalty, tol: float, max_iter: int) -> bool:
    """Only the unpenalised columns can separate the classes, so a fit to those alone tells."""
    free = penalty.unpenalised
    if not free[: source.n_features].any():
        return True
    alone = narrowed(source, free[: source.n_features]), penalty.take(np.flatnonzero(free))
    with watched_by(None):
        return solve_logistic(*alone, None, tol, max_iter).separation is None


def _resolve(
    result: Result, descent: Descent, ladder: Ladder, penalty: Penalty, tol: float
) -> Solution:
    """Decide what an unpenalised descent has found: separation, dependent columns, or neither."""
    source, max_iter = descent.source, descent.max_iter
    if result.status is Status.ALL_RIGHT:
        return ladder.descend(max_iter, tol, True, None)
    n_flat = descent.preconditioner.count_flat(FLAT)
    drifting = result.status is Status.DRIFTING
    hidden_depth = max(HIDDEN_DEPTH - np.log(source.n_rows), DRIFT_DEPTH)
    may_hide = n_flat > 0 and result.depth > hidden_depth
    if has_few_parameters(source) and (drifting or may_hide):
        depth = DRIFT_DEPTH if drifting else hidden_depth
        if solution := solve_at_limit(ladder, result.params, depth, max_iter, tol):
            return solution
        if drifting:  # It was an outlier, on a long but finite way out.
            result = descent.minimise(penalty, result.params, tol)
            n_flat = descent.preconditioner.count_flat(FLAT)
    elif drifting:
        return ladder.descend(max_iter, tol, False, None)

    params = result.params
    if n_flat or not descent.preconditioner.sees_correlation:
        params, n_dependent = shortest(source, params)
        if may_hide and n_flat > source.n_scores * n_dependent and not has_few_parameters(source):
            return ladder.descend(max_iter, tol, False, None)
    return Solution(params, result.status is Status.CONVERGED, 0)


def shortest(source: Source, params: Array) -> tuple[Array, int]:
    """The minimum-norm parameters with the same scores, and how many columns may be dependent."""
    by_factor = source.n_features <= FACTORED_COLUMNS
    centred = Centred(Moments.of(source, diagonal=not by_factor), source.intercept)
    coef = params[:, : source.n_features]
    offset = params[:, -1] + coef @ centred.mean
    if by_factor:
        factor, _ = factor_columns(source, centred)
        nearly_dependent = int(np.sum(np.square(factor.lower.diagonal()) < 1e3 * FLAT))
        return centred.params(factor.shortest(coef), offset), len(factor.dropped) + nearly_dependent
    times = partial(gram_times, source, centred)
    coef, _ = solve_iteratively(times, centred, times(coef))
    return centred.params(coef, offset), int(np.count_nonzero(~centred.varies))


def _shortest_where_free(source: Source, penalty: Penalty, params: Array) -> Array:
    free = penalty.unconstrained
    if free[: source.n_features].any():
        params[:, free] = shortest(narrowed(source, free[: source.n_features]), params[:, free])[0]
    return params


def _one_sided_columns(ladder: Ladder) -> Array:
    """Mark, in shape ``(m, d)``, each column of one sign that is zero throughout some class.

    Such a column proves separation, and is its usual cause in counts, pixels and categories.
    """
    absent = (ladder.centred.moments.class_sums == 0) & ladder.centred.varies
    absent &= ladder.base.unconstrained[: ladder.source.n_features]
    if absent.any():
        low, high = ladder.extremes
        absent &= (low >= 0) | (high <= 0)
    return 1.0 * (absent.any(axis=0, keepdims=True) if len(absent) == 2 else absent)
