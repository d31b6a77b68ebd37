"""A ridge fit from a Gram matrix in float32, which takes half the time, refined in float64.

This is mixed-precision iterative refinement, as in LAPACK's dsposv. The ridge bounds the error that
is left: in its norm, the distance to the optimum is at most that of ``gradient / ridge``.
"""

from dataclasses import replace

import numpy as np

from ..._data import costs
from ..._data.source import Source
from ..._linalg.factor import Factor
from ..._model.loss import SQUARED
from ..._model.moments import Centred, Moments
from ..._model.objective import Objective
from ..._typing import Array

# The Gram matrix must cost so many passes, to repay the few that refinement takes.
LEAST_PASSES = 12
# The coefficients are proved to this relative error, and then take one more step.
ERROR = 1e-8
# Where a step gains less than this factor, a float64 matrix is quicker.
LEAST_GAIN = 30.0


def solve_refined(source: Source, ridge: Array) -> tuple[Centred, Factor, Array] | None:
    """The moments, a rough factor and the coefficients; None where float64 is better."""
    pass_cost = source.pass_cost + costs.conversion(source.n_entries)
    pays = source.n_rows * source.gram_row_cost > LEAST_PASSES * pass_cost
    if source.is_sparse or not (source.is_given_single and pays and ridge.all()):
        return None
    gram = source.single.sum(
        lambda block: block.without_intercept().gram(block.rows.weights, np.float32), large=True
    ).astype(np.float64)
    if not np.isfinite(gram.trace()):
        return None
    moments = Moments.of(source, diagonal=True)
    np.fill_diagonal(gram, moments.squares)
    centred = Centred(replace(moments, products=gram), source.intercept)
    factor, objective = Factor.of_gram(centred.gram(), ridge), Objective(source, loss=SQUARED)
    coef, last = factor.solve(centred.cross), np.inf
    while True:
        gradient = objective.evaluate(centred.params(coef, centred.target_mean)).gradient
        slopes = centred.about_mean(gradient) * centred.varies + ridge * coef
        error, size = (np.linalg.norm(each * np.sqrt(ridge)) for each in (slopes / ridge, coef))
        coef -= factor.solve(slopes)
        if error <= ERROR * size:
            return centred, factor, coef
        if not LEAST_GAIN * error < last:
            return None
        last = float(error)
