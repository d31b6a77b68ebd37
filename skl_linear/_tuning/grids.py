"""Grids of penalties placed from the data, so that they suit columns in any units."""

from typing import Any

import numpy as np

from .._data.source import Source
from .._model.columns import Columns
from .._model.objective import Objective
from .._model.penalty import Penalty
from .._solvers.logistic.start import null_model
from .._typing import Array
from .._validation.parameters import check_count

# The weakest penalty is this many rows' worth, on a column at this quantile of size.
WEAKEST = 1e-4
WEAKEST_L1 = 1e-2
SMALL_QUANTILE = 0.1


def check_grid(grid: Any, name: str) -> Array | int:
    """The values given, or how many to place."""
    if isinstance(grid, int | np.integer):
        return check_count(grid, name)
    try:
        values = np.array(grid, np.float64)
    except (TypeError, ValueError):
        values = np.zeros(0)
    if values.ndim != 1 or not len(values) or not np.all(np.isfinite(values) & (values > 0)):
        raise ValueError(f"{name} must be a count, or a list of finite positive numbers: {grid!r}.")
    return values


def strength_range(
    source: Source, unit: float, factors: Array, l1_ratios: Any = (0.0,)
) -> tuple[float, float]:
    """From a penalty that leaves next to no model to one that hardly holds back small columns."""
    columns = Columns(source)
    used = (factors > 0) & columns.centred.varies
    if not used.any():
        return 1.0, 1.0
    ranges, masses, factors = columns.squared_ranges[used], columns.masses[used], factors[used]
    order = np.argsort(ranges / factors)
    small = order[np.searchsorted(np.cumsum(masses[order]), SMALL_QUANTILE * masses.sum())]
    strongest_l2 = np.max(columns.centred.squares[used] / factors)
    ends = []
    for ratio in l1_ratios:
        if ratio == 0:
            ends.append((strongest_l2, unit * WEAKEST * ranges[small] / factors[small]))
            continue
        objective = Objective(source, Penalty(np.zeros(source.width)))
        slopes = np.abs(objective.evaluate(null_model(source)).gradient[:, : len(used)]).max(axis=0)
        # Beyond this, every coefficient is zero.
        strongest = np.max(slopes[used] / factors) / ratio or strongest_l2
        weakest = unit * WEAKEST_L1 * np.sqrt(ranges[small]) / factors[small]
        ends.append((strongest, min(weakest, strongest / 100)))
    return float(max(high for high, _ in ends)), float(min(low for _, low in ends))
