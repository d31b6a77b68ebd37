"""What a logistic solver returns."""

from typing import NamedTuple

import numpy as np

from ..._typing import Array

# A column or class is named if it has this much of the largest one's part in the separation.
NAMED_SHARE = 0.3


class Separation(NamedTuple):
    """How the classes are separated, and the penalty ``strength * factors`` that was used."""

    complete: bool
    strength: float
    factors: Array
    #: Each parameter's part in the separation, shape ``(m, d)``.
    blame: Array

    def columns(self) -> Array:
        return _leading(self.blame.max(axis=0))

    def classes(self) -> Array:
        return _leading(self.blame.sum(axis=1))


def _leading(parts: Array) -> Array:
    order = np.argsort(-parts.round(6), kind="stable")
    return order[parts[order] >= NAMED_SHARE * parts.max()]


class Solution(NamedTuple):
    params: Array
    converged: bool
    n_iter: int
    separation: Separation | None = None
