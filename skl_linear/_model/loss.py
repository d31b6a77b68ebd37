"""Losses as functions of scores, shape ``(m, rows)``; m is 1 for two classes, else K.

Cross-entropy is measured from each row's own class, so that the tiny loss and residual of a row far
on the right side keep their relative accuracy. Telling separation from convergence rests on that.
"""

from typing import NamedTuple, Protocol

import numpy as np

from .._data.block import Block
from .._data.rows import Rows
from .._typing import Array
from .hessian import block_diagonal_gram, coupled_gram
from .softmax import softmax

# Beyond this, exp would soon overflow, and the loss is linear to the last digit.
LINEAR_FROM = {"d": 600.0, "f": 60.0}
# In float32 a row with a larger margin counts as certain. Otherwise products of probabilities would
# be subnormal, which is many times slower on some processors.
CERTAIN_SINGLE = 30.0
# Keeps the curvature of a row far on the wrong side above zero, as its gradient is.
ONE_AND_A_BIT = 1.0 + 1e-15


class Evaluated(NamedTuple):
    #: The weighted total.
    loss: float
    #: Each row's unweighted slope in each score: what is predicted, less the target.
    residuals: Array
    #: The same if each row held only its own class. The curvature is computed from these.
    errors: Array
    #: The least that any row's own score exceeds another class's. All are right if it is positive.
    least_margin: float


class Loss(Protocol):
    def evaluate(self, scores: Array, rows: Rows) -> Evaluated:
        """It overwrites ``scores``."""

    def hessian(self, block: Block, errors: Array, among: Array | None = None) -> Array:
        """Over the parameters marked in ``among``, or all of them, flattened class by class."""

    def conjugate(self, scores: Array, change: Array, rows: Rows) -> tuple[Array, Array, Array]:
        """A dual point near the predictions: the one that a change of scores gives, to first order.

        Returns how far it is from the predictions, how far from the targets, and a bound on each
        row's Fenchel-Young gap.
        """

    def allowed_gap(self, tol: float, value: float, weight: float) -> float:
        """The gap that keeps the promise of ``tol``, for rows of at least this weight."""


class CrossEntropy:
    def evaluate(self, scores: Array, rows: Rows) -> Evaluated:
        loss, shares = 0.0, None
        if rows.offsets is not None:
            scores += rows.offsets
        if rows.shares is not None:
            # The loss is linear in the targets, so the other classes' shares add a linear term.
            shares = rows.own_less_shares(scores.dtype)
            loss = rows.total(np.einsum("kn,kn->n", shares, scores))
        rivals = minus_margins(scores, rows)
        worst = float(np.maximum.reduce(rivals, None, initial=-np.inf))
        if worst > (linear_from := LINEAR_FROM[rivals.dtype.char]):
            excess = np.maximum(rivals.max(axis=0) - linear_from, 0.0)
            rivals -= excess
            loss += rows.total(excess)
        odds = _single_odds(rivals) if rivals.itemsize == 4 else np.exp(rivals, out=rivals)
        against = odds[0] if len(odds) == 1 else np.add.reduce(odds)
        loss += rows.total(np.log1p(against))
        denominator = against + 1.0
        if len(odds) == 1:
            odds *= rows.wrong_sign(odds.dtype)
        else:
            odds.reshape(-1)[rows.own_class] = -against
        odds /= denominator
        if shares is None:
            return Evaluated(loss, odds, odds, -worst)
        return Evaluated(loss, odds + shares, odds, -np.inf)

    def hessian(self, block: Block, errors: Array, among: Array | None = None) -> Array:
        if len(errors) == 1:
            return block_diagonal_gram(block, curvatures(errors, block.rows), among)
        return coupled_gram(block, probabilities(errors, block.rows), among)

    def conjugate(self, scores: Array, change: Array, rows: Rows) -> tuple[Array, Array, Array]:
        """The dual point is ``q = p * (1 + c)``, and the gap is ``KL(q || p)``.

        No probability falls by more than about half, so q is positive wherever p is. The bound is
        ``(1 + c) log(1 + c) - c <= c**2 / (2 + min(c, 0))``, in which nothing cancels.
        """
        p = softmax(scores)
        if len(change) == 1:
            c = p[::-1] * (change * [[-1.0], [1.0]])
        else:
            c = change - np.einsum("kn,kn->n", p, change)
        np.maximum(c, -0.5, out=c)
        excess = np.einsum("kn,kn->n", p, c)
        c -= excess
        c /= 1 + excess
        moved = p * c
        gaps = np.einsum("kn,kn->n", moved, c / (2 + np.minimum(c, 0.0)))
        p += moved
        p -= rows.one_of_k()
        return moved[-len(change) :], p[-len(change) :], gaps

    def allowed_gap(self, tol: float, value: float, weight: float) -> float:
        """By Pinsker's inequality, a probability is then within ``sqrt(tol)`` of the optimum's."""
        return tol * min(value, 2 * weight)


class Squared:
    """Half the squared error."""

    def evaluate(self, scores: Array, rows: Rows) -> Evaluated:
        scores -= rows.targets()
        return Evaluated(rows.total(np.einsum("kn,kn->n", scores, scores)) / 2, scores, scores, 0.0)

    def hessian(self, block: Block, errors: Array, among: Array | None = None) -> Array:
        return block_diagonal_gram(block, block.rows.weighted(np.ones_like(errors)), among)

    def conjugate(self, scores: Array, change: Array, rows: Rows) -> tuple[Array, Array, Array]:
        return change, scores + change - rows.targets(), np.einsum("kn,kn->n", change, change) / 2

    def allowed_gap(self, tol: float, value: float, weight: float) -> float:
        """Each score is then within ``sqrt(tol)`` of the optimum's."""
        return tol * weight / 2


CROSS_ENTROPY, SQUARED = CrossEntropy(), Squared()


def _single_odds(rivals: Array) -> Array:
    np.exp(np.maximum(rivals, -CERTAIN_SINGLE, out=rivals), out=rivals)
    rivals -= np.exp(np.float32(-CERTAIN_SINGLE))
    return rivals


def minus_margins(scores: Array, rows: Rows) -> Array:
    """Turn scores, in place, into each other class's score less the row's own, which gets -inf."""
    if len(scores) == 1:
        scores *= rows.wrong_sign(scores.dtype)
    else:
        flat = scores.reshape(-1)
        scores -= flat[rows.own_class]
        flat[rows.own_class] = -np.inf
    return scores


def curvatures(errors: Array, rows: Rows) -> Array:
    """The weighted second derivative of cross-entropy in each score, ``p * (1 - p)``."""
    size = np.abs(errors)
    size *= ONE_AND_A_BIT - size
    return rows.weighted(size)


def probabilities(errors: Array, rows: Rows) -> Array:
    """Three or more classes: the probabilities that gave these errors."""
    values = errors.copy()
    values.reshape(-1)[rows.own_class] += ONE_AND_A_BIT
    return values
