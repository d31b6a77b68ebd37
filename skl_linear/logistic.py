"""Logistic regression, solved to the end."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ._base import LinearClassifier
from ._data.source import Source
from ._model.penalty import Penalty
from ._solvers.logistic.solution import Separation
from ._solvers.logistic.solve import solve_logistic
from ._typing import Array, Matrix
from ._validation.features import same_names
from ._validation.parameters import check_count, check_flag, check_number
from ._validation.training import TrainingData
from .exceptions import SeparationWarning

__all__ = ["CEELogisticClassifier"]


class CEELogisticClassifier(LinearClassifier):
    """Logistic regression that minimises the mean cross-entropy error (CEE).

    The default has no penalty; ``C=1.0`` is scikit-learn's default model. The method is chosen
    from the data, and the columns need no scaling.

    Parameters
    ----------
    C : float, default=np.inf
        Inverse strength of the penalty, as in ``LogisticRegression``.
    fit_intercept : bool, default=True
        Whether to fit an intercept. It is never penalised.
    class_weight : dict or "balanced", default=None
        A weight for each class, which multiplies ``sample_weight``.
    tol : float, default=1e-6
        The objective ends within ``tol`` (relative) of its minimum, and each fitted probability
        within ``sqrt(tol)`` of the optimum's. It does not depend on the units of X.
    max_iter : int, default=1000
        The most iterations for one penalty.
    warm_start : bool, default=False
        Whether to start from the previous fit, if it has the same classes and columns.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        One row for two classes. Collinear columns get the minimum-norm solution.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        With three or more classes the intercepts sum to zero.
    decision_boundary_ : DecisionBoundary
        The exact boundary between the predicted classes.
    separated_ : bool
        Whether the classes are separated, so that the unpenalised model has no finite optimum.
    C_ : float
        ``C``, or the value that keeps a separated model finite.
    penalty_factor_ : ndarray of shape (n_features,)
        Each feature's share of the penalty. For a separated model, its squared range.
    n_iter_ : ndarray of shape (1,)
        The iterations run on all the rows.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if X had names that are all strings.

    Examples
    --------
    >>> from skl_linear import CEELogisticClassifier
    >>> from skl_linear.datasets import make_two_class_weights
    >>> X, y = make_two_class_weights()
    >>> model = CEELogisticClassifier().fit(X, y)
    >>> f"{model.decision_boundary_:.3f}"
    '1.147'
    >>> model.predict_proba([[1.0]]).round(2)
    array([[0.77, 0.23]])
    """

    def __init__(
        self,
        C: float = np.inf,
        *,
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-6,
        max_iter: int = 1000,
        warm_start: bool = False,
    ) -> None:
        self.C = C
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. If that fails, any earlier model stays as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            Numeric features, in any units.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 is the same as giving the row twice.

        Returns
        -------
        self
            The fitted estimator.
        """
        C = check_number(self.C, "C", ends="(]")
        tol, max_iter = check_number(self.tol, "tol"), check_count(self.max_iter, "max_iter")
        intercept = check_flag(self.fit_intercept, "fit_intercept")
        data = TrainingData(X, y, sample_weight, self.class_weight)
        factors = np.ones(data.n_features)
        state = {"C_": C, "penalty_factor_": factors, "separated_": False}
        if model := data.lone_class_model():
            return self._set_fitted(data, model, **state, n_iter_=np.array([1]))

        penalty = Penalty.of(factors / (C * data.weight_scale), intercept)
        with data.source(intercept, C < np.inf) as source:
            solution = solve_logistic(source, penalty, self._start(data, source), tol, max_iter)
            model = data.model(source, solution.params)

        if separation := solution.separation:
            C = 1 / (separation.strength * data.weight_scale)
            state = {"C_": C, "penalty_factor_": separation.factors, "separated_": True}
            warnings.warn(_describe(separation, data), SeparationWarning, stacklevel=2)
        if not solution.converged:
            warnings.warn(
                f"The fit stopped short of tol={tol:g} after {solution.n_iter} iterations. Raise "
                "max_iter, or set a smaller C.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self._set_fitted(data, model, **state, n_iter_=np.array([solution.n_iter]))

    def _start(self, data: TrainingData, source: Source) -> Array | None:
        """The previous model, if ``warm_start`` asks for it and it has the same terms."""
        if not (check_flag(self.warm_start, "warm_start") and hasattr(self, "coef_")):
            return None
        names = getattr(self, "feature_names_in_", None)
        if not (
            self.coef_.shape == (source.n_scores, source.n_features)
            and self.classes_.tolist() == data.classes[data.present].tolist()
            and same_names(names, data.names)
        ):
            return None
        return source.to_params(self.coef_, self.intercept_)


def _describe(separation: Separation, data: TrainingData) -> str:
    columns = data.name_columns(separation.columns())
    if separation.complete:
        classes = data.name_classes(np.arange(len(data.present)))
        finding = f"The {classes} are completely separated, mainly by {columns}"
    elif len(data.present) == 2:
        finding = f"Some rows are classified perfectly by {columns}"
    else:
        classes = data.name_classes(separation.classes())
        finding = f"Some rows are perfectly told from {classes} by {columns}"
    return (
        f"{finding}, so there is no finite optimum; a slight penalty keeps the model finite. "
        "To choose the penalty, set C."
    )
