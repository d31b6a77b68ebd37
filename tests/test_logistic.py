import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score

from skl_linear import CEELogisticClassifier

from . import reference
from .problems import both_formats, overlapping, parameters, two_and_three_classes


def converged(**options):
    return LogisticRegression(solver="newton-cg", tol=1e-13, max_iter=1000, **options)


@pytest.mark.filterwarnings("ignore:.*[Ll]ine.?[Ss]earch", "ignore:Setting penalty")
@two_and_three_classes
@both_formats
@pytest.mark.parametrize("C", [0.001, 1.0, 1000.0])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("weighted", [False, True])
def test_agrees_with_converged_scikit_learn(n_classes, form, C, fit_intercept, weighted):
    X, y = overlapping(300, 6, n_classes, density=0.6)
    weights = np.random.default_rng(0).exponential(size=len(y)) if weighted else None
    options = {"C": C, "fit_intercept": fit_intercept, "class_weight": {0: 3} if weighted else None}
    ours = CEELogisticClassifier(**options).fit(form(X), y, weights)
    theirs = converged(**options).fit(X, y, weights)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-7)
    assert_allclose(ours.predict_proba(form(X)), theirs.predict_proba(X), atol=1e-7)
    assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-6)


@two_and_three_classes
def test_balanced_classes_use_weighted_counts(n_classes):
    X, y = overlapping(300, 3, n_classes)
    weights = 1.0 + 3 * (y == 0)
    balancing = weights.sum() / (n_classes * np.bincount(y, weights))
    model = CEELogisticClassifier(C=0.1, class_weight="balanced").fit(X, y, weights)
    expected, _ = reference.logistic(X, y, weights * balancing[y], C=0.1)
    assert_allclose(parameters(model), expected, atol=1e-8)


@pytest.mark.parametrize(
    ("n_rows", "n_features", "n_classes", "density"),
    [(60_000, 12, 2, 1), (30_000, 8, 4, 1), (60, 400, 2, 1), (60, 100, 4, 1), (2500, 500, 2, 0.02)],
)
@both_formats
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_keeps_the_accuracy_promise_in_any_shape(
    n_rows, n_features, n_classes, density, form, dtype
):
    X, y = overlapping(n_rows, n_features, n_classes, density=density)
    X = X.astype(dtype)
    model = CEELogisticClassifier(C=1.0).fit(form(X), y)
    _, expected = reference.logistic(X, y, C=1.0)
    assert_allclose(model.predict_proba(X), expected, atol=1e-3)


def test_reaches_the_optimum_on_raw_breast_cancer():
    X, y = load_breast_cancer(return_X_y=True)
    model = CEELogisticClassifier(C=1.0).fit(X, y)
    assert_allclose(parameters(model), reference.logistic(X, y, C=1.0)[0], atol=1e-7)


def test_warm_start_saves_iterations_and_changes_nothing_else():
    X, y = overlapping()
    X += 1e4
    model = CEELogisticClassifier(C=1.0, warm_start=True).fit(X, y)
    cold, iterations = parameters(model), model.n_iter_[0]
    model.fit(X, y)
    assert model.n_iter_[0] <= 2 < iterations
    assert_allclose(parameters(model), cold, rtol=1e-9)


@pytest.mark.parametrize("change", ["classes", "columns", "units"])
def test_warm_start_survives_other_data(change):
    model = CEELogisticClassifier(warm_start=True).fit(*overlapping())
    X, y = overlapping(n_features=4 + (change == "columns"), n_classes=2 + (change == "classes"))
    X *= 1e9 if change == "units" else 1
    assert_allclose(model.fit(X, y).predict_proba(X), reference.logistic(X, y)[1], atol=1e-8)


def test_warns_when_it_falls_short():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = CEELogisticClassifier(1.0, max_iter=1).fit(*overlapping())
    assert model.n_iter_[0] == 1


@pytest.mark.parametrize("tol", [1e-2, 1e-12, 0.0])
def test_any_tolerance_is_met_without_a_warning(tol):
    X, y = overlapping(15_000, 5)
    model = CEELogisticClassifier(tol=tol).fit(X, y)
    assert_allclose(model.predict_proba(X), reference.logistic(X, y)[1], atol=tol**0.5 + 1e-9)


@pytest.mark.parametrize("names", [[0, 1, 2], ["a", "b", "c"], [1.0, 2.0, 5.0]])
@pytest.mark.parametrize("container", [np.array, list])
def test_score_is_scikit_learns_accuracy(names, container):
    X, codes = overlapping(300, 4, 3)
    y = np.array(names)[codes]
    model = CEELogisticClassifier().fit(X[codes < 2], y[codes < 2])
    for rows in codes < 2, codes >= 0:  # The second has a class that the model never saw.
        expected = accuracy_score(y[rows], model.predict(X[rows]))
        assert model.score(X[rows], container(y[rows])) == expected
    with pytest.raises(ValueError, match="inconsistent numbers"):
        model.score(X, y[codes < 2])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_warm_starts_of_one_iteration_add_up_where_the_class_frequencies_are_out_of_reach():
    X, y = overlapping(500, 3)
    y = y * (np.arange(500) % 4 == 0)
    model = CEELogisticClassifier(1.0, fit_intercept=False, warm_start=True, max_iter=1)
    for _ in range(10):
        model.fit(X, y)
    assert_allclose(model.coef_, CEELogisticClassifier(1.0, fit_intercept=False).fit(X, y).coef_)
