"""The source for data on this machine: an array, a memory map or a sparse matrix."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from .._typing import Array, Matrix
from . import costs, threads
from .block import Block, count_classes
from .dense import DenseBlock
from .packed import PackedBlock
from .shift import choose_shift
from .source import Source
from .sparse import SparseBlock, compress

# A dense block of this many values is still in cache when the gradient reads it a second time.
BLOCK_VALUES = 2**19
# Work that returns a matrix a block wants few, large blocks; this bounds their converted copies.
LARGE_BLOCK_VALUES = 2**22
# Sparse blocks are larger, since each returns a dense gradient.
SPARSE_BLOCK_ENTRIES = 2**19
# A dense X of up to this many values is converted once; a larger one block by block in each pass.
CONVERT_ONCE_VALUES = 2**22
# Work that costs less than this (see `costs`) is not worth waking a second thread for.
THREAD_COST = 500_000.0
# Beyond this width, rows are long enough for products to run well along them.
PACK_TO_WIDTH = 100
# Narrower data take too few passes to repay a conversion to CSR, which is also kept to 200 MB.
COMPRESS_FROM_WIDTH = 400
MAX_COMPRESSED_ENTRIES = 2**24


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
        shift: Callable[[Matrix, Array | None], Array | None] | None = choose_shift,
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
        self.shift = shift(X, rows) if intercept and shift else None
        self._X, self._rows, self._pending_shift = X, rows, self.shift
        self._first_row, self._is_packed = first_row, False
        if self.is_sparse or (
            self.n_rows * self.n_features <= CONVERT_ONCE_VALUES and not is_brief
        ):
            X = self.kind.prepare(X if rows is None else X[rows], self.shift)
            self._X, self._rows, self._pending_shift = X, None, None
        self.n_entries = self._X.nnz if self.is_sparse else self.n_rows * self.n_features
        self._views: dict[bool, list[Block]] = {}
        self._has_views = self.is_sparse or (
            self._rows is None and self._pending_shift is None and DenseBlock.is_ready(self._X)
        )

    @classmethod
    def of(cls, block: Block, n_classes: int) -> "ArraySource":
        """A source over rows that are already shifted."""
        return cls(block.X, block.labels, block.weights, n_classes, block.intercept, shift=None)

    def for_many_passes(self) -> "ArraySource":
        """Packed if X is small and narrow; as CSR if it is so nearly all zero that it pays."""
        if self.is_sparse or self._is_packed:
            return self
        if self.width <= PACK_TO_WIDTH and self.n_entries <= CONVERT_ONCE_VALUES:
            packed = copy.copy(self)
            packed._is_packed, packed._has_views = True, True
            packed._views = dict.fromkeys(
                (False, True), self.sum(lambda block: [PackedBlock(block)])
            )
            return packed
        if self.width < COMPRESS_FROM_WIDTH:
            return self
        density = np.count_nonzero(self._block(self.n_rows // 2, self.n_rows).X) / self.n_features
        if not self._pays_to_compress(density / 4):
            return self
        entries = self.sum(lambda block: np.count_nonzero(block.X[::16]))
        if not self._pays_to_compress(16 * entries / self.n_entries):
            return self
        X = sparse.vstack(self.sum(lambda block: [compress(block.X)]))
        source = ArraySource(
            X, self.labels, self.weights, self.n_classes, self.intercept, None, None
        )
        source.shift = self.shift
        return source

    @property
    def has_whole(self) -> bool:
        return self._has_views or super().has_whole

    def whole(self) -> Block:
        return self._block(0, 1)

    def _pays_to_compress(self, density: float) -> bool:
        if density * self.n_entries > MAX_COMPRESSED_ENTRIES:
            return False
        as_sparse = costs.products(density, self.n_scores, is_sparse=True)
        return 1.5 * as_sparse < costs.products(1.0, self.n_scores, is_sparse=False)

    def sum(self, function: Callable[[Block], Any], *, large: bool = False) -> Any:
        if not self._has_views:
            count = self._count_blocks(large)
            return threads.tree_sum(lambda index: function(self._block(index, count)), count)
        if large not in self._views:
            count = self._count_blocks(large)
            self._views[large] = [self._block(index, count) for index in range(count)]
        blocks = self._views[large]
        if len(blocks) == 1:
            return function(blocks[0])
        return threads.tree_sum(lambda index: function(blocks[index]), len(blocks))

    def _count_blocks(self, large: bool) -> int:
        """It depends on the data alone, so that rounding does not depend on the threads."""
        score_values = 4 * self.n_rows * self.n_scores  # The loss keeps a few such arrays.
        if self.is_sparse:
            count = (self.n_entries + score_values) / max(SPARSE_BLOCK_ENTRIES, 16 * self.width)
        else:
            values = max(BLOCK_VALUES, 16 * self.n_scores * self.width)
            count = (self.n_entries + score_values) / values
        cost = self.pass_cost
        if large and self.width**2 * self.n_scores > BLOCK_VALUES / 32:
            count = (self.n_entries * (not self._has_views) + score_values) / LARGE_BLOCK_VALUES
            cost += self.n_rows * self.gram_row_cost
        if count <= 1 and cost < THREAD_COST:
            return 1
        return min(2 * int(np.ceil(count / 2)), self.n_rows)

    def _block(self, index: int, count: int) -> Block:
        run = slice(self.n_rows * index // count, self.n_rows * (index + 1) // count)
        X = self.kind.select(self._X, run if self._rows is None else self._rows[run])
        if not self._has_views:
            X = self.kind.prepare(X, self._pending_shift)
        weights = None if self.weights is None else self.weights[run]
        return self.kind(X, self.labels[run], weights, self.intercept, self._first_row + run.start)
