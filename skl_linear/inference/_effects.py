"""Average marginal effects of the input's columns, with errors by the delta method."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import stdtr

from .._model.softmax import softmax
from .._pipelines.inputs import Inputs
from .._pipelines.unwrap import dense_coef
from .._tables import Tabular, term_index
from .._typing import Array, Matrix
from ._prediction import Estimates

# A derivative is a central difference over this share of a column's standard deviation, or of 1 in
# a score.
STEP = 1e-5

Change = tuple[Array, Array]


@dataclass(frozen=True, repr=False, eq=False)
class MarginalEffects(Tabular):
    """The average change in probability for each input column.

    For two classes each array has one entry a term, for the event. For more it has a row for every
    class.

    Attributes
    ----------
    terms : tuple of str
        A numeric column's name, or ``column_level`` for each level but a factor's reference.
    changes : tuple of str
        What each effect is of: "per unit", or the change from the reference level.
    classes : tuple
        Whose probabilities they are.
    effect, std_err, p_value, low, high : ndarray
        NaN where an effect is not identified.
    level : float
        The confidence level.
    """

    terms: tuple[str, ...]
    changes: tuple[str, ...]
    classes: tuple[Any, ...]
    effect: Array
    std_err: Array
    p_value: Array
    low: Array
    high: Array
    level: float

    def _frame(self) -> tuple[dict[str, Any], dict[str, Any]]:
        index = term_index(self.classes, self.terms)
        names = "effect", "std_err", "p_value", "low", "high"
        columns = {name: getattr(self, name).ravel() for name in names}
        return index, {"change": self.changes * len(self.classes)} | columns

    def _title(self) -> str:
        subject = f"of {self.classes[0]!r}" if len(self.classes) == 1 else "of each class"
        share = f"{100 * self.level:g}%"
        return f"Average marginal effects on the probability {subject}, with {share} intervals"


def marginal_effects(
    estimates: Estimates, X: Matrix, sample_weight: Any, reference: Any
) -> MarginalEffects:
    inputs = Inputs(estimates.model, X, sample_weight)
    classes = inputs.classes.tolist()
    shown = [1 - classes.index(reference)] if len(classes) == 2 else list(range(len(classes)))
    average, names, changes, found = _Average(inputs, shown), [], [], []
    covariance = estimates.covariance.reshape(estimates.values.size, -1)
    for column, name, change, levels in _changes(inputs, estimates):
        effect, slopes = average.between(column, *levels) if levels else average.per_unit(column)
        if not np.isfinite(effect).all():
            raise ValueError(f"The pipeline gives no finite features when {name!r} is varied.")
        contrasts, identified = estimates.terms.contrast(slopes.reshape(-1, slopes.shape[-1]))
        contrasts = contrasts.reshape(len(shown), -1)
        errors = np.sqrt(np.sum(contrasts @ covariance * contrasts, axis=1).clip(0))
        found.append(np.where(identified.all(), [effect, errors], np.nan))
        names.append(name)
        changes.append(change)
    table = np.reshape(found, (-1, 2, len(shown))).transpose(1, 2, 0)
    effect, errors = table[:, 0] if len(shown) == 1 else table
    with np.errstate(divide="ignore", invalid="ignore"):
        p_value = 2 * stdtr(estimates.freedom, -np.abs(effect / errors))
    limits = effect - estimates.quantile * errors, effect + estimates.quantile * errors
    labels = tuple(names), tuple(changes), tuple(classes[k] for k in shown)
    return MarginalEffects(*labels, effect, errors, p_value, *limits, estimates.level)


def _changes(inputs: Inputs, estimates: Estimates) -> Iterator[tuple[int, str, str, Any]]:
    """Each term's column, name and meaning; and its values before and after, if it has levels."""
    factors = inputs.trace.factors()
    for column, name in enumerate(inputs.names):
        values = inputs.column(column)
        if inputs.is_categorical[column]:
            levels = [level for own, level in inputs.trace.levels.values() if own == column]
            levels = levels or sorted(inputs.known_levels(column).tolist())
            first = factors[column][0] if column in factors else levels[0]
            for level in (level for level in levels if level is not first):
                yield column, f"{name}_{level}", f"from {first}", (first, level)
            continue
        is_known = ~np.isnan(values)
        known = values if is_known.all() else values[is_known]
        if not len(known) or (np.all(known == 1) and not estimates.model.classifier.fit_intercept):
            continue  # A column of ones is the intercept.
        low, high = known.min(), known.max()
        low, high = (0.0, 1.0) if low == high and low in (0, 1) else (low, high)
        if low < high and np.all((known == low) | (known == high)):
            yield column, name, f"{low:g} to {high:g}", (low, high)
        else:
            yield column, name, "per unit", None


class _Average:
    """Mean changes in the probabilities, each with its slopes in the coefficients.

    The slopes, shape ``(shown, K - 1, terms)``, are for each class but the first.
    """

    def __init__(self, inputs: Inputs, shown: list[int]) -> None:
        self.inputs, self.shown, self.coef = inputs, shown, dense_coef(inputs.model.classifier)
        self.scores = inputs.scores_of(inputs.all_features) + inputs.threshold
        weights = np.ones(inputs.n_rows) if inputs.weights is None else inputs.weights
        self.shares = weights / weights.sum()

    def between(self, column: int, before: Any, after: Any, weights: Any = None) -> Change:
        weights = self.shares if weights is None else weights
        return _less(self._at(column, after, weights), self._at(column, before, weights))

    def per_unit(self, column: int) -> Change:
        if not self.inputs.model.steps:  # By the chain rule, all columns share one difference.
            effects, slopes = self._per_score
            rates = self.coef[:, column]
            own = np.tensordot(rates, slopes, 1)
            own[..., column] += effects[-own.shape[1] :].T
            return rates @ effects, own
        values = self.inputs.column(column)
        known = values[~np.isnan(values)]
        step = STEP * (known.std() if np.ptp(known) else abs(known[0]))
        weights = self.shares * ~np.isnan(values)
        return self.between(
            column, values - step, values + step, weights / (2 * step * weights.sum())
        )

    @cached_property
    def _per_score(self) -> Change:
        """The change for a unit of each score, along a new first axis."""
        features, weights = self.inputs.all_features, self.shares / (2 * STEP)
        changes = [
            _less(*(self._total(self.scores + end, features, weights)[:2] for end in (move, -move)))
            for move in STEP * np.eye(len(self.coef))[..., np.newaxis]
        ]
        return np.array([effect for effect, _ in changes]), np.array([own for _, own in changes])

    def _at(self, column: int, values: Any, weights: Array) -> Change:
        inputs = self.inputs
        if inputs.model.steps:
            features = inputs.replaced(column, values)
            return self._total(inputs.scores_of(features) + inputs.threshold, features, weights)[:2]
        moves = values - inputs.column(column)  # Only one feature moves, so X need not be copied.
        scores = self.scores + self.coef[:, [column]] * moves
        total, slopes, rates = self._total(scores, inputs.all_features, weights)
        slopes[..., column] += rates @ moves
        return total, slopes

    def _total(self, scores: Array, features: Matrix, weights: Array) -> tuple[Array, Array, Array]:
        """The weighted probabilities' sum, its slopes, and each row's slopes in the scores."""
        with np.errstate(over="ignore"):
            shares = softmax(scores)
        own = shares[self.shown] * weights
        rates = own[:, np.newaxis] * (np.eye(len(shares))[self.shown, 1:, np.newaxis] - shares[1:])
        flat = rates.reshape(-1, len(weights))
        slopes = np.column_stack((flat @ features, flat.sum(axis=1)))
        return own.sum(axis=1), slopes.reshape(*rates.shape[:2], -1), rates


def _less(first: Any, second: Any) -> Change:
    return first[0] - second[0], first[1] - second[1]
