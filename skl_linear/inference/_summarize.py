"""The coefficient table and the fit statistics."""

from typing import Any

import numpy as np
from scipy.special import chdtrc, logit, ndtri

from .._pipelines.trace import Trace
from .._pipelines.unwrap import unwrap
from .._typing import Array, Matrix
from .._validation.parameters import check_choice, check_number
from .._validation.text import listing
from ._likelihood import Likelihood, likelihood_of
from ._profile import extreme
from ._summary import Summary


def summarize(
    estimator: Any,
    X: Matrix,
    y: Any,
    sample_weight: Any = None,
    *,
    level: float = 0.95,
    intervals: str = "wald",
    covariance: str = "model",
    reference: Any = None,
) -> Summary:
    """Compute standard errors, tests and intervals for an unpenalised or Firth logistic fit.

    Parameters
    ----------
    estimator : fitted estimator
        A `CEELogisticClassifier`, or a pipeline or search that ends in one. The terms are the
        features that the classifier itself was given.
    X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
        The rows that it was fitted to.
    y : array-like of shape (n_samples,)
        Their labels.
    sample_weight : array-like of shape (n_samples,), default=None
        Their weights, which count as frequencies.
    level : float, default=0.95
        The confidence level.
    intervals : {"wald", "profile"}, default="wald"
        Profile-likelihood intervals are slower, and better on small samples. For a Firth fit they
        use the penalised likelihood.
    covariance : {"model", "robust"}, default="model"
        "robust" is the sandwich estimate (HC0).
    reference : label, default=None
        The class that the others are compared with. By default the first.

    Returns
    -------
    Summary
        The table and the fit statistics.

    Raises
    ------
    ValueError
        If the fit is penalised, bounded, class-weighted or separated, or is of other data.

    Examples
    --------
    >>> from skl_linear import CEELogisticClassifier
    >>> from skl_linear.datasets import make_two_class_weights
    >>> X, y = make_two_class_weights()
    >>> summary = summarize(CEELogisticClassifier().fit(X, y), X, y)
    >>> summary.terms, summary.p_value.round(3).tolist()
    (('intercept', 'x0'), [0.011, 0.016])
    """
    quantile = normal_quantile(level)
    check_method(check_choice(intervals, "intervals", ("wald", "profile")), covariance)
    with likelihood_of(estimator, X, y, sample_weight, covariance, reference) as likelihood:
        coef, std_err, limits = _table(likelihood, quantile, intervals == "profile")
        statistics, notes = _statistics(likelihood), _why_unidentified(likelihood)
    classes = likelihood.model.classes_.tolist()
    if len(classes) == 2:
        sign = -1 if likelihood.reference else 1
        coef, std_err, limits = sign * coef[0], std_err[0], sign * limits[0, :, ::sign]
    return Summary(
        terms=("intercept",) * likelihood.original.intercept + tuple(likelihood.names),
        reference=classes.pop(likelihood.reference),
        classes=tuple(classes),
        coef=coef,
        std_err=std_err,
        conf_int=limits,
        level=level,
        intervals=intervals,
        covariance=covariance,
        firth=bool(likelihood.model.firth),
        fit_intercept=likelihood.original.intercept,
        notes=notes,
        factors=_factors(estimator, likelihood.names),
        **statistics,
    )


def normal_quantile(level: float) -> float:
    return float(ndtri((1 + check_number(level, "level", 0, 1, "()")) / 2))


def check_method(method: str, covariance: str) -> None:
    if (
        check_choice(covariance, "covariance", ("model", "robust")) == "robust"
        and method == "profile"
    ):
        raise ValueError('A profile interval trusts the likelihood, so it cannot be "robust".')


def _table(likelihood: Likelihood, quantile: float, profile: bool) -> tuple[Array, Array, Array]:
    """Coefficients, standard errors and limits, a row for each class but the reference."""
    source, n_others = likelihood.original, len(likelihood.others)
    terms = np.eye(source.width)[np.arange(source.width) - source.intercept]
    contrasts, identified = likelihood.contrast(terms)
    coef = likelihood.estimates.reshape(n_others, -1) @ contrasts.T
    size = contrasts.shape[1]
    blocks = np.einsum("kakb->kab", likelihood.covariance.reshape(n_others, size, n_others, size))
    std_err = np.sqrt(np.maximum(np.sum((contrasts @ blocks) * contrasts, axis=2), 0.0))
    coef[:, ~identified] = std_err[:, ~identified] = np.nan
    limits = coef[..., np.newaxis] + quantile * std_err[..., np.newaxis] * [-1, 1]
    if profile:
        for row, term in np.argwhere(np.isfinite(coef)):
            direction = np.kron(np.eye(n_others)[row], contrasts[term])
            limits[row, term] = [
                direction @ extreme(likelihood, s * direction, quantile) for s in (-1, 1)
            ]
    return coef, std_err, limits


def _statistics(likelihood: Likelihood) -> dict[str, Any]:
    source, scale, point = likelihood.objective.source, likelihood.scale, likelihood.point
    counts, n_parameters = scale * source.class_totals, len(likelihood.estimates)
    shares = counts / counts.sum() if source.intercept else np.full(len(counts), 1 / len(counts))
    null_log_likelihood = float(counts @ np.log(shares))
    null_value = -null_log_likelihood
    if likelihood.model.firth:
        # With no slopes, the penalty acts like half an observation a parameter in each class.
        null = np.zeros(n_parameters)
        null[-1] = source.intercept * logit(
            (counts[1] + n_parameters / 2) / (counts.sum() + n_parameters)
        )
        null_value = scale * likelihood.objective.evaluate(null[np.newaxis]).value
    ratio = max(2 * (null_value - scale * point.value), 0.0)
    freedom = n_parameters - source.intercept * len(likelihood.others)
    return {
        "n_observations": float(counts.sum()),
        "n_parameters": n_parameters,
        "log_likelihood": -scale * point.loss,
        "null_log_likelihood": null_log_likelihood,
        "lr_statistic": ratio,
        "lr_df": freedom,
        "lr_p_value": float(chdtrc(freedom, ratio)) if freedom else 1.0,
    }


def _why_unidentified(likelihood: Likelihood) -> tuple[str, ...]:
    if likelihood.columns is None:
        return ()
    centred, shift = likelihood.columns.centred, likelihood.original.shift
    dropped = np.isin(np.arange(len(centred.mean)), likelihood.columns.factor.dropped)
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


def _factors(estimator: Any, names: list[str]) -> tuple[tuple[str, Any, dict[str, Any]], ...]:
    if not (model := unwrap(estimator)).steps:
        return ()
    trace, found = Trace(model), []
    matrix = trace.features.matrix
    single = np.flatnonzero(np.diff(matrix.indptr) == 1)
    own = {int(matrix.indices[matrix.indptr[feature]]): names[feature] for feature in single}
    for column in sorted(trace.encoded):
        levels = {term: level for term, (at, level) in trace.levels.items() if at == column}
        left_out = [level for term, level in levels.items() if term not in own]
        if len(left_out) == 1:
            name = f"x{column}" if trace.names is None else trace.names[column]
            found.append(
                (name, left_out[0], {own[t]: level for t, level in levels.items() if t in own})
            )
    return tuple(found)
