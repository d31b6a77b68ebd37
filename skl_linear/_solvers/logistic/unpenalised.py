"""A fit with no penalty at all, where the classes may be separated and the columns dependent."""

import numpy as np

from ..._model.objective import Objective
from ..._typing import Array
from ..descent import Descent, Result, Status
from ..independent import MAX_ORDER, Independent, shortest
from ..preconditioners.schedule import has_few_parameters
from ..progress import seen_as
from ..stopping import Aim
from .ladder import Ladder
from .limit import solve_at_limit
from .solution import Solution
from .start import null_model

# A pivot of the Hessian under this share of its diagonal may be no curvature at all.
FLAT = 1e-10
# A descent that drifts leaves its diverging rows at least this deep.
DRIFT_DEPTH = 15.0
# One that seems to converge hides diverging rows only where their curvature is lost in the rounding
# of the total: beyond this depth, less the logarithm of the number of rows.
HIDDEN_DEPTH = 30.0


def solve_unpenalised(descent: Descent, ladder: Ladder, start: Array, tol: float) -> Solution:
    source, columns = descent.source, None
    objective = Objective(source, ladder.base)
    point, first = descent.begin(objective, start), descent.preconditioner
    may_depend = not first.suits_single if first.is_single else first.count_flat(FLAT) > 0
    if may_depend and source.n_features <= MAX_ORDER:
        columns = Independent(source)
        if len(columns.weak):
            return _solve_on_remainders(columns, ladder, descent.max_iter, tol)
    result = descent.descend(objective, point, tol, Aim.EXACT_IF_FINITE)
    return _resolve(result, descent, ladder, columns, tol)


def _resolve(
    result: Result, descent: Descent, ladder: Ladder, columns: Independent | None, tol: float
) -> Solution:
    """Decide what a descent has found: separation, dependent columns, or neither."""
    source, max_iter = descent.source, descent.max_iter
    if result.status is Status.ALL_RIGHT:
        return ladder.descend(max_iter, tol, complete=True)
    is_drifting = result.status is Status.DRIFTING
    n_flat = descent.preconditioner.count_flat(FLAT)
    hidden_depth = max(HIDDEN_DEPTH - np.log(source.n_rows), DRIFT_DEPTH)
    may_hide = n_flat > 0 and result.depth > hidden_depth
    if has_few_parameters(source) and (is_drifting or may_hide):
        depth = DRIFT_DEPTH if is_drifting else hidden_depth
        solution = solve_at_limit(ladder, result.params, depth, max_iter, tol)
        if solution and not solution.converged:  # From there, the way to the limit is tame.
            limit = descent.minimise(ladder.base, solution.params, tol, Aim.EXACT_IF_FINITE).params
            solution = solve_at_limit(ladder, limit, depth, max_iter, tol) or solution
        if solution:
            return solution
        if is_drifting:  # It was an outlier, on a long but finite way out.
            result = descent.minimise(ladder.base, result.params, tol)
            n_flat = descent.preconditioner.count_flat(FLAT)
    elif is_drifting or (may_hide and n_flat > source.n_scores * _count_dependent(ladder, columns)):
        return ladder.descend(max_iter, tol, complete=False)

    params = result.params
    if columns is not None:
        params = columns.shortest(params)
    elif n_flat or not descent.preconditioner.sees_correlation:
        params = shortest(source, params)
    return Solution(params, result.status is Status.CONVERGED, 0)


def _count_dependent(ladder: Ladder, columns: Independent | None) -> int:
    """How many columns may be flat for their own sake, whatever the classes."""
    if ladder.source.n_features > MAX_ORDER:
        return int(np.count_nonzero(~ladder.centred.varies))
    columns = columns or Independent(ladder.source)
    return len(columns.factor.dropped) + len(columns.weak)


def _solve_on_remainders(
    columns: Independent, ladder: Ladder, max_iter: int, tol: float
) -> Solution:
    """Where nearly dependent columns would stall the descent, solve on better ones."""
    source = columns.source
    penalty = ladder.base.take(np.arange(source.width))
    descent = Descent(source, max_iter)
    with seen_as(columns.expand):
        result = descent.minimise(penalty, null_model(source), tol, Aim.EXACT_IF_FINITE)
        solution = _resolve(result, descent, Ladder(source, penalty), None, tol)
    separation, n_iter = solution.separation, solution.n_iter + descent.n_iter
    if separation is not None:
        if separation.complete or not has_few_parameters(source):
            # A rung's optimum is defined on the user's own columns.
            return ladder.descend(max_iter, tol, separation.complete)
        blame = np.zeros((source.n_scores, ladder.source.n_features))
        blame[:, columns.kept] = separation.blame
        separation = separation._replace(factors=ladder.squared_ranges, blame=blame)
    return Solution(columns.expand(solution.params), solution.converged, n_iter, separation)
