"""Standard errors, tests and intervals for an unpenalised logistic fit.

These are functions of a fitted model and its data, so that ``fit`` never pays for them.
"""

from ._boundary_interval import BoundaryInterval, boundary_interval
from ._summarize import summarize
from ._summary import Summary

__all__ = ["BoundaryInterval", "Summary", "boundary_interval", "summarize"]
