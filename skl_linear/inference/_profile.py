"""Profile-likelihood limits, by Venzon and Moolgavkar's method."""

import numpy as np

from .._solvers.cholesky import DampedCholesky
from .._typing import Array
from ._likelihood import Likelihood

# A limit is found once a step moves the estimates by under this many standard errors.
TOLERANCE = 1e-8
MAX_STEPS = 500
MAX_HALVINGS = 30


def extreme(likelihood: Likelihood, direction: Array, quantile: float) -> Array:
    """The estimates furthest along ``direction`` with a deviance ``quantile**2`` above the best.

    Each step goes to that point of the current quadratic model.
    """
    rise = quantile**2 / 2 / likelihood.scale
    target, estimates = likelihood.point.value + rise, likelihood.estimates
    value, gradient, information = likelihood.point.value, 0 * estimates, likelihood.information
    length, previous = 1.0, 0 * estimates
    for _ in range(MAX_STEPS):
        factor = DampedCholesky(information)
        back, along = factor.solve(gradient), factor.solve(direction)
        reach = max(2 * (target - value) + gradient @ back, 0.0) / (direction @ along)
        step = np.sqrt(reach) * along - back
        size = step @ information @ step
        if size * likelihood.scale < TOLERANCE**2 + 1e-28 * value**2 * likelihood.scale / rise:
            return estimates + step
        # Where the curvature is only approximate, as Firth's is, full steps can swing to and fro.
        swings = step @ information @ previous < -0.5 * np.sqrt(
            size * (previous @ information @ previous)
        )
        length = length / 2 if swings else min(1.5 * length, 1.0)
        previous, step = step, length * step
        for _ in range(MAX_HALVINGS):
            point, gradient, information = likelihood.at(estimates + step)
            if point.value < max(value, target) + rise:
                break
            step = step / 2
        estimates, value = estimates + step, point.value
    raise ValueError("The profile likelihood is too flat to find a limit. Use a Wald interval.")
