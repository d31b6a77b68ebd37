"""Data frames of any library that narwhals reads."""

import numbers
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NoReturn

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .._typing import Array, Matrix
from .text import listing

NUMERIC_KINDS = "biuf"
ENCODE = (
    "X must be numeric: encode text and categories with OneHotEncoder, and turn dates into "
    "numbers, for example in a ColumnTransformer."
)
# Reading a schema takes longer than scoring this many cells, so small frames skip it if they have
# only dtypes that narwhals has already found to be numbers.
SMALL_CELLS = 2**12
_number_dtypes: set[Any] = set()


def read_frame(X: Any) -> tuple[Matrix, Array | None] | None:
    """A frame's values and its column names; None if X is not a frame."""
    if hasattr(X, "columns") and hasattr(X, "dtypes") and hasattr(X, "shape"):
        columns = np.asarray(X.columns, object).tolist()
        is_small = len(X) * len(columns) <= SMALL_CELLS and len(set(columns)) == len(columns)
        if is_small and _number_dtypes.issuperset(X.dtypes):
            return np.asarray(X.to_numpy(), np.float64), _names(columns)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame. Call .collect() on it first.")
    return (_values(frame), _names(frame.columns)) if isinstance(frame, nw.DataFrame) else None


def take_rows(given: Any, rows: Array) -> Any:
    """Some rows of a frame, a series or an array, as the same type."""
    wrapped = nw.from_native(given, allow_series=True, pass_through=True)
    return given[rows] if wrapped is given else wrapped[rows].to_native()


def refuse_columns(columns: Iterable[Any], dtype: Any) -> NoReturn:
    raise ValueError(
        f"Could not convert {listing('column', columns)} of X to float (found {dtype}). {ENCODE}"
    )


def _names(columns: list[Any]) -> Array | None:
    is_text = {issubclass(kind, str) for kind in set(map(type, columns))}
    if len(is_text) > 1:
        raise TypeError(
            "Feature names are only supported if all input features have string names, but X "
            "mixes strings with other names. Convert them with X.columns = X.columns.astype(str)."
        )
    return np.array(columns, object) if True in is_text else None


def _values(frame: nw.DataFrame[Any]) -> Matrix:
    """Columns of one dtype are converted together, and not copied if they are the whole frame."""
    schema, groups = frame.schema, defaultdict(list)
    for position, dtype in enumerate(schema.values()):
        groups[dtype].append(position)
    others = [dtype for dtype in groups if not (dtype.is_numeric() or dtype == nw.Boolean)]
    bad = [i for dtype in others for i in groups[dtype] if not _holds_numbers(frame[:, i])]
    if bad:
        refuse_columns(np.array(frame.columns, object)[sorted(bad)], schema.dtypes()[min(bad)])
    if nw.Unknown in groups:  # Such as pandas' sparse columns, which must not all become dense.
        columns = (_floats(column)[np.newaxis] for column in frame.iter_columns())
        return sparse.vstack(list(map(sparse.csr_array, columns))).T.tocsr()
    if len(groups) == 1:
        return _of_one_dtype(frame)
    values = np.empty(frame.shape, order="F")
    for positions in groups.values():
        values[:, positions] = _of_one_dtype(frame[:, positions])
    return values


def _of_one_dtype(frame: nw.DataFrame[Any]) -> Array:
    values = frame.to_numpy()
    if values.dtype.kind not in NUMERIC_KINDS:
        return np.array(list(map(_floats, frame.iter_columns()))).T
    # A nullable pandas column changes its NumPy type when it has gaps, so it is never trusted.
    dtypes = getattr(frame.to_native(), "dtypes", ())
    _number_dtypes.update(dtype for dtype in dtypes if not hasattr(dtype, "na_value"))
    return values


def _floats(column: Any) -> Array:
    values = column.to_numpy()
    if values.dtype.kind in NUMERIC_KINDS:
        return values.astype(np.float64)
    return np.where(column.is_null().to_numpy(), np.nan, values).astype(np.float64)


def _holds_numbers(column: nw.Series[Any]) -> bool:
    if column.dtype not in (nw.Object, nw.Unknown):
        return False
    values = column.to_numpy()
    if values.dtype.kind != "O":
        return values.dtype.kind in NUMERIC_KINDS
    kinds = set(map(type, column.drop_nulls().to_list()))
    return all(issubclass(kind, numbers.Number | np.bool_) for kind in kinds)
