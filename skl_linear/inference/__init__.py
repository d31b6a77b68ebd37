"""Standard errors, tests and intervals for an unpenalised logistic fit.

These are functions of a fitted model and its data, so that ``fit`` never pays for them.
"""

from ._boundary_interval import BoundaryInterval, boundary_interval
from ._effects import MarginalEffects
from ._influence import Influence, influence
from ._prediction import PredictionInterval
from ._summarize import summarize
from ._summary import Summary
from ._term_tests import TermTests, term_tests

__all__ = [
    "BoundaryInterval",
    "Influence",
    "MarginalEffects",
    "PredictionInterval",
    "Summary",
    "TermTests",
    "boundary_interval",
    "influence",
    "summarize",
    "term_tests",
]
