"""Each feature that a classifier sees, as an affine function of terms.

The first terms are the input's columns. An encoder adds a 0/1 term for each level of a column, and
a step that is not affine adds one for each feature that it puts out.
"""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA, IncrementalPCA, TruncatedSVD
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import FeatureUnion, Pipeline

from .._typing import Array, Matrix
from .._validation.features import as_dense, by_position
from .._validation.text import listing
from .unwrap import Unwrapped, dense_coef, inner_estimator

ENCODERS = preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder, preprocessing.TargetEncoder


class Features(NamedTuple):
    """``matrix @ terms + offset``. The matrix is CSR, and may lack the columns of later terms."""

    matrix: Matrix
    offset: Array
    #: What scalers have made of each feature: ``scale * value + centre``.
    scale: Array
    centre: Array

    @classmethod
    def of(cls, matrix: Matrix, offset: Any = 0.0) -> "Features":
        zeros = np.zeros(matrix.shape[0])
        return cls(matrix, zeros + offset, zeros + 1, zeros)

    @property
    def is_scaled(self) -> bool:
        return bool(np.any(self.scale != 1) or self.centre.any())

    def through(self, matrix: Matrix, offset: Any = 0.0) -> "Features":
        matrix = sparse.csr_array(matrix)
        found = Features.of(matrix @ self.matrix, matrix @ self.offset + offset)
        if np.diff(matrix.indptr).max(initial=0) > 1:
            return found
        scale = matrix @ self.scale
        return found._replace(scale=scale + (scale == 0), centre=matrix @ self.centre + offset)

    def take(self, indices: Any) -> "Features":
        return Features(*(part[indices] for part in self))


class Trace:
    def __init__(self, model: Unwrapped) -> None:
        self.model, self.names = model, getattr(model.first, "feature_names_in_", None)
        # A step with no state need never have been fitted.
        steps = [*(step for _, step in model.steps), model.classifier]
        self.n_inputs = self.n_terms = next(
            s.n_features_in_ for s in steps if hasattr(s, "n_features_in_")
        )
        #: The input column and the level that a term stands for.
        self.levels: dict[int, tuple[int, Any]] = {}
        #: Why each step that is not affine is not.
        self.curved: list[str] = []
        #: Those of them that are given scaled features.
        self.after_scaler: list[str] = []
        features = Features.of(sparse.eye_array(self.n_inputs, format="csr"))
        with warnings.catch_warnings(action="ignore"):
            features = self._steps(model.steps, features)
        self.features = self._joined([self._of_width(features, model.classifier.n_features_in_)])

    @property
    def encoded(self) -> set[int]:
        """The input columns that are read as categories."""
        return {column for column, _ in self.levels.values()}

    def factors(self) -> dict[int, tuple[Any, dict[int, Any]]]:
        """For each column that is one-hot coded less one level: that level, and each feature's."""
        matrix, found = self.features.matrix, {}
        single = np.flatnonzero(np.diff(matrix.indptr) == 1)
        own = {int(matrix.indices[matrix.indptr[feature]]): int(feature) for feature in single}
        for column in sorted(self.encoded):
            levels = {term: level for term, (at, level) in self.levels.items() if at == column}
            left_out = [level for term, level in levels.items() if term not in own]
            if len(left_out) == 1:
                found[column] = (
                    left_out[0],
                    {own[t]: level for t, level in levels.items() if t in own},
                )
        return found

    def linear_model(self, values: Mapping[Any, Any]) -> tuple[Array, Array, Array]:
        """With some input columns held: the others, their coefficients, and the intercepts."""
        if self.curved:
            raise ValueError(
                f"{self.curved[0]}, so the boundary is curved. BoundaryDisplay draws it. For the "
                "boundary in the features that the step puts out, pass only the steps after it."
            )
        names = (
            self.names
            if self.names is not None
            else [f"x{i}" for i in range(self.n_inputs)]
            if values
            else None
        )
        held, classifier = by_position(values, names, self.n_inputs), self.model.classifier
        coef = dense_coef(classifier)
        intercept, coef = (
            classifier.intercept_ + coef @ self.features.offset,
            coef @ self.features.matrix,
        )
        for column in sorted(self.encoded):
            terms = {term: level for term, (own, level) in self.levels.items() if own == column}
            found = [
                term
                for term, level in terms.items()
                if column in held and _same(level, held[column])
            ]
            if not found:
                name = column if self.names is None else self.names[column]
                raise ValueError(
                    f"Column {name!r} is categorical, with {listing('level', terms.values())}. "
                    f"Hold it at one, as in values={{{name!r}: {next(iter(terms.values()))!r}}}."
                )
            intercept = intercept + coef[:, found].sum(axis=1)
        used = [column for column in held if coef[:, column].any()]
        numbers = np.array([held[column] for column in used], np.float64)
        if not np.isfinite(numbers).all() or len(held) == self.n_inputs:
            raise ValueError(f"values must be finite, and leave a column free: {dict(values)}.")
        free = np.delete(np.arange(self.n_inputs), list(held))
        return free, coef[:, free], intercept + coef[:, used] @ numbers

    def _steps(self, steps: list[tuple[str, Any]], features: Features) -> Features:
        for name, step in steps:
            features = self._step(name, step, features)
        return features

    def _step(self, name: str, step: Any, features: Features) -> Features:
        step = inner_estimator(step)
        is_identity = isinstance(step, preprocessing.FunctionTransformer) and step.func is None
        if step is None or is_identity or step == "passthrough":
            return features
        features = self._of_width(features, getattr(step, "n_features_in_", len(features.offset)))
        if isinstance(step, Pipeline):
            return self._steps(step.steps, features)
        if isinstance(step, ColumnTransformer | FeatureUnion):
            return self._side_by_side(step, features)
        if isinstance(step, ENCODERS) and (columns := self._copied_inputs(features)) is not None:
            return self._encoded(step, columns)
        if isinstance(step, SelectorMixin):
            return features.take(step.get_support(indices=True))
        if affine := _affine_map(step, len(features.offset)):
            return features.through(*affine)
        self.after_scaler += [name] * features.is_scaled
        clips = ", since it has clip=True" if hasattr(step, "clip") else ""
        self.curved.append(f"Step {name!r} ({type(step).__name__}) is not affine{clips}")
        has_names = hasattr(step, "get_feature_names_out")
        return self._new_terms(len(step.get_feature_names_out() if has_names else features.offset))

    def _side_by_side(self, step: Any, features: Features) -> Features:
        parts, weights = [], step.transformer_weights or {}
        for name, inner, *columns in getattr(step, "transformers_", None) or step.transformer_list:
            own = step.output_indices_[name] if columns else None
            if inner == "drop" or (own and own.start == own.stop):
                continue
            part = self._step(
                name, inner, features.take(_indices(step, *columns)) if own else features
            )
            part = self._of_width(part, own.stop - own.start) if own else part
            parts.append(Features(*(weights.get(name, 1.0) * half for half in part)))
        return self._joined(parts)

    def _encoded(self, encoder: Any, columns: Array) -> Features:
        """The encoder is shown each level of each column, beside the first levels of the others."""
        categories = encoder.categories_
        edges = np.cumsum([0, *map(len, categories)])
        rows = np.array([[levels[0] for levels in categories]] * edges[-1], object)
        for position, levels in enumerate(categories):
            rows[edges[position] : edges[position + 1], position] = levels
        outputs = encoder.transform(rows)
        outputs = sparse.csr_array(
            outputs if sparse.issparse(outputs) else as_dense(outputs), dtype=float
        )
        offset, parts, first = outputs[[0]].toarray()[0], [], self.n_terms
        for position, levels in enumerate(categories):
            own = outputs[edges[position] : edges[position + 1]]
            varies = np.ravel((own.max(axis=0) - own.min(axis=0)).toarray() != 0)
            parts.append(own @ sparse.diags_array(1.0 * varies))
            offset = offset * ~varies
            for term, level in enumerate(levels.tolist(), first + edges[position]):
                self.levels[int(term)] = int(columns[position]), level
        return self._new_terms(edges[-1]).through(sparse.vstack(parts).T, offset)

    def _copied_inputs(self, features: Features) -> Array | None:
        """If each feature is an input column as it is, which."""
        matrix = features.matrix
        is_copy = (
            np.all(np.diff(matrix.indptr) == 1)
            and np.all(matrix.data == 1)
            and not features.offset.any()
        )
        return matrix.indices if is_copy and matrix.indices.max() < self.n_inputs else None

    def _new_terms(self, count: int) -> Features:
        self.n_terms += count
        matrix = sparse.eye_array(count, self.n_terms, k=self.n_terms - count, format="csr")
        return Features.of(matrix)

    def _of_width(self, features: Features, width: int) -> Features:
        """A step that is not affine need not say how many features it puts out."""
        return features if len(features.offset) == width else self._new_terms(width)

    def _joined(self, parts: list[Features]) -> Features:
        matrices = [
            sparse.csr_array((m.data, m.indices, m.indptr), (m.shape[0], self.n_terms))
            for m, *_ in parts
        ]
        matrix = matrices[0] if len(parts) == 1 else sparse.vstack(matrices, format="csr")
        return Features(matrix, *np.hstack([part[1:] for part in parts]))


def _affine_map(step: Any, width: int) -> tuple[Matrix, Any] | None:
    """The step as ``matrix @ x + offset``, for rows with no missing value."""
    if isinstance(step, PCA | IncrementalPCA | TruncatedSVD):
        matrix = step.components_.astype(np.float64)
        if getattr(step, "whiten", False):
            matrix /= np.sqrt(step.explained_variance_).clip(np.finfo(float).eps)[:, np.newaxis]
        return matrix, -matrix @ step.mean_ if hasattr(step, "mean_") else 0.0
    if hasattr(step, "add_indicator"):  # An imputer drops the columns that it never saw a value of.
        given = getattr(step, "feature_names_in_", [f"x{index}" for index in range(width)])
        names, place = step.get_feature_names_out(given), {name: i for i, name in enumerate(given)}
        kept = [place[name] for name in names if name in place]
        return sparse.csr_array(
            (np.ones(len(kept)), (range(len(kept)), kept)), (len(names), width)
        ), 0.0
    if isinstance(step, preprocessing.StandardScaler):
        scale, centre = step.scale_ if step.with_std else 1.0, step.mean_ if step.with_mean else 0.0
    elif isinstance(step, preprocessing.RobustScaler):
        scale, centre = (
            step.scale_ if step.with_scaling else 1.0,
            step.center_ if step.with_centering else 0.0,
        )
    elif isinstance(step, preprocessing.MinMaxScaler) and not step.clip:
        scale, centre = 1 / step.scale_, -step.min_ / step.scale_
    elif isinstance(step, preprocessing.MaxAbsScaler) and not getattr(step, "clip", False):
        scale, centre = step.scale_, 0.0
    else:
        return None
    return sparse.diags_array(np.ones(width) / scale), -centre / scale


def _indices(transformer: Any, columns: Any) -> Array:
    """The positions of a column transformer's selection, given in any of its forms."""
    place = {name: i for i, name in enumerate(getattr(transformer, "feature_names_in_", ()))}
    every = np.arange(transformer.n_features_in_)
    if isinstance(columns, slice):
        stop = place[columns.stop] + 1 if isinstance(columns.stop, str) else columns.stop
        return every[place.get(columns.start, columns.start) : stop : columns.step]
    columns = [columns] if np.ndim(columns) == 0 else list(columns)
    return every[np.array([place.get(column, column) for column in columns])]


def _same(level: Any, value: Any) -> bool:
    """Missing values are the same as each other."""
    return bool(level == value) or all(v is None or v != v for v in (level, value))
