"""How far to go along a step: the whole of it, or else to a point that meets Wolfe's conditions."""

import math
from typing import NamedTuple

import numpy as np

from .._floats import EPS
from .._model.loss import SQUARED
from .._model.objective import Collector, Objective, Point
from .._typing import Array
from .passes import Pass, Steps
from .state import State

# The share of the predicted decrease that a step must achieve. The customary 1e-4 accepts steps
# that throw rows so far out that it takes dozens of iterations to bring them back.
SUFFICIENT = 0.15
# A shortened step that keeps this share of the slope has met none of the curvature that stopped it.
STILL_STEEP = 0.9
# Objective values that agree to this relative precision are told apart by their slopes instead.
ROUNDING, SINGLE_ROUNDING = 1e-11, 2e-6
MAX_TRIALS, MAX_SINGLE_TRIALS = 60, 8


class _End(NamedTuple):
    """An end of the interval that is being searched."""

    length: float
    rise: float
    slope: float


def search(
    state: State, step: Array, collect: Collector | None, single: bool
) -> Steps[tuple[Point | None, int]]:
    """An acceptable point along ``step``, unless rounding leaves none; and the passes made."""
    objective, point = state.objective, state.point
    penalty = objective.penalty
    tilt = penalty.tilt(point.params, step)
    slope = float(np.vdot(point.gradient, step)) + tilt
    is_rough = single or point.is_single
    rounding = point.value * (SINGLE_ROUNDING if is_rough else ROUNDING)
    if state.recovered_at:  # Scores that are differences of huge terms are rounded as those are.
        terms = np.vdot(state.preconditioner.diagonal, np.square(point.params))
        rounding += EPS * math.sqrt(terms * point.value)
    length, short, long, best = 1.0, _End(0.0, 0.0, slope), None, None
    for count in range(1, 1 + (MAX_SINGLE_TRIALS if is_rough else MAX_TRIALS)):
        params = penalty.clip(point.params + (step if length == 1 else length * step))
        trial = yield Pass(objective, params, collect, single, point.value + 2 * rounding)
        end = _End(length, trial.value - point.value, float(np.vdot(trial.gradient, step)) + tilt)
        if objective.loss is SQUARED and end.slope > STILL_STEEP * slope:
            return _vertex(objective, point, trial, slope, end.slope), count
        # The objective is positive, so no slope is taken to predict more than twice all of it.
        enough = SUFFICIENT * max(min(length * slope, 0.0), -2 * point.value)
        if end.rise <= enough or (
            end.rise <= rounding and end.slope <= (2 * SUFFICIENT - 1) * slope
        ):
            if long is None or end.slope >= STILL_STEEP * slope:
                return trial, count
            short, best = end, trial
        else:
            long = end
        length = short.length + (long.length - short.length) * _share(short, long)
        if not short.length < length < long.length:
            break
    return best, count


def _vertex(
    objective: Objective, start: Point, end: Point, slope: float, end_slope: float
) -> Point:
    """The least of a quadratic along a step. Its gradient is linear, so this takes no pass."""
    share = slope / (slope - end_slope)
    params, gradient = end.params, end.gradient
    for values, first in (params, start.params), (gradient, start.gradient):
        values -= first
        values *= share
        values += first
    term = 0.5 * float(np.vdot(objective.penalty.ridge * params, params))
    # From the nearer end, so that rounding neither cancels nor builds up from step to step.
    value = (
        end.value - end_slope * (1 - share) / 2 if share > 0.5 else start.value + slope * share / 2
    )
    return end._replace(
        params=params, value=max(value, term), loss=max(value - term, 0.0), gradient=gradient
    )


def _share(short: _End, long: _End) -> float:
    """Where the minimum is likely to be, as a share of the interval.

    The secant is right for a parabola, but far too short for a sharp bend, which is what the loss
    looks like from a distance. The bend is where the two tangents meet.
    """
    width, turn = long.length - short.length, long.slope - short.slope
    if not (math.isfinite(long.rise) and turn > 0):
        return 0.1
    secant, bend = -short.slope / turn, (long.slope - (long.rise - short.rise) / width) / turn
    if short.length and 0 < bend < 1:  # The slope has not changed so far, so this is no parabola.
        return bend
    return min(max(min(secant, bend), bend / 2, 1e-6), 0.5)
