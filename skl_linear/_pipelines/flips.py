"""The nearest change to one column that changes a row's predicted class."""

from typing import Any

import numpy as np
from scipy import sparse

from .._model.softmax import by_class, winners
from .._typing import Array
from .inputs import Inputs

# Each way along a column is cut into so many steps; then the step that flips is, so many times.
STEPS, ROUNDS = 32, 4


def nearest_flips(inputs: Inputs, row: list[Any], predicted: int) -> dict[int, Any]:
    numeric = np.flatnonzero(~inputs.is_categorical)
    flips = _by_levels(inputs, row, predicted) | (
        _by_numbers(inputs, row, predicted, numeric) if len(numeric) else {}
    )
    return dict(sorted(flips.items()))


def _by_levels(inputs: Inputs, row: list[Any], predicted: int) -> dict[int, Any]:
    """Of the levels that flip it, the one that does so by least."""
    columns, flips = np.flatnonzero(inputs.is_categorical), {}
    if len(columns):
        levels = [inputs.known_levels(column) for column in columns.tolist()]
        scores = inputs.one_at_a_time(row, columns, levels)
        excess = by_class(scores).max(axis=0) - by_class(scores)[predicted]
        excess[winners(scores) == predicted] = np.inf
        parts = np.split(excess, np.cumsum(list(map(len, levels)))[:-1])
        for column, own, part in zip(columns.tolist(), levels, parts, strict=True):
            if np.isfinite(part).any():
                flips[column] = own.tolist()[part.argmin()]
    return flips


def _by_numbers(inputs: Inputs, row: list[Any], predicted: int, columns: Array) -> dict[int, Any]:
    """Search both ways from the row's value. A column of whole numbers keeps to them."""
    if sparse.issparse(inputs.X):
        low, high = (
            np.ravel(ends(axis=0).toarray())[columns] for ends in (inputs.X.min, inputs.X.max)
        )
        is_whole = np.full(len(columns), not np.any(np.mod(inputs.X.data, 1)))
    else:
        low, high, is_whole = np.array([_extent(inputs.column(column)) for column in columns]).T
    own = np.array([row[j] if row[j] == row[j] else inputs.typical[j] for j in columns])
    columns, is_whole, own = np.tile(columns, 2), np.tile(is_whole, 2) > 0, np.tile(own, 2)
    near, far = own.clip(np.tile(low, 2), np.tile(high, 2)), np.append(low, high)
    for _ in range(ROUNDS):
        values = np.linspace(near, far, STEPS + 1, axis=1)
        values[is_whole] = np.rint(values[is_whole])
        scores = inputs.one_at_a_time(row, columns, values)
        flips = ((winners(scores) != predicted) & np.isfinite(scores[0])).reshape(values.shape)
        kept, first = np.flatnonzero(flips.any(axis=1)), flips.argmax(axis=1)
        near, far = values[kept, np.maximum(first[kept] - 1, 0)], values[kept, first[kept]]
        columns, is_whole, own = columns[kept], is_whole[kept], own[kept]
        if not len(kept):
            return {}
    furthest_first = np.argsort(-np.abs(far - own))
    return {
        int(columns[at]): int(far[at]) if is_whole[at] else float(far[at]) for at in furthest_first
    }


def _extent(values: Array) -> tuple[float, float, bool]:
    known = values[~np.isnan(values)]
    if not len(known):
        return np.nan, np.nan, False
    return known.min(), known.max(), bool(np.all(known == np.rint(known)))
