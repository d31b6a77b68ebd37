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
from ..goals import Near, Proof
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
# Sparse columns are cheap, so one in so many may be added at first, up to a limit.
SPARSE_EVERY, MOST_SPARSE_GROWTH = 16, 1000
# The set is solved to the first tolerance while columns still come in by the handful, and to the
# next each time that they are under a share of the round's growth. Then comes the proof.
ROUND_TOLS, SETTLED_SHARE = (1e-2, 1e-5, 1e-8, 1e-11), 0.25
# A column whose slope has this share of its penalty will probably be needed: at first, and later.
NEARLY = 0.8, 0.95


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
    n_iter, stage, witness, proof_tol = 0, 0, None, tol
    growth = int(np.clip(GROWTH_PER_COST * source.pass_cost, LEAST_GROWTH, MOST_FIRST_GROWTH))
    growth = max(growth, source.is_sparse * min(d // SPARSE_EVERY, MOST_SPARSE_GROWTH))
    while True:
        point = objective.evaluate(params)
        pressure, can_move = _pressures(objective, point)
        in_use = params[:, :d].any(axis=0) | penalty.unpenalised[:d]
        n_missing = int(np.sum(can_move & ~columns & ~in_use))
        if witness is not None and (not n_missing or n_iter >= max_iter):
            allowed = Proof(tol).allowed(objective, point)
            gap = duality_gap(objective, point, witness)
            if gap > allowed:  # The slopes are rounded otherwise here than on the set.
                witness = newton_witness(objective, point, witness.step != 0, 1)
                gap = duality_gap(objective, point, witness)
            if gap <= allowed or n_iter >= max_iter:
                return Solution(params, gap <= allowed, n_iter, gap)
            proof_tol /= 10
        growth = max(growth, int(in_use.sum()))
        # Once a proof has been tried the set only grows, so that the rounds must end.
        columns = columns | in_use if stage >= len(ROUND_TOLS) else in_use
        stage += n_missing <= SETTLED_SHARE * growth
        candidates = np.flatnonzero(~columns & (pressure > NEARLY[stage > 1]))
        best_first = np.lexsort((-pressure[candidates], ~can_move[candidates]))
        columns[candidates[best_first[:growth]]] = True
        columns[0] |= not columns.any()
        uses_all = bool(columns.mean() > LARGEST_SHARE)
        columns |= uses_all
        kept = np.flatnonzero(np.append(columns, True)[: source.width])
        # A proof over many columns is costly, so it waits until none is missing.
        is_due = len(kept) <= MOST_FIRST_GROWTH or (stage > 1 and not n_missing)
        if uses_all or n_iter > max_iter / 2 or (stage and is_due):
            stage = max(stage, len(ROUND_TOLS))
        is_rough = stage < len(ROUND_TOLS)
        goal = Near(ROUND_TOLS[stage]) if is_rough else Proof(proof_tol, polish=False)
        part = source if uses_all else narrowed(source, np.flatnonzero(columns)).for_many_passes()
        descent, widen = Descent(part, max_iter), partial(_widened, kept, source.width)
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
