"""One batch of ``partial_fit``."""

from typing import Any

import numpy as np

from .._data.array_source import ArraySource
from .._data.source import Source
from .._typing import Array, Matrix
from .labels import as_labels, encode_labels
from .targets import is_matrix, read_targets
from .text import listing
from .training import TrainingData, check_size
from .weights import check_sample_weight, class_weights, with_weight

# The running moments of this many features take 800 MB.
MAX_FEATURES = 10_000


class Batch(TrainingData):
    """Its classes are fixed in advance and need not be present. Its weights are not rescaled."""

    def __init__(
        self,
        X: Matrix,
        names: Array | None,
        y: Any,
        sample_weight: Any,
        class_weight: Any,
        classes: Array,
    ) -> None:
        self.X, self.names, self.classes, self.n_features = X, names, classes, X.shape[1]
        if self.n_features > MAX_FEATURES:
            raise ValueError(f"partial_fit takes at most {MAX_FEATURES:,} features. Use fit.")
        check_size(classes, 0, self.n_features)
        if isinstance(class_weight, str):
            raise ValueError(
                f"class_weight {class_weight!r} is not supported for partial_fit, which cannot "
                "know the class totals in advance. Pass a dict, as from compute_class_weight."
            )
        targets, self.chosen = read_targets(y, X.shape[0], classes), None
        self.rows, weights = (
            targets.rows,
            targets.times(check_sample_weight(sample_weight, X.shape[0])),
        )
        self.class_sizes = self.rows.with_weights(weights).class_totals()
        if weights is not None:  # Weights count as repeats, unless too small to be counts.
            self.class_sizes *= max(np.count_nonzero(weights) / (weights.sum() or 1.0), 1.0)
        if weights is not None or class_weight is not None:
            by_class = class_weights(class_weight, classes, self.class_sizes)
            self.chosen, self.rows = with_weight(
                self.rows, weights, by_class, np.arange(len(classes))
            )
        if self.chosen is not None:  # No solver will read the other rows.
            self._explain_values()
        #: Every batch of a stream must have the same.
        self.shift: Array | None = None

    def drop_empty_columns(self, needed: Array | None = None) -> None:
        """A later batch may use them, so all are kept."""

    def _source(self, intercept: bool) -> Source:
        return ArraySource(self.X, self.rows, intercept, self.chosen, self.shift, is_brief=True)


def check_classes(classes: Any, known: Array | None, y: Any) -> Array:
    if classes is None:
        if known is None and is_matrix(y):
            return read_targets(y, np.shape(y)[0]).classes
        if known is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        return known
    given = encode_labels(as_labels(classes))[0]
    if known is not None and set(given.tolist()) != set(known.tolist()):
        raise ValueError(
            f"`classes` has {listing('class', given)}, which is not the same as on the last call "
            f"to partial_fit: {listing('class', known)}."
        )
    return given if known is None else known
