"""What a descent knows of the Hessian: a preconditioner, corrected by L-BFGS pairs."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._data.source import Source
from .._model.loss import tempered
from .._model.objective import Collector, Objective, Point
from .._model.penalty import Penalty
from .._typing import Array
from .bounded_step import QuadraticModel, bounded_step
from .memory import Memory
from .preconditioners.base import Preconditioner, Recipe, Restrictable
from .preconditioners.schedule import Schedule, recipes_for

# The curvature has changed once the objective has fallen by this share; a crude preconditioner
# gains only from a large change.
CHANGED = 0.02
CHANGED_CRUDE = 0.5
# No direction has more curvature than the diagonal times the number of parameters. A step that met
# this many times more did so on an outlier which has since moved off.
OUTDATED = 2.0
# The curvature is tempered while the gap is this many rows a column, enough to hide a small group
# that is far on the wrong side.
FAR_GAP = 1.0
# A gap that grows this many times over with a new sample comes from its holes.
LEAP = 100.0
# Classes are nearly apart below this share of the null model's loss. The ridge then gains this many
# times the gap over the penalty term, up to a limit.
APART, DAMPING, MOST_DAMPING = 0.2, 3.0, 1e4
# The linear solves that one step under an L1 penalty or bounds may take; fewer on a crude model.
MAX_SOLVES = 20
FEW_SOLVES = 4


class Adjustment(NamedTuple):
    """How a preconditioner was made stiffer than the Hessian, for safer steps from afar."""

    is_tempered: bool = False
    #: The factor on the ridge.
    damping: float = 1.0


class Curvature:
    """``previous`` is a preconditioner for similar rows, if there is one."""

    preconditioner: Preconditioner
    schedule: Schedule
    memory: Memory
    #: Where the preconditioner was built.
    built_at: Array

    def __init__(
        self, source: Source, previous: Preconditioner | None, recipes: list[Recipe] | None
    ) -> None:
        self.source, self.previous, self._recipes = source, previous, recipes
        self.has_overshot = False
        #: Whether all the slopes are still zero, so that every row has the same curvature.
        self.is_level = False
        self.adjustment = self._next = Adjustment()
        self._penalty: Penalty | None = None

    def begin(self, objective: Objective, start: Array, single: bool) -> Point:
        """Evaluate ``start``, and build a preconditioner there unless the penalty is the same."""
        source, penalty = self.source, objective.penalty
        if penalty is self._penalty:
            return objective.evaluate(start, None, single)
        self.is_level = is_level = not start[:, : source.n_features].any()
        if not hasattr(self, "schedule"):
            recipes = self._recipes or recipes_for(source, penalty.is_smooth)
            self.schedule = Schedule(source, recipes, self.previous is not None, is_level)
            self.memory = Memory(start.size, source.pass_cost if penalty.is_smooth else 0.0)
        self.memory.clear()
        collect = (
            self.schedule.recipe.level_collector()
            if is_level and self.previous is None
            else self.collector(math.inf)
        )
        point = objective.evaluate(start, collect, single)
        self.rebuild(point, penalty)
        self._penalty = penalty
        return point

    def forget(self) -> None:
        """Make the next `begin` build anew, in float64."""
        self._penalty = self.previous = None

    def step(self, point: Point, penalty: Penalty) -> tuple[Array, float]:
        """The step to the minimum of the quadratic model, and the gain that it predicts."""
        scale = self._scale()
        if penalty.is_smooth:
            step = self.memory.solve(-point.gradient, lambda vector: self._solve(vector, scale))
            return step, -0.5 * float(np.vdot(point.gradient, step))
        step, gap = self._bounded_step(point, penalty, scale)
        if len(step) > 1:
            step -= np.add.reduce(step) / len(step) * penalty.unconstrained
        return step, gap

    def _bounded_step(self, point: Point, penalty: Penalty, scale: float) -> tuple[Array, float]:
        base, face = self.preconditioner, penalty.face(point.params, point.gradient)
        assert isinstance(base, Restrictable)
        if self.memory.order and self.memory.stays_within(face.free):
            # Once no parameter is freed or held any more, the problem is smooth in the free ones.
            step = self.memory.solve(
                -face.slope,
                lambda vector: base.solve_within(vector[np.newaxis], face.free)[0] / scale,
            )
            if face.holds(point.params + step):
                return step, -0.5 * float(np.vdot(face.slope, step))
        max_solves = MAX_SOLVES if base.is_whole else FEW_SOLVES
        with suppress(np.linalg.LinAlgError):
            model = QuadraticModel(base, scale, self.memory)
            step, gap = bounded_step(model, penalty, point, face, max_solves)
            if math.isfinite(gap):
                return step, gap
        self.memory.clear()  # Its steps have become dependent.
        return bounded_step(
            QuadraticModel(base, 1.0, self.memory), penalty, point, face, max_solves
        )

    def may_have_missed(self, point: Point, gap: float, last_gap: float) -> bool:
        """Whether a fresh sample seems to lack the rows that inform some direction."""
        is_sampled = self.built_at is point.params and self.preconditioner.is_sampled
        return is_sampled and gap > LEAP * last_gap

    def is_refresh_due(self, point: Point, gap: float, iterations_left: float) -> bool:
        self.schedule.count_iteration(point.is_single)
        is_exact = self.preconditioner.is_exact
        # Far from the optimum, the rate of Newton's method says nothing about what is left.
        if is_exact and gap > CHANGED * point.value:
            iterations_left = math.inf
        changed = is_exact or self._has_changed(point, gap)
        return self.schedule.is_due(iterations_left, changed, point.loss)

    def collector(self, gap: float, point: Point | None = None) -> Collector:
        """Gathers the next preconditioner, a step from ``point``, which has about that ``gap``."""
        collect, source = self.schedule.recipe.collector(self.previous), self.source
        is_far = gap >= FAR_GAP * source.width and (self.has_overshot or not self.schedule.is_small)
        self._next = Adjustment(is_far, 1.0 if point is None else self._damping(gap, point))
        if not is_far:
            return collect
        worst_lead = 0.0 if point is None else point.worst_lead
        return lambda block, residuals: collect(block, tempered(residuals, worst_lead))

    def _damping(self, gap: float, point: Point) -> float:
        """Where the classes are nearly apart, most rows are deep and bound no step.

        More ridge in the preconditioner keeps each step shorter than the parameters themselves.
        """
        source, term = self.source, point.value - point.loss
        if self.schedule.is_small or source.n_rows <= source.width or not term > 0:
            return 1.0
        is_apart = point.loss < APART * source.null_loss
        return min(1 + is_apart * DAMPING * min(gap, point.value) / term, MOST_DAMPING)

    def rebuild(self, point: Point, penalty: Penalty) -> None:
        self.adjustment = self._next
        if self.adjustment.damping > 1:
            penalty = replace(penalty, ridge=self.adjustment.damping * penalty.ridge)
        built = self.schedule.recipe.build(point.collected, penalty)
        self.schedule.count_build()
        if not math.isfinite(np.add.reduce(built.diagonal, None)):
            raise FloatingPointError("the curvature is not finite")
        if self.memory.order and self._outdates_memory(built, point):
            self.memory.clear()
        self.preconditioner = self.previous = built
        self.built_at, self._built_value = point.params, point.value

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
