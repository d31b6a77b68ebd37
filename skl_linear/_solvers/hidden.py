"""Signs, read from the slopes, that a small predicted gap hides more distance to the optimum."""

import math

import numpy as np

from .._model.objective import Objective, Point
from .._typing import Array

# Where two columns differ in only a few rows, the slope between them can stand for an error in
# those rows' probabilities, whose square is up to slope**2 / ridge over this,
RIDGE_SLACK = 16.0
# or, with L1, about slope * coefficient over this.
LASSO_SLACK = 100.0
# A light row can be further off for the same slope, down to about this weight.
LIGHTEST = 0.01
# No parameter alone can gain more than the gap, but an old diagonal may be off by this factor.
DIAGONAL_SLACK = 30.0


def may_hide_in_correlation(objective: Objective, point: Point, gap: float, tol: float) -> bool:
    """Correlated columns can hide a large gap, or a few wrong rows, from a diagonal.

    The ridge's own curvature bounds both, and so does the L1 penalty where a slope is small beside
    it. Failing that, the visible gap must be tiny, even beside one row's share.
    """
    if gap <= min(tol**2 * point.value / 100, tol / max(point.value, 1.0)):
        return False
    penalty, d = objective.penalty, objective.source.n_features
    row_tol = tol * max(objective.source.least_weight, LIGHTEST)
    slope = np.abs(penalty.slope(point.params, point.gradient))
    if penalty.lasso is not None:
        may_change_sign = slope > math.sqrt(tol) * penalty.lasso
        slope *= may_change_sign | (slope * np.abs(point.params) > LASSO_SLACK * row_tol)
    bounds = np.square(slope[:, :d])
    np.divide(bounds, penalty.ridge[:d], out=bounds, where=bounds > 0)
    return not (bounds.sum() / 2 <= tol * point.value and bounds.max() <= RIDGE_SLACK * row_tol)


def may_hide_in_memory(objective: Objective, point: Point, gap: float, diagonal: Array) -> bool:
    """Whether one parameter promises more than the gap.

    The L-BFGS pairs may then hold the curvature of an outlier that has since moved off.
    """
    squares = np.square(objective.penalty.slope(point.params, point.gradient))
    gain = np.max(squares / diagonal, where=diagonal > 0, initial=0.0) / 2
    return bool(gain > DIAGONAL_SLACK * gap)
