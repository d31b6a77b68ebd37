"""Seeded property tests: what must not change a model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from threadpoolctl import threadpool_limits

from skl_linear import CEELogisticClassifier

from . import reference
from .problems import both_estimators, fit_quietly, overlapping, parameters

pytestmark = pytest.mark.filterwarnings("ignore::skl_linear.MaskedClassWarning")
seeds = pytest.mark.parametrize("seed", range(12))


def random_problem(seed):
    """Every third one is small enough to be separated, as a rule."""
    rng = np.random.default_rng(seed)
    n_rows = rng.integers(12, 25) if seed % 3 == 0 else rng.integers(150, 600)
    X, y = overlapping(n_rows, rng.integers(2, 9), rng.integers(2, 5), seed, density=0.7)
    return X, np.unique(y, return_inverse=True)[1], rng


def probabilities(estimator, X, y, weights=None, at=None):
    return fit_quietly(estimator(), X, y, weights).predict_proba(X if at is None else at)


@both_estimators
@pytest.mark.parametrize("seed", [seed for seed in range(18) if seed % 3])
def test_coefficients_match_extended_precision(estimator, seed):
    X, y, rng = random_problem(seed)
    weights = rng.exponential(size=len(y))
    solve = reference.logistic if estimator is CEELogisticClassifier else reference.least_squares
    assert_allclose(parameters(estimator().fit(X, y, weights)), solve(X, y, weights)[0], atol=1e-8)


@both_estimators
@seeds
def test_rescaling_and_shifting_columns(estimator, seed):
    X, y, rng = random_problem(seed)
    scales = 10 ** rng.uniform(-9, 9, X.shape[1]) * rng.choice([-1, 1], X.shape[1])
    moved = (X + 10 ** rng.uniform(0, 5, X.shape[1])) * scales
    assert_allclose(probabilities(estimator, moved, y), probabilities(estimator, X, y), atol=1e-6)


@both_estimators
@seeds
def test_row_order_label_names_and_format(estimator, seed):
    X, y, rng = random_problem(seed)
    rows, renamed = rng.permutation(len(y)), rng.permutation(y.max() + 1)
    other = probabilities(estimator, sparse.csr_array(X[rows]), renamed[y[rows]].astype(str), at=X)
    assert_allclose(other[:, renamed], probabilities(estimator, X, y), atol=1e-7)


@both_estimators
@seeds
def test_weights_are_repeats(estimator, seed):
    X, y, rng = random_problem(seed)
    counts = rng.integers(0, 4, len(y))
    counts[np.unique(y, return_index=True)[1]] = 1
    repeated = probabilities(estimator, X.repeat(counts, axis=0), y.repeat(counts), at=X)
    assert_allclose(probabilities(estimator, X, y, counts), repeated, atol=1e-7)


@both_estimators
@pytest.mark.parametrize("shape", [(60_000, 6, 2), (20_000, 120, 3)])
def test_large_fits_ignore_row_order_units_and_format(estimator, shape):
    X, y = overlapping(*shape, density=0.5)
    other = probabilities(estimator, sparse.csr_array(X[::-1] * 1e3), y[::-1], at=X * 1e3)
    assert_allclose(other, probabilities(estimator, X, y), atol=1e-3)


@both_estimators
@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize("shape", [(150_000, 30, 2), (20_000, 100, 3)])
def test_the_thread_count_changes_not_one_bit(estimator, form, shape):
    X, y = overlapping(*shape, density=0.5)
    results = []
    for count in 1, 2, 3:
        with threadpool_limits(count):
            results.append(parameters(estimator().fit(form(X), y)))
    assert_array_equal(results[0], results[1])
    assert_array_equal(results[0], results[2])
