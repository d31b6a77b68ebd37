"""X, y and the weights cut into the same runs of rows, or the reason why they cannot be.

A shuffle (in a merge, a sort or ``set_index``) leaves rows in another order each time that it runs.
So rows keep their labels only if all are read from the same run of it.
"""

from itertools import pairwise
from typing import Any, NoReturn

import dask
import dask.array as da
import numpy as np
from dask.utils import key_split

from .._validation.features import is_dask
from .chunks import row_chunks

# The names of the tasks that put out a shuffled frame.
SHUFFLES = {"diskshuffle", "simpleshuffle", "taskshuffle", "p2pshuffle", "hashjoinp2p"}


def paired_chunks(X: Any, y: Any, sample_weight: Any) -> list[tuple[Any, Any, Any]]:
    chunks = row_chunks(X)
    others = _cut_like(X, chunks, y, "y"), _cut_like(X, chunks, sample_weight, "sample_weight")
    return list(zip(chunks, *others, strict=True))


def _cut_like(X: Any, chunks: list[Any], values: Any, name: str) -> list[Any]:
    if not is_dask(values) and np.ndim(values) == 0:
        return [values] * len(chunks)
    parts = row_chunks(values) if is_dask(values) else []
    if _shuffles(chunks) != _shuffles(parts):
        _refuse(name, "they do not come from the same run of a merge, sort or shuffle")
    if not is_dask(values):
        edges = np.cumsum([0, *_lengths(X, chunks, values, name)])
        by_position = getattr(values, "iloc", values)
        return [dask.delayed(by_position[a:b], traverse=False) for a, b in pairwise(edges)]
    if isinstance(values, da.Array) and not np.isnan(values.shape[0]):
        return row_chunks(values.rechunk({0: _lengths(X, chunks, values, name)}))
    if len(parts) != len(chunks):
        _refuse(name, f"they are in {len(chunks)} and {len(parts)} chunks of unknown sizes")
    if _is_frame(X) and _is_frame(values) and _roots(X) != _roots(values):
        # What was persisted no longer shows its shuffles. Only a true index can vouch for it.
        needs_index = _is_persisted(X) and _is_persisted(values)
        if needs_index and not (X.known_divisions and X.divisions == values.divisions):
            _refuse(name, "they were persisted apart")
        pairs = zip(chunks, parts, strict=True)
        return [dask.delayed(_checked)(*pair, name, needs_index) for pair in pairs]
    return parts


def _shuffles(chunks: list[Any]) -> set[str]:
    names = {key[0] for chunk in chunks[:1] for key in chunk.dask if isinstance(key, tuple)}
    return {name for name in names if key_split(name) in SHUFFLES}


def _is_frame(collection: Any) -> bool:
    return not isinstance(collection, da.Array)


def _roots(frame: Any) -> dict[str, str]:
    """The kind of each expression that the frame starts from, by its token."""
    leaves = (part for part in frame.expr.walk() if not part.dependencies())
    return {leaf.deterministic_token: type(leaf).__name__ for leaf in leaves}


def _is_persisted(frame: Any) -> bool:
    return "FromGraph" in _roots(frame).values()


def _lengths(X: Any, chunks: list[Any], values: Any, name: str) -> tuple[int, ...]:
    """The rows in each chunk of X, which must add up to those of ``values``."""
    if _is_frame(X) and hasattr(values, "iloc"):
        first, *rest = indexes = dask.compute(*(chunk.index for chunk in chunks))
        _check_order(first.append(rest), values.index, name)
        if _is_persisted(X) and not values.index.is_unique:
            _refuse(name, "they were computed apart, and the index does not tell rows apart")
        lengths = tuple(map(len, indexes))
    elif _is_frame(X) or np.isnan(X.shape[0]):
        lengths = dask.compute(*(chunk.shape[0] for chunk in chunks))
    else:
        lengths = X.chunks[0]
    if (count := np.shape(values)[0]) != sum(lengths):
        raise ValueError(f"X has {sum(lengths):,} rows, but {name} has {count:,}.")
    return lengths


def _checked(rows: Any, values: Any, name: str, needs_index: bool) -> Any:
    _check_order(rows.index, values.index, name)
    if needs_index and not (rows.index.is_unique and rows.index.equals(values.index)):
        _refuse(name, "they were persisted apart, and the index does not tell rows apart")
    return values


def _check_order(left: Any, right: Any, name: str) -> None:
    if not left.equals(right) and left.sort_values().equals(right.sort_values()):
        _refuse(name, "their indexes hold the same rows in different orders")


def _refuse(name: str, cause: str) -> NoReturn:
    raise ValueError(
        f"The rows of X cannot be paired with those of {name}: {cause}. Take both from one Dask "
        "frame, after any persist(): d = d.persist(), then fit(d[columns], d[target])."
    )
