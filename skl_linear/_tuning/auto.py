"""The automatic penalty: one search, for both estimators, over the exponent of a ridge's strength.

It walks downhill in the held-out log-loss, and ends on a parabola through the best three trials.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

import numpy as np

from .._data.rows import Rows
from .._data.source import Source
from .._linalg.row_space import RowSpace
from .._model.columns import Columns
from .._model.softmax import log_softmax, winners
from .._solvers.starts import Starts
from .._typing import Array

# Trials are so many decades apart, and go at most so many steps from the first.
STEP, MOST_STEPS = 0.75, 12
# The choice is rounded to so many decades, so that it does not depend on rounding.
GRID = 0.25
# The standard deviation, in decades, of a prior on the exponent. It steadies tiny samples, and
# fades below this total loss, where it would outweigh the evidence of easy data.
PRIOR, STEADY = 2.0, 40.0
# No row's loss counts for more than this, so that one wild value cannot choose the penalty.
MOST_LOSS = 16.0
# By Laplace's rule of succession, even rows that are all predicted right show no less total loss
# than this. A weaker penalty would only be surer than they allow.
LEAST_LOSS = 1.0
# Trials are solved to each of these in turn, until their errors cannot change the choice.
TRIAL_TOLS = 1e-3, 1e-5, 1e-8
# A table of fewer observations than this gets every row right, if any penalty allows that.
TOY = 19.5
# With under so many observations, in all and for each column, the units of the penalty matter as
# its strength does.
SCARCE, SCARCE_PER_COLUMN = 999.5, 9.999
# A column at this quantile of size, in the units of the penalty, is a small one.
SMALL_QUANTILE = 0.02
# Other units must lower the held-out loss by this much, which no trial's own error does.
CLEARLY = 0.2


class Trials(ABC):
    """Fits at ``strength * factors``, and their loss on rows that they have not seen.

    Trials run on ``source``, which for wide data is the original's `RowSpace`.
    """

    #: The first trial's strength, for each unit of a row's squared length.
    usual_strength: float

    def __init__(self, columns: Columns, units: Array, factors: Array, rotate: bool) -> None:
        source = self.original = columns.source
        self.columns, self.units, self.given_factors = columns, units, factors
        self.n_observations = float(np.sum(source.class_totals / units))
        #: The mean weight of one observation.
        self.unit = source.total_weight / self.n_observations
        self.space = RowSpace(source.whole(), factors) if rotate else None
        self.source = source if self.space is None else self.space.source
        self.factors = factors if self.space is None else self.space.factors
        self.least_loss = math.inf
        self._found = Starts()

    @abstractmethod
    def _fit(self, strength: float, start: Array | None, tol: float) -> tuple[Array, float, float]:
        """The parameters, the held-out loss, and the error that ``tol`` may leave in it."""

    def run(self, exponent: float, tol: float) -> tuple[float, float]:
        """The held-out loss and its likely error, both in observations."""
        strength = self.unit * 10.0**exponent
        self._found[exponent], loss, error = self._fit(strength, self._found.near(exponent), tol)
        self.least_loss = min(self.least_loss, loss / self.unit)
        return loss / self.unit, error / self.unit

    def start(self, exponent: float) -> Array:
        """Parameters near that exponent's optimum, on the original columns."""
        params = self._found.near(exponent)
        assert params is not None
        return params if self.space is None else self.space.expand(params)

    @cached_property
    def centre(self) -> float:
        """The first exponent. A longer row, in the units of the penalty, needs a stronger one.

        Columns that dwarf the small ones escape the penalty, so they count for no more than those.
        No more of them may escape it than the rows can determine.
        """
        columns, factors = self.columns, self.given_factors
        used = (factors > 0) & columns.centred.varies
        if not used.any():
            return 0.0
        small = columns.small(np.square(columns.spreads), factors, SMALL_QUANTILE)
        sizes = np.square(columns.spreads[used]) / factors[used]
        if (rank := int(self.n_observations / SCARCE_PER_COLUMN)) < len(sizes):
            small = max(small, -np.partition(-sizes, rank)[rank])
        length = max(np.minimum(columns.variances[used] / factors[used], small).sum(), small)
        return _rounded(math.log10(self.usual_strength * length) + 1e-3)


Kind = TypeVar("Kind", bound=Trials)


def choose_penalty(
    trials_of: Callable[[Array], Kind], columns: Columns, factors: Array | None
) -> tuple[Kind, float]:
    """The trials with the chosen factors; and the strength, as ``trials.unit * 10**exponent``.

    Unless ``factors`` are given, each column is measured by its range. That holds back rare
    categories, so where rows are scarce one trial asks whether standard deviations predict better.
    """
    trials = trials_of(np.square(columns.spreads) if factors is None else factors)
    exponent = _best_exponent(trials, trials.centre)
    scarce = min(SCARCE, SCARCE_PER_COLUMN * columns.centred.varies.sum())
    if factors is None and TOY < trials.n_observations < scarce and trials.least_loss > LEAST_LOSS:
        other = trials_of(columns.variances)
        like = exponent - trials.centre + other.centre
        if other.run(like, TRIAL_TOLS[0])[0] < trials.least_loss - CLEARLY:
            return other, _best_exponent(other, like)
    return trials, exponent


def _best_exponent(trials: Trials, at: float) -> float:
    for tol in TRIAL_TOLS:
        at, exponent, is_clear = _walk(trials, trials.centre, at, tol)
        if is_clear:
            break
    if trials.n_observations < TOY:
        whole = trials.original.whole()
        for weaker in exponent - np.arange(0, STEP * MOST_STEPS, 2 * GRID):
            trials.run(weaker, TRIAL_TOLS[-1])
            if np.all(winners(whole.matvec(trials.start(weaker))) == whole.rows.labels):
                return float(weaker)
    return exponent


def _walk(trials: Trials, centre: float, at: float, tol: float) -> tuple[float, float, bool]:
    """The best trial's exponent, the choice, and whether the trials' errors leave that clear."""
    losses: dict[float, float] = {}
    error, todo = 0.0, [at]
    while todo:
        loss, doubt = trials.run(todo[0], tol)
        losses[todo[0]] = loss + min(loss / STEADY, 1.0) * ((todo[0] - centre) / PRIOR) ** 2 / 2
        at, error = min(losses, key=losses.__getitem__), max(error, doubt)
        if losses[at] < LEAST_LOSS:
            return at, at, True
        sides = at - STEP, at + STEP
        todo = [
            side for side in sides if side not in losses and abs(side - centre) < STEP * MOST_STEPS
        ]
    if not all(side in losses for side in sides):
        return at, at, True
    weaker, stronger = (losses[side] - losses[at] for side in sides)
    vertex = at + STEP / 2 * (weaker - stronger) / (weaker + stronger or 1.0)
    doubt = STEP * error / (weaker + stronger or 1.0)
    return at, _rounded(vertex), _rounded(vertex - doubt) == _rounded(vertex + doubt)


def _rounded(exponent: float) -> float:
    return GRID * round(exponent / GRID)


def capped_loss(scores: Array, rows: Rows, temperature: float = 1.0) -> float:
    """The weighted total log-loss. A row whose scores are NaN counts as certain and wrong."""
    losses = np.fmin(-log_softmax(scores, temperature), MOST_LOSS)
    if rows.shares is None:
        return rows.total(losses.reshape(-1)[rows.own_class])
    return rows.total(np.einsum("kn,kn->n", losses, rows.shares))


def held_out_error(value: float, tol: float, unit: float) -> float:
    """About how far a fit that is ``tol`` from its minimum moves the loss of held-out rows."""
    return math.sqrt(tol * value * unit) / 10


def is_wide(source: Source) -> bool:
    return source.n_features > source.n_rows and source.has_whole
