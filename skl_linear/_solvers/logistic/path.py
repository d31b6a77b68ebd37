"""Fits along a path of penalties, each starting from those before."""

import numpy as np

from ..._data.source import Source
from ..._model.penalty import Penalty
from ..._typing import Array
from ..descent import Descent
from ..passes import Steps
from ..policy import is_small
from ..preconditioners.base import Preconditioner
from ..starts import Starts
from .solution import Solution
from .solve import logistic_steps


class Path:
    """``start`` and ``previous``, a preconditioner, may come from a fit to similar rows."""

    def __init__(
        self,
        source: Source,
        limits: tuple[float, int],
        start: Array | None = None,
        previous: Preconditioner | None = None,
    ) -> None:
        self.source, self.limits, self.start = source, limits, start
        self.descent = Descent(source, limits[1], previous, is_path=not is_small(source))
        self.found = Starts()

    def steps(self, penalty: Penalty, exponent: float) -> Steps[Solution]:
        """``exponent`` is that of the penalty's strength, in decades."""
        start = self.found.near(exponent) if len(self.found) > 1 else self.start
        fit = yield from logistic_steps(self.source, penalty, start, *self.limits, self.descent)
        self.start = fit.params
        if np.isfinite(exponent):
            self.found = Starts([*self.found.items(), (exponent, fit.params)][-3:])
        return fit
