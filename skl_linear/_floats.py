"""Limits of float64."""

import sys

EPS = sys.float_info.epsilon
# The least positive number whose reciprocal is safely finite.
TINY = sys.float_info.min
