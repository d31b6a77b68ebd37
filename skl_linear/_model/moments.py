"""The sums that least squares needs. They add, across blocks, batches, workers and folds."""

from dataclasses import dataclass

import numpy as np

from .._data.block import Block
from .._data.source import Source
from .._floats import CANCELLED
from .._typing import Array


@dataclass
class Moments:
    """Weighted sums over rows that share one shift: by class, and over pairs of columns.

    ``products`` has shape ``(d, d)``, or holds only the diagonal, shape ``(d,)``.
    """

    class_totals: Array
    class_sums: Array
    products: Array

    @classmethod
    def of_block(cls, block: Block, diagonal: bool = False) -> "Moments":
        block = block.without_intercept()
        if diagonal:
            products = block.gram_diagonal(block.rows.row_weights()[np.newaxis])[0]
        else:
            products = block.gram(block.rows.weights)
        return cls(block.rows.class_totals(), block.class_sums(), products)

    @classmethod
    def of(cls, source: Source, diagonal: bool = False) -> "Moments":
        moments = source.sum(lambda b: cls.of_block(b, diagonal), large=not diagonal)
        if not np.isfinite(moments.squares).all():
            raise FloatingPointError("the moments are not finite")
        return moments

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            self.class_totals + other.class_totals,
            self.class_sums + other.class_sums,
            self.products + other.products,
        )

    def __sub__(self, other: "Moments") -> "Moments":
        squares = self.squares - other.squares
        # What only the other rows held must come out as zero, not as rounding.
        remains = squares > CANCELLED * self.squares
        products = (self.products - other.products) * remains
        return Moments(
            self.class_totals - other.class_totals,
            (self.class_sums - other.class_sums) * remains,
            products if products.ndim == 1 else products * remains[:, np.newaxis],
        )

    @property
    def squares(self) -> Array:
        return self.products if self.products.ndim == 1 else self.products.diagonal()


class Centred:
    """Moments about the weighted mean or, with no intercept, about zero."""

    def __init__(self, moments: Moments, intercept: bool) -> None:
        self.moments, self.intercept = moments, intercept
        totals, sums = moments.class_totals, moments.class_sums
        self.weight = float(totals.sum())
        self.mean = np.add.reduce(sums) * (intercept / self.weight)
        shares = totals * (intercept / self.weight)
        cross = sums - totals[:, np.newaxis] * self.mean
        if len(totals) == 2:
            shares, cross = shares[1:] - shares[:1], cross[1:] - cross[:1]
        squares = moments.squares - self.weight * np.square(self.mean)
        self.varies = squares > CANCELLED * moments.squares
        self.squares = squares * self.varies
        self.target_mean = shares
        #: The columns' products with the targets, shape ``(m, d)``.
        self.cross = cross * self.varies

    def gram(self) -> Array:
        """A new array of the columns' products with each other."""
        gram = np.multiply.outer(self.mean, -self.weight * self.mean)
        gram += self.moments.products
        if not self.varies.all():
            gram[~self.varies] = gram[:, ~self.varies] = 0.0
        return gram

    def about_mean(self, pulled: Array) -> Array:
        """From `Block.rmatvec`'s products to products with the centred columns."""
        return pulled[:, :-1] - pulled[:, -1:] * self.mean if self.intercept else pulled

    def offsets(self, params: Array) -> Array:
        """The scores at the mean, if there is an intercept."""
        return params[:, -1] + params[:, : len(self.mean)] @ self.mean

    def params(self, coef: Array, offset: Array | float) -> Array:
        """Parameters whose scores are ``(x - mean) @ coef.T + offset``."""
        if not self.intercept:
            return coef
        return np.concatenate((coef, (offset - coef @ self.mean)[:, np.newaxis]), axis=1)
