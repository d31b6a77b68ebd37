"""Checked training data, and the way from a solver's parameters back to the user's terms."""

import copy
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._data.array_source import ArraySource
from .._data.rows import Rows
from .._data.shift import choose_shift
from .._data.source import Source
from .._data.sparse import keep_columns
from .._data.threads import own_threads
from .._floats import ROUNDING
from .._typing import Array, Matrix
from .features import (
    check_features,
    column_peaks,
    explain_values,
    has_tiny_values,
    is_dask,
    refuse_vanishing_columns,
)
from .targets import is_matrix, read_targets
from .text import listing, name_columns
from .weights import check_sample_weight, class_weights, with_weight

MAX_CLASSES = 10_000
# Solvers keep a dozen values for each coefficient of a column in use; ``coef_`` keeps one for all.
MAX_COEFFICIENTS, MAX_WITH_EMPTY = 50_000_000, 500_000_000
# With more rows than this, a y that is mostly distinct values is probably not a class.
ID_ROWS = 20
# The intercept of a class that has no weight: finite, but its probability is exactly 0.
ABSENT = -1e6
# Below both of these BLAS has no use for threads, and finding its libraries would outlast the fit.
TINY_ORDER, TINY_VALUES = 48, 20_000
# Empty columns are dropped from so many columns, unless this share of them is in use.
MANY_COLUMNS, MOSTLY_USED = 1000, 0.8


class TrainingData:
    """X, y and the weights, with nothing of the caller's altered.

    Solvers see only rows and classes of positive weight, with weights divided by their mean,
    ``weight_scale``. ``chosen`` lists those rows, unless it is all of them, and ``rows`` describes
    them. ``present`` lists those classes, and labels are positions in it.
    """

    #: The columns that solvers see, unless they see all; and X with only those.
    used: Array | None = None
    _narrow: Matrix = None

    def __init__(
        self, X: Matrix, y: Any, sample_weight: Any, class_weight: Any, classes: Array | None = None
    ) -> None:
        self.X, self.names = check_features(X)
        n_rows, self.n_features = self.X.shape
        self.targets = read_targets(y, n_rows, classes)
        self.classes, self.rows = self.targets.classes, self.targets.rows
        self.codes = self.rows.labels
        limit = MAX_COEFFICIENTS if isinstance(self.X, np.ndarray) else MAX_WITH_EMPTY
        check_size(self.classes, 0 if is_matrix(y) else n_rows, self.n_features, limit)
        self.present = np.arange(len(self.classes))
        self.chosen: Array | None = None
        self.weight_scale = 1.0
        #: The weight of one observation, before class weights; and with them, by class present.
        self.unit, self.units = 1.0, np.ones(len(self.classes))
        #: How much each row holds, before class weights. None stands for ones.
        self.given = self.targets.times(check_sample_weight(sample_weight, n_rows))
        self._by_class = self.units
        if class_weight is not None:
            self._by_class = class_weights(class_weight, self.classes, self.class_totals)
        has_empty_class = is_matrix(y) and not self.class_totals.all()
        if self.given is not None or class_weight is not None or has_empty_class:
            self._weigh(self.given, scale=None)
        if self.chosen is not None:  # No solver will read the other rows.
            self._explain_values()

    def _weigh(self, given: Array | None, scale: float | None) -> None:
        every = self.targets.rows
        totals = every.with_weights(given).class_totals()
        present = np.flatnonzero(totals * self._by_class)
        self.chosen, rows = with_weight(every, given, self._by_class, present)
        self._set_scale(totals, len(rows), scale)
        weights = rows.row_weights() / self.weight_scale
        # Soft labels add up to the number of rows only to within rounding.
        self.rows = rows.with_weights(None if np.abs(weights - 1).max() <= ROUNDING else weights)

    def _set_scale(self, totals: Array, n_rows: Any, scale: float | None) -> None:
        """From each class's sample weight, and the number of rows that have any weight."""
        self.present = np.flatnonzero(totals * self._by_class)
        if not len(self.present):
            raise ValueError("Every row has a weight of zero, so there is nothing to fit.")
        self.weight_scale = scale or float(totals @ self._by_class / n_rows)
        # Weights count as repeats, unless they are too small to be counts.
        self.unit = min(totals[self.present].sum() / n_rows, 1.0) / self.weight_scale
        self.units = self.unit * self._by_class[self.present]

    @property
    def class_totals(self) -> Array:
        """The sample weight in each class."""
        return self.targets.rows.with_weights(self.given).class_totals()

    def subset(self, rows: Array) -> "TrainingData":
        """The data of a fold, with the same class weights and `weight_scale` as the whole."""
        fold, counts = copy.copy(self), np.bincount(rows, minlength=len(self.codes))
        fold._weigh(counts * (1.0 if self.given is None else self.given), self.weight_scale)
        return fold

    def row_weights(self) -> Array:
        """The solvers' weight for every row of X."""
        weights = np.zeros(len(self.codes))
        weights[slice(None) if self.chosen is None else self.chosen] = self.rows.row_weights()
        return weights

    def drop_empty_columns(self, needed: Array | None = None) -> None:
        """Hide from solvers the sparse columns that store nothing, unless marked as ``needed``."""
        if self.n_features < MANY_COLUMNS or isinstance(self.X, np.ndarray):
            return
        is_used = np.zeros(self.n_features, bool) if needed is None else needed
        is_used[self.X.indices] = True
        is_used[0] |= not self.X.nnz
        if np.count_nonzero(is_used) < MOSTLY_USED * self.n_features:
            self.used, self._narrow = np.flatnonzero(is_used), keep_columns(self.X, is_used)
        check_size(self.classes, 0, self.solvers_X.shape[1])

    def on_used(self, values: Array) -> Array:
        """From a last axis with an entry for each feature, the entries that solvers see."""
        return values if self.used is None else values[..., self.used]

    def source_of(self, rows: Rows, chosen: Array | None, like: Source) -> Source:
        """Some rows with another source's shift, so that their moments can be combined."""
        return ArraySource(self.solvers_X, rows, like.intercept, chosen, like.shift)

    @property
    def solvers_X(self) -> Matrix:
        return self.X if self.used is None else self._narrow

    def require_two_classes(self) -> None:
        if len(self.present) < 2:
            raise ValueError(
                f"Only one class has any weight, {self.name_classes(np.arange(1))}, so there is "
                "no penalty to choose."
            )

    @contextmanager
    def source(self, intercept: bool, penalised: bool) -> Iterator[Source]:
        """The rows, for solvers to use inside this context, which explains their overflows."""
        # A penalty makes a vanishing column's coefficient zero anyway.
        if not penalised and has_tiny_values(self.X):
            refuse_vanishing_columns(self._peaks(), self.names)
        try:
            with own_threads(not self._is_tiny):
                yield self._source(intercept)
        except FloatingPointError as error:
            self._explain_values()
            raise ValueError(f"The fit overflowed ({error}). Rescale X or the weights.") from None

    def _source(self, intercept: bool) -> Source:
        shift = choose_shift(self.solvers_X, self.chosen) if intercept else None
        return ArraySource(self.solvers_X, self.rows, intercept, self.chosen, shift)

    @property
    def _is_tiny(self) -> bool:
        order = (self.n_features + 1) * (len(self.classes) if len(self.classes) > 2 else 1)
        return order < TINY_ORDER and self.X.shape[0] * order < TINY_VALUES

    def _peaks(self) -> Array:
        return column_peaks(self.X)

    def _explain_values(self) -> None:
        explain_values(self._peaks(), self.names)

    def lone_class_model(self, warn: bool = True) -> tuple[Array, Array] | None:
        """If the weights leave one class, a model that predicts it."""
        if len(self.present) > 1:
            return None
        if warn:
            only = self.name_classes(np.arange(1))
            warnings.warn(f"Only {only} has any weight, so it is always predicted.", stacklevel=4)
        coef = np.zeros((1, self.n_features))
        if len(self.classes) == 2:
            return coef, np.array([ABSENT * (1 - 2 * self.present[0])])
        return self._with_absent_classes(coef, np.zeros(1))

    def model(self, source: Source, params: Array) -> tuple[Array, Array]:
        """``coef_`` and ``intercept_``, over all the classes."""
        return self.widened(*self.narrow_model(source, params))

    def narrow_model(self, source: Source, params: Array) -> tuple[Array, Array]:
        """The same on the columns that solvers see."""
        coef, intercept = source.unshift(params)
        if not np.isfinite(intercept.sum() + coef.sum()):
            raise FloatingPointError("the coefficients are not finite")
        return self.among_all_classes(coef, intercept)

    def widened(self, coef: Array, intercept: Array) -> tuple[Array, Array]:
        if self.used is None:
            return coef, intercept
        wide = np.zeros((len(coef), self.n_features))
        wide[:, self.used] = coef
        return wide, intercept

    def paths_state(self, paths: Array, intercept: bool) -> dict[str, Any]:
        """``coefs_paths_``, from narrow models with their intercepts last. See `Packable`."""
        paths = paths if intercept else paths[..., :-1]
        if self.used is None:
            return {"coefs_paths_": paths}
        columns = np.append(self.used, self.n_features)[: paths.shape[-1]]
        shape = *paths.shape[:-1], self.n_features + intercept
        return {"_coefs_paths_": (shape, 0.0, columns, paths)}

    def fitted_state(self, model: tuple[Array, Array] | None) -> dict[str, Any]:
        """The attributes that every estimator has."""
        state = {"classes_": self.classes, "n_features_in_": self.n_features}
        if model is not None:
            state["coef_"], state["intercept_"] = model
        return state if self.names is None else state | {"feature_names_in_": self.names}

    def params(self, source: Source, coef: Array, intercept: Array) -> Array | None:
        """The inverse of `narrow_model`, if the model has the classes that are present."""
        if len(coef) != source.n_scores or len(self.present) < len(self.classes):
            return None
        return None if np.any(np.abs(intercept) == -ABSENT) else source.to_params(coef, intercept)

    def among_all_classes(self, coef: Array, intercept: Array) -> tuple[Array, Array]:
        if len(self.present) == len(self.classes):
            return coef, intercept
        if len(coef) == 1:
            halves = np.array([-0.5, 0.5])
            coef, intercept = halves[:, np.newaxis] * coef, halves * intercept + 0.5
        return self._with_absent_classes(coef, intercept)

    def _with_absent_classes(self, coef: Array, intercept: Array) -> tuple[Array, Array]:
        all_coef = np.zeros((len(self.classes), coef.shape[1]))
        all_intercepts = np.full(len(self.classes), ABSENT)
        all_coef[self.present], all_intercepts[self.present] = coef, intercept
        return all_coef, all_intercepts

    def name_columns(self, columns: Array) -> str:
        return name_columns(columns, self.names)

    def name_used(self, columns: Array) -> str:
        """Name columns by their positions among those that solvers see."""
        return self.name_columns(columns if self.used is None else self.used[columns])

    def name_classes(self, codes: Array) -> str:
        return listing("class", self.classes[self.present[codes]])


def training_data(X: Matrix, y: Any, sample_weight: Any, class_weight: Any) -> TrainingData:
    """In memory, or in a Dask collection."""
    if not is_dask(X):
        return TrainingData(X, y, sample_weight, class_weight)
    from .._dask.training import DaskTrainingData

    return DaskTrainingData(X, y, sample_weight, class_weight)


def check_size(classes: Array, n_rows: int, n_features: int, limit: int = MAX_COEFFICIENTS) -> None:
    n_classes = len(classes)
    if n_classes < 2:
        raise ValueError(
            f"y has only one class, {classes.tolist()[0]!r}. A classifier needs at least 2 classes."
        )
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"y has {n_classes:,} classes; the limit is {MAX_CLASSES:,}. Is it an ID or a quantity?"
        )
    if (1 if n_classes == 2 else n_classes) * n_features > limit:
        raise ValueError(
            f"{n_classes:,} classes on {n_features:,} features need more than the limit of "
            f"{limit:,} coefficients. Select features, or merge rare classes."
        )
    if n_rows > ID_ROWS and n_classes > n_rows / 2:
        warnings.warn(
            f"The number of unique classes is greater than 50% of the number of samples: "
            f"{n_classes:,} in {n_rows:,} rows. Is y an ID, or a regression target?",
            stacklevel=6,
        )
