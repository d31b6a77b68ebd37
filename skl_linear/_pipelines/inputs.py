"""The user's own columns, and the classifier's scores when some of them are varied."""

import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .._data.scoring import map_scores
from .._model.softmax import winners
from .._typing import Array, Matrix
from .._validation.features import (
    as_dense,
    by_position,
    check_features,
    check_names,
    column_peaks,
    explain_values,
    positions,
    refuse_dask,
)
from .._validation.text import listing
from .._validation.weights import check_sample_weight
from .trace import Trace
from .unwrap import Unwrapped, dense_coef, unwrap_linear


class Inputs:
    """X as the user has it, beside a fitted estimator that takes such rows.

    A column is categorical if it does not hold numbers, or if the pipeline encodes it.
    """

    def __init__(self, estimator: Any, X: Matrix, sample_weight: Any = None) -> None:
        refuse_dask(X, "X")
        self.model = estimator if isinstance(estimator, Unwrapped) else unwrap_linear(estimator)
        self.trace, self.threshold = Trace(self.model), self.model.threshold()
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        self.frame = frame if isinstance(frame, nw.DataFrame) else None
        self.X = X if self.frame is not None else X.tocsr() if sparse.issparse(X) else _as_array(X)
        self.n_rows, self.n_columns = self.X.shape
        if self.n_columns != self.trace.n_inputs:
            raise ValueError(
                f"X has {self.n_columns} features, but the model has {self.trace.n_inputs}."
            )
        given = self.frame.columns if self.frame is not None else ()
        has_names = given and all(isinstance(name, str) for name in given)
        check_names(np.array(given, object) if has_names else None, self.trace.names)
        names = given if has_names else self.trace.names
        self.names = (
            [f"x{index}" for index in range(self.n_columns)] if names is None else list(names)
        )
        self.weights = check_sample_weight(sample_weight, self.n_rows)
        self._columns: dict[int, Array] = {}
        self._levels: dict[int, tuple[Array, Array]] = {}

    @property
    def classes(self) -> Array:
        return self.model.classifier.classes_

    def positions(self, features: Any) -> list[int]:
        features = [features] if isinstance(features, str | int | np.integer) else features
        return positions(features, self.names, self.n_columns)

    def by_position(self, values: Mapping[Any, Any] | None) -> dict[int, Any]:
        return by_position({} if values is None else dict(values), self.names, self.n_columns)

    @cached_property
    def is_categorical(self) -> Array:
        found = np.zeros(self.n_columns, bool)
        if self.frame is not None:
            found[:] = [not dtype.is_numeric() for dtype in self.frame.schema.values()]
        elif self.X.dtype.kind in "OUS":
            found[:] = [any(isinstance(value, str) for value in column) for column in self.X.T]
        found[list(self.trace.encoded)] = True
        # A bare classifier reads every column as a number, True and False too.
        return found & bool(self.model.steps)

    def column(self, index: int) -> Array:
        """Floats with NaN for gaps, unless it is categorical."""
        if index not in self._columns:
            values = (
                as_dense(self.X[:, [index]])[:, 0]
                if self.frame is None
                else self.frame[:, index].to_numpy()
            )
            self._columns[index] = (
                values if self.is_categorical[index] else values.astype(np.float64)
            )
        return self._columns[index]

    def levels(self, index: int) -> tuple[Array, Array]:
        """The values of a column, a gap included, and their weights; the commonest first."""
        if index not in self._levels:
            values = self.column(index)
            if values.dtype == object:  # Gaps cannot be sorted among text.
                distinct = np.array(list(dict.fromkeys(listed := values.tolist())), object)
                places = {value: place for place, value in enumerate(distinct.tolist())}
                codes = np.fromiter(map(places.__getitem__, listed), np.intp, len(listed))
            else:
                distinct, codes = np.unique(values, return_inverse=True)
            totals = np.bincount(codes, self.weights)
            order = np.argsort(-totals, kind="stable")
            self._levels[index] = distinct[order], totals[order]
        return self._levels[index]

    def known_levels(self, index: int) -> Array:
        levels = self.levels(index)[0]
        return levels[[not _is_gap(level) for level in levels]] if len(levels) > 1 else levels

    @cached_property
    def typical(self) -> list[Any]:
        """Each column's mean or, if it is categorical, its commonest level."""
        if self._is_plain_matrix:
            weights = np.ones(self.n_rows) if self.weights is None else self.weights
            return list(weights @ self.X / weights.sum())

        def mean(values: Array) -> float:
            known = ~np.isnan(values)
            weights = None if self.weights is None else self.weights[known]
            return float(np.average(values[known], weights=weights)) if known.any() else np.nan

        kinds = enumerate(self.is_categorical)
        return [
            self.known_levels(j)[0] if is_text else mean(self.column(j)) for j, is_text in kinds
        ]

    @cached_property
    def _is_plain_matrix(self) -> bool:
        is_numeric = self.frame is None and self.X.dtype != object and not self.is_categorical.any()
        return is_numeric and bool(np.isfinite(self.X.sum()))

    @cached_property
    def slopes(self) -> Array | None:
        """The coefficients of X's own columns, if it is a matrix and nothing bends them."""
        return (
            self.trace.linear_model({})[1]
            if self._is_plain_matrix and not self.trace.curved
            else None
        )

    def values_of(self, row: Any) -> list[Any]:
        """One row in any form, as a value for each column."""
        frame = nw.from_native(row, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame) and len(frame) == 1:
            row = {name: frame[:, j].to_numpy()[0] for j, name in enumerate(frame.columns)}
        if hasattr(row, "keys") and all(isinstance(key, str) for key in dict(row)):
            if missing := [name for name in self.names if name not in row]:
                raise ValueError(f"The row lacks {listing('column', missing)}.")
            row = [row[name] for name in self.names]
        row = list(row.values()) if isinstance(row, dict) else row
        values = np.asarray(row.toarray() if sparse.issparse(row) else row, object)
        if values.size != self.n_columns or values.shape[-1] != self.n_columns:
            raise ValueError(
                f"row must be one row of {self.n_columns} values, not of shape {values.shape}."
            )
        pairs = zip(values.ravel(), self.is_categorical, strict=True)
        return [v if is_text else np.nan if _is_gap(v) else float(v) for v, is_text in pairs]

    def rows(self, base: list[Any], varied: Mapping[int, Array]) -> Matrix:
        """Rows like X's, which hold ``base`` in all but the varied columns."""
        count = max(map(len, varied.values()), default=1)
        columns = [
            np.asarray(varied[j])
            if j in varied
            else np.full(count, value, object if isinstance(value, str) else None)
            for j, value in enumerate(base)
        ]
        if self.frame is not None:
            named = dict(zip(self.frame.columns, columns, strict=True))
            return nw.from_dict(named, backend=self.frame.implementation).to_native()
        rows = np.array(columns, object if self.X.dtype.kind in "OUS" else np.float64).T
        return sparse.csr_array(rows) if sparse.issparse(self.X) else rows

    def replaced(self, index: int, values: Any) -> Matrix:
        """What the classifier would see of X, with one column set to these values."""
        values = np.full(self.n_rows, values, object if isinstance(values, str) else None)
        if self.frame is not None:
            name = self.frame.columns[index]
            series = nw.new_series(name, values, backend=self.frame.implementation)
            return self.features(self.frame.with_columns(series).to_native())
        if sparse.issparse(self.X):
            parts = (
                self.X[:, :index],
                sparse.csr_array(values[:, np.newaxis]),
                self.X[:, index + 1 :],
            )
            return self.features(sparse.hstack(parts, format="csr"))
        rows = self.X.astype(object if self.X.dtype.kind in "OUS" else np.float64)
        rows[:, index] = values
        return self.features(rows)

    def features(self, rows: Matrix) -> Matrix:
        """What the classifier sees of them; NaN outside the domain of a step like a logarithm."""
        with warnings.catch_warnings(action="ignore"):
            return check_features(self.model.transform(rows))[0]

    @cached_property
    def all_features(self) -> Matrix:
        features, names = check_features(self.model.transform(self.X))
        if not np.isfinite(features.sum()):
            explain_values(column_peaks(features), names)
        return features

    def scores_of(self, features: Matrix) -> Array:
        """Shape ``(m, rows)``; with two classes, positive where the second is predicted."""
        classifier = self.model.classifier
        scores = map_scores(features, dense_coef(classifier), np.transpose)
        return (scores + (classifier.intercept_ - self.threshold)).T

    def scores(self, base: list[Any], varied: Mapping[int, Array]) -> Array:
        return self.scores_of(self.features(self.rows(base, varied)))

    def one_at_a_time(self, base: list[Any], columns: Array, values: Any) -> Array:
        """The scores of ``base`` with each of these columns in turn at each of its ``values``.

        They are joined along the last axis, and take one pass through the pipeline.
        """
        if self.slopes is not None:
            moves = values - np.array(base)[columns, np.newaxis]
            scores = (
                self.slopes[:, columns, np.newaxis] * moves + self.scores(base, {})[..., np.newaxis]
            )
            return scores.reshape(len(scores), -1)
        edges = np.cumsum([0, *map(len, values)])
        varied: dict[int, Array] = {}
        for column, own, start in zip(columns, values, edges, strict=False):
            kind = np.result_type(
                own.dtype, object if isinstance(base[column], str) else np.array(base[column]).dtype
            )
            varied.setdefault(column, np.full(edges[-1], base[column], kind))[
                start : start + len(own)
            ] = own
        return self.scores(base, varied)

    @cached_property
    def predicted(self) -> Array:
        """The position of each row's predicted class."""
        return winners(self.scores_of(self.all_features))


def _as_array(X: Any) -> Array:
    values = np.asarray(X)
    return np.asarray(X, object) if values.dtype.kind in "US" else values


def _is_gap(value: Any) -> bool:
    return not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")
