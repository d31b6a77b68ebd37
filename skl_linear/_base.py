"""Prediction and fitted state, shared by all the estimators."""

import inspect
import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ._callbacks import CallbackSupportMixin
from ._data.scoring import map_scores
from ._model.softmax import log_softmax, softmax, winners
from ._pipelines.unwrap import dense_coef
from ._typing import Array, Matrix
from ._validation.features import (
    check_features,
    check_names,
    column_peaks,
    explain_values,
    is_dask,
    same_names,
)
from ._validation.labels import as_labels, check_length, encode_labels
from ._validation.targets import is_matrix, read_targets
from ._validation.training import TrainingData
from ._validation.weights import check_sample_weight
from .boundary import DecisionBoundary

# Scores are rounded to the last place of this many temperatures, about 1e-14. Two that still differ
# then give different probabilities, so the likeliest class is always the predicted one.
SCORE_GRID = 64.0


class Packable:
    """A fitted array that can be kept as its commonest value and the other entries, or columns."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def pack(self, estimator: Any) -> None:
        """Keep only the entries that differ, if they are the fewer."""
        state, packed = vars(estimator), f"_{self.name}"
        if packed in state:
            shape, usual, columns, values = state[packed]
        else:
            values = state[self.name]
            shape, columns = values.shape, np.arange(values.shape[-1])
            usual = float(np.median(values)) if np.isfinite(values).all() else 0.0
        where = np.flatnonzero(values != usual)
        if 2 * len(where) < values.size:
            rows, at = np.divmod(where, len(columns))
            state[packed] = shape, usual, rows * shape[-1] + columns[at], values.take(where)
            state.pop(self.name, None)

    def __get__(self, estimator: Any, owner: type) -> Any:
        if estimator is None:
            return self
        if f"_{self.name}" not in vars(estimator):
            raise NotFittedError(f"This {owner.__name__} is not fitted, so it has no {self.name}.")
        shape, usual, where, others = vars(estimator)[f"_{self.name}"]
        values = np.full(shape, usual) if usual else np.zeros(shape)
        values.reshape(*others.shape[:-1], -1)[..., where] = others
        return values


class LinearClassifier(CallbackSupportMixin, ClassifierMixin, BaseEstimator):
    """A classifier whose probabilities are the softmax of linear scores over a temperature."""

    classes_: Array
    coef_: Array
    intercept_: Array
    n_features_in_: int

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _set_fitted(
        self, data: TrainingData, model: tuple[Array, Array] | None, **state: Any
    ) -> Self:
        """Replace the whole fitted state in one step, so that a failed fit changes nothing."""
        state |= data.fitted_state(model)
        self.__dict__ = {k: v for k, v in vars(self).items() if not k.endswith("_")} | state
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A model from an earlier release gains the parameters and attributes added since."""
        super().__setstate__(state)
        for name, parameter in inspect.signature(type(self).__init__).parameters.items():
            if parameter.default is not parameter.empty:
                self.__dict__.setdefault(name, parameter.default)
        if "classes_" in state and "dual_gap_" not in state:
            self.__dict__.update(self._added_since_format_1())

    def _added_since_format_1(self) -> dict[str, Any]:
        return {"dual_gap_": np.nan if getattr(self, "firth", False) else np.inf}

    @property
    def _temperature(self) -> float:
        return getattr(self, "temperature_", 1.0)

    @property
    def decision_boundary_(self) -> DecisionBoundary:
        """The exact boundary between the predicted classes."""
        check_is_fitted(self)
        return DecisionBoundary.from_estimator(self)

    def decision_function(self, X: Matrix) -> Array:
        """Compute the linear scores.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            The rows to score.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, one score a row, positive where ``classes_[1]`` is predicted.
        """
        return self._map_scores(
            X, "decision_function", lambda scores: scores[0] if len(scores) == 1 else scores.T
        )

    def predict(self, X: Matrix) -> Array:
        """Predict the class with the highest score.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from ``classes_``.
        """
        return self._map_scores(X, "predict", lambda scores: self.classes_.take(winners(scores)))

    def predict_proba(self, X: Matrix) -> Array:
        """Estimate the probability of each class. The likeliest is always the one predicted.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Columns are in the order of ``classes_``.
        """
        return self._map_scores(
            X, "predict_proba", lambda scores: softmax(scores, self._temperature).T
        )

    def predict_log_proba(self, X: Matrix) -> Array:
        """Compute the logarithm of `predict_proba`, which stays finite where that is 0.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Columns are in the order of ``classes_``.
        """
        return self._map_scores(
            X, "predict_log_proba", lambda scores: log_softmax(scores, self._temperature).T
        )

    def score(self, X: Matrix, y: Any, sample_weight: Any = None) -> float:
        """Compute the accuracy of `predict`.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            The rows to classify.
        y : array-like of shape (n_samples,) or (n_samples, n_classes)
            Their true labels, or how much of each class they hold.
        sample_weight : array-like of shape (n_samples,), default=None
            Their weights.

        Returns
        -------
        float
            The weighted share of rows that are predicted right.
        """
        if is_dask(X):
            from ._dask.prediction import accuracy

            return accuracy(self, X, y, sample_weight)
        if is_matrix(y):
            predicted = self._map_scores(X, "predict", winners)
            targets = read_targets(y, len(predicted), self.classes_)
            weights = check_sample_weight(sample_weight, len(predicted))
            right, total = targets.hits(predicted, weights).tolist()
            return right / total
        labels = as_labels(y)
        unseen = set(encode_labels(labels)[0].tolist()).difference(getattr(self, "classes_", ()))
        if unseen or sample_weight is not None:
            return super().score(X, labels, sample_weight)
        # scikit-learn's checks of the labels take longer than a small fit.
        predicted = self.predict(X)
        check_length(labels, len(predicted))
        return float(np.mean(predicted == labels))

    def sparsify(self) -> Self:
        """Store ``coef_`` as a sparse matrix, which saves memory when most of it is zero.

        Other attributes with an entry for each feature are packed too, and still read as arrays.

        Returns
        -------
        self
            The same estimator.
        """
        check_is_fitted(self)
        self.coef_ = sparse.csr_array(self.coef_)
        for _, attribute in inspect.getmembers(type(self), lambda v: isinstance(v, Packable)):
            attribute.pack(self)
        return self

    def densify(self) -> Self:
        """Store ``coef_`` as an array again.

        Returns
        -------
        self
            The same estimator.
        """
        check_is_fitted(self)
        self.coef_ = dense_coef(self)
        return self

    def _map_scores(self, X: Matrix, method: str, finish: Callable[[Array], Array]) -> Array:
        if not hasattr(self, "coef_"):
            check_is_fitted(self, "coef_")
        if is_dask(X):
            from ._dask.prediction import predict_lazily

            return predict_lazily(self, method, X)
        values, names = self._check_new_rows(X)
        grid = SCORE_GRID * max(self._temperature, 1.0)
        offsets = np.reshape(self.intercept_ + grid, (-1, 1))

        def complete(scores: Array) -> Array:
            if not math.isfinite(np.add.reduce(scores, None)):
                explain_values(column_peaks(values), names)
            scores += offsets
            scores -= grid
            return finish(scores)

        return map_scores(values, dense_coef(self), complete)

    def _check_new_rows(self, X: Matrix) -> tuple[Matrix, Array | None]:
        values, names = check_features(X)
        fitted = getattr(self, "feature_names_in_", None)
        same = same_names(names, fitted)
        if not same or values.shape[1] != getattr(self, "n_features_in_", values.shape[1]):
            validate_data(self, X, reset=False, skip_check_array=True)
            # Older scikit-learn does not read the names of every kind of frame.
            check_names(names, fitted)
        return values, names
