"""The result of `summarize`, and its text, HTML and data-frame forms."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._tables import Tabular, term_index
from .._typing import Array, Matrix
from ._effects import MarginalEffects, marginal_effects
from ._prediction import Estimates, PredictionInterval, predict_interval


@dataclass(frozen=True, repr=False, eq=False)
class Summary(Tabular):
    """A logistic fit's coefficient table and statistics. Print it, or call `to_frame`.

    For two classes each array has one entry a term. For more it has a row for each of ``classes``.
    A term that is not identified has NaN throughout. It holds a copy of the estimator, but no rows.

    Attributes
    ----------
    terms : tuple of str
        The intercept, if there is one, then the features other than offsets.
    outcome : str or None
        The name of y.
    reference : label
        The class that the others are compared with.
    classes, events : tuple
        The others, and the observations in each.
    coef, std_err, z, p_value, odds_ratio, identified : ndarray
        ``p_value`` is Wald's; with a Firth fit's profile intervals, the penalised likelihood
        ratio's.
    conf_int, odds_ratio_conf_int : ndarray
        Lower and upper limits, along a last axis.
    cov : ndarray
        The covariance of ``coef.ravel()``.
    factors : tuple
        For each one-hot coded input column: its name, its reference level, and each term's level.
    notes : tuple of str
        Why any terms are not identified, and what to drop; and any offsets.
    level, intervals, covariance, weights, n_groups, firth, fit_intercept
        How they were found.
    n_observations : float
        The total weight; under sampling weights, the unweighted total.
    n_parameters : int
        The number of independent parameters.
    log_likelihood, null_log_likelihood, deviance, aic, bic, mcfadden_r2 : float
        Without any Firth penalty. The null model has only the intercept and offsets. Rows of counts
        add their binomial coefficients, as in R, except to ``mcfadden_r2``.
    residual_deviance, null_deviance, residual_df, dispersion : float
        Against the model that fits every row. The dispersion is Pearson's chi-squared over its df.
    lr_statistic, lr_df, lr_p_value
        The likelihood-ratio test that every slope is zero; penalised for a Firth fit. It trusts the
        model, even under a robust covariance; is scaled under "quasi"; and is NaN with sampling
        weights.
    """

    terms: tuple[str, ...]
    outcome: str | None
    reference: Any
    classes: tuple[Any, ...]
    events: tuple[float, ...]
    coef: Array
    std_err: Array
    p_value: Array
    conf_int: Array
    cov: Array
    level: float
    intervals: str
    covariance: str
    weights: str | None
    n_groups: int | None
    firth: bool
    fit_intercept: bool
    n_observations: float
    n_parameters: int
    log_likelihood: float
    null_log_likelihood: float
    mcfadden_r2: float
    residual_deviance: float
    null_deviance: float
    residual_df: float
    dispersion: float
    lr_statistic: float
    lr_df: int
    lr_p_value: float
    notes: tuple[str, ...]
    factors: tuple[tuple[str, Any, dict[str, Any]], ...]
    _estimates: Estimates

    @property
    def identified(self) -> Array:
        """False for a term that dependent columns leave without a unique value."""
        return ~np.isnan(self.coef)

    @property
    def z(self) -> Array:
        """Each coefficient over its standard error."""
        return self.coef / self.std_err

    @property
    def odds_ratio(self) -> Array:
        """The factor by which one unit of the term multiplies the odds against the reference."""
        with np.errstate(over="ignore"):
            return np.exp(self.coef)

    @property
    def odds_ratio_conf_int(self) -> Array:
        """The odds ratios' lower and upper limits, along a last axis."""
        with np.errstate(over="ignore"):
            return np.exp(self.conf_int)

    @property
    def deviance(self) -> float:
        """Minus twice the log-likelihood."""
        return -2 * self.log_likelihood

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return self.deviance + 2 * self.n_parameters

    @property
    def bic(self) -> float:
        """The Bayesian information criterion."""
        return float(self.deviance + np.log(self.n_observations) * self.n_parameters)

    def predict_interval(self, X: Matrix) -> PredictionInterval:
        """Compute confidence limits for the probabilities of some rows.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            Rows as the estimator takes them.

        Returns
        -------
        PredictionInterval
            With ``estimate``, ``low`` and ``high``.
        """
        return predict_interval(self._estimates, X)

    def marginal_effects(self, X: Matrix, sample_weight: Any = None) -> MarginalEffects:
        """Average each input column's effect on the probability, through any pipeline.

        That of a categorical or two-valued column is the change from its reference level, and that
        of any other is the derivative.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            The rows to average over, as the estimator takes them.
        sample_weight : array-like of shape (n_samples,), default=None
            Their weights in that average, such as the totals of rows of counts.

        Returns
        -------
        MarginalEffects
            With ``terms``, ``effect`` and ``std_err``.
        """
        return marginal_effects(self._estimates, X, sample_weight, self.reference)

    def _frame(self) -> tuple[dict[str, Any], dict[str, Any]]:
        index = term_index(self.classes, self.terms)
        return index, {name: values.ravel() for name, values in self._columns().items()}

    def _columns(self) -> dict[str, Array]:
        names = "coef", "std_err", "z", "p_value"
        low, high = np.moveaxis(self.conf_int, -1, 0)
        least, most = np.moveaxis(self.odds_ratio_conf_int, -1, 0)
        odds = {"odds_ratio": self.odds_ratio, "odds_ratio_low": least, "odds_ratio_high": most}
        return {name: getattr(self, name) for name in names} | {"low": low, "high": high} | odds

    def _tables(self) -> Iterator[tuple[str, list[list[str]]]]:
        values = np.stack(list(self._columns().values()), axis=-1).reshape(len(self.classes), -1, 9)
        share, ratio = f"{100 * self.level:g}%", "t" if self.covariance == "quasi" else "z"
        header = ["", "coef", "std err", ratio, "p", "odds ratio", f"its {share} interval"]
        for label, events, table in zip(self.classes, self.events, values, strict=True):
            rows = [[term, *_cells(row)] for term, row in zip(self.terms, table, strict=True)]
            yield f"{label!r} against {self.reference!r}: {events:,.8g} events", [header, *rows]

    def _title(self) -> str:
        kind = "Firth logistic regression" if self.firth else "Logistic regression"
        kind += "" if self.outcome is None else f" of {self.outcome!r}"
        errors = {"model": "model-based", "quasi": "quasi-binomial"}.get(self.covariance, "robust")
        clusters = "" if self.n_groups is None else f" in {self.n_groups:,} clusters"
        weights = "" if self.weights is None else f", with {self.weights} weights"
        return (
            f"{kind} on {self.n_observations:,.10g} observations{clusters}{weights}; "
            f"{errors} covariance, {self.intervals.replace('wald', 'Wald')} intervals"
        )

    def _footer(self) -> list[str]:
        test = "penalised likelihood ratio" if self.firth else "likelihood ratio"
        test = "scaled " * (self.covariance == "quasi") + test
        lines = [
            f"deviance {self.residual_deviance:.3f} on {self.residual_df:,.10g} df, "
            f"null deviance {self.null_deviance:.3f}, dispersion {self.dispersion:.4g}",
            f"log-likelihood {self.log_likelihood:.3f}, "
            f"AIC {self.aic:.3f}, BIC {self.bic:.3f}, McFadden R2 {self.mcfadden_r2:.4f}",
            f"{test} {self.lr_statistic:.3f} on {self.lr_df} df, p {_p_value(self.lr_p_value)}",
        ]
        return [*lines * (self.weights != "sampling"), *self.notes]


def _cells(row: Array) -> list[str]:
    coef, std_err, z, p_value, _, _, odds, low, high = row
    if np.isnan(coef):
        return ["not identified", *[""] * 5]
    cells = f"{coef:.5g}", f"{std_err:.4g}", f"{z:.2f}", _p_value(p_value)
    return [*cells, f"{odds:.5g}", f"{low:.5g} to {high:.5g}"]


def _p_value(value: float) -> str:
    return "<1e-16" if value < 1e-16 else f"{value:.2g}"
