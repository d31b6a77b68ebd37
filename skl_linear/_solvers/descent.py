"""The one descent loop: L-BFGS (Liu and Nocedal, 1989) on top of a preconditioner.

When the preconditioner is exact and fresh, this is Newton's method. A goal decides when it has
arrived, and the policy decides only how long that takes.
"""

import copy
import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from .._data.source import Source
from .._model.objective import Objective, Point
from .._typing import Array
from . import policy
from .direction import direction
from .goals import Goal, Result
from .line_search import search
from .memory import Memory
from .passes import Pass, Steps, alone
from .preconditioners.base import Preconditioner, Recipe
from .progress import report
from .state import Best, State
from .step_length import aimed

# A descent has stalled after this many iterations that neither gain nor halve the decrement.
PATIENCE = 15
# So has one whose line search takes this many passes: its curvature is nothing like the truth.
LOST_PASSES = 8


class Descent:
    """Minimises objectives on one source, keeping what it learns from one to the next.

    ``previous`` is a preconditioner for similar rows. ``recipes`` replace the usual choice of
    preconditioners, and then every pass is in float64. On a path the optima are close together, so
    the curvature of the loss is kept too.
    """

    state: State

    def __init__(
        self,
        source: Source,
        max_iter: int,
        previous: Preconditioner | None = None,
        recipes: list[Recipe] | None = None,
        is_path: bool = False,
    ) -> None:
        self.source, self.max_iter, self.n_iter = source, max_iter, 0
        self.previous, self._recipes, self._is_path = previous, recipes, is_path
        #: What the last build collected, under its level.
        self._curvature: dict[int, Any] = {}

    def minimise(self, objective: Objective, start: Array, goal: Goal) -> Result:
        return alone(self.steps(objective, start, goal))

    def steps(self, objective: Objective, start: Array, goal: Goal) -> Steps[Result]:
        start = objective.centred(objective.penalty.clip(start).copy())
        state = yield from self._begin(objective, start)
        for count in range(self.max_iter):
            self.n_iter += 1
            step, decrement = direction(state)
            if not math.isfinite(decrement):
                raise FloatingPointError("the gradient is not finite")
            state.record(decrement)
            if result := goal.check(state, step):
                return result
            is_late = count == max(self.max_iter // 2, PATIENCE) and not state.recovered_at
            if not is_late and state.idle < PATIENCE and (yield from self._advance(step, goal)):
                report(state.point.params)
                continue
            if not state.point.is_single and (result := goal.settle(state)).converged:
                return result
            if not self._recover(start, is_late):
                break
        if state.point.is_single:
            state.point = objective.evaluate(state.point.params)
        return goal.settle(state)

    def _begin(self, objective: Objective, start: Array) -> Steps[State]:
        """Evaluate the first point and build there; in float32 if that pays and has room."""
        source, previous, is_smooth = self.source, self.previous, objective.penalty.is_smooth
        has_slopes = start[:, : source.n_features].any()
        is_new = not hasattr(self, "state")
        if is_new:
            recipes = self._recipes or policy.recipes_for(source, is_smooth)
            self.state = State(recipes, Memory(start.size, source.pass_cost * is_smooth))
        state = self.state
        state.memory.clear()
        state.begin(objective, may_use_single=self._recipes is None and not policy.is_tiny(source))
        if is_new and (previous or not has_slopes or source.n_scores == 1):
            state.level = policy.first_level(state, np.inf if previous else None)
        if state.level in self._curvature and policy.keeps_curvature(state):
            spent = state.spent_since_build
            single = state.may_use_single and policy.begins_single(source, previous)
            point = yield Pass(objective, start, single=single)
            self._build(point._replace(collected=self._curvature[state.level]))
            state.preconditioner.is_exact, state.spent_since_build = False, spent
            return state
        is_level = not (previous or has_slopes)
        collect = state.recipe.level_collector() if is_level else state.recipe.collector(previous)
        if state.may_use_single and policy.begins_single(source, previous):
            with suppress(FloatingPointError):
                self._build((yield Pass(objective, start, collect, single=True)))
                if state.preconditioner.is_in_single_range and math.isfinite(state.point.value):
                    return state
        self._build((yield Pass(objective, start, collect)))
        return state

    def _advance(self, step: Array, goal: Goal) -> Steps[bool]:
        """Go along the step, and learn from it. Returns False if that shows a stall."""
        state = self.state
        before, left = state.point, state.iterations_to(goal.aim(state))
        is_last = goal.wants_hessian(state)
        build = (state.level, 1.0) if is_last else policy.next_build(state, left)
        step, collect = aimed(step, state), None
        if build:
            state.level = build[0]
            # Without an earlier preconditioner to go by, a build takes all the rows, in float64.
            collect = state.recipe.collector(
                None if is_last or state.recovered_at else self.previous
            )
        single = state.may_use_single and not is_last
        single = single and policy.goes_on_single(state, left - goal.final_passes)
        reached, n_passes = yield from search(state, step, collect, single)
        if reached is None:
            return False
        state.point = reached
        state.spend(n_passes * policy.iteration_cost(state, single))
        move = reached.params - before.params
        change = reached.gradient - before.gradient
        # An exact Hessian needs no correction, unless a step shows curvature that it lost in
        # rounding.
        is_too_stiff = bool(state.recovered_at) and np.vdot(move, change) < state.decrement / 5
        has_changed = policy.has_changed(state)
        if is_too_stiff or not (build and state.preconditioner.is_exact):
            state.memory.add(move, change)
        if build:
            self._build(reached, build[1])
            built = state.preconditioner
            # The pairs correct the old curvature, so they would spoil a much better one.
            if (built.is_exact and not is_too_stiff) or (built.is_whole and has_changed):
                state.memory.clear()
        return n_passes < LOST_PASSES or state.recovered_at is not None

    def _build(self, point: Point, damping: float = 1.0) -> None:
        state, penalty = self.state, self.state.objective.penalty
        penalty = penalty if damping == 1 else replace(penalty, ridge=damping * penalty.ridge)
        if self._is_path:  # A build may overwrite what it is given.
            self._curvature = {state.level: copy.deepcopy(point.collected)}
        built = state.recipe.build(point.collected, penalty)
        built.is_single |= point.is_single
        if not math.isfinite(np.add.reduce(built.diagonal, None)):
            raise FloatingPointError("the curvature is not finite")
        state.point = point._replace(collected=None)
        state.preconditioner = self.previous = built
        state.built_at, state.spent_since_build = state.point, 0.0

    def _recover(self, start: Array, is_late: bool) -> bool:
        """The one rule for a stall. Returns False once it has nothing left to try.

        First go to float64. Then take the strongest curvature that fits in memory, from all the
        rows, at every iteration. If that is the whole Hessian, begin again: Newton's own steps keep
        extreme rows near the boundary, where it can see them, and other steps may not have.
        """
        state, params = self.state, self.state.point.params
        is_single = state.point.is_single or state.preconditioner.is_single
        if is_late or not (state.may_use_single and is_single):
            if state.recovered_at == state.best:
                return False
            if state.recovered_at is None and state.recipes[-1].is_whole:
                params, state.best = start, Best()
            state.level, state.recovered_at = len(state.recipes) - 1, state.best
        state.may_use_single, state.idle = False, 0
        state.memory.clear()
        point = state.objective.evaluate(params, state.recipe.collector(None))
        self._build(point)
        return True
