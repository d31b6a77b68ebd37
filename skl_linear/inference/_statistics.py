"""How well the model fits: its likelihood, beside those of the null and the saturated model."""

from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import chdtrc, gammaln, xlogy

from .._floats import ROUNDING
from .._linalg.cholesky import DampedCholesky
from .._typing import Array
from ._likelihood import Likelihood


def statistics(likelihood: Likelihood) -> dict[str, Any]:
    """Fields of a `Summary`."""
    scale, rows, constant = likelihood.scale, likelihood.rows, _constant(likelihood)
    counts, n_parameters = scale * likelihood.original.class_totals, len(likelihood.estimates)
    loss, (null_loss, null_value) = scale * likelihood.point.loss, _null(likelihood, constant)
    ratio = max(2 * (null_value - scale * likelihood.point.value), 0.0)
    if likelihood.sampling.covariance == "quasi":
        ratio /= likelihood.dispersion
    if likelihood.sampling.weights == "sampling":
        ratio = np.nan
    freedom = n_parameters - (constant is not None) * len(likelihood.others)
    least = (
        0.0
        if rows.shares is None
        else -scale * rows.total(xlogy(rows.shares, rows.shares).sum(axis=0))
    )
    orderings = _log_orderings(likelihood)
    return {
        "n_observations": float(counts.sum()),
        "events": tuple(np.delete(counts, likelihood.reference).tolist()),
        "n_parameters": n_parameters,
        "log_likelihood": orderings - loss,
        "null_log_likelihood": orderings - null_loss,
        "mcfadden_r2": 1 - loss / null_loss,
        "residual_deviance": max(2 * (loss - least), 0.0),
        "null_deviance": max(2 * (null_loss - least), 0.0),
        "residual_df": likelihood.residual_df,
        "dispersion": likelihood.dispersion,
        "lr_statistic": ratio,
        "lr_df": freedom,
        "lr_p_value": float(chdtrc(freedom, ratio)) if freedom else 1.0,
    }


def _constant(likelihood: Likelihood) -> Array | None:
    """One class's estimates whose score is 1 in every row, as a column of ones has."""
    source = likelihood.objective.source
    if source.intercept:
        return np.eye(source.width)[-1]
    gram, sums = source.sum(
        lambda b: (b.gram(None), b.rmatvec(np.ones((1, b.n_rows)))[0]), large=True
    )
    found = DampedCholesky(gram).solve(sums)
    misses = source.sum(lambda block: np.square(block.matvec(found[np.newaxis]) - 1).sum())
    return found if misses <= ROUNDING * source.n_rows else None


def _null(likelihood: Likelihood, constant: Array | None) -> tuple[float, float]:
    """The null model's loss, and the same with any penalty. It keeps the intercept and offsets."""
    objective, scale = likelihood.objective, likelihood.scale
    counts, width = scale * likelihood.original.class_totals, objective.source.width
    shares = np.full(len(counts), 1 / len(counts)) if constant is None else counts / counts.sum()
    loss = float(-counts @ np.log(shares))
    along = np.zeros(width) if constant is None else constant

    def value(logs: Array) -> float:
        params = np.outer(logs[1:] - logs[0] if len(logs) == 2 else logs, along)
        return scale * objective.evaluate(params).value

    if likelihood.model.firth:
        # With no slopes, the penalty acts like half an observation a column in each class.
        return loss, value(np.log(counts + width / 2))
    if likelihood.rows.offsets is not None:
        centre = np.log(shares) - [0, likelihood.rows.offsets.mean()]
        loss = float(minimize_scalar(lambda step: value(centre + np.eye(2)[1] * step)).fun)
    return loss, loss


def _log_orderings(likelihood: Likelihood) -> float:
    """The multinomial coefficients of rows of counts, which R's log-likelihood includes."""
    rows, copies = likelihood.rows.with_weights(likelihood.sizes), likelihood.sampling.copies
    if not rows.are_counts(np.ones(rows.n_classes)):
        return 0.0
    counts = rows.weighted(rows.one_of_k()) / copies
    return float(copies @ (gammaln(counts.sum(axis=0) + 1) - gammaln(counts + 1).sum(axis=0)))
