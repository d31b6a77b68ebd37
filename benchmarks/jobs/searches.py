"""Choosing a penalty. Both sides get the same grid and the same folds."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, RidgeClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from skl_linear import (
    CEELogisticClassifier,
    CEELogisticClassifierCV,
    LeastSquaresOneOfKClassifierCV,
)

from ..measure import Contender, Row, compare, on_any_threads, race
from ..workloads import load

GRID = np.logspace(-4, 4, 10)
SHORT_GRID = [0.01, 0.1, 1.0, 10.0, 100.0]
# The quickest solver, at the loosest power of ten for tol that brings its mean scores within about
# 1e-3 of ours; on sylva at C=1e4 no tolerance does. Each row's note shows the difference.
EQUAL_ACCURACY = {
    "iris": 1e-5,
    "cancer-std": 1e-5,
    "default": 1e-2,
    "sylva-std": 1e-6,
    "churn": 1e-2,
}
PIPELINES = {
    "cancer": ("newton-cholesky", 1e-5),
    "digits": ("newton-cg", 1e-6),
    "fertility": ("lbfgs", 1e-2),
    "cells": ("newton-cholesky", 1e-3),
}
SCORING = {"scoring": "neg_log_loss"}


def mean_scores(search: Any) -> np.ndarray:
    if hasattr(search, "cv_results_"):
        return search.cv_results_["mean_test_score"]
    return search.scores_.mean(axis=0).ravel()


def with_score_error(row: Row, ours: Contender, peer: Contender) -> Row:
    error = np.abs(mean_scores(peer.result) / mean_scores(ours.result) - 1).max()
    row.note = f"peer's scores differ by {error:.0e}"
    return row


def logistic_path(job: str, name: str) -> Row:
    X, y, _ = load(name)
    settings: Any = (
        {} if "defaults" in job else {"solver": "newton-cholesky", "tol": EQUAL_ACCURACY[name]}
    )
    peer: Any = GridSearchCV(LogisticRegression(**settings), {"C": GRID}, **SCORING)
    if "grid" not in job:
        peer = LogisticRegressionCV(Cs=GRID, use_legacy_attributes=False, **settings, **SCORING)
    ours = Contender(partial(CEELogisticClassifierCV(GRID).fit, X, y))
    # Threads only help a large fit; on a small one the two BLAS libraries hinder each other.
    theirs = Contender(partial(peer.fit, X, y), None if X.size > 10**6 else 1)
    return with_score_error(compare(job, name, ours, {type(peer).__name__: theirs}), ours, theirs)


def least_squares_path(name: str) -> Row:
    X, y, _ = load(name)
    ours = Contender(partial(LeastSquaresOneOfKClassifierCV(GRID).fit, X, y))
    peers = on_any_threads("RidgeClassifierCV", partial(RidgeClassifierCV(GRID).fit, X, y))
    row = compare("least-squares-cv", name, ours, peers)
    error = abs(peers["RidgeClassifierCV"].result.best_score_ / ours.result.best_score_ - 1)
    row.note = f"best scores differ by {error:.0e}"
    return row


class Idle(ClassifierMixin, BaseEstimator):
    """The floor of a search: what the scaler, the scorer and the cloning cost by themselves."""

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def fit(self, X: Any, y: Any) -> "Idle":
        self.classes_ = np.arange(y.max() + 1)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.full((len(X), len(self.classes_)), 1 / len(self.classes_))


def pipeline_search(name: str, n_jobs: int) -> Row:
    (X, y, _), (solver, tol) = load(name), PIPELINES[name]

    def search(classifier: Any) -> Any:
        pipeline = Pipeline([("scale", StandardScaler()), ("fit", classifier)])
        return partial(
            GridSearchCV(pipeline, {"fit__C": SHORT_GRID}, n_jobs=n_jobs, **SCORING).fit, X, y
        )

    ours = Contender(search(CEELogisticClassifier()))
    ours.call()  # Starts the workers.
    theirs = Contender(search(LogisticRegression(solver=solver, tol=tol, max_iter=1000)), 1)
    row = compare("pipeline", f"{name} n_jobs={n_jobs}", ours, {solver: theirs}, False)
    row, idle = with_score_error(row, ours, theirs), Contender(search(Idle()), 1)
    race([idle])
    row.note += f"; a classifier that does nothing: {row.theirs / idle.seconds:.1f}"
    return row


JOBS = {
    **{
        job: {
            name: partial(logistic_path, job, name)
            for name in [*EQUAL_ACCURACY, *["imdb"] * ("defaults" in job)]
        }
        for job in ("cv", "cv-defaults", "cv-grid", "cv-grid-defaults")
    },
    "least-squares-cv": {
        name: partial(least_squares_path, name)
        for name in (
            "iris",
            "cancer",
            "digits",
            "default",
            "fertility",
            "sylva-std",
            "speech-std",
            "tissue",
            "mnist5k",
            "caravan",
            "diamonds",
        )
    },
    "pipeline": {
        f"{name} n_jobs={n}": partial(pipeline_search, name, n)
        for name in PIPELINES
        for n in (1, 2)
    },
}
