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
from ..starts import Starts
from .fit import Fit, Scored
from .primal import sample_rows

MAX_ITER = 10_000
# The model without the held-out rows is only a start, which gives the temperature to about 1%.
START_TOL = 1e-2


class Iterative:
    """One descent, for fits at any ridge to these rows, or to the same rows with other weights."""

    def __init__(self, source: Source, centred: Centred, needs_shortest: bool = False) -> None:
        self.centred, self.needs_shortest = centred, needs_shortest
        recipes = fixed_recipes(source, centred, needs_shortest)
        self.descent = Descent(source, MAX_ITER, recipes=recipes)

    def fit(self, source: Source, ridge: Array, start: Array | None, goal: Goal) -> Result:
        if start is None:
            start = self.centred.params(np.zeros_like(self.centred.cross), self.centred.target_mean)
        objective = Objective(source, Penalty.of(ridge, source.intercept), SQUARED)
        result = self.descent.minimise(objective, start, goal)
        # Wide data have many solutions, and scaled steps lead away from the shortest.
        is_scaled = self.needs_shortest and self.descent.state.level
        is_longer = is_scaled and source.n_features >= source.n_rows
        return result._replace(converged=False) if is_longer else result


def fit_iterative(source: Source, ridge: Array, units: Array, tol: float) -> Fit:
    """The first few steps leave out a fifth of the rows, whose scores are then held out."""
    centred = Centred(Moments.of(source, diagonal=True), source.intercept)
    split, solver = HoldOut(source, centred, units), Iterative(source, centred)
    goal = Near(START_TOL, source.total_weight / 100)
    rough = solver.fit(split.training, ridge, None, goal).params
    if not ridge.any():
        solver = Iterative(source, centred, needs_shortest=True)
    # With no penalty, another problem's solution would not be of minimum norm.
    result = solver.fit(source, ridge, rough if ridge.all() else None, Proof(tol, polish=False))
    scores, rows = split.scores(np.concatenate((rough, result.params)))
    held_out, fitted = np.split(scores, 2)
    if not len(rows):  # The rows are so few, or so often repeated, that none is new to the model.
        block, weights = sample_rows(source, centred, result.params[:, : len(ridge)], units)
        rows, fitted = block.rows.with_weights(weights), block.matvec(result.params)
        held_out = fitted
    return Fit(result.params, Scored(rows, fitted, held_out), result.converged, result.gap)


def iterative_path(source: Source, alphas: Array, tol: float) -> dict[float, Result]:
    """From the strongest penalty down, each fit starting from those before."""
    solver = Iterative(source, Centred(Moments.of(source, diagonal=True), source.intercept))
    starts, found = Starts(), {}
    for alpha in np.unique(alphas)[::-1]:
        ridge, goal = np.full(source.n_features, alpha), Proof(tol, polish=False)
        found[alpha] = solver.fit(source, ridge, starts.near(np.log10(alpha)), goal)
        starts[np.log10(alpha)] = found[alpha].params
    return found
