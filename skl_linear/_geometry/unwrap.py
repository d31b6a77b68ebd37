"""From a fitted pipeline, search or threshold wrapper to one linear model in the input's units."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from .._typing import Array

THRESHOLD_CLASSIFIERS = FixedThresholdClassifier, TunedThresholdClassifierCV


class Unwrapped(NamedTuple):
    coef: Array
    intercept: Array
    names: Array | None
    #: The score above which the second of two classes is predicted.
    threshold: float
    #: The classifier at the centre.
    classifier: Any


def dense_coef(classifier: Any) -> Array:
    """``coef_`` as an array, also after ``sparsify``."""
    coef = classifier.coef_
    return coef if isinstance(coef, np.ndarray) else coef.toarray()


def inner_estimator(estimator: Any, past_thresholds: bool = False) -> Any:
    """The estimator inside any fitted searches and frozen wrappers."""
    while True:
        if isinstance(estimator, FrozenEstimator):
            estimator = estimator.estimator
        elif past_thresholds and isinstance(estimator, THRESHOLD_CLASSIFIERS):
            estimator = getattr(estimator, "estimator_", estimator.estimator)
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        else:
            return estimator


def final_step(estimator: Any) -> tuple[Any, list[Any], list[str]]:
    """The fitted classifier at the end of any pipelines, the steps before it, and its features."""
    steps, model = [], inner_estimator(estimator, past_thresholds=True)
    while isinstance(model, Pipeline):
        steps += [
            step for _, step in model.steps[:-1] if step is not None and step != "passthrough"
        ]
        model = inner_estimator(model.steps[-1][1], past_thresholds=True)
    if not hasattr(model, "classes_"):  # The check itself would outlast a small summary.
        check_is_fitted(model)
    names = getattr(model, "feature_names_in_", None)
    if names is None:
        for step in steps:
            has_names = hasattr(step, "get_feature_names_out")
            names = step.get_feature_names_out(names) if has_names else None
    if names is None:
        names = [f"x{index}" for index in range(model.n_features_in_)]
    return model, steps, list(names)


def unwrap(estimator: Any) -> Unwrapped:
    estimator = inner_estimator(estimator)
    if isinstance(estimator, Pipeline):
        return _behind(estimator.steps[:-1], unwrap(estimator.steps[-1][1]))
    if isinstance(estimator, THRESHOLD_CLASSIFIERS):
        return _thresholded(estimator)
    check_is_fitted(estimator)
    if not hasattr(type(estimator), "decision_boundary_"):
        raise TypeError(
            f"{type(estimator).__name__} has no exact boundary. Pass an skl_linear classifier, or "
            "a pipeline, refitted search or threshold classifier around one."
        )
    names = getattr(estimator, "feature_names_in_", None)
    return Unwrapped(dense_coef(estimator), estimator.intercept_, names, 0.0, estimator)


def _behind(steps: list[tuple[str, Any]], model: Unwrapped) -> Unwrapped:
    for name, step in reversed(steps):
        step = inner_estimator(step)
        if isinstance(step, Pipeline):
            model = _behind(step.steps, model)
        elif step is not None and step != "passthrough":
            factor, centre, offset = _affine_map(name, step)
            coef = model.coef * factor
            intercept = model.intercept + (model.coef * offset - coef * centre).sum(axis=1)
            names = getattr(step, "feature_names_in_", None)
            model = model._replace(coef=coef, intercept=intercept, names=names)
    return model


def _affine_map(name: str, step: Any) -> tuple[Any, Any, Any]:
    """The step as ``factor * (x - centre) + offset``."""
    if isinstance(step, MinMaxScaler | MaxAbsScaler) and getattr(step, "clip", False):
        raise ValueError(f"Step {name!r} is not affine, since it has clip=True.")
    if isinstance(step, StandardScaler):
        return 1 / step.scale_ if step.with_std else 1, step.mean_ if step.with_mean else 0, 0
    if isinstance(step, RobustScaler):
        centre = step.center_ if step.with_centering else 0
        return 1 / step.scale_ if step.with_scaling else 1, centre, 0
    if isinstance(step, MinMaxScaler):
        return step.scale_, 0, step.min_
    if isinstance(step, MaxAbsScaler):
        return 1 / step.scale_, 0, 0
    raise ValueError(
        f"Step {name!r} ({type(step).__name__}) is not an affine scaler: StandardScaler, "
        "MinMaxScaler, MaxAbsScaler or RobustScaler. For the boundary in the features that it "
        "puts out, pass only the steps after it."
    )


def _thresholded(wrapper: Any) -> Unwrapped:
    is_tuned = isinstance(wrapper, TunedThresholdClassifierCV)
    model = unwrap(getattr(wrapper, "estimator_", wrapper.estimator))
    threshold = wrapper.best_threshold_ if is_tuned else wrapper.threshold
    if threshold == "auto":
        return model._replace(threshold=0.0)
    if wrapper.response_method != "decision_function":
        temperature = getattr(model.classifier, "temperature_", 1.0)
        threshold = temperature * logit(np.clip(threshold, 1e-300, 1 - 1e-16))
    # The threshold is on the positive class, which a scorer may hide. One prediction reveals it.
    normal, offset = model.coef[0], model.intercept[0]
    row = -offset * normal / (normal @ normal or 1.0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        is_second = wrapper.predict(row[np.newaxis])[0] == model.classifier.classes_[1]
    agrees = (row @ normal + offset >= threshold) == is_second
    return model._replace(threshold=float(threshold if agrees else -threshold))
