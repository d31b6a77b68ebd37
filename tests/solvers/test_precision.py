"""float32 passes may cost iterations, but never accuracy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from skl_linear import CEELogisticClassifier
from skl_linear._model.objective import Objective

from .. import reference
from ..problems import overlapping, parameters, two_and_three_classes


@pytest.fixture
def precisions(monkeypatch):
    """Whether each pass was in float32."""
    seen, evaluate = [], Objective.evaluate

    def record(*arguments, **options):
        point = evaluate(*arguments, **options)
        seen.append(point.is_single)
        return point

    monkeypatch.setattr(Objective, "evaluate", record)
    return seen


@two_and_three_classes
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize("n_features", [20, 60])
def test_early_passes_are_single_and_the_last_is_not(n_classes, form, n_features, precisions):
    X, y = overlapping(8000, n_features, n_classes)
    X, weights = form(X + 3), np.random.default_rng(0).exponential(size=len(y))
    model = CEELogisticClassifier(C=1.0).fit(X, y, weights)
    assert any(precisions)
    assert not precisions[-1]
    assert_allclose(parameters(model), reference.logistic(X, y, weights, C=1.0)[0], atol=1e-7)


@two_and_three_classes
@pytest.mark.parametrize("n_features", [20, 110])
@pytest.mark.parametrize("unit", [1e-60, 1e-25, 1e-15, 1e15, 1e25, 1e60])
def test_a_column_beyond_the_range_of_float32(n_classes, n_features, unit):
    X, y = overlapping(8000, n_features, n_classes)
    expected = CEELogisticClassifier().fit(X, y).predict_proba(X)
    X[:, 0] *= unit
    assert_allclose(CEELogisticClassifier().fit(X, y).predict_proba(X), expected, atol=5e-4)


def test_a_column_that_underflows_in_a_working_set():
    X, y = overlapping(3000, 150)
    expected = CEELogisticClassifier(0.3, l1_ratio=1).fit(X, y).coef_
    units = np.append(1e-70, np.ones(149))
    model = CEELogisticClassifier(0.3, l1_ratio=1, penalty_factor=units).fit(X * units, y)
    assert_allclose(model.coef_ * units, expected, atol=1e-6)


def test_a_loss_far_below_the_rounding_of_float32():
    X, y = overlapping(12_000, 10, 3)
    X[:, 0] += 1e3 * y
    model = CEELogisticClassifier(C=1e3).fit(X, y)
    assert model.score(X, y) == 1
    assert model.n_iter_[0] < 100


@pytest.mark.parametrize(("shape", "density"), [((80_000, 12), 1.0), ((30_000, 400), 0.02)])
def test_a_rare_column_that_underflows_in_float32(shape, density):
    X, y = overlapping(*shape, density=density)
    X[:, 0] = np.arange(len(y)) < 8
    y[:8] = [0, 1, 1, 1, 1, 1, 1, 1]
    expected = CEELogisticClassifier().fit(X, y).predict_proba(X[:8])
    X[:, 0] *= 1e-40
    assert_allclose(CEELogisticClassifier().fit(X, y).predict_proba(X[:8]), expected, atol=1e-3)
