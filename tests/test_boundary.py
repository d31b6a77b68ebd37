import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from skl_linear import CEELogisticClassifier, DecisionBoundary

from .problems import both_estimators, overlapping


@both_estimators
@pytest.mark.parametrize("n_classes", [2, 4])
def test_each_hyperplane_says_which_of_its_pair_is_likelier(estimator, n_classes):
    X, y = overlapping(300, 5, n_classes)
    model = estimator().fit(X, y)
    boundary, probabilities = model.decision_boundary_, model.predict_proba(X)
    assert len(boundary.pairs) == n_classes * (n_classes - 1) // 2
    for (first, second), normal, offset in zip(
        boundary.pairs, boundary.normals, boundary.offsets, strict=True
    ):
        assert_array_equal(
            X @ normal + offset > 0, probabilities[:, second] > probabilities[:, first]
        )


@pytest.mark.parametrize("seed", range(20))
def test_points_are_where_the_winner_changes(seed):
    rng = np.random.default_rng(seed)
    slopes, offsets = rng.integers(-3, 4, (2, 6))
    points = DecisionBoundary(slopes[:, None], offsets, range(6)).points
    grid = np.arange(-8, 8, 1e-3) + np.pi * 1e-5
    changes = np.flatnonzero(np.diff((np.outer(grid, slopes) + offsets).argmax(axis=1)))
    assert_allclose(points, grid[changes], atol=1.1e-3)


def test_only_a_single_point_is_a_number():
    assert f"{DecisionBoundary([[4.0]], [-1.0], [0, 1]):.2f}" == "0.25"
    with pytest.raises(TypeError, match="0 values.*points"):
        float(DecisionBoundary([[0.0]], [1.0], [0, 1]))
    with pytest.raises(TypeError, match="2 values.*points"):
        float(DecisionBoundary([[-1.0], [0.0], [1.0]], [0.0, 1.0, 0.0], [0, 1, 2]))
    with pytest.raises(TypeError, match="2 features.*normals"):
        float(DecisionBoundary([[1.0, 1.0]], [1.0], [0, 1]))


def test_repr_is_the_named_equation_and_stays_short():
    boundary = DecisionBoundary([[-2.0, 0.0, 0.5]], [1.0], ["no", "yes"], ["age", "pay", "dose"])
    assert f"{boundary}" == "DecisionBoundary('yes' over 'no' where -2 age + 0.5 dose + 1 > 0)"
    rng = np.random.default_rng(0)
    text = repr(DecisionBoundary(rng.random((1000, 2048)), rng.random(1000), range(1000)))
    assert len(text) < 1200
    assert "2,042 more" in text
    assert "499,494 more pairs" in text


def test_it_is_immutable_and_detached_from_the_model():
    X, y = overlapping(100, 2)
    model = CEELogisticClassifier().fit(pd.DataFrame(X, columns=["u", "v"]), y)
    boundary, coef = pickle.loads(pickle.dumps(model.decision_boundary_)), model.coef_.copy()
    model.coef_[:] = 0
    assert_array_equal(boundary.normals, coef)
    assert boundary.feature_names == ("u", "v")
    with pytest.raises(AttributeError):
        boundary.normals = coef
    with pytest.raises(ValueError, match="read-only"):
        boundary.normals[0] = 0
    with pytest.raises(NotFittedError):
        _ = CEELogisticClassifier().decision_boundary_
