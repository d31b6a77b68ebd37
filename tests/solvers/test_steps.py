import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse.linalg import cg
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from skl_linear._linalg.cholesky import DampedCholesky
from skl_linear._model.objective import Point
from skl_linear._solvers.memory import Memory
from skl_linear._solvers.preconditioners.base import Preconditioner
from skl_linear._solvers.state import State
from skl_linear._solvers.step_length import discriminant_step

from .. import reference
from ..problems import overlapping


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_fully_trusted_first_step_is_linear_discriminant_analysis(n_classes):
    X, y = overlapping(3000, 5, n_classes)
    X, y = (part[(y > 0) | (np.arange(len(y)) % 5 == 0)] for part in (X, y))
    design, targets = np.column_stack((X, np.ones(len(X)))), np.eye(n_classes)[y]
    totals, shares = targets.sum(axis=0), targets.mean(axis=0)
    gradient = (shares - targets).T @ design
    newton = -np.linalg.solve(design.T @ design, gradient.T).T / shares[:, None]
    if n_classes == 2:
        newton, gradient = newton[1:] - newton[:1], gradient[1:]
    scores = design @ discriminant_step(newton, gradient, totals, trust=1.0).T
    scores = np.hstack((0 * scores, scores)) if n_classes == 2 else scores
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y).predict_proba(X)
    assert_allclose(reference.softmax(scores + np.log(shares)), expected, atol=1e-9)


def test_unit_steps_on_a_quadratic_keep_pace_with_conjugate_gradients():
    rng = np.random.default_rng(0)
    curvatures, right = np.geomspace(1e-3, 1, 500), rng.standard_normal(500)
    iterates = []
    cg(np.diag(curvatures), right, rtol=1e-6, callback=iterates.append)
    memory, gradient = Memory(500, pass_cost=0.0), -right
    for _ in range(int(1.3 * len(iterates))):
        step = memory.descend(gradient, np.copy, 1.0)
        memory.add(step.copy(), curvatures * step)
        gradient = gradient + curvatures * step
    assert np.linalg.norm(gradient) < 1e-5 * np.linalg.norm(right)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("ridge", "suits"), [(1e-3, False), (100.0, True)])
def test_float32_is_judged_by_the_least_eigenvalue_not_the_pivots(dtype, ridge, suits):
    """A rare last level leaves a large pivot, though the full coding is singular."""
    counts = np.append(np.full(40, 1000), 2)
    design = np.column_stack((np.ones(counts.sum()), np.repeat(np.eye(41), counts, axis=0)))
    gram = design.T @ design + ridge * np.eye(42)
    roots = np.sqrt(gram.diagonal())
    assert (np.linalg.eigvalsh(gram / roots / roots[:, None])[0] > 1e-5) == suits
    assert DampedCholesky(gram.astype(dtype)).suits_single() == suits


def test_a_float32_value_below_the_minimum_does_not_hide_later_progress():
    """On text at a weak penalty, that ended folds as stalled while they were still gaining."""
    state = State([], Memory(1, pass_cost=0.0))
    state.begin(None, may_use_single=True)
    state.preconditioner = Preconditioner
    for value, is_single in [(999.999, True), *((1000 - 1e-7 * n, False) for n in range(30))]:
        state.point = Point(None, value, value, None, 0.0, None, is_single)
        state.record(1e-7)
        assert not state.idle
