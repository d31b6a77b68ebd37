"""The worked examples, and results published with R's ISLR and MASS packages."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss

from skl_linear import CEELogisticClassifier, LeastSquaresOneOfKClassifier, SeparationWarning
from skl_linear.datasets import make_diagonal_bands, make_two_class_weights

from .problems import budworm, from_counts, parameters, r_table


def test_body_weight_example():
    X, y = make_two_class_weights()
    model = CEELogisticClassifier().fit(X, y)
    assert_allclose(parameters(model), [[-9.380589284861, 8.174938814536]], atol=1e-9)
    assert log_loss(y, model.predict_proba(X)) == pytest.approx(0.251044630366694, abs=1e-13)
    assert float(model.decision_boundary_) == pytest.approx(1.147481283674, abs=1e-10)
    squares = LeastSquaresOneOfKClassifier().fit(X, y)
    assert float(squares.decision_boundary_) == pytest.approx(1.243441, abs=1e-6)


@pytest.mark.parametrize(("outlier", "dragged"), [(5, 1.320341), (10, 1.397984), (50, 1.564490)])
def test_an_outlier_drags_only_the_least_squares_boundary(outlier, dragged):
    X, y = make_two_class_weights()
    X, y = np.vstack((X, [outlier])), np.append(y, 1)
    squares, logistic = LeastSquaresOneOfKClassifier().fit(X, y), CEELogisticClassifier().fit(X, y)
    assert float(squares.decision_boundary_) == pytest.approx(dragged, abs=1e-6)
    assert float(logistic.decision_boundary_) == pytest.approx(1.147481283674, abs=1e-9)


@pytest.mark.filterwarnings("ignore::skl_linear.MaskedClassWarning")
def test_diagonal_bands_example():
    X, y = make_diagonal_bands()
    assert np.bincount(y).tolist() == [7, 15, 18]
    model = LeastSquaresOneOfKClassifier().fit(X, y)
    expected = [
        [0.024851580968, 0.688168331923, 0.286980087110],
        [-0.356937408634, -0.540282396101, 0.897219804735],
        [0.882622226302, -0.006627973235, -0.875994253067],
    ]
    assert_allclose(parameters(model).T, expected, atol=1e-11)
    assert model.score(X, y) == 0.725
    with pytest.warns(SeparationWarning):
        assert CEELogisticClassifier().fit(X, y).score(X, y) == 1.0
    X[0], y[0] = (8, 0.2), 2
    assert model.fit(X, y).score(X, y) == 0.675
    X, y = make_diagonal_bands(1000)
    assert model.fit(X, y).score(X, y) == 0.941


def test_credit_default():
    table = r_table("ISLR", "Default")
    model = CEELogisticClassifier().fit(table[["balance"]], table.default)
    assert_allclose(parameters(model), [[-10.6513, 0.0055]], atol=5e-5)
    X = table[["balance"]].assign(income=table.income / 1000, student=table.student == "Yes")
    model.fit(X, table.default)
    assert_allclose(parameters(model), [[-10.8690, 0.0057, 0.0030, -0.6468]], atol=5e-5)


def test_menarche_with_counts_as_weights():
    table = r_table("MASS", "menarche")
    data = from_counts(table[["Age"]], table.Menarche, table.Total - table.Menarche)
    model = CEELogisticClassifier().fit(*data)
    assert_allclose(parameters(model), [[-21.22639, 1.63197]], atol=5e-6)


def test_pima():
    table = r_table("MASS", "Pima.tr")
    model = CEELogisticClassifier().fit(table.drop(columns="type"), table.type)
    expected = [-9.773062, 0.103183, 0.032117, -0.004768, -0.001917, 0.083624, 1.820410, 0.041184]
    assert_allclose(parameters(model), [expected], atol=5e-7)


@pytest.mark.parametrize("drop_first", [True, False])
def test_housing_multinomial(drop_first):
    table = r_table("MASS", "housing")
    X = pd.get_dummies(table[["Infl", "Type", "Cont"]], drop_first=drop_first)
    model = CEELogisticClassifier().fit(X, table.Sat, table.Freq)
    loss = log_loss(table.Sat, model.predict_proba(X), sample_weight=table.Freq, normalize=False)
    assert loss == pytest.approx(1735.041933, abs=1e-6)


def test_budworm_median_lethal_dose():
    intercept, _, slope = parameters(CEELogisticClassifier().fit(*budworm()))[0]
    assert -intercept / slope == pytest.approx(3.263587, abs=1e-6)
