"""What the descent needs of a preconditioner, and of a recipe for building one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..._linalg.cholesky import DampedCholesky
from ..._model.objective import Collector
from ..._model.penalty import Penalty
from ..._typing import Array

# Stands in for the infinite uncertainty of a column that a preconditioner has not seen.
UNSEEN = 1e25
# float32 has room for a diagonal within this factor of 1.
SINGLE_RANGE = 1e20
# No preconditioner holds more values than this (512 MB); a weaker one is used instead.
MAX_VALUES = 2**26


class Preconditioner(ABC):
    """An approximate inverse Hessian."""

    #: The Hessian's diagonal, penalty included, shape ``(m, p)``.
    diagonal: Array
    #: Its Cholesky factors over the columns, if it has any.
    factors: Sequence[DampedCholesky] = ()
    #: Whether a step with it is Newton's step.
    is_exact = False
    #: Whether it stands for the whole Hessian, so that a refresh outdates any correction to it.
    is_whole = False
    #: Whether it is right only up to a factor, and gains only from a large change of curvature.
    is_crude = False
    #: Whether it was built in float32, or from a pass in float32.
    is_single = False

    @abstractmethod
    def solve(self, gradient: Array) -> Array:
        """Apply it to an array of shape ``(m, p)``."""

    def inverse_square(self, gradient: Array) -> float:
        return float(np.vdot(gradient, self.solve(gradient)))

    def colour(self, noise: Array) -> Array:
        """Give white noise, shape ``(k, m, p)``, about the inverse Hessian as its covariance."""
        return noise / np.sqrt(self.diagonal)

    @cached_property
    def is_in_single_range(self) -> bool:
        seen = self.diagonal[self.diagonal > 0]
        return bool(len(seen) and seen.max() < SINGLE_RANGE and seen.min() > 1 / SINGLE_RANGE)

    @property
    def suits_single(self) -> bool:
        """Whether float32 can resolve curvature like this."""
        return self.is_in_single_range and self._is_firm

    @cached_property
    def _is_firm(self) -> bool:
        return all(factor.suits_single() for factor in self.factors)

    def probes(self, count: int) -> Array:
        """Random parameters whose squared scores estimate each row's leverage."""
        noise = np.random.default_rng(0).standard_normal((count, *self.diagonal.shape))
        return np.where(self.diagonal > 0, self.colour(noise), UNSEEN * noise)


class Restrictable(Preconditioner):
    """One that also serves when an L1 penalty or a bound holds some parameters still."""

    @abstractmethod
    def times(self, vectors: Array) -> Array:
        """The Hessian times each of ``vectors``, shape ``(k, m, p)``."""

    @abstractmethod
    def solve_within(self, vectors: Array, free: Array) -> Array:
        """Solve for each of ``vectors`` in the ``free`` parameters, with 0 for the others."""


class Recipe(ABC):
    """One way to build a preconditioner for a source."""

    #: Whether its result fits in memory.
    fits = True
    #: Whether, from all the rows, it gives the whole Hessian.
    is_whole = False
    #: The cost of one `Preconditioner.solve`.
    solve_cost: float
    #: The cost of factoring it, which a `Restrictable` pays, in part, at each solve.
    factoring = 0.0

    @abstractmethod
    def cost(self, loss: float | None) -> float:
        """The cost of a build at that total loss; None for one by `level_collector`."""

    @abstractmethod
    def collector(self, previous: Preconditioner | None) -> Collector:
        """A function of a block and its errors, whose sum `build` takes."""

    def level_collector(self) -> Collector:
        """A `collector` for parameters with no slopes, where every row has the same curvature."""
        return self.collector(None)

    @abstractmethod
    def build(self, collected: Any, penalty: Penalty) -> Preconditioner: ...


def level_curvatures(errors: Array) -> Array:
    """With no slopes, the unweighted curvature in each score, which is the same for every row."""
    size = np.abs(errors[:, 0])
    return size * (1 - size)
