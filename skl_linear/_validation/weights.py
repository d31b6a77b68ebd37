"""Sample weights and class weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._data.rows import Rows
from .._typing import Array
from .features import refuse_dask
from .text import listing


def check_sample_weight(sample_weight: Any, n_rows: int) -> Array | None:
    if sample_weight is None:
        return None
    refuse_dask(sample_weight, "sample_weight")
    try:
        weights = np.asarray(sample_weight, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold numbers, none missing: {error}") from None
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight.shape == {weights.shape}, expected {(n_rows,)}.")
    if not (weights.min() >= 0 and weights.max() < np.inf):
        row = np.flatnonzero(~np.isfinite(weights) | (weights < 0))[0]
        raise ValueError(
            f"sample_weight is {weights[row]} in row {row}. Weights must not be negative, NaN or "
            "infinite; a weight of 0 leaves a row out."
        )
    return weights


def with_weight(
    rows: Rows, given: Array | None, by_class: Array, present: Array
) -> tuple[Array | None, Rows]:
    """The positions of the rows of positive weight (None for all), and those rows.

    Their labels are positions in ``present``.
    """
    labels, shares = rows.labels, rows.shares
    is_plain = shares is None or np.all(by_class == 1)
    weights = by_class[labels] if is_plain else by_class @ shares
    weights *= 1.0 if given is None else given
    chosen = None if weights.all() else np.flatnonzero(weights)
    kept: Any = slice(None) if chosen is None else chosen
    if shares is None:
        labels = labels if chosen is None else np.searchsorted(present, labels[kept])
        return chosen, Rows(labels, weights[kept], len(present))
    if len(present) == len(shares) and is_plain:
        return chosen, rows.take(kept).with_weights(weights[kept])
    held = (shares * by_class[:, np.newaxis])[present][:, kept]
    return chosen, Rows.holding(np.ascontiguousarray(held), held.sum(axis=0)).with_weights(
        weights[kept]
    )


def class_weights(class_weight: Any, classes: Array, totals: Array) -> Array:
    """One weight a class, as scikit-learn defines them; ``totals`` are the weighted counts."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        share = totals.sum() / max(np.count_nonzero(totals), 1)
        return np.divide(share, totals, out=np.zeros(len(totals)), where=totals > 0)
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be a dict, 'balanced' or None, not {class_weight!r}.")
    labels = classes.tolist()
    # A fold may lack a class that has a weight, so an unknown key is only wrong beside a gap.
    unknown = [key for key in class_weight if key not in set(labels)]
    if unknown and len(class_weight) - len(unknown) < len(labels):
        raise ValueError(
            f"class_weight names {listing('class', unknown)}, but y has {listing('class', labels)}."
        )
    weights = np.array([class_weight.get(label, 1.0) for label in labels], np.float64)
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise ValueError(f"class_weight must not be negative, NaN or infinite: {class_weight!r}.")
    return weights
