"""The L-BFGS memory: recent steps and gradient changes, which correct the preconditioner."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import daxpy, dgemv, dtrsv

from .._typing import Array

# The more pairs the fewer iterations, so they may cost this share of a pass, within these bounds.
PASS_SHARE = 0.15
LEAST_PAIRS, MOST_PAIRS = 6, 80
COST_PER_VALUE = 0.8
# A model that outgrows the cache may have only two, which do nearly as well as six. The pairs of a
# huge one are kept to 256 MB.
CACHED_PARAMETERS, MAX_VALUES = 2**15, 2**24
# From so many pairs on, a new one is made conjugate to the last, provided that they disagree about
# the curvature between them by under this share, and that this share of its own curvature is left.
CONJUGATE_FROM, ASYMMETRY, LEAST_LEFT = 3, 0.15, 1e-2


class Memory:
    def __init__(self, n_parameters: int, pass_cost: float) -> None:
        capacity = int(PASS_SHARE * pass_cost / (COST_PER_VALUE * n_parameters))
        least = LEAST_PAIRS if n_parameters <= CACHED_PARAMETERS else 2
        capacity = max(min(capacity, MOST_PAIRS, MAX_VALUES // n_parameters), least)
        self.steps = np.empty((capacity, n_parameters))
        self.changes = np.empty((capacity, n_parameters))
        self.products = np.zeros((capacity, capacity))
        self.order: list[int] = []  # The rows in use, oldest first.

    def clear(self) -> None:
        self.order = []

    def add(self, step: Array, change: Array) -> None:
        """It may overwrite both."""
        step, change = step.ravel(), change.ravel()
        curvature = float(step @ change)
        if not curvature > 0:
            return
        if len(self.order) >= min(CONJUGATE_FROM, len(self.steps)):
            step, change = self._conjugated(step, change, curvature)
        row = self.order.pop(0) if len(self.order) == len(self.steps) else len(self.order)
        self.order.append(row)
        self.steps[row], self.changes[row] = step, change
        self.products[: len(self.order), row] = self.steps[: len(self.order)] @ self.changes[row]

    def _conjugated(self, step: Array, change: Array, curvature: float) -> tuple[Array, Array]:
        """Take out the part along the previous pair, where the objective is nearly quadratic.

        That is the pair which an exact line search would have led to. The descent then converges
        as conjugate gradients do, at no cost in passes.
        """
        row = self.order[-1]
        last_step, last_change, last = self.steps[row], self.changes[row], self.products[row, row]
        along, across = step @ last_change, change @ last_step
        is_symmetric = (along - across) ** 2 < ASYMMETRY**2 * last * curvature
        if not (is_symmetric and along * across < (1 - LEAST_LEFT) * last * curvature):
            return step, change
        return daxpy(last_step, step, a=-along / last), daxpy(last_change, change, a=-across / last)

    def stays_within(self, free: Array) -> bool:
        """Whether no remembered step moved any but these parameters."""
        return not self.steps[: len(self.order)].compress(~free.ravel(), axis=1).any()

    def newest(self) -> tuple[Array, float]:
        """The latest change of gradient, and its product with the step that caused it."""
        row = self.order[-1]
        return self.changes[row], self.products[row, row]

    def descend(
        self, gradient: Array, precondition: Callable[[Array], Array], scale: float
    ) -> Array:
        """The step, where the Hessian is ``scale`` times the one that ``precondition`` inverts.

        This is the two-loop recursion, written as four products and two triangular solves.
        """
        if not self.order:
            return precondition(gradient) / -scale
        order, flat = np.array(self.order), gradient.ravel()
        steps, changes = self.steps[: len(order)], self.changes[: len(order)]
        upper = self.products[order[:, None], order]
        first, second = np.empty((2, len(order)))
        first[order] = alpha = dtrsv(upper, (steps @ flat)[order])
        rest = dgemv(-1.0, changes.T, first, 1.0, flat)
        solved = precondition(rest.reshape(gradient.shape)).ravel()
        remainder = upper.diagonal() * alpha - (changes @ solved)[order] / scale
        second[order] = dtrsv(upper, remainder, trans=1)
        step = dgemv(-1.0, steps.T, second, -1 / scale, solved, overwrite_y=1)
        return step.reshape(gradient.shape)
