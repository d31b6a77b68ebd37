"""y as a matrix: one-of-K targets, soft labels and counts."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit

from skl_linear import (
    CEELogisticClassifier,
    CEELogisticClassifierCV,
    LeastSquaresOneOfKClassifier,
    LeastSquaresOneOfKClassifierCV,
    SeparationWarning,
)
from skl_linear.plot import BoundaryDisplay, LossSurfaceDisplay

from .problems import overlapping

pytestmark = pytest.mark.filterwarnings("ignore::skl_linear.MaskedClassWarning")
MODELS = [
    CEELogisticClassifier(),
    CEELogisticClassifier(1.0, class_weight="balanced"),
    CEELogisticClassifier(0.1, l1_ratio=1.0),
    CEELogisticClassifier("auto"),
    CEELogisticClassifier(firth=True),
    LeastSquaresOneOfKClassifier(),
    LeastSquaresOneOfKClassifier(1.0, class_weight={0: 2.0}),
    LeastSquaresOneOfKClassifier("auto"),
]
SEARCHES = [CEELogisticClassifierCV, LeastSquaresOneOfKClassifierCV]


def counted(n_classes, n_features=3, n_rows=60):
    """X and counts; then each observation's row and label."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_features))
    counts = rng.poisson(np.exp(X[:, :3] @ rng.standard_normal((3, n_classes)) / 2))
    rows, labels = np.divmod(np.arange(counts.size).repeat(counts.ravel()), n_classes)
    return X, counts, rows, labels


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_counts_equal_repeated_rows(model, n_classes):
    X, counts, rows, labels = counted(n_classes)
    whole, repeated = clone(model).fit(X, counts), clone(model).fit(X[rows], labels)
    assert_allclose(whole.predict_proba(X), repeated.predict_proba(X), atol=1e-5)
    assert whole.score(X, counts) == pytest.approx(repeated.score(X[rows], labels))
    one_of_k = clone(model).fit(X[rows], sparse.csr_array(np.eye(n_classes)[labels]))
    assert_allclose(one_of_k.coef_, repeated.coef_)


def test_wide_counts_equal_repeated_rows():
    X, counts, rows, labels = counted(3, 200, 30)
    whole, repeated = (
        LeastSquaresOneOfKClassifier(50.0).fit(*data) for data in ((X, counts), (X[rows], labels))
    )
    assert_allclose(whole.predict_proba(X), repeated.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("scoring", [None, "neg_log_loss", "roc_auc"])
@pytest.mark.parametrize("search", SEARCHES)
def test_a_row_stays_whole_in_folds_whatever_the_order_of_classes(search, scoring):
    X, counts, rows, labels = counted(2)
    folds, grid, names = np.arange(len(X)) % 3, [0.1, 10.0], np.array(["b", "a"])
    whole = search(grid, cv=PredefinedSplit(folds), scoring=scoring).fit(
        X, pd.DataFrame(counts, columns=names)
    )
    repeated = search(grid, cv=PredefinedSplit(folds[rows]), scoring=scoring).fit(
        X[rows], names[labels]
    )
    assert_array_equal(whole.classes_, names)
    assert_allclose(whole.predict_proba(X), repeated.predict_proba(X)[:, ::-1], atol=1e-5)
    if scoring or search is CEELogisticClassifierCV:
        assert_allclose(whole.scores_, repeated.scores_, atol=1e-5)


def test_a_row_stays_whole_in_leave_one_out():
    X, counts, *_ = counted(3, n_rows=20)
    quick, slow = (
        LeastSquaresOneOfKClassifierCV([0.5, 5], cv=cv).fit(X, counts + 1)
        for cv in (None, PredefinedSplit(np.arange(20)))
    )
    assert_allclose(quick.scores_[0], np.average(slow.scores_, 0, counts.sum(axis=1) + 3))


@pytest.mark.parametrize(("n_rows", "n_classes"), [(50, 2), (50, 4), (60_000, 2), (30_000, 3)])
def test_a_student_recovers_its_teacher(n_rows, n_classes):
    X, y = overlapping(n_rows, 8, n_classes)
    teacher = CEELogisticClassifier(1.0).fit(X, y)
    soft = teacher.predict_proba(X)
    assert_allclose(CEELogisticClassifier().fit(X, soft).coef_, teacher.coef_, atol=1e-3)
    for model in CEELogisticClassifier("auto"), CEELogisticClassifierCV():
        assert np.abs(model.fit(X, soft.astype(np.float32)).predict_proba(X) - soft).mean() < 0.02


def test_a_class_that_is_never_the_largest_is_fitted():
    X, counts, *_ = counted(3, n_rows=20_000)
    counts[:, 0] += counts[:, 2]
    shares = counts.sum(axis=0) / counts.sum()
    for model in CEELogisticClassifier("auto"), LeastSquaresOneOfKClassifier("auto"):
        assert_allclose(
            np.average(model.fit(X, counts).predict_proba(X), 0, counts.sum(axis=1)),
            shares,
            atol=0.05,
        )


def test_counts_can_be_separated():
    X = np.arange(4.0)[:, np.newaxis]
    with pytest.warns(SeparationWarning):
        CEELogisticClassifier().fit(X, [[5, 0], [3, 2], [0, 4], [0, 5]])
    assert not CEELogisticClassifier().fit(X, [[5, 0], [3, 2], [1, 4], [0, 5]]).separated_


def test_batches_of_counts_add_up():
    X, counts, *_ = counted(3, n_rows=600)
    model = LeastSquaresOneOfKClassifier()
    for rows in np.split(np.arange(600), 6):
        model.partial_fit(X[rows], counts[rows])
    whole = clone(model).fit(X, counts)
    assert_allclose(model.coef_, whole.coef_)
    assert model.temperature_ == pytest.approx(whole.temperature_, rel=0.2)


def test_counts_are_drawn_as_their_observations():
    X, counts, rows, labels = counted(2)
    model = CEELogisticClassifier().fit(X, counts)
    display = BoundaryDisplay.from_estimator(model, X, counts, features=0, interval="fieller")
    assert_allclose(np.bincount(display.codes, display.weights), counts.sum(axis=0))
    losses = [
        LossSurfaceDisplay.from_estimator(model, *data, parameters=(0, 1)).losses
        for data in ((X, counts), (X[rows], labels))
    ]
    assert_allclose(*losses)
    plt.close("all")


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([[1, 1], [0, 1], [1, 0]], "multilabel.*OneVsRestClassifier.*counts.*sample_weight"),
        ([[2, 1], [-1, 1], [1, 0]], "-1.0 in row 1"),
        ([[2, 1], [1, 1], [1, np.nan]], "nan in row 2"),
        ([["a", "b"]] * 3, "must hold numbers"),
    ],
)
def test_a_bad_matrix_is_refused(y, message):
    with pytest.raises(ValueError, match=message):
        CEELogisticClassifier().fit(np.eye(3), y)


@pytest.mark.parametrize("search", SEARCHES)
def test_the_one_standard_error_rule(search):
    X, y = overlapping(200, 10)
    grid = np.logspace(-3, 3, 19)[np.random.default_rng(0).permutation(19)]
    model = search(grid, cv=5, refit="1se").fit(X, y)
    scores = model.scores_.reshape(5, -1)
    means = scores.mean(axis=0)
    close = grid[means >= means.max() - scores[:, means.argmax()].std(ddof=1) / 5**0.5]
    assert len(close) > 1
    assert model.C_ == close.min() if hasattr(model, "C_") else model.alpha_ == close.max()


def test_the_one_standard_error_rule_by_leave_one_out():
    X, y = overlapping(100, 3)
    quick, slow = (
        LeastSquaresOneOfKClassifierCV(np.logspace(-2, 3, 30), cv=cv, refit="1se").fit(X, y)
        for cv in (None, PredefinedSplit(np.arange(100)))
    )
    assert quick.alpha_ == slow.alpha_ > clone(quick).set_params(refit="best").fit(X, y).alpha_
