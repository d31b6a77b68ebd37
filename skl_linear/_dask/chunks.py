"""Dask collections as lists of delayed runs of rows, and sums over such lists."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import dask
import dask.array as da
import numpy as np

from .._data.threads import add
from .._typing import Matrix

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
    """Not optimised: that would give X and y a shuffle each, and fuse their files differently."""
    if not isinstance(collection, da.Array):
        return list(collection.to_delayed(optimize_graph=False))
    if collection.ndim == 2 and collection.numblocks[1] > 1:
        collection = collection.rechunk({1: -1})
    return list(collection.to_delayed(optimize_graph=False).ravel())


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
