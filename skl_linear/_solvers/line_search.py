"""How far to go along a step."""

import numpy as np

from .._model.objective import Collector, Objective, Point
from .._typing import Array

# The share of the predicted decrease that a step must achieve. The customary 1e-4 accepts steps
# that throw rows so far out that it takes dozens of iterations to bring them back.
SUFFICIENT = 0.15
# The objective is positive, so a step that predicts a decrease of many times it is too long.
MOST_PREDICTED = 2.0
# Objective values that agree to this relative precision are told apart by their slopes instead.
ROUNDING = 1e-11
# A shortened step goes at least this share of the way to where the loss seems to bend.
BEND_SHARE = 0.5
MAX_TRIALS = 40


def search(
    objective: Objective, point: Point, step: Array, collect: Collector | None
) -> Point | None:
    """The first acceptable point along ``step``, or None if rounding leaves none."""
    penalty = objective.penalty
    # The L1 term is convex, so along the step it lies under the line between its two ends.
    tilt = 0.0
    if not penalty.is_smooth:
        tilt = penalty.absolute_term(point.params + step) - penalty.absolute_term(point.params)
    slope = float(np.vdot(point.gradient, step)) + tilt
    share = min(MOST_PREDICTED * point.value / -slope, 1.0) if slope < 0 else 1.0
    for _ in range(MAX_TRIALS):
        if share < 1:
            step, slope, tilt = share * step, share * slope, share * tilt
        trial = objective.evaluate(penalty.clip(point.params + step), collect)
        rise = trial.value - point.value
        if rise <= SUFFICIENT * slope:
            return trial
        end_slope = float(np.vdot(trial.gradient, step)) + tilt
        if rise <= ROUNDING * point.value and end_slope <= (2 * SUFFICIENT - 1) * slope:
            return trial
        share = _shrink(slope, rise, end_slope)
    return None


def _shrink(slope: float, rise: float, end_slope: float) -> float:
    """Where the minimum is likely to be, as a share of a step that went too far.

    The secant is right for a parabola, but far too short for a sharp bend, which is what the loss
    looks like from a distance. The bend is where the two tangents meet.
    """
    if not (np.isfinite(rise) and end_slope > slope):
        return 0.1
    secant, bend = -slope / (end_slope - slope), (end_slope - rise) / (end_slope - slope)
    return min(max(min(secant, bend), BEND_SHARE * bend, 1e-6), 0.5)
