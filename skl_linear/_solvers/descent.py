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
from .discriminant import discriminant_step
from .line_search import search
from .precision import Precision
from .preconditioners.base import Preconditioner, Recipe
from .progress import report
from .stopping import Aim, Stopping, Verdict

# The objective is positive, so a step that predicts a gain of more than all of it is too long.
MOST_GAIN = 1.0
# Far from the optimum, the step of a small fit is stretched by this many times its predicted
# relative gain, up to a limit.
STRETCH, MOST_STRETCH = 4.0, 2.0
STRETCH_FROM = 0.01
# A gap that shrinks e-fold a step is down to rows that slide along the loss's exponential tail.
TAIL_RATE_MARGIN = 0.05
TAIL_STRETCH = 4.0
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
        self._first: Point | None = None

    @property
    def preconditioner(self) -> Preconditioner:
        return self.curvature.preconditioner

    def look(self, penalty: Penalty, start: Array) -> Preconditioner:
        """The preconditioner at ``start``. A descent from there goes on with it."""
        self._first = self._begin(
            Objective(self.source, penalty), start, Precision(self.source, self._may_use_single)
        )
        return self.preconditioner

    def minimise(self, penalty: Penalty, start: Array, tol: float, aim: Aim = Aim.EXACT) -> Result:
        return self.descend(Objective(self.source, penalty), start, tol, aim)

    def descend(
        self, objective: Objective, start: Array, tol: float, aim: Aim = Aim.EXACT
    ) -> Result:
        penalty, curvature = objective.penalty, self.curvature
        stopping, precision = (
            Stopping(objective, tol, aim),
            Precision(self.source, self._may_use_single),
        )
        may_diverge = aim in (Aim.EXACT_IF_FINITE, Aim.ROUGH) and penalty.is_absent
        point = self._first or self._begin(objective, penalty.clip(start), precision)
        self._first = None
        for _ in range(self.max_iter):
            self.n_iter += 1
            if may_diverge and point.worst_lead < -SINGLE_MARGIN * point.is_single:
                return Result(point.params, Status.ALL_RIGHT, point, 0.0)
            step, gap = curvature.step(point, penalty)
            if stopping.gaps and curvature.may_have_missed(point, gap, stopping.gaps[-1]):
                # The missing rows now have great leverage, so a second sample takes them.
                point = objective.evaluate(point.params, curvature.collector(0.0))
                curvature.rebuild(point, penalty)
                step, gap = curvature.step(point, penalty)
            if not math.isfinite(gap):
                raise FloatingPointError("the gradient is not finite")
            verdict = stopping.judge(point, step, abs(gap), curvature)
            if verdict in (Verdict.CONVERGED, Verdict.DRIFTING):
                params = penalty.clip(point.params + step)
                return Result(params, Status[verdict.name], point, stopping.depth)
            if verdict is Verdict.STUCK:
                break
            step = self._adjusted(step, gap, point, penalty, stopping.last_rate)
            reached = self._advance(stopping, precision, point, step, verdict is Verdict.REFRESH)
            if reached is None:
                break
            point = reached
            report(point.params)
        return Result(point.params, Status.UNFINISHED, point, stopping.depth)

    def _begin(self, objective: Objective, start: Array, precision: Precision) -> Point:
        """In float32 if that pays, and then again if the data turn out to be beyond its range."""
        if precision.begins_single(self.curvature.previous):
            with suppress(FloatingPointError):
                point = self.curvature.begin(objective, start, single=True)
                if self.preconditioner.is_in_single_range and math.isfinite(point.value):
                    return point
            self.curvature.forget()
        return self.curvature.begin(objective, start, single=False)

    def _adjusted(
        self, step: Array, gap: float, point: Point, penalty: Penalty, rate: float
    ) -> Array:
        """Newton's step is too short wherever the curvature falls along it."""
        curvature, source, gain = self.curvature, self.source, gap / point.value
        is_whole = curvature.preconditioner.is_whole and (penalty.is_smooth or len(step) == 1)
        if curvature.is_level and is_whole and source.intercept:
            return discriminant_step(step, point.gradient, source.class_totals)
        stretch = 1.0
        if penalty.is_smooth and curvature.preconditioner.is_exact and not curvature.memory.order:
            if gain > STRETCH_FROM:
                stretch = min(1 + STRETCH * gain * curvature.schedule.is_small, MOST_STRETCH)
            elif abs(rate - 1 / math.e) < TAIL_RATE_MARGIN:
                stretch = TAIL_STRETCH
        stretch = min(stretch, MOST_GAIN / gain) if gain > 0 else stretch
        return step if stretch == 1 else stretch * step

    def _advance(
        self,
        stopping: Stopping,
        precision: Precision,
        point: Point,
        step: Array,
        must_refresh: bool,
    ) -> Point | None:
        """Go along the step, and learn from it. Returns None if rounding leaves no way down."""
        objective, curvature, gap = stopping.objective, self.curvature, stopping.gaps[-1]
        iterations_left = stopping.iterations_left()
        refresh = curvature.is_refresh_due(point, gap, iterations_left) or must_refresh
        collect = curvature.collector(0.0 if must_refresh else gap, point) if refresh else None
        rough_passes = iterations_left - stopping.final_passes
        single = precision.goes_on_single(
            curvature.preconditioner, point, gap * stopping.last_rate, rough_passes
        )
        reached, overshot = search(objective, point, step, collect, single)
        if reached is None and (single or point.is_single):
            precision.give_up()
            curvature.forget()
            return curvature.begin(objective, point.params, single=False)
        if reached is None:
            return None
        curvature.has_overshot |= overshot
        curvature.is_level = False
        if not (refresh and curvature.preconditioner.is_exact and stopping.polish):
            curvature.memory.add(reached.params - point.params, reached.gradient - point.gradient)
        if refresh:
            curvature.rebuild(reached, objective.penalty)
        if must_refresh or (refresh and stopping.aim is Aim.EXACT_IF_FINITE):
            curvature.memory.clear()  # It remembers curvature that some rows no longer have.
        return reached
