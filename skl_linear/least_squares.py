"""Least squares on one-of-K targets."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from ._base import LinearClassifier, Packable
from ._callbacks import reports_progress
from ._data.shift import choose_shift
from ._data.threads import own_threads
from ._messages import warn_about_least_squares, warn_automatic_alpha
from ._model.columns import Columns
from ._model.moments import Moments
from ._solvers.least_squares.solve import ALWAYS_DIRECT, needs_gram, solve_least_squares
from ._solvers.least_squares.stream import Stream
from ._tuning.defaults import automatic_ridge, why_least_squares_overfits
from ._typing import Matrix
from ._validation.batch import Batch, check_classes
from ._validation.features import check_features
from ._validation.parameters import check_flag, check_number, check_penalty
from ._validation.penalty import PenaltyTerms
from ._validation.training import ABSENT, training_data

__all__ = ["LeastSquaresOneOfKClassifier"]

# Up to this many features, fit keeps its moments (0.5 MB) so that partial_fit can go on from them.
CONTINUED_FEATURES = 256


class _SolvedOnDemand:
    """A fitted attribute that partial_fit leaves unset. Once it is set, this is not consulted."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, estimator: Any, owner: type) -> Any:
        if estimator is None:
            return self
        if "_stream_" not in vars(estimator):
            raise NotFittedError(f"This {owner.__name__} is not fitted, so it has no {self.name}.")
        estimator._solve_stream()
        return vars(estimator)[self.name]


class _NoPartialFit(ValueError, AttributeError):
    """It is an AttributeError too, so that wrappers which look for the method see none."""


class _UnlessAuto:
    """As scikit-learn's ``available_if``, but with a message that says what to do."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self.method = method

    def __get__(self, estimator: Any, owner: type) -> Any:
        if isinstance(getattr(estimator, "alpha", None), str):
            raise _NoPartialFit(
                'partial_fit keeps no rows, so it cannot choose alpha="auto". Set alpha and '
                "penalty_factor to the alpha_ and penalty_factor_ of a fit to a sample."
            )
        return self.method.__get__(estimator, owner)


class LeastSquaresOneOfKClassifier(LinearClassifier):
    """Least squares on 0/1 one-of-K targets, with calibrated probabilities.

    Parameters
    ----------
    alpha : float, "auto" or None, default=None
        Strength of the L2 penalty, as in ``RidgeClassifier``; 0.0 is the exact, minimum-norm fit.
        "auto" chooses it for held-out log-loss, with each coefficient in units of its column's
        spread. None is 0.0 where the data determine such a fit, and else "auto" with a warning.
    penalty_factor : float, array-like of shape (n_features,) or mapping, default=None
        As in `CEELogisticClassifier`.
    fit_intercept : bool, default=True
        Whether to fit an intercept. It is never penalised.
    class_weight : dict or "balanced", default=None
        A weight for each class, which multiplies ``sample_weight``.
    tol : float, default=1e-6
        Where X is too large to factor, each fitted score is proved to be within ``sqrt(tol)`` of
        the optimum's.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels, or the columns of a matrix y in their own order.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The weights for the 0/1 targets, of minimum norm where they are not unique. For two
        classes, the second class's weights minus the first's.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The intercepts, likewise.
    temperature_ : float
        ``predict_proba`` is ``softmax(scores / temperature_)``. It minimises the log-loss of
        leave-one-out scores.
    alpha_ : float
        ``alpha``, or the value that was chosen.
    penalty_factor_ : ndarray of shape (n_features,)
        Each feature's share of the penalty. With ``alpha_`` it refits the model.
    dual_gap_ : float
        A proved bound on the objective less its minimum. It is 0 after a direct solve, which leaves
        only rounding, and infinite after `partial_fit`, which has no rows to check.
    decision_boundary_ : DecisionBoundary
        The exact boundary between the predicted classes.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if X had names that are all strings.

    Examples
    --------
    >>> from skl_linear import LeastSquaresOneOfKClassifier
    >>> from skl_linear.datasets import make_diagonal_bands
    >>> X, y = make_diagonal_bands()
    >>> LeastSquaresOneOfKClassifier().fit(X, y).score(X, y)
    0.725
    """

    coef_: Any = _SolvedOnDemand()
    intercept_: Any = _SolvedOnDemand()
    temperature_: Any = _SolvedOnDemand()
    penalty_factor_: Any = Packable()
    alpha_: float

    def __init__(
        self,
        alpha: float | str | None = None,
        *,
        penalty_factor: Any = None,
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-6,
    ) -> None:
        self.alpha = alpha
        self.penalty_factor = penalty_factor
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol

    @reports_progress
    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. If that fails, any earlier model stays as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            Numeric features, in any units. It may be a memory map, or a Dask array or data frame.
        y : array-like of shape (n_samples,) or (n_samples, n_classes)
            Class labels; or how much of each class a row holds: one-of-K, soft labels or counts.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 is the same as giving the row twice.

        Returns
        -------
        self
            The fitted estimator.
        """
        alpha, tol = self._check_alpha(), check_number(self.tol, "tol")
        intercept = check_flag(self.fit_intercept, "fit_intercept")
        data = training_data(X, y, sample_weight, self.class_weight)
        terms = PenaltyTerms(data, self.penalty_factor, None, intercept)
        factors, cause, moments = terms.factors, "", None
        if model := data.lone_class_model():
            state = terms.fitted_state(factors) | {"alpha_": alpha or 0.0, "dual_gap_": np.inf}
            return self._set_fitted(data, model, **state, temperature_=1.0)

        with data.source(intercept, penalised=bool(alpha)) as source:
            # The choice of alpha reuses the moments, and so does a later partial_fit.
            most = CONTINUED_FEATURES if alpha else ALWAYS_DIRECT
            if source.n_features <= most and needs_gram(source, bool(alpha)):
                moments = Moments.of(source)
            if self.alpha is None:
                cause = why_least_squares_overfits(source, data.units, moments)
            if alpha is None or cause:
                given = factors if terms.is_given else None
                alpha, factors, moments = automatic_ridge(data, Columns(source), given, moments)
            ridge = alpha / data.weight_scale * factors
            solution = solve_least_squares(source, ridge, data.units, moments, tol)
            model = data.model(source, solution.params)

        if cause:
            warn_automatic_alpha(cause)
        warn_about_least_squares(solution, data)
        state = terms.fitted_state(factors) | {
            "alpha_": alpha,
            "temperature_": solution.temperature,
        }
        state["dual_gap_"] = solution.gap * data.weight_scale
        can_go_on = data.n_features <= CONTINUED_FEATURES and len(data.present) == len(data.classes)
        if moments is not None and can_go_on:
            sizes = source.class_totals / data.units
            state["_stream_"] = vars(Stream.of(source, moments, data.weight_scale, sizes))
        return self._set_fitted(data, model, **state)

    @_UnlessAuto
    def partial_fit(
        self, X: Matrix, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Add a batch. The coefficients are then those of one `fit` to all the rows so far.

        An ``alpha`` of None counts as 0. Only sums are kept, and they are solved when the model
        is next used. A batch that fails changes nothing. After `fit` it goes on from that data if
        there are at most 256 features, and no more features than rows; otherwise it raises.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            Numeric features, at most 10,000 of them.
        y : array-like of shape (n_samples,) or (n_samples, n_classes)
            As for `fit`. A batch may hold any of the classes, even only one.
        classes : array-like of shape (n_classes,), default=None
            Every label that will occur. It is needed on the first call, unless y is a matrix.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 is the same as giving the row twice.

        Returns
        -------
        self
            The updated estimator.
        """
        alpha = self._check_alpha() or 0.0
        intercept = check_flag(self.fit_intercept, "fit_intercept")
        is_first = not hasattr(self, "classes_")
        values, names = check_features(X) if is_first else self._check_new_rows(X)
        names = names if is_first else getattr(self, "feature_names_in_", None)
        classes = check_classes(classes, None if is_first else self.classes_, y)
        batch = Batch(values, names, y, sample_weight, self.class_weight, classes)
        stream = None if is_first else self._stream_so_far(intercept)
        if not len(batch.rows):
            return self  # No row has any weight.
        if intercept:
            batch.shift = choose_shift(values, batch.chosen) if stream is None else stream.shift
        factors = PenaltyTerms(batch, self.penalty_factor, None, intercept).factors
        with batch.source(intercept, alpha > 0) as source:
            if stream is None:
                stream = Stream.begin(source, batch.class_sizes, alpha * factors)
            else:
                stream = stream.plus(source, batch.class_sizes, alpha * factors)
        state = {"alpha_": alpha, "penalty_factor_": np.array(factors), "dual_gap_": np.inf}
        return self._set_fitted(batch, None, **state, _stream_=vars(stream))

    def _check_alpha(self) -> float | None:
        """None for "auto"; the default counts as 0."""
        alpha = 0.0 if self.alpha is None else check_penalty(self.alpha, "alpha", "[)")
        if self.alpha is None and self.penalty_factor is not None:
            raise ValueError(
                "penalty_factor shapes the penalty, but by default there is none. Set alpha, for "
                'example alpha="auto".'
            )
        return alpha

    def _added_since_format_1(self) -> dict[str, Any]:
        alpha = self.__dict__.pop("_pending_alpha_", self.alpha)
        ones = (self.n_features_in_,), 1.0, np.arange(0), np.zeros(0)
        return super()._added_since_format_1() | {"alpha_": alpha, "_penalty_factor_": ones}

    def _stream_so_far(self, intercept: bool) -> Stream:
        if "_stream_" not in vars(self):
            raise ValueError(
                "partial_fit cannot go on from this fit, which kept no moments: it had over "
                f"{CONTINUED_FEATURES} features, more features than rows, or a weightless class. "
                "Pass the first batch to partial_fit too, on a new estimator."
            )
        stream = Stream(**self._stream_)
        if stream.intercept != intercept:
            raise ValueError("fit_intercept cannot change between batches.")
        return stream

    def _solve_stream(self) -> None:
        stream = Stream(**self._stream_)
        with own_threads():
            coef, intercept, temperature, is_accurate = stream.solve(
                self.alpha_ * self.penalty_factor_
            )
        if not is_accurate:
            warnings.warn(
                "The columns are too nearly dependent for sums alone, so this model may differ "
                "from that of fit. Begin partial_fit with a larger and more varied batch, centre "
                "the columns before taking powers, or use fit.",
                ConvergenceWarning,
                stacklevel=3,
            )
        if len(coef) > 1:
            intercept[stream.class_totals == 0] = ABSENT
        self.coef_, self.intercept_, self.temperature_ = coef, intercept, temperature
