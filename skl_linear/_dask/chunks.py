"""Dask collections as lists of delayed runs of rows, and sums over such lists."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import dask
import dask.array as da
import numpy as np

from .._data.threads import add
from .._typing import Matrix
from .._validation.features import is_dask

# Each task of the reduction adds this many partial sums.
FAN_IN = 8


def example_rows(X: Any) -> Matrix:
    """Rows with X's columns and types, made without computing any of it."""
    if not isinstance(X, da.Array):
        from dask.dataframe.utils import make_meta, meta_nonempty

        return meta_nonempty(make_meta(X)).iloc[:1]
    if X.ndim != 2 or np.isnan(X.shape[1]):
        raise ValueError(f"X must have two dimensions and a known number of columns: {X.shape}.")
    return np.zeros((1, X.shape[1]), X.dtype)


def row_chunks(collection: Any) -> list[Any]:
    if not isinstance(collection, da.Array):
        return list(collection.to_delayed())
    if collection.ndim == 2 and collection.numblocks[1] > 1:
        collection = collection.rechunk({1: -1})
    return list(collection.to_delayed().ravel())


def aligned_chunks(values: Any, X: Any, name: str) -> list[Any]:
    """``values``, one a row, cut where X is."""
    count = X.numblocks[0] if isinstance(X, da.Array) else X.npartitions
    if values is None or (not is_dask(values) and np.ndim(values) == 0):
        return [values] * count
    if not is_dask(values) or (isinstance(values, da.Array) and not np.isnan(values.shape[0])):
        lengths = _lengths(X)
        values = values if is_dask(values) else np.asarray(values)
        if len(values) != sum(lengths):
            raise ValueError(f"X has {sum(lengths):,} rows, but {name} has {len(values):,}.")
        values = da.asarray(values).rechunk({0: lengths})
    chunks = row_chunks(values)
    if len(chunks) != count:
        raise ValueError(
            f"X has {count} chunks of rows and {name} has {len(chunks)}, of unknown sizes. Take "
            "both from one collection, or call compute_chunk_sizes() on each."
        )
    return chunks


def _lengths(X: Any) -> tuple[int, ...]:
    if isinstance(X, da.Array) and not np.isnan(X.shape[0]):
        return X.chunks[0]
    return dask.compute(*(chunk.shape[0] for chunk in row_chunks(X)))


def plain(chunk: Any) -> Any:
    """A chunk as an estimator takes it: an array of the ``sparse`` package becomes SciPy's."""
    return chunk.to_scipy_sparse() if hasattr(chunk, "to_scipy_sparse") else chunk


def sum_over(function: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]) -> Any:
    """Sum ``function(*each)`` on the active scheduler, by a tree in a fixed order."""
    shared = dask.delayed(_Shared(function), traverse=False)
    parts = [dask.delayed(_call)(shared, *each) for each in arguments]
    while len(parts) > 1:
        groups = range(0, len(parts), FAN_IN)
        parts = [dask.delayed(_add_all)(*parts[start : start + FAN_IN]) for start in groups]
    return parts[0].compute()


class _Shared:
    """Puts a function, and the parameters that it holds, in the graph once."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function


def _call(shared: _Shared, *arguments: Any) -> Any:
    with np.errstate(all="ignore"):
        return shared.function(*arguments)


def _add_all(*parts: Any) -> Any:
    return reduce(add, parts)
