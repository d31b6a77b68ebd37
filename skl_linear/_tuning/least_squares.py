"""Every least-squares candidate, scored by leave-one-out or on folds."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .._callbacks import Task
from .._data.products import runs_of
from .._data.source import Source
from .._model.moments import Moments
from .._solvers.least_squares.leave_one_out import Spectrum
from .._solvers.least_squares.solve import needs_gram, solve_least_squares, solve_path
from .._solvers.least_squares.temperature import fit_temperature
from .._typing import Array
from .._validation.training import TrainingData
from .judge import Candidate, Judge

# Held-out scores are kept for as many alphas as fit in this many values, or an eighth of X's.
HELD_OUT_VALUES = 2**22
# The temperature of leave-one-out scores is fitted to about this many rows.
TEMPERATURE_ROWS = 20_000
# Moments are subtracted only if every column keeps this share of its squares, and so its digits.
LEAST_KEPT = 1e-4


class Found(NamedTuple):
    """``scores`` and ``paths`` are as in `folds.Tried`."""

    scores: Array
    paths: Array
    #: Of all the rows, if known.
    moments: Moments | None
    n_unconverged: int = 0
    #: For leave-one-out, the standard error of an alpha's score, from its spread over the rows.
    error_of: Callable[[int], float] | None = None


def leave_one_out(
    data: TrainingData, source: Source, judge: Judge, alphas: Array, moments: Moments | None
) -> Found:
    """One row of scores, with the paths of the whole fit."""
    alphas = alphas / data.weight_scale
    spectrum = Spectrum(source, moments)
    rows = np.arange(source.n_rows) if data.chosen is None else data.chosen
    # Class weights change the targets of a row that holds several classes.
    is_plain = data.rows.shares is None or np.ptp(data.units) == 0
    if judge.scoring is None and is_plain and len(data.present) == len(data.classes):
        weights = np.ones(len(rows)) if judge.weights is None else judge.weights[rows]
        # On targets of -1 and 1, and as a mean over the classes.
        size = (1 if source.n_scores == 1 else 4 / source.n_scores) / weights.sum()
        scores = np.outer(-size * spectrum.squared_errors(alphas, weights), [1, 1]).tolist()
    else:
        scores = [
            judge.score_held_out(*found)
            for found in _held_out(data, source, judge, spectrum, alphas, rows)
        ]
    paths = [np.column_stack(data.narrow_model(source, spectrum.params(a))) for a in alphas]

    def error(index: int) -> float:
        (found,) = _held_out(data, source, judge, spectrum, alphas[[index]], rows)
        return judge.standard_error(*found)

    moments = None if spectrum.space else spectrum.centred.moments
    return Found(np.array([scores]), np.array([paths]), moments, error_of=error)


def _held_out(
    data: TrainingData, source: Source, judge: Judge, spectrum: Spectrum, alphas: Array, rows: Array
) -> Iterator[tuple[Array, Array, Candidate]]:
    through = data.among_all_classes(np.eye(source.n_scores), np.zeros(source.n_scores))
    every = slice(None, None, source.n_rows // TEMPERATURE_ROWS + 1)
    sizes, temperature = source.class_totals / data.units, 1.0
    at_once = max(HELD_OUT_VALUES, int(source.n_entries) // 8) // (len(rows) * source.n_scores)
    for run in runs_of(len(alphas), max(at_once, 1)):
        for alpha, held_out in zip(alphas[run], spectrum.held_out(alphas[run]), strict=True):
            if judge.needs_probabilities:
                temperature = fit_temperature(held_out[:, every], data.rows.take(every), sizes)
            yield held_out, rows, _candidate(data, alpha, through, temperature)


def k_fold(
    data: TrainingData,
    source: Source,
    judge: Judge,
    alphas: Array,
    whole: Moments | None,
    splits: list[tuple[Array, Array]],
    task: Task | None,
) -> Found:
    alphas = alphas / data.weight_scale
    if whole is None and needs_gram(source, bool(alphas.all())):
        whole = Moments.of(source)
    scores, paths, n_unconverged = [], [], 0
    for train, test in splits:
        fold = task and task.subtask("fold", max_subtasks=len(alphas))
        calibrate = judge.needs_probabilities or task is not None
        held_out = data.solvers_X[test]
        fits = _fit_fold(data, source, whole, data.subset(train), alphas, calibrate)
        candidates = [_candidate(data, a, *fit[:2]) for a, fit in zip(alphas, fits, strict=True)]
        scores.append([judge.score(held_out, test, candidate) for candidate in candidates])
        paths.append([np.column_stack(candidate.model) for candidate in candidates])
        n_unconverged += sum(not converged for *_, converged in fits)
        if fold:
            stops = [judge.report(fold, test, candidate) for candidate in candidates]
            if fold.end() or any(stops):
                break
    return Found(np.array(scores), np.array(paths), whole, n_unconverged)


def _candidate(
    data: TrainingData, alpha: float, model: tuple[Array, Array], temperature: float
) -> Candidate:
    return Candidate(model, {"alpha": alpha * data.weight_scale, "temperature_": temperature})


def _fit_fold(
    data: TrainingData,
    source: Source,
    whole: Moments | None,
    fold: TrainingData,
    alphas: Array,
    calibrate: bool,
) -> list[tuple[tuple[Array, Array], float, bool]]:
    """Each alpha's model, its temperature, and whether it converged."""
    if lone := fold.lone_class_model(warn=False):
        return [((fold.on_used(lone[0]), lone[1]), 1.0, True)] * len(alphas)
    part = data.source_of(fold.rows, fold.chosen, source)
    moments = None
    if whole is not None and needs_gram(part, bool(alphas.all())):
        moments = _by_subtraction(data, source, whole, fold) or Moments.of(part)
    if not calibrate:
        path = solve_path(part, alphas, fold.units, moments)
        return [(fold.narrow_model(part, params), 1.0, converged) for params, converged in path]
    ones = np.ones(source.n_features)
    fits = (solve_least_squares(part, alpha * ones, fold.units, moments) for alpha in alphas)
    return [(fold.narrow_model(part, fit.params), fit.temperature, fit.converged) for fit in fits]


def _by_subtraction(
    data: TrainingData, source: Source, whole: Moments, fold: TrainingData
) -> Moments | None:
    """The fold's moments as the whole's less the rest's, if that is cheaper and as good."""
    rest = data.row_weights() - fold.row_weights()
    rows = np.flatnonzero(rest)
    if (
        len(fold.present) < len(data.present)
        or rest.min() < 0
        or not 0 < len(rows) < len(fold.rows)
    ):
        return None
    places = rows if data.chosen is None else np.searchsorted(data.chosen, rows)
    weights = None if np.all(rest[rows] == 1) else rest[rows]
    others = Moments.of(data.source_of(data.rows.take(places).with_weights(weights), rows, source))
    return whole - others if np.all(others.squares <= (1 - LEAST_KEPT) * whole.squares) else None
