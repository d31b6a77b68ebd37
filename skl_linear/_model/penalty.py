"""The penalty on the parameters, and their bounds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._typing import Array


class Face(NamedTuple):
    """The box around some parameters in which the penalty is smooth and descent is possible."""

    #: The steepest slope within the bounds; 0 for a parameter that cannot move.
    slope: Array
    low: Array
    high: Array
    free: Array

    def holds(self, params: Array) -> bool:
        return not np.count_nonzero((params < self.low) | (params > self.high))


@dataclass(frozen=True, eq=False)
class Penalty:
    """``sum(ridge * params**2) / 2 + sum(lasso * abs(params))``, with params inside ``bounds``.

    ``ridge`` and ``lasso`` have shape ``(p,)`` and ``bounds`` ``(2, p)``; the intercept is free. A
    smooth penalty has neither ``lasso`` nor ``bounds``, and any other has both.
    """

    ridge: Array
    lasso: Array | None = None
    bounds: Array | None = None

    @classmethod
    def of(
        cls, strengths: Array, intercept: bool, l1_ratio: float = 0.0, bounds: Array | None = None
    ) -> "Penalty":
        """From one strength, and one pair of bounds, a feature."""
        strengths = np.concatenate((strengths, np.zeros(int(intercept))))
        if bounds is None and not (l1_ratio and strengths.any()):
            return cls(strengths)
        limits = np.outer([-1, 1], np.full(len(strengths), np.inf))
        if bounds is not None:
            limits[:, : bounds.shape[1]] = bounds
        return cls((1 - l1_ratio) * strengths, l1_ratio * strengths, limits)

    @property
    def is_smooth(self) -> bool:
        return self.lasso is None

    @cached_property
    def unpenalised(self) -> Array:
        return self.ridge == 0 if self.lasso is None else (self.ridge == 0) & (self.lasso == 0)

    @cached_property
    def unconstrained(self) -> Array:
        """The parameters that have neither a penalty nor a bound."""
        if self.bounds is None:
            return self.unpenalised
        return self.unpenalised & np.isinf(self.bounds).all(axis=0)

    @cached_property
    def is_absent(self) -> bool:
        return bool(self.unconstrained.all())

    @cached_property
    def stand_in_curvature(self) -> Array:
        """For a parameter that must move, but has none since its rows are far from the boundary.

        An L1 penalty then draws it in by one row's worth of loss a step, in any units.
        """
        assert self.lasso is not None
        return np.square(np.where(self.lasso > 0, self.lasso.clip(1e-100, 1e100), 1.0))

    def with_ridge(self, extra: Array) -> "Penalty":
        """With more ridge: one value a feature."""
        ridge = self.ridge.copy()
        ridge[: len(extra)] += extra
        return replace(self, ridge=ridge)

    def take(self, indices: Array) -> "Penalty":
        if self.lasso is None or self.bounds is None:
            return Penalty(self.ridge[indices])
        if self.unconstrained[indices].all():
            return Penalty(self.ridge[indices])
        return Penalty(self.ridge[indices], self.lasso[indices], self.bounds[:, indices])

    def clip(self, params: Array) -> Array:
        return params if self.bounds is None else params.clip(self.bounds[0], self.bounds[1])

    def absolute_term(self, params: Array) -> float:
        return 0.0 if self.lasso is None else float(np.add.reduce(np.abs(params) @ self.lasso))

    def tilt(self, params: Array, step: Array) -> float:
        """The L1 term's change over a step. It is convex, so on the way it lies under that line."""
        if self.lasso is None:
            return 0.0
        signs, end = np.sign(params), params + step
        # Away from the bend it is linear, and a difference of two totals would lose a small step.
        changes = np.where(signs * end > 0, signs * step, np.abs(end) - np.abs(params))
        return float(np.add.reduce(changes @ self.lasso))

    def movable(self, params: Array, gradient: Array) -> Array:
        """Marks the parameters that neither a bound nor the L1 term's bend at 0 holds still."""
        return np.ones(params.shape, bool) if self.is_smooth else self.face(params, gradient).free

    def conjugate_gaps(self, params: Array, gradient: Array, rounding: Array | float) -> Array:
        """For each parameter, a bound on ``penalty(w) + penalty*(-r) + r * w``, perhaps infinite.

        That is the most that it could gain if the loss were linear with slope r; ``gradient`` is r
        plus the ridge's slope. Only the part of a slope that exceeds its ``rounding`` counts.
        """
        face = None if self.is_smooth else self.face(params, gradient)
        size = np.abs(gradient if face is None else face.slope)
        size -= rounding
        np.maximum(size, 0.0, out=size)
        distance = size / (2 * self.ridge)
        if face is not None:
            assert self.lasso is not None and self.bounds is not None
            # The descent ends at a bound; or at 0, unless the slope is enough to pass the bend.
            low, high = np.where(size > 2 * self.lasso, self.bounds[:, None], (face.low, face.high))
            distance = np.fmin(distance, np.where(face.slope > 0, params - low, high - params))
        return np.where(size == 0, 0.0, size * distance)

    def slope(self, params: Array, gradient: Array) -> Array:
        """The whole objective's steepest slope, given the gradient of the loss and the ridge."""
        return gradient if self.is_smooth else self.face(params, gradient).slope

    def face(self, params: Array, gradient: Array) -> Face:
        """``gradient`` is that of the loss and the ridge."""
        assert self.lasso is not None and self.bounds is not None
        # The side of 0 that each is on, or would go to. Arithmetic is far quicker than np.where.
        side = np.copysign(np.inf, params - gradient * (params == 0))
        slope = gradient + np.copysign(self.lasso, side)
        low = np.minimum(np.maximum(side, self.bounds[0]), self._floor)
        high = np.maximum(np.minimum(side, self.bounds[1]), self._ceiling)
        rises = slope < 0
        free = rises & (params < high) | ~rises & (params > low)
        return Face(slope * free, low, high, free)

    @cached_property
    def _floor(self) -> Array:
        """The lower limit for a parameter that is not negative: an L1 penalty bends at zero."""
        assert self.lasso is not None and self.bounds is not None
        return np.where(self.lasso > 0, np.maximum(self.bounds[0], 0.0), self.bounds[0])

    @cached_property
    def _ceiling(self) -> Array:
        assert self.lasso is not None and self.bounds is not None
        return np.where(self.lasso > 0, np.minimum(self.bounds[1], 0.0), self.bounds[1])
