"""The exact boundary between the classes of a linear model."""

from functools import cached_property
from itertools import combinations, islice
from typing import Any, NoReturn

import numpy as np

from ._geometry.envelope import upper_envelope
from ._geometry.equation import equation
from ._typing import Array

__all__ = ["DecisionBoundary"]

MOST_PAIRS_SHOWN = 6
# `normals` is refused beyond this many values (2 GB): it grows with the square of the classes.
MAX_NORMAL_VALUES = 2**28


def _frozen(values: Any, dtype: Any = None) -> Array:
    array = np.array(values, dtype)
    array.flags.writeable = False
    return array


class DecisionBoundary:
    """The exact boundary between the predicted classes, in any number of features. Immutable.

    Get one from a fitted estimator's ``decision_boundary_``.

    Parameters
    ----------
    coef : array-like of shape (1, n_features) or (n_classes, n_features)
        The coefficients of the scores; one row for two classes.
    intercept : array-like of shape (1,) or (n_classes,)
        Their intercepts.
    classes : array-like of shape (n_classes,)
        The labels.
    feature_names : array-like of str, default=None
        By default ``x0``, ``x1`` and so on.
    temperature : float, default=1.0
        Probabilities are the softmax of the scores divided by this.

    Examples
    --------
    >>> boundary = DecisionBoundary([[2.0]], [-3.0], ["no", "yes"], ["dose"])
    >>> boundary
    DecisionBoundary('yes' over 'no' where 2 dose - 3 > 0; changes at dose = 1.5)
    >>> float(boundary)
    1.5
    """

    coef: Array
    intercept: Array
    classes: Array
    temperature: float
    _names: Array | None

    def __init__(
        self,
        coef: Any,
        intercept: Any,
        classes: Any,
        feature_names: Any = None,
        temperature: float = 1.0,
    ) -> None:
        vars(self).update(
            coef=_frozen(coef, np.float64),
            intercept=_frozen(intercept, np.float64),
            classes=_frozen(classes),
            temperature=float(temperature),
            _names=None if feature_names is None else _frozen(feature_names, object),
        )

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise AttributeError("A DecisionBoundary is immutable.")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("A DecisionBoundary is immutable.")

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), (self.coef, self.intercept, self.classes, self._names, self.temperature)

    @property
    def n_features(self) -> int:
        """The number of features."""
        return self.coef.shape[1]

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        """The name of each feature."""
        if self._names is None:
            return tuple(f"x{index}" for index in range(self.n_features))
        return tuple(self._names)

    @cached_property
    def pairs(self) -> tuple[tuple[Any, Any], ...]:
        """Each pair of class labels, in the order of `normals` and `offsets`."""
        return tuple(combinations(self.classes.tolist(), 2))

    @cached_property
    def normals(self) -> Array:
        """Shape (n_pairs, n_features): ``normal @ x + offset > 0`` where the second class wins."""
        n_classes = len(self.classes)
        if n_classes * (n_classes - 1) // 2 * self.n_features > MAX_NORMAL_VALUES:
            raise ValueError(
                f"The normals of {n_classes:,} classes in {self.n_features:,} features would take "
                "over 2 GB. For one pair of classes, use coef[second] - coef[first]."
            )
        return self._between_pairs(self._by_class[0])

    @cached_property
    def offsets(self) -> Array:
        """Shape (n_pairs,): the constant term of each pair's hyperplane."""
        return self._between_pairs(self._by_class[1])

    @cached_property
    def points(self) -> Array:
        """With one feature: the sorted values at which the predicted class changes."""
        self._require_features(1, "points")
        coef, intercept = self._by_class
        return _frozen(upper_envelope(coef[:, 0], intercept)[0])

    def __float__(self) -> float:
        if self.n_features != 1:
            raise TypeError(
                f"A boundary in {self.n_features} features is not one number. Use .normals and "
                ".offsets."
            )
        if len(self.points) != 1:
            raise TypeError(
                f"The predicted class changes at {len(self.points)} values, not one. Use .points."
            )
        return float(self.points[0])

    def __format__(self, spec: str) -> str:
        return format(float(self), spec) if spec else repr(self)

    def __repr__(self) -> str:
        coef, intercept = self._by_class
        labels = self.classes.tolist()
        lines = []
        for first, second in islice(combinations(range(len(labels)), 2), MOST_PAIRS_SHOWN):
            normal, offset = coef[second] - coef[first], intercept[second] - intercept[first]
            text = equation(normal, offset, self.feature_names)
            lines.append(f"{labels[second]!r} over {labels[first]!r} where {text} > 0")
        if hidden := len(labels) * (len(labels) - 1) // 2 - len(lines):
            lines.append(f"... ({hidden:,} more pairs)")
        if self.n_features == 1 and 0 < len(self.points) <= MOST_PAIRS_SHOWN:
            values = ", ".join(f"{point:.6g}" for point in self.points)
            lines.append(f"changes at {self.feature_names[0]} = {values}")
        if len(labels) == 2:
            return f"DecisionBoundary({'; '.join(lines)})"
        return "DecisionBoundary(\n    " + "\n    ".join(lines) + "\n)"

    @cached_property
    def _by_class(self) -> tuple[Array, Array]:
        """Coefficients and intercepts with one row a class, also for two classes."""
        if len(self.coef) > 1:
            return self.coef, self.intercept
        return np.vstack((np.zeros_like(self.coef), self.coef)), np.append(0.0, self.intercept)

    def _between_pairs(self, values: Array) -> Array:
        differences = np.concatenate([values[k + 1 :] - values[k] for k in range(len(values))])
        differences.flags.writeable = False
        return differences

    def _require_features(self, count: int, member: str) -> None:
        if self.n_features != count:
            raise ValueError(
                f"{member} needs a boundary in {count} feature{'s' * (count > 1)}, and this one "
                f"has {self.n_features}."
            )
