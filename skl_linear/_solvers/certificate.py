"""The duality gap: a proved bound on how far a point's objective is above the minimum.

For any predictions q, one row each, and ``r = X' s (q - t)``, Fenchel duality gives

    objective(w) - minimum  <=  sum_i s_i gap(q_i, p_i)  +  penalty(w) + penalty*(-r) + r . w

The bound holds for every q, so a poor choice of q can only make it loose. Nothing here knows how w
or q was found. docs/mathematics.md has the derivation.
"""

from typing import NamedTuple

import numpy as np

from .._data.block import Block
from .._data.mapped import thinned
from .._floats import ROUNDING
from .._model.objective import Objective, Point
from .._typing import Array


class Witness(NamedTuple):
    """q is what ``step`` predicts, to first order, for one row in ``every``; elsewhere it is p."""

    step: Array
    every: int


def duality_gap(objective: Objective, point: Point, witness: Witness) -> float:
    """``point`` must have been evaluated in float64."""
    assert not point.is_single
    loss, n_scores = objective.loss, len(point.params)
    both = np.concatenate((point.params, witness.step))

    def visit(block: Block) -> tuple[float, Array, Array]:
        rows, scores = block.rows, block.matvec(both)
        moved, residuals, gaps = loss.conjugate(scores[:n_scores], scores[n_scores:], rows)
        sizes = np.abs(residuals)
        if rows.shares is not None:  # A soft label's residual is a difference of larger terms.
            sizes += np.abs(rows.own_less_shares(sizes.dtype))
        sizes = rows.weighted(sizes)
        return rows.total(gaps), block.rmatvec(rows.weighted(moved)), block.absolute_rmatvec(sizes)

    of_rows, correction, sizes = thinned(objective.source, witness.every).sum(visit)
    # r is a sum of terms of these sizes. Within their rounding, it is exact for X a few bits off.
    gap = of_rows + penalty_gap(objective, point, point.gradient + correction, ROUNDING * sizes)
    # Neither loss nor penalty is ever negative, so the objective itself is a bound too.
    return float(np.fmin(gap, point.value))


def penalty_gap(
    objective: Objective, point: Point, gradient: Array, rounding: Array | float
) -> float:
    """The penalty's part of the gap, where ``gradient`` is r plus the ridge's slope.

    With no ridge, r must not outweigh the L1 penalty. If it does, q is drawn towards the targets
    until it no longer does. The rows' gap is convex in q, so that adds at most its share of the
    loss.
    """
    penalty, params = objective.penalty, point.params
    gaps = penalty.conjugate_gaps(params, gradient, rounding)
    is_unbounded = np.isinf(gaps)
    if not is_unbounded.any():
        return float(gaps.sum())
    r = gradient - penalty.ridge * params
    excess = np.abs(penalty.slope(params, gradient)[is_unbounded] / r[is_unbounded])
    drawn = min(excess.max() + ROUNDING, 1.0)
    return drawn * point.loss + penalty.conjugate_gaps(params, gradient - drawn * r, rounding).sum()


def rise_bound(objective: Objective, point: Point, step: Array) -> float:
    """The most that the objective can rise over a step, since no loss has a curvature above 1."""
    penalty = objective.penalty
    squares = objective.source.sum(lambda b: b.rows.total(np.square(b.matvec(step)).sum(axis=0)))
    slope = np.vdot(point.gradient + penalty.ridge * step / 2, step)
    return max(float(slope + penalty.tilt(point.params, step) + squares / 2), 0.0)
