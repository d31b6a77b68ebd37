"""A confidence interval for where the boundary lies along one feature."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit, logit

from .._typing import Array, Matrix
from .._validation.parameters import check_choice, check_number
from ._likelihood import Likelihood, likelihood_of
from ._line import Line, line_through
from ._profile import MAX_STEPS, extreme
from ._summarize import check_method, normal_quantile


@dataclass(frozen=True, eq=False)
class BoundaryInterval:
    """Where one feature gives a certain probability, such as an LD50, with its confidence limits.

    It unpacks as ``estimate, low, high``.

    Attributes
    ----------
    estimate, low, high : float
        In the feature's own units.
    bounded : bool
        False when the slope cannot be told from zero, so that the limits are infinite.
    excluded : pair of floats or None
        For an unbounded Fieller interval, the stretch of values that the data still rule out.
    probability, level, method
        As asked for.
    """

    estimate: float
    low: float
    high: float
    bounded: bool
    excluded: tuple[float, float] | None
    probability: float
    level: float
    method: str
    #: The score is ``line @ [1, x - origin]``, and ``line`` has this covariance.
    _score: tuple[float, Array, Array] = field(repr=False)

    def __iter__(self) -> Any:
        return iter((self.estimate, self.low, self.high))

    def band(self, values: Any) -> tuple[Array, Array]:
        """Compute pointwise Wald limits of the probability.

        Parameters
        ----------
        values : array-like of shape (n,)
            Values of the feature.

        Returns
        -------
        low, high : ndarray of shape (n,)
            They cross ``probability`` at Fieller's limits.
        """
        origin, line, covariance = self._score
        rows = np.column_stack(np.broadcast_arrays(1.0, np.asarray(values, float) - origin))
        margin = normal_quantile(self.level) * np.sqrt(np.sum(rows @ covariance * rows, axis=1))
        return expit(rows @ line - margin), expit(rows @ line + margin)


def boundary_interval(
    estimator: Any,
    X: Matrix,
    y: Any,
    sample_weight: Any = None,
    *,
    probability: float = 0.5,
    level: float = 0.95,
    method: str = "fieller",
    feature: str | int | None = None,
    values: Mapping[str | int, Any] | None = None,
    covariance: str = "model",
) -> BoundaryInterval:
    """Estimate the value of one feature at which the second class has a given probability.

    Parameters
    ----------
    estimator : fitted estimator
        As for `summarize`, with two classes. A pipeline must be linear in ``feature``.
    X, y, sample_weight
        The data that it was fitted to, as for `summarize`.
    probability : float, default=0.5
        0.5 is the decision boundary or LD50, and 0.9 the LD90.
    level : float, default=0.95
        The confidence level.
    method : {"fieller", "delta", "profile"}, default="fieller"
        Delta is symmetric and always bounded, so it flatters a weak slope.
    feature : str or int, default=None
        A column of X. By default the only one that ``values`` leaves out.
    values : mapping, default=None
        Where to hold the other columns of X. Numeric ones left out are held at their means.
    covariance : {"model", "robust"}, default="model"
        As for `summarize`.

    Returns
    -------
    BoundaryInterval
        With ``estimate``, ``low`` and ``high``.

    Examples
    --------
    >>> from skl_linear import CEELogisticClassifier
    >>> from skl_linear.datasets import make_two_class_weights
    >>> X, y = make_two_class_weights()
    >>> [round(end, 3) for end in boundary_interval(CEELogisticClassifier().fit(X, y), X, y)]
    [1.147, 0.967, 1.606]
    """
    quantile, target = (
        normal_quantile(level),
        logit(check_number(probability, "probability", 0, 1, "()")),
    )
    check_method(check_choice(method, "method", ("fieller", "delta", "profile")), covariance)
    with likelihood_of(estimator, X, y, sample_weight, covariance) as likelihood:
        if likelihood.original.n_classes > 2:
            raise ValueError("boundary_interval needs two classes. Fit the pair that you want.")
        line = line_through(
            estimator, X, sample_weight, feature, {} if values is None else dict(values)
        )
        contrasts = _contrasts(likelihood, line)
        score, spread = (
            contrasts @ likelihood.estimates,
            contrasts @ likelihood.covariance @ contrasts.T,
        )
        crossing = (target - score[0]) / score[1]
        ends, excluded = _wald_ends(score[1], spread, crossing, quantile, method == "delta")
        if method == "profile":
            ends, excluded = _profile_ends(likelihood, contrasts, target, crossing, quantile), None
    low, high = (float(line.origin + end) for end in ends)
    gap = excluded and (float(line.origin + excluded[0]), float(line.origin + excluded[1]))
    found = float(line.origin + crossing), low, high, bool(np.isfinite(ends).all()), gap
    return BoundaryInterval(*found, probability, level, method, (line.origin, score, spread))


def _contrasts(likelihood: Likelihood, line: Line) -> Array:
    """The score at the line's origin, and its slope, as weights on the estimates."""
    contrasts, identified = likelihood.contrast(np.column_stack((line.rows, [1.0, 0.0])))
    if not identified.all() or not contrasts[1].any():
        raise ValueError(
            "The boundary is not identified along this feature at these values, because columns "
            "depend on each other. Drop the redundant ones, or hold them at values that agree."
        )
    return contrasts


def _wald_ends(
    slope: float, spread: Array, crossing: float, quantile: float, is_delta: bool
) -> tuple[Any, Any]:
    """Solve ``(slope * u)**2 = quantile**2 * variance(score at crossing + u)`` for u."""
    at_crossing = np.array([1.0, crossing])
    constant = quantile**2 * (at_crossing @ spread @ at_crossing)
    if is_delta:
        return crossing + np.sqrt(constant) / abs(slope) * np.array([-1, 1]), None
    half_linear, square = (
        quantile**2 * (spread[1] @ at_crossing),
        slope**2 - quantile**2 * spread[1, 1],
    )
    discriminant = half_linear**2 + square * constant
    if discriminant <= 0 or square == 0:
        return (-np.inf, np.inf), None
    roots = np.sort(crossing + (half_linear + np.sqrt(discriminant) * np.array([-1, 1])) / square)
    return (roots, None) if square > 0 else ((-np.inf, np.inf), tuple(roots))


def _profile_ends(
    likelihood: Likelihood, contrasts: Array, target: float, crossing: float, quantile: float
) -> Any:
    """The extreme crossings over the likelihood region, by Dinkelbach's method for ratios."""
    sign = np.sign(contrasts[1] @ likelihood.estimates)
    if sign * contrasts[1] @ extreme(likelihood, -sign * contrasts[1], quantile) <= 0:
        return -np.inf, np.inf
    ends = []
    for side in sign, -sign:
        end = crossing
        for _ in range(MAX_STEPS):
            offset, slope = contrasts @ extreme(
                likelihood, side * ([1.0, end] @ contrasts), quantile
            )
            end, before = (target - offset) / slope, end
            if abs(end - before) < 1e-5 * abs(end - crossing):  # The next change is its square.
                break
        ends.append(end)
    return ends
