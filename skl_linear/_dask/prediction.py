"""Lazy predictions for a Dask collection, and their accuracy."""

import copy
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np

from .._model.softmax import winners
from .._typing import Array
from .._validation.labels import as_labels, check_length
from .._validation.targets import Form, is_matrix, read_part
from .._validation.weights import check_sample_weight
from .chunks import example_rows, plain, row_chunks, sum_over
from .pairing import paired_chunks


def predict_lazily(estimator: Any, method: str, X: Any) -> Any:
    # This checks the columns now. The copy keeps a later refit from changing the result.
    empty = getattr(estimator, method)(example_rows(X))[:0]
    predict = partial(_predict, copy.copy(estimator), method, empty)
    if isinstance(X, da.Array):
        X = X if X.numblocks[1] == 1 else X.rechunk({1: -1})
        chunks = (X.chunks[0], *((size,) for size in empty.shape[1:]))
        return X.map_blocks(predict, meta=empty, chunks=chunks, drop_axis=[1] * (empty.ndim == 1))
    shape = np.nan, *empty.shape[1:]
    parts = [
        da.from_delayed(dask.delayed(predict)(chunk), shape, meta=empty) for chunk in row_chunks(X)
    ]
    return da.concatenate(parts)


def _predict(estimator: Any, method: str, empty: Array, chunk: Any) -> Array:
    if not chunk.shape[0]:
        return empty
    return getattr(estimator, method)(plain(chunk))


def accuracy(estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
    def count(chunk: Any, y: Any, given: Any) -> tuple[Array, Form] | None:
        y = plain(y) if is_matrix(y) else as_labels(y)
        check_length(np.empty(n_rows := np.shape(y)[0], bool), chunk.shape[0])
        if not n_rows:
            return None
        weights = check_sample_weight(1.0 if given is None else given, n_rows)
        assert weights is not None
        if not is_matrix(y):
            is_right = estimator.predict(plain(chunk)) == y
            return np.array([weights @ is_right, weights.sum()]), Form()
        targets = read_part(y, n_rows, estimator.classes_)
        predicted = estimator._map_scores(plain(chunk), "predict", winners)
        return targets.hits(predicted, weights), targets.form

    (right, total), form = sum_over(count, paired_chunks(X, y, sample_weight))
    form.refuse_multilabel()
    return float(right / total)
