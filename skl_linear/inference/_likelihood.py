"""A fitted model's likelihood on its own data, or the reason why inference would not be valid."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack

from .._data.block import Block
from .._data.products import sum_arrays
from .._data.source import Source
from .._geometry.unwrap import dense_coef, final_step
from .._model.firth import FirthObjective
from .._model.hessian import hessian
from .._model.movement import movement
from .._model.objective import Objective, Point
from .._model.penalty import Penalty
from .._solvers.cholesky import DampedCholesky
from .._solvers.independent import Independent, check_order
from .._typing import Array, Matrix
from .._validation.features import check_columns
from .._validation.labels import codes_among
from .._validation.training import TrainingData
from ..logistic import CEELogisticClassifier
from ..logistic_cv import CEELogisticClassifierCV

# A Hessian with a pivot under this share of its diagonal may have dependent columns.
DEPENDENT = 1e-7
# Newton steps go on until the next would gain less than this a row, which settles seven digits.
SETTLED_GAP = 1e-15
MAX_STEPS = 50
# A term is identified if no null direction moves it by more than this share of its parts.
UNMOVED = 1e-8


@contextmanager
def likelihood_of(
    estimator: Any,
    X: Matrix,
    y: Any,
    sample_weight: Any,
    covariance: str = "model",
    reference: Any = None,
) -> Iterator["Likelihood"]:
    model, steps, names = final_step(estimator)
    _refuse_invalid(model)
    if model.firth and covariance == "robust":
        raise ValueError('A Firth fit has no robust covariance. Use covariance="model".')
    for step in steps:
        X = step.transform(X)
    X, _ = check_columns(X, model.n_features_in_, getattr(model, "feature_names_in_", None))
    data = TrainingData(X, y, sample_weight, None)
    if data.classes.tolist() != model.classes_.tolist() or np.any(
        np.abs(data.class_totals - model.class_totals_) > 1e-9 * model.class_totals_
    ):
        raise ValueError(_OTHER_DATA.format("their class counts differ"))
    if len(data.present) < len(data.classes):
        raise ValueError("A class has no weight, so it has no estimates. Refit without its rows.")
    first = 0 if reference is None else int(codes_among(model.classes_, [reference], 1)[0])
    with data.source(model.fit_intercept, penalised=False) as source:
        check_order(source, "Inference")
        yield Likelihood(
            model, names, source.for_many_passes(), data.weight_scale, covariance == "robust", first
        )


_OTHER_DATA = (
    "The model was not fitted to these data: {}. Pass the X, y and sample_weight that fit was "
    "given; if you did, the fit has not converged, so refit with a larger max_iter."
)


def _refuse_invalid(model: Any) -> None:
    if isinstance(model, CEELogisticClassifierCV):
        cause, remedy = "is penalised", "Fit CEELogisticClassifier() instead"
    elif not isinstance(model, CEELogisticClassifier):
        raise TypeError(f"Inference needs a CEELogisticClassifier, not {type(model).__name__}.")
    elif model.separated_:
        cause, remedy = "is of separated classes", "Drop or merge the columns that separate them"
        remedy += ", or refit with firth=True" * (len(model.classes_) == 2)
    elif model.C_ < np.inf:
        cause, remedy = "is penalised", "Refit with the default C=np.inf, or with firth=True"
    elif model.bounds is not None:
        cause, remedy = "is bounded", "Refit without bounds"
    elif model.class_weight is not None:
        cause, remedy = "is class-weighted", "Refit without class_weight, and move the threshold"
    else:
        return
    raise ValueError(f"This fit {cause}, so its standard errors would not be valid. {remedy}.")


class Likelihood:
    """Estimates are held as one vector: independent columns, for each class but the reference.

    A linear function of the user's terms (features, then intercept) is brought there by `contrast`.
    """

    def __init__(
        self,
        model: Any,
        names: list[str],
        source: Source,
        scale: float,
        robust: bool,
        reference: int,
    ) -> None:
        self.model, self.names, self.original = model, names, source
        self.scale, self.robust, self.reference = scale, robust, reference
        params = source.to_params(dense_coef(model), model.intercept_)
        self.others = (
            np.arange(1) if len(params) == 1 else np.delete(np.arange(len(params)), reference)
        )
        params = params if len(params) == 1 else params - params[reference]
        self.columns: Independent | None = None
        self.objective = Objective(source, Penalty(np.zeros(source.width)))
        start = params[self.others].ravel()
        state = None if model.firth else self.at(start)
        if state is None or DampedCholesky(state[2]).count_flat(DEPENDENT):
            self.columns = Independent(source)
            reduced = self.columns.source
            self.objective = Objective(reduced, Penalty(np.zeros(reduced.width)))
            self.objective = FirthObjective(reduced, scale) if model.firth else self.objective
            start = self.columns.reduce(params)[self.others].ravel()
            state = self.at(start)
        self._settle(start, *state)

    def at(self, estimates: Array) -> tuple[Point, Array, Array]:
        """The objective there, with its gradient and Hessian over the estimates."""
        point = self.objective.evaluate(self._params(estimates), hessian)
        if not np.isfinite(point.gradient.sum()):
            raise FloatingPointError("the gradient is not finite")
        return point, point.gradient[self.others].ravel(), self._among_others(point.collected)

    def _params(self, estimates: Array) -> Array:
        params = np.zeros((self.original.n_scores, self.objective.source.width))
        params[self.others] = estimates.reshape(len(self.others), -1)
        return params

    def _among_others(self, matrix: Array) -> Array:
        if self.original.n_scores == 1:
            return matrix
        kept = np.arange(len(matrix)).reshape(self.original.n_scores, -1)[self.others].ravel()
        return matrix[np.ix_(kept, kept)]

    def _settle(self, estimates: Array, point: Point, gradient: Array, information: Array) -> None:
        """Check that the fit is at these data's optimum, and take it to its last digits."""
        n_rows = self.original.n_rows
        for count in range(MAX_STEPS):
            factor = DampedCholesky(information)
            step = -factor.solve(gradient)
            gap = -gradient @ step / 2
            if gap <= SETTLED_GAP * n_rows:
                break
            if count == 0 and self._is_beyond_tolerance(point, step, gap):
                raise ValueError(_OTHER_DATA.format("the gradient there is not zero"))
            estimates = estimates + step
            point, gradient, information = self.at(estimates)
        self.estimates, self.point, self.information = estimates, point, information
        self.inverse = lapack.dpotrs(factor.lower, np.eye(len(estimates)), lower=1)[0]

    def _is_beyond_tolerance(self, point: Point, step: Array, gap: float) -> bool:
        tol, change = max(self.model.tol, 1e-8), self._params(step)
        moved = movement(self.objective.source, point.params, change, point.params).probability
        return bool(gap > tol * point.value or moved > 2 * np.sqrt(tol))

    @cached_property
    def covariance(self) -> Array:
        if not self.robust:
            return self.inverse / self.scale

        def spread(block: Block, residuals: Array) -> Array:
            roots = residuals[:, np.newaxis] * np.sqrt(block.row_weights())
            slopes = (
                (roots[..., rows] * chunk.design()).reshape(-1, chunk.n_rows)
                for rows, chunk in block.chunks(len(roots) * block.width)
            )
            return sum_arrays(part @ part.T for part in slopes)

        middle = self._among_others(self.objective.evaluate(self.point.params, spread).collected)
        return self.inverse @ middle @ self.inverse / self.scale

    def contrast(self, terms: Array) -> tuple[Array, Array]:
        """Weights on one class's terms, as weights on its estimates; and which are identified."""
        source, d = self.original, self.original.n_features
        shifted = terms[:, : source.width].copy()
        if source.shift is not None:
            shifted[:, :d] -= terms[:, d:] * source.shift
        if self.columns is None:
            return shifted, np.ones(len(terms), bool)
        null = self.columns.centred.params(self.columns.factor.null, 0.0)
        sizes = np.abs(null)
        if source.intercept:
            centred = self.columns.centred
            sizes[:, -1] = sizes[:, :d] @ np.sqrt(centred.moments.squares / centred.weight)
        identified = np.all(
            np.abs(shifted @ null.T) <= UNMOVED * (np.abs(shifted) @ sizes.T), axis=1
        )
        return shifted @ self.columns.basis.T, identified
