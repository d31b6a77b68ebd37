"""Least squares from start to finish: choose a method, fit, calibrate, look for masked classes."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._data import costs
from ..._data.source import Source
from ..._model.moments import Centred, Moments
from ..._typing import Array
from .dual import fit_dual
from .fit import Fit
from .iterative import fit_iterative
from .masking import masked_classes
from .primal import fit_primal, solve_primal
from .temperature import fit_temperature

# A matrix of this order is always factored, and one above the second never (it takes 800 MB).
ALWAYS_DIRECT = 2_000
NEVER_DIRECT = 10_000
# The passes that conjugate gradients typically take, with a penalty and without.
PASSES, UNPENALISED_PASSES = 150, 2_000


class Solution(NamedTuple):
    params: Array
    temperature: float
    masked: Array
    converged: bool


def choose_method(source: Source, alpha: float) -> Callable[[Source, float, Array], Fit]:
    is_wide = source.n_features > source.n_rows and source.has_whole
    order = source.n_rows if is_wide else source.n_features
    direct_cost = source.n_rows * source.gram_row_cost + 3 * costs.cholesky(order)
    iterative_cost = source.pass_cost * (PASSES if alpha else UNPENALISED_PASSES)
    if order > NEVER_DIRECT or (order > ALWAYS_DIRECT and iterative_cost < direct_cost / 2):
        return fit_iterative
    return fit_dual if is_wide else fit_primal


def needs_gram(source: Source, alpha: float) -> bool:
    return choose_method(source, alpha) is fit_primal


def solve_uncalibrated(
    source: Source, alpha: float, units: Array, moments: Moments | None
) -> Array:
    """Only the parameters, which with known moments takes no pass over the rows."""
    if moments is None:
        return choose_method(source, alpha)(source, alpha, units).params
    centred = Centred(moments, source.intercept)
    return centred.params(solve_primal(source, centred, alpha)[1], centred.target_mean)


def solve_least_squares(
    source: Source, alpha: float, units: Array, moments: Moments | None = None
) -> Solution:
    """``units`` is the weight of one observation of each class."""
    method = (
        choose_method(source, alpha) if moments is None else partial(fit_primal, moments=moments)
    )
    params, scored, converged = method(source, alpha, units)
    sizes = source.class_totals / units
    temperature = fit_temperature(scored.held_out, scored.labels, scored.weights, sizes)
    coef = params[:, : source.n_features]
    penalty = alpha * np.vdot(coef, coef) / source.total_weight
    masked = masked_classes(scored, penalty, len(scored.labels) < source.n_rows)
    return Solution(params, temperature, masked, converged)
