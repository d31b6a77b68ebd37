from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skl_linear._data.array_source import ArraySource
from skl_linear._data.rows import Rows
from skl_linear._model.loss import CROSS_ENTROPY, SQUARED
from skl_linear._model.objective import Objective
from skl_linear._model.penalty import Penalty

from ..problems import both_formats, overlapping, two_and_three_classes


@two_and_three_classes
@both_formats
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("loss", [CROSS_ENTROPY, SQUARED])
@pytest.mark.parametrize("is_soft", [False, True])
def test_gradient_and_hessian_match_finite_differences(n_classes, form, intercept, loss, is_soft):
    rng = np.random.default_rng(0)
    X, y = overlapping(50, 3, n_classes, density=0.7)
    shares = rng.dirichlet(np.ones(n_classes), 50).T if is_soft else None
    source = ArraySource(form(X), Rows(y, rng.random(50), n_classes, shares), intercept)
    objective = Objective(source, Penalty.of(np.zeros(3), intercept), loss)
    params = rng.standard_normal((source.n_scores, source.width))
    point = objective.evaluate(params, loss.hessian)
    for index, nudge in enumerate(1e-6 * np.eye(params.size).reshape(-1, *params.shape)):
        up, down = objective.evaluate(params + nudge), objective.evaluate(params - nudge)
        assert (up.value - down.value) / 2e-6 == pytest.approx(point.gradient.flat[index], abs=1e-7)
        slope = (up.gradient - down.gradient).ravel() / 2e-6
        assert_allclose(slope, point.collected[index], atol=1e-7)


@two_and_three_classes
def test_the_loss_keeps_its_relative_accuracy_at_both_extremes(n_classes):
    source = ArraySource(np.ones((1, 1)), Rows(np.array([1]), None, n_classes), intercept=False)
    objective = Objective(source, Penalty(np.zeros(1)))
    own = np.ones((1, 1)) if n_classes == 2 else np.array([[0.0], [1.0], [0.0]])
    others = n_classes - 1
    assert objective.evaluate(100 * own).loss == pytest.approx(others * np.exp(-100), 1e-12, 0)
    assert objective.evaluate(-1e5 * own).loss == pytest.approx(1e5 + np.log(others), 1e-12)


@two_and_three_classes
def test_the_loss_of_soft_targets_is_that_of_weighted_copies(n_classes):
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((1 if n_classes == 2 else 3, 20))
    shares = rng.dirichlet(np.ones(n_classes), 20).T
    soft = CROSS_ENTROPY.evaluate(scores.copy(), Rows(shares.argmax(0), None, n_classes, shares))
    copies = Rows(np.arange(n_classes).repeat(20), shares.ravel(), n_classes)
    assert soft.loss == pytest.approx(
        CROSS_ENTROPY.evaluate(np.tile(scores, n_classes), copies).loss
    )


@both_formats
@pytest.mark.parametrize("n_classes", [2, 3, 12])
def test_the_hessian_among_some_parameters_is_that_part_of_the_whole(form, n_classes):
    rng = np.random.default_rng(0)
    X, y = overlapping(200, 6, n_classes, density=0.3)
    objective = Objective(ArraySource(form(X), Rows(y, rng.random(200), n_classes), True))
    params = rng.standard_normal((objective.source.n_scores, 7))
    whole = objective.evaluate(params, CROSS_ENTROPY.hessian).collected
    for among in rng.random(params.shape) < 0.4, np.arange(7) == 6 + 0 * params:
        part = objective.evaluate(params, partial(CROSS_ENTROPY.hessian, among=among)).collected
        assert_allclose(part, whole[np.ix_(among.ravel(), among.ravel())], atol=1e-12)
