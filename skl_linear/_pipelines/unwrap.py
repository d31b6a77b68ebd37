"""The classifier inside pipelines, searches and threshold wrappers, and the steps before it."""

import copy
import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logit
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._typing import Array, Matrix


class Unwrapped(NamedTuple):
    classifier: Any
    #: Each with its name.
    steps: list[tuple[str, Any]]
    #: A wrapper that moves the threshold, if there is one.
    thresholder: Any

    @property
    def first(self) -> Any:
        """The step that takes the input."""
        return self.steps[0][1] if self.steps else self.classifier

    @property
    def feature_names(self) -> list[str]:
        """Of the features that the classifier sees."""
        names = getattr(self.classifier, "feature_names_in_", None)
        if names is None:
            for _, step in self.steps:
                has_names = hasattr(step, "get_feature_names_out")
                names = step.get_feature_names_out(names) if has_names else None
        if names is None:
            return [f"x{index}" for index in range(self.classifier.n_features_in_)]
        return list(names)

    def transform(self, X: Matrix) -> Matrix:
        for _, step in self.steps:
            X = step.transform(X)
        return X

    def threshold(self) -> float:
        """The score above which the second of two classes is predicted."""
        wrapper, classifier = copy.copy(self.thresholder), self.classifier
        threshold: Any = getattr(wrapper, "best_threshold_", getattr(wrapper, "threshold", "auto"))
        if threshold == "auto":
            return 0.0
        if wrapper.response_method != "decision_function" and hasattr(classifier, "predict_proba"):
            temperature = getattr(classifier, "temperature_", 1.0)
            threshold = temperature * logit(np.clip(threshold, 1e-300, 1 - 1e-16))
        # The threshold is on the positive class, which a scorer may hide. One prediction reveals
        # it.
        normal, offset = dense_coef(classifier)[0], np.ravel(classifier.intercept_)[0]
        row, wrapper.estimator_ = -offset * normal / (normal @ normal or 1.0), classifier
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            is_second = wrapper.predict(row[np.newaxis])[0] == classifier.classes_[1]
        return float(threshold if (row @ normal + offset >= threshold) == is_second else -threshold)


def dense_coef(classifier: Any) -> Array:
    """``coef_`` as an array with a row for each score, also after ``sparsify``."""
    coef = classifier.coef_
    return coef.toarray() if sparse.issparse(coef) else coef if coef.ndim == 2 else coef[np.newaxis]


def inner_estimator(estimator: Any) -> Any:
    """The estimator inside any fitted searches and frozen wrappers."""
    while isinstance(estimator, FrozenEstimator) or hasattr(estimator, "best_estimator_"):
        is_frozen = isinstance(estimator, FrozenEstimator)
        estimator = estimator.estimator if is_frozen else estimator.best_estimator_
    return estimator


def unwrap(estimator: Any) -> Unwrapped:
    steps, thresholder = [], None
    while True:
        estimator = inner_estimator(estimator)
        if isinstance(estimator, FixedThresholdClassifier | TunedThresholdClassifierCV):
            thresholder = thresholder or estimator
            estimator = getattr(estimator, "estimator_", estimator.estimator)
        elif isinstance(estimator, Pipeline):
            steps += [
                (n, s) for n, s in estimator.steps[:-1] if s is not None and s != "passthrough"
            ]
            estimator = estimator.steps[-1][1]
        else:
            break
    if not hasattr(estimator, "classes_"):  # The check itself would outlast a small summary.
        check_is_fitted(estimator)
    return Unwrapped(estimator, steps, thresholder)


def unwrap_linear(estimator: Any) -> Unwrapped:
    model = unwrap(estimator)
    if not hasattr(type(model.classifier), "decision_boundary_"):
        raise TypeError(
            f"{type(model.classifier).__name__} has no exact boundary. Pass an skl_linear "
            "classifier, or a pipeline, refitted search or threshold classifier around one."
        )
    return model
