"""The score along one input column, with the others held, and where it crosses a target."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.optimize import brentq

from .._pipelines.inputs import Inputs
from .._typing import Array
from .._validation.features import as_dense
from ._likelihood import Likelihood
from ._profile import extreme

# The curve is read at so many values over the column's range.
POINTS = 512
# It is straight if no feature is further than this share of its range from a line.
STRAIGHT = 1e-6
# A limit is looked for in so many steps, each this much longer than the last.
MOST_STEPS, GROWTH = 40, 1.5


class Curve:
    """`estimates` ends in a 1, which multiplies any offset. A ``sign`` of -1 swaps the classes."""

    def __init__(
        self,
        inputs: Inputs,
        likelihood: Likelihood,
        feature: Any,
        values: Mapping[Any, Any] | None,
        sign: int,
    ) -> None:
        self.estimates, self.sign = np.append(likelihood.estimates, 1.0), sign
        self.covariance = np.pad(likelihood.covariance, (0, 1))
        held = inputs.by_position(values)
        free = [j for j in range(inputs.n_columns) if j not in held]
        numeric = [j for j in free if not inputs.is_categorical[j]]
        chosen = numeric if feature is None else inputs.positions(feature)
        if len(chosen) != 1 or chosen[0] not in free:
            raise ValueError("Name one feature to vary with feature=, and leave it out of values=.")
        if chosen[0] not in numeric:
            raise ValueError(
                f"Column {inputs.names[chosen[0]]!r} is not numeric. Hold it with values=."
            )
        self.inputs, self.likelihood, self.column = inputs, likelihood, chosen[0]
        self.base = [held.get(j, value) for j, value in enumerate(inputs.typical)]
        low, high = np.nanmin(inputs.column(self.column)), np.nanmax(inputs.column(self.column))
        self.grid = np.linspace(
            low, high if high > low else low + 1, POINTS if inputs.trace.curved else 3
        )
        self._features = rows = self._features_at(self.grid)
        if not np.isfinite(rows).all():
            raise ValueError(f"The pipeline gives no finite features with values={values}.")
        bend = np.abs(rows - np.linspace(rows[0], rows[-1], len(rows)))
        self.is_straight = bool(
            np.all(bend <= STRAIGHT * np.ptp(rows, axis=0) + 1e-12 * np.abs(rows[0]))
        )

    def line(self) -> tuple[float, Array]:
        """An origin; and the score there and its slope, as weights on the estimates."""
        middle, rows = len(self.grid) // 2, self._features
        slope = (rows[-1] - rows[0]) / np.ptp(self.grid)
        return float(self.grid[middle]), self._contrasts(
            np.array([rows[middle], slope]), [1.0, 0.0]
        )

    def contrasts(self, values: Any = None) -> Array:
        """The score at each value, by default each of the grid, as weights on the estimates."""
        rows = self._features if values is None else self._features_at(np.atleast_1d(values))
        return self._contrasts(rows, np.ones(len(rows)))

    def crossings(self, target: float) -> list[float]:
        """Within the column's range."""
        estimates = self.estimates
        is_above = self.contrasts() @ estimates > target
        return [
            self._root(
                lambda value: self.contrasts(value)[0] @ estimates - target, *self.grid[at : at + 2]
            )
            for at in np.flatnonzero(np.diff(is_above))
        ]

    def limit(self, start: float, step: float, excess: Callable[[Array], float]) -> float:
        """Going on from ``start``, the first value whose contrast has a positive ``excess``."""

        def at(value: float) -> float:
            with suppress(ValueError), np.errstate(all="ignore"):
                return excess(self.contrasts(value)[0])
            return math.nan  # The pipeline does not take that value.

        for _ in range(MOST_STEPS):
            found = at(start + step)
            if found > 0:
                return self._root(at, start, start + step)
            start, step = (start, step / 2) if math.isnan(found) else (start + step, step * GROWTH)
        return math.copysign(math.inf, step)

    def extreme(self, direction: Array, quantile: float) -> Array:
        """The estimates furthest along a contrast within the likelihood region."""
        if not direction[:-1].any():
            return self.estimates
        return np.append(extreme(self.likelihood, direction[:-1], quantile), 1.0)

    def _root(self, function: Callable[[float], float], *ends: float) -> float:
        return brentq(function, ends[0], ends[1], xtol=1e-10 * np.ptp(self.grid))

    def _features_at(self, values: Array) -> Array:
        rows = self.inputs.rows(self.base, {self.column: values})
        return as_dense(self.inputs.features(rows)).astype(np.float64)

    def _contrasts(self, rows: Array, constants: Any) -> Array:
        terms = self.sign * np.column_stack((rows, constants))
        contrasts, identified = self.likelihood.terms.contrast(terms)
        if not identified.all() or not np.ptp(self._features, axis=0).any():
            raise ValueError(
                "The boundary is not identified along this feature at these values, because "
                "columns depend on each other. Drop the redundant ones, or hold them at values "
                "that agree."
            )
        return np.column_stack((contrasts, terms @ self.likelihood.terms.offsets))
