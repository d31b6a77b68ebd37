"""The slice of a boundary that a display shows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from .._typing import Array, Matrix
from .._validation.features import by_position, positions
from ..boundary import DecisionBoundary
from ._rows import columns


def choose_slice(
    boundary: DecisionBoundary, X: Matrix, features: Any, values: Mapping[str | int, float]
) -> tuple[list[int], dict[Any, float], str]:
    """The features shown, the values of the others, and a note that says so."""
    count = boundary.n_features
    given = by_position(values, boundary.feature_names, count)
    if features is None:
        features = [index for index in range(count) if index not in given][:2]
    features = [features] if isinstance(features, str | int | np.integer) else features
    shown = positions(features, boundary.feature_names, count)
    if not 1 <= len(set(shown)) == len(shown) <= 2 or given.keys() & set(shown):
        raise ValueError(f"features must be one or two features not in values, not {features!r}.")
    if len(shown) == count:
        return shown, {}, ""
    means = np.ravel(X.mean(axis=0) if sparse.issparse(X) else X.mean(axis=0, dtype=np.float64))
    held = {index: given.get(index, means[index]) for index in range(count) if index not in shown}
    where = "their means" if not given else "set values" + " or means" * (len(given) < len(held))
    return shown, held, f"other features at {where}"


def rows_on_slice(
    X: Matrix, boundary: DecisionBoundary, values: Mapping[Any, float]
) -> Array | None:
    held = columns(X, positions(values, boundary.feature_names, boundary.n_features))
    rows = np.flatnonzero((held == list(values.values())).all(axis=1))
    return rows if values and len(rows) > 2 else None


def in_order(boundary: DecisionBoundary, shown: list[int]) -> DecisionBoundary:
    if shown == sorted(shown):
        return boundary
    names, scaling = boundary.feature_names[::-1], (boundary.temperature, boundary.threshold)
    return DecisionBoundary(
        boundary.coef[:, ::-1], boundary.intercept, boundary.classes, names, *scaling
    )
