"""A slice through the model along one or two input columns, with the others held."""

from typing import Any, NamedTuple

import numpy as np

from .._model.softmax import winners
from .._pipelines.inputs import Inputs
from .._tables import cell
from .._typing import Array
from ..boundary import DecisionBoundary
from ._style import shorten

# A curve is searched for changes of class at so many values, and then as many again between two.
POINTS = 500
MOST_NAMED = 4


class View(NamedTuple):
    """What a `BoundaryDisplay` draws."""

    boundary: Any
    points: Array
    note: str
    #: The class under each point, where that need not be the class predicted for its row.
    under: Array | None


class CurvedBoundary:
    """Stands in for a `DecisionBoundary` where a pipeline bends it. The pipeline gives scores."""

    def __init__(self, inputs: Inputs, base: list[Any], shown: list[int]) -> None:
        self._inputs, self._base, self._shown = inputs, base, shown
        self.classes, self.threshold = inputs.classes, inputs.threshold
        self.temperature = getattr(inputs.model.classifier, "temperature_", 1.0)
        self.n_features, self.feature_names = len(shown), tuple(inputs.names[j] for j in shown)
        #: The ranges of the data, beyond which a step such as a logarithm may not be defined.
        self.ranges = [(np.nanmin(inputs.column(j)), np.nanmax(inputs.column(j))) for j in shown]
        self.points = self.changes(self.ranges[0]) if len(shown) == 1 else np.zeros(0)

    def scores(self, points: Array) -> Array:
        """Less the threshold, shape ``(m, points)``."""
        return self._inputs.scores(self._base, dict(zip(self._shown, points.T, strict=True)))

    def changes(self, limits: Any) -> Array:
        """With one feature: where the predicted class changes."""
        grid = np.linspace(min(limits), max(limits), POINTS)[np.newaxis]
        for _ in range(2):
            classes = winners(self.scores(grid.reshape(-1, 1))).reshape(grid.shape)
            lines, at = np.nonzero(np.diff(classes))
            grid = np.linspace(grid[lines, at], grid[lines, at + 1], POINTS, axis=1)
            if not len(grid):
                break
        return grid.mean(axis=1)


def slice_view(estimator: Any, inputs: Inputs, shown: list[int], given: dict[int, Any]) -> View:
    if not 1 <= len(set(shown)) == len(shown) <= 2 or given.keys() & set(shown):
        names = [inputs.names[j] for j in shown]
        raise ValueError(f"features must be one or two features not in values, not {names}.")
    if text := [inputs.names[j] for j in shown if inputs.is_categorical[j]]:
        raise ValueError(f"Column {text[0]!r} is not numeric. Hold it with values=.")
    others = [j for j in range(inputs.n_columns) if j not in shown]
    base = [given.get(j, value) for j, value in enumerate(inputs.typical if others else shown)]
    boundary: Any
    if inputs.trace.curved:
        boundary = CurvedBoundary(inputs, base, shown)
    else:
        boundary = _in_order(
            DecisionBoundary.from_estimator(estimator, {j: base[j] for j in others}), shown
        )
    points = np.column_stack([inputs.column(j) for j in shown])
    under = None
    if others:
        known, under = ~np.isnan(points).any(axis=1), np.zeros(len(points), np.intp)
        under[known] = winners(scores_at(boundary, points[known]))
    return View(boundary, points, _note(inputs, base, others, given), under)


def scores_at(boundary: Any, points: Array) -> Array:
    """Less the threshold, shape ``(m, points)``."""
    if isinstance(boundary, CurvedBoundary):
        return boundary.scores(points)
    return boundary.coef @ points.T + (boundary.intercept - boundary.threshold)[:, np.newaxis]


def rows_on_slice(inputs: Inputs, given: dict[int, Any]) -> Array:
    """The rows that have exactly the given values, if there are several; otherwise all."""
    is_on = np.ones(inputs.n_rows, bool)
    for column, value in given.items():
        is_on &= inputs.column(column) == value
    return is_on | (is_on.sum() <= 2)


def _note(inputs: Inputs, base: list[Any], others: list[int], given: dict[int, Any]) -> str:
    named = sorted(others, key=lambda j: (j not in given, not inputs.is_categorical[j]))[
        :MOST_NAMED
    ]
    parts = [f"{shorten(inputs.names[j])} = {shorten(cell(base[j], digits=4))}" for j in named]
    if rest := [j for j in others if j not in named]:
        kinds = {
            "set value" if j in given else "commonest level" if inputs.is_categorical[j] else "mean"
            for j in rest
        }
        parts.append(f"{len(rest):,} more at their {' or '.join(sorted(kinds))}")
    return f"held: {', '.join(parts)}" if parts else ""


def _in_order(boundary: DecisionBoundary, shown: list[int]) -> DecisionBoundary:
    if shown == sorted(shown):
        return boundary
    names, scaling = boundary.feature_names[::-1], (boundary.temperature, boundary.threshold)
    return DecisionBoundary(
        boundary.coef[:, ::-1], boundary.intercept, boundary.classes, names, *scaling
    )
