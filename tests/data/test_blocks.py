import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from skl_linear._data.array_source import block_type
from skl_linear._data.dense import DeferredBlock, DenseBlock
from skl_linear._data.packed import PackedBlock
from skl_linear._data.rows import Rows
from skl_linear._data.sparse import compress

FORMS = [np.ascontiguousarray, np.asfortranarray, sparse.csr_array, compress]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("n_rows", "n_features"), [(7, 3), (9001, 20), (1201, 300)])
@pytest.mark.parametrize("n_scores", [1, 5])
@pytest.mark.parametrize("density", [0.02, 0.9])
def test_products_match_plain_numpy(form, n_rows, n_features, n_scores, density):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_features)) * (rng.random((n_rows, n_features)) < density)
    given = form(X)
    block = block_type(given)(given, Rows(np.zeros(n_rows, int), None, 2), True).take(
        slice(1, None)
    )
    X = X[1:]
    design = np.column_stack((X, np.ones(len(X))))
    params, weights = rng.random((n_scores, n_features + 1)), rng.random((n_scores, len(X)))
    assert_allclose(block.matvec(params), params @ design.T, atol=1e-9)
    assert_allclose(block.rmatvec(weights), weights @ design, atol=1e-9)
    assert_allclose(block.gram(weights[0]), design.T * weights[0] @ design, atol=1e-9)
    assert_allclose(block.gram_diagonal(weights), weights @ design**2, atol=1e-9)
    assert_allclose(block.extremes(), (X.min(axis=0), X.max(axis=0)))
    few = block.take(np.arange(5))
    assert_allclose(few.kernel(params[0, 1:]), X[:5] * params[0, 1:] @ X[:5].T, atol=1e-9)


@pytest.mark.parametrize("shape", [(9001, 20), (900, 70)])
@pytest.mark.parametrize("intercept", [True, False])
def test_a_packed_block_has_the_same_products(shape, intercept):
    rng = np.random.default_rng(0)
    block = DenseBlock(
        rng.standard_normal(shape), Rows(np.zeros(shape[0], int), None, 2), intercept
    )
    packed, params, weights = (
        PackedBlock(block, None),
        rng.random((3, block.width)),
        rng.random((3, shape[0])),
    )
    assert_allclose(packed.matvec(params), block.matvec(params), atol=1e-9)
    assert_allclose(packed.rmatvec(weights), block.rmatvec(weights), atol=1e-9)
    assert_allclose(packed.gram(weights[0]), block.gram(weights[0]), atol=1e-9)
    assert_allclose(packed.gram(weights[0], np.float32), block.gram(weights[0]), atol=1e-2)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(40, 1), (300, 5), (5000, 12), (900, 31), (700, 120)])
@pytest.mark.parametrize("count", [1, 3, 45])
def test_several_gram_matrices_match_plain_numpy(form, shape, count):
    rng = np.random.default_rng(0)
    X, weights = rng.standard_normal(shape), rng.random((count, shape[0]))
    design = np.column_stack((X, np.ones(len(X))))
    expected = (design.T * weights[:, None]) @ design
    given = form(X)
    block = block_type(given)(given, Rows(np.zeros(len(X), int), None, 2), True)
    assert_allclose(block.grams(weights), expected, atol=1e-9)
    assert_allclose(block.grams(weights, np.float32), expected, atol=0.02)
    if form is np.asarray:
        assert_allclose(PackedBlock(block, None).grams(weights), expected, atol=1e-9)


@pytest.mark.parametrize("form", [np.ascontiguousarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 40])
def test_class_sums_match_plain_numpy(form, n_classes):
    rng = np.random.default_rng(0)
    X, labels, weights = rng.random((500, 6)), rng.integers(n_classes, size=500), rng.random(500)
    given = form(X)
    sums = block_type(given)(given, Rows(labels, weights, n_classes), True).class_sums()
    assert_allclose(sums, [weights[labels == k] @ X[labels == k] for k in range(n_classes)])


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("n_features", [3, 50])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_shift_is_taken_off_before_any_rounding(order, n_features, dtype):
    small = np.random.default_rng(0).integers(100, size=(9000, n_features))
    given = DenseBlock(
        np.asarray(small + 10**12, order=order), Rows(np.zeros(9000, int), None, 2), True
    )
    shift = np.full(n_features, 1e12)
    assert_array_equal(PackedBlock(given, shift, dtype).X, small)
    deferred = DeferredBlock(given, shift, dtype)
    assert_array_equal(deferred.take(np.array([5, 7])).X, small[[5, 7]])
    assert_array_equal(deferred.X, small)
    assert deferred.X.dtype == dtype
