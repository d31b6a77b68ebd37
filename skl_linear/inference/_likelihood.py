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
from .._data.threads import Largest
from .._linalg.cholesky import DampedCholesky
from .._linalg.independent import Independent, is_clearly_independent, order_refusal
from .._model.firth import FirthObjective
from .._model.objective import Objective, Point
from .._model.softmax import softmax
from .._pipelines.unwrap import dense_coef, unwrap
from .._solvers.descent import Descent
from .._solvers.goals import Near, Result
from .._solvers.preconditioners.confined import Whole
from .._solvers.witness import thinning
from .._typing import Array, Matrix
from .._validation.features import check_columns
from .._validation.labels import codes_among
from .._validation.training import TrainingData
from ..logistic import CEELogisticClassifier
from ..logistic_cv import CEELogisticClassifierCV

# The estimates are refined until a step would gain less than this share, which settles seven
# digits.
SETTLED = 1e-15
MAX_ITER = 200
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
    unwrapped = unwrap(estimator)
    _refuse_invalid(model := unwrapped.classifier)
    names = unwrapped.feature_names
    if model.firth and covariance == "robust":
        raise ValueError('A Firth fit has no robust covariance. Use covariance="model".')
    X, _ = check_columns(
        unwrapped.transform(X), model.n_features_in_, getattr(model, "feature_names_in_", None)
    )
    data = TrainingData(X, y, sample_weight, None)
    if data.classes.tolist() != model.classes_.tolist() or np.any(
        np.abs(data.class_totals - model.class_totals_) > 1e-9 * model.class_totals_
    ):
        raise ValueError(_OTHER_DATA.format("their class counts differ"))
    if len(data.present) < len(data.classes):
        raise ValueError("A class has no weight, so it has no estimates. Refit without its rows.")
    first = 0 if reference is None else int(codes_among(model.classes_, [reference], 1)[0])
    with data.source(model.fit_intercept, penalised=False) as source:
        if refusal := order_refusal(source.n_scores * source.width, "Inference"):
            raise ValueError(refusal)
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
        takes_firth = len(model.classes_) == 2 and not order_refusal(model.n_features_in_ + 1, "")
        remedy += ", or refit with firth=True" * (takes_firth and model.bounds is None)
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
        self.columns: Independent | None = None
        if model.firth or not is_clearly_independent(source, thinning(source.n_rows, source.width)):
            self.columns = Independent(source)
            source, params = self.columns.source, self.columns.reduce(params)
        self.objective = FirthObjective(source, scale) if model.firth else Objective(source)
        self._settle(self.from_params(params))

    def at(self, estimates: Array) -> tuple[Point, Array, Array]:
        """The objective there, with its gradient and Hessian over the estimates."""
        point = self.objective.evaluate(self.to_params(estimates), self.objective.loss.hessian)
        if not np.isfinite(point.gradient.sum()):
            raise FloatingPointError("the gradient is not finite")
        return point, point.gradient[self.others].ravel(), self._among_others(point.collected)

    def minimise(self, start: Array, tol: float, contrast: Array | None = None) -> Result:
        """From these estimates, with ``contrast @ estimates`` held if that is given."""
        if contrast is not None:
            contrast = self.to_params(contrast)
            if len(contrast) > 1:  # It is of differences from the reference.
                contrast[self.reference] = -contrast.sum(axis=0)
        descent = Descent(
            self.objective.source, MAX_ITER, recipes=[Whole(self.objective, contrast)]
        )
        return descent.minimise(self.objective, self.to_params(start), Near(tol))

    def from_params(self, params: Array) -> Array:
        return (params if len(params) == 1 else params - params[self.reference])[
            self.others
        ].ravel()

    def to_params(self, estimates: Array) -> Array:
        params = np.zeros((self.original.n_scores, self.objective.source.width))
        params[self.others] = estimates.reshape(len(self.others), -1)
        return params

    def _among_others(self, matrix: Array) -> Array:
        if self.original.n_scores == 1:
            return matrix
        kept = np.arange(len(matrix)).reshape(self.original.n_scores, -1)[self.others].ravel()
        return matrix[np.ix_(kept, kept)]

    def _settle(self, estimates: Array) -> None:
        """Check that the fit is at these data's optimum, and take it to its last digits."""
        point, gradient, information = self.at(estimates)
        factor, tol = DampedCholesky(information), max(self.model.tol, 1e-8)
        step = -factor.solve(gradient)
        if (gain := -gradient @ step / 2) > SETTLED * self.original.n_rows:
            if gain > tol * point.value or self._change(point, step) > 2 * np.sqrt(tol):
                raise ValueError(_OTHER_DATA.format("the gradient there is not zero"))
            estimates = estimates + step
            point, gradient, information = self.at(estimates)
            factor = DampedCholesky(information)
        if gradient @ factor.solve(gradient) / 2 > SETTLED * self.original.n_rows:
            estimates = self.from_params(self.minimise(estimates, SETTLED).params)
            point, gradient, information = self.at(estimates)
            factor = DampedCholesky(information)
        self.estimates, self.point, self.information = estimates, point, information
        self.inverse = lapack.dpotrs(factor.lower, np.eye(len(estimates)), lower=1)[0]

    def _change(self, point: Point, step: Array) -> float:
        """The most that a step changes any row's probability."""
        ends = point.params, point.params + self.to_params(step)

        def visit(block: Block) -> Largest:
            before, after = (softmax(block.matvec(params)) for params in ends)
            return Largest(np.abs(after - before).max())

        return float(self.objective.source.sum(visit).value)

    @cached_property
    def covariance(self) -> Array:
        if not self.robust:
            return self.inverse / self.scale

        def spread(block: Block, residuals: Array) -> Array:
            roots = residuals[:, np.newaxis] * np.sqrt(block.rows.row_weights())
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
