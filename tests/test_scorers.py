"""The CV classes take the scorers and splitters that GridSearchCV does, and agree with it."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.metrics import get_scorer_names, log_loss, make_scorer
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold

from skl_linear import CEELogisticClassifierCV

from .problems import overlapping
from .test_cross_validation import both_searches, each_pair

GRID = [0.05, 5.0]
REGRESSION = "error", "deviance", "variance", "r2"
NAMED = [name for name in get_scorer_names() if not any(word in name for word in REGRESSION)]


def fold_scores(grid):
    return np.array([grid.cv_results_[f"split{i}_test_score"] for i in range(grid.n_splits_)])


@each_pair
@pytest.mark.parametrize("scoring", NAMED)
@pytest.mark.filterwarnings("ignore")
def test_every_named_scorer_agrees_with_grid_search(search, plain, name, scoring):
    X, y = overlapping(60, 3)
    rare = np.where(np.arange(60) < 2, 2, y)  # The third fold tests none of it.
    weights, cv = np.linspace(0.5, 2, 60), StratifiedKFold(3)
    if sklearn.__version__.startswith("1.6"):  # Its search gives scorers no weights.
        weights = None
    for labels, given in (y, None), (y, weights), (rare, None), (rare, weights):
        model = search(GRID, cv=cv, scoring=scoring).fit(X, labels, given)
        grid = GridSearchCV(plain(), {name: GRID}, cv=cv, scoring=scoring, refit=False)
        expected = fold_scores(grid.fit(X, labels, sample_weight=given))
        known = np.isfinite(expected)
        assert_allclose(model.scores_.reshape(3, 2)[known], expected[known], atol=1e-6)


@both_searches
@pytest.mark.parametrize(
    "scoring", ["neg_brier_score", make_scorer(log_loss, response_method="predict_proba")]
)
@pytest.mark.filterwarnings("ignore:The least populated")
def test_probabilities_are_scored_on_a_fold_that_lacks_a_class(search, scoring):
    if scoring == "neg_brier_score" and "d2_brier_score" not in NAMED:
        pytest.skip("this scikit-learn's Brier score takes two classes")
    X, y = overlapping(22, 2)[0], np.repeat([0, 1, 2], [10, 10, 2])
    assert np.isfinite(search(GRID, cv=5, scoring=scoring).fit(X, y).scores_).all()


@both_searches
@pytest.mark.parametrize(
    "scoring",
    [make_scorer(lambda y, found: np.mean(y == found)), lambda m, X, y: np.mean(m.predict(X) == y)],
)
def test_a_scorer_that_takes_no_weights_warns_and_scores_without(search, scoring):
    (X, y), weights = overlapping(90, 3), np.linspace(0.1, 3, 90)
    with pytest.warns(UserWarning, match="does not support sample_weight"):
        model = search([1.0], cv=KFold(2), scoring=scoring).fit(X, y, weights)
    slopes = model.coefs_paths_.reshape(2, -1)[0]
    assert model.scores_.flat[0] == np.mean((X[:45] @ slopes[:3] + slopes[3] > 0) == y[:45])


@each_pair
def test_scorers_and_splitters_see_the_frame_and_a_real_estimator(search, plain, name):
    X, y = overlapping(90, 3)
    X = pd.DataFrame(X, columns=["a", "b", "cost"], index=np.arange(90) * 7)
    y = pd.Series(np.array(["no", "yes"])[y], X.index)

    def profit(model, X, y):
        assert type(model) is plain
        return (X["cost"].abs() * (model.predict(X) == y)).mean() - getattr(model, name) / 100

    class ByIndex:
        def get_n_splits(self, *_, **__):
            return 2

        def split(self, X, y, groups=None):
            for is_test in X.index % 2 == 0, y.index % 2 == 1:
                yield np.flatnonzero(~is_test), np.flatnonzero(is_test)

    model = search(GRID, cv=ByIndex(), scoring=profit).fit(X, y)
    grid = GridSearchCV(plain(), {name: GRID}, cv=ByIndex(), scoring=profit).fit(X, y)
    assert_allclose(model.scores_.reshape(2, 2), fold_scores(grid))


def test_ties_go_to_the_better_log_loss():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 4 == 0
    X = (rng.standard_normal(200) + 2 * y)[:, np.newaxis]
    model = CEELogisticClassifierCV(scoring="roc_auc").fit(X, y)
    assert np.ptp(model.scores_.mean(axis=0)) < 1e-12
    assert model.C_ == CEELogisticClassifierCV().fit(X, y).C_
    assert model.score(X, y) > 0.8


@pytest.mark.parametrize("grid", [3, GRID])
def test_having_no_score_is_one_warning_that_points_at_the_caller(grid):
    with pytest.warns(UserWarning, match="no score on any fold") as caught:
        CEELogisticClassifierCV(grid, scoring=lambda *_: np.nan).fit(*overlapping(90, 3))
    assert [warning.filename for warning in caught] == [__file__]


def test_a_scorer_that_always_fails_leaves_the_choice_to_the_log_loss():
    X, y = overlapping(90, 3, 3)
    with pytest.warns(UserWarning, match="Scoring failed|no score on any fold"):
        model = CEELogisticClassifierCV(GRID, scoring="f1").fit(X, y)
    assert np.isnan(model.scores_).all()
    assert model.C_ == CEELogisticClassifierCV(GRID).fit(X, y).C_


@each_pair
def test_a_fold_whose_rows_have_no_weight_has_no_say(search, plain, name):
    (X, y), weights = overlapping(90, 3), 1.0 * (np.arange(90) >= 30)
    model = search([0.1, 10.0], cv=KFold(3)).fit(X, y, weights)
    without = search([0.1, 10.0], cv=KFold(2)).fit(X[30:], y[30:])
    assert np.isnan(model.scores_[0]).all()
    assert np.allclose(model.scores_[1:], without.scores_)
    assert np.allclose(model.coef_, without.coef_)
