import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from scipy.special import log_softmax
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score

from skl_linear import LeastSquaresOneOfKClassifier
from skl_linear._solvers.least_squares import iterative, primal, solve

from . import reference
from .problems import both_formats, overlapping, r_table, two_and_three_classes


@two_and_three_classes
@both_formats
@pytest.mark.parametrize("shape", [(300, 6), (9000, 40), (40, 90)])
@pytest.mark.parametrize("alpha", [0.01, 10.0])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("weighted", [False, True])
def test_scores_agree_with_ridge_classifier(n_classes, form, shape, alpha, fit_intercept, weighted):
    X, y = overlapping(*shape, n_classes, density=0.5)
    weights = np.random.default_rng(0).exponential(size=len(y)) if weighted else None
    ours = LeastSquaresOneOfKClassifier(alpha, fit_intercept=fit_intercept).fit(form(X), y, weights)
    theirs = RidgeClassifier(alpha, fit_intercept=fit_intercept).fit(X, y, weights)
    scores, expected = ours.decision_function(form(X)), theirs.decision_function(X)
    if n_classes > 2:  # Its targets are -1 and 1, so they differ by a term that all classes share.
        scores, expected = (s - s.mean(axis=1, keepdims=True) for s in (2 * scores, expected))
    assert_allclose(scores, expected, atol=1e-9)


@two_and_three_classes
@both_formats
@pytest.mark.parametrize("repeats", [0, 5])
def test_wide_data_get_the_minimum_norm_solution(n_classes, form, repeats):
    X, y = overlapping(30, 70, n_classes, density=0.5)
    X, y = np.vstack((X, X[:repeats])), np.append(y, y[::-1][:repeats])
    model = LeastSquaresOneOfKClassifier(0.0).fit(form(X), y)
    targets = np.eye(n_classes)[y]
    expected = (np.linalg.pinv(X - X.mean(axis=0), 1e-10) @ (targets - targets.mean(axis=0))).T
    assert_allclose(
        model.coef_, expected if n_classes > 2 else np.diff(expected, axis=0), atol=1e-10
    )


@two_and_three_classes
@pytest.mark.parametrize("alpha", [0.0, 1.0])
@pytest.mark.parametrize("shape", [(3000, 300), (300, 900)])
def test_the_descent_agrees_with_a_factorisation(monkeypatch, n_classes, alpha, shape):
    X, y = overlapping(*shape, n_classes, density=0.05)
    size = (
        1e4 if alpha or shape[0] > shape[1] else 1e2
    )  # The shortest solution needs unscaled steps.
    X = sparse.csr_array(np.column_stack((X, X[:, :3], size * np.linspace(1, 9, len(y)))))
    direct = LeastSquaresOneOfKClassifier(alpha).fit(X, y)
    monkeypatch.setattr(solve, "NEVER_DIRECT", 10)
    iterative = LeastSquaresOneOfKClassifier(alpha, tol=1e-13).fit(X, y)
    assert_allclose(iterative.coef_, direct.coef_, atol=2e-6)
    if shape[0] > 1000:
        assert iterative.temperature_ == pytest.approx(direct.temperature_, rel=0.3)


@two_and_three_classes
def test_a_rough_start_gives_nearly_the_temperature_of_a_whole_fit(n_classes, monkeypatch):
    X, y = overlapping(3000, 1500, n_classes, density=0.02)
    monkeypatch.setattr(solve, "NEVER_DIRECT", 10)
    rough = LeastSquaresOneOfKClassifier(3.0).fit(X, y).temperature_
    monkeypatch.setattr(iterative, "START_TOL", 1e-10)
    whole = LeastSquaresOneOfKClassifier(3.0).fit(X, y).temperature_
    assert rough == pytest.approx(whole, rel=0.05)


@two_and_three_classes
@pytest.mark.parametrize(
    ("shape", "alpha"), [((60, 5), 0), ((60, 5), 3), ((40, 80), 3), ((40, 80), 0)]
)
def test_temperature_minimises_the_smoothed_leave_one_out_loss(n_classes, shape, alpha):
    X, y = overlapping(*shape, n_classes)
    X[:, :5] += 2 * np.eye(5)[y]
    model = LeastSquaresOneOfKClassifier(alpha)
    scores = np.array([
        model.fit(np.delete(X, row, 0), np.delete(y, row)).decision_function(X[[row]])[0]
        for row in range(len(y))
    ])  # fmt: skip
    scores = scores if n_classes > 2 else np.column_stack((0 * scores, scores))
    doubt = 1 / (np.bincount(y)[y, None] + 2)
    targets = np.where(np.eye(n_classes)[y], 1 - doubt, doubt / (n_classes - 1))
    best = optimize.minimize_scalar(
        lambda t: -np.sum(targets * log_softmax(scores / t, axis=1)),
        bounds=(0.01, 10),
        options={"xatol": 1e-9},
    )
    assert model.fit(X, y).temperature_ == pytest.approx(best.x, rel=1e-5)


def credit_default():
    table = r_table("ISLR", "Default")
    return table[["balance", "income"]].to_numpy(), table.default.to_numpy(str)


@pytest.mark.skipif(
    "temperature" not in CalibratedClassifierCV.__doc__, reason="needs scikit-learn 1.8"
)
@pytest.mark.parametrize(
    "load",
    [
        lambda: load_digits(return_X_y=True),
        credit_default,
        lambda: overlapping(700, 30, 4),
        lambda: overlapping(20_000, 120, 3),
        lambda: overlapping(700, 900, 2),
    ],
)
@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
def test_log_loss_is_within_five_percent_of_calibrated_ridge(load):
    X, y = load()
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    ours, theirs = (
        -cross_val_score(model, X, y, cv=folds, scoring="neg_log_loss").mean()
        for model in (
            LeastSquaresOneOfKClassifier(alpha=1.0),
            CalibratedClassifierCV(RidgeClassifier(), method="temperature"),
        )
    )
    assert ours < 1.05 * theirs


@two_and_three_classes
def test_the_likeliest_class_is_the_predicted_one_even_on_the_boundary(n_classes):
    X, y = overlapping(200, 1, n_classes)
    model = LeastSquaresOneOfKClassifier().fit(X, y)
    close = model.decision_boundary_.points[:, None] + 1e-17 * np.arange(-3000, 3000)
    close = close.reshape(-1, 1)
    assert_array_equal(model.predict_proba(close).argmax(axis=1), model.predict(close))
    assert_allclose(model.decision_function(X), reference.least_squares(X, y)[1], atol=1e-12)


def embeddings(n_rows=3000, n_features=700):
    """Like a transformer's: in float32, off centre, and with one dependence but for rounding."""
    X, y = overlapping(n_rows, n_features)
    X = X / np.sqrt(np.arange(1, n_features + 1))
    X = (X - X.mean(axis=1, keepdims=True) + 0.1).astype(np.float32)
    X[:, 5] = 3.0
    return X, y


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(
    ("alpha", "unit", "is_refined"), [(1.0, 1, True), (1e-9, 1, False), (1e44, 1e22, False)]
)
def test_float32_input_gives_the_float64_fit(alpha, unit, is_refined, fit_intercept, monkeypatch):
    found, solve = [], primal.solve_refined
    monkeypatch.setattr(primal, "solve_refined", lambda *a: found.append(solve(*a)) or found[-1])
    X, y = embeddings()
    X, weights = X * np.float32(unit), np.random.default_rng(0).poisson(2.0, len(y))
    model = LeastSquaresOneOfKClassifier(alpha, fit_intercept=fit_intercept)
    single, double = (clone(model).fit(each, y, weights) for each in (X, X.astype(float)))
    assert [bool(each) for each in found] == [is_refined, False]
    assert_allclose(single.coef_, double.coef_, atol=1e-9 * np.abs(double.coef_).max())
    assert_allclose(single.temperature_, double.temperature_, rtol=1e-4)
