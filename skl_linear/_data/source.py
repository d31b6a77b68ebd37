"""A source sums a function over its blocks. That is all that a solver can ask of the data."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._typing import Array, Matrix
from . import costs, threads
from .block import Block
from .dense import DenseBlock
from .packed import PackedBlock
from .shift import choose_shift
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
# No method is chosen that would copy more values than this (400 MB).
MAX_GATHERED_ENTRIES = 50_000_000


class Source(ABC):
    """Rows of positive weight, labelled 0 to K - 1, with every class present.

    Blocks hold ``X - shift``, so an intercept fitted on them needs `unshift`.
    """

    n_rows: int
    n_features: int
    n_entries: float
    is_sparse: bool
    intercept: bool
    shift: Array | None
    class_counts: Array
    class_totals: Array

    @abstractmethod
    def sum(self, function: Callable[[Block], Any], *, large: bool = False) -> Any:
        """Sum ``function(block)`` as `threads.add` does; ``large`` asks for fewer blocks."""

    @cached_property
    def n_classes(self) -> int:
        return len(self.class_counts)

    @cached_property
    def n_scores(self) -> int:
        return 1 if self.n_classes == 2 else self.n_classes

    @cached_property
    def width(self) -> int:
        return self.n_features + self.intercept

    @cached_property
    def total_weight(self) -> float:
        return float(self.class_totals.sum())

    @cached_property
    def pass_cost(self) -> float:
        """The cost of one loss and gradient."""
        products = costs.products(self.n_entries, self.n_scores, self.is_sparse)
        return products + costs.softmax(self.n_rows, self.n_scores)

    @cached_property
    def gram_row_cost(self) -> float:
        cost = costs.dense_gram(self.width)
        if self.is_sparse:
            return min(cost, costs.sparse_gram(self.n_entries / self.n_rows))
        return cost

    def for_many_passes(self) -> "Source":
        """The same rows, in whatever form is quickest to read dozens of times."""
        return self

    def unshift(self, params: Array) -> tuple[Array, Array]:
        """Split parameters into coefficients and intercepts for the user's own columns."""
        coef = np.ascontiguousarray(params[:, : self.n_features])
        if not self.intercept:
            return coef, np.zeros(len(params))
        return coef, params[:, -1] - (0.0 if self.shift is None else coef @ self.shift)

    def to_params(self, coef: Array, intercept: Array) -> Array:
        """The inverse of `unshift`."""
        if not self.intercept:
            return np.array(coef, np.float64)
        return np.column_stack((coef, intercept + (0 if self.shift is None else coef @ self.shift)))

    def can_gather(self, share: float) -> bool:
        """Whether that share of the values may be copied into memory."""
        return share * self.n_entries <= MAX_GATHERED_ENTRIES

    def gather(self, choose: Callable[[Block], Block]) -> Block:
        """Join the rows chosen from each block into one block in memory."""
        parts = self.sum(lambda block: [choose(block)], large=True)
        if len(parts) == 1:
            return parts[0]
        stack = sparse.vstack if self.is_sparse else np.concatenate
        X = stack([part.X for part in parts])
        labels = np.concatenate([part.labels for part in parts])
        weights = None if parts[0].weights is None else np.concatenate([p.weights for p in parts])
        return parts[0].kind(X, labels, weights, self.intercept)

    @property
    def has_whole(self) -> bool:
        """Whether `whole` may be called."""
        return self.can_gather(1.0)

    def whole(self) -> Block:
        """All the rows as one block."""
        return self.gather(lambda block: block)

    def subsample(self, rates: Array) -> "ArraySource":
        """Each row with its class's probability, reweighted to stand for the whole."""

        def choose(block: Block) -> Block:
            chosen = block.take(np.flatnonzero(block.uniform(0) <= rates[block.labels]))
            chosen.weights = chosen.weighted(1 / rates[chosen.labels])
            return chosen

        return ArraySource.of(self.gather(choose), self.n_classes).for_many_passes()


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
        self.class_counts = np.bincount(labels, minlength=n_classes)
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
