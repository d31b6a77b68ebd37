"""L1, elastic net, penalty factors and bounds."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale

from skl_linear import CEELogisticClassifier, CEELogisticClassifierCV, SeparationWarning

from . import reference
from .problems import (
    both_formats,
    draw_labels,
    one_hot,
    overlapping,
    parameters,
    r_table,
    two_and_three_classes,
)


def objective(coef, intercept, X, y, C, l1_ratio, factors=1.0):
    coef = np.atleast_2d(coef)
    scores = X @ coef.T + intercept
    scores = scores if len(coef) > 1 else np.hstack((0 * scores, scores))
    penalty = factors * ((1 - l1_ratio) * coef**2 / 2 + l1_ratio * np.abs(coef))
    return log_loss(y, reference.softmax(scores), normalize=False) + penalty.sum() / C


def optimality_error(model, X, y):
    """The worst violation of the optimality conditions, in units of the L1 penalty."""
    residuals = model.predict_proba(X) - (y[:, None] == model.classes_)
    slopes = model.C * (X.T @ residuals).T[-len(model.coef_) :] + (1 - model.l1_ratio) * model.coef_
    slopes /= model.l1_ratio
    return np.where(model.coef_, np.abs(slopes + np.sign(model.coef_)), np.abs(slopes) - 1).max()


@two_and_three_classes
@both_formats
@pytest.mark.parametrize("l1_ratio", [0.4, 1.0])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_matches_converged_saga(n_classes, form, l1_ratio, fit_intercept):
    X, y = overlapping(200, 12, n_classes, density=0.6)
    weights = np.linspace(0.5, 2, len(y))
    options = {"C": 0.1, "l1_ratio": l1_ratio, "fit_intercept": fit_intercept}
    saga = LogisticRegression(solver="saga", tol=1e-12, max_iter=10**5, random_state=0, **options)
    if saga.get_params().get("penalty") == "l2":  # scikit-learn before 1.8
        saga.set_params(penalty="elasticnet")
    ours = CEELogisticClassifier(**options).fit(form(X), y, weights)
    assert_allclose(ours.coef_, saga.fit(X, y, weights).coef_, atol=1e-7)
    assert_array_equal(ours.coef_ == 0, saga.coef_ == 0)
    assert 0 < np.mean(ours.coef_ == 0) < 1


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("library", ["skglm", "glum"])
def test_objective_matches_other_libraries(library):
    module = pytest.importorskip(library)
    X, y = overlapping(400, 600)
    alpha = 1 / (0.2 * len(y))
    if library == "skglm":
        peer = module.SparseLogisticRegression(alpha, l1_ratio=0.8, tol=1e-10, max_iter=100)
    else:
        peer = module.GeneralizedLinearRegressor(
            family="binomial", alpha=alpha, l1_ratio=0.8, gradient_tol=1e-10
        )
    ours, theirs = (
        objective(model.fit(X, y).coef_, model.intercept_, X, y, 0.2, 0.8)
        for model in (CEELogisticClassifier(0.2, l1_ratio=0.8), peer)
    )
    assert ours == pytest.approx(theirs, rel=1e-6)


def awkward(name, n_classes):
    rng = np.random.default_rng(0)
    if name == "one-hot":
        X = one_hot(20_000, [3, 30, 600], rng)
    elif name == "wide":
        X = rng.standard_normal((80, 900))
    elif name == "tall":
        X = rng.standard_normal((60_000, 20))
    elif name == "repeated columns":
        X = np.tile(rng.standard_normal((300, 50)), 3)
    else:
        X = rng.standard_normal((3000, 5)) @ rng.random((5, 150)) + 0.05 * rng.random((3000, 150))
    return X, draw_labels(X, n_classes, rng)


@two_and_three_classes
@pytest.mark.parametrize("name", ["one-hot", "wide", "tall", "repeated columns", "correlated"])
@pytest.mark.parametrize(("C", "l1_ratio"), [(0.05, 1.0), (2.0, 1.0), (1.0, 0.5)])
def test_optimality_holds_on_every_column(n_classes, name, C, l1_ratio):
    X, y = awkward(name, n_classes)
    exact = CEELogisticClassifier(C, l1_ratio=l1_ratio, tol=1e-13).fit(X, y)
    assert optimality_error(exact, X, y) < 2e-3
    model = CEELogisticClassifier(C, l1_ratio=l1_ratio).fit(X, y)
    found, least = (objective(m.coef_, m.intercept_, X, y, C, l1_ratio) for m in (model, exact))
    assert found == pytest.approx(least, rel=1e-6)
    assert_allclose(model.predict_proba(X), exact.predict_proba(X), atol=1e-3)


def test_lasso_on_raw_columns():
    X, y = load_breast_cancer(return_X_y=True)
    assert optimality_error(CEELogisticClassifier(10.0, l1_ratio=1).fit(X, y), X, y) < 1e-5


@two_and_three_classes
@pytest.mark.parametrize("shape", [(300, 6), (12_000, 6), (200, 250)])
@pytest.mark.parametrize("C", [0.1, np.inf])
def test_bounds_match_scipy(n_classes, shape, C):
    X, y = overlapping(*shape, n_classes)
    lower, upper = np.tile([0, -0.1], shape[1] // 2), np.tile([0.3, 0.05], shape[1] // 2)
    model = CEELogisticClassifier(C, bounds=(lower, upper)).fit(X, y)
    assert np.all((lower <= model.coef_) & (model.coef_ <= upper))
    rows = len(model.coef_)

    def with_gradient(flat):
        params = flat.reshape(rows, -1)
        scores = X @ params[:, 1:].T + params[:, 0]
        shares = reference.softmax(scores if rows > 1 else np.hstack((0 * scores, scores)))
        residuals = (shares - np.eye(n_classes)[y])[:, -rows:].T
        gradient = np.column_stack((residuals.sum(axis=1), residuals @ X + params[:, 1:] / C))
        value = -np.log(shares[np.arange(len(y)), y]).sum() + np.sum(params[:, 1:] ** 2) / (2 * C)
        return value, gradient.ravel()

    limits = [(None, None), *zip(lower, upper, strict=True)] * rows
    found = optimize.minimize(
        with_gradient, np.zeros(len(limits)), jac=True, bounds=limits, tol=1e-14, method="L-BFGS-B"
    )
    assert with_gradient(parameters(model).ravel())[0] == pytest.approx(found.fun, rel=1e-6)


FRAME = pd.DataFrame(overlapping(300, 3)[0], columns=["age", "debt", "pay"])
LABELS = overlapping(300, 3)[1]


@pytest.mark.parametrize(
    "bounds",
    [
        {"debt": (0.5, None), 2: (None, -2)},
        [(None, None), (0.5, np.inf), (None, -2)],
        ([None, 0.5, None], {"pay": -2}),
        np.array([[-np.inf, 0.5, -np.inf], [np.inf, np.inf, -2]]),
    ],
)
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_bounds_in_each_form(bounds, l1_ratio):
    model = CEELogisticClassifier(0.01, l1_ratio=l1_ratio, bounds=bounds).fit(FRAME, LABELS)
    assert model.coef_[0, 1:].tolist() == [0.5, -2]


@two_and_three_classes
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_penalty_factor_is_a_change_of_units(n_classes, l1_ratio):
    X, y = overlapping(300, 4, n_classes)
    factors = np.array([0.1, 1, 4, 30])
    units = factors if l1_ratio else np.sqrt(factors)
    model = CEELogisticClassifier(0.3, l1_ratio=l1_ratio, penalty_factor=factors).fit(X, y)
    rescaled = CEELogisticClassifier(0.3, l1_ratio=l1_ratio).fit(X / units, y)
    assert_allclose(model.coef_, rescaled.coef_ / units, atol=1e-8)


@pytest.mark.parametrize("factors", [{"debt": 0}, [1, 0, 1], pd.Series({"debt": 0, "age": 1})])
def test_a_factor_of_zero_leaves_a_feature_unpenalised(factors):
    model = CEELogisticClassifier(1e-6, l1_ratio=1, penalty_factor=factors).fit(FRAME, LABELS)
    alone = CEELogisticClassifier().fit(FRAME[["debt"]], LABELS)
    assert_allclose(model.coef_, [[0, alone.coef_[0, 0], 0]], atol=1e-8)


def test_unpenalised_columns_among_many():
    X, y = overlapping(300, 400)
    model = CEELogisticClassifier(0.1, l1_ratio=1, penalty_factor={5: 0, 9: 0}).fit(X, y)
    slopes = 0.1 * X.T @ (model.predict_proba(X)[:, 1] - y)
    assert_allclose(slopes[[5, 9]], 0, atol=1e-3)
    assert np.abs(slopes).max() == pytest.approx(1, abs=1e-3)
    X[:, 5] = y * (np.arange(300) < 20)
    with pytest.warns(SeparationWarning, match="10 rows with x5=1 all have y=1"):
        model.fit(X, y)


@pytest.mark.parametrize("shift", [0, 0.5])
@pytest.mark.parametrize(
    "options",
    [
        {"C": 1.0, "penalty_factor": {"flag": 0}},
        {"C": 1.0, "l1_ratio": 1, "penalty_factor": {"flag": 0}},
        {"bounds": {"flag": (0, None)}},
    ],
)
def test_a_free_column_that_separates_is_reported(options, shift):
    X = FRAME.assign(flag=shift + (np.arange(300) < 20) * LABELS)
    with pytest.warns(SeparationWarning, match="11 rows with flag=1(.5)? all have y=1"):
        model = CEELogisticClassifier(**options).fit(X, LABELS)
    assert 0.3 < model.coef_[0, 3] < 30
    held = CEELogisticClassifier(bounds={"flag": (None, 2)}).fit(X, LABELS)
    assert not held.separated_


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"l1_ratio": 1}, "l1_ratio.*Set C"),
        ({"penalty_factor": [1, 1, 0]}, "penalty_factor.*Set C"),
        ({"C": 1, "l1_ratio": 1.5}, "l1_ratio must be in"),
        ({"C": 1, "penalty_factor": [1, 2]}, r"shape \(2,\), but X has 3"),
        ({"C": 1, "penalty_factor": {"pay": -1}}, "negative.*'pay'"),
        ({"C": 1, "penalty_factor": {"salary": 1}}, "no feature 'salary'"),
        ({"bounds": {"pay": (1, 0)}}, "lower <= upper.*'pay'"),
        ({"bounds": {"pay": 0}}, "bounds must be"),
        ({"bounds": (np.nan, 1)}, "lower <= upper"),
        ({"bounds": ([0, 0], 1)}, "shape"),
    ],
)
def test_mistakes_are_caught_before_solving(options, message):
    with pytest.raises(ValueError, match=message):
        CEELogisticClassifier(**options).fit(FRAME.assign(age=np.nan), LABELS)


def test_two_pairs_for_two_features_are_not_guessed_at():
    X = FRAME[["age", "pay"]]
    with pytest.raises(ValueError, match="two ways"):
        CEELogisticClassifier(bounds=((0, None), (0, None))).fit(X, LABELS)
    by_feature = CEELogisticClassifier(bounds=[(1, 1), (2, 2)]).fit(X, LABELS)
    by_limit = CEELogisticClassifier(bounds=([1, 2], [1, 2])).fit(X, LABELS)
    assert by_feature.coef_.tolist() == by_limit.coef_.tolist() == [[1, 2]]


def test_a_sparsified_model_works_as_before():
    X, y = overlapping(200, 30, 3)
    model = CEELogisticClassifier(0.1, l1_ratio=1, warm_start=True).fit(X, y)
    coef, expected = model.coef_, model.predict_proba(X)
    model = pickle.loads(pickle.dumps(model.sparsify()))
    assert sparse.issparse(model.coef_)
    assert_array_equal(model.predict_proba(X), expected)
    assert_array_equal(model.decision_boundary_.coef, coef)
    assert_array_equal(model.densify().coef_, coef)
    assert_allclose(model.sparsify().fit(X, y).coef_, coef, atol=1e-8)


def test_feature_selection_keeps_exactly_the_nonzero_columns():
    X, y = overlapping(300, 30)
    for model in (
        CEELogisticClassifier(0.1, l1_ratio=1),
        CEELogisticClassifierCV([0.1], l1_ratios=[1]),
    ):
        selector = SelectFromModel(model).fit(X, y)
        assert_array_equal(selector.get_support(), selector.estimator_.coef_[0] != 0)
    y = 1 * (X[:, 3] - X[:, 7] + np.random.default_rng(1).logistic(size=300) / 3 > 0)
    assert RFE(CEELogisticClassifier(1.0), n_features_to_select=2).fit(X, y).get_support(
        True
    ).tolist() == [3, 7]


@pytest.mark.parametrize("C", [0.5, 30.0])
def test_lasso_where_the_curvature_of_some_parameters_vanishes(C):
    frame = r_table("ggplot2", "midwest")
    X, y = frame.select_dtypes("number").to_numpy(float), frame["state"].to_numpy()
    model = CEELogisticClassifier(C, l1_ratio=1).fit(X, y)
    residuals = model.predict_proba(X) - (y[:, None] == model.classes_)
    slopes, noise = C * residuals.T @ X, 1e-3 + 1e-9 * C * np.abs(X).sum(axis=0)
    excess = np.where(model.coef_, np.abs(slopes + np.sign(model.coef_)), np.abs(slopes) - 1)
    assert np.all(excess < noise)


@pytest.mark.parametrize("shape", [(500, 5), (6000, 1500)])
@pytest.mark.parametrize("unit", [1.0, 1e4])
def test_lasso_draws_back_a_column_whose_only_row_has_no_curvature(shape, unit):
    X, y = overlapping(*shape, density=0.5 if shape[1] < 10 else 0.01)
    X[:, 0] = 0.0
    X[y.argmax(), 0] = 100.0
    X = sparse.csr_array(X / unit)
    model = CEELogisticClassifier(C=3 * unit, l1_ratio=1.0, warm_start=True).fit(X, y)
    expected = model.predict_proba(X)
    model.coef_[0, 0] = 10 * unit
    assert_allclose(model.fit(X, y).predict_proba(X), expected, atol=1e-3)
    assert model.coef_[0, 0] < unit / 5


@pytest.mark.parametrize(("C", "l1_ratio"), [(0.1, 1.0), (10.0, 0.0)])
def test_many_rare_and_nearly_duplicated_columns(C, l1_ratio):
    frame = r_table("modeldata", "grants_other")
    X = pd.get_dummies(frame.drop(columns="class"), drop_first=True).to_numpy(float)
    X, y = scale(X) if l1_ratio else X, frame["class"]
    model, exact = (
        CEELogisticClassifier(C=C, l1_ratio=l1_ratio, tol=tol).fit(X, y) for tol in (1e-6, 1e-9)
    )
    assert_allclose(model.predict_proba(X), exact.predict_proba(X), atol=1e-3)


def test_wide_data_with_two_columns_that_differ_in_four_rows():
    rng = np.random.default_rng(0)
    X = one_hot(60_000, [1000] * 3, rng)
    y = draw_labels(X, 2, rng)
    twins = np.outer(rng.poisson(3, len(y)) + y, [1.0, 1.0])
    twins[np.flatnonzero(y == 0)[:4], 1] += 1
    X = sparse.hstack((twins, X), format="csr")
    model, exact = (CEELogisticClassifier(C=0.03, tol=tol).fit(X, y) for tol in (1e-6, 1e-12))
    assert_allclose(model.predict_proba(X), exact.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("earlier", [{"l1_ratio": 1}, {"bounds": (0, None)}])
@pytest.mark.parametrize("C", [1.0, np.inf])
def test_a_warm_start_from_another_kind_of_penalty_gives_the_cold_fit(earlier, C):
    X, y = overlapping(200, 4, 3)
    model = CEELogisticClassifier(0.1, warm_start=True, **earlier).fit(X, y)
    model.set_params(C=C, l1_ratio=0, bounds=None).fit(X, y)
    assert_allclose(model.coef_, CEELogisticClassifier(C).fit(X, y).coef_, atol=1e-7)
