"""What a descent knows of the Hessian: a preconditioner, corrected by L-BFGS pairs."""

import math

import numpy as np

from .._data.source import Source
from .._model.objective import Collector, Objective, Point
from .._model.penalty import Penalty
from .._typing import Array
from .bounded_step import bounded_step
from .memory import Memory
from .preconditioners.base import Preconditioner, Recipe, Restrictable
from .preconditioners.schedule import Schedule, is_small, recipes_for
from .stiffening import AS_IT_IS, Stiffening

# The curvature has changed once the objective has fallen by this share; a crude preconditioner
# gains only from a large change.
CHANGED = 0.02
CHANGED_CRUDE = 0.5
# No direction has more curvature than the diagonal times the number of parameters. A step that met
# this many times more did so on an outlier which has since moved off.
OUTDATED = 2.0
# A gap that grows this many times over with a new sample comes from its holes.
LEAP = 100.0


class Curvature:
    """``previous`` is a preconditioner for similar rows, if there is one."""

    preconditioner: Preconditioner
    stiffening: Stiffening
    #: Where the preconditioner was built.
    built_at: Array
    schedule: Schedule
    memory: Memory

    def __init__(
        self, source: Source, previous: Preconditioner | None, recipes: list[Recipe] | None
    ) -> None:
        self.source, self.previous, self._recipes = source, previous, recipes
        self.is_small = is_small(source)
        #: Whether all the slopes are still zero, so that every row has the same curvature.
        self.is_level = False
        # A small fit is Newton's method as it is, until a step overshoots.
        self._is_cautious = not self.is_small
        self._penalty: Penalty | None = None

    def begin(self, objective: Objective, start: Array, single: bool) -> Point:
        """Evaluate ``start``, and build a preconditioner there unless the penalty is the same."""
        source, penalty = self.source, objective.penalty
        if penalty is self._penalty:
            return objective.evaluate(start, None, single)
        self.is_level = not start[:, : source.n_features].any()
        if not hasattr(self, "schedule"):
            recipes = self._recipes or recipes_for(source, penalty.is_smooth)
            can_sample = self.previous is not None
            self.schedule = Schedule(source, recipes, can_sample, self.is_level, penalty.is_smooth)
            self.memory = Memory(start.size, source.pass_cost if penalty.is_smooth else 0.0)
        self.memory.clear()
        self.schedule.iterations_at_penalty = 0
        if self.is_level and self.previous is None:
            stiffening, collect = AS_IT_IS, self.schedule.recipe.level_collector()
        else:
            stiffening = Stiffening(is_tempered=self._is_cautious)
            collect = self.collector(stiffening)
        point = objective.evaluate(start, collect, single)
        self.rebuild(point, penalty, stiffening)
        self._penalty = penalty
        return point

    def forget(self) -> None:
        """Make the next `begin` build anew, from all the rows."""
        self._penalty = self.previous = None

    def step(self, point: Point, penalty: Penalty) -> tuple[Array, float]:
        """The step to the minimum of the quadratic model, and the gain that it predicts."""
        scale = self._scale()
        if penalty.is_smooth:
            step = self.memory.solve(-point.gradient, lambda vector: self._solve(vector, scale))
            return step, -0.5 * float(np.vdot(point.gradient, step))
        assert isinstance(self.preconditioner, Restrictable)
        step, gap = bounded_step(self.preconditioner, scale, self.memory, penalty, point)
        if len(step) > 1:
            step -= np.add.reduce(step) / len(step) * penalty.unconstrained
        return step, gap

    def has_holes(self, point: Point, gap: float, last_gap: float) -> bool:
        """Whether a fresh sample seems to lack the rows that inform some direction."""
        is_sampled = self.built_at is point.params and self.preconditioner.is_sampled
        return is_sampled and gap > LEAP * last_gap

    def plan_refresh(self, point: Point, gap: float, iterations_left: float) -> Stiffening | None:
        """How to build a preconditioner at the next point, or None if the present one will do."""
        self.schedule.count_iteration(point.is_single)
        is_exact, source = self.preconditioner.is_exact, self.source
        # Far from the optimum, the rate of Newton's method says nothing about what is left.
        if is_exact and gap > CHANGED * point.value:
            iterations_left = math.inf
        changed = is_exact or self._has_changed(point, gap)
        if not self.schedule.is_due(iterations_left, changed, point.loss):
            return None
        if not self._is_cautious:
            return AS_IT_IS
        may_damp = not self.is_small and source.n_rows > source.width
        return Stiffening.after(point, gap, source, may_damp)

    def collector(self, stiffening: Stiffening = AS_IT_IS) -> Collector:
        """Gathers what `rebuild` needs, during a pass."""
        return stiffening.collector(self.schedule.recipe.collector(self.previous))

    def rebuild(self, point: Point, penalty: Penalty, stiffening: Stiffening = AS_IT_IS) -> None:
        built = self.schedule.recipe.build(point.collected, stiffening.penalty(penalty))
        built.is_single |= point.is_single
        self.schedule.count_build()
        if not math.isfinite(np.add.reduce(built.diagonal, None)):
            raise FloatingPointError("the curvature is not finite")
        if self.memory.order and self._outdates_memory(built, point):
            self.memory.clear()
        self.preconditioner = self.previous = built
        self.stiffening, self.built_at, self._built_value = stiffening, point.params, point.value

    def learn(self, before: Point, after: Point, overshot: bool, is_worth_keeping: bool) -> None:
        """Take note of a step."""
        self.is_level = False
        self._is_cautious |= overshot
        if is_worth_keeping:
            self.memory.add(after.params - before.params, after.gradient - before.gradient)

    def _scale(self) -> float:
        """The factor by which a crude preconditioner is off, as the latest step reveals it."""
        if not (self.memory.order and self.preconditioner.is_crude):
            return 1.0
        change, curvature = self.memory.newest()
        change = change.reshape(self.preconditioner.diagonal.shape)
        return float(np.vdot(change, self._solve(change)) / curvature)

    def _solve(self, gradient: Array, scale: float = 1.0) -> Array:
        step = self.preconditioner.solve(gradient)
        if scale != 1:
            step /= scale
        if len(step) > 1:
            # The loss ignores what all classes share, and the penalty is least when that is zero.
            step -= np.add.reduce(step) / len(step)
        return step

    def _has_changed(self, point: Point, gap: float = 0.0) -> bool:
        share = CHANGED_CRUDE if self.preconditioner.is_crude else CHANGED
        return self._built_value - point.value + gap > share * point.value

    def _outdates_memory(self, built: Preconditioner, point: Point) -> bool:
        if built.is_exact or (built.is_whole and self._has_changed(point)):
            return True
        return self.memory.most_curvature_over(built.diagonal) > OUTDATED * point.params.size
