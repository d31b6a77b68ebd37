"""When a descent has arrived.

The estimated gap to the minimum is necessary but not enough: a rare column, an outlier or a
separated class moves a few rows a long way for almost no change in the total. So once the gap is
small, one pass measures what the remaining step would do to every single row.
"""

import math
from enum import Enum, auto

import numpy as np

from .._model.objective import STALE_SCORE, Objective, Point
from .._typing import Array
from .curvature import Curvature
from .preconditioners.schedule import is_small

DEFAULT_TOL = 1e-6
# Rounding may keep the gap from falling below this share of the objective.
ROUNDING_GAP = 1e-15
# The rate of convergence is measured over this many iterations.
WINDOW = 5
SLOWEST_RATE = 0.93
# The estimates below are good to about this factor.
SAFETY = 2.0
# A failed check need not be repeated once the gap predicts that it would pass by this factor.
NO_RECHECK = 3.0
# A step that moves no score further than this stays where the loss is nearly quadratic.
SETTLED_SCORE = 0.1
# A row that has moved this far may be an outlier, whose old curvature drowned all the others'.
OUTLIER_SCORE = 12.0
# Rows that had this share of a column's curvature, and have lost it, have outdated that column.
RULING = 0.6
# A descent is stuck after so many iterations that neither gain this share nor halve the gap.
STUCK_ITERATIONS, STUCK_GAIN = 50, 1e-12
# A slope hides nothing once it is under this times sqrt(tol) times its L1 penalty.
LASSO_SLACK = 10.0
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
        self.gaps: list[float] = []
        self.last_rate = 0.5
        self.target = self.check_below = math.inf
        self.depth = self._safe_below = 0.0
        self._safe_until = 0
        self._headway = 0, math.inf, math.inf

    def rate(self, window: int = WINDOW) -> float:
        """The recent ratio of one gap to the one before."""
        window = min(window, len(self.gaps) // 2)
        earlier = sum(self.gaps[-2 * window : -window])
        if not window or earlier <= 0:
            return 0.5
        return min(max(sum(self.gaps[-window:]) / earlier, 1e-12) ** (1 / window), SLOWEST_RATE)

    def _record(self, point: Point, gap: float, is_whole: bool) -> None:
        if not self.gaps and is_whole:  # Newton's method gains more the nearer it starts.
            self.last_rate = min(max(math.sqrt(gap / point.value), 1e-3), self.last_rate)
        if self.gaps and self.gaps[-1] > 0:
            self.last_rate = min(max(gap / self.gaps[-1], 1e-12), SLOWEST_RATE)
        self.gaps.append(gap)
        share = self.tol / SAFETY
        if self.polish:
            # The last step gains as the one before did, unless it frees or holds a parameter.
            least = 0.0 if self.objective.penalty.is_smooth else 1e-3
            share = self.tol**3 / max(self.last_rate, least)
        self.target = max(min(share * point.value, self.check_below), 1e-300)

    def iterations_left(self) -> float:
        rate = self.last_rate if self.polish else min(self.last_rate, self.rate(3))
        return math.log(max(self.gaps[-1] / self.target, 1.0)) / -math.log(rate)

    def judge(self, point: Point, step: Array, gap: float, curvature: Curvature) -> Verdict:
        """Whether ``point.params + step`` is the answer; ``gap`` is the step's predicted gain."""
        preconditioner, built_at = curvature.preconditioner, curvature.built_at
        self._record(point, gap, preconditioner.is_whole)
        if self._is_stuck(point):
            return Verdict.STUCK
        if gap > max(self.target, DRIFT_GAP, ROUNDING_GAP * point.value):
            return Verdict.GO_ON
        drifted = gap < DRIFT_GAP and self.aim is Aim.EXACT_IF_FINITE
        stalled = self._has_stalled(point, 2 if preconditioner.is_exact else 3 * WINDOW)
        may_end = drifted or stalled
        is_newton = preconditioner.is_exact and built_at is point.params
        # At a steady rate the steps to come form a geometric series.
        steps_to_come = 1.0 if is_newton else 1 / (1 - math.sqrt(self.rate()))
        if gap * steps_to_come > self.target and not may_end:
            return Verdict.GO_ON
        if curvature.adjustment.is_tempered and point.worst_lead > OUTLIER_SCORE:
            return Verdict.REFRESH
        if self.aim is Aim.ROUGH:
            return Verdict.CONVERGED
        if curvature.adjustment.damping > SAFETY:
            return Verdict.REFRESH
        if point.is_single:
            return Verdict.GO_ON
        if not (preconditioner.sees_correlation or stalled) and self._may_hide_more(point, gap):
            return Verdict.GO_ON
        if preconditioner.is_single and not preconditioner.suits_single:
            return Verdict.REFRESH

        allowed = math.sqrt(DEFAULT_TOL if stalled else self.tol) / steps_to_come
        allowed /= 1.0 if preconditioner.is_whole and len(step) == 1 else SAFETY
        if gap < self._safe_below and len(self.gaps) <= self._safe_until and gap <= self.target:
            return Verdict.CONVERGED

        source = self.objective.source
        single = source.single_cost < source.single_saving and preconditioner.suits_single
        moved = self.objective.movement(point.params, step, point.params - built_at, single)
        self.depth = moved.depth
        excess = max(moved.probability / allowed, moved.score / SETTLED_SCORE)
        if_stale = moved.probability_if_stale / (10 * allowed)
        is_strict = self.aim is Aim.EXACT_IF_FINITE or if_stale > max(3 * excess, 1)
        if moved.score_since_refresh > (STALE_SCORE if is_strict else OUTLIER_SCORE):
            return Verdict.REFRESH
        if (
            moved.held_back is not None
            and (moved.held_back > RULING * preconditioner.diagonal).any()
        ):
            return Verdict.REFRESH
        if drifted and moved.score > SETTLED_SCORE:
            return Verdict.DRIFTING
        excess = max(excess, if_stale)
        if excess <= 1:
            return Verdict.CONVERGED if stalled or gap <= self.target else Verdict.GO_ON
        self.target = self.check_below = gap * steps_to_come / (SAFETY * excess**2)
        if moved.score <= SETTLED_SCORE:
            self._safe_below = gap / (NO_RECHECK * excess) ** 2
            self._safe_until = len(self.gaps) + 2
        return Verdict.GO_ON

    def _is_stuck(self, point: Point) -> bool:
        """Whether neither the objective nor the gap has made any headway for a long time."""
        _, value, gap = self._headway
        if point.value < (1 - STUCK_GAIN) * value or self.gaps[-1] < gap / 2:
            self._headway = len(self.gaps), point.value, self.gaps[-1]
        return len(self.gaps) > self._headway[0] + STUCK_ITERATIONS

    def _has_stalled(self, point: Point, patience: int) -> bool:
        """Whether the gap is down to rounding, and has stopped falling."""
        if self.gaps[-1] > ROUNDING_GAP * point.value or len(self.gaps) <= patience:
            return self.gaps[-1] == 0
        return min(self.gaps[-patience:]) >= 0.5 * min(self.gaps[:-patience])

    def _may_hide_more(self, point: Point, gap: float) -> bool:
        """Correlated columns can hide a large gap from a diagonal preconditioner.

        The ridge's own curvature bounds it, and so does a slope far below the L1 penalty. Failing
        that, the visible gap must be tiny.
        """
        if gap <= self.tol**2 * point.value / 100:
            return False
        penalty, d = self.objective.penalty, self.objective.source.n_features
        slope = point.gradient
        if penalty.lasso is not None:
            slope = penalty.face(point.params, slope).slope
            slope *= np.abs(slope) > LASSO_SLACK * math.sqrt(self.tol) * penalty.lasso
        squares = np.square(slope[:, :d])
        return (
            not np.sum(squares / penalty.ridge[:d], where=squares > 0) / 2 <= self.tol * point.value
        )
