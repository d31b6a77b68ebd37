"""Least squares by the descent, where no factor fits in time or memory.

Held-out rows take the place of leverages.
"""

import numpy as np

from ..._data.source import Source
from ..._model.holdout import HoldOut
from ..._model.loss import SQUARED
from ..._model.moments import Centred, Moments
from ..._model.objective import Objective
from ..._model.penalty import Penalty
from ..._typing import Array
from ..descent import Descent
from ..goals import Goal, Near, Proof, Result
from ..preconditioners.fixed import fixed_recipes
from .fit import Fit, Scored
from .primal import sample_rows

MAX_ITER = 10_000
# The model without the held-out rows only has to give their scores to a few digits.
TRIAL_TOL = 1e-4


class Iterative:
    """Fits to one source, at any ridge."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.centred = Centred(Moments.of(source, diagonal=True), source.intercept)

    def fit(self, ridge: Array, start: Array | None, goal: Goal) -> Result:
        source, centred = self.source, self.centred
        if start is None:
            start = centred.params(np.zeros_like(centred.cross), centred.target_mean)
        needs_shortest = not ridge.any() and isinstance(goal, Proof)
        recipes = fixed_recipes(source, centred, needs_shortest)
        descent = Descent(source, MAX_ITER, recipes=recipes)
        objective = Objective(source, Penalty.of(ridge, source.intercept), SQUARED)
        result = descent.minimise(objective, start, goal)
        # Wide data have many solutions, and scaled steps lead away from the shortest.
        is_longer = needs_shortest and descent.state.level and source.n_features >= source.n_rows
        return result._replace(converged=False) if is_longer else result


def fit_iterative(source: Source, ridge: Array, units: Array, tol: float) -> Fit:
    whole = Iterative(source)
    split = HoldOut(source, whole.centred, units)
    trial = (
        Iterative(split.training)
        .fit(ridge, None, Near(TRIAL_TOL, source.total_weight / 100))
        .params
    )
    # With no penalty, another problem's solution would not be of minimum norm.
    result = whole.fit(ridge, trial if ridge.all() else None, Proof(tol, polish=False))
    (held_out, rows), (fitted, _) = split.scores(trial), split.scores(result.params)
    if not len(rows):  # The rows are so few, or so often repeated, that none is new to the model.
        block, weights = sample_rows(source, whole.centred, result.params[:, : len(ridge)], units)
        rows, fitted = block.rows.with_weights(weights), block.matvec(result.params)
        held_out = fitted
    return Fit(result.params, Scored(rows, fitted, held_out), result.converged, result.gap)
