"""The result of `summarize`, and its text, HTML and data-frame forms."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from .._tables import Tabular
from .._typing import Array


@dataclass(frozen=True, repr=False, eq=False)
class Summary(Tabular):
    """A logistic fit's coefficient table and statistics. Print it, or call `to_frame`.

    For two classes each array has one entry a term. For more it has a row for each of ``classes``.
    A term that is not identified has NaN throughout.

    Attributes
    ----------
    terms : tuple of str
        The intercept, if there is one, then the features.
    reference : label
        The class that the others are compared with.
    classes : tuple
        The others.
    coef, std_err, z, p_value, odds_ratio, identified : ndarray
        ``z`` and ``p_value`` are Wald's, whichever intervals were asked for.
    conf_int : ndarray
        The coefficients' lower and upper limits, along a last axis.
    factors : tuple
        For each one-hot coded input column: its name, its reference level, and each term's level.
    notes : tuple of str
        Why any terms are not identified, and what to drop.
    level, intervals, covariance, firth, fit_intercept
        How they were found.
    n_observations : float
        The total weight.
    n_parameters : int
        The number of independent parameters.
    log_likelihood, null_log_likelihood, deviance, aic, bic, mcfadden_r2 : float
        Of single observations, without any Firth penalty. The null model has only an intercept.
    lr_statistic, lr_df, lr_p_value
        The likelihood-ratio test that every slope is zero; penalised for a Firth fit. It trusts the
        model, even under a robust covariance.
    """

    terms: tuple[str, ...]
    reference: Any
    classes: tuple[Any, ...]
    coef: Array
    std_err: Array
    conf_int: Array
    level: float
    intervals: str
    covariance: str
    firth: bool
    fit_intercept: bool
    n_observations: float
    n_parameters: int
    log_likelihood: float
    null_log_likelihood: float
    lr_statistic: float
    lr_df: int
    lr_p_value: float
    notes: tuple[str, ...] = ()
    factors: tuple[tuple[str, Any, dict[str, Any]], ...] = ()

    @property
    def identified(self) -> Array:
        """False for a term that dependent columns leave without a unique value."""
        return ~np.isnan(self.coef)

    @property
    def z(self) -> Array:
        """Each coefficient over its standard error."""
        return self.coef / self.std_err

    @property
    def p_value(self) -> Array:
        """The two-sided p-value of `z`."""
        return 2 * ndtr(-np.abs(self.z))

    @property
    def odds_ratio(self) -> Array:
        """The factor by which one unit of the term multiplies the odds against the reference."""
        with np.errstate(over="ignore"):
            return np.exp(self.coef)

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

    @property
    def mcfadden_r2(self) -> float:
        """The share of the null model's log-likelihood that the features remove."""
        return 1 - self.log_likelihood / self.null_log_likelihood

    def _frame(self) -> tuple[dict[str, Any], dict[str, Any]]:
        index = {"term": self.terms * len(self.classes)}
        if len(self.classes) > 1:
            index = {"class": tuple(k for k in self.classes for _ in self.terms)} | index
        return index, {name: values.ravel() for name, values in self._columns().items()}

    def _columns(self) -> dict[str, Array]:
        names = "coef", "std_err", "z", "p_value"
        limits = {"low": self.conf_int[..., 0], "high": self.conf_int[..., 1]}
        return (
            {name: getattr(self, name) for name in names} | limits | {"odds_ratio": self.odds_ratio}
        )

    def _tables(self) -> Iterator[tuple[str, list[list[str]]]]:
        values = np.stack(list(self._columns().values()), axis=-1).reshape(len(self.classes), -1, 7)
        share = f"{100 * self.level:g}%"
        header = ["", "coef", "std err", "z", "p", f"{share} low", f"{share} high", "odds ratio"]
        for label, table in zip(self.classes, values, strict=True):
            rows = [[term, *_cells(row)] for term, row in zip(self.terms, table, strict=True)]
            yield f"{label!r} against {self.reference!r}", [header, *rows]

    def _title(self) -> str:
        kind = "Firth logistic regression" if self.firth else "Logistic regression"
        return (
            f"{kind} on {self.n_observations:,.10g} observations; "
            f"{self.covariance.replace('model', 'model-based')} covariance, "
            f"{self.intervals.replace('wald', 'Wald')} intervals"
        )

    def _footer(self) -> list[str]:
        test = "penalised likelihood ratio" if self.firth else "likelihood ratio"
        lines = [
            f"log-likelihood {self.log_likelihood:.3f}, deviance {self.deviance:.3f}, "
            f"AIC {self.aic:.3f}, BIC {self.bic:.3f}, McFadden R2 {self.mcfadden_r2:.4f}",
            f"{test} {self.lr_statistic:.3f} on {self.lr_df} df, p {_p_value(self.lr_p_value)}",
        ]
        return [*lines, *self.notes]


def _cells(row: Array) -> list[str]:
    coef, std_err, z, p_value, low, high, odds = row
    if np.isnan(coef):
        return ["not identified", *[""] * 6]
    cells = f"{coef:.5g}", f"{std_err:.4g}", f"{z:.2f}", _p_value(p_value)
    return [*cells, f"{low:.4g}", f"{high:.4g}", f"{odds:.5g}"]


def _p_value(value: float) -> str:
    return "<1e-16" if value < 1e-16 else f"{value:.2g}"
