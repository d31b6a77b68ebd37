"""Training data in a Dask collection. Only sums and small samples reach the client."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._data.array_source import ArraySource
from .._data.block import Block
from .._data.rows import Rows
from .._data.shift import SAMPLE_ROWS, choose_shift
from .._data.source import Source
from .._data.threads import Largest
from .._floats import ROUNDING
from .._typing import Array, Matrix
from .._validation.features import check_features, column_peaks, explain_values
from .._validation.labels import as_labels, check_length, codes_among, encode_labels, require_y
from .._validation.targets import Form, is_matrix, read_part
from .._validation.training import TrainingData, check_size
from .._validation.weights import check_sample_weight, class_weights, with_weight
from .chunks import example_rows, plain, sum_over
from .pairing import paired_chunks

# The scheduler's share of a pass (see `costs`), which makes fewer, heavier passes worth more.
SCHEDULING_COST = 2e7


class _Survey(NamedTuple):
    """What one chunk holds. The arrays have one entry for each of its classes."""

    classes: Array
    totals: Array
    #: The rows of positive weight.
    counts: Array
    n_rows: int
    n_entries: int
    sample: Matrix
    #: None for labels.
    form: Form | None


def _survey(size: int, names: Array | None, X: Any, y: Any, given: Any) -> list[_Survey | None]:
    y = plain(y) if is_matrix(y) else as_labels(y)
    check_length(np.empty(n_rows := np.shape(y)[0], bool), X.shape[0])
    if not n_rows:
        return [None]
    X, targets = check_features(plain(X))[0], read_part(y, n_rows)
    weights = targets.times(check_sample_weight(given, n_rows))
    rows = np.arange(n_rows) if weights is None else np.flatnonzero(weights)
    if len(rows) < n_rows:
        explain_values(column_peaks(X), names)
    totals = targets.rows.with_weights(weights).class_totals()
    counts = np.bincount(targets.rows.labels[rows], minlength=len(totals))
    sample, form = X[rows[:: len(rows) // size + 1]], targets.form if is_matrix(y) else None
    return [_Survey(targets.classes, totals, counts, n_rows, X.size, sample, form)]


def _count(classes: Array, by_class: Array, X: Any, y: Any, given: Any) -> Array:
    """The rows of positive weight, by the class that weighs most in them."""
    _, rows = _weighted_rows(y, X.shape[0], given, classes, by_class, np.arange(len(classes)))
    return np.bincount(rows.labels, minlength=len(classes))


def _weighted_rows(
    y: Any, n_rows: int, given: Any, classes: Array, by_class: Array, present: Array
) -> tuple[Array | None, Rows]:
    targets = read_part(plain(y), n_rows, classes)
    given = targets.times(None if given is None else np.asarray(given, np.float64))
    return with_weight(targets.rows, given, by_class, present)


class DaskTrainingData(TrainingData):
    _is_tiny = False

    def __init__(self, X: Any, y: Any, sample_weight: Any, class_weight: Any) -> None:
        example, self.names = check_features(example_rows(X))
        self.n_features = example.shape[1]
        require_y(y)
        chunks = paired_chunks(X, y, sample_weight)
        found = sum_over(partial(_survey, SAMPLE_ROWS[0] // len(chunks) + 2, self.names), chunks)
        self.chunks = [chunk for chunk, survey in zip(chunks, found, strict=True) if survey]
        self.surveys = [survey for survey in found if survey]
        if not self.surveys:
            raise ValueError("X has no rows.")
        forms = [survey.form for survey in self.surveys if survey.form]
        self.form, found = sum(forms, Form()), np.concatenate([s.classes for s in self.surveys])
        self.form.refuse_multilabel()
        self.classes = self.surveys[0].classes if forms else encode_labels(found)[0]
        codes = codes_among(self.classes, found, len(found))
        n_labels = 0 if forms else sum(survey.n_rows for survey in self.surveys)
        check_size(self.classes, n_labels, self.n_features)
        self._totals = np.bincount(codes, np.concatenate([s.totals for s in self.surveys]))
        self.counts = np.bincount(codes, np.concatenate([s.counts for s in self.surveys]))
        self._by_class = class_weights(class_weight, self.classes, self._totals)
        if self.form.holds_several and not self._by_class[self._totals > 0].all():
            # A row whose main class has no weight may hold others.
            self.counts = sum_over(partial(_count, self.classes, self._by_class), self.chunks)
        self._set_scale(self._totals, self.counts[self._by_class > 0].sum(), scale=None)
        samples = [survey.sample for survey in self.surveys]
        self.is_sparse = any(map(sparse.issparse, samples))
        # A few rows stand in for X wherever only a sample of it is looked at.
        self.X = (
            sparse.vstack(list(map(sparse.csr_array, samples)))
            if self.is_sparse
            else np.vstack(samples)
        )

    @property
    def class_totals(self) -> Array:
        return self._totals

    def drop_empty_columns(self, needed: Array | None = None) -> None:
        """Only a sample of X is at hand, so all are kept."""

    def _peaks(self) -> Array:
        return sum_over(
            lambda X, *_: Largest(column_peaks(check_features(plain(X))[0])), self.chunks
        ).value

    def _source(self, intercept: bool) -> Source:
        return DaskSource(self, intercept)


class _Reader(NamedTuple):
    """What a worker needs to turn a chunk into the rows that solvers see."""

    classes: Array
    present: Array
    by_class: Array
    intercept: bool
    shift: Array | None
    is_sparse: bool
    is_weighted: bool
    is_mixed: bool

    def sum(
        self,
        function: Callable[[Block], Any],
        large: bool,
        X: Any,
        y: Any,
        given: Any,
        first_row: int,
    ) -> Any:
        X = check_features(plain(X))[0]
        X = sparse.csr_array(X) if self.is_sparse and not sparse.issparse(X) else X
        if self.is_weighted:
            classes = self.classes, self.by_class, self.present
            rows, described = _weighted_rows(y, X.shape[0], given, *classes)
        else:
            rows, described = None, read_part(plain(y), X.shape[0], self.classes).rows
        if not len(described):
            return None
        if self.is_mixed:  # Even in a chunk where no row is, so that chunks can be joined.
            described.shares = described.one_of_k()
        described.first = first_row
        source = ArraySource(X, described, self.intercept, rows, self.shift, is_brief=True)
        return source.sum(function, large=large)


class DaskSource(Source):
    def __init__(self, data: DaskTrainingData, intercept: bool) -> None:
        by_class, present = data._by_class / data.weight_scale, data.present
        self.class_counts = data.counts[present].astype(np.intp)
        self.class_totals = (data.class_totals * by_class)[present]
        self.n_rows, self.n_features = int(self.class_counts.sum()), data.n_features
        self.n_entries = sum(survey.n_entries for survey in data.surveys)
        self.is_sparse, self.intercept = data.is_sparse, intercept
        self.shift = choose_shift(data.X) if intercept else None
        is_weighted = data.chunks[0][2] is not None or data.form.has_total
        is_weighted |= len(present) < len(by_class) or bool(np.abs(by_class - 1).max() > ROUNDING)
        kinds = self.is_sparse, is_weighted, data.form.holds_several
        self._reader = _Reader(data.classes, present, by_class, intercept, self.shift, *kinds)
        if not is_weighted:
            self.least_weight = 1.0
        starts = np.cumsum([0] + [survey.n_rows for survey in data.surveys]).tolist()
        self._chunks = [(*chunk, start) for chunk, start in zip(data.chunks, starts, strict=False)]

    def sum(self, function: Callable[[Block], Any], *, large: bool = False) -> Any:
        return sum_over(partial(self._reader.sum, function, large), self._chunks)

    def can_gather(self, share: float) -> bool:
        return False

    @cached_property
    def pass_cost(self) -> float:
        return super().pass_cost + SCHEDULING_COST
