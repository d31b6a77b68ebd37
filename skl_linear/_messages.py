"""The estimators' warnings. Each is called from a ``fit``, and points at that fit's caller."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ._solvers.least_squares.solve import Solution
from ._solvers.logistic.solution import Separation
from ._validation.training import TrainingData
from .exceptions import MaskedClassWarning, SeparationWarning

CALLER = 4  # This function, fit, the wrapper that reports its progress, and then the caller.


def warn_unconverged(tol: float, where: str, C: float) -> None:
    stronger = "lower C" if C < np.inf else "set a penalty, such as C=1.0"
    message = f"The fit stopped short of tol={tol:g} {where}. Raise max_iter, or {stronger}."
    warnings.warn(message, ConvergenceWarning, stacklevel=CALLER)


def warn_separated(separation: Separation, data: TrainingData) -> None:
    columns = data.name_columns(separation.columns())
    if separation.complete:
        classes = data.name_classes(np.arange(len(data.present)))
        finding = f"The {classes} are completely separated, mainly by {columns}"
    elif len(data.present) == 2:
        finding = f"Some rows are classified perfectly by {columns}"
    else:
        classes = data.name_classes(separation.classes())
        finding = f"Some rows are perfectly told from {classes} by {columns}"
    message = (
        f"{finding}, so there is no finite optimum; a slight penalty keeps the model finite. "
        f"To choose one, set C{' or firth=True' * (len(data.classes) == 2)}, or use "
        "CEELogisticClassifierCV."
    )
    warnings.warn(message, SeparationWarning, stacklevel=CALLER)


def warn_about_least_squares(solution: Solution, data: TrainingData) -> None:
    if len(solution.masked):
        message = (
            f"Least squares misses most of {data.name_classes(solution.masked)}, which a "
            "linear rule could find. CEELogisticClassifier does not mask classes like this."
        )
        warnings.warn(message, MaskedClassWarning, stacklevel=CALLER)
    if not solution.converged:
        message = (
            "The columns are too nearly dependent for so large a problem, and the fit stopped "
            "short of the optimum. Set a larger alpha."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=CALLER)
