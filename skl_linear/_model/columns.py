"""Each column's spread and range, computed when first asked for."""

from functools import cached_property

import numpy as np

from .._data.block import Block
from .._data.source import Source
from .._data.threads import Largest
from .._typing import Array
from .moments import Centred, Moments


class Columns:
    def __init__(self, source: Source) -> None:
        self.source = source

    @cached_property
    def centred(self) -> Centred:
        return Centred(Moments.of(self.source, diagonal=True), self.source.intercept)

    @cached_property
    def extremes(self) -> tuple[Array, Array]:
        def visit(block: Block) -> Largest:
            low, high = block.extremes()
            return Largest(np.array([-low, high]))

        below, high = self.source.sum(visit).value
        return -below, high

    @cached_property
    def squared_ranges(self) -> Array:
        """With no intercept, a range reaches to zero. A constant column gets 1."""
        low, high = self.extremes
        ranges = high - low if self.source.intercept else np.maximum(high, -low)
        return np.where(ranges > 0, np.square(ranges), 1.0)

    @cached_property
    def masses(self) -> Array:
        """The weight of the rows that inform each column, as if each spanned its whole range."""
        return self.centred.squares / self.squared_ranges
