import numpy as np
import pytest
from numpy.testing import assert_allclose

from skl_linear._data.array_source import ArraySource
from skl_linear._model.hessian import hessian
from skl_linear._model.objective import Objective
from skl_linear._model.penalty import Penalty

from ..problems import both_formats, overlapping, two_and_three_classes


@two_and_three_classes
@both_formats
@pytest.mark.parametrize("intercept", [True, False])
def test_gradient_and_hessian_match_finite_differences(n_classes, form, intercept):
    rng = np.random.default_rng(0)
    X, y = overlapping(50, 3, n_classes, density=0.7)
    source = ArraySource(form(X), y, rng.random(50), n_classes, intercept)
    objective = Objective(source, Penalty.of(np.zeros(3), intercept))
    params = rng.standard_normal((source.n_scores, source.width))
    point = objective.evaluate(params, hessian)
    for index, nudge in enumerate(1e-6 * np.eye(params.size).reshape(-1, *params.shape)):
        up, down = objective.evaluate(params + nudge), objective.evaluate(params - nudge)
        assert (up.value - down.value) / 2e-6 == pytest.approx(point.gradient.flat[index], abs=1e-7)
        slope = (up.gradient - down.gradient).ravel() / 2e-6
        assert_allclose(slope, point.collected[index], atol=1e-7)


@two_and_three_classes
def test_the_loss_keeps_its_relative_accuracy_at_both_extremes(n_classes):
    source = ArraySource(np.ones((1, 1)), np.array([1]), None, n_classes, intercept=False)
    objective = Objective(source, Penalty(np.zeros(1)))
    own = np.ones((1, 1)) if n_classes == 2 else np.array([[0.0], [1.0], [0.0]])
    others = n_classes - 1
    assert objective.evaluate(100 * own).loss == pytest.approx(others * np.exp(-100), 1e-12, 0)
    assert objective.evaluate(-1e5 * own).loss == pytest.approx(1e5 + np.log(others), 1e-12)
