"""Where the CV classes place an integer grid."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
from sklearn.model_selection import GroupKFold

from skl_linear import (
    CEELogisticClassifier,
    CEELogisticClassifierCV,
    LeastSquaresOneOfKClassifier,
    LeastSquaresOneOfKClassifierCV,
)

from .problems import overlapping

both_searches = pytest.mark.parametrize(
    "search", [CEELogisticClassifierCV, LeastSquaresOneOfKClassifierCV]
)
FINE = np.logspace(-9, 9, 91)


def best_score(model):
    return model.scores_.mean(axis=0).max()


@pytest.mark.parametrize("count", [1, 10, 30])
def test_a_ridge_grid_is_centred_on_the_automatic_choice(count):
    X, y = overlapping(300, 40)
    C = CEELogisticClassifier("auto", penalty_factor=1.0).fit(X, y).C_
    Cs = CEELogisticClassifierCV(count).fit(X, y).Cs_
    alpha = LeastSquaresOneOfKClassifier("auto", penalty_factor=1.0).fit(X, y).alpha_
    alphas = LeastSquaresOneOfKClassifierCV(count, scoring="neg_log_loss").fit(X, y).alphas_
    assert len(Cs) == len(alphas) == count
    assert np.sqrt([Cs[0] * Cs[-1], alphas[0] * alphas[-1]]) == pytest.approx([C, alpha])


@both_searches
@pytest.mark.parametrize("seed", range(4))
def test_the_grid_moves_when_groups_need_a_stronger_penalty(search, seed):
    """Each row has near copies, so leaving one out favours next to no penalty."""
    rng = np.random.default_rng(seed)
    X, y = overlapping(60, 100)
    X, y, groups = np.repeat(X, 4, 0), np.repeat(y, 4), np.repeat(rng.permutation(60) % 3, 4)
    X += 0.01 * rng.standard_normal(X.shape)
    placed, fine = (search(n, cv=GroupKFold(3)).fit(X, y, groups=groups) for n in (10, FINE))
    assert best_score(placed) == pytest.approx(best_score(fine), rel=5e-3)


@both_searches
def test_the_grid_reaches_the_one_standard_error_choice(search):
    X, y = overlapping(3000, 3)
    placed, fine = (search(n, cv=5, refit="1se").fit(X, y) for n in (20, FINE))
    name = "C_" if hasattr(fine, "C_") else "alpha_"
    assert abs(np.log10(getattr(placed, name) / getattr(fine, name))) < 0.3


@both_searches
@pytest.mark.parametrize("shape", [(500, 12), (80, 200)])
def test_the_grid_finds_the_best_penalty_on_columns_of_any_size(search, shape):
    X, y = overlapping(*shape)
    X *= np.random.default_rng(0).permutation(np.logspace(-3, 3, shape[1]))
    placed, fine = (search(n).fit(X, y) for n in (10, FINE))
    assert best_score(placed) > 1.02 * best_score(fine)


def test_the_lasso_path_adds_a_few_columns_at_a_time_and_ends_past_the_best():
    X, y = load_diabetes(return_X_y=True)
    model = CEELogisticClassifierCV(l1_ratios=[1]).fit(X, y > np.median(y))
    counts = np.count_nonzero(model.coefs_paths_[0, 0, :, 0, :-1], axis=1)
    assert counts[0] == 0 and np.diff(counts).max() <= 3
    assert 1 < model.Cs_[-1] / model.C_ < 10


@pytest.mark.parametrize("shape", [(500, 12), (120, 200)])
@pytest.mark.parametrize("decades", [0, 2])
def test_the_lasso_grid_scores_as_well_as_a_fine_one(shape, decades):
    X, y = overlapping(*shape)
    X *= np.random.default_rng(0).permutation(np.logspace(-decades, decades, shape[1]))
    placed, fine = (CEELogisticClassifierCV(n, l1_ratios=[1]).fit(X, y) for n in (10, FINE[20:56]))
    assert best_score(placed) > 1.02 * best_score(fine)


def test_the_lasso_grid_starts_empty_beside_an_unpenalised_column():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 1)) + 0.3 * rng.standard_normal((400, 2))
    X[:, 1] -= X[:, 1].mean()
    y = 3 * (X[:, 1] - X[:, 0]) + rng.logistic(size=400) > 0
    options = {"penalty_factor": [0, 1]}
    C = CEELogisticClassifierCV(l1_ratios=[1], **options).fit(X, y).Cs_[0]
    fits = [CEELogisticClassifier(C * s, l1_ratio=1, **options).fit(X, y) for s in (0.99, 1.01)]
    assert [fit.coef_[0, 1] != 0 for fit in fits] == [False, True]


@both_searches
@pytest.mark.parametrize("load", [load_breast_cancer, load_iris])
@pytest.mark.filterwarnings("ignore::skl_linear.MaskedClassWarning")
def test_the_default_grid_follows_the_units_and_gives_no_separation_warning(search, load):
    X, y = load(return_X_y=True)
    raw, small = search().fit(X, y), search().fit(X * 1e-6, y)
    assert_allclose(small.predict_proba(X * 1e-6), raw.predict_proba(X), atol=1e-5)
    means = raw.scores_.mean(axis=0).ravel()
    assert 0 < means.argmax() < len(means) - 1


def test_the_default_lasso_grid_starts_where_every_coefficient_is_zero():
    X, y = overlapping(300, 5)
    Cs = CEELogisticClassifierCV(l1_ratios=[1]).fit(X, y).Cs_
    counts = [
        np.count_nonzero(CEELogisticClassifier(C, l1_ratio=1).fit(X, y).coef_)
        for C in Cs[0] * np.array([0.99, 1.01])
    ]
    assert counts == [0, 1]
