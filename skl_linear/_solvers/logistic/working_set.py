"""An L1 fit on the few columns that matter, with optimality then checked on all of them."""

from functools import partial

import numpy as np

from ..._data.mapped import narrowed
from ..._data.source import Source
from ..._model.objective import Objective
from ..._model.penalty import Penalty
from ..._typing import Array
from ..descent import Descent, Status
from ..preconditioners.schedule import is_small
from ..progress import seen_as
from ..stopping import Aim
from .solution import Solution

# With fewer columns than this, or when the set would hold more than this share, all are used.
LEAST_COLUMNS = 120
LARGEST_SHARE = 0.6
# Each round may add this many columns, or as many as are already in use.
LEAST_GROWTH = 60
# Where the rounds are costly, it is this many a millisecond of a pass, up to a limit.
GROWTH_PER_COST, MOST_FIRST_GROWTH = 60e-6, 400
# A column whose slope has this share of its penalty will probably be needed soon.
NEARLY = 0.8
# While columns still come in by the handful, the set is solved only this well.
ROUGH_TOL = 1e-2
SETTLED_SHARE = 0.25


def suits_working_set(source: Source, penalty: Penalty) -> bool:
    return (
        penalty.lasso is not None
        and bool(penalty.lasso[: source.n_features].any())
        and source.n_features >= LEAST_COLUMNS
        and source.can_gather(LARGEST_SHARE)
    )


def solve_on_working_set(
    source: Source, penalty: Penalty, params: Array, tol: float, max_iter: int
) -> Solution:
    d, objective = source.n_features, Objective(source, penalty)
    params, columns = penalty.clip(params), np.zeros(d, bool)
    n_iter, is_exact, converged = 0, False, True
    growth = int(np.clip(GROWTH_PER_COST * source.pass_cost, LEAST_GROWTH, MOST_FIRST_GROWTH))
    while True:
        urge, can_move = _urges(objective, params)
        in_use = params[:, :d].any(axis=0) | penalty.unpenalised[:d]
        n_missing = int(np.sum(can_move & ~columns & ~in_use))
        if is_exact and not (n_missing and converged):
            return Solution(params, converged, n_iter)
        # After an exact solve the set only grows, so that the rounds must end.
        columns = columns | in_use if is_exact else in_use
        growth = max(growth, int(in_use.sum()))
        candidates = np.flatnonzero(~columns & (urge > NEARLY))
        columns[candidates[np.lexsort((-urge[candidates], ~can_move[candidates]))[:growth]]] = True
        columns[0] |= not columns.any()
        uses_all = bool(columns.mean() > LARGEST_SHARE)
        is_exact = (
            is_exact or uses_all or n_missing <= SETTLED_SHARE * growth or n_iter > max_iter / 2
        )
        columns |= uses_all
        kept = np.flatnonzero(np.append(columns, True)[: source.width])
        part = source if uses_all else narrowed(source, np.flatnonzero(columns))
        descent = Descent(part.for_many_passes(), max_iter)
        exact_aim = Aim.EXACT if is_small(source) else Aim.ENOUGH
        aim = (tol, exact_aim) if is_exact else (ROUGH_TOL, Aim.ROUGH)
        widen = partial(_widened, kept, source.width)
        with seen_as(widen):
            result = descent.minimise(penalty.take(kept), params[:, kept], *aim)
        params = widen(result.params)
        n_iter, converged = n_iter + descent.n_iter, result.status is Status.CONVERGED
        if uses_all:
            return Solution(params, converged, n_iter)


def _widened(kept: Array, width: int, params: Array) -> Array:
    wide = np.zeros((len(params), width))
    wide[:, kept] = params
    return wide


def _urges(objective: Objective, params: Array) -> tuple[Array, Array]:
    """Each column's slope over its penalty, and whether that would move it."""
    penalty, d = objective.penalty, objective.source.n_features
    assert penalty.lasso is not None
    gradient = objective.evaluate(params).gradient
    if not np.isfinite(gradient.sum()):
        raise FloatingPointError("the gradient is not finite")
    urge = np.abs(gradient[:, :d]).max(axis=0) / penalty.lasso[:d]
    near = np.flatnonzero((urge > 1) & ~penalty.unpenalised[:d])
    can_move = np.zeros(d, bool)
    if len(near):
        can_move[near] = (
            penalty.take(near).face(params[:, near], gradient[:, near]).slope.any(axis=0)
        )
    return urge, can_move
