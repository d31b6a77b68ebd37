"""Limits of float64."""

import sys

EPS = sys.float_info.epsilon
# The least positive number whose reciprocal is safely finite.
TINY = sys.float_info.min
# The relative rounding error allowed in a sum over the rows.
ROUNDING = 64 * EPS
# A sum of squares that a subtraction leaves under this share of its size is only rounding.
CANCELLED = 8 * ROUNDING
