"""Which penalty a fit gets: the one asked for or, if that determines no model, "auto"."""

from functools import partial
from typing import NamedTuple

import numpy as np

from .._data.array_source import ArraySource
from .._data.source import Source
from .._linalg.factor import factor_columns
from .._linalg.independent import MAX_ORDER
from .._linalg.row_space import RowSpace
from .._model.columns import Columns
from .._model.moments import Centred, Moments
from .._solvers.descent import Descent
from .._solvers.least_squares.solve import needs_gram
from .._solvers.logistic.solution import Solution
from .._solvers.logistic.solve import solve_logistic, without_optimum
from .._solvers.logistic.start import beats_null_model
from .._solvers.logistic.unpenalised import is_too_large
from .._typing import Array
from .._validation.penalty import PenaltyTerms
from .._validation.training import TrainingData
from .auto import choose_penalty, is_wide
from .causes import describe_separation
from .trials import LeastSquaresTrials, LogisticTrials

# Unpenalised least squares overfits with under so many observations for each of over so many
# columns.
OBSERVATIONS_PER_COLUMN, FEW_COLUMNS = 3, 10
# Unpenalised columns that separate the classes get this strength, in units of their spread.
SLIGHT = 0.01


class Penalised(NamedTuple):
    """A logistic fit, with the penalty in force."""

    solution: Solution
    C: float
    factors: Array
    #: Why that is not the penalty that was asked for.
    cause: str = ""
    separated: bool = False


def fit_logistic(
    terms: PenaltyTerms,
    source: Source,
    C: float | None,
    l1_ratio: float,
    start: Array | None,
    limits: tuple[float, int],
) -> Penalised:
    """A C of None is ``"auto"``. ``limits`` are ``tol`` and ``max_iter``."""
    if C is None:
        return _automatic(terms, Columns(source), limits)
    penalty = terms.penalty(C, l1_ratio)
    if start is not None and not beats_null_model(source, penalty, start):
        start = None
    solution = solve_logistic(source, penalty, start, *limits)
    return with_optimum(terms, source, C, l1_ratio, solution, limits)


def with_optimum(
    terms: PenaltyTerms,
    source: Source,
    C: float,
    l1_ratio: float,
    asked: Solution,
    limits: tuple[float, int],
) -> Penalised:
    """The fit that was ``asked`` for, if it has an optimum; else the one to fall back on."""
    if asked.has_optimum:
        return Penalised(asked, C, terms.factors)
    columns = Columns(source)
    if C == np.inf:
        fit = _automatic(terms, columns, limits)
    else:
        slight = C * terms.data.weight_scale * SLIGHT * columns.spreads ** (1 if l1_ratio else 2)
        factors = np.where(terms.factors > 0, terms.factors, slight)
        fit = Penalised(
            solve_logistic(source, terms.penalty(C, l1_ratio, factors), None, *limits), C, factors
        )
    solution = fit.solution._replace(n_iter=fit.solution.n_iter + asked.n_iter)
    return _with_cause(fit._replace(solution=solution), terms, columns, asked)


def automatic_trials(
    terms: PenaltyTerms, columns: Columns, factors: Array | None, max_iter: int
) -> tuple[LogisticTrials, float, Solution | None]:
    """As `choose_penalty`; and, if columns of factor 0 separate the classes, the proof."""
    obstacle = None
    if factors is not None and (
        obstacle := without_optimum(columns.source, terms.penalty(1.0, 0.0), max_iter)
    ):
        squares = np.square(columns.spreads)
        usual = np.median((factors / squares)[factors > 0]) if factors.any() else 1.0
        factors = np.where(factors > 0, factors, usual * squares)
    # A row with a huge value stalls a rough fit, and its own held-out loss is then all or nothing.
    columns = columns.tamed()
    trials_of = partial(LogisticTrials, columns, terms.data.units, terms.bounds, max_iter)
    return *choose_penalty(trials_of, columns, factors), obstacle


def _automatic(terms: PenaltyTerms, columns: Columns, limits: tuple[float, int]) -> Penalised:
    source, given = columns.source, terms.factors if terms.is_given else None
    trials, exponent, obstacle = automatic_trials(terms, columns, given, limits[1])
    factors = trials.given_factors
    C = 1 / (trials.unit * 10.0**exponent * terms.data.weight_scale)
    start: Array | None = trials.start(exponent)
    descent = trials.descent
    assert descent is not None
    n_iter = descent.n_iter
    if trials.original is not source:  # The trials have not seen a placeholder.
        start, descent = None, Descent(source.for_many_passes(), limits[1])
    elif trials.space or trials.split:  # The trials ran on other rows or columns.
        source = source.for_many_passes()
        descent = Descent(source, limits[1], None if trials.space else descent.previous)
    del trials
    solution = solve_logistic(
        descent.source, terms.penalty(C, 0.0, factors), start, *limits, descent
    )
    fit = Penalised(solution._replace(n_iter=solution.n_iter + n_iter), C, factors)
    return _with_cause(fit, terms, columns, obstacle) if obstacle else fit


def _with_cause(
    fit: Penalised, terms: PenaltyTerms, columns: Columns, asked: Solution
) -> Penalised:
    if asked.separation:
        cause = describe_separation(asked.separation, columns, terms.data)
        return fit._replace(cause=f"{cause}, so there is no finite optimum", separated=True)
    if is_too_large(columns.source):
        return fit._replace(cause=f"An unpenalised fit would have over {MAX_ORDER:,} parameters")
    return fit._replace(cause="No finite optimum could be proved within max_iter")


def automatic_ridge(
    data: TrainingData, columns: Columns, factors: Array | None, moments: Moments | None
) -> tuple[float, Array, Moments | None]:
    """``alpha`` and the factors for least squares; and the moments, if they are of use."""
    source = columns.source
    if moments is None and needs_gram(source, is_penalised=True):
        moments = Moments.of(source)
    trials_of = partial(LeastSquaresTrials, columns, data.units, moments)
    trials, exponent = choose_penalty(trials_of, columns, factors)
    return trials.unit * 10.0**exponent * data.weight_scale, trials.given_factors, moments


def why_least_squares_overfits(source: Source, units: Array, moments: Moments | None) -> str:
    """Nothing, if the data determine an unpenalised fit."""
    n_observations = round(float(np.sum(source.class_totals / units)), 6)
    most = max(FEW_COLUMNS, n_observations // OBSERVATIONS_PER_COLUMN)
    if min(source.n_features, source.n_rows) <= min(most, MAX_ORDER):
        return ""
    if source.n_rows > MAX_ORDER and Columns(source).centred.varies.sum() > MAX_ORDER:
        return f"X has over {MAX_ORDER:,} rows and columns"
    # Half of the rows usually show enough independent columns, for an eighth of the work.
    halves = [ArraySource.of(source.whole().thinned(2))] if is_wide(source) else []
    if any(_rank(half, None) > most for half in halves) or _rank(source, moments) > most:
        return (
            f"The {n_observations:,.10g} observations are under {OBSERVATIONS_PER_COLUMN} for each "
            "independent column, so an unpenalised fit would predict badly"
        )
    return ""


def _rank(source: Source, moments: Moments | None) -> int:
    if moments is None and is_wide(source):
        source = RowSpace(source.whole(), np.ones(source.n_features)).source
    return factor_columns(source, Centred(moments or Moments.of(source), source.intercept))[0].rank
