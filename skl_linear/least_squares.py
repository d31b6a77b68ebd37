"""Least squares on one-of-K targets."""

from typing import Any, Self

from ._base import LinearClassifier
from ._messages import warn_about_least_squares
from ._solvers.least_squares.solve import solve_least_squares
from ._typing import Matrix
from ._validation.parameters import check_flag, check_number
from ._validation.training import TrainingData

__all__ = ["LeastSquaresOneOfKClassifier"]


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
        alpha = check_number(self.alpha, "alpha")
        intercept = check_flag(self.fit_intercept, "fit_intercept")
        data = TrainingData(X, y, sample_weight, self.class_weight)
        if model := data.lone_class_model():
            return self._set_fitted(data, model, temperature_=1.0)

        with data.source(intercept, alpha > 0) as source:
            solution = solve_least_squares(source, alpha / data.weight_scale, data.units)
            model = data.model(source, solution.params)

        warn_about_least_squares(solution, data)
        return self._set_fitted(data, model, temperature_=solution.temperature)
