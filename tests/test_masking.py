import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, load_digits, load_wine

from skl_linear import LeastSquaresOneOfKClassifier, MaskedClassWarning

from . import reference
from .problems import both_formats, parameters


def in_a_row(n_rows, n_features):
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % 3
    X = rng.standard_normal((n_rows, n_features))
    X[:, 0] += 6 * y
    return X, np.array(["left", "middle", "right"])[y]


@both_formats
def test_the_model_is_unchanged_and_the_class_is_named(form):
    X, y = np.array([[-5.0], [-4], [-1], [1], [4], [5]]), np.array([0, 0, 1, 1, 2, 2])
    with pytest.warns(MaskedClassWarning, match="class 1,.*CEELogisticClassifier"):
        model = LeastSquaresOneOfKClassifier().fit(form(X), y)
    assert 1 not in model.predict(X)
    assert_allclose(parameters(model), reference.least_squares(X, y)[0], atol=1e-12)


@pytest.mark.parametrize("shape", [(300, 1), (3000, 2), (90_000, 20)])
@pytest.mark.parametrize("alpha", [0.0, 1.0])
def test_a_middle_class_is_reported_at_any_size(shape, alpha):
    with pytest.warns(MaskedClassWarning, match="class 'middle',"):
        LeastSquaresOneOfKClassifier(alpha).fit(*in_a_row(*shape))


@pytest.mark.parametrize("load", [load_wine, load_digits, load_breast_cancer])
@pytest.mark.parametrize("alpha", [0.0, 1.0, 1e4, 1e9])
def test_silent_on_well_behaved_data_whatever_the_penalty(load, alpha, recwarn):
    LeastSquaresOneOfKClassifier(alpha).fit(*load(return_X_y=True))
    assert not recwarn.list


def test_silent_on_pure_noise(recwarn):
    for seed in range(300):
        rng = np.random.default_rng(seed)
        n_rows, n_classes = rng.choice([15, 30, 100, 3000]), rng.integers(2, 6)
        y = rng.choice(n_classes, n_rows, p=rng.dirichlet(np.full(n_classes, 5)))
        LeastSquaresOneOfKClassifier(0.0).fit(rng.standard_normal((n_rows, rng.integers(1, 12))), y)
    assert not recwarn.list


@pytest.mark.parametrize("direction", [[1, 0], [1, 1]])
def test_three_blobs_on_a_line_warn_on_every_seed(direction):
    y = np.repeat([0, 1, 2], 60)
    for seed in range(40):
        X = 0.55 * np.random.default_rng(seed).standard_normal((180, 2)) + 3 * np.outer(
            y, direction
        )
        with pytest.warns(MaskedClassWarning, match="class 1,"):
            LeastSquaresOneOfKClassifier().fit(X, y)
