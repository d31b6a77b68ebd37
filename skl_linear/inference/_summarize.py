"""The coefficient table and the fit statistics."""

from typing import Any

import numpy as np
from scipy.special import chdtrc, stdtr

from .._pipelines.trace import Trace
from .._typing import Array, Matrix
from .._validation.parameters import check_choice
from .._validation.text import listing
from ._likelihood import Likelihood, likelihood_of
from ._prediction import Estimates
from ._profile import extreme, likelihood_ratio
from ._statistics import statistics
from ._summary import Summary


def summarize(
    estimator: Any,
    X: Matrix,
    y: Any,
    sample_weight: Any = None,
    *,
    level: float = 0.95,
    intervals: str | None = None,
    covariance: str = "model",
    groups: Any = None,
    weights: str | None = None,
    reference: Any = None,
) -> Summary:
    """Compute standard errors, tests and intervals for an unpenalised or Firth logistic fit.

    Parameters
    ----------
    estimator : fitted estimator
        A `CEELogisticClassifier`, or a pipeline or search that ends in one. The terms are the
        features that the classifier itself was given, in the units that they had before any scaler.
    X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
        The rows that it was fitted to.
    y : array-like of shape (n_samples,) or (n_samples, n_classes)
        Their labels, counts or proportions.
    sample_weight : array-like of shape (n_samples,), default=None
        Their weights. That of a row of proportions is its number of observations.
    level : float, default=0.95
        The confidence level.
    intervals : {"wald", "profile"}, default=None
        Profile-likelihood intervals are slower, and better on small samples. They are the default
        for a Firth fit, where they and the p-values come from the penalised likelihood.
    covariance : {"model", "robust", "quasi"}, default="model"
        "robust" is the sandwich estimate (HC0). "quasi" multiplies by the dispersion.
    groups : array-like of shape (n_samples,), default=None
        Each row's cluster. The covariance is then the clustered sandwich, times ``G / (G - 1)``.
    weights : {"frequency", "sampling"}, default=None
        Whether a weight counts observations, or is a survey weight, which implies the sandwich.
        By default whole weights are frequencies, and others are refused.
    reference : label, default=None
        The class that the others are compared with. By default the first.

    Returns
    -------
    Summary
        The table and the fit statistics.

    Raises
    ------
    ValueError
        If the fit is penalised, at a bound, class-weighted or separated, or is of other data.

    Examples
    --------
    >>> from skl_linear import CEELogisticClassifier
    >>> from skl_linear.datasets import make_two_class_weights
    >>> X, y = make_two_class_weights()
    >>> summary = summarize(CEELogisticClassifier().fit(X, y), X, y)
    >>> summary.terms, summary.p_value.round(3).tolist()
    (('intercept', 'x0'), [0.011, 0.016])
    """
    options = covariance, groups, weights, reference
    with likelihood_of(estimator, X, y, sample_weight, *options) as likelihood:
        model, sampling, names = likelihood.model, likelihood.sampling, likelihood.names
        intervals = intervals or ("profile" if model.firth else "wald")
        check_method(check_choice(intervals, "intervals", ("wald", "profile")), likelihood)
        estimates = Estimates(likelihood, level)
        trace = Trace(likelihood.unwrapped) if likelihood.unwrapped.steps else None
        terms, labels = _terms(likelihood, trace)
        table = _table(likelihood, terms, estimates.quantile, intervals == "profile")
        notes = *_why_unidentified(likelihood), *_other_notes(likelihood, trace)
        fit = statistics(likelihood)
    classes = model.classes_.tolist()
    outcome = getattr(y, "name", None)
    return Summary(
        terms=labels,
        outcome=str(outcome) if outcome else None,
        reference=classes.pop(likelihood.reference),
        classes=tuple(classes),
        level=level,
        intervals=intervals,
        covariance=sampling.covariance,
        weights=sampling.weights,
        n_groups=sampling.n_groups,
        firth=bool(model.firth),
        fit_intercept=likelihood.original.intercept,
        notes=notes,
        factors=() if trace is None else _factors(trace, names),
        _estimates=estimates,
        **table,
        **fit,
    )


def check_method(method: str, likelihood: Likelihood) -> None:
    if method == "profile" and likelihood.sampling.covariance != "model":
        raise ValueError(
            'A profile interval trusts the likelihood, so it cannot be "robust" or "quasi", or '
            "take groups or sampling weights."
        )


def _terms(likelihood: Likelihood, trace: Trace | None) -> tuple[Array, tuple[str, ...]]:
    """The terms of the table, as weights on the classifier's own; and their names."""
    terms, names = np.eye(len(likelihood.names) + 1), [*likelihood.names, "intercept"]
    if trace is not None:
        terms[:-1, :-1] *= trace.features.scale
        terms[-1, :-1] = trace.features.centre
    order = [-1] * likelihood.original.intercept + np.flatnonzero(
        ~likelihood.terms.is_offset[:-1]
    ).tolist()
    return terms[order], tuple(names[index] for index in order)


def _table(likelihood: Likelihood, terms: Array, quantile: float, profile: bool) -> dict[str, Any]:
    """The arrays of a `Summary`."""
    contrasts, identified = likelihood.terms.contrast(terms)
    m, size = len(likelihood.others), contrasts.shape[1]
    contrasts[~identified] = np.nan
    sign = -1 if m == 1 and likelihood.reference else 1
    offsets = sign * terms @ likelihood.terms.offsets
    coef = sign * likelihood.estimates.reshape(m, size) @ contrasts.T + offsets
    cov = contrasts @ (likelihood.covariance.reshape(m, size, m, size) @ contrasts.T).reshape(
        m, size, -1
    )
    cov = cov.reshape(coef.size, -1)
    std_err = np.sqrt(np.maximum(cov.diagonal(), 0.0)).reshape(m, -1)
    limits = coef[..., np.newaxis] + quantile * std_err[..., np.newaxis] * [-1, 1]
    p_value = 2 * stdtr(likelihood.freedom, -np.abs(coef / std_err))
    for row, term in np.argwhere(np.isfinite(coef) & profile):
        direction = np.kron(np.eye(m)[row], sign * contrasts[term])
        ends = [direction @ extreme(likelihood, side * direction, quantile) for side in (-1, 1)]
        limits[row, term] = np.add(ends, offsets[term])
        if likelihood.model.firth:
            p_value[row, term] = chdtrc(1, likelihood_ratio(likelihood, direction[np.newaxis]))
    found = {"coef": coef, "std_err": std_err, "p_value": p_value, "conf_int": limits}
    return {name: values[0] if m == 1 else values for name, values in found.items()} | {"cov": cov}


def _why_unidentified(likelihood: Likelihood) -> tuple[str, ...]:
    if likelihood.columns is None:
        return ()
    centred, shift = likelihood.columns.centred, likelihood.original.shift
    dropped = np.isin(np.arange(len(centred.mean)), likelihood.columns.factor.dropped)
    dropped &= ~likelihood.terms.is_offset[:-1]
    is_zero = (centred.moments.squares == 0) & (True if shift is None else shift == 0)
    causes = {
        "zero in every row, as an empty cell of a table is": dropped & is_zero,
        "constant, and so a second intercept": dropped & ~centred.varies & ~is_zero,
        "determined by the other terms, as one level of a category is": dropped & centred.varies,
    }
    return tuple(
        f"Drop {listing('column', np.array(likelihood.names, object)[found])}: {cause}."
        for cause, found in causes.items()
        if found.any()
    )


def _other_notes(likelihood: Likelihood, trace: Trace | None) -> list[str]:
    terms, notes = likelihood.terms, []
    for index in np.flatnonzero(terms.is_offset):
        size = terms.offsets[index] * (1 if trace is None else trace.features.scale[index])
        notes.append(f"{likelihood.names[index]!r} is an offset, with a coefficient of {size:g}.")
    for step in () if trace is None else trace.after_scaler:
        notes.append(f"Step {step!r} is given scaled columns, so its terms are not in their units.")
    return notes


def _factors(trace: Trace, names: list[str]) -> tuple[tuple[str, Any, dict[str, Any]], ...]:
    return tuple(
        (
            f"x{column}" if trace.names is None else trace.names[column],
            reference,
            {names[feature]: level for feature, level in levels.items()},
        )
        for column, (reference, levels) in trace.factors().items()
    )
