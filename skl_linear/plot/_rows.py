"""The rows that a display shows."""

from typing import Any

import numpy as np

from .._typing import Array, Matrix
from .._validation.features import as_dense, check_columns, column_peaks, explain_values
from .._validation.targets import read_targets
from ..boundary import DecisionBoundary

# Beyond this many points, only one is drawn in each cell of a grid this fine.
CROWDED = 4_000
CELLS = 160
MARGIN = 0.06


def check_rows(estimator: Any, boundary: DecisionBoundary, X: Matrix, y: Any) -> tuple[Matrix, Any]:
    """X as an array or CSR matrix, and y, if given, as targets among the boundary's classes."""
    expected = getattr(estimator, "feature_names_in_", None)
    X, names = check_columns(X, boundary.n_features, expected)
    explain_values(column_peaks(X), names)
    return X, None if y is None else read_targets(y, X.shape[0], boundary.classes)


def columns(X: Matrix, indices: list[int]) -> Array:
    return np.asarray(as_dense(X[:, indices]), np.float64)


def padded_limits(values: Array) -> tuple[float, float]:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    margin = MARGIN * ((high - low) or abs(low) or 1.0)
    return low - margin, high + margin


def thin(points: Array, window: Array) -> Array:
    """The rows worth drawing: outliers all stay, and a crowded cell shows one of its rows."""
    if len(points) <= CROWDED:
        return np.arange(len(points))
    scaled = (points - window[:, 0]) * (CELLS / (window[:, 1] - window[:, 0]))
    cells = np.clip(scaled + 1, 0, CELLS + 1).astype(np.intp) @ [CELLS + 2, 1]
    # The last row written to a cell stays. Shuffling keeps sorted classes from hiding each other.
    order = np.random.default_rng(0).permutation(len(points))
    shown = np.full((CELLS + 2) ** 2, -1)
    shown[cells[order]] = order
    return shown[shown >= 0]
