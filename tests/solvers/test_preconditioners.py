import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from skl_linear import CEELogisticClassifier
from skl_linear._data.array_source import ArraySource
from skl_linear._data.rows import Rows
from skl_linear._data.threads import own_threads
from skl_linear._model.objective import Objective
from skl_linear._model.penalty import Penalty
from skl_linear._solvers.descent import Descent
from skl_linear._solvers.goals import Near, Proof
from skl_linear._solvers.logistic.start import null_model
from skl_linear._solvers.preconditioners.diagonal import DiagonalRecipe
from skl_linear._solvers.preconditioners.full import FullRecipe
from skl_linear._solvers.preconditioners.kernel import KernelRecipe
from skl_linear._solvers.preconditioners.per_class import PerClassRecipe
from skl_linear._solvers.preconditioners.shared import SharedRecipe

from .. import reference
from ..problems import both_formats, draw_labels, one_hot, overlapping


def sampled(recipe):
    def make(source):
        made = recipe(source)
        made.size = 12 * source.width
        return made

    return make


RECIPES = {
    "diagonal, 2": (DiagonalRecipe, 1500, 70, 2),
    "diagonal, 3": (DiagonalRecipe, 1500, 70, 3),
    "Hessian, 2": (lambda source: PerClassRecipe(source, exact=True), 1500, 20, 2),
    "Hessian, 3": (lambda source: FullRecipe(source, exact=True), 1500, 8, 3),
    "per class": (lambda source: PerClassRecipe(source, exact=True), 1500, 20, 3),
    "sampled float32 Hessian, 2": (sampled(PerClassRecipe), 6000, 70, 2),
    "sampled float32 Hessian, 3": (sampled(FullRecipe), 6000, 30, 3),
    "sampled float32 per class": (sampled(PerClassRecipe), 6000, 70, 3),
    "shared": (SharedRecipe, 1500, 70, 5),
    "kernel, 2": (KernelRecipe, 50, 70, 2),
    "kernel, 3": (KernelRecipe, 50, 70, 3),
}


@pytest.mark.parametrize("name", RECIPES)
@both_formats
def test_every_preconditioner_reaches_the_same_optimum(name, form):
    make, n_rows, n_features, n_classes = RECIPES[name]
    X, y = overlapping(n_rows, n_features, n_classes, density=0.4)
    X[:, 0] = 100 * X[:, 0] + 30 * X[:, 1]
    X[3:, 2] = 0
    weights = np.random.default_rng(1).uniform(0.5, 1.5, n_rows)
    penalty = Penalty.of(np.full(n_features, 0.5), intercept=True)
    with own_threads():
        source = ArraySource(form(X), Rows(y, weights, n_classes), intercept=True)
        recipe, built = make(source), []
        build = recipe.build
        recipe.build = lambda *given: built.append(build(*given)) or built[-1]
        descent = Descent(source, 500, recipes=[recipe])
        descent.minimise(Objective(source, penalty), null_model(source), Near(1e-2))
        result = descent.minimise(Objective(source, penalty), null_model(source), Proof(1e-6))
        expected, probabilities = reference.logistic(X, y, weights, C=2.0)
        best = source.to_params(expected[:, 1:], expected[:, 0])
        found, least = (Objective(source, penalty).evaluate(p).value for p in (result.params, best))
    assert result.converged
    assert any(one.is_single for one in built) or "float32" not in name
    assert found == pytest.approx(least, rel=1e-6)
    coef, intercept = source.unshift(result.params)
    scores = X @ coef.T + intercept
    scores = scores if n_classes > 2 else np.hstack((0 * scores, scores))
    assert_allclose(reference.softmax(scores), probabilities, atol=1e-3)


def test_a_sampled_hessian_is_close_in_every_direction_even_rare_ones():
    X, y = overlapping(40_000, 20)
    X[5:, 0] = 0
    X[10:, 1] = X[10:, 2]
    with own_threads():
        source = ArraySource(sparse.csr_array(X), Rows(y, None, 2), intercept=False)
        objective = Objective(source, Penalty(np.zeros(20)))
        built = None
        for recipe in PerClassRecipe(source, exact=True), sampled(PerClassRecipe)(source):
            collected = objective.evaluate(np.zeros((1, 20)), recipe.collector(built)).collected
            built = recipe.build(collected, objective.penalty)
    ratios = np.linalg.eigvals([built.solve(row[None])[0] for row in X.T @ X / 4]).real
    assert 0.3 < ratios.min() < 0.95
    assert 1.05 < ratios.max() < 4


def test_a_descent_that_is_running_out_of_iterations_buys_a_factor():
    rng = np.random.default_rng(0)
    X = one_hot(3000, [2, 5, 30, 700, 700], rng)
    y = draw_labels(X, 2, rng)
    assert 20 < CEELogisticClassifier(C=100.0, max_iter=40).fit(X, y).n_iter_[0] < 40
