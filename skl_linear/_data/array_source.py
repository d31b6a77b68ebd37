"""The source for data on this machine: an array, a memory map or a sparse matrix."""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._typing import Array, Matrix
from . import costs, threads
from .block import Block, count_classes
from .dense import NARROW, DeferredBlock, DenseBlock
from .formats import is_faster_dense, is_faster_sparse
from .packed import PackedBlock, PackedSource
from .source import Source
from .sparse import SparseBlock, compress

# A dense block of this many values is still in cache when the gradient reads it a second time.
BLOCK_VALUES = 2**20
# The same for a sparse block, unless it needs more to outweigh the dense gradient that it returns.
SPARSE_BLOCK_ENTRIES = 2**19
# Work that returns a matrix a block wants few, large blocks; this bounds their converted copies.
LARGE_BLOCK_VALUES = 2**22
# That goes for results from this size.
LARGE_RESULT_VALUES = 2**14
# A dense X of up to this many values is converted once; a larger one block by block in each pass.
CONVERT_ONCE_VALUES = 2**22
# Work that costs less than this (see `costs`) is not worth waking a second thread for.
THREAD_COST = 1_000_000.0


def block_type(X: Matrix) -> type[DenseBlock] | type[SparseBlock]:
    return DenseBlock if isinstance(X, np.ndarray) else SparseBlock


class ArraySource(Source):
    """An array, a memory map or a CSR matrix, or only its given ``rows``, summed on threads.

    ``labels`` and ``weights`` have one entry for each row that is used. ``first_row`` is where
    these rows lie in a larger whole. A brief source is read too few times to repay rearranging it.
    """

    def __init__(
        self,
        X: Matrix,
        labels: Array,
        weights: Array | None,
        n_classes: int,
        intercept: bool,
        rows: Array | None = None,
        shift: Array | None = None,
        first_row: int = 0,
        is_brief: bool = False,
    ) -> None:
        self.kind = block_type(X)
        self.is_sparse = self.kind is SparseBlock
        self.n_rows, self.n_features = len(labels), X.shape[1]
        self.labels, self.weights, self.intercept = labels, weights, intercept
        self.class_counts = count_classes(labels, None, n_classes)
        totals = self.class_counts if weights is None else np.bincount(labels, weights, n_classes)
        self.class_totals = totals.astype(np.float64)
        self._X, self._rows, self._first_row = X, rows, first_row
        self.shift = self._pending_shift = shift
        self._dtype: Any = np.float64
        self._views: dict[bool, list[Block]] = {}
        if self.is_sparse:
            self._convert()
        self.n_entries = self._X.nnz if self.is_sparse else self.n_rows * self.n_features
        self._converts_once = self.n_entries <= CONVERT_ONCE_VALUES and not is_brief

    @classmethod
    def of(cls, block: Block, n_classes: int) -> "ArraySource":
        """A source over rows that are already shifted."""
        return cls(block.X, block.labels, block.weights, n_classes, block.intercept)

    def sum(self, function: Callable[[Block], Any], *, large: bool = False) -> Any:
        if large not in self._views:
            if self._converts_once:
                self._convert()
            count = self._count_blocks(large)
            if not self._is_ready(self._dtype):
                return threads.tree_sum(lambda index: function(self._block(index, count)), count)
            self._views[large] = [self._block(index, count) for index in range(count)]
        blocks = self._views[large]
        return threads.tree_sum(lambda index: function(blocks[index]), len(blocks))

    @property
    def has_whole(self) -> bool:
        return self._is_ready(self._dtype) or super().has_whole

    def whole(self) -> Block:
        if self._converts_once:
            self._convert()
        return self._block(0, 1)

    @property
    def single_cost(self) -> float:
        is_free = self._is_ready(np.float32) or not self._copies_single
        return 0.0 if is_free else super().single_cost

    @cached_property
    def single_saving(self) -> float:
        saving = costs.single_saving(self.pass_cost)
        if self._is_ready(np.float32) and not self._converts_once:
            return saving + costs.conversion(self.n_entries)
        if self._copies_single or not self._is_ready(np.float64):
            return saving
        return 0.0 if self.is_sparse else max(saving - costs.conversion(self.n_entries), 0.0)

    @property
    def _copies_single(self) -> bool:
        return self.n_entries <= 2 * CONVERT_ONCE_VALUES

    @cached_property
    def single(self) -> "ArraySource":
        single = copy.copy(self)
        single._dtype, single._views = np.float32, {}
        single.weights = None if self.weights is None else self.weights.astype(np.float32)
        single._converts_once = self._copies_single
        return single

    def for_many_passes(self) -> Source:
        """Dense or sparse, whichever is faster; and packed, if X is small and narrow."""
        if self.is_sparse:
            is_faster = is_faster_dense(self) and self.n_rows * self.width <= CONVERT_ONCE_VALUES
            return self._in_format(self._X.toarray()).for_many_passes() if is_faster else self
        if self.width <= NARROW and self._converts_once:
            count, shift = self._count_blocks(large=False), self._pending_shift
            packed = threads.run(lambda index: PackedBlock(self._given(index, count), shift), count)
            return PackedSource(self, packed)
        if not is_faster_sparse(self, lambda: self._block(self.n_rows // 2, self.n_rows)):
            return self
        return self._in_format(sparse.vstack(self.sum(lambda block: [compress(block.X)])))

    def _in_format(self, X: Matrix) -> "ArraySource":
        """The same source, over another copy of its shifted rows."""
        source = ArraySource(X, self.labels, self.weights, self.n_classes, self.intercept)
        source.shift = self.shift
        return source

    def _is_ready(self, dtype: Any) -> bool:
        """Whether blocks in that precision can be views of X."""
        is_whole = self._rows is None and self._pending_shift is None
        return is_whole and self.kind.is_ready(self._X, dtype)

    def _convert(self) -> None:
        X = self._X if self._rows is None else self._X[self._rows]
        self._X = self.kind.prepare(X, self._pending_shift, self._dtype)
        self._rows = self._pending_shift = None
        self._converts_once = False

    def _count_blocks(self, large: bool) -> int:
        """It depends on the data alone, so that rounding does not depend on the threads."""
        score_values = 4 * self.n_rows * self.n_scores  # The loss keeps a few such arrays.
        if self.is_sparse:
            count = (self.n_entries + score_values) / max(SPARSE_BLOCK_ENTRIES, 16 * self.width)
        else:
            values = max(BLOCK_VALUES, 16 * self.n_scores * self.width)
            count = (self.n_entries + score_values) / values
        cost = self.pass_cost
        if large and self.width**2 * self.n_scores > LARGE_RESULT_VALUES:
            copied = 0 if self._is_ready(self._dtype) else self.n_entries
            count = (copied + score_values) / LARGE_BLOCK_VALUES
        if large and (self.n_rows > self.width or self.is_sparse):
            cost += self.n_rows * self.gram_row_cost
        if count <= 1 and cost < THREAD_COST:
            return 1
        return min(2 * int(np.ceil(count / 2)), self.n_rows)

    def _block(self, index: int, count: int) -> Block:
        given = self._given(index, count)
        if self._is_ready(self._dtype):
            return given
        return DeferredBlock(given, self._pending_shift, self._dtype)

    def _given(self, index: int, count: int) -> Block:
        """One of ``count`` runs of rows, neither shifted nor converted."""
        run = slice(self.n_rows * index // count, self.n_rows * (index + 1) // count)
        X = self.kind.select(self._X, run if self._rows is None else self._rows[run])
        weights = None if self.weights is None else self.weights[run]
        return self.kind(X, self.labels[run], weights, self.intercept, self._first_row + run.start)
