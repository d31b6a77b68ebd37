"""Which passes of a descent run in float32.

Those far from the optimum do, where that is faster. No verdict on an exact fit rests on one, so
float32 can cost iterations but never accuracy.
"""

import math

import numpy as np

from .._data.source import Source
from .._model.objective import Point
from .preconditioners.base import Preconditioner

# The passes to expect in float32: from a subsample's optimum, from nothing, and at most.
WARM_PASSES, COLD_PASSES, MOST_PASSES = 2, 5, 10
# Rounding hides a gap under this share of the objective, or of the parameters' summed curvature.
RESOLUTION = 1e-10
# A gap or a gain above this share is clear of it.
CLEAR = 1e-5
# The objective counts as at least this much a row, since float32 leaves out the deepest rows.
LEAST_LOSS = 1e-2
# After this many iterations with no clear gain and no halving of the gap, it may be the reason.
PATIENCE = 15


def begins_single(source: Source, previous: Preconditioner | None) -> bool:
    passes = COLD_PASSES if previous is None else WARM_PASSES
    pays = source.single_cost < passes * source.single_saving
    return pays and (previous is None or previous.suits_single)


class Precision:
    """The choice for each later pass of one descent."""

    def __init__(self, source: Source, is_allowed: bool) -> None:
        self.source = source
        self._saving = source.single_saving * is_allowed
        self._best_gap, self._best_value, self._waited = math.inf, math.inf, 0

    def goes_on_single(
        self, preconditioner: Preconditioner, point: Point, next_gap: float, passes: float
    ) -> bool:
        """Whether the next pass should, if it may expect that gap, and that many more like it."""
        if not (self._saving and self.source.single_cost < min(passes, MOST_PASSES) * self._saving):
            return False
        value = max(point.value, LEAST_LOSS * self.source.n_rows)
        self._waited += 1
        if next_gap < self._best_gap / 2 or point.value < self._best_value - CLEAR * value:
            self._best_gap, self._best_value, self._waited = next_gap, point.value, 0
        if self._waited > PATIENCE:
            self.give_up()
        elif next_gap < CLEAR * value:
            size = value + np.vdot(preconditioner.diagonal, np.square(point.params)) / 10
            if next_gap < RESOLUTION * size:
                self.give_up()
        return self._saving > 0 and preconditioner.suits_single

    def give_up(self) -> None:
        self._saving = 0.0
