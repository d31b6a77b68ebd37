"""Separation is decided by proof, and told in the user's terms."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

from skl_linear import AutoPenaltyWarning, CEELogisticClassifier, SeparationWarning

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


def fit_separated(X, y, message=None, **options):
    with pytest.warns(SeparationWarning, match=message) as caught:
        model = CEELogisticClassifier(**options).fit(X, y)
    assert len(caught) == 1
    assert caught[0].filename == __file__
    assert len(str(caught[0].message)) < 300
    assert model.separated_
    assert_array_equal(
        parameters(model), parameters(CEELogisticClassifier("auto", **options).fit(X, y))
    )
    return model


def test_the_cause_is_a_count_a_value_and_a_class():
    table = r_table("MASS", "birthwt")
    X = pd.get_dummies(table[["age", "ptl"]], columns=["ptl"], drop_first=True)
    fit_separated(X, table.low, "The 1 row with ptl_3=1 has y=0, so there is no finite optimum")
    X = pd.DataFrame({"ptl": 3 * (table.ptl == 3) + 0 * table.ptl, "age": table.age})
    fit_separated(X, table.low, "The 1 row with ptl=3 has y=0")


def test_iris_names_setosa():
    iris = load_iris(as_frame=True)
    fit_separated(
        iris.data, iris.target_names[iris.target], r"50 rows with petal .*<.* all have y='setosa'"
    )


def test_a_category_that_lacks_one_of_three_classes():
    X, y = overlapping(300, 2, 3)
    X[:, 0] = (np.arange(300) < 30) & (y != 2)
    fit_separated(X, y, f"None of the {X[:, 0].sum():.0f} rows with x0=1 has y=2")


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
def test_complete_separation(load):
    X, y = load(return_X_y=True)
    fit_separated(X, y, f"All {len(y)} rows can be classified right")


def test_firth_is_advised_only_where_it_would_be_accepted():
    X, y = overlapping(100, 2, 3)
    for options in {}, {"bounds": (0, None)}:
        with pytest.warns(SeparationWarning) as caught:
            CEELogisticClassifier(**options).fit(X, X[:, 0] > 0)
        assert ("firth" in str(caught[0].message)) == (not options)


@pytest.mark.parametrize("batch", range(6))
def test_the_verdict_agrees_with_a_linear_program(batch):
    verdicts = set()
    for seed in range(50 * batch, 50 * batch + 50):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((rng.integers(6, 40), rng.integers(1, 5 if seed % 5 else 50)))
        X = np.round(X) if seed % 2 else X
        X[0] += 1
        X = np.repeat(X, 3, axis=0) if seed % 10 == 0 else X  # Wide, but perhaps not separated.
        y = draw_labels(X, rng.integers(2, 5), rng, rng.uniform(0.5, 4))
        y[:2] = 0, 1
        y = np.unique(y, return_inverse=True)[1]
        model, verdict = fit_quietly(CEELogisticClassifier(), X, y), reference.separation(X, y)
        assert model.separated_ == (verdict is not None), seed
        assert (model.C_ == np.inf) == (verdict is None), seed
        assert verdict != "complete" or len(y) >= 20 or model.score(X, y) == 1, seed
        verdicts.add(verdict)
    assert verdicts == {None, "quasi", "complete"}


@two_and_three_classes
def test_wide_data_whose_rows_each_hold_every_class_are_not_separated(n_classes):
    X = np.repeat(overlapping(8, 60)[0], n_classes + 1, axis=0)
    y = np.tile([0, *range(n_classes)], 8)
    model = CEELogisticClassifier().fit(X, y)
    assert_allclose(model.predict_proba(X)[:, 0], 2 / (n_classes + 1))


@two_and_three_classes
@pytest.mark.parametrize("shape", [(500, 4), (80_000, 6), (6000, 210)])
@pytest.mark.parametrize("hidden", [False, True])
def test_five_separated_rows_are_found_at_any_size(n_classes, shape, hidden):
    """A column, or only the difference of two, singles them out."""
    X, y = overlapping(*shape, n_classes)
    X[:, 0] = X[:, 1] if hidden else 0
    X[100:105, 0] += 1
    y[100:105] = 1
    fit_separated(
        X, y, "5 rows of class 1 .* columns [01], [01]," if hidden else "5 rows with x0=1"
    )


@pytest.mark.parametrize("n_rows", [3000, 100_000])
@pytest.mark.parametrize("offset", [0, 0.5])
def test_a_pure_category_of_a_rare_class_is_found(n_rows, offset):
    """Here one Newton step can throw the rows so far that their curvature underflows."""
    X, _ = overlapping(n_rows, 2)
    y = 1 * (np.arange(n_rows) < 4)
    X[:, 0] = offset + (np.arange(n_rows) < 2)
    fit_separated(X, y, "2 rows with x0=1(.5)? all have y=1")


@both_formats
def test_a_pure_level_of_a_full_one_hot_coding_is_named_alone(form):
    rng = np.random.default_rng(0)
    X, y = one_hot(400, [8], rng).toarray(), rng.integers(2, size=400)
    y[X[:, 5] == 1] = 0
    fit_separated(form(X), y, "rows with x5=1 all have y=0")


def test_a_dropped_level_that_is_pure_is_found_among_1500():
    levels = np.repeat(np.arange(1500), 10)
    y = np.where(levels == 0, 1, np.arange(15_000) % 10 < 3 + levels % 4)
    X = sparse.csr_array((np.ones(15_000), (np.arange(15_000), levels)))[:, 1:]
    fit_separated(X, y, "10 rows of class 1")


@pytest.mark.parametrize("value", [999_999_999, 1e12])
def test_placeholders_among_many_classes_are_not_separation(value):
    X, y = overlapping(1500, 12, 25)
    X[[3, 700, 1200], [0, 5, 9]] = value
    model = CEELogisticClassifier().fit(X, y)
    assert model.dual_gap_ < 2e-6


@two_and_three_classes
def test_separable_text_like_data(n_classes):
    X, y = overlapping(400, 1500, n_classes, density=0.01)
    fit_separated(sparse.csr_array(X), y)


def test_over_5000_parameters_fall_back_without_a_claim_of_separation():
    X, y = overlapping(300, 600, 10)
    with pytest.warns(AutoPenaltyWarning, match="over 5,000 parameters"):
        model = CEELogisticClassifier().fit(X, y)
    assert not model.separated_


@pytest.mark.parametrize("overlap", [1e-2, 1e-5])
@pytest.mark.parametrize("n_rows", [40, 30_000])
def test_a_slight_overlap_is_not_separation(overlap, n_rows):
    x = np.append(np.linspace(-1, 1, n_rows), [-overlap, overlap])
    y = np.append(x[:-2] > 0, [True, False])
    model = CEELogisticClassifier().fit(x[:, None], y)
    assert not model.separated_
    assert_allclose(model.coef_, reference.logistic(x[:, None], y)[0][:, 1:], rtol=1e-3)
