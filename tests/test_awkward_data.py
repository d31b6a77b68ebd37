"""Ordinary inputs on which solvers go quietly wrong. Any warning fails these tests."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from skl_linear import (
    CEELogisticClassifier,
    CEELogisticClassifierCV,
    LeastSquaresOneOfKClassifier,
    LeastSquaresOneOfKClassifierCV,
    SeparationWarning,
)
from skl_linear._solvers.least_squares import solve

from . import reference
from .problems import (
    EIGHT_X,
    EIGHT_Y,
    FORMATS,
    both_estimators,
    both_formats,
    draw_labels,
    one_hot,
    overlapping,
    parameters,
    r_table,
    two_and_three_classes,
)

# Newton's method on all rows; a subsample start; and sampled float32 Hessians.
SIZES = {"small": (2000, 4), "tall": (70_000, 8), "broad": (10_500, 66)}
every_size = pytest.mark.parametrize("size", SIZES)


def assert_optimal(estimator, X, y, weights=None, forms=(np.asarray,), clean=None):
    """Compare with the reference on ``clean``, which spans the same columns as X."""
    is_logistic = estimator is CEELogisticClassifier
    solve = reference.logistic if is_logistic else reference.least_squares
    expected = solve(X if clean is None else clean, y, weights)[1]
    for form in forms:
        model = estimator().fit(form(X), y, weights)
        found = (model.predict_proba if is_logistic else model.decision_function)(form(X))
        assert_allclose(found, expected, atol=1e-3 if is_logistic and len(y) > 10_000 else 1e-6)
    return model


@both_formats
@pytest.mark.parametrize(
    ("X", "C", "slopes"),
    [
        (EIGHT_X, np.inf, [0.59408436]),
        (EIGHT_X + 1e4, 1.0, [0.50684729]),
        (EIGHT_X + 1e15, 1.0, [0.50684729]),
        (EIGHT_X * 1e-4, np.inf, [5940.8436]),
        (EIGHT_X * 1e-120, np.inf, [0.59408436e120]),
        (EIGHT_X * 1e120, np.inf, [0.59408436e-120]),
        (EIGHT_X * [1, 1], np.inf, [0.29704218, 0.29704218]),
        (EIGHT_X * [1, 0, 0] + [0, 0, 0.1], np.inf, [0.59408436, 0, 0]),
    ],
)
def test_eight_rows(form, X, C, slopes):
    assert_allclose(CEELogisticClassifier(C).fit(form(X), EIGHT_Y).coef_, [slopes], rtol=2e-8)


def with_first(X, *columns):
    return np.column_stack((*columns, X[:, 1:]))


def year(X):
    return np.round(2005 + 8 * X[:, 0])


UNITS = {
    "Unix seconds": lambda X: with_first(X, 1.7e9 + 3600 * X[:, 0]),
    "Unix nanoseconds": lambda X: with_first(X, 1.7e18 + 1e15 * X[:, 0]),
    "Unix seconds, float32": lambda X: with_first(X, 1.7e9 + 1e5 * X[:, 0]).astype("f4"),
    "latitude, float32": lambda X: with_first(X, 40.7 + 0.01 * X[:, 0]).astype("f4"),
    "year and its square": lambda X: with_first(X, year(X), year(X) ** 2),
    "year and its square, float32": lambda X: with_first(X, year(X), year(X) ** 2).astype("f4"),
    "1e-8 to 1e9": lambda X: X * np.logspace(-8, 9, X.shape[1]),
}


@both_estimators
@two_and_three_classes
@every_size
@pytest.mark.parametrize("units", UNITS)
def test_units_and_offsets_do_not_matter(estimator, n_classes, size, units):
    X, y = overlapping(*SIZES[size], n_classes)
    assert_optimal(estimator, UNITS[units](X), y, forms=FORMATS)


@two_and_three_classes
@every_size
def test_a_penalty_stays_in_the_users_units(n_classes, size):
    X, y = overlapping(*SIZES[size], n_classes)
    X = X * np.logspace(-4, 4, X.shape[1]) + 1e3
    logistic = CEELogisticClassifier(C=1.0).fit(X, y)
    assert_allclose(logistic.predict_proba(X), reference.logistic(X, y, C=1.0)[1], atol=1e-3)
    squares = LeastSquaresOneOfKClassifier(alpha=1.0).fit(X, y)
    assert_allclose(squares.coef_, reference.least_squares(X, y, alpha=1.0)[0][:, 1:], rtol=1e-6)


@both_estimators
@two_and_three_classes
@both_formats
@every_size
def test_dependent_columns_get_the_minimum_norm(estimator, n_classes, form, size):
    rng = np.random.default_rng(0)
    n_rows, n_features = SIZES[size]
    Z, categories = rng.standard_normal((n_rows, n_features)), one_hot(n_rows, [4], rng).toarray()
    y = draw_labels(np.hstack((Z, categories)), n_classes, rng)
    extra = np.column_stack((1000 * Z[:, 0], np.zeros(n_rows), np.full(n_rows, 0.1)))
    X = np.hstack((Z * np.append([1, 1e-7], np.ones(n_features - 2)), categories, extra))
    coef = assert_optimal(
        estimator, X, y, forms=[form], clean=np.hstack((Z, categories[:, 1:]))
    ).coef_
    assert_array_equal(coef[:, -2:], 0)
    assert_allclose(coef[:, -3], 1000 * coef[:, 0], rtol=1e-6)
    assert_allclose(coef[:, n_features:-3].sum(axis=1), 0, atol=1e-10)


@both_estimators
@two_and_three_classes
@pytest.mark.parametrize("levels", [[5, 9], [200, 150]])
def test_sparse_one_hot_beside_raw_income(estimator, n_classes, levels):
    rng = np.random.default_rng(0)
    categories, income = one_hot(20_000, levels, rng), rng.lognormal(11, 0.5, (20_000, 1))
    y = draw_labels(np.hstack((categories.toarray(), income / 3e4)), n_classes, rng, 0.4)
    X = sparse.hstack((categories, income), "csr")
    dense, given = estimator().fit(X.toarray(), y), estimator().fit(X, y)
    assert_allclose(given.predict_proba(X), dense.predict_proba(X), atol=1e-3)
    assert_allclose(given.coef_[:, : levels[0]].sum(axis=1), 0, atol=1e-8)


@pytest.mark.parametrize("C", [1.0, 1e4])
def test_a_diagonal_preconditioner_does_not_miss_correlated_columns(C):
    rng = np.random.default_rng(0)
    years = rng.integers(1990, 2021, 4000)[:, None].astype(float)
    X = sparse.hstack((one_hot(4000, [500], rng), years, years**2), "csr")
    y = 1 * (rng.logistic(size=4000) < (years[:, 0] - 2005) ** 2 / 100 - 1)
    model = CEELogisticClassifier(C).fit(X, y)
    assert_allclose(model.predict_proba(X), reference.logistic(X, y, C=C)[1], atol=1e-3)


@two_and_three_classes
@pytest.mark.parametrize("degree", [5, 8, 12])
def test_least_squares_is_as_accurate_as_qr_on_powers(n_classes, degree):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 17, 3000) / 16  # Its powers are exact in float64.
    y = draw_labels(np.sin(9 * x)[:, None], n_classes, rng)
    X = x[:, None] ** np.arange(1, degree + 1)
    orthogonal = np.polynomial.legendre.legvander(2 * x - 1, degree)[:, 1:]
    model = LeastSquaresOneOfKClassifier().fit(X, y)
    error = np.abs(model.decision_function(X) - reference.least_squares(orthogonal, y)[1]).max()
    assert error < 1e-15 * np.linalg.cond(X)


@both_estimators
@both_formats
def test_wide_data_in_mixed_units_are_fitted_exactly(estimator, form):
    X, y = overlapping(40, 120)
    X *= np.logspace(-8, 9, 120)
    if estimator is CEELogisticClassifier:
        model = estimator(C=1e-12).fit(form(X), y)
        assert_allclose(model.predict_proba(X), reference.logistic(X, y, C=1e-12)[1], atol=1e-6)
    else:
        X[:, :-3] = np.where(np.abs(X[:, :-3]) > 1, 0, X[:, :-3])
        assert_allclose(estimator(0.0).fit(form(X), y).decision_function(X), 2 * y - 1, atol=1e-7)


@both_estimators
@both_formats
@pytest.mark.parametrize(("n_rows", "rare", "n_classes"), [(20_000, 2, 2), (50_000, 3, 3)])
def test_a_class_of_two_or_three_rows(estimator, form, n_rows, rare, n_classes):
    X, y = overlapping(n_rows, 4)
    y *= n_classes - 2
    y[-rare:] = n_classes - 1
    model = assert_optimal(estimator, X, y, forms=[form])
    if estimator is CEELogisticClassifier:
        assert_allclose(model.predict_proba(X), reference.logistic(X, y)[1], rtol=0.05)


@both_estimators
@pytest.mark.parametrize(("n_rows", "n_features", "n_classes"), [(10**6, 3, 2), (30_000, 70, 3)])
def test_columns_that_five_rows_inform(estimator, n_rows, n_features, n_classes):
    X, y = overlapping(n_rows, n_features, n_classes)
    rows = np.random.default_rng(0).choice(n_rows, (2, 5), replace=False)
    X[:, 0], X[:, 1] = 0, X[:, 2]
    X[rows[0], 0] = 1e3
    X[rows[1], 1] += 1
    y[rows] = np.array([0, 1, 1, 2, 1]) % n_classes
    assert_optimal(estimator, X, y, forms=FORMATS)


@both_estimators
@two_and_three_classes
@pytest.mark.parametrize("order", ["by class", "by value", "periodic"])
def test_sorted_and_periodic_rows(estimator, n_classes, order):
    X, y = overlapping(2**16, 8, n_classes)
    if order == "periodic":
        X[:, 0] *= np.arange(len(y)) % 64 == 5
        X[:, 1] += 1e6 * (np.arange(len(y)) % 128 == 0)
    else:
        rows = np.argsort(y if order == "by class" else X[:, 0])
        X, y = X[rows], y[rows]
    assert_optimal(estimator, X, y)


@two_and_three_classes
@every_size
@pytest.mark.parametrize("C", [1.0, np.inf])
def test_a_sentinel_on_the_right_side_changes_nothing(n_classes, size, C):
    X, y = overlapping(*SIZES[size], n_classes)
    model = CEELogisticClassifier(C)
    expected = model.fit(X[1:], y[1:]).predict_proba(X[1:])
    X[0, 0] = 999_999_999
    y[0] = model.predict(X[:1])[0]
    assert_allclose(model.fit(X, y).predict_proba(X[1:]), expected, atol=1e-3)


@both_estimators
@two_and_three_classes
@both_formats
@every_size
def test_the_scale_of_the_weights_and_weightless_rows_do_not_matter(
    estimator, n_classes, form, size
):
    X, y = overlapping(*SIZES[size], n_classes)
    plain = estimator().fit(X[1:], y[1:])
    X[0] = 999_999_999
    for scale in 1e-12, 1e12:
        model = estimator().fit(form(X), y, scale * (np.arange(len(y)) > 0))
        assert_allclose(parameters(model), parameters(plain), atol=2e-4)
        assert_allclose(model.predict_proba(X[1:]), plain.predict_proba(X[1:]), atol=0.02)


@both_estimators
def test_a_weightless_class_is_kept_but_never_predicted(estimator):
    X, y = overlapping(300, 3, 3)
    model = estimator(class_weight="balanced").fit(X, y, y != 1)
    without = estimator(class_weight="balanced").fit(X[y != 1], y[y != 1])
    assert model.classes_.tolist() == [0, 1, 2]
    assert_allclose(model.predict_proba(X)[:, [0, 2]], without.predict_proba(X), atol=1e-9)


@both_estimators
@two_and_three_classes
@pytest.mark.parametrize("kept", [0, 1])
def test_weights_that_leave_one_class_predict_it(estimator, n_classes, kept):
    X, y = overlapping(50, 3, n_classes)
    with pytest.warns(UserWarning, match=f"Only class {kept} has any weight"):
        model = estimator().fit(X, y, y == kept)
    assert_array_equal(model.predict_proba(X)[:, kept], 1)


@both_estimators
@two_and_three_classes
@pytest.mark.parametrize("shape", [(12, 1), (12, 300), (20_000, 2)])
@both_formats
def test_constant_features_give_the_commonest_class(estimator, n_classes, shape, form):
    y = np.minimum(np.arange(shape[0]) % 6, n_classes - 1)
    for value in 0.0, 0.1:
        model = estimator().fit(form(np.full(shape, value)), y)
        assert_array_equal(model.coef_, 0)
        assert model.predict(np.zeros((1, shape[1]))) == [n_classes - 1]


@both_estimators
@two_and_three_classes
def test_log_probabilities_stay_finite(estimator, n_classes):
    model = estimator().fit(*overlapping(200, 1, n_classes))
    logs = model.predict_log_proba([[1e9], [-1e9]])
    assert np.isfinite(logs).all()
    assert logs.min() < -1000
    assert_allclose(model.predict_proba([[1e9], [-1e9]]), np.exp(logs))


@pytest.mark.parametrize(
    ("shape", "options", "seeds"),
    [
        ((10_500, 70, 3), {"C": 1.0}, [175, 185, 271, 400]),
        ((200, 500, 3), {"C": 0.03}, [1, 34]),
        ((8000, 1200, 2, 0, 0.01), {"C": 0.3, "l1_ratio": 1.0}, [8, 19]),
    ],
)
def test_a_sentinel_hides_in_no_kind_of_curvature(shape, options, seeds):
    X, y = overlapping(*shape)
    clean = CEELogisticClassifier(tol=1e-9, **options).fit(X, y)
    used = np.flatnonzero(clean.coef_.any(axis=0))
    for rng in map(np.random.default_rng, seeds):
        row, column = rng.integers(X.shape)
        extra = X[row].copy()
        extra[used[column % len(used)]] = 10 ** rng.uniform(5, 10)
        at = rng.integers(len(y))
        spoilt = np.insert(X, at, extra, axis=0), np.insert(y, at, clean.predict([extra]))
        model = CEELogisticClassifier(**options).fit(*spoilt)
        assert_allclose(model.predict_proba(X), clean.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("seed", [*range(6), 103])
def test_a_sentinel_anywhere_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    X, y = overlapping(*[(10_500, 70), (4000, 300)][seed % 2], n_classes=3)
    row, column = rng.integers(X.shape)
    others, model = np.arange(len(y)) != row, CEELogisticClassifier(C=1.0)
    expected = model.fit(X[others], y[others]).predict_proba(X[others])
    X[row, column] = 999_999_999
    y[row] = model.predict(X[[row]])[0]
    assert_allclose(model.fit(X, y).predict_proba(X[others]), expected, atol=1e-3)


@every_size
def test_a_sentinel_on_the_wrong_side_ties_its_class_with_the_best(size):
    """In the limit it only demands that no class has a larger coefficient than its own."""
    X, y = overlapping(*SIZES[size], n_classes=3)
    model = CEELogisticClassifier(C=1.0)
    low, middle, high = np.argsort(model.fit(X, y).coef_[:, 0])
    X[0, 0], y[0] = 999_999_999, middle
    slopes = model.fit(X, y).coef_[:, 0]
    assert slopes[middle] == pytest.approx(slopes[high], abs=1e-6)
    assert slopes[middle] - slopes[low] > 0.01


@two_and_three_classes
@every_size
def test_a_total_stored_in_float32_beside_its_parts(n_classes, size):
    X, y = overlapping(*SIZES[size], n_classes)
    X = X.astype(np.float32).astype(float)
    total = X[:, :3].sum(axis=1)
    rounded = total.astype(np.float32)
    clean = np.column_stack((X, rounded - total))
    model = assert_optimal(CEELogisticClassifier, np.column_stack((X, rounded)), y, clean=clean)
    assert model.n_iter_[0] < 30


def test_a_rounded_total_beside_a_category_that_separates():
    X, y = overlapping()
    X = X.astype(np.float32).astype(float)
    total, rare = X.sum(axis=1), np.arange(len(y)) < 5
    rounded, y = total.astype(np.float32), y | rare
    with pytest.warns(SeparationWarning, match="5 rows with x5=1 all have y=1"):
        CEELogisticClassifier().fit(np.column_stack((X, rounded, rare)), y)


def test_least_squares_on_nested_categories_too_many_to_factor(monkeypatch):
    rng = np.random.default_rng(0)
    fine = one_hot(30_000, [1200, 30], rng)
    coarse = sparse.csr_array(fine[:, :1200] @ one_hot(1200, [12], rng))
    X = sparse.hstack((fine, coarse), format="csr")
    y = draw_labels(X, 3, rng)
    factored = LeastSquaresOneOfKClassifier(alpha=0.1).fit(X, y)
    monkeypatch.setattr(solve, "NEVER_DIRECT", 100)
    iterated = LeastSquaresOneOfKClassifier(alpha=0.1, tol=1e-12).fit(X, y)
    assert_allclose(iterated.decision_function(X), factored.decision_function(X), atol=1e-6)


def test_populations_and_growth_rates_in_the_same_columns():
    table = r_table("tidyr", "world_bank_pop").drop(columns="country")
    y = table.pop("indicator")
    X = table.fillna(table.median()).assign(row=np.arange(1, len(y) + 1))
    assert CEELogisticClassifier(1e4).fit(X.iloc[:, np.r_[-1, :18]], y).dual_gap_ < 2e-6


def forecasts():
    """Years beside nearly dependent columns of some 1e13."""
    table = r_table("stevedata", "usa_chn_gdp_forecasts")
    y = (table.pop("country") == "China").to_numpy(int)
    return table.fillna(table.median()).to_numpy(float), y


def test_a_sparse_table_is_shifted_as_a_dense_one_is():
    X, y = forecasts()
    model = CEELogisticClassifier(10.0, l1_ratio=1)
    dense = model.fit(X, y).predict_proba(X)
    assert_allclose(model.fit(sparse.csr_array(X), y).predict_proba(X), dense, atol=1e-6)


def test_leave_one_out_resolves_a_small_column_beside_huge_ones():
    X, y = forecasts()
    X = np.column_stack((np.arange(len(y)), X))
    model, errors = LeastSquaresOneOfKClassifier(1.0), []
    for row in range(len(y)):
        model.fit(np.delete(X, row, axis=0), np.delete(y, row))
        errors.append(model.decision_function(X[[row]])[0] - (2 * y[row] - 1))
    score = LeastSquaresOneOfKClassifierCV([1.0]).fit(X, y).best_score_
    assert_allclose(-score, np.mean(np.square(errors)), rtol=1e-3)


@pytest.mark.parametrize("C", [1.0, np.inf])
def test_a_start_that_has_not_seen_a_huge_value_does_not_spoil_the_fit(C):
    X, y = overlapping(2000, 6)
    model = CEELogisticClassifier(C, warm_start=True).fit(X, y)
    X[0, 3] = 1e25 * np.sign(model.coef_[0, 3]) * (1 - 2 * y[0])
    expected = CEELogisticClassifier(C).fit(X, y).predict_proba(X[1:])
    for each in model, CEELogisticClassifierCV([C]):
        assert_allclose(each.fit(X, y).predict_proba(X[1:]), expected, atol=1e-6)
