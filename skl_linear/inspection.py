"""Why a model predicts what it does for one row, in the terms of the input's own columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._model.softmax import by_class, winners
from ._pipelines.flips import nearest_flips
from ._pipelines.inputs import Inputs
from ._tables import Tabular
from ._typing import Array, Matrix

__all__ = ["Explanation", "explain"]

# Numeric columns are averaged at about so many values in all, and at least so many each.
AVERAGED, LEAST_AVERAGED = 20_000, 500
# Printed tables leave out interactions under this share of the contributions' total size.
NEGLIGIBLE = 1e-4


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Tabular):
    """What each column contributed to one prediction, and the single changes that would flip it.

    ``baseline + contributions.sum() + interactions`` equals ``lead``. It prints as a table, shows
    as HTML in a notebook, and has `to_frame`.

    Attributes
    ----------
    features : tuple of str
        The columns of X.
    values : tuple
        The row's value in each.
    predicted, runner_up : label
        The classes with the best two scores.
    lead : float
        The predicted class's score less the runner-up's; for logistic regression, their log-odds.
    baseline : float
        The average of that difference over X.
    contributions : ndarray of shape (n_features,)
        What each column adds to the baseline. In an additive model these are the SHAP values.
    interactions : float
        What is left, because columns act together.
    flips : dict
        For each column that can alone change the prediction, within what X holds, the nearest value
        or category that does.
    """

    features: tuple[str, ...]
    values: tuple[Any, ...]
    predicted: Any
    runner_up: Any
    lead: float
    baseline: float
    contributions: Array
    interactions: float
    flips: dict[str, Any]

    @property
    def _has_interactions(self) -> bool:
        return bool(abs(self.interactions) > NEGLIGIBLE * np.abs(self.contributions).sum())

    def _frame(self) -> tuple[dict[str, Any], dict[str, Any]]:
        order, rest = (
            np.argsort(-np.abs(self.contributions), kind="stable"),
            [None] * self._has_interactions,
        )
        names = [self.features[j] for j in order]
        return {"feature": names + ["(interactions)"] * len(rest)}, {
            "value": [self.values[j] for j in order] + rest,
            "contribution": [*self.contributions[order], *[self.interactions] * len(rest)],
            "flips_at": [self.flips.get(name) for name in names] + rest,
        }

    def _title(self) -> str:
        classes = f"{self.predicted!r} leads {self.runner_up!r}"
        return f"{classes} by {self.lead:.4g}; on average, by {self.baseline:.4g}"

    def _footer(self) -> list[str]:
        return [] if self.flips else ["No change to one column, within what X holds, flips it."]


def explain(estimator: Any, row: Any, X: Matrix) -> Explanation:
    """Explain one prediction.

    Parameters
    ----------
    estimator : fitted estimator
        One of this package's classifiers, alone or inside any pipeline, refitted search or
        threshold classifier.
    row : one row of a frame or an array, a series, or a mapping from column names
        The row to explain.
    X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
        Rows to compare it with, such as those fitted.

    Returns
    -------
    Explanation
        With ``features``, ``contributions`` and ``flips``.

    Examples
    --------
    >>> from skl_linear import CEELogisticClassifier
    >>> from skl_linear.datasets import make_two_class_weights
    >>> X, y = make_two_class_weights()
    >>> explanation = explain(CEELogisticClassifier().fit(X, y), [1.0], X)
    >>> explanation.predicted, round(explanation.flips["x0"], 3)
    (0, 1.147)
    """
    inputs = Inputs(estimator, X)
    values = inputs.values_of(row)
    scores = inputs.scores(values, {})
    if not np.isfinite(scores).all():
        raise ValueError("The row has a value that the model cannot take, such as NaN.")
    best, classes = int(winners(scores)[0]), inputs.classes.tolist()
    second = next(int(k) for k in np.argsort(-by_class(scores)[:, 0], kind="stable") if k != best)

    def lead(scores: Array) -> Array:
        return by_class(scores)[best] - by_class(scores)[second]

    # A column contributes the lead at its own value less the average over X's, in a typical row.
    tried, shares = _averaged_values(inputs, values)
    leads = lead(inputs.one_at_a_time(inputs.typical, np.arange(inputs.n_columns), tried))
    edges = np.cumsum([0, *map(len, tried)])
    contributions = np.add.reduceat(leads * np.concatenate(shares), edges[:-1])
    own, baseline = (
        float(lead(scores)[0]),
        float(lead(inputs.scores_of(inputs.all_features)).mean()),
    )
    flips = {inputs.names[j]: value for j, value in nearest_flips(inputs, values, best).items()}
    rest = own - baseline - float(contributions.sum())
    return Explanation(
        tuple(inputs.names),
        tuple(values),
        classes[best],
        classes[second],
        own,
        baseline,
        contributions,
        rest,
        flips,
    )


def _averaged_values(inputs: Inputs, row: list[Any]) -> tuple[Any, Any]:
    """For each column, the row's value with a share of 1, then X's with minus their shares."""
    if inputs.slopes is not None:
        return np.column_stack((row, inputs.typical)), np.tile([1.0, -1.0], (len(row), 1))
    most, tried, shares = max(AVERAGED // len(row), LEAST_AVERAGED), [], []
    for index, value in enumerate(row):
        if inputs.is_categorical[index]:
            points, sizes = inputs.levels(index)
        else:  # The means of runs of sorted values keep the column's own mean. Gaps come last.
            ordered = np.sort(inputs.column(index))
            known = np.count_nonzero(~np.isnan(ordered))
            starts = np.unique(np.linspace(0, known, most + 1).astype(int))
            starts = starts[starts < len(ordered)]
            sizes = np.diff(starts, append=len(ordered))
            points = np.add.reduceat(ordered, starts) / sizes
        is_text = points.dtype == object or isinstance(value, str) or value is None
        tried.append(np.concatenate((np.array([value], object if is_text else None), points)))
        shares.append(np.append(1.0, -sizes / sizes.sum()))
    return tried, shares
