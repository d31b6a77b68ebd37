"""Grids of penalties placed from the data, so that they suit columns in any units."""

from typing import Any

import numpy as np

from .._data.mapped import narrowed
from .._data.source import Source
from .._model.columns import Columns
from .._model.objective import Objective
from .._model.penalty import Penalty
from .._solvers.logistic.solve import solve_logistic
from .._solvers.logistic.start import null_model
from .._typing import Array
from .._validation.parameters import check_count

# The weakest penalty is this many rows' worth, on a column at this quantile of size.
WEAKEST = 1e-4
WEAKEST_L1 = 1e-2
SMALL_QUANTILE = 0.1


def check_grid(grid: Any, name: str, no_penalty: float) -> Array | int:
    """The values given, or how many to place. ``no_penalty`` is 0 or infinity, and is allowed."""
    if isinstance(grid, int | np.integer):
        return check_count(grid, name)
    try:
        values = np.array(grid, np.float64)
    except (TypeError, ValueError):
        values = np.zeros(0)
    is_valid = (np.isfinite(values) & (values > 0)) | (values == no_penalty)
    if values.ndim != 1 or not len(values) or not is_valid.all():
        raise ValueError(
            f"{name} must be a count, or a list of positive numbers (or {no_penalty:g}): {grid!r}."
        )
    return values


def strength_range(
    source: Source,
    unit: float,
    factors: Array,
    l1_ratios: Any = (0.0,),
    bounds: Array | None = None,
) -> tuple[float, float]:
    """From a penalty that leaves next to no model to one that hardly holds back small columns."""
    columns = Columns(source)
    used = (factors > 0) & columns.centred.varies
    if not used.any():
        return 1.0, 1.0
    slopes = _slopes_when_empty(source, factors, bounds) if max(l1_ratios) else None
    ranges, masses, factors = columns.squared_ranges[used], columns.masses[used], factors[used]
    order = np.argsort(ranges / factors)
    small = order[np.searchsorted(np.cumsum(masses[order]), SMALL_QUANTILE * masses.sum())]
    strongest_l2 = np.max(columns.centred.squares[used] / factors)
    ends = []
    for ratio in l1_ratios:
        if ratio == 0:
            ends.append((strongest_l2, unit * WEAKEST * ranges[small] / factors[small]))
            continue
        assert slopes is not None
        # Beyond this, every coefficient is zero.
        strongest = np.max(slopes[used] / factors) / ratio or strongest_l2
        weakest = unit * WEAKEST_L1 * np.sqrt(ranges[small]) / factors[small]
        ends.append((strongest, min(weakest, strongest / 100)))
    return float(max(high for high, _ in ends)), float(min(low for _, low in ends))


def _slopes_when_empty(source: Source, factors: Array, bounds: Array | None) -> Array:
    """How hard each column pulls on the best model that has no penalised column."""
    free, params = np.flatnonzero(factors == 0), null_model(source)
    penalty = Penalty.of(np.zeros(len(factors)), source.intercept, bounds=bounds)
    if len(free):
        kept = np.append(free, -1)[: len(free) + source.intercept]
        alone = solve_logistic(narrowed(source, free), penalty.take(kept), None, 1e-8, 1000)
        params[:, kept] = alone.params
    params = penalty.clip(params)
    slopes = penalty.slope(params, Objective(source, penalty).evaluate(params).gradient)
    return np.abs(slopes[:, : len(factors)]).max(axis=0)
