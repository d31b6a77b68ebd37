"""Whether each input column is needed, with all the features that it enters as one term."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg
from scipy.special import chdtrc

from .._linalg.cholesky import DampedCholesky
from .._pipelines.inputs import Inputs
from .._tables import Tabular
from .._typing import Array, Matrix
from .._validation.features import column_peaks
from ._likelihood import Likelihood, likelihood_of
from ._profile import likelihood_ratio
from ._terms import UNMOVED


@dataclass(frozen=True, repr=False, eq=False)
class TermTests(Tabular):
    """A chi-squared test of dropping each input column.

    Attributes
    ----------
    terms : tuple of str
        The columns of X that the model uses, other than offsets.
    df, statistic, p_value : ndarray of shape (n_terms,)
        A column that the others determine has no degrees of freedom, and a p-value of NaN.
    method : str
        Which test it is.
    """

    terms: tuple[str, ...]
    df: Array
    statistic: Array
    p_value: Array
    method: str

    def _frame(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return {"term": self.terms}, {n: getattr(self, n) for n in ("df", "statistic", "p_value")}

    def _title(self) -> str:
        return f"{self.method} tests of dropping each column"


def term_tests(
    estimator: Any,
    X: Matrix,
    y: Any,
    sample_weight: Any = None,
    *,
    covariance: str = "model",
    groups: Any = None,
    weights: str | None = None,
) -> TermTests:
    """Test each input column by dropping every feature that it enters, as R's ``drop1`` does.

    Parameters
    ----------
    estimator, X, y, sample_weight
        As for `summarize`.
    covariance, groups, weights
        As for `summarize`. The tests are of the likelihood ratio, or Wald's if the covariance is
        robust.

    Returns
    -------
    TermTests
        With ``terms``, ``df``, ``statistic`` and ``p_value``.
    """
    with likelihood_of(estimator, X, y, sample_weight, covariance, groups, weights) as likelihood:
        inputs, kind, found = Inputs(likelihood.unwrapped, X), likelihood.sampling.covariance, {}
        for column, name in enumerate(inputs.names):
            dropped = _features_of(inputs, column) & ~likelihood.terms.is_offset[:-1]
            if dropped.any():
                contrasts = _contrasts(likelihood, dropped)
                found[name] = len(contrasts), _statistic(likelihood, contrasts)
    freedom, statistic = np.reshape(list(found.values()), (-1, 2)).T
    p_value = np.where(freedom > 0, chdtrc(freedom, statistic), np.nan)
    method = {"model": "Likelihood-ratio", "quasi": "Scaled likelihood-ratio", "robust": "Wald"}[
        kind
    ]
    method = "Penalised likelihood-ratio" if likelihood.model.firth else method
    return TermTests(tuple(found), freedom.astype(int), statistic, p_value, method)


def _features_of(inputs: Inputs, column: int) -> Array:
    """Those that change when the column is set to its first value, or to its last."""
    if not inputs.model.steps:
        return np.arange(inputs.n_columns) == column
    levels, features = inputs.known_levels(column), inputs.all_features
    ends = levels[[0, -1]] if inputs.is_categorical[column] else (levels.min(), levels.max())
    return np.any(
        [column_peaks(inputs.replaced(column, end) - features) > 0 for end in ends], axis=0
    )


def _contrasts(likelihood: Likelihood, dropped: Array) -> Array:
    """Those that are zero in just the models that can do without these features."""
    every, columns = np.eye(likelihood.original.width), likelihood.columns
    own = every[np.flatnonzero(dropped)]
    if columns is not None:
        gram = columns.source.sum(lambda block: block.gram(None), large=True)
        lower = DampedCholesky(gram).lower
        rest = columns.reduce(np.delete(every, np.flatnonzero(dropped), axis=0)) @ np.tril(lower)
        rest /= np.linalg.norm(rest, axis=1, keepdims=True).clip(np.finfo(float).tiny)
        own = (np.tril(lower) @ linalg.null_space(np.vstack((rest, 0 * gram[0])), UNMOVED)).T
    return np.kron(np.eye(len(likelihood.others)), own)


def _statistic(likelihood: Likelihood, contrasts: Array) -> float:
    kind, values = likelihood.sampling.covariance, contrasts @ likelihood.estimates
    if not len(contrasts):
        return 0.0
    if kind == "robust":
        if len(contrasts) >= (likelihood.sampling.n_groups or np.inf):
            return np.nan  # So few clusters cannot estimate that covariance.
        return float(
            values @ np.linalg.solve(contrasts @ likelihood.covariance @ contrasts.T, values)
        )
    return likelihood_ratio(likelihood, contrasts) / (
        likelihood.dispersion if kind == "quasi" else 1
    )
