"""An L1 fit on the few columns that matter, which the certificate then proves on all of them."""

from functools import partial

import numpy as np

from ..._data.mapped import narrowed
from ..._data.source import Source
from ..._model.objective import Objective, Point
from ..._model.penalty import Penalty
from ..._typing import Array
from ..certificate import Witness, duality_gap
from ..descent import Descent
from ..goals import Goal, Near, Proof
from ..policy import is_small
from ..progress import seen_as
from ..witness import newton_witness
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
# Once they are under this share of a round's growth, it is solved well enough to show the last few.
SETTLED_SHARE, SETTLED_TOL = 0.25, 1e-8


def suits_working_set(source: Source, penalty: Penalty) -> bool:
    return (
        penalty.lasso is not None
        and bool(penalty.lasso[: source.n_features].any())
        and source.n_features >= LEAST_COLUMNS
        and not is_small(source)
        and source.can_gather(LARGEST_SHARE)
    )


def solve_on_working_set(
    source: Source, penalty: Penalty, params: Array, tol: float, max_iter: int
) -> Solution:
    d, objective = source.n_features, Objective(source, penalty)
    params, columns = penalty.clip(params), np.zeros(d, bool)
    n_iter, is_exact, witness, proof_tol = 0, False, None, tol
    growth = int(np.clip(GROWTH_PER_COST * source.pass_cost, LEAST_GROWTH, MOST_FIRST_GROWTH))
    while True:
        point = objective.evaluate(params)
        pressure, can_move = _pressures(objective, point)
        in_use = params[:, :d].any(axis=0) | penalty.unpenalised[:d]
        n_missing = int(np.sum(can_move & ~columns & ~in_use))
        if witness is not None and (not n_missing or n_iter >= max_iter):
            gap, allowed = (
                duality_gap(objective, point, witness),
                Proof(tol).allowed(objective, point),
            )
            if gap > allowed:  # The slopes are rounded otherwise here than on the set.
                gap = duality_gap(
                    objective, point, newton_witness(objective, point, witness.step != 0, 1)
                )
            if gap <= allowed or n_iter >= max_iter:
                return Solution(params, gap <= allowed, n_iter, gap)
            proof_tol /= 10
        # After an exact solve the set only grows, so that the rounds must end.
        columns = columns | in_use if is_exact else in_use
        growth = max(growth, int(in_use.sum()))
        candidates = np.flatnonzero(~columns & (pressure > NEARLY))
        best_first = np.lexsort((-pressure[candidates], ~can_move[candidates]))
        columns[candidates[best_first[:growth]]] = True
        columns[0] |= not columns.any()
        uses_all = bool(columns.mean() > LARGEST_SHARE)
        was_exact = is_exact
        is_exact |= uses_all or n_missing <= SETTLED_SHARE * growth or n_iter > max_iter / 2
        columns |= uses_all
        kept = np.flatnonzero(np.append(columns, True)[: source.width])
        part = source if uses_all else narrowed(source, np.flatnonzero(columns)).for_many_passes()
        descent, widen = Descent(part, max_iter), partial(_widened, kept, source.width)
        # A proof over many columns is costly, so it waits until none is missing.
        goal: Goal = Near(SETTLED_TOL if is_exact else ROUGH_TOL)
        is_due = is_exact and (len(kept) <= MOST_FIRST_GROWTH or (was_exact and not n_missing))
        if is_due or uses_all or n_iter > max_iter / 2:
            goal = Proof(proof_tol, polish=False)
        with seen_as(widen):
            result = descent.minimise(Objective(part, penalty.take(kept)), params[:, kept], goal)
        params, n_iter = widen(result.params), n_iter + descent.n_iter
        if uses_all:
            return Solution(params, result.converged, n_iter, result.gap)
        witness = result.witness and Witness(widen(result.witness.step), result.witness.every)


def _widened(kept: Array, width: int, params: Array) -> Array:
    wide = np.zeros((len(params), width))
    wide[:, kept] = params
    return wide


def _pressures(objective: Objective, point: Point) -> tuple[Array, Array]:
    """Each column's slope over its penalty, and whether that would move it."""
    penalty, d = objective.penalty, objective.source.n_features
    assert penalty.lasso is not None
    params, gradient = point.params, point.gradient
    if not np.isfinite(gradient.sum()):
        raise FloatingPointError("the gradient is not finite")
    pressure = np.abs(gradient[:, :d]).max(axis=0) / penalty.lasso[:d]
    near = np.flatnonzero((pressure > 1) & ~penalty.unpenalised[:d])
    can_move = np.zeros(d, bool)
    if len(near):
        can_move[near] = (
            penalty.take(near).face(params[:, near], gradient[:, near]).slope.any(axis=0)
        )
    return pressure, can_move
