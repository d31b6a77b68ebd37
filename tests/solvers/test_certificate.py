"""``dual_gap_`` bounds the true gap, however the descent ran and wherever it stopped."""

import tracemalloc
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse

from benchmarks.tables import raw_table
from skl_linear import (
    CEELogisticClassifier,
    LeastSquaresOneOfKClassifier,
    LeastSquaresOneOfKClassifierCV,
)
from skl_linear._solvers import descent, goals, policy
from skl_linear._solvers.least_squares import solve

from .. import reference
from ..problems import overlapping, parameters, two_and_three_classes


def random_problem(seed):
    rng = np.random.default_rng(seed)
    n_rows, n_features = [(150, 4), (400, 110), (11_000, 5), (40, 70)][seed % 4]
    X, y = overlapping(n_rows, n_features, rng.integers(2, 4), seed, rng.choice([1, 0.3]))
    X *= 10 ** rng.uniform(-2, 3, n_features)
    weights = rng.choice([1, 10]) * rng.exponential(size=n_rows) if rng.random() < 0.5 else None
    options = {"C": 10 ** rng.uniform(-2, 1), "l1_ratio": rng.choice([0, 0, 0.5, 1])}
    options |= {"bounds": (-0.01, None)} if rng.random() < 0.25 else {}
    if n_features < 10 and rng.random() < 0.4:
        options |= {"C": np.inf, "l1_ratio": 0}
    return sparse.csr_array(X) if rng.random() < 0.3 else X, y, weights, options


def objective(params, X, y, weights, C, l1_ratio, bounds=None):
    """In extended precision."""
    params = params.astype(np.longdouble)
    scores = reference.dense(X).astype(np.longdouble) @ params[:, 1:].T + params[:, 0]
    scores = scores if len(params) > 1 else np.hstack((0 * scores, scores))
    losses = -np.log(reference.softmax(scores)[np.arange(len(y)), y])
    penalty = (1 - l1_ratio) * np.sum(params[:, 1:] ** 2) / 2 + l1_ratio * np.abs(
        params[:, 1:]
    ).sum()
    return np.sum(losses * (1 if weights is None else weights)) + penalty / C


def minimum(X, y, weights, options):
    """By the reference where it applies. Elsewhere any objective bounds the minimum from above."""
    if options["l1_ratio"] or "bounds" in options:
        best = parameters(CEELogisticClassifier(**options, tol=1e-12).fit(X, y, weights))
    else:
        best = reference.logistic(X, y, weights, options["C"])[0]
    return objective(best, X, y, weights, **options)


@pytest.mark.parametrize("seed", range(48))
def test_the_true_gap_never_exceeds_the_proved_one(seed):
    *data, options = random_problem(seed)
    least = minimum(*data, options)
    for limits in (
        {"tol": 1e-1},
        {"tol": 1e-4},
        {},
        {"max_iter": 1},
        {"max_iter": 3},
        {"max_iter": 7},
    ):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model = CEELogisticClassifier(**options, **limits).fit(*data)
        if model.C_ == options["C"]:
            value = objective(parameters(model), *data, **options)
            assert value - least <= model.dual_gap_ + 1e-14 * least
            assert caught or model.dual_gap_ <= model.tol * value
        assert not caught or "max_iter" in limits


@pytest.mark.parametrize("seed", range(48))
def test_with_a_random_policy_every_fit_is_right_or_warns(seed, monkeypatch):
    *data, options = random_problem(seed)
    least, rng = minimum(*data, options), np.random.default_rng(seed)
    expected = CEELogisticClassifier(**options, tol=1e-12).fit(*data).predict_proba(data[0])

    def next_build(state, left):
        damping = rng.choice([1, 100])
        return (rng.integers(len(state.recipes)), damping) if rng.random() < 0.3 else None

    def effort(state, *_):
        return (
            rng.random(state.point.params.shape) < rng.choice([0.3, 1]),
            rng.choice([1, 3, 40]),
            0.0,
        )

    monkeypatch.setattr(policy, "is_small", lambda source: False)
    monkeypatch.setattr(policy, "next_build", next_build)
    monkeypatch.setattr(policy, "goes_on_single", lambda *_: rng.random() < 0.5)
    monkeypatch.setattr(descent, "aimed", lambda step, state: step * 10 ** rng.uniform(-0.5, 0.5))
    monkeypatch.setattr(goals, "worthwhile_effort", effort)
    monkeypatch.setattr(goals.Proof, "aim", lambda *_: 10 ** rng.uniform(-8, 2))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = CEELogisticClassifier(**options, max_iter=200).fit(*data)
    if not caught:
        assert objective(parameters(model), *data, **options) <= (1 + 1e-6) * least
        assert_allclose(model.predict_proba(data[0]), expected, atol=1e-3)


@two_and_three_classes
@pytest.mark.parametrize("alpha", [0.0, 0.5])
@pytest.mark.parametrize("tol", [1e-2, 1e-6])
def test_iterative_least_squares_proves_each_score(n_classes, alpha, tol, monkeypatch):
    X, y = overlapping(1000, 200, n_classes, density=0.05)
    monkeypatch.setattr(solve, "NEVER_DIRECT", 10)
    model = LeastSquaresOneOfKClassifier(alpha, tol=tol).fit(sparse.csr_array(X), y)
    errors = model.decision_function(X) - reference.least_squares(X, y, alpha=alpha)[1]
    assert np.abs(errors).max() <= tol**0.5
    assert np.sum(errors**2) / (2 if n_classes == 2 else 1) - 1e-13 <= model.dual_gap_ <= tol


@pytest.mark.parametrize("estimator", [CEELogisticClassifier, LeastSquaresOneOfKClassifier])
def test_the_minimum_norm_changes_no_fitted_value(estimator):
    for seed in range(20):
        X, y = overlapping(300, 3, seed=seed)
        a, b, c = X.astype(np.float32).T
        X = np.column_stack((a, b, a + b, c, a)).astype(float)
        model, without = estimator().fit(X, y), estimator().fit(X[:, :4], y)
        assert_allclose(model.decision_function(X), without.decision_function(X[:, :4]), atol=1e-5)
        assert model.coef_[0, 0] == pytest.approx(model.coef_[0, 4], rel=1e-5)


def test_three_light_rows_that_alone_tell_two_columns_apart():
    rng = np.random.default_rng(0)
    X = sparse.random_array((3000, 9000), density=0.002, format="csr", random_state=0)
    first = 300.0 * (rng.random(3000) < 0.5)
    second, weights = first.copy(), np.where(np.arange(3000) < 3, 1e-5, 1)
    second[:3] = 300 - first[:3]
    X, y = (
        sparse.hstack((X, first[:, None], second[:, None]), format="csr"),
        rng.integers(2, size=3000),
    )
    model = CEELogisticClassifier(1.0).fit(X, y, weights)
    # At the optimum, each coefficient is C times minus its slope; so is their difference.
    others = (
        model.decision_function(X[:3]) - (first - second)[:3] * np.diff(-model.coef_[0, -2:]) / 2
    )

    def excess(difference):
        p = 1 / (1 + np.exp(-others - (first - second)[:3] * difference / 2))
        return difference + 1e-5 * (p - y[:3]) @ (first - second)[:3]

    expected = others + (first - second)[:3] * optimize.brentq(excess, -1, 1, xtol=1e-14) / 2
    assert_allclose(model.predict_proba(X[:3])[:, 1], 1 / (1 + np.exp(-expected)), atol=1e-3)


@pytest.mark.parametrize("estimator", [CEELogisticClassifier, LeastSquaresOneOfKClassifier])
def test_empty_columns_cost_little_more_than_their_coefficients(estimator):
    rng = np.random.default_rng(0)
    columns = rng.choice(2**22, 500)[rng.integers(500, size=3000)]
    X = sparse.csr_array((rng.random(3000), (np.arange(3000) % 300, columns)), (300, 2**22))
    y, used = rng.integers(2, size=300), np.unique(columns)
    expected = estimator(1.0).fit(X[:, used], y)
    tracemalloc.start()
    model = estimator(1.0).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * model.coef_.nbytes
    assert_allclose(model.coef_[:, used], expected.coef_)
    assert np.count_nonzero(model.coef_) == len(used)
    assert model.penalty_factor_.shape == (2**22,)


def test_a_bound_holds_on_an_empty_column():
    X = sparse.hstack((sparse.csr_array(overlapping(50, 3)[0]), sparse.csr_array((50, 2000))))
    model = CEELogisticClassifier(1.0, bounds={99: (2, 3)}).fit(X, np.arange(50) % 2)
    assert model.coef_[0, 99] == 2


@two_and_three_classes
def test_leave_one_out_takes_a_small_share_of_the_memory_of_x(n_classes):
    X, y = overlapping(200_000, 50, n_classes)
    tracemalloc.start()
    LeastSquaresOneOfKClassifierCV().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 3


def test_a_repeated_row_of_wide_data_needs_no_other_method(monkeypatch):
    X, y = overlapping(200, 900, density=0.05)
    monkeypatch.delattr("skl_linear._solvers.least_squares.dual.RowSpace")
    model = LeastSquaresOneOfKClassifier(0.0).fit(np.vstack((X, X[:1])), [*y, 1 - y[0]])
    assert_allclose(model.decision_function(X), [0, *(2 * y[1:] - 1)], atol=1e-10)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("asaur/prostateSurvival:grade", {"C": 10.0, "l1_ratio": 1}),
        ("modeldata/pd_speech:class", {"C": 1.0}),
        ("openintro/epa2012:class", {"C": 1e4}),
        ("validate/retailers:size", {"C": 1.0}),
        ("tidyr/world_bank_pop:indicator", {"C": 1.0}),
    ],
)
def test_real_tables_with_wild_columns_are_proved(name, options):
    X, y, _ = raw_table(name)
    X = X[:, np.argsort(-X.std(axis=0))[:35]] if "epa" in name else X
    model = CEELogisticClassifier(**options).fit(sparse.csr_array(X), y)
    assert model.dual_gap_ <= 2e-6


def test_firth_converges_on_a_separated_table_with_an_outlier():
    X, y, _ = raw_table("Stat2Data/Clothing:Card")
    assert np.isnan(CEELogisticClassifier(firth=True).fit(X, y).dual_gap_)


def test_least_squares_on_a_table_with_nearly_dependent_columns():
    X, y, _ = raw_table("wooldridge/intdef:y77")
    scores = LeastSquaresOneOfKClassifier(0.0).fit(X, y).decision_function(X)
    assert np.sum((scores - (2 * y - 1)) ** 2) == pytest.approx(9.4714, abs=1e-4)
