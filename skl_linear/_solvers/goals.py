"""When a descent has arrived: at a proof, or for a mere start or trial, at an estimate."""

from typing import NamedTuple, Protocol

import numpy as np

from .._floats import EPS
from .._model.objective import Objective, Point
from .._typing import Array
from . import policy
from .certificate import Witness, duality_gap, rise_bound
from .state import State
from .witness import MOST_THINNING, best_effort, newton_witness, worthwhile_effort

# The promise holds for rows down to this share of the mean weight.
LIGHTEST = 1e-9


class Result(NamedTuple):
    params: Array
    converged: bool
    #: The last point evaluated, at most one small step from ``params``.
    point: Point
    #: A proved bound on the objective at ``params`` less its minimum, and its witness at ``point``.
    gap: float = np.inf
    witness: Witness | None = None


class Goal(Protocol):
    #: How many passes at the end need float64.
    final_passes: int

    def aim(self, state: State) -> float:
        """About the decrement at which it will be met."""

    def check(self, state: State, step: Array) -> Result | None:
        """The result, if the descent may end here."""

    def settle(self, state: State) -> Result:
        """The best that can be said of the present point, when the descent can get no further."""


class Near:
    """The decrement is under ``tol`` of the objective. That is an estimate, and proves nothing."""

    final_passes = 0

    def __init__(self, tol: float) -> None:
        self.tol = tol

    def aim(self, state: State) -> float:
        return self.tol * state.point.value

    def check(self, state: State, step: Array) -> Result | None:
        # At a steady rate, the gains to come form a geometric series.
        if state.decrement > (1 - state.rate(3)) * self.aim(state):
            return None
        return Result(state.objective.penalty.clip(state.point.params + step), True, state.point)

    def settle(self, state: State) -> Result:
        is_rounding = state.decrement <= EPS * state.point.value
        return Result(state.point.params, is_rounding, state.point)


class Proof:
    """The certificate bounds the gap by what ``tol`` allows. The rest is about when to try it.

    With ``polish``, a small fit goes on to nearly full precision first. ``every`` limits how far
    the rows may be thinned.
    """

    def __init__(self, tol: float, polish: bool = True, every: int = MOST_THINNING) -> None:
        self.tol, self.polish, self.every = max(tol, EPS), polish, every
        self.final_passes = 1
        self._retry_below, self._waited, self._slack = np.inf, 0, 1.0

    def allowed(self, objective: Objective, point: Point) -> float:
        source = objective.source
        weight = max(source.least_weight, LIGHTEST * source.total_weight / source.n_rows)
        return objective.loss.allowed_gap(self.tol, point.value, weight)

    def aim(self, state: State) -> float:
        aim = min(self.allowed(state.objective, state.point) / self._slack, self._retry_below)
        if not self._polishes(state):
            return aim
        # The last step gains as the one before did, unless it frees or holds a parameter.
        rate = max(state.rate(), 0.0 if state.objective.penalty.is_smooth else 1e-3)
        return min(aim, max(self.tol**3 / rate, EPS**1.5) * state.point.value)

    def check(self, state: State, step: Array) -> Result | None:
        is_rounding = state.idle > 1 and state.decrement < min(
            EPS * state.point.value, self._retry_below
        )
        if state.point.is_single or not (state.decrement <= self.aim(state) or is_rounding):
            return None
        allowed, self._waited = self.allowed(state.objective, state.point), self._waited + 1
        among, every, estimate = worthwhile_effort(state, allowed, self.every, self._waited)
        if estimate > allowed:
            self._slack = max(estimate / (state.decrement or estimate), 1.0) ** 0.5
            return None
        result = self._attempt(state, among, every)
        if not result.converged and every > 1 and result.gap >= state.point.loss / 2:
            self.every = 1  # The rows that were left out are the only ones to inform some column.
            result = self._attempt(state, among, 1)
        if result.converged and self._polishes(state):
            params = state.objective.penalty.clip(result.params + step)
            gap = result.gap + rise_bound(state.objective, state.point, params - result.params)
            if gap <= allowed or state.decrement > self.tol**3 * state.point.value:
                result = result._replace(params=params, gap=gap, converged=gap <= allowed)
        if result.converged:
            return result
        self._retry_below = state.decrement * np.clip(allowed / result.gap / 2, 1e-2, 0.3)
        return None

    def settle(self, state: State) -> Result:
        return self._attempt(state, best_effort(state), 1)

    def _attempt(self, state: State, among: Array, every: int) -> Result:
        objective, point = state.objective, state.point
        witness = newton_witness(objective, point, among, every)
        gap = duality_gap(objective, point, witness)
        return Result(
            point.params, gap <= self.allowed(state.objective, state.point), point, gap, witness
        )

    def _polishes(self, state: State) -> bool:
        return self.polish and policy.is_small(state.objective.source)
