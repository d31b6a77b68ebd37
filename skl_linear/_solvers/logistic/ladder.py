"""A defined, finite model for separated classes: the optimum at a rung of a ladder of penalties.

Each coefficient is penalised in units of its column's range, so that the model, like any other
unpenalised fit, does not depend on units. Ranges leave 0/1 columns as they are and, unlike
standard deviations, do not favour rare ones.
"""

import numpy as np

from ..._model.columns import Columns
from ..._model.penalty import Penalty
from ..._typing import Array
from ..descent import Descent, Result, Status
from ..stopping import Aim
from .solution import Separation, Solution
from .start import null_model

# The first rung, relative to the columns' total variance; no stronger one could meet GOOD_LOSS.
FIRST_RUNG = 1e-2
N_RUNGS = 24
# Complete separation ends at the first rung with all rows right and a mean loss under this.
GOOD_LOSS = 0.05
# Otherwise the ladder ends when a rung lowers the loss by under this share of the null model's,
PLATEAU = 1e-3
# but not while the penalty, in rows, still holds back columns that only a few rows inform.
WEAK_PENALTY = 0.1
# A rung that is not the last is solved this roughly.
ROUGH_TOL = 1e-4


class Ladder(Columns):
    def strength(self, rung: int) -> float:
        return FIRST_RUNG * float(self.masses.sum()) / 10.0**rung

    def penalty(self, rung: int) -> Penalty:
        return Penalty.of(self.strength(rung) * self.squared_ranges, self.source.intercept)

    def descend(self, max_iter: int, tol: float, complete: bool, blame: Array | None) -> Solution:
        """Go down until the model is good enough or, unless ``complete``, stops improving."""
        source, descent = self.source, Descent(self.source, max_iter)
        null_loss = -source.class_totals @ np.log(source.class_totals / source.total_weight)
        before = start = null_model(source)
        previous_loss = np.inf
        for rung in range(N_RUNGS):
            result = descent.minimise(self.penalty(rung), start, ROUGH_TOL, Aim.ROUGH)
            levelled = previous_loss - result.point.loss < PLATEAU * null_loss
            levelled &= not complete and self.strength(rung) <= WEAK_PENALTY
            if levelled or self._is_good(result, 1.05):
                result = descent.minimise(self.penalty(rung), result.params, tol)
                if levelled or self._is_good(result):
                    break
            change = result.params - before
            before, previous_loss = result.params, result.point.loss
            start = result.params + 0.5 * change
        complete = complete or result.point.all_right
        if blame is None or complete:
            growth = result.params if complete else result.params - before
            blame = np.square(growth[:, : source.n_features]) * self.squared_ranges
        separation = Separation(complete, self.strength(rung), self.squared_ranges, blame)
        return Solution(
            result.params, result.status is Status.CONVERGED, descent.n_iter, separation
        )

    def _is_good(self, result: Result, slack: float = 1.0) -> bool:
        mean_loss = result.point.loss / self.source.total_weight
        return result.point.all_right and mean_loss < slack * GOOD_LOSS
