"""The folds of a cross-validated estimator, and the choice among its candidates."""

import warnings
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from .._typing import Array
from .judge import Judge

N_FOLDS = 5
# Mean scores this close, relative to their size, differ only by rounding.
TIED = 1e-12


def splits_of(cv: Any, judge: Judge) -> list[tuple[Array, Array]]:
    """The training and the test rows of each fold."""
    rows = np.arange(len(judge.codes))
    cv = min(N_FOLDS, np.bincount(judge.codes).max()) if cv is None else cv
    splitter = check_cv(cv, judge.codes, classifier=True)
    found = [(rows[a], rows[b]) for a, b in splitter.split(judge.X, judge.y, **judge.split_params)]
    if not found or not all(len(train) and len(test) for train, test in found):
        raise ValueError("cv must give at least one fold, each with training rows and test rows.")
    return found


def best_index(scores: Array, tie_breaks: Array) -> tuple[int, ...]:
    """The candidate with the best mean over the folds (the first axis) that have scores."""
    if np.isnan(scores).all():
        message = "The scorer gave no score on any fold, so the default scoring was used instead."
        warnings.warn(message, stacklevel=4)
        scores = tie_breaks
    means, second = mean_scores(scores), mean_scores(tie_breaks)
    if np.isnan(means).all():
        raise ValueError("No candidate has a score on every fold.")
    best = np.nanmax(means)
    is_tied = np.isclose(means, best, rtol=TIED, atol=0)
    first = np.argmax(np.where(is_tied, np.nan_to_num(second, nan=-1e300), -np.inf))
    return tuple(map(int, np.unravel_index(first, means.shape)))


def mean_scores(scores: Array) -> Array:
    usable = ~np.isnan(scores).reshape(len(scores), -1).all(axis=1)
    return scores[usable].mean(axis=0) if usable.any() else scores[0]
