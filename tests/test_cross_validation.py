import pickle

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifierCV
from sklearn.metrics import get_scorer, log_loss, roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
)

from skl_linear import (
    CEELogisticClassifier,
    CEELogisticClassifierCV,
    LeastSquaresOneOfKClassifier,
    LeastSquaresOneOfKClassifierCV,
)

from .problems import EIGHT_X, both_formats, overlapping, parameters, two_and_three_classes

GRID = [10.0, 0.01, 0.3]
PAIRS = [
    (CEELogisticClassifierCV, CEELogisticClassifier, "C"),
    (LeastSquaresOneOfKClassifierCV, LeastSquaresOneOfKClassifier, "alpha"),
]
both_searches = pytest.mark.parametrize("search", [pair[0] for pair in PAIRS])
each_pair = pytest.mark.parametrize(("search", "plain", "name"), PAIRS)


@each_pair
@two_and_three_classes
@both_formats
@pytest.mark.parametrize("scoring", ["neg_log_loss", "accuracy", "f1_macro", "roc_auc_ovr"])
@pytest.mark.parametrize(
    ("cv", "class_weight"),
    [(3, None), (ShuffleSplit(2, random_state=0), {5: 0.3}), (TimeSeriesSplit(2), {0: 2})],
)
def test_scores_match_grid_search(search, plain, name, n_classes, form, scoring, cv, class_weight):
    X, y = overlapping(240, 6, n_classes, density=0.7)
    X, labels = form(X + np.eye(6)[0] * 1e4), np.array([0, 5, 7])[y]
    model = search(GRID, cv=cv, scoring=scoring, class_weight=class_weight).fit(X, labels)
    grid = GridSearchCV(plain(class_weight=class_weight), {name: GRID}, cv=cv, scoring=scoring)
    results = grid.fit(X, labels).cv_results_
    expected = [results[f"split{fold}_test_score"] for fold in range(grid.n_splits_)]
    assert_allclose(model.scores_.reshape(-1, 3), expected, atol=1e-7)
    chosen = getattr(model, f"{name}_")
    assert results["mean_test_score"][GRID.index(chosen)] == pytest.approx(grid.best_score_)
    refitted = plain(chosen, class_weight=class_weight).fit(X, labels)
    assert_allclose(model.predict_proba(X), refitted.predict_proba(X), atol=1e-7)


@pytest.mark.parametrize("shape", [(200, 8, 3), (150, 400, 2), (15_000, 10, 2)])
def test_paths_are_the_fits_of_each_fold(shape):
    X, y = overlapping(*shape)
    weights, ratios, cv = np.arange(len(y)) % 3, [0, 0.5, 1], KFold(3)
    model = CEELogisticClassifierCV(GRID, l1_ratios=ratios, cv=cv).fit(X, y, weights)
    assert model.scores_.shape == model.n_iter_.shape == (3, 3, 3)
    train, test = list(cv.split(X))[2]
    for row, column in np.ndindex(3, 3):
        alone = CEELogisticClassifier(GRID[column], l1_ratio=ratios[row])
        alone.fit(X[train], y[train], weights[train])
        assert_allclose(model.coefs_paths_[2, row, column, :, :-1], alone.coef_, atol=2e-2)
        loss = log_loss(y[test], alone.predict_proba(X[test]), sample_weight=weights[test])
        assert model.scores_[2, row, column] == pytest.approx(-loss, rel=2e-3)


@both_searches
@two_and_three_classes
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("scoring", ["neg_log_loss", "f1_macro"])
def test_empty_columns_change_nothing(search, n_classes, fit_intercept, scoring):
    X, y = overlapping(90, 4, n_classes)
    wide = sparse.hstack([sparse.csr_array((90, 2000)), sparse.csr_array(X)], "csr")
    model = search(3, cv=3, scoring=scoring, fit_intercept=fit_intercept)
    narrow, padded = clone(model).fit(X, y), pickle.loads(pickle.dumps(model.fit(wide, y)))
    assert_allclose(padded.scores_, narrow.scores_, atol=1e-7)
    assert_allclose(padded.coefs_paths_[..., 2000:], narrow.coefs_paths_, atol=1e-6)
    assert not padded.coefs_paths_[..., :2000].any()
    assert_allclose(padded.predict_proba(wide[:5]), narrow.predict_proba(X[:5]), atol=1e-7)
    assert len(pickle.dumps(padded)) < padded.coefs_paths_.nbytes / 4


@pytest.mark.parametrize("shape", [(300, 5, 3), (12_000, 4, 3), (60, 300, 2)])
def test_n_jobs_changes_nothing(shape):
    X, y = overlapping(*shape)
    serial, parallel = (CEELogisticClassifierCV(4, n_jobs=n).fit(X, y) for n in (None, 2))
    assert_array_equal(serial.scores_, parallel.scores_)


@two_and_three_classes
@both_formats
@pytest.mark.parametrize("shape", [(40, 4), (25, 60)])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("units", [0, 8])
def test_leave_one_out_matches_brute_force(n_classes, form, shape, fit_intercept, units):
    X, y = overlapping(*shape, n_classes)
    X[:, :3] *= np.logspace(-units, units, 3)
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y))
    model = LeastSquaresOneOfKClassifierCV(GRID, fit_intercept=fit_intercept)
    scores = model.fit(form(X), y, weights).scores_[0]
    by_folds = clone(model).set_params(cv=LeaveOneOut()).fit(form(X), y, weights)
    assert_allclose(scores, np.average(by_folds.scores_, 0, weights), rtol=1e-7)
    assert_allclose(
        model.coefs_paths_[0, GRID.index(model.alpha_), :, : shape[1]], model.coef_, atol=1e-8
    )


@two_and_three_classes
def test_the_default_score_is_that_of_ridge_classifier_cv(n_classes):
    X, y = overlapping(100, 20, n_classes)
    ours, theirs = LeastSquaresOneOfKClassifierCV(GRID).fit(X, y), RidgeClassifierCV(GRID).fit(X, y)
    assert (ours.alpha_, ours.best_score_) == pytest.approx((theirs.alpha_, theirs.best_score_))


@pytest.mark.parametrize("scoring", ["roc_auc", "neg_log_loss", get_scorer("neg_log_loss")])
def test_any_scorer_sees_true_held_out_predictions(scoring):
    X, y = overlapping(60, 10)
    model = LeastSquaresOneOfKClassifierCV([2.0], scoring=scoring).fit(X, y)
    plain = LeastSquaresOneOfKClassifier(2.0)
    scores = cross_val_predict(plain, X, y, cv=LeaveOneOut(), method="decision_function")
    expected = -log_loss(y, 1 / (1 + np.exp(-scores / model.temperature_)))
    assert model.best_score_ == pytest.approx(
        roc_auc_score(y, scores) if scoring == "roc_auc" else expected
    )


def awkward_for_leave_one_out(kind):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 9, (20, 50)) * 1e6
    if kind == "repeated row":
        X[3] = X[4]
    if kind == "graded":
        X *= np.logspace(-9, 2, 50)
    if kind in ("outlier", "lone row"):
        X = X[:, :4] / 1e6
        X[:, 0] = 1e8 * np.eye(20)[7] + X[:, 0] * (kind == "outlier")
    return X[:, :19] if kind == "square" else X, np.arange(20) % 2


@pytest.mark.parametrize(
    "kind", ["wide", "square", "repeated row", "graded", "outlier", "lone row"]
)
@pytest.mark.parametrize("weights", [None, np.linspace(0.5, 2, 20)])
def test_leave_one_out_keeps_its_digits_as_leverages_approach_1(kind, weights):
    X, y = awkward_for_leave_one_out(kind)
    model = LeastSquaresOneOfKClassifierCV([0, 0.1, 1e3])
    scores = model.fit(X, y, weights).scores_[0]
    by_refitting = model.set_params(cv=LeaveOneOut()).fit(X, y, weights).scores_
    assert_allclose(scores, np.average(by_refitting, 0, weights), rtol=1e-5)
    if kind == "wide" and weights is None:
        assert scores[1] == pytest.approx(-1.6453, abs=1e-4)


@each_pair
def test_no_penalty_is_a_candidate(search, plain, name):
    X, y = overlapping(200, 4)
    grid = [np.inf, 1e-4] if name == "C" else [0, 1e4]
    model = search(grid, cv=3, scoring="neg_log_loss").fit(X, y, groups=None)
    expected = GridSearchCV(plain(), {name: grid}, cv=3, scoring="neg_log_loss").fit(X, y)
    assert_allclose(model.scores_.mean(axis=0).ravel(), expected.cv_results_["mean_test_score"])
    assert_allclose(model.coef_, expected.best_estimator_.coef_)
    assert search(grid).fit(X, y, groups=None).coef_.shape == (1, 4)


def test_alternating_labels_are_never_predicted_by_leave_one_out():
    model = LeastSquaresOneOfKClassifierCV([1.0], scoring="accuracy").fit(EIGHT_X, [0, 1] * 4)
    assert model.best_score_ == 0.0


@both_searches
@pytest.mark.parametrize("scoring", ["neg_log_loss", "accuracy", "neg_brier_score", None])
@pytest.mark.filterwarnings("ignore:The least populated")
def test_a_class_missing_from_a_fold_gives_finite_scores(search, scoring):
    X, y = np.arange(13.0)[:, None], np.array([0, 1] * 6 + [2])
    if scoring == "neg_brier_score":
        X, y = X[1:], y[1:] // 2
    model = search(GRID, cv=KFold(3) if y.max() == 1 else 3, scoring=scoring).fit(X, y)
    assert np.all(np.abs(model.scores_) < 40)


@both_searches
def test_groups_and_weights_are_routed(search):
    X, y = overlapping(120, 3)
    groups, weights = np.arange(120) % 4, np.linspace(0.1, 2, 120)
    folds = list(GroupKFold(2).split(X, y, groups))
    expected = search(GRID, cv=folds, scoring="accuracy").fit(X, y, weights).scores_
    direct = search(GRID, cv=GroupKFold(2), scoring="accuracy").fit(X, y, weights, groups=groups)
    assert_array_equal(direct.scores_, expected)
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = get_scorer("accuracy").set_score_request(sample_weight=True)
        routed = search(GRID, cv=GroupKFold(2), scoring=scorer).fit(X, y, weights, groups=groups)
    assert_allclose(routed.scores_, expected)
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        search().fit(X, y, colour=groups)


def test_bounds_and_factors_apply_to_every_fit():
    X, y = overlapping(200, 4)
    options = {"bounds": (0, None), "penalty_factor": [0, 1, 1, 2]}
    model = CEELogisticClassifierCV(3, **options).fit(X, y)
    assert model.coefs_paths_[..., :-1].min() == 0
    assert_allclose(
        parameters(model), parameters(CEELogisticClassifier(model.C_, **options).fit(X, y))
    )


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (CEELogisticClassifierCV([1, 0]), "Cs must be"),
        (CEELogisticClassifierCV(0), "Cs must be"),
        (CEELogisticClassifierCV(l1_ratios=0.5), "l1_ratios must be a list"),
        (CEELogisticClassifierCV(scoring="best"), "scoring"),
        (LeastSquaresOneOfKClassifierCV([-1, 1]), "alphas must be"),
        (LeastSquaresOneOfKClassifierCV(cv=[]), "at least one fold"),
    ],
)
def test_mistakes_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*overlapping(50))
