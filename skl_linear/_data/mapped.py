"""A source whose blocks are another's, with other columns or weights."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._typing import Array
from .array_source import ArraySource
from .block import Block
from .source import Source

# A thinned copy takes at most 16 MB.
FEW_ENTRIES = 2**21


class MappedSource(Source):
    """``change`` is applied to each block as it is read, so nothing is copied whole."""

    def __init__(
        self, parent: Source, change: Callable[[Block], Block], n_features: int, is_sparse: bool
    ) -> None:
        self.parent, self.change = parent, change
        self._describe_as(parent)
        self.n_features, self.is_sparse, self.shift = n_features, is_sparse, None
        self.n_entries = parent.n_entries if is_sparse else parent.n_rows * n_features

    def can_gather(self, share: float) -> bool:
        return self.parent.can_gather(share) and super().can_gather(share)

    def sum(self, function: Callable[[Block], Any], *, large: bool = False) -> Any:
        change = self.change
        return self.parent.sum(lambda block: function(change(block)), large=large)

    def for_many_passes(self) -> Source:
        return self.in_memory().for_many_passes() if self.has_whole else self

    def in_memory(self) -> Source:
        return ArraySource.of(self.whole())


def narrowed(source: Source, columns: Array) -> Source:
    """Only the columns with these indices: a copy, if there is room for one."""
    mapped = MappedSource(source, lambda b: b.columns(columns), len(columns), source.is_sparse)
    return mapped.in_memory() if source.can_gather(len(columns) / source.n_features) else mapped


def reweighted(source: Source, weights_of: Callable[[Block], Array]) -> Source:
    """The same rows with other weights, some of which may be 0. X is not copied."""
    if isinstance(source, ArraySource):
        return source.with_weights(np.concatenate(source.sum(lambda block: [weights_of(block)])))
    return MappedSource(
        source, lambda b: b.with_weights(weights_of(b)), source.n_features, source.is_sparse
    )


def thinned(source: Source, every: int) -> Source:
    """One row in so many, kept in memory if they are few."""
    if every == 1:
        return source
    kept = vars(source).setdefault("_thinned", {})
    if every not in kept:
        some = MappedSource(source, lambda b: b.thinned(every), source.n_features, source.is_sparse)
        if not (source.can_gather(1 / every) and source.n_entries <= every * FEW_ENTRIES):
            return some
        kept.clear()
        kept[every] = ArraySource.of(source.gather(some.change))
    return kept[every]
