"""How far to go along a step."""

import numpy as np

from .._model.objective import Collector, Objective, Point
from .._typing import Array

# The share of the predicted decrease that a step must achieve. The customary 1e-4 accepts steps
# that throw rows so far out that it takes dozens of iterations to bring them back.
SUFFICIENT = 0.15
# The objective is positive, so no slope is taken to predict a decrease of more times it than this.
MOST_PREDICTED = 2.0
# Objective values that agree to this relative precision are told apart by their slopes instead.
ROUNDING, SINGLE_ROUNDING = 1e-11, 2e-6
# A shortened step goes at least this share of the way to where the loss seems to bend.
BEND_SHARE = 0.5
MAX_TRIALS, MAX_SINGLE_TRIALS = 40, 8


def search(
    objective: Objective, point: Point, step: Array, collect: Collector | None, single: bool
) -> tuple[Point | None, bool]:
    """The first acceptable point along ``step``, and whether the whole step went too far.

    There is no point if rounding leaves none.
    """
    penalty = objective.penalty
    tilt = penalty.tilt(point.params, step)
    slope = float(np.vdot(point.gradient, step)) + tilt
    is_rough = single or point.is_single
    rounding = point.value * (SINGLE_ROUNDING if is_rough else ROUNDING)
    for count in range(MAX_SINGLE_TRIALS if is_rough else MAX_TRIALS):
        params = penalty.clip(point.params + step)
        trial = objective.evaluate(params, collect, single, point.value + 2 * rounding)
        rise = trial.value - point.value
        if rise <= SUFFICIENT * max(min(slope, 0.0), -MOST_PREDICTED * point.value):
            return trial, count > 0
        end_slope = float(np.vdot(trial.gradient, step)) + tilt
        if rise <= rounding and end_slope <= (2 * SUFFICIENT - 1) * slope:
            return trial, count > 0
        share = _shrink(slope, rise, end_slope)
        step, slope, tilt = share * step, share * slope, share * tilt
    return None, True


def _shrink(slope: float, rise: float, end_slope: float) -> float:
    """Where the minimum is likely to be, as a share of a step that went too far.

    The secant is right for a parabola, but far too short for a sharp bend, which is what the loss
    looks like from a distance. The bend is where the two tangents meet.
    """
    if not (np.isfinite(rise) and end_slope > slope):
        return 0.1
    secant, bend = -slope / (end_slope - slope), (end_slope - rise) / (end_slope - slope)
    return min(max(min(secant, bend), BEND_SHARE * bend, 1e-6), 0.5)
