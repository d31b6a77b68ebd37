"""The training rows of a fold, as other weights on the rows of the whole. X is not copied."""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from .._typing import Array
from . import costs
from .block import Block
from .dense import NARROW
from .rows import Rows, count_classes
from .source import Source
from .threads import Largest

# With fewer values than this, a fold's own copy of its rows stays in cache.
SHARED_FROM = 2**22


class FoldSource(Source):
    """It takes each row of ``whole``, which must be on this machine, ``counts`` times.

    Held-out rows stay, with no weight. So it suits only a penalised fit: margins ignore weights.
    """

    def __init__(self, whole: Source, counts: Array) -> None:
        self._describe_as(whole)
        self.whole_source, self._counts = whole, counts
        self._rows: dict[tuple[int, int], Rows] = {}
        self.class_totals, self.class_counts, least = self.sum(_survey)
        self.least_weight = -float(least.value)

    def sum(self, function: Callable[[Block], Any], *, large: bool = False) -> Any:
        return self.whole_source.sum(lambda block: function(self.view(block)), large=large)

    def view(self, block: Block) -> Block:
        """One of the whole's blocks, with this fold's weights."""
        run = block.rows.first, block.rows.first + block.n_rows
        if run not in self._rows:
            counts = self._counts[slice(*run)].astype(block.dtype)
            self._rows[run] = block.rows.with_weights(block.rows.weighted(counts))
        return block.with_rows(self._rows[run])

    @cached_property
    def single(self) -> "FoldSource":
        single = copy.copy(self)
        single.whole_source, single._rows = self.whole_source.single, {}
        return single

    @property
    def single_cost(self) -> float:
        return self.whole_source.single_cost

    @cached_property
    def single_saving(self) -> float:
        return self.whole_source.single_saving


def _survey(block: Block) -> tuple[Array, Array, Largest]:
    rows, weights = block.rows, block.rows.row_weights()
    counts = count_classes(rows.labels[weights > 0], None, rows.n_classes)
    return rows.class_totals(), counts, Largest(-weights.min(where=weights > 0, initial=np.inf))


def pays_to_share(whole: Source, n_folds: int, share: float) -> bool:
    """Whether so many folds, each with that share of the rows, are quicker in shared passes.

    X must be dense and outgrow the cache, and their Hessians, which are then all held at once, must
    not outgrow X. Three classes already give a product several right-hand sides, so they gain only
    where a fold is too large to copy.
    """
    hessians = n_folds * (whole.n_scores * whole.width) ** 2
    if whole.is_sparse or whole.n_entries < max(SHARED_FROM, hessians):
        return False
    if whole.can_gather(share) and (whole.n_scores > 1 or whole.width <= NARROW):
        return False
    products = costs.products(whole.n_entries, n_folds * whole.n_scores, is_sparse=False)
    each = products / n_folds + costs.softmax(whole.n_rows, whole.n_scores)
    return each < share * whole.pass_cost
