"""The step to the minimum of the quadratic model: a preconditioner, corrected by L-BFGS pairs."""

import numpy as np

from .._typing import Array
from .bounded_step import bounded_step
from .preconditioners.base import Restrictable
from .state import State


def direction(state: State) -> tuple[Array, float]:
    """The step, and the gain that the model predicts for it."""
    point, objective, preconditioner = state.point, state.objective, state.preconditioner
    scale = _scale(state)
    if objective.penalty.is_smooth:
        step = state.memory.descend(
            point.gradient, lambda vector: objective.centred(preconditioner.solve(vector)), scale
        )
        return step, abs(float(np.vdot(point.gradient, step))) / 2
    assert isinstance(preconditioner, Restrictable)
    step, gain = bounded_step(preconditioner, scale, state.memory, objective.penalty, point)
    return objective.centred(step), gain


def _scale(state: State) -> float:
    """The factor by which a crude preconditioner is off, as the latest step reveals it."""
    if not (state.memory.order and state.preconditioner.is_crude):
        return 1.0
    change, curvature = state.memory.newest()
    change = change.reshape(state.point.params.shape)
    return float(state.preconditioner.inverse_square(change) / curvature) or 1.0
