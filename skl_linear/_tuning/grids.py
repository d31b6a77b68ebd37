"""Grids of penalties placed from the data, so that they suit columns in any units."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._data.mapped import narrowed
from .._model.columns import Columns
from .._model.objective import Objective
from .._model.penalty import Penalty
from .._solvers.logistic.solve import solve_logistic
from .._solvers.logistic.start import null_model
from .._typing import Array
from .._validation.parameters import check_count
from .folds import Tried, mean_scores

# Two values are so many decades apart. More of them reach further, and are closer together.
FIRST_STEP = 0.75
# The weakest penalty is this many rows' worth, on a column at this quantile of size.
WEAKEST = 1e-4
WEAKEST_L1 = 1e-2
SMALL_QUANTILE = 0.1
# A grid that ends too soon goes on by this factor.
ONWARD = 100.0
# Scores are still rising at an end of a grid if they beat those two steps in by this share.
RISING = 3e-4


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


class Span(NamedTuple):
    """Two strengths of a penalty, in the solvers' weights."""

    strongest: float
    weakest: float

    @classmethod
    def around(cls, centre: float, count: int) -> "Span":
        reach = 10 ** (FIRST_STEP * np.sqrt(count - 1) / 2)
        return cls(centre * reach, centre / reach)

    @classmethod
    def covering(cls, spans: list["Span"]) -> "Span":
        return cls(max(span.strongest for span in spans), min(span.weakest for span in spans))


class Scale:
    """The strengths at which a penalty matters to these columns."""

    def __init__(
        self, columns: Columns, unit: float, factors: Array, bounds: Array | None = None
    ) -> None:
        self.columns, self.unit, self.factors, self.bounds = columns, unit, factors, bounds
        self.used = (factors > 0) & columns.centred.varies

    def limits(self, l1_ratio: float = 0.0) -> Span:
        """From next to no model (with L1, exactly none) to a penalty that small columns ignore."""
        columns, used, factors = self.columns, self.used, self.factors[self.used]
        if not used.any():
            return Span(1.0, 1.0)
        # No eigenvalue exceeds the trace, so no direction then keeps a hundredth of its fit.
        strongest = 100 * np.sum(columns.centred.squares[used] / factors)
        if not l1_ratio:
            small = columns.small(columns.squared_ranges, self.factors, SMALL_QUANTILE)
            return Span(strongest, self.unit * WEAKEST * small)
        strongest = np.max(self._slopes_when_empty[used] / factors) / l1_ratio or strongest
        return Span(strongest, min(self.unit * WEAKEST_L1 * self._small_range, strongest / 100))

    def admits_all(self, l1_strength: float) -> bool:
        """Whether chance alone could bring even a small column into the model."""
        chance = np.sqrt(self.unit * self.columns.source.total_weight) / 4
        return not self.used.any() or l1_strength < chance * self._small_range

    @cached_property
    def _small_range(self) -> float:
        ranges = np.sqrt(self.columns.squared_ranges)
        return self.columns.small(ranges, self.factors, SMALL_QUANTILE)

    @cached_property
    def _slopes_when_empty(self) -> Array:
        """How hard each column pulls on the best model that has no penalised column."""
        source, factors = self.columns.source, self.factors
        free, params = np.flatnonzero(factors == 0), null_model(source)
        penalty = Penalty.of(np.zeros(len(factors)), source.intercept, bounds=self.bounds)
        if len(free):
            kept = np.append(free, -1)[: len(free) + source.intercept]
            alone = solve_logistic(narrowed(source, free), penalty.take(kept), None, 1e-8, 1000)
            params[:, kept] = alone.params
        params = penalty.clip(params)
        slopes = penalty.slope(params, Objective(source, penalty).evaluate(params).gradient)
        return np.abs(slopes[:, : len(factors)]).max(axis=0)

    def search(
        self, attempt: Callable[[Array], Tried], span: Span, count: int, l1_ratios: Any = (0.0,)
    ) -> Tried:
        """Try so many strengths, and move the grid on for as long as the choice is at its end.

        The automatic penalty knows nothing of groups, of other scores or of ``refit="1se"``.
        """
        direction = 0
        while True:
            grid = np.geomspace(*span, count)
            tried = attempt(grid)
            *row, at = tried.chosen
            means = np.nan_to_num(mean_scores(tried.scores[..., 0])[*row], nan=-np.inf)
            best = at if means[at] == means.max() else int(means.argmax())
            wanted = _direction(means, at, best)
            if not wanted or wanted == -direction or tried.was_stopped:
                return tried
            ratio, direction = l1_ratios[row[0] if row else 0], wanted
            limits = self.limits(ratio)
            if direction > 0 and span.strongest < limits.strongest:
                inner = grid[min(best + 1, count - 1)]
                span = Span(min(span.strongest * ONWARD, limits.strongest), inner)
            elif direction < 0 and span.weakest > limits.weakest:
                inner = grid[0 if ratio else max(at - 1, 0)]  # An L1 path keeps its empty model.
                span = Span(inner, max(span.weakest / ONWARD, limits.weakest))
            else:
                return tried


def _direction(means: Array, chosen: int, best: int) -> int:
    """1 if a stronger penalty than any tried might be chosen, -1 if a weaker one might, or 0."""
    nearby = means[max(best - 2, 0) : best + 3]
    is_rising = np.isfinite(nearby).all() and means[best] - nearby.min() > RISING * abs(means[best])
    if chosen == 0 and (is_rising or best != chosen):
        return 1
    return -1 if best == len(means) - 1 and is_rising else 0
