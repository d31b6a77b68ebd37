"""The one descent loop: L-BFGS on top of a preconditioner.

When the preconditioner is exact and fresh, this is Newton's method.
"""

import math
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from .._data.source import Source
from .._model.objective import Objective, Point
from .._model.penalty import Penalty
from .._typing import Array
from .curvature import Curvature
from .line_search import search
from .precision import Precision, begins_single
from .preconditioners.base import Preconditioner, Recipe
from .progress import report
from .step_length import aimed
from .stiffening import AS_IT_IS
from .stopping import Aim, Stopping, Verdict

# In float32, a row counts as right once it is this far on its own side.
SINGLE_MARGIN = 0.01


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
    """Minimises cross-entropy on one source, keeping what it learns from penalty to penalty.

    ``recipes`` replace the usual choice of preconditioners, and then every pass is in float64.
    """

    def __init__(
        self,
        source: Source,
        max_iter: int,
        previous: Preconditioner | None = None,
        recipes: list[Recipe] | None = None,
    ) -> None:
        self.source, self.max_iter, self.n_iter = source, max_iter, 0
        self.curvature = Curvature(source, previous, recipes)
        self._may_use_single = recipes is None

    @property
    def preconditioner(self) -> Preconditioner:
        return self.curvature.preconditioner

    def minimise(self, penalty: Penalty, start: Array, tol: float, aim: Aim = Aim.EXACT) -> Result:
        objective = Objective(self.source, penalty)
        return self.descend(objective, self.begin(objective, start), tol, aim)

    def begin(self, objective: Objective, start: Array) -> Point:
        """The first point, with a preconditioner for it; in float32 if that pays and has room."""
        start = objective.penalty.clip(start)
        if len(start) > 1:  # No step changes what all classes share, and the optimum has none.
            penalty = objective.penalty
            start = start - start.mean(axis=0) * (penalty.is_smooth or penalty.unconstrained)
        if self._may_use_single and begins_single(self.source, self.curvature.previous):
            with suppress(FloatingPointError):
                point = self.curvature.begin(objective, start, single=True)
                if self.preconditioner.is_in_single_range and math.isfinite(point.value):
                    return point
            self.curvature.forget()
        return self.curvature.begin(objective, start, single=False)

    def descend(
        self, objective: Objective, point: Point, tol: float, aim: Aim = Aim.EXACT
    ) -> Result:
        """Go on from the point that `begin` gave."""
        penalty, stopping = objective.penalty, Stopping(objective, tol, aim)
        precision = Precision(self.source, self._may_use_single)
        may_diverge = aim in (Aim.EXACT_IF_FINITE, Aim.ROUGH) and penalty.is_absent
        for _ in range(self.max_iter):
            self.n_iter += 1
            if may_diverge and point.worst_lead < -SINGLE_MARGIN * point.is_single:
                return Result(point.params, Status.ALL_RIGHT, point, 0.0)
            point, step, gap = self._propose(objective, point, stopping.gaps.last)
            verdict = stopping.judge(point, step, abs(gap), self.curvature)
            if verdict in (Verdict.CONVERGED, Verdict.DRIFTING):
                params = penalty.clip(point.params + step)
                return Result(params, Status[verdict.name], point, stopping.depth)
            if verdict is Verdict.STUCK:
                break
            step = aimed(step, gap, stopping.gaps.last_rate, point, penalty, self.curvature)
            reached = self._advance(point, step, stopping, precision, verdict is Verdict.REFRESH)
            if reached is None:
                break
            point = reached
            report(point.params)
        return Result(point.params, Status.UNFINISHED, point, stopping.depth)

    def _propose(
        self, objective: Objective, point: Point, last_gap: float
    ) -> tuple[Point, Array, float]:
        """The point, the quadratic model's step from it, and that step's predicted gain."""
        curvature = self.curvature
        step, gap = curvature.step(point, objective.penalty)
        if curvature.has_holes(point, gap, last_gap):
            # The missing rows now have great leverage, so a second sample takes them.
            point = objective.evaluate(point.params, curvature.collector())
            curvature.rebuild(point, objective.penalty)
            step, gap = curvature.step(point, objective.penalty)
        if not math.isfinite(gap):
            raise FloatingPointError("the gradient is not finite")
        return point, step, gap

    def _advance(
        self, point: Point, step: Array, stopping: Stopping, precision: Precision, refresh: bool
    ) -> Point | None:
        """Go along the step, and learn from it. Returns None if rounding leaves no way down."""
        objective, curvature, gaps = stopping.objective, self.curvature, stopping.gaps
        iterations_left = stopping.iterations_left()
        plan = curvature.plan_refresh(point, gaps.last, iterations_left)
        plan = AS_IT_IS if refresh else plan
        expected = gaps.last * gaps.last_rate, iterations_left - stopping.final_passes
        single = precision.goes_on_single(self.preconditioner, point, *expected)

        collect = None if plan is None else curvature.collector(plan)
        reached, overshot = search(objective, point, step, collect, single)
        if reached is None and (single or point.is_single):
            precision.give_up()
            curvature.forget()
            return curvature.begin(objective, point.params, single=False)
        if reached is None:
            return None

        is_newton = plan is not None and self.preconditioner.is_exact and stopping.polish
        curvature.learn(point, reached, overshot, is_worth_keeping=not is_newton)
        if plan is not None:
            curvature.rebuild(reached, objective.penalty, plan)
            if refresh or stopping.aim is Aim.EXACT_IF_FINITE:
                curvature.memory.clear()  # It remembers curvature that some rows no longer have.
        return reached
