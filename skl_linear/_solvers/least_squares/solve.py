"""Least squares from start to finish: choose a method, fit, calibrate, look for masked classes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._data import costs
from ..._data.source import Source
from ..._model.moments import Centred, Moments
from ..._typing import Array
from ..witness import PASSES_TO_ROUNDING
from .dual import fit_dual
from .fit import Fit
from .iterative import fit_iterative, iterative_path
from .masking import masked_classes
from .primal import fit_primal, solve_primal
from .temperature import fit_temperature

# A matrix of this order is always factored, and one above the second never (it takes 800 MB).
ALWAYS_DIRECT = 2_000
NEVER_DIRECT = 10_000
# The passes that the descent typically takes, with a penalty.
PASSES = 150
DEFAULT_TOL = 1e-6


class Solution(NamedTuple):
    params: Array
    temperature: float
    masked: Array
    converged: bool
    #: A bound on the objective less its minimum.
    gap: float


def choose_method(source: Source, is_penalised: bool) -> Callable[..., Fit]:
    is_wide = source.n_features > source.n_rows and source.has_whole
    order = source.n_rows if is_wide else source.n_features
    direct_cost = source.n_rows * source.gram_row_cost + 3 * costs.cholesky(order)
    iterative_cost = source.pass_cost * (PASSES if is_penalised else PASSES_TO_ROUNDING)
    if order > NEVER_DIRECT or (order > ALWAYS_DIRECT and iterative_cost < direct_cost / 2):
        return fit_iterative
    return fit_dual if is_wide else fit_primal


def needs_gram(source: Source, is_penalised: bool) -> bool:
    return choose_method(source, is_penalised) is fit_primal


def solve_path(
    source: Source, alphas: Array, units: Array, moments: Moments | None
) -> list[tuple[Array, bool]]:
    """Only the parameters, and whether they converged. Known moments need no pass over the rows."""
    ones, found = np.ones(source.n_features), {}
    if moments is not None:
        centred = Centred(moments, source.intercept)
        slopes = (solve_primal(source, centred, alpha * ones)[1] for alpha in alphas)
        return [(centred.params(coef, centred.target_mean), True) for coef in slopes]
    if choose_method(source, is_penalised=True) is fit_iterative:
        found = iterative_path(source, alphas[alphas > 0], DEFAULT_TOL)
    fits = (found.get(a) or _fit(source, a * ones, units, DEFAULT_TOL, None) for a in alphas)
    return [(fit.params, fit.converged) for fit in fits]


def solve_least_squares(
    source: Source,
    ridge: Array,
    units: Array,
    moments: Moments | None = None,
    tol: float = DEFAULT_TOL,
) -> Solution:
    """``ridge`` is by feature. ``units`` is the weight of one observation of each class."""
    params, scored, converged, gap = _fit(source, ridge, units, tol, moments)
    temperature = fit_temperature(scored.held_out, scored.rows, source.class_totals / units)
    penalty = np.sum(np.square(params[:, : source.n_features]) @ ridge) / source.total_weight
    masked = masked_classes(scored, penalty, len(scored.rows) < source.n_rows)
    # With two classes, the one score's squared error is already twice that of the two columns.
    return Solution(params, temperature, masked, converged, gap * min(source.n_scores, 2))


def _fit(source: Source, ridge: Array, units: Array, tol: float, moments: Moments | None) -> Fit:
    if moments is not None:
        return fit_primal(source, ridge, units, moments)
    method = choose_method(source, bool(ridge.any()))
    return method(source, ridge, units, *[tol] * (method is fit_iterative))
