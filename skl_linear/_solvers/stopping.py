"""When a descent has arrived.

The estimated gap to the minimum is necessary but not enough: a rare column, an outlier or a
separated class moves a few rows a long way for almost no change in the total. So once the gap is
small, one pass measures what the remaining step would do to every single row.
"""

import math
from enum import Enum, auto

from .._model.movement import STALE_SCORE, Movement, movement
from .._model.objective import Objective, Point
from .._typing import Array
from .curvature import Curvature
from .gaps import Gaps
from .hidden import may_hide_in_correlation, may_hide_in_memory
from .preconditioners.schedule import is_small

DEFAULT_TOL = 1e-6
# The estimates below are good to about this factor.
SAFETY = 2.0
# Allowing for stale curvature is pessimistic by about this factor.
STALE_SLACK = 10.0
# A step that moves no score further than this stays where the loss is nearly quadratic.
SETTLED_SCORE = 0.1
# A row that has moved this far may be an outlier, whose old curvature drowned all the others'.
OUTLIER_SCORE = 12.0
# Rows that had this share of a column's curvature, and have lost it, have outdated that column.
RULING = 0.6
# Scores that still move when the gap is below this (in rows) are on their way to infinity.
DRIFT_GAP = 1e-9


class Aim(Enum):
    #: The optimum, to the tolerance.
    EXACT = auto()
    #: The same, but give up at the first sign that there is no finite one.
    EXACT_IF_FINITE = auto()
    #: The same as EXACT, for part of a problem that is too large to be owed every digit.
    ENOUGH = auto()
    #: A start for another descent: only the gap counts.
    ROUGH = auto()


class Verdict(Enum):
    GO_ON = auto()
    REFRESH = auto()
    CONVERGED = auto()
    DRIFTING = auto()
    STUCK = auto()


class Stopping:
    """Holds the objective to ``tol``, relative, and each probability to ``sqrt(tol)``."""

    def __init__(self, objective: Objective, tol: float, aim: Aim) -> None:
        self.objective, self.tol, self.aim = objective, max(tol, 1e-30), aim
        self.polish = aim not in (Aim.ROUGH, Aim.ENOUGH) and is_small(objective.source)
        #: How many passes at the end need float64.
        self.final_passes = 0 if aim is Aim.ROUGH else 2 if self.polish else 1
        self.gaps = Gaps()
        #: How far any row is from the boundary, at the last check of the rows.
        self.depth = 0.0
        self._target = self._check_below = math.inf
        self._rows_have_settled = False

    def iterations_left(self) -> float:
        gaps = self.gaps
        rate = gaps.last_rate if self.polish else min(gaps.last_rate, gaps.rate(3))
        return math.log(max(gaps.last / self._target, 1.0)) / -math.log(rate)

    def judge(self, point: Point, step: Array, gap: float, curvature: Curvature) -> Verdict:
        """Whether ``point.params + step`` is the answer; ``gap`` is the step's predicted gain."""
        preconditioner = curvature.preconditioner
        self.gaps.record(gap, point.value, preconditioner.is_whole)
        self._set_target(point)
        if self.gaps.is_stuck:
            return Verdict.STUCK
        stalled = self.gaps.has_stalled(preconditioner.is_exact)
        if gap > max(self._target, DRIFT_GAP) and not stalled:
            return Verdict.GO_ON
        is_newton = preconditioner.is_exact and curvature.built_at is point.params
        # At a steady rate the steps to come form a geometric series.
        steps_to_come = 1.0 if is_newton else 1 / (1 - math.sqrt(self.gaps.rate()))
        if gap * steps_to_come > self._target and not (stalled or self._may_drift):
            return Verdict.GO_ON
        if curvature.stiffening.is_tempered and point.worst_lead > OUTLIER_SCORE:
            return Verdict.REFRESH
        if self.aim is Aim.ROUGH:
            return Verdict.CONVERGED
        if doubt := self._doubt_gap(point, curvature, stalled):
            return doubt
        if self._rows_have_settled:
            return Verdict.CONVERGED
        return self._check_rows(point, step, curvature, steps_to_come, stalled)

    def _set_target(self, point: Point) -> None:
        share = self.tol / SAFETY
        if self.polish:
            # The last step gains as the one before did, unless it frees or holds a parameter.
            least = 0.0 if self.objective.penalty.is_smooth else 1e-3
            share = self.tol**3 / max(self.gaps.last_rate, least)
        self._target = max(min(share * point.value, self._check_below), 1e-300)

    @property
    def _may_drift(self) -> bool:
        is_open = self.aim is Aim.EXACT_IF_FINITE and not self._rows_have_settled
        return is_open and self.gaps.last < DRIFT_GAP

    def _doubt_gap(self, point: Point, curvature: Curvature, stalled: bool) -> Verdict | None:
        """What to do if the gap itself may be too low an estimate."""
        preconditioner = curvature.preconditioner
        if curvature.stiffening.damping > SAFETY:
            return Verdict.REFRESH
        if point.is_single:
            return Verdict.GO_ON
        if not stalled:
            state = self.objective, point, self.gaps.last
            if not preconditioner.sees_correlation and may_hide_in_correlation(*state, self.tol):
                return Verdict.GO_ON
            if curvature.memory.order and may_hide_in_memory(*state, preconditioner.diagonal):
                return Verdict.REFRESH
        preconditioner.note_slopes(point.gradient)
        if preconditioner.is_single and not preconditioner.suits_single:
            return Verdict.REFRESH
        return None

    def _check_rows(
        self, point: Point, step: Array, curvature: Curvature, steps_to_come: float, stalled: bool
    ) -> Verdict:
        """Whether the step leaves every row about where it is. If not, lower the target."""
        gap, preconditioner, source = self.gaps.last, curvature.preconditioner, curvature.source
        single = source.single_cost < source.single_saving and preconditioner.suits_single
        moved = movement(
            source.single if single else source, point.params, step, curvature.built_at
        )
        self.depth = moved.depth

        allowed = math.sqrt(DEFAULT_TOL if stalled else self.tol) / steps_to_come
        # The step is less sure with many classes, and less again without the whole Hessian.
        allowed /= SAFETY ** ((len(step) > 1) + (not preconditioner.is_whole))
        excess = max(moved.probability / allowed, moved.score / SETTLED_SCORE)
        if_stale = moved.probability_if_stale / (STALE_SLACK * allowed)
        is_strict = self.aim is Aim.EXACT_IF_FINITE or if_stale > max(3 * excess, 1)
        if _is_outdated(moved, preconditioner.diagonal, is_strict):
            return Verdict.REFRESH
        if self._may_drift and moved.score > SETTLED_SCORE:
            return Verdict.DRIFTING
        excess = max(excess, if_stale)
        if excess <= 1:
            self._rows_have_settled = True
            return Verdict.CONVERGED if stalled or gap <= self._target else Verdict.GO_ON
        self._target = self._check_below = gap * steps_to_come / (SAFETY * excess**2)
        return Verdict.GO_ON


def _is_outdated(moved: Movement, diagonal: Array, is_strict: bool) -> bool:
    """Whether rows have moved so far since the refresh that the step may understate the rest."""
    if moved.score_since_refresh > (STALE_SCORE if is_strict else OUTLIER_SCORE):
        return True
    return moved.held_back is not None and bool((moved.held_back > RULING * diagonal).any())
