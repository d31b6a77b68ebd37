"""A confidence interval for where the boundary lies along one feature."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import expit, logit

from .._pipelines.inputs import Inputs
from .._tables import Tabular
from .._typing import Array, Matrix
from .._validation.labels import codes_among
from .._validation.parameters import check_choice, check_number
from ._curve import Curve
from ._likelihood import likelihood_of
from ._prediction import wald_quantile
from ._profile import MAX_STEPS
from ._summarize import check_method


@dataclass(frozen=True, repr=False, eq=False)
class BoundaryInterval(Tabular):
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
    crossings : tuple of float
        Every value that gives the probability. Through a curved pipeline there may be several, and
        ``estimate`` is the one nearest the column's mean.
    feature, pos_label, probability, level, method
        The column that varies, the class whose probability it is, and the rest as asked for.
    """

    estimate: float
    low: float
    high: float
    bounded: bool
    excluded: tuple[float, float] | None
    probability: float
    level: float
    method: str
    crossings: tuple[float, ...]
    feature: str
    pos_label: Any
    _quantile: float
    #: From values of the feature to the scores there and their standard errors.
    _scores: Callable[[Array], tuple[Array, Array]]

    def __iter__(self) -> Any:
        return iter((self.estimate, self.low, self.high))

    def _frame(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return {"feature": [self.feature]}, {
            n: [getattr(self, n)] for n in ("estimate", "low", "high")
        }

    def _title(self) -> str:
        return (
            f"Where class {self.pos_label!r} has probability {self.probability:g}, with a "
            f"{100 * self.level:g}% {self.method.replace('fieller', 'Fieller')} interval"
        )

    def band(self, values: Any) -> tuple[Array, Array]:
        """Compute pointwise Wald limits of the probability.

        Parameters
        ----------
        values : array-like of shape (n,)
            Values of the feature.

        Returns
        -------
        low, high : ndarray of shape (n,)
            They cross ``probability`` at Fieller's limits. Through a curved pipeline they are NaN
            outside the column's range.
        """
        scores, errors = self._scores(np.atleast_1d(np.asarray(values, float)))
        margin = self._quantile * errors
        return expit(scores - margin), expit(scores + margin)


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
    pos_label: Any = None,
    covariance: str = "model",
    groups: Any = None,
    weights: str | None = None,
) -> BoundaryInterval:
    """Estimate the value of one feature at which a class has a given probability.

    Parameters
    ----------
    estimator : fitted estimator
        As for `summarize`, with two classes. A pipeline may be curved.
    X, y, sample_weight
        The data that it was fitted to, as for `summarize`.
    probability : float, default=0.5
        0.5 is the decision boundary or LD50, and 0.9 the LD90.
    level : float, default=0.95
        The confidence level.
    method : {"fieller", "delta", "profile"}, default="fieller"
        Delta is symmetric and always bounded, so it flatters a weak slope.
    feature : str or int, default=None
        A column of X. By default the only numeric one that ``values`` leaves out.
    values : mapping, default=None
        Where to hold the other columns of X. Any left out are at their mean or commonest level.
    pos_label : label, default=None
        The class whose probability it is. By default the second.
    covariance, groups, weights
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
    target = logit(check_number(probability, "probability", 0, 1, "()"))
    check_choice(method, "method", ("fieller", "delta", "profile"))
    with likelihood_of(estimator, X, y, sample_weight, covariance, groups, weights) as likelihood:
        check_method(method, likelihood)
        classes, quantile = likelihood.model.classes_, wald_quantile(level, likelihood.freedom)
        if len(classes) > 2:
            raise ValueError("boundary_interval needs two classes. Fit the pair that you want.")
        code = 1 if pos_label is None else int(codes_among(classes, [pos_label], 1)[0])
        inputs = Inputs(estimator, X, likelihood.data.given)
        curve = Curve(inputs, likelihood, feature, values, 2 * code - 1)
        found = (_on_line if curve.is_straight else _on_curve)(curve, target, quantile, method)
    estimate, (low, high), excluded, crossings, scores = found
    ends = float(estimate), float(low), float(high), bool(np.isfinite([low, high]).all()), excluded
    names = inputs.names[curve.column], classes.tolist()[code]
    return BoundaryInterval(*ends, probability, level, method, crossings, *names, quantile, scores)


def _on_line(curve: Curve, target: float, quantile: float, method: str) -> tuple[Any, ...]:
    origin, contrasts = curve.line()
    line, spread = contrasts @ curve.estimates, contrasts @ curve.covariance @ contrasts.T
    crossing = (target - line[0]) / line[1]
    ends, excluded = _wald_ends(line[1], spread, crossing, quantile, method == "delta")
    if method == "profile":
        ends, excluded = _profile_ends(curve, contrasts, target, crossing, quantile), None
    excluded = excluded and (float(origin + excluded[0]), float(origin + excluded[1]))
    estimate, scores = float(origin + crossing), partial(_line_scores, origin, line, spread)
    return estimate, origin + np.array(ends), excluded, (estimate,), scores


def _line_scores(origin: float, line: Array, spread: Array, values: Array) -> tuple[Array, Array]:
    rows = np.column_stack((np.ones(len(values)), values - origin))
    return rows @ line, np.sqrt(np.sum(rows @ spread * rows, axis=1))


def _on_curve(curve: Curve, target: float, quantile: float, method: str) -> tuple[Any, ...]:
    """The limits are where the score's own interval first leaves the target."""
    crossings = curve.crossings(target)
    if not crossings:
        raise ValueError(
            f"No value of {curve.inputs.names[curve.column]!r} within its range gives that "
            "probability. Hold the other columns elsewhere with values=, or change probability."
        )
    estimates, centre = curve.estimates, curve.base[curve.column]
    estimate = min(crossings, key=lambda crossing: abs(crossing - centre))

    def errors(contrasts: Array) -> Array:
        return np.sqrt(np.sum(contrasts @ curve.covariance * contrasts, axis=-1))

    def excess(contrast: Array) -> float:
        side = np.sign(contrast @ estimates - target) or 1.0
        if method == "profile" and np.isfinite(side):
            return side * (contrast @ curve.extreme(-side * contrast, quantile) - target)
        return side * (contrast @ estimates - target) - quantile * errors(contrast)

    nudge = 1e-6 * np.ptp(curve.grid)
    before, at, after = curve.contrasts(estimate + nudge * np.array([-1, 0, 1]))
    reach = quantile * errors(at) / abs((after - before) @ estimates / (2 * nudge))
    steps = np.array([-1, 1]) * min(reach, np.ptp(curve.grid)) / 4
    ends = (
        estimate + reach * np.array([-1, 1])
        if method == "delta"
        else [curve.limit(estimate, step, excess) for step in steps]
    )
    table = curve.contrasts() @ estimates, errors(curve.contrasts())
    return estimate, ends, None, tuple(crossings), partial(_curve_scores, curve.grid, table)


def _curve_scores(grid: Array, table: tuple[Array, Array], values: Array) -> Any:
    return CubicSpline(grid, table, axis=1, extrapolate=False)(values)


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
    curve: Curve, contrasts: Array, target: float, crossing: float, quantile: float
) -> Any:
    """The extreme crossings over the likelihood region, by Dinkelbach's method for ratios."""
    sign = np.sign(contrasts[1] @ curve.estimates)
    if sign * contrasts[1] @ curve.extreme(-sign * contrasts[1], quantile) <= 0:
        return -np.inf, np.inf
    ends = []
    for side in sign, -sign:
        end = crossing
        for _ in range(MAX_STEPS):
            offset, slope = contrasts @ curve.extreme(side * ([1.0, end] @ contrasts), quantile)
            end, before = (target - offset) / slope, end
            if abs(end - before) < 1e-5 * abs(end - crossing):  # The next change is its square.
                break
        ends.append(end)
    return ends
