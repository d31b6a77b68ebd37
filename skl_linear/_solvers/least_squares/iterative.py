"""Least squares by conjugate gradients, with held-out rows in place of leverages."""

from functools import partial

import numpy as np

from ..._data.block import Block
from ..._data.source import Source
from ..._model.moments import Centred, Moments
from ..._typing import Array
from ..conjugate_gradient import gram_times, solve_iteratively
from .fit import Fit, Scored
from .primal import sample_rows

# So many rows are held out, but no more than this share: the model should stay much the same.
HELD_OUT_ROWS = 2500
HELD_OUT_SHARE = 0.125
# The model without them only has to give scores to a few digits. With no penalty that takes more.
TRIAL_TOLERANCE = 3e-3
UNPENALISED_TRIAL_TOLERANCE = 1e-5


def fit_iterative(source: Source, alpha: float, units: Array) -> Fit:
    centred = Centred(Moments.of(source, diagonal=True), source.intercept)
    rows = _hold_out(source, centred)
    # Otherwise few rows are distinct. Each then repeats many times, and none is new to the model.
    can_hold_out = 0 < rows.n_rows < source.n_rows / 2
    trial = _fit_without(rows, source, centred, alpha) if can_hold_out else None
    start = trial[:, : source.n_features] if trial is not None and alpha else None
    times = partial(gram_times, source, centred)
    coef, converged = solve_iteratively(times, centred, centred.cross, alpha, start, source=source)
    params = centred.params(coef, centred.target_mean)
    rows, weights = (
        (rows, rows.row_weights()) if can_hold_out else sample_rows(source, centred, coef)
    )
    held_out = rows.scores(params if trial is None else trial)
    return Fit(params, Scored(rows.labels, weights, rows.scores(params), held_out), converged)


def _hold_out(source: Source, centred: Centred) -> Block:
    """Rows chosen by a hash of their values, so that neither their order nor format matters."""
    share = min(HELD_OUT_ROWS / source.n_rows, HELD_OUT_SHARE)
    mixer = np.random.default_rng(0).standard_normal((1, source.n_features))
    mixer *= np.sqrt(centred.weight / np.where(centred.varies, centred.squares, np.inf))
    params = centred.params(100 * mixer, 0.5)
    return source.gather(lambda b: b.take(np.flatnonzero(b.scores(params)[0] % 1 < share)))


def _fit_without(rows: Block, source: Source, centred: Centred, alpha: float) -> Array:
    moments = centred.moments - Moments.of_block(rows, source.n_classes, diagonal=True)
    rest = Centred(moments, source.intercept)

    def times(coef: Array) -> Array:
        own = rows.pull(rows.weighted(rows.scores(rest.params(coef, 0.0))))
        return gram_times(source, rest, coef) - rest.about_mean(own)

    tol = TRIAL_TOLERANCE if alpha else UNPENALISED_TRIAL_TOLERANCE
    coef, _ = solve_iteratively(times, rest, rest.cross, alpha, tol=tol)
    return rest.params(coef, rest.target_mean)
