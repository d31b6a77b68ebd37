"""Exact, fast linear classifiers for scikit-learn."""

from .boundary import DecisionBoundary
from .exceptions import AutoPenaltyWarning, MaskedClassWarning, SeparationWarning
from .least_squares import LeastSquaresOneOfKClassifier
from .least_squares_cv import LeastSquaresOneOfKClassifierCV
from .logistic import CEELogisticClassifier
from .logistic_cv import CEELogisticClassifierCV

__version__ = "0.2.0"
__all__ = [
    "AutoPenaltyWarning",
    "CEELogisticClassifier",
    "CEELogisticClassifierCV",
    "DecisionBoundary",
    "LeastSquaresOneOfKClassifier",
    "LeastSquaresOneOfKClassifierCV",
    "MaskedClassWarning",
    "SeparationWarning",
]
