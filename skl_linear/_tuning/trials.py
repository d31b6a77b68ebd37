"""The automatic penalty's trials: by leave-one-out if that is cheap, else on held-out rows."""

from collections.abc import Callable

import numpy as np

from .._data.block import Block
from .._linalg.cholesky import DampedCholesky
from .._linalg.leverages import leave_one_out, variances, whitening
from .._model.columns import Columns
from .._model.holdout import HoldOut
from .._model.loss import curvatures
from .._model.moments import Moments
from .._model.objective import Objective
from .._model.penalty import Penalty
from .._solvers.descent import Descent
from .._solvers.goals import Near
from .._solvers.least_squares.iterative import Iterative
from .._solvers.least_squares.primal import fit_primal
from .._solvers.least_squares.solve import ALWAYS_DIRECT
from .._solvers.least_squares.temperature import fit_temperature
from .._solvers.logistic.start import cold_start
from .._solvers.progress import watched_by
from .._typing import Array
from .auto import Trials, capped_loss, held_out_error, is_wide

# Leverages are used with up to so many columns, or if they take up to so many multiplications.
FEW_COLUMNS, LEVERAGE_WORK = 40, 1.5e9
# Trials that use them end this many observations from their minimum, or nearer.
NEAR = 1e-3
WILD_SCORE = 3.0


class LogisticTrials(Trials):
    usual_strength = 0.1

    def __init__(
        self, columns: Columns, units: Array, bounds: Array | None, max_iter: int, factors: Array
    ) -> None:
        source, order = columns.source, int(columns.centred.varies.sum())
        can_rotate = is_wide(source) and bounds is None
        order = min(order, source.n_rows) if can_rotate else order
        by_leverages = (
            order <= FEW_COLUMNS or source.n_scores * source.n_rows * order**2 <= LEVERAGE_WORK
        )
        by_leverages &= can_rotate or source.n_features <= ALWAYS_DIRECT
        super().__init__(columns, units, factors, rotate=by_leverages and can_rotate)
        self.bounds, self.max_iter = bounds, max_iter
        self.split = None if by_leverages else HoldOut(source, columns.centred, units)
        self.source = (self.source if self.split is None else self.split.training).for_many_passes()
        self.descent: Descent | None = None

    def _fit(self, strength: float, start: Array | None, tol: float) -> tuple[Array, float, float]:
        source = self.source
        penalty = Penalty.of(strength * self.factors, source.intercept, bounds=self.bounds)
        objective = Objective(source, penalty)
        if self.split is None:
            tol = min(tol, NEAR * self.unit / source.null_loss)
        with watched_by(None):
            if start is None or self.descent is None:
                start, previous = cold_start(source, penalty)
                self.descent = Descent(source, self.max_iter, previous)
            params, _, point, *_ = self.descent.minimise(objective, start, Near(tol))
        if self.split is not None:
            error = held_out_error(point.value, tol, self.unit)
            return params, capped_loss(*self.split.scores(params)), error
        held_out = approximate_leave_one_out(objective, params, self.units)

        def loss(block: Block) -> float:
            block = block.split() if block.rows.are_counts(self.units) else block
            return capped_loss(held_out(block), block.rows)

        return params, source.sum(loss, large=True), 0.0


def approximate_leave_one_out(
    objective: Objective, params: Array, units: Array
) -> Callable[[Block], Array]:
    """The function that gives a block's scores, each from a fit with one observation less.

    Each class is taken on its own Gram matrix. Coefficients at a bound stay there.
    """
    penalty, evaluate = objective.penalty, objective.loss.evaluate
    point = objective.evaluate(
        params, lambda block, errors: block.grams(curvatures(errors, block.rows))
    )
    is_held = ~penalty.movable(params, point.gradient)
    roots = []
    for gram, held in zip(point.collected, is_held, strict=True):
        gram[held] = gram[:, held] = 0.0
        roots.append(whitening(DampedCholesky(gram, penalty.ridge).lower) * ~held)
    whitenings = np.array(roots)

    def held_out(block: Block) -> Array:
        rows, scores = block.rows, block.matvec(params)
        _, residuals, errors, _ = evaluate(scores.copy(), rows)
        reach = variances(block, whitenings) * np.minimum(units[rows.labels], rows.row_weights())
        return leave_one_out(scores, residuals, reach, curvatures(errors, rows.with_weights(None)))

    return held_out


class LeastSquaresTrials(Trials):
    """The loss is that of probabilities at each trial's best temperature."""

    usual_strength = 1.0

    def __init__(
        self, columns: Columns, units: Array, moments: Moments | None, factors: Array
    ) -> None:
        source = columns.source
        is_direct = moments is not None or (is_wide(source) and source.n_rows <= ALWAYS_DIRECT)
        super().__init__(columns, units, factors, rotate=is_direct and moments is None)
        self.split = None if is_direct else HoldOut(source, columns.centred, units)
        if self.split is None:
            self.moments = moments or Moments.of(self.source)
        else:
            self.iterative = Iterative(source, columns.centred)

    def _fit(self, strength: float, start: Array | None, tol: float) -> tuple[Array, float, float]:
        ridge, error = strength * self.factors, 0.0
        if self.split is None:
            params, (rows, _, scores), *_ = fit_primal(self.source, ridge, self.units, self.moments)
        else:
            params, _, point, *_ = self.iterative.fit(self.split.training, ridge, start, Near(tol))
            scores, rows = self.split.scores(params)
            error = held_out_error(point.value, tol, self.unit)
        # Scores belong near 0 to 1. A wild one would otherwise decide the temperature.
        scores = scores.clip(-WILD_SCORE, WILD_SCORE)
        temperature = fit_temperature(scores, rows, self.original.class_totals / self.units)
        return params, capped_loss(scores, rows, temperature), error
