"""What a logistic solver returns."""

from typing import NamedTuple

import numpy as np

from ..._typing import Array
from ..separation import Separation


class Solution(NamedTuple):
    params: Array
    converged: bool
    n_iter: int
    #: A proved bound on the objective less its minimum.
    gap: float = np.inf
    #: False if the penalty may leave no finite optimum. ``params`` are then of no use.
    has_optimum: bool = True
    #: The proof that there is none, if one was found.
    separation: Separation | None = None
