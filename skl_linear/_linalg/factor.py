"""The one decision on rank: a rank-revealing factor, and the minimum-norm solutions that it gives.

A column is dependent if the others leave no more of it than rounding. A pivoted Cholesky factor of
the Gram matrix proposes such columns, the rows check them, and if they disagree QR decides.
"""

from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from .._data.block import Block
from .._data.source import Source
from .._floats import EPS, ROUNDING
from .._model.moments import Centred
from .._typing import Array

# A Gram matrix resolves a pivot down to this share of its diagonal; below it, the rows decide.
GRAM_RESOLUTION = 1e-9
# QR rounds this much more where columns repeat a few values, since its errors then share a sign.
QR_MARGIN = 32.0
# A column that depends on fewer others than this is solved for again on those alone.
FEW_SHARES = 64


class Factor:
    """``upper.T @ upper`` is the Gram matrix of the columns ``order``, each divided by ``scale``.

    ``upper`` has one row for each independent column, and those come first.
    """

    def __init__(self, upper: Array, order: Array, scale: Array) -> None:
        self.rank, self.size = upper.shape
        self.kept, self.dropped, self.scale = order[: self.rank], order[self.rank :], scale
        self.lower = np.asfortranarray(upper[:, : self.rank].T)
        self.least_pivot = float(np.abs(self.lower.diagonal()).min(initial=1.0))
        self._dependent = upper[:, self.rank :]

    @classmethod
    def of_gram(
        cls, gram: Array, ridge: Array | float = 0.0, tol: float = GRAM_RESOLUTION
    ) -> "Factor":
        """Pivoted Cholesky of ``gram + ridge * I``, which it overwrites."""
        diagonal = np.einsum("ii->i", gram)
        diagonal += ridge
        scale = np.sqrt(diagonal + (diagonal == 0))
        gram /= scale
        gram /= scale[:, np.newaxis]
        lower, order, rank, _ = lapack.dpstrf(gram.T, tol, lower=1, overwrite_a=1)
        return cls(lower.T[:rank], order - 1, scale)

    @cached_property
    def null(self) -> Array:
        """For each dropped column, a row of coefficients whose scores vanish."""
        null = np.zeros((len(self.dropped), self.size))
        shares = self.backward(self._dependent.T)
        # Rounding left here would, in a column of very different units, pass for a real share. It
        # is cleared wherever the scores still vanish without it.
        shares[np.abs(shares) < ROUNDING] = 0.0
        lower, noise = np.tril(self.lower), min(ROUNDING / self.least_pivot**2, 1e-4)
        cleared, columns = shares * (np.abs(shares) >= noise), self._dependent.T

        def is_exact() -> Array:
            return np.linalg.norm(cleared @ lower - columns, axis=1) <= QR_MARGIN * ROUNDING

        for row in np.flatnonzero(~is_exact() & (np.count_nonzero(cleared, axis=1) < FEW_SHARES)):
            large = cleared[row] != 0
            cleared[row, large] = np.linalg.lstsq(lower[large].T, columns[row], rcond=None)[0]
        shares = np.where(is_exact()[:, np.newaxis], cleared, shares)
        null[:, self.kept] = -shares
        null[np.arange(len(null)), self.dropped] = 1.0
        return null / self.scale

    def root(self) -> Array:
        """A matrix, shape ``(rank, d)``, with the same Gram matrix as the columns."""
        root = np.empty((self.rank, self.size))
        root[:, self.kept], root[:, self.dropped] = np.tril(self.lower).T, self._dependent
        return root * self.scale

    def forward(self, rows: Array) -> Array:
        """Whiten rows, shape ``(k, d)``, to shape ``(k, rank)``."""
        scaled = rows.T[self.kept]
        scaled /= self.scale[self.kept, np.newaxis]
        return self._divide(scaled.T, transpose=1)

    def backward(self, whitened: Array) -> Array:
        return self._divide(whitened, transpose=0)

    def _divide(self, rows: Array, transpose: int) -> Array:
        if not rows.size:
            return np.zeros(rows.shape)
        return blas.dtrsm(1.0, self.lower, rows, side=1, lower=1, trans_a=transpose)

    def coefficients(self, whitened: Array) -> Array:
        """From whitened coordinates to the shortest coefficients that give the same scores."""
        coef = np.zeros((len(whitened), self.size))
        coef[:, self.kept] = self.backward(whitened) / self.scale[self.kept]
        return self.shortest(coef)

    def solve(self, right: Array) -> Array:
        """The minimum-norm solution of the normal equations, for each row of ``right``."""
        return self.coefficients(self.forward(right))

    def shortest(self, coef: Array) -> Array:
        """Remove from each row of ``coef`` the part that no score depends on.

        The scores matter more than the norm, so that is skipped if its rounding would change them.
        """
        if self.rank == self.size:
            return coef
        lone, columns, basis = self._null_basis
        coef, move = coef.copy(), np.zeros_like(coef)
        coef[:, lone] = 0.0
        move[:, columns] = (coef[:, columns] @ basis) @ basis.T
        root = self.root()
        change = np.linalg.norm(move @ root.T) + EPS * np.linalg.norm(move * self.scale)
        rounding = QR_MARGIN * ROUNDING * np.linalg.norm(coef * self.scale)
        is_harmless = change <= max(rounding, GRAM_RESOLUTION * np.linalg.norm(coef @ root.T))
        return coef - move if is_harmless else coef

    @cached_property
    def _null_basis(self) -> tuple[Array, Array, Array]:
        """The constant columns; and the other dependent ones, with an orthonormal null basis."""
        is_lone = np.count_nonzero(self.null, axis=1) == 1
        null = self.null[~is_lone]
        columns = np.flatnonzero(null.any(axis=0))
        if not len(columns):
            return self.dropped, columns, np.zeros((0, 0))
        # Sorted rows and pivoting keep QR accurate in each row, however their units differ.
        columns = columns[np.argsort(self.scale[columns], kind="stable")]
        basis = linalg.qr(null[:, columns].T, mode="economic", pivoting=True)[0]
        return self.dropped[is_lone], columns, basis


def raw_norms(centred: Centred, shift: Array | None) -> Array:
    """Each column's norm as the user gave it, which sets the size of its rounding errors."""
    mean = centred.mean if shift is None else centred.mean + shift
    return np.hypot(np.sqrt(centred.squares), np.sqrt(centred.weight) * mean)


def is_rank_right(factor: Factor, source: Source, centred: Centred) -> bool:
    """Whether the columns that a Gram matrix found dependent are so on the rows themselves."""
    if not centred.varies[factor.dropped].any():
        return True
    null = factor.null[centred.varies[factor.dropped]]
    params = centred.params(null, 0.0)
    squares = source.sum(
        lambda block: block.rows.weighted(np.square(block.matvec(params))).sum(axis=1)
    )
    noise = factor.scale / factor.least_pivot + raw_norms(centred, source.shift) / 16
    return bool(np.all(np.sqrt(squares) <= ROUNDING * (np.abs(null) @ noise)))


class Triangle:
    """The R of a QR decomposition. Two add by stacking their rows."""

    def __init__(self, rows: Array) -> None:
        self.upper = np.asarray(np.linalg.qr(rows, mode="r"))

    def __add__(self, other: "Triangle") -> "Triangle":
        return Triangle(np.concatenate((self.upper, other.upper)))

    @classmethod
    def of(cls, source: Source) -> "Triangle":
        """Of the weighted rows: the intercept's column, the features, then the targets."""
        n_scores = source.n_scores

        def of_block(block: Block) -> Triangle:
            total = cls(np.zeros((1, block.width + n_scores)))
            for _, chunk in block.chunks(block.width):
                ones = np.ones((chunk.n_rows, int(block.intercept)))
                rows = np.hstack((ones, chunk.dense(), chunk.rows.targets().T))
                total += cls(rows * np.sqrt(chunk.rows.row_weights())[:, np.newaxis])
            return total

        return source.sum(of_block, large=True)


def factor_triangle(
    upper: Array, centred: Centred, shift: Array | None, ridge: Array | float
) -> tuple[Factor, Array]:
    """The factor, to the accuracy of QR, and the whitened least-squares solution."""
    d, intercept = len(centred.mean), int(centred.intercept)
    # Dropping the intercept's row and column centres the rest.
    upper = upper[intercept:, intercept:]
    upper = np.concatenate((upper, np.reshape(np.sqrt(ridge), (-1, 1)) * np.eye(d, upper.shape[1])))
    upper[:-d, :d] *= centred.varies
    scale = np.sqrt(centred.squares + ridge) + raw_norms(centred, shift) / (16 * QR_MARGIN)
    scale[scale == 0] = 1.0
    whitened, upper, order = linalg.qr_multiply(upper[:, :d] / scale, upper[:, d:].T, pivoting=True)
    noise = QR_MARGIN * ROUNDING * max(np.sqrt(d) / 4, 1)
    rank = np.count_nonzero(np.abs(upper.diagonal()) > noise)
    return Factor(upper[:rank], order, scale), whitened[:, :rank]


def factor_columns(
    source: Source, centred: Centred, ridge: Array | float = 0.0
) -> tuple[Factor, Array | None]:
    """Factor the centred columns: by Cholesky if that is enough, else as `factor_triangle`."""
    factor = Factor.of_gram(centred.gram(), ridge)
    if is_rank_right(factor, source, centred):
        return factor, None
    return factor_triangle(Triangle.of(source).upper, centred, source.shift, ridge)
