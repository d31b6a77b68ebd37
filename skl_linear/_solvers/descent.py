"""The one descent loop: L-BFGS on top of a preconditioner.

When the preconditioner is exact and fresh, this is Newton's method.
"""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from .._data.source import Source
from .._model.objective import Collector, Objective, Point
from .._model.penalty import Penalty
from .._typing import Array
from .bounded_step import QuadraticModel, bounded_step
from .line_search import search
from .memory import Memory
from .preconditioners.base import Preconditioner, Recipe, Restrictable
from .preconditioners.schedule import Schedule, is_small, recipes_for
from .progress import report
from .stopping import Aim, Stopping, Verdict

# The curvature has changed once the objective has fallen by this share; a crude preconditioner
# gains only from a large change.
CHANGED = 0.02
CHANGED_CRUDE = 0.5
# No direction has more curvature than the diagonal times the number of parameters. A step that met
# this many times more did so on an outlier which has since moved off.
OUTDATED = 2.0
# Far from the optimum, the step of a small fit is stretched by this many times its predicted
# relative gain, up to double.
STRETCH = 4.0
STRETCH_FROM = 0.01
# A gap that shrinks e-fold a step is down to rows that slide along the loss's exponential tail.
TAIL_RATE_MARGIN = 0.05
TAIL_STRETCH = 4.0
# Rows far on the wrong side pull hard yet have no curvature, which sends a small group's step far
# past its optimum. While a gap of this many rows a column could hide that, their residuals count
# as no more than this in the curvature.
FAR_GAP = 1.0
FAR_RESIDUAL = 0.7
# The linear solves that one step under an L1 penalty or bounds may take; fewer on a crude model.
MAX_SOLVES = 20
FEW_SOLVES = 4


class Status(Enum):
    CONVERGED = auto()
    #: Out of iterations, or stopped by rounding, short of the tolerance.
    UNFINISHED = auto()
    #: With no penalty: every row is classified right, so there is no finite optimum.
    ALL_RIGHT = auto()
    #: With no penalty: the loss has stopped falling, but some scores keep growing.
    DRIFTING = auto()


class Result(NamedTuple):
    params: Array
    status: Status
    #: The last point evaluated, at most one small step from ``params``.
    point: Point
    #: How far any row is from the boundary, in score; 0 if it was not measured.
    depth: float


class Descent:
    """Minimises cross-entropy on one source, keeping what it learns from penalty to penalty."""

    def __init__(
        self,
        source: Source,
        max_iter: int,
        previous: Preconditioner | None = None,
        recipes: list[Recipe] | None = None,
    ) -> None:
        self.source, self.max_iter = source, max_iter
        self._recipes = recipes
        self.schedule: Schedule
        self.memory: Memory
        self.n_iter, self._is_small = 0, is_small(source)
        self._previous = previous
        self.preconditioner: Preconditioner
        #: The parameters and the objective where the preconditioner was built.
        self._built_at: tuple[Array, float]
        self._penalty: Penalty | None = None

    def minimise(self, penalty: Penalty, start: Array, tol: float, aim: Aim = Aim.EXACT) -> Result:
        return self.descend(Objective(self.source, penalty), start, tol, aim)

    def descend(
        self, objective: Objective, start: Array, tol: float, aim: Aim = Aim.EXACT
    ) -> Result:
        penalty = objective.penalty
        stopping = Stopping(objective, tol, aim)
        may_diverge = aim in (Aim.EXACT_IF_FINITE, Aim.ROUGH) and penalty.unconstrained.all()
        point = self._begin(objective, penalty.clip(start))
        for _ in range(self.max_iter):
            self.n_iter += 1
            if may_diverge and point.worst_lead < 0:
                return Result(point.params, Status.ALL_RIGHT, point, 0.0)
            step, gap = self._step(point, penalty)
            if not math.isfinite(gap):
                raise FloatingPointError("the gradient is not finite")
            verdict = stopping.judge(point, step, abs(gap), self.preconditioner, self._built_at[0])
            if verdict in (Verdict.CONVERGED, Verdict.DRIFTING):
                return Result(
                    penalty.clip(point.params + step), Status[verdict.name], point, stopping.depth
                )
            refresh = self._is_refresh_due(point, gap, stopping) or verdict is Verdict.REFRESH
            if self.preconditioner.is_exact and not self.memory.order and penalty.is_smooth:
                step *= self._stretch(gap / point.value, stopping.last_rate)
            reached = search(objective, point, step, self._collector(gap) if refresh else None)
            if reached is None:
                break
            if not (refresh and self.preconditioner.is_exact and stopping.polish):
                self.memory.add(reached.params - point.params, reached.gradient - point.gradient)
            point = reached
            report(point.params)
            if refresh:
                self._rebuild(point, penalty)
            if verdict is Verdict.REFRESH or (refresh and aim is Aim.EXACT_IF_FINITE):
                self.memory.clear()  # It remembers curvature that some rows no longer have.
        return Result(point.params, Status.UNFINISHED, point, stopping.depth)

    def _stretch(self, relative_gap: float, rate: float) -> float:
        """Newton's step is too short wherever the curvature falls along it."""
        if relative_gap > STRETCH_FROM:
            return 1 + self._is_small * min(STRETCH * relative_gap, 1.0)
        return TAIL_STRETCH if abs(rate - 1 / math.e) < TAIL_RATE_MARGIN else 1.0

    def _begin(self, objective: Objective, start: Array) -> Point:
        source, penalty = self.source, objective.penalty
        if penalty is self._penalty:
            return objective.evaluate(start)
        is_level = self._previous is None and not start[:, : source.n_features].any()
        if self._penalty is None:
            recipes = self._recipes or recipes_for(source, penalty.is_smooth)
            self.schedule = Schedule(source, recipes, self._previous is not None, is_level)
            self.memory = Memory(start.size, source.pass_cost if penalty.is_smooth else 0.0)
        self.memory.clear()
        is_level &= source.n_scores > 1
        collect = self.schedule.recipe.level_collector() if is_level else self._collector(math.inf)
        point = objective.evaluate(start, collect)
        self._rebuild(point, penalty)
        self._penalty = penalty
        return point

    def _step(self, point: Point, penalty: Penalty) -> tuple[Array, float]:
        """The step to the minimum of the quadratic model, and the gain that it predicts."""
        scale = self._scale()
        if penalty.is_smooth:
            step = self.memory.solve(-point.gradient, lambda vector: self._solve(vector, scale))
            return step, -0.5 * float(np.vdot(point.gradient, step))
        assert isinstance(self.preconditioner, Restrictable)
        model = QuadraticModel(self.preconditioner, scale, self.memory)
        max_solves = MAX_SOLVES if self.preconditioner.is_whole else FEW_SOLVES
        step, gap = bounded_step(model, penalty, point, max_solves)
        if len(step) > 1:
            step -= step.mean(axis=0) * penalty.unconstrained
        return step, gap

    def _scale(self) -> float:
        """The factor by which a crude preconditioner is off, as the latest step reveals it."""
        if not (self.preconditioner.is_crude and self.memory.order):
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

    def _is_refresh_due(self, point: Point, gap: float, stopping: Stopping) -> bool:
        self.schedule.count_iteration()
        changed = self.preconditioner.is_exact or self._has_changed(point, gap)
        # Far from the optimum, the rate of Newton's method says nothing about what is left.
        is_far = self.preconditioner.is_exact and gap > CHANGED * point.value
        return self.schedule.is_due(
            math.inf if is_far else stopping.iterations_left(), changed, point.loss
        )

    def _has_changed(self, point: Point, gap: float = 0.0) -> bool:
        share = CHANGED_CRUDE if self.preconditioner.is_crude else CHANGED
        return self._built_at[1] - point.value + gap > share * point.value

    def _collector(self, gap: float) -> Collector:
        collect = self.schedule.recipe.collector(self._previous)
        if self._is_small or gap < FAR_GAP * self.source.width:
            return collect
        return lambda block, residuals: collect(block, residuals.clip(-FAR_RESIDUAL, FAR_RESIDUAL))

    def _rebuild(self, point: Point, penalty: Penalty) -> None:
        built = self.schedule.recipe.build(point.collected, penalty)
        self.schedule.count_build()
        if not math.isfinite(np.add.reduce(built.diagonal, None)):
            raise FloatingPointError("the curvature is not finite")
        if self.memory.order and self._outdates_memory(built, point):
            self.memory.clear()
        self.preconditioner = self._previous = built
        self._built_at = point.params, point.value

    def _outdates_memory(self, built: Preconditioner, point: Point) -> bool:
        if built.is_exact or (built.is_whole and self._has_changed(point)):
            return True
        return self.memory.most_curvature_over(built.diagonal) > OUTDATED * point.params.size
