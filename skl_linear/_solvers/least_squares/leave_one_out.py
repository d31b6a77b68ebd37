"""Exact leave-one-out scores for every alpha, from one decomposition on the smaller side."""

from collections.abc import Callable
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from ..._data.block import Block, joined
from ..._data.mapped import MappedSource
from ..._data.source import Source
from ..._data.threads import add
from ..._floats import EPS, ROUNDING
from ..._linalg.factor import Factor, factor_columns
from ..._linalg.row_space import RowSpace
from ..._model.loss import SQUARED
from ..._model.moments import Centred, Moments
from ..._model.objective import Objective
from ..._typing import Array
from .primal import N_REFINEMENTS, solve_primal

# An eigenvalue is right to 1e-16 of the largest, so it keeps seven digits above this share of it.
RESOLVED = 1e-9
# A leverage within this many of its own roundings of 1 leaves too few digits in their difference.
CANCELLING = 1e9
# A row is refitted if the bound on the rounding of its held-out scores is above this.
DOUBTFUL = 1e-2


class Spectrum:
    """The centred Gram matrix as ``axes.T @ diag(values) @ axes``, with every value positive."""

    def __init__(self, source: Source, moments: Moments | None = None) -> None:
        self.space = None
        if source.n_features > source.n_rows:
            self.space = RowSpace(source.whole(), np.ones(source.n_features))
            source, moments = self.space.source, None
        self.source, self.centred = source, Centred(moments or Moments.of(source), source.intercept)
        self.values, vectors, self.rounding = self._decompose()
        self.axes, self.cross = vectors.T, self.centred.cross @ vectors
        if np.any(self.values < RESOLVED * self.values.max(initial=0.0)):
            self._refine()

    def _refine(self) -> None:
        """The residuals win back the digits that columns of very different size cost `cross`."""
        for _ in range(N_REFINEMENTS):
            slopes = Objective(self.source, loss=SQUARED).evaluate(self._unpenalised).gradient
            self.cross -= self.centred.about_mean(slopes) @ self.axes.T

    @property
    def _unpenalised(self) -> Array:
        return self.centred.params(self.cross / self.values @ self.axes, self.centred.target_mean)

    def _decompose(self) -> tuple[Array, Array, float]:
        """The values, the axes as columns, and the rounding error of a leverage."""
        values, vectors = linalg.eigh(self.centred.gram(), driver="evd", check_finite=False)
        if not values[0] > RESOLVED * values[-1]:
            factor, by_qr = factor_columns(self.source, self.centred)
            kept = slice(factor.size - factor.rank, None)
            values, vectors = values[kept], vectors[:, kept]
            if not factor.rank:
                return values, vectors, EPS
            if not values[0] > RESOLVED * values[-1]:
                return *_by_jacobi(factor), EPS / factor.least_pivot ** (2 if by_qr is None else 1)
        return values, vectors, EPS * values[-1] / values[0]

    def params(self, alpha: float) -> Array:
        """The fit to all the rows."""
        coef = self.cross / (self.values + alpha) @ self.axes
        params = self.centred.params(coef, self.centred.target_mean)
        return params if self.space is None else self.space.expand(params)

    def held_out(self, alphas: Array) -> Array:
        """Each row's scores from a fit without it, shape ``(alphas, m, rows)``."""
        scores = np.empty((len(alphas), len(self.cross), self.source.n_rows))

        def store(errors: Array, targets: Array, positions: Array | slice) -> None:
            scores[..., positions] = errors + targets

        self._sum_errors(alphas, store)
        return scores

    def squared_errors(self, alphas: Array, weights: Array) -> Array:
        """The weighted total for each alpha, without keeping any row's scores."""
        return self._sum_errors(
            alphas, lambda errors, _, at: np.einsum("akn,akn->an", errors, errors) @ weights[at]
        )

    def _sum_errors(self, alphas: Array, use: Callable[[Array, Array, Any], Any]) -> Any:
        """Sum ``use(errors, targets, positions)`` over runs of rows.

        A held-out error is the whole fit's, divided by one minus the row's leverage. Rows of high
        leverage come twice: with errors of 0, and at the end with their own.
        """
        centred, shrinkage = self.centred, 1 / (self.values + alphas[:, np.newaxis])
        slopes = (shrinkage[:, np.newaxis] * self.cross).reshape(len(alphas) * len(self.cross), -1)
        least_spare = min(CANCELLING * self.rounding, 0.1)

        def visit(block: Block) -> tuple[Any, list[tuple[Array, Block]]]:
            rows, rotated = block.rows, block.matvec(self._rotation)
            errors, targets = (
                (slopes @ rotated).reshape(len(alphas), len(self.cross), -1),
                rows.targets(),
            )
            errors += centred.target_mean[:, np.newaxis] - targets
            leverages = shrinkage @ np.square(rotated, out=rotated)
            spare = 1 - rows.weighted(leverages + centred.intercept / centred.weight)
            errors /= spare[:, np.newaxis]
            high = np.flatnonzero(spare.min(axis=0) < least_spare)
            errors[..., high] = 0.0
            used = use(errors, targets, slice(rows.first, rows.first + len(rows)))
            return used, [(high + rows.first, block.take(high))] if len(high) else []

        def in_chunks(block: Block) -> Any:
            width = max(block.width, len(slopes))
            return reduce(add, (visit(chunk) for _, chunk in block.chunks(width)))

        total, parts = self.source.sum(in_chunks, large=True)
        if not parts:
            return total
        positions, high = np.concatenate([at for at, _ in parts]), joined([b for _, b in parts])
        scores, targets = self._of_high_leverage(high, positions, alphas), high.rows.targets()
        return add(total, use(scores - targets, targets, positions))

    @cached_property
    def _rotation(self) -> Array:
        return self.centred.params(self.axes, 0.0)

    def _of_high_leverage(self, high: Block, positions: Array, alphas: Array) -> Array:
        """`held_out` for rows whose error and spare leverage are both lost in a subtraction.

        Each is split into its value with no penalty, and what the penalty adds. With no penalty
        the hat matrix P is a projection that is orthogonal to the residuals r, so both follow from
        the other rows: ``h (1 - h) = sum_j P_ij**2`` and ``h r_i = -sum_j P_ij r_j``, over j != i.
        """
        centred = self.centred
        roots, rotated = np.sqrt(high.rows.row_weights()), high.matvec(self._rotation)
        columns = centred.params((rotated.T / self.values) @ self.axes, 0.0)
        if centred.intercept:
            columns[:, -1] += 1 / centred.weight
        exact = self._unpenalised

        def visit(block: Block) -> Any:
            total = None
            for _, chunk in block.chunks(block.width):
                scale = np.sqrt(chunk.rows.row_weights())
                hat = chunk.matvec(columns) * scale * roots[:, np.newaxis]
                own = positions - chunk.rows.first
                is_here = (own >= 0) & (own < chunk.n_rows)
                hat[is_here, own[is_here]] = 0.0
                residuals = (chunk.rows.targets() - chunk.matvec(exact)) * scale
                total = add(total, (np.square(hat).sum(axis=1), residuals @ hat.T))
            return total

        squares, products = self.source.sum(visit, large=True)
        leverages = (1 + np.sqrt(np.maximum(1 - 4 * squares, 0.0))) / 2
        is_alone = np.sqrt(squares) <= ROUNDING / EPS * self.rounding
        is_alone |= len(self.values) + centred.intercept == self.source.n_rows
        spare, residuals = (
            squares / leverages * ~is_alone,
            products / -leverages / roots * ~is_alone,
        )
        # Where a row's leverage is exactly 1, alpha cancels, so that it may even be 0.
        factors = np.where(is_alone, 1.0, alphas[:, np.newaxis])
        lost = 1 / (self.values * (self.values + alphas[:, np.newaxis]))
        spare = spare + factors * (lost @ np.square(rotated * roots))
        residuals = residuals + factors[:, np.newaxis] * (
            lost[:, np.newaxis] * self.cross @ rotated
        )
        scores = high.rows.targets() - residuals / spare[:, np.newaxis]
        # A lone row of a huge column is predicted by the rounding of the other axes. Refit those.
        errors = (
            self.rounding
            * factors
            * (lost @ (np.abs(self.cross).max(axis=0) * np.sqrt(self.values)))[:, None]
        )
        for row in np.flatnonzero(np.any(errors > DOUBTFUL * spare, axis=0)):
            scores[..., row] = self._refitted(high.take(np.array([row])), positions[row], alphas)
        return scores

    def _refitted(self, row: Block, position: int, alphas: Array) -> Array:
        def without(block: Block) -> Block:
            return block.take(
                np.flatnonzero(np.arange(block.n_rows) + block.rows.first != position)
            )

        rest = MappedSource(self.source, without, self.source.n_features, self.source.is_sparse)
        centred = Centred(Moments.of(rest), rest.intercept)
        fits = (solve_primal(rest, centred, alpha)[1] for alpha in alphas)
        return np.array(
            [row.matvec(centred.params(coef, centred.target_mean))[:, 0] for coef in fits]
        )


def _by_jacobi(factor: Factor) -> tuple[Array, Array]:
    """Slower, but each eigenvalue is right to its own size, whatever the columns' units."""
    square = np.zeros((factor.size, factor.size))
    square[: factor.rank] = factor.root()
    sizes, _, vectors, scaling, _, _ = lapack.dgejsv(square, joba=2, jobu=3, jobv=0)
    return np.square(sizes[: factor.rank] * scaling[0] / scaling[1]), vectors[:, : factor.rank]
