"""The folds of a cross-validated estimator, and the choice among its candidates."""

import warnings
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit, check_cv

from .._typing import Array
from .judge import Judge

N_FOLDS = 5
# Mean scores this close, relative to their size, differ only by rounding.
TIED = 1e-12


def splits_of(cv: Any, judge: Judge) -> list[tuple[Array, Array]]:
    """The training and the test rows of each fold."""
    rows = np.arange(len(judge.codes))
    if judge.data.rows.shares is not None and (cv is None or isinstance(cv, int | np.integer)):
        # Rows of several classes are stratified by dealing them out in the order of their shares.
        order = np.lexsort((judge.data.targets.rows.one_of_k().max(axis=0), judge.codes))
        cv = PredefinedSplit(np.argsort(order) % check_cv(cv).get_n_splits())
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


def within_one_error(
    scores: Array, best: tuple[int, ...], weakness: Array, error: float | None = None
) -> tuple[int, ...]:
    """The strongest penalty within a standard error of the best (Breiman et al., 1984).

    ``weakness`` orders the last axis. By default the error is that of the best mean over the folds.
    """
    if error is None:
        folds = np.moveaxis(scores, 0, -1)[best]
        folds = folds[~np.isnan(folds)]
        if len(folds) < 2:
            raise ValueError('refit="1se" needs scores from at least two folds.')
        error = folds.std(ddof=1) / np.sqrt(len(folds))
    means = mean_scores(scores)
    ranks = np.where(means >= means[best] - error, np.argsort(np.argsort(weakness)), np.inf)
    first = np.lexsort((-means.ravel(), ranks.ravel()))[0]
    return tuple(map(int, np.unravel_index(first, means.shape)))


def mean_scores(scores: Array) -> Array:
    usable = ~np.isnan(scores).reshape(len(scores), -1).all(axis=1)
    return scores[usable].mean(axis=0) if usable.any() else scores[0]
