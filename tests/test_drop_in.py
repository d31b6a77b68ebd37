"""The drop-in classes give what scikit-learn's give when those are run to the end."""

import pickle

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model

from skl_linear import drop_in

from .problems import overlapping

OPTIONS = [{}, {"fit_intercept": False}, {"class_weight": "balanced"}]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", drop_in.__all__)
def test_the_model_is_scikit_learns(name, n_classes, options):
    X, y = overlapping(200, 4, n_classes)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    if "class_weight" in options and sklearn.__version__.startswith("1.6"):
        weights = None  # Its logistic regression balances the rows, and not their weights.
    ours, theirs = getattr(drop_in, name)(**options), getattr(linear_model, name)(**options)
    assert ours.get_params() == theirs.get_params()
    ours, theirs = ours.fit(X, y, weights), theirs.set_params(tol=1e-12).fit(X, y, weights)
    ours = pickle.loads(pickle.dumps(ours))
    for attribute in "coef_", "intercept_":
        assert_allclose(getattr(ours, attribute), getattr(theirs, attribute), atol=1e-4)
        assert np.shape(getattr(ours, attribute)) == np.shape(getattr(theirs, attribute))
    assert_array_equal(ours.predict(sparse.csr_array(X)), theirs.predict(X))
    assert ours.decision_boundary_.n_features == 4


@pytest.mark.parametrize("name", drop_in.__all__)
def test_float32_stays_float32(name):
    X, y = overlapping(100, 3)
    model = getattr(drop_in, name)().fit(X := X.astype(np.float32), y)
    assert model.coef_.dtype == model.decision_function(X).dtype == np.float32


def test_solver_options_cannot_loosen_the_fit():
    X, y = overlapping(200, 4, 3)
    loose = drop_in.LogisticRegression(solver="liblinear", tol=1.0, max_iter=1).fit(X, y)
    assert_array_equal(loose.coef_, drop_in.LogisticRegression().fit(X, y).coef_)


def test_multilabel_targets_go_to_the_parent_and_leave_nothing_behind():
    X, y = overlapping(100, 3)
    labels = 1 * (X > 0)
    model = drop_in.RidgeClassifier().fit(X, y).fit(X, labels)
    assert_array_equal(model.predict(X), linear_model.RidgeClassifier().fit(X, labels).predict(X))
    assert not hasattr(model, "decision_boundary_")
    assert model.fit(X, y).predict(X).shape == y.shape
