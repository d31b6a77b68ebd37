import pytest
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from skl_linear import (
    CEELogisticClassifier,
    CEELogisticClassifierCV,
    LeastSquaresOneOfKClassifier,
    LeastSquaresOneOfKClassifierCV,
)

pytestmark = [
    pytest.mark.filterwarnings("ignore::skl_linear.AutoPenaltyWarning"),
    pytest.mark.filterwarnings("ignore::skl_linear.MaskedClassWarning"),
]

CHECKED = [
    CEELogisticClassifier(),
    CEELogisticClassifier(C="auto"),
    LeastSquaresOneOfKClassifier(alpha="auto"),
    CEELogisticClassifier(C=1.0),
    CEELogisticClassifier(C=1.0, l1_ratio=1.0),
    CEELogisticClassifier(C=1.0, l1_ratio=0.5),
    # In 1.6 the weight check gives a two-class estimator different labels on its two sides.
    CEELogisticClassifier(firth=True),
    CEELogisticClassifierCV(),
    CEELogisticClassifierCV(Cs=3, l1_ratios=(0.5, 1.0), cv=3),
    LeastSquaresOneOfKClassifierCV(),
    LeastSquaresOneOfKClassifierCV(cv=3, scoring="neg_log_loss"),
    LeastSquaresOneOfKClassifier(),
    LeastSquaresOneOfKClassifier(alpha=1.0),
]


@estimator_checks.parametrize_with_checks(CHECKED)
def test_scikit_learn_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", CHECKED, ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_class_weight_balanced_linear_classifier,
    ],
)
def test_check_that_check_estimator_leaves_out(estimator, check):
    check(type(estimator).__name__, clone(estimator))


def test_grid_search_over_a_pipeline_matches_scikit_learn():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)

    def search(model):
        pipeline = make_pipeline(StandardScaler(), model)
        grid = {f"{pipeline.steps[-1][0]}__C": [0.01, 1, 100]}
        return GridSearchCV(pipeline, grid, scoring="neg_log_loss").fit(X, y).cv_results_

    ours = search(CEELogisticClassifier())
    theirs = search(LogisticRegression(solver="newton-cholesky", tol=1e-12))
    assert ours["mean_test_score"] == pytest.approx(theirs["mean_test_score"], rel=1e-7)
    assert cross_val_score(LeastSquaresOneOfKClassifier(), X, y).mean() > 0.95
