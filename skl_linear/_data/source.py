"""A source sums a function over its blocks. That is all that a solver can ask of the data."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from .._typing import Array
from . import costs
from .block import Block, joined
from .threads import Largest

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
    #: Whether X came in float32, so that it can be read in that precision for nothing.
    is_given_single = False

    def _describe_as(self, other: "Source") -> None:
        """Take the description of another source of the same rows."""
        self.n_rows, self.n_features = other.n_rows, other.n_features
        self.n_entries, self.is_sparse = other.n_entries, other.is_sparse
        self.intercept, self.shift = other.intercept, other.shift
        self.class_counts, self.class_totals = other.class_counts, other.class_totals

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
    def least_weight(self) -> float:
        return -float(self.sum(lambda b: Largest(-b.rows.row_weights().min(initial=np.inf))).value)

    @cached_property
    def null_loss(self) -> float:
        """The total cross-entropy of predicting the class frequencies."""
        return float(-self.class_totals @ np.log(self.class_totals / self.total_weight))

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

    def for_many_fits(self) -> "Source":
        """The same for hundreds of passes, which repay a larger copy."""
        return self.for_many_passes()

    @cached_property
    def single(self) -> "Source":
        """The same rows in float32, where a pass takes about half as long."""
        return self

    @property
    def single_cost(self) -> float:
        """What it would still cost to have `single`."""
        return 0.0 if "single" in vars(self) else costs.single_copy(self.n_entries)

    @cached_property
    def single_saving(self) -> float:
        """What `single` takes off the cost of a pass."""
        return 0.0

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
        return joined(self.sum(lambda block: [choose(block)], large=True))

    @property
    def has_whole(self) -> bool:
        """Whether `whole` may be called."""
        return self.can_gather(1.0)

    def whole(self) -> Block:
        """All the rows as one block."""
        return self.gather(lambda block: block)
