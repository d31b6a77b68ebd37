"""Least squares on one-of-K targets."""

import warnings
from typing import Any, Self

from sklearn.exceptions import ConvergenceWarning, NotFittedError

from ._base import LinearClassifier
from ._callbacks import reports_progress
from ._data.shift import choose_shift
from ._data.threads import own_threads
from ._messages import warn_about_least_squares
from ._model.moments import Moments
from ._solvers.least_squares.solve import needs_gram, solve_least_squares
from ._solvers.least_squares.stream import Stream
from ._typing import Matrix
from ._validation.batch import Batch, check_classes
from ._validation.features import check_features
from ._validation.parameters import check_flag, check_number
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
        if "_pending_alpha_" not in vars(estimator):
            raise NotFittedError(f"This {owner.__name__} is not fitted, so it has no {self.name}.")
        estimator._solve_stream()
        return vars(estimator)[self.name]


class LeastSquaresOneOfKClassifier(LinearClassifier):
    """Least squares on 0/1 one-of-K targets, with calibrated probabilities.

    Parameters
    ----------
    alpha : float, default=0.0
        Strength of the L2 penalty, as in ``RidgeClassifier``.
    fit_intercept : bool, default=True
        Whether to fit an intercept. It is never penalised.
    class_weight : dict or "balanced", default=None
        A weight for each class, which multiplies ``sample_weight``.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The weights for the 0/1 targets, of minimum norm where they are not unique. For two
        classes, the second class's weights minus the first's.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The intercepts, likewise.
    temperature_ : float
        ``predict_proba`` is ``softmax(scores / temperature_)``. It minimises the log-loss of
        leave-one-out scores.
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

    def __init__(
        self,
        alpha: float = 0.0,
        *,
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight

    @reports_progress
    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. If that fails, any earlier model stays as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            Numeric features, in any units. It may be a memory map, or a Dask array or data frame.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 is the same as giving the row twice.

        Returns
        -------
        self
            The fitted estimator.
        """
        alpha = check_number(self.alpha, "alpha")
        intercept = check_flag(self.fit_intercept, "fit_intercept")
        data = training_data(X, y, sample_weight, self.class_weight)
        if model := data.lone_class_model():
            return self._set_fitted(data, model, temperature_=1.0)

        with data.source(intercept, alpha > 0) as source:
            moments = None
            if data.n_features <= CONTINUED_FEATURES and needs_gram(source, alpha):
                moments = Moments.of(source)
            solution = solve_least_squares(source, alpha / data.weight_scale, data.units, moments)
            model = data.model(source, solution.params)

        warn_about_least_squares(solution, data)
        state: dict[str, Any] = {"temperature_": solution.temperature}
        if moments is not None and len(data.present) == len(data.classes):
            sizes = source.class_totals / data.units
            state["_stream_"] = vars(Stream.of(source, moments, data.weight_scale, sizes))
        return self._set_fitted(data, model, **state)

    def partial_fit(
        self, X: Matrix, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Add a batch. The coefficients are then those of one `fit` to all the rows so far.

        Only sums are kept, and they are solved when the model is next used. A batch that fails
        changes nothing. After `fit` it goes on from that data if there are at most 256 features,
        and no more features than rows; otherwise it raises.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            Numeric features, at most 10,000 of them.
        y : array-like of shape (n_samples,)
            Class labels. A batch may hold any of the classes, even only one.
        classes : array-like of shape (n_classes,), default=None
            Every label that will occur. It is needed on the first call.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 is the same as giving the row twice.

        Returns
        -------
        self
            The updated estimator.
        """
        alpha = check_number(self.alpha, "alpha")
        intercept = check_flag(self.fit_intercept, "fit_intercept")
        is_first = not hasattr(self, "classes_")
        values, names = check_features(X) if is_first else self._check_new_rows(X)
        names = names if is_first else getattr(self, "feature_names_in_", None)
        classes = check_classes(classes, None if is_first else self.classes_)
        batch = Batch(values, names, y, sample_weight, self.class_weight, classes)
        stream = None if is_first else self._stream_so_far(intercept)
        if not len(batch.labels):
            return self  # No row has any weight.
        if intercept:
            batch.shift = choose_shift(values, batch.rows) if stream is None else stream.shift
        with batch.source(intercept, alpha > 0) as source:
            if stream is None:
                stream = Stream.begin(source, batch.class_sizes, alpha)
            else:
                stream = stream.plus(source, batch.class_sizes, alpha)
        return self._set_fitted(batch, None, _stream_=vars(stream), _pending_alpha_=alpha)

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
            coef, intercept, temperature, is_accurate = stream.solve(self._pending_alpha_)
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
