"""A fitted model's likelihood on its own data, or the reason why inference would not be valid."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from .._data.block import Block
from .._data.source import Source
from .._data.threads import Largest
from .._floats import TINY
from .._linalg.cholesky import DampedCholesky
from .._linalg.independent import Independent, is_clearly_independent, order_refusal
from .._model.firth import FirthObjective
from .._model.objective import Objective, Point
from .._model.softmax import log_softmax, softmax
from .._pipelines.unwrap import Unwrapped, dense_coef, unwrap
from .._solvers.descent import Descent
from .._solvers.goals import Near, Result
from .._solvers.preconditioners.confined import Whole
from .._solvers.witness import thinning
from .._typing import Array, Matrix
from .._validation.features import check_columns
from .._validation.labels import codes_among
from .._validation.penalty import check_bounds
from .._validation.text import listing
from .._validation.training import TrainingData
from ..logistic import CEELogisticClassifier
from ..logistic_cv import CEELogisticClassifierCV
from ._sampling import Sampling
from ._terms import Terms

# The estimates are refined until a step would gain less than this share, which settles seven
# digits.
SETTLED = 1e-15
MAX_ITER = 200


@contextmanager
def likelihood_of(
    estimator: Any,
    X: Matrix,
    y: Any,
    sample_weight: Any,
    covariance: str = "model",
    groups: Any = None,
    weights: str | None = None,
    reference: Any = None,
) -> Iterator["Likelihood"]:
    unwrapped = unwrap(estimator)
    _refuse_invalid(model := unwrapped.classifier)
    X, _ = check_columns(
        unwrapped.transform(X), model.n_features_in_, getattr(model, "feature_names_in_", None)
    )
    data = TrainingData(X, y, sample_weight, None, model.classes_)
    if np.any(np.abs(data.class_totals - model.class_totals_) > 1e-9 * model.class_totals_):
        raise ValueError(_OTHER_DATA.format("their class counts differ"))
    if len(data.present) < len(data.classes):
        raise ValueError("A class has no weight, so it has no estimates. Refit without its rows.")
    sampling = Sampling(data, sample_weight, covariance, groups, weights)
    if model.firth and sampling.covariance != "model":
        raise ValueError(
            'A Firth fit has no other covariance. Use covariance="model", with no groups or '
            "sampling weights."
        )
    first = 0 if reference is None else int(codes_among(model.classes_, [reference], 1)[0])
    pinned = _take_out_offsets(unwrapped, data)
    with data.source(model.fit_intercept, penalised=False) as source:
        if refusal := order_refusal(source.n_scores * source.width, "Inference"):
            raise ValueError(refusal)
        yield Likelihood(unwrapped, data, source.for_many_passes(), sampling, pinned, first)


def _take_out_offsets(unwrapped: Unwrapped, data: TrainingData) -> Array:
    """Move pinned columns from X to the rows' offsets, and return their coefficients."""
    model = unwrapped.classifier
    data.names = getattr(model, "feature_names_in_", None)
    if model.bounds is None or (bounds := check_bounds(model.bounds, data)) is None:
        return np.full(data.n_features, np.nan)
    is_pinned, coef = bounds[0] == bounds[1], dense_coef(model)
    is_active = np.any((coef <= bounds[0]) | (coef >= bounds[1]), axis=0) & ~is_pinned
    if is_active.any():
        names = listing("column", np.array(unwrapped.feature_names, object)[is_active])
        raise ValueError(
            f"This fit is bounded, and at a bound in {names}, so its standard errors would not be "
            "valid. Refit without that bound, or pin the coefficient there."
        )
    # With more classes, each has the same offset, which changes nothing.
    offsets = np.where(is_pinned, bounds[0], 0.0) * (len(coef) == 1)
    if offsets.any():
        data.rows.offsets = (data.X @ offsets)[slice(None) if data.chosen is None else data.chosen]
    if is_pinned.any():
        data.X = data.X @ sparse.diags_array(1.0 - is_pinned)
    return np.where(is_pinned, offsets, np.nan)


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
        takes_firth = not order_refusal(model.coef_.shape[0] * (model.n_features_in_ + 1), "")
        remedy += ", or refit with firth=True" * (takes_firth and model.bounds is None)
    elif model.C_ < np.inf:
        cause, remedy = "is penalised", "Refit with the default C=np.inf, or with firth=True"
    elif model.class_weight is not None:
        cause, remedy = "is class-weighted", "Refit without class_weight, and move the threshold"
    else:
        return
    raise ValueError(f"This fit {cause}, so its standard errors would not be valid. {remedy}.")


class Likelihood:
    """Estimates are held as one vector: independent columns, for each class but the reference.

    `terms` brings a linear function of the user's terms there.
    """

    def __init__(
        self,
        unwrapped: Unwrapped,
        data: TrainingData,
        source: Source,
        sampling: Sampling,
        pinned: Array,
        reference: int,
    ) -> None:
        self.model = model = unwrapped.classifier
        self.unwrapped, self.names, self.data = unwrapped, unwrapped.feature_names, data
        self.original, self.rows, self.reference = source, data.rows, reference
        self.sampling, self.scale = sampling, sampling.scale
        params = source.to_params(dense_coef(model) * np.isnan(pinned), model.intercept_)
        self.others = (
            np.arange(1) if len(params) == 1 else np.delete(np.arange(len(params)), reference)
        )
        self.columns: Independent | None = None
        if model.firth or not is_clearly_independent(source, thinning(source.n_rows, source.width)):
            self.columns = Independent(source)
            source, params = self.columns.source, self.columns.reduce(params)
        self.terms = Terms(self.original, self.columns, pinned)
        self.objective = FirthObjective(source, self.scale) if model.firth else Objective(source)
        self._settle(self.from_params(params))

    def at(self, estimates: Array) -> tuple[Point, Array, Array]:
        """The objective there, with its gradient and Hessian over the estimates."""
        point = self.objective.evaluate(self.to_params(estimates), self.objective.loss.hessian)
        if not np.isfinite(point.gradient.sum()):
            raise FloatingPointError("the gradient is not finite")
        return point, point.gradient[self.others].ravel(), self._among_others(point.collected)

    def minimise(self, start: Array, tol: float, contrasts: Array | None = None) -> Result:
        """From these estimates, with ``contrasts @ estimates`` held if they are given."""
        if contrasts is not None:
            contrasts = np.array([self.to_params(contrast) for contrast in contrasts])
            if contrasts.shape[1] > 1:  # They are of differences from the reference.
                contrasts[:, self.reference] = -contrasts.sum(axis=1)
        descent = Descent(
            self.objective.source, MAX_ITER, recipes=[Whole(self.objective, contrasts)]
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
            before, after = (softmax(_scores(block, params)) for params in ends)
            return Largest(np.abs(after - before).max())

        return float(self.objective.source.sum(visit).value)

    @cached_property
    def log_probabilities(self) -> Array:
        """Shape ``(K, rows)``."""
        params = self.point.params
        return np.hstack(self.objective.source.sum(lambda b: [log_softmax(_scores(b, params))]))

    @cached_property
    def probabilities(self) -> Array:
        return np.exp(self.log_probabilities)

    @cached_property
    def residuals(self) -> Array:
        """What each row holds of each class, less its probability."""
        return self.rows.one_of_k() - self.probabilities

    @cached_property
    def sizes(self) -> Array:
        """How many observations each row stands for."""
        return self.scale * self.rows.row_weights()

    @cached_property
    def pearson(self) -> Array:
        """Each row's part of Pearson's chi-squared."""
        return self.sizes * np.add.reduce(np.square(self.residuals) / self.probabilities.clip(TINY))

    @cached_property
    def residual_df(self) -> float:
        return float(self.sampling.copies.sum() * len(self.others) - len(self.estimates))

    @cached_property
    def dispersion(self) -> float:
        return float(self.pearson.sum() / self.residual_df) if self.residual_df > 0 else np.nan

    @cached_property
    def covariance(self) -> Array:
        kind = self.sampling.covariance
        if kind == "robust":
            return self.sampling.sandwich(self)
        if kind == "quasi" and not self.residual_df > 0:
            raise ValueError("The model is saturated, so no dispersion can be estimated.")
        return self.inverse / self.scale * (self.dispersion if kind == "quasi" else 1.0)

    @property
    def freedom(self) -> float:
        """Of Student's t for a Wald statistic. It is normal unless a dispersion was estimated."""
        return self.residual_df if self.sampling.covariance == "quasi" else np.inf


def _scores(block: Block, params: Array) -> Array:
    offsets = block.rows.offsets
    return block.matvec(params) if offsets is None else block.matvec(params) + offsets
