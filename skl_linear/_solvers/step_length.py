"""Where to aim a step before any search, given how the loss departs from a parabola."""

import numpy as np

from .._model.loss import CROSS_ENTROPY
from .._typing import Array
from .state import State

# Real classes are not Gaussian, so only this share of the variance between them is discounted.
DISCRIMINANT_TRUST = 0.6


def aimed(step: Array, state: State) -> Array:
    """Improve the length of the quadratic model's ``step``. Only the time taken depends on it."""
    point, preconditioner = state.point, state.preconditioner
    source, penalty = state.objective.source, state.objective.penalty
    if state.objective.loss is not CROSS_ENTROPY:
        return step
    is_whole = preconditioner.is_whole and (penalty.is_smooth or len(step) == 1)
    is_first = len(state.decrements) == 1 and not point.params[:, :-1].any()
    if is_first and is_whole and source.intercept:
        return discriminant_step(step, point.gradient, source.class_totals)
    # The objective is positive, so no step can gain more than all of it.
    if state.decrement <= point.value:
        return step
    gain = -(float(np.vdot(point.gradient, step)) + penalty.tilt(point.params, step)) / 2
    return step if gain <= point.value else step * (point.value / gain)


def discriminant_step(
    newton: Array, gradient: Array, class_totals: Array, trust: float = DISCRIMINANT_TRUST
) -> Array:
    """From Newton's step at the class frequencies, one towards linear discriminant analysis.

    Newton's is a least-squares fit: too short where the classes lie far apart, and far too long for
    a rare class. For Gaussian classes the discriminant is the optimum, and it takes no more passes.
    """
    total = class_totals.sum()
    shares = class_totals / total
    if len(newton) == 1:
        explained = min(-float(np.vdot(gradient, newton)) / total, 1.0)
        stretch = 1 / (1 - trust * explained)
        step = stretch * newton
        step[0, -1] -= stretch * explained * (1 / shares[1] - 1 / shares[0]) / 2
        return step
    newton = newton - shares @ newton
    mean_scores = gradient @ newton.T / -class_totals[:, np.newaxis]
    stretches = np.linalg.inv(np.eye(len(shares)) - trust * mean_scores * shares)
    step = stretches @ newton
    step[:, -1] -= np.einsum("kl,lk->k", stretches, mean_scores) / 2
    return step - np.add.reduce(step) / len(step)
