"""Where to place an integer grid of logistic candidates."""

from contextlib import ExitStack, closing

import numpy as np

from .._typing import Array
from .defaults import automatic_trials
from .grids import Scale, Span
from .judge import Candidate
from .logistic import Search

# A rough path finds where an L1 grid should end. It takes steps of so many decades, at this
# tolerance, on enough folds to hold out so many rows, up to a limit.
ROUGH_STEP, ROUGH_TOL, ROUGH_ROWS, MOST_ROUGH_FOLDS = 0.25, 1e-2, 2000, 10
# It has turned after so many steps that do not lower the least held-out loss by this share.
PATIENCE, GAIN = 2, 1e-4


def logistic_span(search: Search, scale: Scale, ratios: Array, count: int) -> Span:
    """For a ridge, round the automatic choice. With L1, from no model to past the best.

    It leaves the automatic choice's model and preconditioner with ``search``, for the folds.
    """
    lassos = ratios[ratios > 0]
    ends = {lassos.min(), lassos.max()} if len(lassos) else set()
    spans = [_to_turn(search, scale, ratio) for ratio in ends]
    if ratios.all():
        return Span.covering(spans)
    terms, columns = search.terms, scale.columns
    trials, exponent, _ = automatic_trials(terms, columns, terms.factors, search.limits[1])
    centre = trials.unit * 10.0**exponent
    if spans:  # L1 fits are slowest at weak penalties, so the ridge gets little room.
        return Span.covering([*spans, Span.around(centre, 2)])
    span = Span.around(centre, count)
    if trials.original is columns.source and trials.descent:
        start = trials.start(np.log10(span.strongest / trials.unit))
        search.first = columns.source.unshift(start)
        search.previous = None if trials.space else trials.descent.previous
    return span


def _to_turn(search: Search, scale: Scale, ratio: float) -> Span:
    data, (strongest, weakest) = search.terms.data, scale.limits(ratio)
    decades = np.arange(0, np.log10(strongest / weakest) + ROUGH_STEP, ROUGH_STEP)
    strengths = strongest / 10**decades
    Cs, limits = 1 / (strengths * data.weight_scale), (ROUGH_TOL, search.limits[1])
    n_folds = 1 + np.searchsorted(np.cumsum([len(test) for _, test in search.splits]), ROUGH_ROWS)
    least, idle = np.inf, 0
    with ExitStack() as stack:
        folds = []
        for train, test in search.splits[: min(int(n_folds), MOST_ROUGH_FOLDS)]:
            fits = stack.enter_context(closing(search.fits(train, Cs, [ratio], limits)))
            folds.append((data.solvers_X[test], test, fits))
        for strength in strengths:
            loss = -sum(
                search.judge.tie_score(X, test, Candidate(next(fits).model, {}))
                for X, test, fits in folds
            )
            idle = 0 if loss < (1 - GAIN) * least else idle + 1
            least = min(least, loss)
            if idle >= PATIENCE and scale.admits_all(strength * ratio):
                break
    return Span(strongest, strength)
