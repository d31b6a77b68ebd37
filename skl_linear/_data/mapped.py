"""A source whose blocks are another's, with other columns."""

from collections.abc import Callable
from typing import Any

from .block import Block
from .source import Source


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
        return self.parent.can_gather(share)

    def sum(self, function: Callable[[Block], Any], *, large: bool = False) -> Any:
        change = self.change
        return self.parent.sum(lambda block: function(change(block)), large=large)
