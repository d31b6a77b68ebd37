"""What each way of solving least squares returns."""

from typing import NamedTuple

import numpy as np

from ..._data.rows import Rows
from ..._typing import Array

# A row that a fit without it cannot predict has leverage 1, to within this.
FULL_LEVERAGE = 1e-8
# Such rows are skipped, unless they hold this share of the weight, as when d is about n or more.
INTERPOLATED_SHARE = 0.1


class Scored(NamedTuple):
    """Rows that stand for the data, with their scores, shape ``(m, rows)``."""

    rows: Rows
    fitted: Array
    #: The scores of a model that has not seen the row; NaN where that says nothing.
    held_out: Array


class Fit(NamedTuple):
    params: Array
    scored: Scored
    converged: bool = True
    #: A bound on half the objective less its minimum. A direct solve leaves only rounding.
    gap: float = 0.0


def skip_lone_rows(held_out: Array, leverages: Array, weights: Array) -> Array:
    """Put NaN in the scores of rows of leverage 1, if there are few; else return their indices."""
    alone = np.flatnonzero(leverages > 1 - FULL_LEVERAGE)
    if weights[alone].sum() > INTERPOLATED_SHARE * weights.sum():
        return alone
    held_out[:, alone] = np.nan
    return alone[:0]
