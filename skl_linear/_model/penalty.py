"""The penalty on the parameters."""

from dataclasses import dataclass

import numpy as np

from .._typing import Array


@dataclass(frozen=True)
class Penalty:
    """``sum(ridge * params**2) / 2``; ``ridge`` has shape ``(p,)`` and is 0 for the intercept."""

    ridge: Array

    @classmethod
    def of(cls, strengths: Array, intercept: bool) -> "Penalty":
        """From one strength a feature."""
        return cls(np.concatenate((strengths, np.zeros(int(intercept)))))
