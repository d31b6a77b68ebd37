"""y in either form: a label for each row, or how much of each class each row holds."""

import operator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._data.rows import Rows
from .._typing import Array
from .features import check_features, is_dask
from .labels import as_labels, check_length, codes_among, encode_labels

# Rows that sum to 1 within this, as float32 probabilities do, are proportions and not counts.
ROUNDED = 1e-6


class Form(NamedTuple):
    """What some row of y is like. The forms of its parts add up to that of the whole."""

    holds_several: bool = False
    has_total: bool = False
    has_other_than_0_or_1: bool = False

    def __add__(self, other: Any) -> "Form":
        return Form(*map(operator.or_, self, other))

    def refuse_multilabel(self) -> None:
        if self.has_total and not self.has_other_than_0_or_1:
            raise ValueError(
                "y holds only 0 and 1, but its rows do not all sum to 1. If these are multilabel "
                "targets, use OneVsRestClassifier. If they are counts, drop any row of zeros, "
                "divide each row by its sum, and pass the sums as sample_weight."
            )


class Targets(NamedTuple):
    classes: Array
    #: They have no weights.
    rows: Rows
    #: What each row of a matrix adds up to, unless that is 1.
    totals: Array | None = None
    form: Form = Form()

    def times(self, sample_weight: Array | None) -> Array | None:
        """How much each row holds in all."""
        if self.totals is None:
            return sample_weight
        return self.totals if sample_weight is None else self.totals * sample_weight

    def hits(self, predicted: Array, sample_weight: Array | None) -> Array:
        """How much the rows hold of the classes at these positions, and how much in all."""
        rows = self.rows.with_weights(self.times(sample_weight))
        shares = np.take_along_axis(rows.one_of_k(), predicted[np.newaxis], 0)[0]
        return np.array([rows.total(shares), rows.row_weights().sum()])


def is_matrix(y: Any) -> bool:
    if is_dask(y):  # Only each chunk can be read.
        return False
    if isinstance(y, list | tuple):
        return bool(y) and isinstance(y[0], list | tuple | np.ndarray) and np.size(y[0]) > 1
    shape: Any = getattr(y, "shape", ())
    return len(shape) == 2 and shape[1] > 1


def read_targets(y: Any, n_rows: int, classes: Array | None = None) -> Targets:
    """Among ``classes``, if those are already known."""
    targets = read_part(y, n_rows, classes)
    targets.form.refuse_multilabel()
    return targets


def read_part(y: Any, n_rows: int, classes: Array | None = None) -> Targets:
    """The same for some of the rows, which cannot show that y is multilabel."""
    if is_matrix(y):
        return _read_matrix(y, n_rows, classes)
    if classes is not None:
        return Targets(classes, Rows(codes_among(classes, y, n_rows), None, len(classes)))
    check_length(labels := as_labels(y), n_rows)
    classes, codes = encode_labels(labels)
    return Targets(classes, Rows(codes, None, len(classes)))


def _read_matrix(y: Any, n_rows: int, known: Array | None) -> Targets:
    try:
        values, names = check_features(y)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "A y of several columns must hold numbers, which say how much of each class a row "
            "holds. For several outputs, use MultiOutputClassifier."
        ) from error
    check_length(np.empty(values.shape[0], bool), n_rows)
    held = np.array((values.toarray() if sparse.issparse(values) else values).T, float, order="C")
    if names is None and hasattr(y, "columns"):
        names = np.array(list(y.columns))
    classes = np.arange(len(held)) if names is None else names
    if not (held.min() >= 0 and held.max() < np.inf):
        column, row = np.argwhere(~np.isfinite(held) | (held < 0))[0]
        raise ValueError(
            f"y is {held[column, row]} in row {row}, for class {classes.tolist()[column]!r}. How "
            "much of a class a row holds must not be negative, missing or infinite."
        )
    if known is not None:
        if len(held) != len(known):
            raise ValueError(f"y has {len(held)} columns, but there are {len(known)} classes.")
        held = held if names is None else held[np.argsort(codes_among(known, names, len(names)))]
        classes = known
    totals = np.add.reduce(held)
    are_ones = bool(np.abs(totals - 1).max() <= ROUNDED)
    rows = Rows.holding(held, totals)
    is_mixed = rows.shares is not None
    if are_ones:
        return Targets(classes, rows, None, Form(is_mixed, False, is_mixed))
    return Targets(classes, rows, totals, Form(is_mixed, True, bool(np.any(held * (held - 1)))))
