"""The folds of a cross-validated estimator, and the choice among its candidates."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import PredefinedSplit, check_cv

from .._typing import Array
from .judge import Judge

N_FOLDS = 5
# Mean scores this close, relative to their size, differ only by rounding.
TIED = 1e-12


class Tried(NamedTuple):
    """The candidates of one grid. Their arrays have the folds as the first axis."""

    values: Array
    #: The last axis holds the score, and the one that settles ties.
    scores: Array
    #: On the columns that solvers see, with the intercept last.
    paths: Array
    n_unconverged: int
    #: The index of the candidate to refit.
    chosen: tuple[int, ...]
    #: Whether a callback cut them short.
    was_stopped: bool
    n_iter: Array | None = None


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


def choose(
    both: Array, weakness: Array, is_cautious: bool, error_of: Callable[[int], float] | None = None
) -> tuple[int, ...]:
    """The candidate to refit, from scores as in `Tried`. ``weakness`` orders the penalties."""
    scores, tie_breaks = np.moveaxis(both, -1, 0)
    best = _best_index(scores, tie_breaks)
    if not is_cautious:
        return best
    return _within_one_error(scores, best, weakness, error_of and error_of(*best))


def _best_index(scores: Array, tie_breaks: Array) -> tuple[int, ...]:
    """The candidate with the best mean over the folds (the first axis) that have scores."""
    if np.isnan(scores).all():
        scores = tie_breaks
    means, second = mean_scores(scores), mean_scores(tie_breaks)
    if np.isnan(means).all():
        raise ValueError("No candidate has a score on every fold.")
    best = np.nanmax(means)
    is_tied = np.isclose(means, best, rtol=TIED, atol=0)
    first = np.argmax(np.where(is_tied, np.nan_to_num(second, nan=-1e300), -np.inf))
    return tuple(map(int, np.unravel_index(first, means.shape)))


def _within_one_error(
    scores: Array, best: tuple[int, ...], weakness: Array, error: float | None
) -> tuple[int, ...]:
    """The strongest penalty within a standard error of the best (Breiman et al., 1984).

    By default the error is that of the best mean over the folds.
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
