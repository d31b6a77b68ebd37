"""Average marginal effects of the input's columns, with errors by the delta method."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtr

from .._model.softmax import softmax
from .._pipelines.inputs import Inputs
from .._pipelines.unwrap import dense_coef
from .._tables import Tabular
from .._typing import Array, Matrix
from ._prediction import Estimates

# A derivative is a central difference over this share of the column's standard deviation.
STEP = 1e-5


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
        index = {"term": self.terms * len(self.classes)}
        if len(self.classes) > 1:
            index = {"class": tuple(k for k in self.classes for _ in self.terms)} | index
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
    for column, name, change, (before, after), weights in _changes(inputs, estimates):
        ends = average.at(column, after, weights), average.at(column, before, weights)
        effect, slopes = (first - second for first, second in zip(*ends, strict=True))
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


def _changes(inputs: Inputs, estimates: Estimates) -> Iterator[tuple[int, str, str, Any, Array]]:
    """Each term's column, name and meaning, values before and after, and row weights."""
    weights = np.ones(inputs.n_rows) if inputs.weights is None else inputs.weights
    shares, factors = weights / weights.sum(), inputs.trace.factors()
    for column, name in enumerate(inputs.names):
        values = inputs.column(column)
        if inputs.is_categorical[column]:
            levels = [level for own, level in inputs.trace.levels.values() if own == column]
            levels = levels or sorted(inputs.known_levels(column).tolist())
            first = factors[column][0] if column in factors else levels[0]
            for level in (level for level in levels if level is not first):
                yield column, f"{name}_{level}", f"from {first}", (first, level), shares
            continue
        is_known = ~np.isnan(values)
        known = values if is_known.all() else values[is_known]
        if not len(known) or (np.all(known == 1) and not estimates.model.classifier.fit_intercept):
            continue  # A column of ones is the intercept.
        low, high = known.min(), known.max()
        low, high = (0.0, 1.0) if low == high and low in (0, 1) else (low, high)
        if low < high and np.all((known == low) | (known == high)):
            yield column, name, f"{low:g} to {high:g}", (low, high), shares
        else:
            step, own = STEP * (known.std() if low < high else abs(low)), weights * is_known
            yield (
                column,
                name,
                "per unit",
                (values - step, values + step),
                own / (2 * step * own.sum()),
            )


class _Average:
    """Weighted sums of the probabilities when one column is changed, and their slopes."""

    def __init__(self, inputs: Inputs, shown: list[int]) -> None:
        self.inputs, self.shown, self.coef = inputs, shown, dense_coef(inputs.model.classifier)
        self.scores = inputs.scores_of(inputs.all_features) + inputs.threshold

    def at(self, column: int, values: Any, weights: Array) -> tuple[Array, Array]:
        """The slopes, shape ``(shown, K - 1, terms)``, are for each class but the first."""
        inputs, is_bare = self.inputs, not self.inputs.model.steps
        if is_bare:  # Only one feature moves, so X need not be copied.
            features, moves = inputs.all_features, values - inputs.column(column)
            scores = self.scores + self.coef[:, [column]] * moves
        else:
            features = inputs.replaced(column, values)
            scores = inputs.scores_of(features) + inputs.threshold
        with np.errstate(over="ignore"):
            shares = softmax(scores)
        own = shares[self.shown] * weights
        rates = own[:, np.newaxis] * (np.eye(len(shares))[self.shown, 1:, np.newaxis] - shares[1:])
        rates = rates.reshape(-1, inputs.n_rows)
        slopes = np.column_stack((rates @ features, rates.sum(axis=1)))
        if is_bare:
            slopes[:, column] += rates @ moves
        return own.sum(axis=1), slopes.reshape(len(own), len(shares) - 1, -1)
