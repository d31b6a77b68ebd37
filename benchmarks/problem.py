"""A logistic problem, and how far a fitted model is from its optimum."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import log_softmax

from skl_linear import CEELogisticClassifier

from .workloads import Data, load

# What our fit promises; a peer must only reach the first.
GAP = 1e-6
PROBABILITY_ERROR = 1e-3


@dataclass
class Problem:
    workload: str
    C: float = 1.0
    l1_ratio: float = 0.0
    given: Data | None = None

    @property
    def key(self) -> str:
        return f"{self.workload} C={self.C:g} l1_ratio={self.l1_ratio:g}"

    @property
    def data(self) -> Data:
        return self.given or load(self.workload)

    def sample(self) -> "Problem":
        """The same kind of problem, on so little data that it takes no time."""
        X, y, _ = self.data
        X = X[:100, :2] if sparse.issparse(X) else np.array(np.asarray(X)[:100, :2], order="K")
        return replace(self, given=Data(X, np.arange(100) % min(y.max() + 1, 3)))

    def ours(self, **options: Any) -> CEELogisticClassifier:
        return CEELogisticClassifier(self.C, l1_ratio=self.l1_ratio, **options).fit(*self.data)

    @cached_property
    def optimum(self) -> CEELogisticClassifier:
        """Our fit at a far tighter tolerance."""
        return self.ours(tol=1e-9)

    @cached_property
    def minimum(self) -> float:
        """The certificate proves that no model has a lower objective."""
        return self.objective(self.optimum) - self.optimum.dual_gap_

    def log_probabilities(self, model: Any) -> np.ndarray:
        X = self.data.X if sparse.issparse(self.data.X) else np.asarray(self.data.X)
        scores = X @ np.atleast_2d(model.coef_).astype(float).T + model.intercept_
        if scores.shape[1] == 1:
            scores = np.hstack((np.zeros_like(scores), scores))
        return log_softmax(scores, axis=1)

    def objective(self, model: Any) -> float:
        _, y, weights = self.data
        losses = -self.log_probabilities(model)[np.arange(len(y)), y]
        coef = np.asarray(model.coef_, float)
        penalty = (1 - self.l1_ratio) * np.sum(coef**2) / 2 + self.l1_ratio * np.abs(coef).sum()
        return float(np.sum(losses if weights is None else losses * weights) + penalty / self.C)

    def gap(self, model: Any) -> float:
        return self.objective(model) / self.minimum - 1

    def probability_error(self, model: Any) -> float:
        ours, exact = (np.exp(self.log_probabilities(m)) for m in (model, self.optimum))
        return float(np.abs(ours - exact).max())
