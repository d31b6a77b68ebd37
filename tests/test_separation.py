import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import StandardScaler

from skl_linear import CEELogisticClassifier, SeparationWarning

from . import reference
from .problems import (
    both_formats,
    draw_labels,
    fit_quietly,
    one_hot,
    overlapping,
    parameters,
    r_table,
    two_and_three_classes,
)


def fit_separated(X, y, message=None):
    with pytest.warns(SeparationWarning, match=message) as caught:
        model = CEELogisticClassifier().fit(X, y)
    assert len(caught) == 1
    assert caught[0].filename == __file__
    assert len(str(caught[0].message)) < 400
    assert model.separated_
    assert np.isfinite(parameters(model)).all()
    return model


@both_formats
def test_quasi_separation_leaves_the_finite_coefficient_at_its_limit(form):
    X = np.array([[0.0], [0], [0], [0], [1], [1]])
    model = fit_separated(form(X), [0, 1, 0, 1, 1, 1], "by column 0,")
    assert model.intercept_[0] == pytest.approx(0, abs=1e-8)
    assert 0.999 < model.predict_proba([[1]])[0, 1] < 0.99995


def test_mtcars_names_the_gear_column():
    table = r_table("datasets", "mtcars")
    X = pd.DataFrame({"five gears": table.gear == 5, "mpg": table.mpg})
    model = fit_separated(X, table.am, "by column 'five gears',")
    assert_allclose(parameters(model)[0, [0, 2]], [-12.486183, 0.552659], atol=1e-6)


def test_iris_names_setosa_and_keeps_the_other_two_exact():
    iris = load_iris()
    model = fit_separated(iris.data, iris.target_names[iris.target], "class 'setosa' by")
    exact, _ = reference.logistic(iris.data[50:], iris.target[50:])
    assert_allclose(np.diff(parameters(model)[1:], axis=0), exact, atol=1e-6)


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
def test_complete_separation_stops_at_the_first_good_rung(load):
    X, y = load(return_X_y=True)
    model = fit_separated(X, y, "completely separated")
    assert_allclose(model.penalty_factor_, np.ptp(X, axis=0) ** 2)

    def is_good(C):
        _, probabilities = reference.logistic(X, y, C=C, factors=model.penalty_factor_)
        return (probabilities.argmax(axis=1) == y).all() and log_loss(y, probabilities) < 0.05

    assert is_good(model.C_)
    assert not is_good(model.C_ / 10)
    exact, _ = reference.logistic(X, y, C=model.C_, factors=model.penalty_factor_)
    assert_allclose(parameters(model), exact, rtol=1e-6)
    again = CEELogisticClassifier(model.C_, penalty_factor=model.penalty_factor_).fit(X, y)
    assert_allclose(parameters(again), exact, rtol=1e-6)


@pytest.mark.parametrize("batch", range(6))
def test_the_verdict_agrees_with_a_linear_program(batch):
    verdicts = set()
    for seed in range(50 * batch, 50 * batch + 50):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((rng.integers(6, 40), rng.integers(1, 5)))
        X = np.round(X) if seed % 2 else X
        X[0] += 1
        y = draw_labels(X, rng.integers(2, 5), rng, rng.uniform(0.5, 4))
        y[:2] = 0, 1
        y = np.unique(y, return_inverse=True)[1]
        model, verdict = fit_quietly(CEELogisticClassifier(), X, y), reference.separation(X, y)
        assert model.separated_ == (verdict is not None), seed
        assert verdict != "complete" or model.score(X, y) == 1, seed
        verdicts.add(verdict)
    assert verdicts == {None, "quasi", "complete"}


def pure_category(n_rows, n_features, n_classes, hidden):
    """Five rows of one class that a column, or only the difference of two, singles out."""
    X, y = overlapping(n_rows, n_features, n_classes)
    X[:, 0] = X[:, 1] if hidden else 0
    X[100:105, 0] += 1
    y[100:105] = 1
    return X, y


@two_and_three_classes
@pytest.mark.parametrize("shape", [(500, 4), (80_000, 6), (6000, 210)])
@pytest.mark.parametrize("hidden", [False, True])
def test_five_separated_rows_are_found_at_any_size(n_classes, shape, hidden):
    X, y = pure_category(*shape, n_classes, hidden)
    model = fit_separated(X, y, "columns [01], [01]," if hidden else "column 0,")
    rest = np.r_[:100, 105 : len(y)]
    _, expected = reference.logistic(X[rest, 1:], y[rest])
    assert_allclose(model.predict_proba(X[rest]), expected, atol=1e-3 if shape[1] < 200 else 0.02)
    assert shape[1] > 200 or model.predict_proba(X[100:105])[:, 1].min() > 0.999
    other = fit_separated(sparse.csr_array(X[::-1]), y[::-1])
    assert_allclose(other.C_, model.C_)
    assert_allclose(other.predict_proba(X), model.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("n_rows", [3000, 100_000])
def test_a_pure_category_of_a_rare_class_is_found(n_rows):
    """Here one Newton step can throw the rows so far that their curvature underflows."""
    X, _ = overlapping(n_rows, 2)
    y = 1 * (np.arange(n_rows) < 4)
    X[:, 0] = np.arange(n_rows) < 2
    fit_separated(X, y, "column 0,")


def test_a_pure_level_of_a_full_one_hot_coding_is_named_alone():
    rng = np.random.default_rng(0)
    X, y = one_hot(400, [8], rng).toarray(), rng.integers(2, size=400)
    y[X[:, 5] == 1] = 0
    fit_separated(X, y, "by column 5,")


@two_and_three_classes
def test_separable_text_like_data(n_classes):
    X, y = overlapping(400, 3000, n_classes, density=0.01)
    X = np.abs(X)
    model = fit_separated(sparse.csr_array(X), y, "completely")
    assert model.score(X, y) == 1
    assert_allclose(
        fit_separated(X[::-1], y[::-1]).predict_proba(X), model.predict_proba(X), atol=1e-3
    )


@pytest.mark.parametrize("overlap", [1e-2, 1e-5])
@pytest.mark.parametrize("n_rows", [40, 30_000])
def test_a_slight_overlap_is_not_separation(overlap, n_rows):
    x = np.append(np.linspace(-1, 1, n_rows), [-overlap, overlap])
    y = np.append(x[:-2] > 0, [True, False])
    model = CEELogisticClassifier().fit(x[:, None], y)
    assert not model.separated_
    assert_allclose(model.coef_, reference.logistic(x[:, None], y)[0][:, 1:], rtol=1e-3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer, load_digits])
def test_held_out_loss_is_no_worse_than_unpenalised_scikit_learn(load):
    X, y = load(return_X_y=True)
    X, folds = StandardScaler().fit_transform(X), StratifiedKFold(5, shuffle=True, random_state=0)
    ours, theirs = (
        -cross_val_score(model, X, y, cv=folds, scoring="neg_log_loss").mean()
        for model in (CEELogisticClassifier(), LogisticRegression(C=np.inf))
    )
    assert ours <= 1.01 * theirs
