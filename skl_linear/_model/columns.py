"""Each column's range and spread, computed when first asked for."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from .._data.block import Block
from .._data.mapped import MappedSource
from .._data.source import Source
from .._data.threads import Largest
from .._typing import Array
from .moments import Centred, Moments

# A value is taken for a placeholder if it is this many times further from the rest of its column
# than they are from each other. It is irrational, so that no table of round numbers sits on the
# edge.
PLACEHOLDER = 4 * np.pi
# It is huge at this many times the range of the rest, and rare in under this share of the rows.
WILD, RARE = 1000.0, 0.04
# So many rows of each block are looked at, to clear most columns of having one.
GLANCED_ROWS = 64


class Columns:
    def __init__(self, source: Source) -> None:
        self.source = source

    @cached_property
    def centred(self) -> Centred:
        return Centred(Moments.of(self.source, diagonal=True), self.source.intercept)

    @cached_property
    def extremes(self) -> tuple[Array, Array]:
        return _extremes(self.source, lambda block: block.extremes())

    @cached_property
    def spreads(self) -> Array:
        """Ranges, less any placeholder such as 999999 that under half of the rows hold."""
        return self._widths(*self._trimmed)

    def tamed(self) -> "Columns":
        """The same columns, with any rare and huge placeholder moved to the end of the rest."""
        is_wild = self.squared_ranges > np.square(WILD * self.spreads)
        is_wild &= self.masses < RARE * self.centred.weight
        if not is_wild.any():
            return self
        source, (low, high) = self.source, np.where(is_wild, self._trimmed, [[-np.inf], [np.inf]])
        clipped = MappedSource(
            source, lambda block: block.clipped(low, high), source.n_features, source.is_sparse
        )
        return Columns(clipped.for_many_passes())

    @cached_property
    def _trimmed(self) -> tuple[Array, Array]:
        source, (low, high) = self.source, self.extremes
        if not np.isfinite(np.square(high - low).sum()):
            raise FloatingPointError("the columns are not finite")
        edge = (high - low) / (PLACEHOLDER + 1)
        inner = low + edge, high - edge

        def glance(block: Block) -> Array:
            return block.thinned(block.n_rows // GLANCED_ROWS + 1).has_between(*inner)

        # A value in the middle of the range clears a column, and so does having only two values.
        is_doubtful = ~source.sum(glance) & (high > low)
        if is_doubtful.any() and not source.is_sparse:
            is_doubtful &= source.sum(lambda block: block.has_between(low, high))
        doubtful = np.flatnonzero(is_doubtful)
        if len(doubtful):
            ends, is_most = (low[doubtful], high[doubtful]), 2 * len(doubtful) > len(low)
            if is_most:  # Reading every column is then quicker than picking some.
                doubtful, ends = np.arange(len(low)), (low, high)
            next_low, next_high = _extremes(
                source, lambda b: (b if is_most else b.columns(doubtful)).extremes(ends)
            )
            means = self.centred.moments.class_sums.sum(axis=0)[doubtful] / self.centred.weight
            low, high, is_low = low.copy(), high.copy(), 2 * means < ends[0] + ends[1]
            drops_high = is_low & (next_high > ends[0]) & (next_high < inner[0][doubtful])
            drops_low = ~is_low & (next_low < ends[1]) & (next_low > inner[1][doubtful])
            high[doubtful[drops_high]] = next_high[drops_high]
            low[doubtful[drops_low]] = next_low[drops_low]
        return low, high

    @cached_property
    def variances(self) -> Array:
        """No more than `spreads` allow. A constant column gets 1."""
        variances = np.minimum(self.centred.squares / self.centred.weight, self.spreads**2 / 4)
        return np.where(self.centred.varies, variances, 1.0)

    @cached_property
    def squared_ranges(self) -> Array:
        return np.square(self._widths(*self.extremes))

    def _widths(self, low: Array, high: Array) -> Array:
        """With no intercept, a range reaches to zero. A constant column gets 1."""
        widths = high - low if self.source.intercept else np.maximum(high, -low)
        return np.where(widths > 0, widths, 1.0)

    @cached_property
    def masses(self) -> Array:
        """The weight of the rows that inform each column, as if each spanned its whole range."""
        return self.centred.squares / self.squared_ranges

    def small(self, sizes: Array, factors: Array, quantile: float) -> float:
        """That quantile of ``sizes / factors`` among penalised columns, weighted by `masses`."""
        used = (factors > 0) & self.centred.varies
        ratios, masses = sizes[used] / factors[used], self.masses[used]
        order = np.argsort(ratios)
        return ratios[order[np.searchsorted(np.cumsum(masses[order]), quantile * masses.sum())]]


def _extremes(
    source: Source, of_block: Callable[[Block], tuple[Array, Array]]
) -> tuple[Array, Array]:
    def visit(block: Block) -> Largest:
        low, high = of_block(block)
        return Largest(np.array([-low, high]))

    below, high = source.sum(visit).value
    return -below, high
