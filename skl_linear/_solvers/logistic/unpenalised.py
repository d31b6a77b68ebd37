"""A fit with no penalty, where the classes may be separated and the columns dependent."""

import math

import numpy as np

from ..._data import costs
from ..._data.source import Source
from ..._floats import ROUNDING
from ..._linalg.independent import MAX_ORDER, Independent, is_clearly_independent
from ..._model.columns import Columns
from ..._model.objective import Objective
from ..._model.penalty import Penalty
from ..._typing import Array
from ..descent import Descent
from ..goals import Proof, Result
from ..progress import seen_as
from ..separation import Separation, Verdict, by_one_column, decide, verified
from ..state import State
from ..witness import thinning
from .solution import Solution
from .start import cold_start, null_model

# A descent that is slow although it predicts a gain under this many rows may be on its way to
# infinity.
SUSPECT_GAIN, SUSPECT_RATE = 1e-2, 0.1
# Data with more columns than rows are nearly always told apart within so many iterations.
WIDE_ITER = 20


def count_parameters(source: Source) -> int:
    return (source.n_classes - 1) * source.width


def solve_unpenalised(
    source: Source, penalty: Penalty, start: Array | None, tol: float, max_iter: int
) -> Solution:
    """The optimum, with ``penalty``'s bounds; or else word that there is none, or may be none."""
    every = thinning(source.n_rows, source.width)
    separation = by_one_column(source, penalty, every)
    if separation or is_too_large(source):
        return Solution(null_model(source), False, 0, has_optimum=False, separation=separation)
    if source.n_rows <= source.n_features:  # That is far quicker than finding the rank.
        solution = _descend(source, penalty, None, tol, min(WIDE_ITER, max_iter), 1)
        if solution.separation:
            return solution
    if not penalty.is_absent or is_clearly_independent(source, every):
        return _descend(source, penalty, start, tol, max_iter, every if penalty.is_absent else 1)
    columns = Independent(source)
    reduced = columns.source
    if not reduced.n_features:
        return Solution(null_model(source), True, 1, 0.0)
    start = None if start is None else columns.reduce(start)
    with seen_as(columns.expand):
        solution = _descend(reduced, Penalty(np.zeros(reduced.width)), start, tol, max_iter, 1)
    if separation := solution.separation:
        separation = separation._replace(direction=separation.direction @ columns.basis)
    return solution._replace(params=columns.expand(solution.params), separation=separation)


def is_too_large(source: Source) -> bool:
    """Constant columns have no parameters."""
    if count_parameters(source) <= MAX_ORDER:
        return False
    return (source.n_classes - 1) * (
        Columns(source).centred.varies.sum() + source.intercept
    ) > MAX_ORDER


def _descend(
    source: Source, penalty: Penalty, start: Array | None, tol: float, max_iter: int, every: int
) -> Solution:
    start, previous = cold_start(source, penalty) if start is None else (start, None)
    descent, goal = Descent(source, max_iter, previous), _OptimumOrSeparation(source, tol, every)
    result = descent.minimise(Objective(source, penalty), start, goal)
    has_optimum = result.converged and goal.verdict is Verdict.NOT_SEPARATED
    separation = goal.verdict if isinstance(goal.verdict, Separation) else None
    return Solution(result.params, has_optimum, descent.n_iter, result.gap, has_optimum, separation)


class _OptimumOrSeparation(Proof):
    """Ends at the proof of either. Looking for separation early only saves time."""

    def __init__(self, source: Source, tol: float, every: int) -> None:
        super().__init__(tol, every=every)
        self.source, self.spanning = source, every
        self.verdict: Separation | Verdict = Verdict.UNKNOWN
        self._look_below, self._looked_at = SUSPECT_GAIN, 0.0

    def check(self, state: State, step: Array) -> Result | None:
        point, source, penalty = state.point, self.source, state.objective.penalty
        if point.least_margin > 0:
            self.verdict = verified(source, penalty, point.params) or Verdict.UNKNOWN
        if self._is_suspect(state) and not isinstance(self.verdict, Separation):
            self._look_below, self._looked_at = state.decrement / 30, state.spent
            self._decide(state, 5 * state.decrement)
        if isinstance(self.verdict, Separation):
            return Result(point.params, True, point)
        result = super().check(state, step)
        return result and self._with_verdict(state, result)

    def settle(self, state: State) -> Result:
        return self._with_verdict(state, super().settle(state))

    def _with_verdict(self, state: State, result: Result) -> Result:
        """Only a probability well above the rounding of the certificate's sums can count."""
        lost = 1e3 * ROUNDING * self.source.total_weight
        self._decide(state, lost if result.converged else max(lost, 5 * state.decrement))
        return result._replace(converged=result.converged or isinstance(self.verdict, Separation))

    def _decide(self, state: State, small: float) -> None:
        self.verdict = decide(
            self.source, state.objective.penalty, state.point.params, small, self.spanning
        )

    def _is_suspect(self, state: State) -> bool:
        if state.decrement > self._look_below or state.rate < SUSPECT_RATE:
            return False
        source = self.source
        grams = (
            math.comb(source.n_classes, 2) * source.n_rows / self.spanning * source.gram_row_cost
        )
        return 2 * (state.spent - self._looked_at) >= grams + costs.cholesky(
            count_parameters(source)
        )
