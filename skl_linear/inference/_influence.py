"""Each row's leverage, residuals and influence on the estimates (Pregibon, 1981)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import xlogy

from .._linalg.cholesky import DampedCholesky
from .._linalg.leverages import covariances, whitening
from .._model.objective import Objective
from .._tables import Tabular
from .._typing import Array, Matrix
from ._likelihood import Likelihood, likelihood_of

# A row whose leverage is this close to the most that it can be decides an estimate alone.
ALONE = 1e-10


@dataclass(frozen=True, repr=False, eq=False)
class Influence(Tabular):
    """Diagnostics for each row, with all its weight. A row of no weight has zeros.

    Attributes
    ----------
    leverage : ndarray of shape (n_samples,)
        They add up to the number of parameters.
    cooks_distance : ndarray of shape (n_samples,)
        By one Newton step without the row. NaN if it alone decides an estimate.
    pearson_residual, deviance_residual : ndarray of shape (n_samples,)
        With two classes, positive where a row holds more of the second than predicted. With more
        they have no sign.
    """

    leverage: Array
    cooks_distance: Array
    pearson_residual: Array
    deviance_residual: Array

    def _frame(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return {"row": np.arange(len(self.leverage))}, dict(vars(self))

    def _title(self) -> str:
        return "Influence and residuals, by row"


def influence(estimator: Any, X: Matrix, y: Any, sample_weight: Any = None) -> Influence:
    """Compute each row's leverage, Cook's distance and residuals.

    Parameters
    ----------
    estimator, X, y, sample_weight
        As for `summarize`. Weights count as frequencies.

    Returns
    -------
    Influence
        With ``leverage``, ``cooks_distance``, ``pearson_residual`` and ``deviance_residual``.
    """
    with likelihood_of(estimator, X, y, sample_weight, weights="frequency") as likelihood:
        held, logs = likelihood.rows.one_of_k(), likelihood.log_probabilities
        losses = -np.einsum("kn,kn->n", held, logs)
        if likelihood.rows.shares is not None:
            losses = (losses + xlogy(held, held).sum(axis=0)).clip(0)
        signs = np.sign(likelihood.residuals[1]) if len(held) == 2 else 1.0
        residuals = signs * np.sqrt([likelihood.pearson, 2 * likelihood.sizes * losses])
        table = np.zeros((4, len(likelihood.data.codes)))
        chosen = likelihood.data.chosen
        table[:, slice(None) if chosen is None else chosen] = *_leverages(likelihood), *residuals
    return Influence(*table)


def _leverages(likelihood: Likelihood) -> tuple[Array, Array]:
    """And Cook's distances."""
    source, information = likelihood.objective.source, likelihood.information
    if likelihood.model.firth:  # Its information is that of more rows than these.
        plain, first = Objective(source), source.width * (source.n_scores > 1)
        information = plain.evaluate(likelihood.point.params, plain.loss.hessian).collected
        information = information[first:, first:]
    root = whitening(DampedCholesky(information).lower)
    spread = np.dstack(source.sum(lambda block: [covariances(block, root)]))
    shares, weights = likelihood.probabilities[1:], likelihood.rows.row_weights()
    # Each row's own block of the hat matrix, shape (K - 1, K - 1, rows).
    hat = (weights * shares)[:, np.newaxis] * (spread - np.einsum("kn,kln->ln", shares, spread))
    spare, pulls = np.eye(len(hat))[..., np.newaxis] - hat, weights * likelihood.residuals[1:]
    is_alone = (spare[0, 0] if len(hat) == 1 else np.linalg.det(spare.T)) < ALONE
    spare[..., is_alone] = np.eye(len(hat))[..., np.newaxis]
    if len(hat) == 1:
        moves = pulls / spare[0]
    else:
        moves = np.linalg.solve(spare.transpose(2, 0, 1), pulls.T[..., np.newaxis])[..., 0].T
    distances = np.einsum("kn,kln,ln->n", moves, spread, moves) * likelihood.scale / len(root)
    return np.einsum("kkn->n", hat), np.where(is_alone, np.nan, distances)
