"""Finding a witness for the certificate: Newton's step on the parameters that need it.

A ridge vouches for its parameter unless the loss is far more curved there. The others (the
intercept, unpenalised and active L1 columns) need a step that cancels their slopes.
"""

import math

import numpy as np

from .._data import costs
from .._data.block import Block
from .._data.mapped import thinned
from .._floats import ROUNDING
from .._linalg.cholesky import DampedCholesky
from .._model.objective import Objective, Point
from .._typing import Array
from .certificate import Witness, penalty_gap
from .policy import iteration_cost
from .preconditioners.base import MAX_VALUES
from .state import State

# Rows are thinned only so far as to leave this many for each parameter, and a few hundred more.
ROWS_PER_PARAMETER, LEAST_ROWS, MOST_THINNING = 20, 500, 15
# Without Newton's step an unpenalised slope must fall to rounding, which may take this many passes.
PASSES_TO_ROUNDING = 2000


def thinning(n_rows: float, n_parameters: int) -> int:
    """One row in so many should be enough for a Gram matrix. It is odd, as few periods are."""
    return min(int(n_rows // (ROWS_PER_PARAMETER * n_parameters + LEAST_ROWS)), MOST_THINNING) | 1


def newton_witness(objective: Objective, point: Point, among: Array, every: int) -> Witness:
    """Newton's step in the parameters marked in ``among``, on one row in ``every``."""
    loss, penalty, params = objective.loss, objective.penalty, point.params
    step = np.zeros(params.shape)

    def visit(block: Block) -> Array:
        return loss.hessian(block, loss.evaluate(block.matvec(params), block.rows).errors, among)

    if among.any():
        ridge = np.broadcast_to(penalty.ridge, params.shape)[among]
        rows = thinned(objective.source, every)
        # A matrix that dwarfs the data is not worth forming once for each block.
        is_whole = rows.has_whole and len(ridge) ** 2 > 8 * rows.n_entries
        hessian = visit(rows.whole()) if is_whole else rows.sum(visit, large=True)
        factor = DampedCholesky(hessian, ridge)
        slope = penalty.slope(params, point.gradient)
        step[among] = -factor.solve(slope[among])
    return Witness(step, every)


def best_effort(state: State) -> Array:
    """The parameters for the tightest proof that costs little more than the descent has."""
    movable, unpenalised = _movable(state)
    budget = max(4 * state.spent, PASSES_TO_ROUNDING * costs.ITERATION)
    return movable if _cost(state, movable, 1) <= budget else unpenalised


def worthwhile_effort(
    state: State, allowed: float, every: int, waited: int
) -> tuple[Array, int, float]:
    """The parameters and the thinning for a proof, and the gap that it should give.

    A larger Newton step is taken only if it costs less than the iterations that it saves, or than
    those already ``waited``.
    """
    movable, unpenalised = _movable(state)
    least = _effort(state, unpenalised, every)
    if least[2] <= allowed:
        return least
    # No slope's square is more than twice its curvature times the whole gain.
    is_stiff = (
        state.preconditioner.diagonal * state.decrement >= state.objective.penalty.ridge * allowed
    )
    more = _effort(state, movable & is_stiff | unpenalised, every)
    # With no ridge, the gap falls only as fast as the slopes, which is the decrement's square root.
    power = 1 if state.objective.penalty.ridge.any() else 2
    saved = state.iterations_to(state.decrement * (allowed / least[2]) ** power)
    is_worthwhile = _cost(state, *more[:2]) <= max(saved, waited) * iteration_cost(state)
    return more if is_worthwhile else least


def _movable(state: State) -> tuple[Array, Array]:
    """The parameters that can move; and the unpenalised among them, or none if that is too dear."""
    penalty, point = state.objective.penalty, state.point
    movable = penalty.movable(point.params, point.gradient)
    unpenalised = movable & penalty.unpenalised
    is_affordable = _cost(state, unpenalised, 1) <= PASSES_TO_ROUNDING * iteration_cost(state)
    return movable, unpenalised & is_affordable


def _effort(state: State, among: Array, every: int) -> tuple[Array, int, float]:
    objective, point, diagonal = state.objective, state.point, state.preconditioner.diagonal
    source, slope = objective.source, objective.penalty.slope(point.params, point.gradient)
    has_columns = among[:, : source.n_features].any()
    # Rows with next to no loss have next to no curvature.
    informative = source.n_rows * min(3 * point.loss / source.total_weight, 1.0)
    every = min(every, thinning(informative, int(among.sum())))
    if (has_columns and source.is_sparse) or not among.any():
        every = 1
    gain = state.decrement
    if not has_columns:
        gain = float(np.sum(np.square(slope[among]) / diagonal[among]))
    rounding = ROUNDING / 4 * np.sqrt(diagonal * point.loss) if not among.any() else 0.0
    rest = penalty_gap(objective, point, point.gradient - slope * among, rounding)
    return among, every, 1.5 * (every * gain + rest)


def _cost(state: State, among: Array, every: int) -> float:
    source, order = state.objective.source, int(among.sum())
    if order**2 > MAX_VALUES:
        return math.inf
    row_cost = costs.dense_gram(order)
    if source.is_sparse:
        row_cost = min(row_cost, source.gram_row_cost * math.comb(source.n_classes, 2))
    return source.n_rows / every * row_cost + costs.cholesky(order)
