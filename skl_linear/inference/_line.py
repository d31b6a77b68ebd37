"""One column of the user's X, varied with the others held, as the classifier sees it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._geometry.unwrap import final_step
from .._typing import Array, Matrix
from .._validation.features import as_dense, by_position, positions

# The line is read at these shares of the column's range; the rest must lie on the first two's.
SHARES = np.array([0.5, 1.0, 0.0, 0.123, 0.78])
STRAIGHT = 1e-6


class Line(NamedTuple):
    origin: float
    #: The classifier's features at the origin, and their change for one unit more.
    rows: Array


def line_through(
    estimator: Any, X: Matrix, sample_weight: Any, feature: Any, values: Mapping[Any, Any]
) -> Line:
    is_frame = hasattr(X, "columns")
    X = X if is_frame else X.tocsc() if sparse.issparse(X) else np.asarray(X)
    labels = list(X.columns) if is_frame else list(range(X.shape[1]))
    held = by_position(values, labels, len(labels))
    free = [index for index in range(len(labels)) if index not in held]
    varied = None if feature is None else positions([feature], labels, len(labels))[0]
    if (varied is None and len(free) != 1) or (varied is not None and varied not in free):
        raise ValueError("Name one feature to vary with feature=, and leave it out of values=.")
    varied = free[0] if varied is None else varied

    along = _numbers(X, labels[varied])
    along = np.nanmin(along) + SHARES * (np.nanmax(along) - np.nanmin(along) or 1.0)
    weights = None if np.ndim(sample_weight) == 0 else np.asarray(sample_weight, np.float64)
    held |= {i: _mean(_numbers(X, labels[i]), weights) for i in free if i != varied}
    columns = [along if i == varied else [held[i]] * len(along) for i in range(len(labels))]
    rows = (
        type(X)(dict(zip(labels, columns, strict=True)))
        if is_frame
        else np.array(columns, X.dtype if X.dtype == object else float).T
    )
    for step in final_step(estimator)[1]:
        rows = step.transform(rows)
    rows = np.asarray(as_dense(rows), np.float64)

    change = (rows[1] - rows[0]) / (along[1] - along[0])
    bend = np.abs(rows - rows[0] - np.outer(along - along[0], change))
    if not np.all(bend <= STRAIGHT * np.ptp(rows, axis=0) + 1e-12 * np.abs(rows[0])):
        raise ValueError(
            f"The pipeline is not linear in column {labels[varied]!r}, or a value is not finite. "
            "Transform that column first, and map the limits back."
        )
    return Line(float(along[0]), np.array([rows[0], change]))


def _mean(values: Array, weights: Array | None) -> float:
    """The pipeline may impute, so values may be missing."""
    known = ~np.isnan(values)
    return float(np.average(values[known], weights=None if weights is None else weights[known]))


def _numbers(X: Matrix, label: Any) -> Array:
    column = X[label] if hasattr(X, "columns") else X[:, [label]]
    values = as_dense(column).ravel()
    if isinstance(values[0], str) or str(column.dtype) == "category":
        raise ValueError(f"Column {label!r} is not numeric. Hold it with values=.")
    return values.astype(np.float64)
