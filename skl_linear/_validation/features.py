"""X: its type, its column names and its values."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from .._typing import Array, Matrix
from .frames import ENCODE, NUMERIC_KINDS, read_frame, refuse_columns
from .text import listing, name_columns

# Squares of values beyond this, or columns entirely below its inverse, leave float64's range.
LARGEST_VALUE = 1e140
# Values are searched for the cause of an error in runs of about this many.
RUN_VALUES = 2**20


def check_features(X: Matrix) -> tuple[Matrix, Array | None]:
    """Return X as a numeric array or CSR matrix, copied only if it must be, and its column names.

    The values are not read: NaN shows in the first product, and `explain_values` then finds it.
    """
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in NUMERIC_KINDS:
        return X, None
    if sparse.issparse(X) and X.ndim == 2 and all(X.shape) and X.dtype.kind in NUMERIC_KINDS:
        return X.tocsr(), None
    refuse_dask(X, "X")
    names = None
    if frame := read_frame(X):
        X, names = frame
    elif np.ma.isMaskedArray(X):
        X = np.asarray(np.ma.filled(X.astype(np.float64), np.nan))
    elif not sparse.issparse(X):
        X = _from_objects(X)
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.size and X.dtype.kind in NUMERIC_KINDS:
        return X, names
    return check_array(X, accept_sparse="csr", ensure_all_finite=False, input_name="X"), names


def check_columns(X: Matrix, n_features: int, expected: Any) -> tuple[Matrix, Array | None]:
    """`check_features`, for rows that must have the columns of a model; ``expected`` names them."""
    X, names = check_features(X)
    if X.shape[1] != n_features:
        raise ValueError(f"X has {X.shape[1]} features, but the model has {n_features}.")
    check_names(names, expected)
    return X, names


def check_names(names: Array | None, expected: Any) -> None:
    if names is not None and expected is not None and names.tolist() != list(expected):
        raise ValueError(
            f"X has {listing('column', names)}, but the model has {listing('column', expected)}. "
            "They must be the same, and in the same order."
        )


def positions(features: Iterable[Any], names: Iterable[Any] | None, n_features: int) -> list[int]:
    """The index of each of these features, which are given by name or by index."""
    named = enumerate(() if names is None else names)
    indices = {name: index for index, name in named if isinstance(name, str)}

    def position(feature: Any) -> int:
        if isinstance(feature, int | np.integer) and -n_features <= feature < n_features:
            return int(feature) % n_features
        if isinstance(feature, str) and feature in indices:
            return indices[feature]
        known = f"it has {listing('feature', indices)}" if indices else "X had no column names"
        raise ValueError(f"The model has no feature {feature!r}; {known}.")

    return list(map(position, features))


def by_position(values: Mapping[Any, Any], names: Any, n_features: int) -> dict[int, Any]:
    """The same mapping, from the index of each feature."""
    return dict(
        zip(
            positions(values.keys(), names, n_features), (v for _, v in values.items()), strict=True
        )
    )


def as_dense(values: Matrix) -> Array:
    return values.toarray() if sparse.issparse(values) else np.asarray(values)


def is_dask(value: Any) -> bool:
    return type(value).__module__.startswith("dask")


def refuse_dask(value: Any, name: str) -> None:
    if is_dask(value):
        raise TypeError(
            f"{name} is a Dask collection. Only fit, the predictions and score of the two plain "
            f"classifiers take those, with a Dask X. If {name} fits in memory, call .compute()."
        )


def same_names(left: Array | None, right: Array | None) -> bool:
    return left is right if left is None or right is None else left.tolist() == right.tolist()


def _from_objects(X: Any) -> Any:
    values = np.asarray(X)
    if values.dtype.kind in "USMm":
        raise ValueError(f"X holds strings or dates (dtype {values.dtype}). {ENCODE}")
    if values.dtype.kind == "O" and values.ndim == 2:
        bad = [i for i, column in enumerate(values.T) if any(isinstance(v, str) for v in column)]
        if bad:
            refuse_columns(bad, "str")
        return values.astype(np.float64)
    return values


def column_peaks(X: Matrix) -> Array:
    """The largest absolute value in each column; NaN where there is one."""
    peaks = np.zeros(X.shape[1])
    with np.errstate(invalid="ignore"):
        if sparse.issparse(X):
            np.maximum.at(peaks, X.indices, np.abs(X.data.astype(np.float64)))
            return peaks
        step = RUN_VALUES // X.shape[1] + 1
        for start in range(0, len(X), step):
            run = np.abs(X[start : start + step], dtype=np.float64)
            np.maximum(peaks, run.max(axis=0), out=peaks)
    return peaks


def has_tiny_values(X: Matrix) -> bool:
    """Whether a few rows give cause to call `refuse_vanishing_columns`."""
    sample = X[:: len(X) // 8 + 1] if isinstance(X, np.ndarray) else X.data
    return sample.dtype.itemsize >= 8 and bool(sample[np.abs(sample) < 1 / LARGEST_VALUE].any())


def refuse_vanishing_columns(peaks: Array, names: Array | None) -> None:
    """Raise for columns so small that their squares underflow; they would pass for zeros."""
    vanishing = np.flatnonzero((peaks > 0) & (peaks < 1 / LARGEST_VALUE))
    if len(vanishing):
        where = name_columns(vanishing, names)
        raise ValueError(f"All values are below {1 / LARGEST_VALUE:g}, in {where}. Rescale them.")


def explain_values(peaks: Array, names: Array | None) -> None:
    """Raise if `column_peaks` shows values that no fit can use."""
    for bad, problem, remedy in (
        (np.isnan(peaks), "NaN", "Drop those rows, or fill them in with SimpleImputer."),
        (np.isinf(peaks), "infinity", "Drop those rows, or replace the values."),
        (peaks > LARGEST_VALUE, f"values above {LARGEST_VALUE:g}", "Rescale them."),
    ):
        if bad.any():
            where = name_columns(np.flatnonzero(bad), names)
            raise ValueError(f"Input X contains {problem}, in {where}. {remedy}") from None
