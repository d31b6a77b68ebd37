"""Profile-likelihood limits: a contrast is held, and moved until the deviance has risen enough."""

import math

from .._typing import Array
from ._likelihood import Likelihood

# A limit is found once a step moves it by under this many standard errors. The next is its square.
TOLERANCE = 1e-4
MAX_STEPS = 100


def extreme(likelihood: Likelihood, direction: Array, quantile: float) -> Array:
    """The estimates furthest along ``direction`` with a deviance ``quantile**2`` above the best.

    The root of the rise is nearly linear in the contrast, so Newton's method runs on that.
    """
    best, scale = likelihood.point.value, likelihood.scale
    along = likelihood.inverse @ direction
    error = math.sqrt(direction @ along / scale)
    estimates, along = likelihood.estimates, along / (direction @ along)
    position, step, inside, outside = 0.0, quantile * error, 0.0, math.inf
    for _ in range(MAX_STEPS):
        result = likelihood.minimise(estimates + step * along, 1e-12 / (scale * best), direction)
        reached, position = likelihood.from_params(result.params), position + step
        estimates, along = reached, (reached - estimates) / step
        root = math.sqrt(max(2 * scale * (result.point.value - best), 1e-300))
        # At a confined minimum, the gradient is the profile's slope times the contrast.
        slope = scale * result.point.gradient[likelihood.others].ravel() @ along / root
        inside, outside = (position, outside) if root < quantile else (inside, position)
        step = min((quantile - root) / slope, 2 * position) if slope > 0 else 2 * position
        if abs(step) < TOLERANCE * error:
            return estimates + step * along
        if not inside < position + step < outside:
            step = (inside + outside) / 2 - position
    raise ValueError("The profile likelihood is too flat to find a limit. Use a Wald interval.")
