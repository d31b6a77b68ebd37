"""What is known of each row besides its features: its target and its weight."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._typing import Array

# Multiples of these, modulo 2**32, are spread evenly over any run of rows and any period in them.
STRIDES = (0x9E3779B9, 0x6A09E667)


@dataclass(eq=False)
class Rows:
    #: Each row's class, from 0 to K - 1; with `shares`, the class that it holds most of.
    labels: Array
    #: None stands for ones.
    weights: Array | None
    n_classes: int
    #: How much of each class a row holds, shape ``(K, rows)``. None if it holds only its own.
    shares: Array | None = None
    #: Where the first of these rows lies in a larger whole.
    first: int = 0
    #: With two classes, what is added to each row's score.
    offsets: Array | None = None

    @classmethod
    def holding(cls, held: Array, totals: Array) -> "Rows":
        """Unweighted rows that hold so much of each class, shape ``(K, rows)``, and in all."""
        labels = (held[1] > held[0]).astype(np.intp) if len(held) == 2 else held.argmax(axis=0)
        is_mixed = np.count_nonzero(held > 0) > np.count_nonzero(totals > 0)
        shares = held / np.where(totals > 0, totals, 1.0) if is_mixed else None
        return cls(labels, None, len(held), shares)

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Array | slice) -> "Rows":
        """``rows`` are positions, and not a mask."""
        weights = None if self.weights is None else self.weights[rows]
        shares = self.shares
        if shares is not None:  # Indexing would lay them out by row, which is slow to read.
            shares = shares[:, rows] if isinstance(rows, slice) else shares.take(rows, axis=1)
        first = self.first + (rows.start or 0) if isinstance(rows, slice) else self.first
        offsets = None if self.offsets is None else self.offsets[rows]
        return Rows(self.labels[rows], weights, self.n_classes, shares, first, offsets)

    @staticmethod
    def join(parts: list["Rows"]) -> "Rows":
        first = parts[0]
        labels = np.concatenate([part.labels for part in parts])
        weights = (
            None if first.weights is None else np.concatenate([p.row_weights() for p in parts])
        )
        shares = None if first.shares is None else np.hstack([part.one_of_k() for part in parts])
        offsets = (
            None if first.offsets is None else np.hstack([np.asarray(p.offsets) for p in parts])
        )
        return Rows(labels, weights, first.n_classes, shares, 0, offsets)

    def split(self) -> tuple[Array, "Rows"]:
        """A row for each class that each row holds, and which row that came from."""
        held = self.weighted(self.one_of_k()).T
        origins, labels = np.nonzero(held)
        return origins, Rows(labels, held[origins, labels], self.n_classes)

    def are_counts(self, units: Array) -> bool:
        """Whether rows hold several classes, each a whole number of its ``units``."""
        if self.shares is None:
            return False
        counts = self.weighted(self.shares) / units[:, np.newaxis]
        return bool(np.allclose(counts, np.rint(counts), rtol=1e-9, atol=1e-9))

    def with_weights(self, weights: Array | None) -> "Rows":
        return replace(self, weights=weights)

    def astype(self, dtype: Any) -> "Rows":
        if self.weights is None or self.weights.dtype == dtype:
            return self
        return self.with_weights(self.weights.astype(dtype))

    def row_weights(self, dtype: Any = np.float64) -> Array:
        return np.ones(len(self), dtype) if self.weights is None else self.weights

    def weighted(self, values: Array) -> Array:
        return values if self.weights is None else values * self.weights

    def total(self, values: Array) -> float:
        return float(np.add.reduce(values) if self.weights is None else values @ self.weights)

    def class_totals(self) -> Array:
        if self.shares is not None:
            return self.shares.sum(axis=1) if self.weights is None else self.shares @ self.weights
        return count_classes(self.labels, self.weights, self.n_classes).astype(np.float64)

    def one_of_k(self) -> Array:
        """The share of each class, shape ``(K, rows)``."""
        if self.shares is not None:
            return self.shares
        shares = np.zeros((self.n_classes, len(self)))
        shares.reshape(-1)[self.own_class] = 1.0
        return shares

    def targets(self) -> Array:
        """What least squares fits: `one_of_k` or, for two classes, the second less the first."""
        if self.n_classes > 2:
            return self.one_of_k()
        return 2.0 * (self.labels if self.shares is None else self.shares[1])[np.newaxis] - 1.0

    def uniform(self, stream: int) -> Array:
        """One number in (0, 1] a row, which depends only on its position and on ``stream``."""
        positions = np.arange(len(self), dtype=np.uint32)
        positions += np.uint32((self.first + 1) % 2**32)
        positions *= np.uint32(STRIDES[stream])
        return ((positions >> 8).view(np.int32) + 1).astype(np.float32) * np.float32(2.0**-24)

    def wrong_sign(self, dtype: Any) -> Array:
        """Two classes: the sign of a score that would misclassify each row."""
        signs = vars(self).get("_signs")
        if signs is None or signs.dtype != dtype:
            signs = self._signs = 1 - 2 * self.labels.astype(dtype)
        return signs

    def own_less_shares(self, dtype: Any) -> Array:
        """For each score, 1 in a row's own class and else 0, less the row's `shares`."""
        found = vars(self).get("_excess")
        if found is None or found.dtype != dtype:
            found = self._excess = self._own_less_shares(dtype)
        return found

    def _own_less_shares(self, dtype: Any) -> Array:
        """The own class gets the sum of the others, which stays right however small they are."""
        if self.n_classes == 2:
            excess = np.minimum(*self.one_of_k(), dtype=dtype)[np.newaxis]
            excess *= self.wrong_sign(dtype)
            return np.negative(excess, out=excess)
        excess = np.negative(self.one_of_k(), order="C", dtype=dtype)
        excess.reshape(-1)[self.own_class] = 0.0
        excess.reshape(-1)[self.own_class] = -np.add.reduce(excess)
        return excess

    @property
    def own_class(self) -> Array:
        """Where each row's own class lies in flattened ``(K, rows)`` scores."""
        # Before Python 3.12, a cached_property would make all the threads take turns.
        if "_own" not in vars(self):
            self._own = self.labels.astype(np.intp) * len(self) + np.arange(len(self))
        return self._own


def count_classes(codes: Array, weights: Array | None, n_classes: int) -> Array:
    """The weight in each class. Two classes can be counted far faster than by bincount."""
    if n_classes == 2 and weights is None:
        second = np.count_nonzero(codes)
        return np.array([len(codes) - second, second])
    return np.bincount(codes, weights, n_classes)
