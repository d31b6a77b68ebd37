"""The loss along a plane through a fitted model's parameters."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import logsumexp

from .._data.scoring import map_scores
from .._typing import Array, Matrix
from .._validation.features import positions
from .._validation.labels import codes_among
from .._validation.targets import Targets
from .._validation.weights import check_sample_weight
from ..boundary import DecisionBoundary
from ._rows import columns

# The default window lets each parameter move the scores by about this much, either way.
REACH = 4.0
# The grid is evaluated over this many rows at a time.
RUN_ROWS = 1024


class Section:
    """The loss as a function of two parameters of one class's score."""

    def __init__(
        self,
        boundary: DecisionBoundary,
        X: Matrix,
        targets: Targets,
        sample_weight: Any,
        parameters: Sequence[str | int],
        target_class: Any,
    ) -> None:
        classes, count = boundary.classes, boundary.n_features
        sizes = targets.times(check_sample_weight(sample_weight, X.shape[0]))
        at, rows = targets.rows.with_weights(sizes).split()
        codes, self.weights = rows.labels, rows.row_weights() / rows.row_weights().sum()
        names = boundary.feature_names
        indices = positions(
            parameters, names if "intercept" in names else (*names, "intercept"), count
        )
        if len(indices) != 2 or indices[0] == indices[1]:
            raise ValueError(f"parameters must name two different ones, not {parameters!r}.")
        varied = len(classes) - 1
        if target_class is not None and len(classes) > 2:
            varied = codes_among(classes, [target_class], 1)[0]
        model = np.column_stack((boundary.coef, boundary.intercept))
        self.centre = model[varied - len(classes), indices]
        self.names = [
            "intercept" if i == count else f"slope of {boundary.feature_names[i]}" for i in indices
        ]
        values = [np.ones(len(codes)) if i == count else columns(X, [i])[at, 0] for i in indices]
        self.values = np.array(values) / boundary.temperature

        scores = map_scores(X, boundary.coef, lambda products: products.T + boundary.intercept)[at]
        scores = (scores if len(classes) > 2 else scores * [0, 1]) / boundary.temperature
        others = logsumexp(np.delete(scores, varied, axis=1), axis=1)
        # Against all the other classes together, the varied one is a two-class problem.
        is_own = codes == varied
        self.signs, self.leads = np.where(is_own, -1.0, 1.0), scores[:, varied] - others
        self.constant = self.weights @ np.where(
            is_own, 0, others - scores[np.arange(len(codes)), codes]
        )
        # A valley runs where one parameter undoes the other, so reach along what it cannot undo.
        products = (self.values * self.weights) @ self.values.T
        own = products.diagonal() + (products.diagonal() == 0)
        self.reach = REACH / np.sqrt(own * max(1 - products[0, 1] ** 2 / own.prod(), 1e-12))

    def window(self) -> Array:
        return self.centre[:, np.newaxis] + np.outer(self.reach, [-1, 1])

    def losses(self, first: Array, second: Array) -> Array:
        totals = np.full((len(second), len(first)), self.constant)
        for start in range(0, len(self.leads), RUN_ROWS):
            rows = slice(start, start + RUN_ROWS)
            along, up = self.values[:, rows] * self.signs[rows]
            base = np.outer(first - self.centre[0], along) + self.signs[rows] * self.leads[rows]
            for total, value in zip(totals, second, strict=True):
                leads = base + (value - self.centre[1]) * up
                losses = np.maximum(leads, 0) + np.log1p(np.exp(-np.abs(leads)))
                total += losses @ self.weights[rows]
        return totals
