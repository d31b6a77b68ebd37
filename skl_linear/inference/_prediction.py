"""A fit's estimates and covariance, without its rows; and intervals for its probabilities."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logsumexp, ndtri, stdtrit

from .._data.dense import DenseBlock
from .._data.products import runs_of
from .._data.rows import Rows
from .._linalg.leverages import covariances, distances
from .._model.softmax import by_class, softmax
from .._pipelines.inputs import Inputs
from .._tables import Tabular
from .._typing import Array, Matrix
from .._validation.features import as_dense
from .._validation.parameters import check_number
from ._likelihood import Likelihood

# New rows are made dense so many values at a time.
RUN_VALUES = 2**18


def wald_quantile(level: float, freedom: float) -> float:
    share = (1 + check_number(level, "level", 0, 1, "()")) / 2
    return float(ndtri(share) if freedom == np.inf else stdtrit(freedom, share))


class Estimates:
    """Each class's but the first's, against the first."""

    def __init__(self, likelihood: Likelihood, level: float) -> None:
        # A copy, so that a later fit of the estimator changes nothing here.
        self.model, self.terms = copy.deepcopy(likelihood.unwrapped), likelihood.terms
        self.level, self.freedom = level, likelihood.freedom
        self.quantile, m = wald_quantile(level, self.freedom), len(likelihood.others)
        change = np.eye(m + 1)[:, likelihood.others if m > 1 else [1]]
        change = change[1:] - change[0]
        #: Shapes ``(m, width)`` and ``(m, width, m, width)``.
        self.values = change @ likelihood.estimates.reshape(m, -1)
        covariance = likelihood.covariance.reshape(*self.values.shape, m, -1)
        covariance = np.einsum("ik,kalb->ialb", change, covariance)
        self.covariance = np.einsum("jl,ialb->iajb", change, covariance)

    def root(self) -> Array:
        """``root.T @ root`` is the covariance, which may be singular."""
        covariance = self.covariance.reshape(self.values.size, -1)
        units = np.sqrt(covariance.diagonal().clip(0))
        units += units == 0
        values, vectors = np.linalg.eigh(covariance / np.outer(units, units))
        return (vectors * np.sqrt(values.clip(0))).T * units


@dataclass(frozen=True, repr=False, eq=False)
class PredictionInterval(Tabular):
    """Each row's probability of each class, with confidence limits.

    Attributes
    ----------
    classes : tuple
        The labels of the columns.
    estimate, low, high : ndarray of shape (n_samples, n_classes)
        The limits are Wald's for the log-odds. They are NaN for a row that is not identified.
    level : float
        The confidence level.
    """

    classes: tuple[Any, ...]
    estimate: Array
    low: Array
    high: Array
    level: float

    def _frame(self) -> tuple[dict[str, Any], dict[str, Any]]:
        count = len(self.estimate)
        index = {"row": np.arange(count).repeat(len(self.classes)), "class": self.classes * count}
        return index, {name: getattr(self, name).ravel() for name in ("estimate", "low", "high")}

    def _title(self) -> str:
        return f"Probabilities, with {100 * self.level:g}% intervals"


def predict_interval(estimates: Estimates, X: Matrix) -> PredictionInterval:
    inputs, root, parts = Inputs(estimates.model, X), estimates.root(), []
    features = inputs.all_features
    for run in runs_of(inputs.n_rows, RUN_VALUES // features.shape[1]):
        terms = as_dense(features[run])
        terms = np.column_stack((terms, np.ones(len(terms))))
        contrasts, identified = estimates.terms.contrast(terms)
        scores = estimates.values @ contrasts.T + terms @ estimates.terms.offsets
        scores = np.vstack((np.zeros(len(terms)), scores))
        spread = covariances(
            DenseBlock(contrasts, Rows(np.zeros(len(terms), int), None, 1), False), root
        )
        odds, errors = np.empty((2, *scores.shape))
        for own in range(len(scores)):  # Against the other classes together.
            others = np.where(np.arange(len(scores))[:, np.newaxis] == own, -np.inf, scores)
            odds[own] = scores[own] - logsumexp(others, axis=0)
            errors[own] = np.sqrt(distances(spread, softmax(others))[own].clip(0))
        margins = np.where(identified, estimates.quantile * errors, np.nan)
        parts.append(expit([odds - margins, odds + margins]))
    low, high = np.concatenate(parts, axis=2)
    with np.errstate(over="ignore"):
        estimate = softmax(by_class(inputs.scores_of(features) + inputs.threshold))
    return PredictionInterval(
        tuple(inputs.classes.tolist()), estimate.T, low.T, high.T, estimates.level
    )
