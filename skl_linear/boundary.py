"""The exact boundary between the classes of a linear model."""

from collections.abc import Mapping
from functools import cached_property
from itertools import combinations, islice
from typing import Any, NoReturn

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logit

from ._data.scoring import map_scores
from ._geometry.envelope import upper_envelope
from ._geometry.equation import equation
from ._geometry.polygons import Tiling
from ._pipelines.trace import Trace
from ._pipelines.unwrap import dense_coef, unwrap_linear
from ._typing import Array, Matrix
from ._validation.features import by_position, check_columns, column_peaks, explain_values
from ._validation.parameters import check_limits, check_number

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

    Get one from a fitted estimator's ``decision_boundary_``, or from `from_estimator`.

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
    threshold : float, default=0.0
        With two classes, the score above which the second is predicted.

    Attributes
    ----------
    coef, intercept, classes, temperature, threshold
        As given, read-only.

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
    threshold: float
    _names: Array | None

    def __init__(
        self,
        coef: Any,
        intercept: Any,
        classes: Any,
        feature_names: Any = None,
        temperature: float = 1.0,
        threshold: float = 0.0,
    ) -> None:
        vars(self).update(
            coef=_frozen(coef, np.float64),
            intercept=_frozen(intercept, np.float64),
            classes=_frozen(classes),
            temperature=float(temperature),
            threshold=float(threshold),
            _names=None if feature_names is None else _frozen(feature_names, object),
        )

    @classmethod
    def from_estimator(
        cls, estimator: Any, values: Mapping[Any, Any] | None = None
    ) -> "DecisionBoundary":
        """Find the boundary of a wrapped classifier, in the units and names of its input.

        Parameters
        ----------
        estimator : fitted estimator
            One of this package's classifiers, inside any nesting of refitted searches,
            ``FrozenEstimator``, threshold classifiers and pipelines of affine steps: scalers,
            imputers, encoders, selectors, PCA, truncated SVD, column transformers and unions.
        values : mapping, default=None
            Input columns to hold fixed, by name or index. Every encoded column must be held.

        Returns
        -------
        DecisionBoundary
            The boundary of ``estimator.predict`` in the other columns, for rows with no gaps.
        """
        model, values = unwrap_linear(estimator), {} if values is None else dict(values)
        classifier, names = model.classifier, getattr(model.first, "feature_names_in_", None)
        coef, intercept = dense_coef(classifier), np.atleast_1d(classifier.intercept_)
        if model.steps or values:
            free, coef, intercept = Trace(model).linear_model(values)
            names = (
                names[free] if names is not None else [f"x{i}" for i in free] if values else None
            )
        intercept = np.broadcast_to(intercept, len(coef))
        temperature = getattr(classifier, "temperature_", 1.0)
        return cls(coef, intercept, classifier.classes_, names, temperature, model.threshold())

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise AttributeError("A DecisionBoundary is immutable.")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("A DecisionBoundary is immutable.")

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        model = self.coef, self.intercept, self.classes
        return type(self), (*model, self._names, self.temperature, self.threshold)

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

    def segments(self, xlim: Any, ylim: Any) -> dict[tuple[Any, Any], Array]:
        """With two features: the parts of the lines that are true borders, within a window.

        Parameters
        ----------
        xlim, ylim : pair of floats
            The window's limits in the first and the second feature.

        Returns
        -------
        dict
            For each pair of classes that meet there, the two end points, shape (2, 2).
        """
        labels, segments = self.classes.tolist(), self._tiling(xlim, ylim, "segments").segments()
        return {(labels[first], labels[second]): ends for (first, second), ends in segments.items()}

    def regions(self, xlim: Any, ylim: Any) -> dict[Any, Array]:
        """With two features: the exact polygon in which each class is predicted, within a window.

        Parameters
        ----------
        xlim, ylim : pair of floats
            The window's limits in the first and the second feature.

        Returns
        -------
        dict
            For each class that wins somewhere there, its corners, anticlockwise, shape (m, 2).
        """
        labels, regions = self.classes.tolist(), self._tiling(xlim, ylim, "regions").regions()
        return {labels[code]: polygon for code, polygon in regions.items()}

    def slice(self, values: Mapping[str | int, float]) -> "DecisionBoundary":
        """Hold some features fixed.

        Parameters
        ----------
        values : mapping
            A value for each feature to hold, by name or by index.

        Returns
        -------
        DecisionBoundary
            The boundary in the remaining features.
        """
        held = by_position(values, self.feature_names, self.n_features)
        if len(held) < len(values) or len(held) == self.n_features:
            raise ValueError("A slice must name each feature at most once, and leave one free.")
        fixed = np.array(list(held.values()), np.float64)
        if not np.isfinite(fixed).all():
            raise ValueError(f"A slice needs finite values, not {dict(values)}.")
        free = np.delete(np.arange(self.n_features), list(held))
        intercept = self.intercept + self.coef[:, list(held)] @ fixed
        names = [self.feature_names[index] for index in free]
        return type(self)(
            self.coef[:, free], intercept, self.classes, names, self.temperature, self.threshold
        )

    def at(self, probability: float) -> "DecisionBoundary":
        """With two classes: move the boundary to another probability, such as an LD90.

        Parameters
        ----------
        probability : float
            The second class's probability on the new boundary, between 0 and 1.

        Returns
        -------
        DecisionBoundary
            The boundary where ``predict_proba`` gives that value.
        """
        if len(self.classes) != 2:
            raise ValueError(f"at needs two classes, and this boundary has {len(self.classes)}.")
        score = self.temperature * logit(check_number(probability, "probability", 0, 1, "()"))
        model = self.coef, self.intercept, self.classes
        return type(self)(*model, self._names, self.temperature, score)

    def distance(self, X: Matrix) -> Array:
        """Measure how far each row is from the border of its predicted class.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            Euclidean distances, infinite if there is no border. With two classes they are signed:
            positive where the second is predicted.
        """
        X, names = check_columns(X, self.n_features, self._names)
        explain_values(column_peaks(X), names)
        coef, intercept = self._by_class
        steepness = cdist(coef, coef)

        def measure(scores: Array) -> Array:
            scores += intercept[:, np.newaxis]
            winners = scores.argmax(axis=0)
            slopes = steepness[:, winners]
            nearest = np.where(slopes > 0, (scores.max(axis=0) - scores) / slopes, np.inf).min(0)
            return nearest * (2 * winners - 1) if len(coef) == 2 else nearest

        return map_scores(X, coef, measure)

    def __float__(self) -> float:
        if self.n_features != 1:
            raise TypeError(
                f"A boundary in {self.n_features} features is not one number. Use .normals and "
                ".offsets, or .slice() to hold all features but one."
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
        coef = np.vstack((np.zeros_like(self.coef), self.coef))
        return coef, np.append(0.0, self.intercept - self.threshold)

    def _tiling(self, xlim: Any, ylim: Any, member: str) -> Tiling:
        self._require_features(2, member)
        window = np.sort([check_limits(xlim, "xlim"), check_limits(ylim, "ylim")])
        return Tiling(*self._by_class, window)

    def _between_pairs(self, values: Array) -> Array:
        differences = np.concatenate([values[k + 1 :] - values[k] for k in range(len(values))])
        differences.flags.writeable = False
        return differences

    def _require_features(self, count: int, member: str) -> None:
        if self.n_features != count:
            remedy = " Hold the others with .slice()." * (self.n_features > count)
            raise ValueError(
                f"{member} needs a boundary in {count} feature{'s' * (count > 1)}, and this one "
                f"has {self.n_features}.{remedy}"
            )
