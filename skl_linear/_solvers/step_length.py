"""Where to aim a step before any search, given how the loss departs from a parabola."""

import math

import numpy as np

from .._model.objective import Point
from .._model.penalty import Penalty
from .._typing import Array
from .curvature import Curvature

# The objective is positive, so a step that predicts a gain of more than all of it is too long.
MOST_GAIN = 1.0
# Far from the optimum, the step of a small fit is stretched by this many times its predicted
# relative gain, up to a limit.
STRETCH, MOST_STRETCH = 4.0, 2.0
STRETCH_FROM = 0.01
# A gap that shrinks e-fold a step is down to rows that slide along the loss's exponential tail.
TAIL_RATE_MARGIN = 0.05
TAIL_STRETCH = 4.0
# Real classes are not Gaussian, so only this share of the variance between them is discounted.
DISCRIMINANT_TRUST = 0.6


def aimed(
    step: Array, gap: float, rate: float, point: Point, penalty: Penalty, curvature: Curvature
) -> Array:
    """Improve the quadratic model's ``step``. ``rate`` is this gap over the one before."""
    source, preconditioner, gain = curvature.source, curvature.preconditioner, gap / point.value
    is_newton = preconditioner.is_whole and (penalty.is_smooth or len(step) == 1)
    if curvature.is_level and is_newton and source.intercept:
        return discriminant_step(step, point.gradient, source.class_totals)
    stretch = 1.0
    if not penalty.is_smooth and gain > MOST_GAIN:  # The gap also counts what the step leaves.
        slope = float(np.vdot(point.gradient, step)) + penalty.tilt(point.params, step)
        gain = -slope / (2 * point.value)
    if penalty.is_smooth and preconditioner.is_exact and not curvature.memory.order:
        # Newton's step is too short wherever the curvature falls along it.
        if gain > STRETCH_FROM:
            stretch = min(1 + STRETCH * gain * curvature.is_small, MOST_STRETCH)
        elif abs(rate - 1 / math.e) < TAIL_RATE_MARGIN:
            stretch = TAIL_STRETCH
    if stretch * gain > MOST_GAIN:
        stretch = MOST_GAIN / gain
    return step if stretch == 1 else stretch * step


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
