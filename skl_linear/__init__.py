"""Exact, fast linear classifiers for scikit-learn."""

from .boundary import DecisionBoundary
from .exceptions import MaskedClassWarning, SeparationWarning
from .least_squares import LeastSquaresOneOfKClassifier
from .logistic import CEELogisticClassifier

__version__ = "0.1.0"
__all__ = [
    "CEELogisticClassifier",
    "DecisionBoundary",
    "LeastSquaresOneOfKClassifier",
    "MaskedClassWarning",
    "SeparationWarning",
]
