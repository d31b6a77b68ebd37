"""Least squares on batches that are seen once: running moments, and a temperature without rows.

Before a batch is added, some of its rows are scored by a recent model. Those scores are held out,
so they calibrate as leave-one-out scores do. When they are few or unlike the whole, as after
batches sorted by class, scores are taken to be normal within each class, as the moments describe.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._data.rows import Rows
from ..._data.source import Source
from ..._linalg.factor import Factor, Triangle, factor_triangle, is_rank_right, raw_norms
from ..._linalg.leverages import leave_one_out
from ..._model.loss import SQUARED
from ..._model.moments import Centred, Moments
from ..._typing import Array
from .temperature import fit_temperature

# With no rows to ask, a Gram pivot under this share of its diagonal counts as a dependent column,
DEPENDENT = 1e-12
# and one that is kept but under this leaves fewer than six digits.
DOUBTFUL = 1e-10
# Fewer rows than this for each column say little about the model, or about the rank.
ROWS_PER_COLUMN = 2
# Up to this many features, QR is cheap enough to use on every batch until the rank is known.
WARY_FEATURES = 256
# The model that scores batches is solved again each time the data have grown by this factor.
GROWTH = 1.5
# So many of the latest held-out scores are kept, at most so many from one batch.
KEPT_SCORES, BATCH_SCORES = 4096, 512
# They are used if there are this many, and their squared error and class shares match the whole's.
ENOUGH_SCORES = 150
ERROR_MISMATCH, SHARE_MISMATCH = 1.25, 0.2
SIMULATED_ROWS = 4000


@dataclass(frozen=True)
class Stream:
    """Weights are in the user's units. A batch makes a new stream, so a failure loses nothing."""

    intercept: bool
    shift: Array | None
    class_totals: Array
    class_sums: Array
    products: Array
    #: The number of observations in each class.
    class_sizes: Array
    scorer: Array | None = None
    scorer_weight: float = 0.0
    #: A column for each held-out row: its label, weight, scorer's weight, and scores.
    held_out: Array | None = None
    #: A `Triangle` of all the rows, until they show that sums alone resolve the columns.
    triangle: Array | None = None

    @classmethod
    def of(cls, source: Source, moments: Moments, scale: float, sizes: Array) -> "Stream":
        sums = (
            scale * part for part in (moments.class_totals, moments.class_sums, moments.products)
        )
        return cls(source.intercept, source.shift, next(sums), next(sums), next(sums), sizes)

    @classmethod
    def begin(cls, batch: Source, sizes: Array, ridge: Array) -> "Stream":
        stream = cls.of(batch, Moments.of(batch), 1.0, sizes)
        if batch.n_rows > ROWS_PER_COLUMN * batch.width:
            centred = Centred(stream.moments, stream.intercept)
            is_wary = not is_rank_right(Factor.of_gram(centred.gram(), ridge), batch, centred)
        else:
            is_wary = batch.n_features <= WARY_FEATURES
        return replace(stream, triangle=Triangle.of(batch).upper) if is_wary else stream

    @property
    def moments(self) -> Moments:
        return Moments(self.class_totals, self.class_sums, self.products)

    def plus(self, batch: Source, sizes: Array, ridge: Array) -> "Stream":
        changes: dict[str, Any] = vars(self.moments + Moments.of(batch))
        triangle, weight, size = self.triangle, self.class_totals.sum(), self.class_sizes.sum()
        if weight > GROWTH * self.scorer_weight and size > ROWS_PER_COLUMN * batch.width:
            centred, factor, scorer = self._solve(ridge)
            changes |= {"scorer": scorer, "scorer_weight": weight}
            if triangle is not None and Factor.of_gram(centred.gram(), ridge).rank == factor.rank:
                triangle = changes["triangle"] = None
        if triangle is not None:
            changes["triangle"] = (Triangle(triangle) + Triangle.of(batch)).upper
        stream = replace(self, **changes, class_sizes=self.class_sizes + sizes)
        return stream if stream.scorer is None else stream._with_scores_of(batch)

    def _with_scores_of(self, batch: Source) -> "Stream":
        step, scorer = batch.n_rows // BATCH_SCORES + 1, self.scorer

        def score(block: Any) -> list[Array]:
            some = block.thinned(step).split()
            about = (
                some.rows.labels,
                step * some.rows.row_weights(),
                np.full(some.n_rows, self.scorer_weight),
            )
            return [np.vstack((*about, some.matvec(scorer)))]

        held_out = np.hstack([self.held_out] * (self.held_out is not None) + batch.sum(score))
        is_recent = held_out[2] > self.scorer_weight / GROWTH**2
        return replace(self, held_out=held_out[:, is_recent][:, -KEPT_SCORES:])

    def _solve(self, ridge: Array) -> tuple[Centred, Factor, Array]:
        centred = Centred(self.moments, self.intercept)
        if self.triangle is None:
            factor = Factor.of_gram(centred.gram(), ridge, DEPENDENT)
            whitened = factor.forward(centred.cross)
        else:
            factor, whitened = factor_triangle(self.triangle, centred, self.shift, ridge)
        return centred, factor, centred.params(factor.coefficients(whitened), centred.target_mean)

    def solve(self, ridge: Array) -> tuple[Array, Array, float, bool]:
        """Coefficients, intercepts, the temperature, and whether the first two are accurate."""
        centred, factor, params = self._solve(ridge)
        coef = params[:, : factor.size].copy()
        intercept = params[:, -1] * self.intercept - (
            0 if self.shift is None else coef @ self.shift
        )
        scored = self._simulated(centred, factor, coef, ridge)
        if self.held_out is not None:
            labels, weights = self.held_out[0].astype(np.intp), self.held_out[1]
            seen = self.held_out[3:], Rows(labels, weights, len(self.class_totals))
            scored = seen if self._is_typical(seen, scored) else scored
        temperature = fit_temperature(*scored, self.class_sizes)
        is_accurate = self.triangle is not None or self._sums_suffice(centred, factor)
        return coef, intercept, temperature, is_accurate

    def _sums_suffice(self, centred: Centred, factor: Factor) -> bool:
        """Products with the targets keep all their digits, so they show a wrongly lost column."""
        null = factor.null[centred.varies[factor.dropped]]
        sizes = (factor.scale + raw_norms(centred, self.shift) / 16) * np.sqrt(centred.weight)
        is_lost = np.abs(centred.cross @ null.T) > DEPENDENT * (np.abs(null) @ sizes)
        return factor.least_pivot**2 > DOUBTFUL and not is_lost.any()

    def _simulated(
        self, centred: Centred, factor: Factor, coef: Array, ridge: Array
    ) -> tuple[Array, Rows]:
        """Normal scores with each class's mean and the pooled covariance, as if held out."""
        present = np.flatnonzero(self.class_totals)
        totals = self.class_totals[present]
        means = (self.class_sums[present] / totals[:, np.newaxis] - centred.mean) @ coef.T
        spread = coef @ (centred.cross - ridge * coef).T  # By the normal equations.
        within = (spread - (means.T * totals) @ means) / centred.weight
        values, axes = np.linalg.eigh(within)
        count = SIMULATED_ROWS // (2 * len(present)) + 1
        noise = np.random.default_rng(0).standard_normal((len(coef), len(present), count))
        noise = np.tensordot(
            axes * np.sqrt(values.clip(0)), np.concatenate((noise, -noise), axis=2), 1
        )
        fitted = (noise + (means + centred.target_mean).T[..., np.newaxis]).reshape(len(coef), -1)
        rows = Rows(present.repeat(2 * count), totals.repeat(2 * count), len(self.class_totals))
        shrunk = ridge.any() and np.sum(np.square(factor.forward(np.diag(np.sqrt(ridge)))))
        leverage = min((factor.rank - shrunk + self.intercept) / self.class_sizes.sum(), 0.9)
        return leave_one_out(fitted, fitted - rows.targets(), np.array(leverage), 1.0), rows

    def _is_typical(self, seen: tuple[Array, Rows], simulated: tuple[Array, Rows]) -> bool:
        def error(scores: Array, rows: Rows) -> float:
            return SQUARED.evaluate(scores.copy(), rows).loss / rows.class_totals().sum()

        totals = seen[1].class_totals()
        shares = totals / totals.sum() - self.class_totals / self.class_totals.sum()
        is_close = 1 / ERROR_MISMATCH < error(*seen) / error(*simulated) < ERROR_MISMATCH
        return (
            len(seen[1]) >= ENOUGH_SCORES and np.abs(shares).sum() / 2 < SHARE_MISMATCH and is_close
        )
