import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.model_selection import StratifiedKFold

from skl_linear import (
    CEELogisticClassifier,
    CEELogisticClassifierCV,
    LeastSquaresOneOfKClassifier,
    LeastSquaresOneOfKClassifierCV,
)
from skl_linear._data.sparse import SparseBlock

from .problems import both_estimators, fit_quietly


@both_estimators
def test_too_many_classes_or_coefficients_are_refused(estimator):
    with pytest.raises(ValueError, match="20,000 classes; the limit is 10,000"):
        estimator().fit(np.ones((20_000, 1)), np.arange(20_000))
    with pytest.raises(ValueError, match="limit of 500,000,000 coefficients"):
        estimator().fit(sparse.csr_array((30, 2**30)), np.arange(30) % 3)
    with pytest.raises(ValueError, match="60,000 features need more than the limit of 50,000,000"):
        estimator().fit(sparse.eye_array(60_000, 100_000), np.arange(60_000) % 1000)


@pytest.mark.parametrize(
    "model",
    [
        CEELogisticClassifier(C=10.0),
        LeastSquaresOneOfKClassifier(1.0),
        CEELogisticClassifierCV(3, cv=2),
        LeastSquaresOneOfKClassifierCV(3),
    ],
)
def test_fifty_classes_fit_on_a_default_hashing_vectorizer(model):
    y = np.arange(200) % 50
    X = HashingVectorizer().transform([f"topic{k} word{row % 7}" for row, k in enumerate(y)])
    assert clone(model).fit(X, y).score(X, y) == 1


def test_leave_one_out_gives_way_to_folds_on_large_data():
    rng = np.random.default_rng(0)
    X = sparse.random_array((10_500, 11_000), density=5e-4, format="csr", rng=rng)
    y = X @ rng.standard_normal(11_000) > 0
    model = LeastSquaresOneOfKClassifierCV([10.0, 0.3, 1.0, 3.0]).fit(X, y)
    train, test = next(StratifiedKFold(5).split(X, y))
    errors = [
        LeastSquaresOneOfKClassifier(alpha).fit(X[train], y[train]).decision_function(X[test])
        - (2 * y[test] - 1)
        for alpha in model.alphas_
    ]
    assert model.scores_.shape == (5, 4)
    assert model.scores_[0] == pytest.approx(-np.square(errors).mean(axis=1), rel=1e-4)


@both_estimators
@pytest.mark.filterwarnings("error")
def test_an_id_column_as_y_is_flagged_before_any_solving(estimator):
    """The warning, raised here as an error, comes before the solver would find the NaN."""
    with pytest.raises(UserWarning, match="Is y an ID"):
        estimator().fit(np.full((5000, 3), np.nan), np.arange(5000))


@pytest.mark.parametrize("model", [CEELogisticClassifier(C=1.0), LeastSquaresOneOfKClassifier(1.0)])
def test_hundreds_of_classes(model):
    rng = np.random.default_rng(0)
    y = np.arange(1200) % 300
    X = rng.standard_normal((300, 128))[y] + 0.3 * rng.standard_normal((1200, 128))
    assert model.fit(X, y).score(X, y) > 0.99


@both_estimators
@pytest.mark.parametrize("shape", [(30_000, 300), (300, 100_000), (5000, 50_000)])
def test_sparse_input_is_made_dense_only_in_small_pieces(estimator, shape, monkeypatch):
    rng = np.random.default_rng(0)
    rows = np.repeat(np.arange(shape[0]), 20)
    X = sparse.csr_array(
        (rng.random(len(rows)), (rows, rng.integers(shape[1], size=len(rows)))), shape
    )
    sizes, dense = [0], SparseBlock.dense
    monkeypatch.setattr(
        SparseBlock, "dense", lambda b: sizes.append(b.n_rows * b.width) or dense(b)
    )
    fit_quietly(estimator(), X, rng.integers(2, size=shape[0])).predict(X)
    assert max(sizes) < shape[0] * shape[1] / 10
