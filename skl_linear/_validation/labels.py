"""y: its shape, its classes, and each row's class as a code from 0 to K - 1."""

import numbers
import warnings
from typing import Any, NoReturn

import numpy as np
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from .._typing import Array
from .features import refuse_dask
from .text import listing

# Integer labels that span less than this are counted, which is far quicker than sorting them.
COUNTED_SPAN = 2**16


def require_y(y: Any) -> None:
    if y is None:
        raise ValueError("This classifier requires y to be passed, but the target y is None.")


def as_labels(y: Any) -> Array:
    """One label a row, of the type given."""
    require_y(y)
    refuse_dask(y, "y")
    labels = y if sparse.issparse(y) else np.asarray(y)
    if labels.ndim == 2 and labels.shape[1] == 1 and not sparse.issparse(y):
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected. Please change the shape "
            "of y to (n_samples, ), for example using ravel().",
            DataConversionWarning,
            stacklevel=6,
        )
        return labels[:, 0]
    if labels.ndim != 1 or sparse.issparse(y):
        raise ValueError(f"y should be a 1d array, got an array of shape {labels.shape} instead.")
    if labels.dtype.kind == "U" and isinstance(y, list | tuple):
        return labels if set(map(type, y)) <= {str, np.str_} else np.array(y, dtype=object)
    return labels


def encode_labels(labels: Array) -> tuple[Array, Array]:
    """Return the sorted classes and each row's position among them."""
    kind = labels.dtype.kind
    if kind == "O":
        return _encode_objects(labels)
    if kind == "c":
        raise ValueError("Complex data not supported: y must hold class labels.")
    if kind in "biuf" and len(labels):
        low, high = np.minimum.reduce(labels), np.maximum.reduce(labels)
        if kind == "f":
            _check_whole(labels, low, high)
        if max(abs(int(low)), abs(int(high))) < COUNTED_SPAN:
            offsets = labels.astype(np.intp, copy=False)
            offsets = offsets - int(low) if low else offsets
            # The two ends are present, so with no labels between them there is nothing to count.
            span = int(high) - int(low) + 1
            present = np.ones(span, bool) if span <= 2 else np.bincount(offsets) > 0
            codes = offsets if present.all() else (np.cumsum(present) - 1)[offsets]
            return (present.nonzero()[0] + int(low)).astype(labels.dtype), codes
    classes = np.unique(labels)
    if kind in "Mm" and np.isnat(classes).any():
        _refuse_missing()
    return classes, np.searchsorted(classes, labels)


def codes_among(classes: Array, y: Any, n_rows: int) -> Array:
    """Each label's position among classes that are already known."""
    labels = as_labels(y)
    check_length(labels, n_rows)
    present, codes = encode_labels(labels)
    positions = {label: code for code, label in enumerate(classes.tolist())}
    if unknown := [label for label in present.tolist() if label not in positions]:
        raise ValueError(
            f"y has {listing('class', unknown)}, but the model has {listing('class', classes)}."
        )
    if present.tolist() == classes.tolist():
        return codes
    return np.array([positions[label] for label in present.tolist()])[codes]


def check_length(labels: Array, n_rows: int) -> None:
    if len(labels) != n_rows:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: {[n_rows, len(labels)]}"
        )


def _check_whole(labels: Array, low: float, high: float) -> None:
    if np.isnan(low):
        _refuse_missing()
    if np.isinf(low) or np.isinf(high):
        raise ValueError("Input y contains infinity. Drop those rows.")
    if (labels != np.rint(labels)).any():
        raise ValueError(
            "Unknown label type: continuous. y holds fractions, but a classifier needs discrete "
            "classes. Bin y, or use a regressor; for proportions p, pass "
            "np.column_stack((1 - p, p))."
        )


def _encode_objects(labels: Array) -> tuple[Array, Array]:
    values = labels.tolist()
    try:
        distinct = set(values)
    except TypeError:
        raise ValueError(
            "Unknown label type: y holds lists. For multilabel targets use OneVsRestClassifier."
        ) from None
    if all(isinstance(value, str) for value in distinct):
        classes = sorted(distinct)
        position = {label: code for code, label in enumerate(classes)}
        codes = np.fromiter(map(position.__getitem__, values), np.intp, len(values))
        return np.array(classes, dtype=object), codes
    if all(isinstance(value, numbers.Real | np.bool_) for value in distinct):
        typed = np.array(values)
        if typed.dtype.kind != "O":
            return encode_labels(typed)
    # Only a missing value differs from itself, or fails to say whether it does.
    if any(
        value is None or (value == value) is not True
        for value in distinct
        if not isinstance(value, str | np.integer)
    ):
        _refuse_missing()
    kinds = ", ".join(sorted({type(value).__name__ for value in distinct}))
    raise ValueError(f"Unknown label type: y holds {kinds}. Use only strings, or only integers.")


def _refuse_missing() -> NoReturn:
    raise ValueError("Input y contains NaN or another missing value. Drop those rows.")
