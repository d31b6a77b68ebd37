"""The automatic penalty, and the defaults that fall back on it."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from skl_linear import (
    AutoPenaltyWarning,
    CEELogisticClassifier,
    CEELogisticClassifierCV,
    LeastSquaresOneOfKClassifier,
)
from skl_linear._data.array_source import ArraySource
from skl_linear._data.rows import Rows
from skl_linear._model.objective import Objective
from skl_linear._model.penalty import Penalty
from skl_linear._tuning.trials import approximate_leave_one_out
from skl_linear.datasets import make_diagonal_bands

from . import reference
from .problems import (
    both_estimators,
    both_formats,
    draw_labels,
    fit_quietly,
    one_hot,
    overlapping,
    parameters,
    two_and_three_classes,
)

# By leverages on the columns; on the rows; and on held-out rows.
SHAPES = {"tall": (300, 12), "wide": (60, 200), "large": (2500, 2100)}
FOLDS = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)
every_shape = pytest.mark.parametrize("shape", SHAPES)


def problem(shape, n_classes=2):
    return overlapping(*SHAPES[shape], n_classes, density=0.02 if shape == "large" else 1)


def chosen(model):
    return getattr(model, "C_", None) or model.alpha_


def held_out_loss(model, X, y):
    return -cross_val_score(model, X, y, scoring="neg_log_loss", cv=FOLDS).mean()


@two_and_three_classes
def test_approximate_leave_one_out_is_close_to_refitting(n_classes):
    X, y = overlapping(80, 6, n_classes)
    model = CEELogisticClassifier(1.0)
    refitted = [
        model.fit(np.delete(X, i, 0), np.delete(y, i)).predict_proba(X[[i]])[0] for i in range(80)
    ]
    source = ArraySource(X, Rows(y, None, n_classes), intercept=True)
    params = source.to_params(model.fit(X, y).coef_, model.intercept_)
    objective = Objective(source, Penalty.of(np.ones(6), intercept=True))
    scores = approximate_leave_one_out(objective, params, np.ones(n_classes))(source.whole()).T
    found = reference.softmax(scores if n_classes > 2 else np.hstack((0 * scores, scores)))
    optimism = log_loss(y, refitted) - log_loss(y, model.predict_proba(X))
    assert log_loss(y, found) == pytest.approx(
        log_loss(y, refitted), abs=optimism * (0.03 if n_classes == 2 else 0.5)
    )


@both_estimators
@two_and_three_classes
@every_shape
def test_the_choice_ignores_units_order_and_format_and_refits(estimator, n_classes, shape):
    X, y = problem(shape, n_classes)
    model, rng = estimator("auto").fit(sparse.csr_array(X), y), np.random.default_rng(0)
    units, order = 10 ** rng.uniform(-3, 3, X.shape[1]), rng.permutation(len(y))
    moved = sparse.csr_array(X * units) if shape == "large" else (X + 50) * units
    other = estimator("auto").fit(moved[order], y[order])
    assert chosen(other) == pytest.approx(chosen(model))
    assert_allclose(other.predict_proba(moved), model.predict_proba(X), atol=2e-3)
    again = estimator(chosen(model), penalty_factor=model.penalty_factor_).fit(
        sparse.csr_array(X), y
    )
    assert_allclose(again.predict_proba(X), model.predict_proba(X), atol=2e-3)


@both_estimators
@every_shape
def test_weights_are_repeats(estimator, shape):
    X, y = problem(shape)
    X, counts = sparse.csr_array(X), np.arange(len(y)) % 3
    rows = np.repeat(np.arange(len(y)), counts)
    weighted, repeated = (
        estimator("auto").fit(X, y, counts),
        estimator("auto").fit(X[rows], y[rows]),
    )
    assert chosen(weighted) == pytest.approx(chosen(repeated))
    assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=5e-3)


@both_estimators
def test_equal_rows_are_split_between_the_fit_and_its_test(estimator):
    """Holding out whole levels of a lone category would make the category look useless."""
    rng = np.random.default_rng(0)
    X = one_hot(60_000, [2200], rng)
    y = draw_labels(X, 2, rng, 1.5)
    model = estimator("auto").fit(X[:40_000], y[:40_000])
    best = CEELogisticClassifier(3.0).fit(X[:40_000], y[:40_000])
    found, least = (log_loss(y[40_000:], m.predict_proba(X[40_000:])) for m in (model, best))
    assert found < 1.03 * least


@both_estimators
@pytest.mark.parametrize("shape", [(3000, 5), (12_000, 400)])
def test_dask_and_memory_maps_give_the_same_model(estimator, shape, tmp_path):
    X, y = overlapping(*shape)
    expected = estimator("auto").fit(X, y)
    np.save(tmp_path / "X.npy", X)
    lazy = pytest.importorskip("dask.array").from_array(X, (len(y) // 3, -1))
    for given in np.load(tmp_path / "X.npy", mmap_mode="r"), lazy:
        assert_allclose(
            estimator("auto").fit(given, y).predict_proba(X), expected.predict_proba(X), atol=2e-3
        )


@every_shape
def test_bounds_hold_and_the_fit_is_the_optimum_at_its_choice(shape):
    X, y = problem(shape)
    X = sparse.csr_array(X)
    model = CEELogisticClassifier("auto", bounds=(0, None)).fit(X, y)
    options = {"penalty_factor": model.penalty_factor_, "bounds": (0, None)}
    assert model.coef_.min() == 0 < model.coef_.max()
    again = CEELogisticClassifier(model.C_, **options).fit(X, y)
    assert_allclose(again.predict_proba(X), model.predict_proba(X), atol=2e-3)


@both_estimators
@pytest.mark.parametrize("shape", ["tall", "wide"])
def test_a_given_penalty_factor_replaces_the_spreads(estimator, shape):
    X, y = problem(shape)
    model = estimator("auto", penalty_factor=1.0).fit(X, y)
    assert_array_equal(model.penalty_factor_, 1)
    assert_allclose(parameters(model), parameters(estimator(chosen(model)).fit(X, y)), atol=1e-5)
    assert estimator("auto", penalty_factor={0: 0}).fit(X, y).penalty_factor_[0] == 0


@two_and_three_classes
@both_formats
@pytest.mark.parametrize("shape", [(200, 6), (30, 70)])
@pytest.mark.parametrize("free", [0, 2])
def test_least_squares_takes_a_penalty_factor(n_classes, form, shape, free):
    X, y = overlapping(*shape, n_classes)
    factors = np.geomspace(0.01, 100, shape[1]) * (np.arange(shape[1]) >= free)
    design, targets = np.column_stack((np.ones(len(y)), X)), np.eye(n_classes)[y]
    expected = np.linalg.solve(design.T @ design + np.diag([0, *2 * factors]), design.T @ targets).T
    expected = expected if n_classes > 2 else np.diff(expected, axis=0)
    model = LeastSquaresOneOfKClassifier(2.0, penalty_factor=factors)
    assert_allclose(parameters(model.fit(form(X), y)), expected, atol=1e-8)
    model = LeastSquaresOneOfKClassifier(2.0, penalty_factor=factors)
    assert_allclose(
        parameters(model.partial_fit(form(X), y, range(n_classes))), expected, atol=1e-8
    )


@both_estimators
@both_formats
@pytest.mark.parametrize("n_rows", [1, 5])
def test_a_placeholder_does_not_set_a_spread(estimator, form, n_rows):
    X, y = overlapping(300, 3)
    X[:, 1] = X[:, 1] > 0
    spreads = np.ptp(X[5:], axis=0)
    X[:5] = X[5]
    X[:n_rows] = 999_999, 99, -999_999
    assert_allclose(estimator("auto").fit(form(X), y).penalty_factor_, spreads**2)


@both_formats
@pytest.mark.parametrize("shape", [(60, 40, 2), (300, 6, 3)])
@pytest.mark.parametrize(("offset", "placeholder"), [(0, 1e9), (0, -1e9), (1e5, 0)])
def test_one_huge_value_does_not_choose_the_penalty(form, shape, offset, placeholder):
    X, y = overlapping(*shape)
    X[:, 0] += offset
    X[0, 0] = X[1:, 0].max() if placeholder > offset else X[1:, 0].min()
    clean = CEELogisticClassifier("auto").fit(X, y)
    X[0, 0] = placeholder
    model = CEELogisticClassifier("auto").fit(form(X), y)
    assert model.C_ == pytest.approx(clean.C_)
    exact = CEELogisticClassifier(clean.C_, penalty_factor=clean.penalty_factor_).fit(X, y)
    assert_allclose(model.predict_proba(X), exact.predict_proba(X), atol=2e-3)


@both_estimators
def test_two_rows_are_enough(estimator):
    assert estimator("auto").fit([[0.0], [1.0]], ["a", "b"]).predict([[0], [1]]).tolist() == [
        "a",
        "b",
    ]


def test_the_three_bands_are_all_classified_right():
    X, y = make_diagonal_bands()
    assert fit_quietly(CEELogisticClassifier(), X, y).score(X, y) == 1


@pytest.mark.filterwarnings("ignore::skl_linear.AutoPenaltyWarning")
@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_the_default_on_raw_columns_is_about_as_good_as_cross_validation(load):
    X, y = load(return_X_y=True)
    tuned = held_out_loss(make_pipeline(StandardScaler(), CEELogisticClassifierCV()), X, y)
    assert held_out_loss(CEELogisticClassifier(), X, y) < 1.15 * tuned


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_default_scores_well_where_the_classes_are_separated():
    X, y = load_breast_cancer(return_X_y=True)
    assert held_out_loss(CEELogisticClassifier(), scale(X), y) < 0.1
    members = [("a", CEELogisticClassifier()), ("b", LeastSquaresOneOfKClassifier(0.0))]
    stack = StackingClassifier(members, CEELogisticClassifier(), cv=3)
    assert (
        -cross_val_score(stack, *load_iris(return_X_y=True), scoring="neg_log_loss").mean() < 0.15
    )


@pytest.mark.parametrize("n_rows", [30, 60, 120, 400])
def test_default_least_squares_is_as_accurate_as_ridge_at_any_ratio(n_rows, recwarn):
    X, y = load_digits(return_X_y=True)
    model = LeastSquaresOneOfKClassifier().fit(X[:n_rows], y[:n_rows])
    ridge = RidgeClassifier().fit(X[:n_rows], y[:n_rows])
    assert model.score(X[400:], y[400:]) > ridge.score(X[400:], y[400:]) - 0.01
    assert (
        (model.alpha_ > 0)
        == (AutoPenaltyWarning in [w.category for w in recwarn])
        == (n_rows < 400)
    )


@pytest.mark.parametrize(
    ("n_rows", "rank", "falls_back"), [(32, 11, True), (33, 11, False), (12, 10, False)]
)
def test_least_squares_counts_independent_columns_and_observations(n_rows, rank, falls_back):
    X, y = overlapping(n_rows, rank)
    X = np.hstack((X, X, X, X))
    model = fit_quietly(LeastSquaresOneOfKClassifier(), X, y)
    expected = LeastSquaresOneOfKClassifier("auto" if falls_back else 0.0).fit(X, y)
    assert_array_equal(parameters(model), parameters(expected))
    assert LeastSquaresOneOfKClassifier().fit(X, y, np.full(n_rows, 2)).alpha_ == 0


@both_estimators
def test_the_search_takes_no_more_than_twice_the_memory_of_one_fit(estimator):
    X, y = overlapping(60_000, 150)
    peaks = []
    for penalty in 1.0, "auto":
        tracemalloc.start()
        estimator(penalty).fit(X, y)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]


@both_formats
def test_the_zeros_of_a_rare_column_are_no_placeholder(form):
    X, y = overlapping(300, 2)
    X[:, 0] = 0
    X[:2, 0] = 0.3, 0.30001
    assert CEELogisticClassifier("auto").fit(form(X), y).penalty_factor_[0] == 0.30001**2


def test_rare_categories_that_decide_the_class_are_not_held_back():
    rng = np.random.default_rng(0)
    maker = rng.integers(30, size=1070)
    X, y = np.hstack((np.eye(30)[maker], rng.integers(2, size=(len(maker), 15)))), maker % 2
    model = CEELogisticClassifier("auto").fit(X[:70], y[:70])
    spreads = np.maximum(np.ptp(X[:70], axis=0), 1)
    by_range = CEELogisticClassifier("auto", penalty_factor=spreads).fit(X[:70], y[:70])
    ours, theirs = (log_loss(y[70:], m.predict_proba(X[70:])) for m in (model, by_range))
    assert ours < 0.85 * theirs
    assert np.allclose(model.penalty_factor_[30:], X[:70, 30:].var(axis=0))


def test_classes_far_apart_get_no_more_certainty_than_their_rows_can_show():
    y = np.arange(100) % 2
    X = np.random.default_rng(0).normal(size=(100, 3)) + 30 * y[:, np.newaxis]
    model = CEELogisticClassifier("auto").fit(X, y)
    assert 0.05 < log_loss(y, model.predict_proba(X), normalize=False) < 1
