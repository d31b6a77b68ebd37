"""A defined, finite model for separated classes: the optimum at a rung of a ladder of penalties.

Each coefficient is penalised in units of its column's range, so that the model, like any other
unpenalised fit, does not depend on units. Ranges leave 0/1 columns as they are and, unlike
standard deviations, do not favour rare ones.
"""

from functools import cached_property

import numpy as np

from ..._data.source import Source
from ..._model.columns import Columns
from ..._model.penalty import Penalty
from ..._typing import Array
from ..descent import Descent, Result, Status
from ..preconditioners.schedule import is_small
from ..stopping import Aim
from .solution import Separation, Solution
from .start import null_model

# The first rung, relative to the columns' total variance; no stronger one could meet GOOD_LOSS.
FIRST_RUNG = 1e-2
N_RUNGS = 24
# Complete separation ends at the first rung with all rows right and a mean loss under this.
GOOD_LOSS = 0.05
# Otherwise it ends when the next rung stands to gain under this share of the null model's loss,
PLATEAU = 1e-3
# but not while the penalty, in rows, still holds back columns that only a few rows inform.
WEAK_PENALTY = 0.3
# A rung is solved to each of these tolerances in turn, while it may yet be the last by this slack.
ROUGH_STAGES = ((3e-3, 0.5), (1e-5, 0.05))
# Newton's method lands so near the optimum that one looser stage is enough.
NEWTON_STAGES = ((3e-2, 0.4),)


class Ladder(Columns):
    """Its rungs are added to ``base``, on the features that have no penalty there."""

    def __init__(self, source: Source, base: Penalty) -> None:
        super().__init__(source)
        self.base, self.free = base, base.unpenalised[: source.n_features]

    @cached_property
    def factors(self) -> Array:
        return self.squared_ranges * self.free

    def strength(self, rung: int) -> float:
        return FIRST_RUNG * float(self.masses @ self.free) / 10.0**rung

    def penalty(self, rung: int) -> Penalty:
        return self.base.with_ridge(self.strength(rung) * self.factors)

    def one_sided_columns(self) -> Array:
        """Mark, in shape ``(m, d)``, each column of one sign that is zero throughout some class.

        Such a column proves separation, and is its usual cause in counts, pixels and categories.
        """
        absent = (self.centred.moments.class_sums == 0) & self.centred.varies
        absent &= self.base.unconstrained[: self.source.n_features]
        if absent.any():
            low, high = self.extremes
            absent &= (low >= 0) | (high <= 0)
        return 1.0 * (absent.any(axis=0, keepdims=True) if len(absent) == 2 else absent)

    def descend(
        self, max_iter: int, tol: float, complete: bool, blame: Array | None = None
    ) -> Solution:
        """Go down until the model is good enough or, unless ``complete``, stops improving."""
        source, descent = self.source, Descent(self.source, max_iter)
        before = start = null_model(source)
        for rung in range(N_RUNGS):
            result, is_last = self._solve_rung(descent, rung, start, tol, complete)
            if is_last:
                break
            before, start = result.params, result.params + 0.5 * (result.params - before)
        complete = complete or result.point.worst_lead < 0
        if blame is None or complete:
            growth = result.params if complete else result.params - before
            blame = np.square(growth[:, : source.n_features]) * self.factors
        separation = Separation(complete, self.strength(rung), self.factors, blame)
        return Solution(
            result.params, result.status is Status.CONVERGED, descent.n_iter, separation
        )

    def _solve_rung(
        self, descent: Descent, rung: int, params: Array, tol: float, complete: bool
    ) -> tuple[Result, bool]:
        penalty = self.penalty(rung)
        # What a further rung gains is about the size of the penalty term itself.
        plateau = PLATEAU * self.source.null_loss
        may_level = not complete and self.strength(rung) <= WEAK_PENALTY
        stages = NEWTON_STAGES if is_small(self.source) else ROUGH_STAGES
        for stage_tol, slack in (*stages, (tol, 0.0)):
            result = descent.minimise(penalty, params, stage_tol, Aim.ROUGH if slack else Aim.EXACT)
            params, point = result.params, result.point
            is_good = point.loss < (1 + slack) * GOOD_LOSS * self.source.total_weight
            squares = np.square(params[:, : len(self.free)]) @ self.factors
            term = self.strength(rung) * squares.sum() / 2
            is_level = may_level and term < (1 + slack) * plateau
            if not (is_level or (is_good and point.worst_lead < 2 * slack)):
                return result, False
        return result, True
