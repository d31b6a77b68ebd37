"""What the folds of a logistic search share: passes over large dense data, starts and curvature."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from skl_linear import CEELogisticClassifier, CEELogisticClassifierCV
from skl_linear._data import fold, source
from skl_linear._solvers import passes

from .problems import overlapping

CS = [0.001, 0.1, 10.0]
N_ROWS = 12_000


@pytest.fixture
def shared(monkeypatch):
    """Small data count as large. It lists how many folds each shared pass served."""
    sizes, share = [], passes._shared
    monkeypatch.setattr(fold, "SHARED_FROM", 0)
    monkeypatch.setattr(passes, "_shared", lambda asked: sizes.append(len(asked)) or share(asked))
    return sizes


def assert_each_fold_is_a_plain_fit(X, y, weights=None, splits=None, l1_ratio=0.0, **settings):
    labels = y if y.ndim == 1 else y.argmax(axis=1)
    splits = splits or list(StratifiedKFold(5).split(X, labels))
    search = CEELogisticClassifierCV(CS, l1_ratios=[l1_ratio], cv=splits, tol=1e-10, **settings)
    search.fit(X, y, weights)
    for (train, _), path in zip(splits, search.coefs_paths_[:, 0], strict=True):
        for C, found in zip(CS, path, strict=True):
            plain = CEELogisticClassifier(C, l1_ratio=l1_ratio, tol=1e-10, **settings)
            plain.fit(X[train], y[train], None if weights is None else weights[train])
            assert_allclose(found, np.column_stack((plain.coef_, plain.intercept_)), atol=2e-5)


@pytest.mark.parametrize(
    "settings", [{}, {"l1_ratio": 1.0}, {"bounds": (0, None)}, {"class_weight": {0: 3.0, 1: 1.0}}]
)
def test_shared_passes_give_each_folds_own_optimum(shared, settings):
    assert_each_fold_is_a_plain_fit(*overlapping(N_ROWS, 60), **settings)
    assert np.mean(shared) > 3


def test_shared_passes_take_weights_soft_labels_and_rows_drawn_twice(shared):
    X, y = overlapping(N_ROWS, 60)
    rng = np.random.default_rng(0)
    splits = [(rng.integers(N_ROWS, size=N_ROWS), np.arange(100)) for _ in range(11)]
    weights = rng.poisson(2.0, N_ROWS) / 2
    assert_each_fold_is_a_plain_fit(X, 0.8 * np.eye(2)[y] + 0.1, weights, splits)
    assert shared


def test_a_huge_value_in_a_held_out_row_does_not_reach_the_fit(shared):
    X, y = overlapping(N_ROWS, 60)
    X[5, 3] = 1e25
    assert_each_fold_is_a_plain_fit(X, y, splits=[(np.arange(10, N_ROWS), np.arange(6, 10))] * 4)
    assert shared


def test_many_classes_share_passes_where_a_fold_is_too_large_to_copy(shared, monkeypatch):
    monkeypatch.setattr(source, "MAX_GATHERED_ENTRIES", 1000)
    assert_each_fold_is_a_plain_fit(*overlapping(N_ROWS, 40, 3))
    assert shared


def test_a_fold_may_hold_one_row_of_a_class_or_none(shared):
    X, y = overlapping(40_000, 40)
    zeros, ones = np.flatnonzero(y == 0), np.flatnonzero(y)[:3000]
    X, y = (part[np.append(zeros, ones)] for part in (X, y))
    scarce = [(np.arange(len(zeros) + 1), np.arange(len(y) - 9, len(y)))] * 5
    assert_each_fold_is_a_plain_fit(X, y, splits=scarce)
    assert shared
    lacking = [(np.arange(len(zeros)), scarce[0][1]), *scarce]
    assert np.isfinite(CEELogisticClassifierCV(CS, cv=lacking).fit(X, y).scores_).all()


def test_a_large_search_copies_no_fold_and_is_the_same_on_any_threads():
    X, y = overlapping(90_000, 100)
    search = CEELogisticClassifierCV(CS)
    with threadpool_limits(1):
        tracemalloc.start()
        expected = clone(search).fit(X, y).scores_
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 0.8 * X.nbytes
    assert_array_equal(search.set_params(n_jobs=2).fit(X, y).scores_, expected)


def test_fits_on_a_path_take_far_fewer_iterations_than_fits_apart():
    X, y = overlapping(3000, 400)
    search = CEELogisticClassifierCV().fit(X, y)
    train = next(StratifiedKFold(5).split(X, y))[0]
    apart = sum(CEELogisticClassifier(C).fit(X[train], y[train]).n_iter_[0] for C in search.Cs_)
    assert search.n_iter_[0].sum() < 0.8 * apart
