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

    def wants_hessian(self, state: State) -> bool:
        return False

    def check(self, state: State, step: Array) -> Result | None:
        """The result, if the descent may end here."""

    def settle(self, state: State) -> Result:
        """The best that can be said of the present point, when the descent can get no further."""


class Near(Goal):
    """The decrement is under ``tol`` of the objective. That is an estimate, and proves nothing."""

    final_passes = 0

    def __init__(self, tol: float, least_value: float = 0.0) -> None:
        self.tol, self.least_value = tol, least_value

    def aim(self, state: State) -> float:
        return self.tol * max(state.point.value, self.least_value)

    def check(self, state: State, step: Array) -> Result | None:
        # At a steady rate, the gains to come form a geometric series.
        if state.decrement > (1 - state.steady_rate) * self.aim(state):
            return None
        return Result(state.objective.penalty.clip(state.point.params + step), True, state.point)

    def settle(self, state: State) -> Result:
        is_rounding = state.decrement <= EPS * state.point.value
        return Result(state.point.params, is_rounding, state.point)


class Proof(Goal):
    """The certificate bounds the gap by what ``tol`` allows. The rest is about when to try it.

    With ``polish``, a small fit goes on to nearly full precision first. ``every`` limits how far
    the rows may be thinned.
    """

    def __init__(self, tol: float, polish: bool = True, every: int = MOST_THINNING) -> None:
        self.tol, self.polish, self.every = max(tol, EPS), polish, every
        self.final_passes = 1
        self._retry_below, self._first_tried = np.inf, 0

    def allowed(self, objective: Objective, point: Point) -> float:
        source = objective.source
        weight = max(source.least_weight, LIGHTEST * source.total_weight / source.n_rows)
        return objective.loss.allowed_gap(self.tol, point.value, weight)

    def aim(self, state: State) -> float:
        aim = min(self.allowed(state.objective, state.point), self._retry_below)
        if not self._polishes(state):
            return aim
        # The last step gains as the one before did, unless it frees or holds a parameter.
        rate = max(state.rate, 0.0 if state.objective.penalty.is_smooth else 1e-3)
        if state.is_newton:  # Newton's step squares the decrement.
            rate = min(rate, state.decrement / min(state.point.value, 1.0) + EPS)
        return min(aim, max(self.tol**3 / rate, EPS**1.5) * state.point.value)

    def wants_hessian(self, state: State) -> bool:
        """Whether a small fit could end at the next point, given the exact Hessian there."""
        objective, value = state.objective, state.point.value
        if not (self._polishes(state) and objective.penalty.is_smooth):
            return False
        is_needed = objective.penalty.is_absent or policy.is_tiny(objective.source, passes=3)
        return is_needed and (state.decrement * state.rate) ** 2 <= self.tol**3 * value

    def check(self, state: State, step: Array) -> Result | None:
        is_rounding = state.idle > 1 and state.decrement < min(
            EPS * state.point.value, self._retry_below
        )
        if state.point.is_single or not (state.decrement <= self.aim(state) or is_rounding):
            return None
        allowed = self.allowed(state.objective, state.point)
        result = self._worthwhile_attempt(state, step, allowed)
        if result.converged and self._polishes(state):
            params = state.objective.penalty.clip(result.params + step)
            gap = result.gap + rise_bound(state.objective, state.point, params - result.params)
            if gap <= allowed or state.decrement > self.tol**3 * state.point.value:
                result = result._replace(params=params, gap=gap, converged=gap <= allowed)
        if result.converged:
            return result
        self._retry_below = state.decrement * min(max((allowed / result.gap) ** 0.5, 1e-2), 0.5)
        return None

    def settle(self, state: State) -> Result:
        witness = newton_witness(state.objective, state.point, best_effort(state), 1)
        return self._attempt(state, witness)

    def _worthwhile_attempt(self, state: State, step: Array, allowed: float) -> Result:
        """If no proof is worth its cost yet, the gap in the result is only the one to expect."""
        objective, point = state.objective, state.point
        if state.is_newton and self._retry_below == np.inf and self._polishes(state):
            return self._attempt(state, Witness(step, 1))
        self._first_tried = self._first_tried or len(state.decrements)
        waited = 1 + len(state.decrements) - self._first_tried
        among, every, estimate = worthwhile_effort(state, allowed, self.every, waited)
        if estimate > allowed:
            return Result(point.params, False, point, estimate)
        result = self._attempt(state, newton_witness(objective, point, among, every))
        if every > 1 and result.gap >= point.loss / 2:
            self.every = 1  # The rows that were left out are the only ones to inform some column.
            return self._attempt(state, newton_witness(objective, point, among, 1))
        return result

    def _attempt(self, state: State, witness: Witness) -> Result:
        objective, point = state.objective, state.point
        gap = duality_gap(objective, point, witness)
        return Result(point.params, gap <= self.allowed(objective, point), point, gap, witness)

    def _polishes(self, state: State) -> bool:
        return self.polish and policy.is_small(state.objective.source)
