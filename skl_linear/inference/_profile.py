"""The profile likelihood: the best fit with some contrasts held, and the limits that it gives."""

import math

import numpy as np

from .._linalg.cholesky import DampedCholesky
from .._linalg.leverages import whitening
from .._solvers.goals import Result
from .._typing import Array
from ._likelihood import Likelihood

# A limit is found once a step moves it by under this many standard errors. The next is its square.
TOLERANCE = 1e-4
MAX_STEPS = 100
# Firth's objective can have several minima, so its search starts again from these multiples of the
# first one found, and from random points so many standard errors away. Those are as many as the
# effort allows, in products for each Hessian.
MULTIPLES = 0.0, 2.0, 4.0
REACH, MOST_DRAWS, EFFORT = 3.0, 8, 100_000


def lowest(
    likelihood: Likelihood, start: Array, contrasts: Array, values: Array, restart: bool = True
) -> Result:
    """The minimum among the estimates with ``contrasts @ estimates == values``."""
    along = contrasts @ likelihood.inverse
    along = np.linalg.solve(along @ contrasts.T, along)
    tol = 1e-12 / (likelihood.scale * likelihood.point.value)

    def held(start: Array) -> Array:
        return start + (values - contrasts @ start) @ along

    def value(start: Array) -> float:
        return likelihood.objective.evaluate(likelihood.to_params(start)).value

    if not (restart and likelihood.model.firth):
        return likelihood.minimise(held(start), tol, contrasts)
    size, rng = len(start), np.random.default_rng(0)
    draws = min(MOST_DRAWS, EFFORT // (likelihood.original.n_rows * size**2))
    noise = rng.standard_normal((draws, size)) @ whitening(
        DampedCholesky(likelihood.information).lower
    )
    others = (
        np.outer(MULTIPLES[: 1 + draws], start),
        start + REACH * noise / math.sqrt(likelihood.scale),
    )
    starts = [point for point in map(held, np.vstack((start, *others))) if value(point) < np.inf]
    results = [likelihood.minimise(point, tol, contrasts) for point in starts or [held(0 * start)]]
    return min(results, key=lambda result: result.point.value)


def likelihood_ratio(likelihood: Likelihood, contrasts: Array) -> float:
    """The rise in deviance, with any penalty, when these contrasts are all zero."""
    start = likelihood.estimates
    if len(contrasts) < len(start):
        point = lowest(likelihood, start, contrasts, np.zeros(len(contrasts))).point
    else:
        point = likelihood.objective.evaluate(likelihood.to_params(0 * start))
    return max(2 * likelihood.scale * (point.value - likelihood.point.value), 0.0)


def extreme(likelihood: Likelihood, direction: Array, quantile: float) -> Array:
    """The estimates furthest along ``direction`` with a deviance ``quantile**2`` above the best.

    The root of the rise is nearly linear in the contrast, so Newton's method runs on that. With
    Firth's penalty, a limit stands only if no restart finds a better fit there.
    """
    best, scale = likelihood.point.value, likelihood.scale
    along = likelihood.inverse @ direction
    error = math.sqrt(direction @ along / scale)
    estimates, origin = likelihood.estimates, direction @ likelihood.estimates
    along = straight = along / (direction @ along)
    position, step, inside, outside, restart = 0.0, quantile * error, 0.0, math.inf, False
    for _ in range(MAX_STEPS):
        position += step
        held = direction[np.newaxis], np.array([origin + position])
        result = lowest(likelihood, estimates + step * along, *held, restart)
        reached = likelihood.from_params(result.params)
        estimates, along = reached, straight if restart else (reached - estimates) / step
        root = math.sqrt(max(2 * scale * (result.point.value - best), 1e-300))
        # At a confined minimum, the gradient is the profile's slope times the contrast.
        slope = scale * result.point.gradient[likelihood.others].ravel() @ along / root
        inside, outside = (position, outside) if root < quantile else (inside, position)
        step = min((quantile - root) / slope, 2 * position) if slope > 0 else 2 * position
        if min(abs(step), outside - inside) < TOLERANCE * error:
            if restart or not likelihood.model.firth:
                return estimates + np.clip(step, -TOLERANCE * error, TOLERANCE * error) * along
            restart, outside = True, math.inf
        elif not inside < position + step < outside:
            step = (inside + outside) / 2 - position
    raise ValueError("The profile likelihood is too flat to find a limit. Use a Wald interval.")
