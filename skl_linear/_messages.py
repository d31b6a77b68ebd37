"""The estimators' warnings. Each is called from a ``fit``, and points at that fit's caller."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ._linalg.independent import order_refusal
from ._solvers.least_squares.solve import Solution
from ._tuning.defaults import Penalised
from ._tuning.folds import Tried
from ._validation.penalty import PenaltyTerms
from ._validation.training import TrainingData
from .exceptions import AutoPenaltyWarning, MaskedClassWarning, SeparationWarning

CALLER = 4  # This function, fit, the wrapper that reports its progress, and then the caller.


def warn_unconverged(tol: float, where: str, C: float) -> None:
    """``C`` is the user's own, or infinite if there is none to lower."""
    remedy = "Raise max_iter, or lower C" if C < np.inf else "Raise max_iter"
    message = f"The fit could not prove tol={tol:g} {where}. {remedy}."
    warnings.warn(message, ConvergenceWarning, stacklevel=CALLER)


def warn_if_unscored(tried: Tried) -> None:
    if np.isnan(tried.scores[..., 0]).all():
        message = "The scorer gave no score on any fold, so the default scoring was used instead."
        warnings.warn(message, stacklevel=CALLER)


def warn_fallback(fit: Penalised, C: float | None, terms: PenaltyTerms) -> None:
    """``C`` is what was asked for, or None for ``"auto"``."""
    remedy = 'The fit used C="auto"; set that to get the same model with no warning'
    if C != np.inf:
        remedy = (
            "The columns with a penalty_factor of 0 were penalised too; give them a positive one"
        )
    elif fit.separated and terms.bounds is None and not firth_refusal(terms.data, terms.intercept):
        remedy += ", or firth=True for inference"
    category = SeparationWarning if fit.separated else AutoPenaltyWarning
    warnings.warn(f"{fit.cause}. {remedy}.", category, stacklevel=CALLER)


def warn_automatic_alpha(cause: str) -> None:
    remedy = 'The fit used alpha="auto"; set that to get the same model with no warning'
    warnings.warn(
        f"{cause}. {remedy}, or alpha=0.0 for the exact fit.", AutoPenaltyWarning, stacklevel=CALLER
    )


def firth_refusal(data: TrainingData, intercept: bool) -> str | None:
    """Why ``firth=True`` cannot fit these data, if it cannot."""
    n_scores = len(data.classes) if len(data.classes) > 2 else 1
    return order_refusal(n_scores * (data.n_features + intercept), "firth=True")


def warn_about_least_squares(solution: Solution, data: TrainingData) -> None:
    if len(solution.masked):
        message = (
            f"Least squares misses most of {data.name_classes(solution.masked)}, which a "
            "linear rule could find. CEELogisticClassifier does not mask classes like this."
        )
        warnings.warn(message, MaskedClassWarning, stacklevel=CALLER)
    if not solution.converged:
        message = (
            "The columns are too nearly dependent, or too unlike in size, for so large a problem. "
            "The fit may not be the optimum of least norm. Set a larger alpha."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=CALLER)
