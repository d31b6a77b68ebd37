"""scikit-learn's classes, fitted by our solvers. Change the import, and nothing else."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import get_config, linear_model
from sklearn.utils import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from ._base import LinearClassifier
from ._callbacks import reports_progress
from ._pipelines.unwrap import dense_coef
from ._typing import Array, Matrix
from ._validation.features import is_dask
from ._validation.parameters import check_choice
from ._validation.targets import is_matrix
from .boundary import DecisionBoundary
from .least_squares import LeastSquaresOneOfKClassifier
from .logistic import CEELogisticClassifier

__all__ = ["LogisticRegression", "RidgeClassifier"]

SHARED_STATE = "classes_", "coef_", "intercept_", "n_features_in_", "feature_names_in_"


class _FittedByUs:
    @property
    def decision_boundary_(self) -> DecisionBoundary:
        """The exact boundary between the predicted classes."""
        check_is_fitted(self)
        if "dual_gap_" not in vars(self):
            raise AttributeError("scikit-learn fitted this model itself, so it has no boundary.")
        return DecisionBoundary.from_estimator(self)

    def _predicts_itself(self, X: Matrix) -> bool:
        """Otherwise scikit-learn does, which keeps float32 and other libraries' arrays."""
        return "dual_gap_" in vars(self) and _is_ours(X) and vars(self)["coef_"].dtype == np.float64

    def _as_ours(self) -> Any:
        model = LinearClassifier()
        model.__dict__ |= {name: vars(self)[name] for name in SHARED_STATE if name in vars(self)}
        model.coef_ = dense_coef(self)
        return model

    def _replace_state(self, model: Any = None, dtype: Any = None, **state: Any) -> Any:
        if model is not None:
            state = {
                k: v for k, v in vars(model).items() if k in (*SHARED_STATE, "dual_gap_")
            } | state
            state |= {
                name: state[name].astype(dtype, copy=False) for name in ("coef_", "intercept_")
            }
        self.__dict__ = {k: v for k, v in vars(self).items() if not k.endswith("_")} | state
        return self


class LogisticRegression(_FittedByUs, linear_model.LogisticRegression):
    """scikit-learn's ``LogisticRegression`` at a proved optimum, with ``decision_boundary_``.

    It has the same parameters, defaults, attributes and dtypes. ``solver``, ``dual``,
    ``intercept_scaling``, ``random_state``, ``verbose`` and ``n_jobs`` are ignored, and ``tol`` and
    ``max_iter`` can only tighten ours. With no penalty, it falls back as `CEELogisticClassifier`
    does.

    Examples
    --------
    >>> from skl_linear.datasets import make_two_class_weights
    >>> model = LogisticRegression(C=100, solver="saga").fit(*make_two_class_weights())
    >>> f"{model.decision_boundary_:.2f}"
    '1.15'
    """

    @reports_progress
    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X, y, sample_weight
            As in scikit-learn, which itself fits arrays of other libraries, such as on a GPU.

        Returns
        -------
        self
            The fitted estimator.
        """
        if not _is_ours(X) or is_matrix(y):
            return super(LogisticRegression, self._replace_state()).fit(X, y, sample_weight)
        penalty = getattr(self, "penalty", "deprecated")
        if penalty is not None:
            check_choice(penalty, "penalty", ("l1", "l2", "elasticnet", "deprecated"))
        if penalty == "elasticnet" and self.l1_ratio is None:
            raise ValueError("l1_ratio must be specified when penalty is elasticnet.")
        C = np.inf if penalty is None else self.C
        model = CEELogisticClassifier(
            C,
            l1_ratio=0.0
            if C == np.inf
            else {"l1": 1.0, "l2": 0.0}.get(penalty, self.l1_ratio or 0.0),
            fit_intercept=self.fit_intercept,
            class_weight=self.class_weight,
            warm_start=self.warm_start,
        )
        model.tol, model.max_iter = min(model.tol, self.tol), max(model.max_iter, self.max_iter)
        if self.warm_start and hasattr(self, "classes_"):
            model.__dict__ |= vars(self._as_ours())
        model.fit(X, y, sample_weight)
        return self._replace_state(model, _dtype(X), n_iter_=model.n_iter_.astype(np.int32))

    def predict(self, X: Matrix) -> Array:
        """Predict the likeliest class.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from ``classes_``.
        """
        return self._as_ours().predict(X) if self._predicts_itself(X) else super().predict(X)

    def predict_proba(self, X: Matrix) -> Array:
        """Estimate the probability of each class.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Columns are in the order of ``classes_``.
        """
        if self._predicts_itself(X):
            return self._as_ours().predict_proba(X)
        return super().predict_proba(X)


class RidgeClassifier(_FittedByUs, linear_model.RidgeClassifier):
    """scikit-learn's ``RidgeClassifier``, solved exactly, with ``decision_boundary_``.

    It has the same parameters, defaults, attributes and dtypes, and the same targets of -1 and 1.
    ``solver``, ``copy_X``, ``max_iter`` and ``random_state`` are ignored, and ``tol`` can only
    tighten ours.

    Examples
    --------
    >>> from skl_linear.datasets import make_two_class_weights
    >>> RidgeClassifier().fit(*make_two_class_weights()).coef_.shape
    (1,)
    """

    @cached_property
    def classes_(self) -> Array:
        """In scikit-learn 1.6 this is a property, which would hide the labels that we set."""
        return super().classes_

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X, y, sample_weight
            As in scikit-learn, which itself fits multilabel targets, a single class, arrays of
            other libraries, ``positive=True`` and an ``alpha`` for each class.

        Returns
        -------
        self
            The fitted estimator.
        """
        labels = (
            np.zeros(0) if y is None or sparse.issparse(y) or not _is_ours(X) else np.asarray(y)
        )
        is_plain = (
            labels.shape[1:] in ((), (1,)) and labels.size and np.any(labels != labels.flat[0])
        )
        if not is_plain or self.positive or np.ndim(self.alpha):
            return super(RidgeClassifier, self._replace_state()).fit(X, y, sample_weight)
        weights = self.class_weight
        if weights == "balanced":  # Unlike ours, these ignore the sample weights.
            classes = np.unique(labels)
            balanced = compute_class_weight(weights, classes=classes, y=labels.ravel())
            weights = dict(zip(classes.tolist(), balanced, strict=True))
        model = LeastSquaresOneOfKClassifier(
            self.alpha, fit_intercept=self.fit_intercept, class_weight=weights
        )
        model.tol = min(model.tol, self.tol)
        coef, intercept = model.fit(X, y, sample_weight).coef_, model.intercept_
        if len(coef) == 1:
            coef = coef[0]
        elif self.fit_intercept:
            coef, intercept = 2 * coef, 2 * intercept - 1
        else:  # With no intercept, the constant in "twice the target, less 1" has its own fit.
            coef = 2 * coef - coef.sum(axis=0)
        self._replace_state(
            model, _dtype(X), coef_=coef, intercept_=intercept, n_iter_=None, solver_="cholesky"
        )
        if not self.fit_intercept:
            self.intercept_ = 0.0
        return self

    def predict(self, X: Matrix) -> Array:
        """Predict the class with the highest score.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            Labels from ``classes_``, or a row of them for multilabel targets.
        """
        return self._as_ours().predict(X) if "dual_gap_" in vars(self) else super().predict(X)


def _is_ours(X: Matrix) -> bool:
    """Whether X is not an array that scikit-learn has been asked to keep on its own device."""
    is_foreign = hasattr(X, "__dlpack__") and not (isinstance(X, np.ndarray) or is_dask(X))
    return not (is_foreign and get_config()["array_api_dispatch"])


def _dtype(X: Matrix) -> Any:
    dtypes = [X.dtype] if hasattr(X, "dtype") else getattr(X, "dtypes", [None])
    return (
        np.float32 if all(str(dtype).lower() == "float32" for dtype in set(dtypes)) else np.float64
    )
