"""The source for data on this machine: an array, a memory map or a sparse matrix."""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._typing import Array, Matrix
from . import costs, threads
from .block import Block
from .dense import NARROW, DeferredBlock, DenseBlock
from .formats import is_faster_dense, is_faster_sparse
from .packed import PackedBlock, PackedSource
from .rows import Rows, count_classes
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
# A pass over a sparse matrix takes longer than its cost shows, once its columns outgrow the cache.
SPARSE_THREAD_COST = 500_000.0


def block_type(X: Matrix) -> type[DenseBlock] | type[SparseBlock]:
    return DenseBlock if isinstance(X, np.ndarray) else SparseBlock


class ArraySource(Source):
    """An array, a memory map or a CSR matrix, or only the rows at ``chosen``, summed on threads.

    ``rows`` describes those that are used. A brief source is read too few times to repay
    rearranging it.
    """

    def __init__(
        self,
        X: Matrix,
        rows: Rows,
        intercept: bool,
        chosen: Array | None = None,
        shift: Array | None = None,
        is_brief: bool = False,
    ) -> None:
        self.kind = block_type(X)
        self.is_sparse = self.kind is SparseBlock
        self.n_rows, self.n_features = len(rows), X.shape[1]
        self.rows, self.intercept = rows, intercept
        self.class_counts = count_classes(rows.labels, None, rows.n_classes)
        self.class_totals = rows.class_totals()
        self._X, self._chosen, self.is_given_single = X, chosen, X.dtype == np.float32
        self.shift = self._pending_shift = shift
        self._dtype: Any = np.float64
        self._views: dict[bool, list[Block]] = {}
        if self.is_sparse:
            self._convert()
        self.n_entries = self._X.nnz if self.is_sparse else self.n_rows * self.n_features
        self._converts_once = self.n_entries <= CONVERT_ONCE_VALUES and not is_brief

    @classmethod
    def of(cls, block: Block) -> "ArraySource":
        """A source over rows that are already shifted."""
        return cls(block.X, block.rows, block.intercept)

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
        single.rows = self.rows.astype(np.float32)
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

    def for_many_fits(self) -> Source:
        if not self._converts_once and self.can_gather(1.0):
            self._convert()
        return self.for_many_passes()

    def with_weights(self, weights: Array) -> "ArraySource":
        """The same rows, which are not copied, with other weights."""
        rows = self.rows.with_weights(weights)
        source = ArraySource(self._X, rows, self.intercept, self._chosen, self._pending_shift)
        source.shift = self.shift
        return source

    @cached_property
    def least_weight(self) -> float:
        return 1.0 if self.rows.weights is None else float(self.rows.weights.min())

    def _in_format(self, X: Matrix) -> "ArraySource":
        """The same source, over another copy of its shifted rows."""
        source = ArraySource(X, self.rows, self.intercept)
        source.shift = self.shift
        return source

    def _is_ready(self, dtype: Any) -> bool:
        """Whether blocks in that precision can be views of X."""
        is_whole = self._chosen is None and self._pending_shift is None
        return is_whole and self.kind.is_ready(self._X, dtype)

    def _convert(self) -> None:
        X = self._X if self._chosen is None else self._X[self._chosen]
        self._X = self.kind.prepare(X, self._pending_shift, self._dtype)
        self._chosen = self._pending_shift = None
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
        if count <= 1 and cost < (SPARSE_THREAD_COST if self.is_sparse else THREAD_COST):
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
        X = self.kind.select(self._X, run if self._chosen is None else self._chosen[run])
        return self.kind(X, self.rows.take(run), self.intercept)
