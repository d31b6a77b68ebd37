"""Boundaries, pictures and explanations through random pipelines on raw tables."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, load_iris
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline, make_union

from skl_linear import CEELogisticClassifier, DecisionBoundary, LeastSquaresOneOfKClassifier
from skl_linear.inspection import explain
from skl_linear.plot import BoundaryDisplay, ExplanationDisplay

pytestmark = pytest.mark.filterwarnings("ignore::skl_linear.MaskedClassWarning")
NUMERIC, SEEDS = ["a", "b", "c"], range(10)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def table(seed, n_rows=200):
    rng = np.random.default_rng(seed)
    numbers = rng.uniform(1, 5, (n_rows, 3))
    kind = rng.integers(3, size=n_rows)
    score = numbers @ [1, -1, 0.5] + kind + rng.logistic(size=n_rows) / 2
    X = pd.DataFrame(numbers * [1, 100, 0.01], columns=NUMERIC)
    X.insert(1, "kind", np.array(["$x", "<y>", "z"])[kind])
    X.loc[rng.choice(np.arange(20, n_rows), 10), "b"] = np.nan
    return X, pd.qcut(score, 2 + seed % 3, labels=False)


def fitted(seed, curve=None):
    rng, (X, y) = np.random.default_rng(seed), table(seed)

    def one_of(*steps):
        return steps[rng.integers(len(steps))]

    numbers = make_pipeline(
        SimpleImputer(add_indicator=curve is None and seed % 2 == 0),
        curve or "passthrough",
        one_of(pre.StandardScaler(), pre.MinMaxScaler(), pre.RobustScaler()),
        one_of(PCA(3, whiten=True), make_union(TruncatedSVD(1), SelectKBest(k=2)), "passthrough"),
    )
    encoder = one_of(pre.OneHotEncoder(), pre.OneHotEncoder(drop="first"), pre.OrdinalEncoder())
    columns = make_column_transformer((encoder, ["kind"]), (numbers, one_of(NUMERIC, [0, 2, 3])))
    model = one_of(CEELogisticClassifier(10.0), LeastSquaresOneOfKClassifier(0.1))
    return make_pipeline(columns, one_of(pre.MaxAbsScaler(), "passthrough"), model).fit(X, y), X, y


def classes_at(boundary, points):
    scores = points @ boundary.coef.T + boundary.intercept
    return scores.argmax(axis=1) if scores.shape[1] > 1 else 1 * (scores[:, 0] > 0)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_boundary_agrees_with_predict(seed):
    pipeline, X, _ = fitted(seed)
    for kind, rows in X.dropna().groupby("kind"):
        boundary = DecisionBoundary.from_estimator(pipeline, {"kind": kind})
        assert list(boundary.feature_names) == NUMERIC
        scores = rows[NUMERIC].to_numpy() @ boundary.coef.T + boundary.intercept
        assert_allclose(scores.squeeze(), pipeline.decision_function(rows), atol=1e-9)
    with pytest.raises(ValueError, match="'kind' is categorical"):
        DecisionBoundary.from_estimator(pipeline)


def test_a_curved_step_is_refused_by_name():
    with pytest.raises(ValueError, match="SplineTransformer"):
        DecisionBoundary.from_estimator(fitted(0, pre.SplineTransformer())[0], {"kind": "z"})


@pytest.mark.parametrize("seed", range(6))
def test_contributions_are_shap_values_in_an_additive_model(seed):
    shap = pytest.importorskip("shap")
    curve = [None, pre.SplineTransformer(), pre.FunctionTransformer(np.log)][seed // 2]
    pipeline, X, _ = fitted(seed, curve)
    found = explain(pipeline, X.iloc[[0]], X)

    def lead(masks):  # A row of zeros and ones says which columns take the explained row's value.
        rows = pd.concat(
            X.assign(**{name: X[name][0] for name in X.columns[mask > 0]}) for mask in masks
        )
        scores = pipeline.decision_function(rows)
        scores = np.column_stack((0 * scores, scores)) if scores.ndim == 1 else scores
        return (scores[:, found.predicted] - scores[:, found.runner_up]).reshape(-1, len(X)).mean(1)

    expected = shap.KernelExplainer(lead, np.zeros((1, 4))).shap_values(np.ones(4), l1_reg=0)
    assert_allclose(found.contributions, expected, atol=1e-8)
    assert found.interactions == pytest.approx(0, abs=1e-8)
    assert found.lead == pytest.approx(lead(np.ones((1, 4)))[0])


@pytest.mark.parametrize("seed", SEEDS)
def test_a_flip_flips_and_a_smaller_change_does_not(seed):
    pipeline, X, _ = fitted(seed, pre.PolynomialFeatures(include_bias=False) if seed % 2 else None)
    flipped = 0
    for row in (X.iloc[[index]] for index in range(2)):
        found = explain(pipeline, row.iloc[0], X)
        assert found.predicted == pipeline.predict(row)[0]
        total = found.baseline + found.contributions.sum() + found.interactions
        assert total == pytest.approx(found.lead)
        assert ("(interactions)" in found.to_frame().index) == bool(seed % 2)
        for name, value in found.flips.items():
            flipped += 1
            assert pipeline.predict(row.assign(**{name: value}))[0] != found.predicted
            if name != "kind":
                short = row.assign(**{name: 0.999 * value + 0.001 * row[name]})
                assert pipeline.predict(short)[0] == found.predicted
    assert flipped


def test_every_form_of_the_data_gives_the_same_explanation():
    X, y = load_iris(return_X_y=True, as_frame=True)
    named, plain = (CEELogisticClassifier(1.0).fit(data, y) for data in (X, X.to_numpy()))
    expected, matrix, polars = explain(named, X.iloc[60], X), sparse.csr_array(X), pl.DataFrame(X)
    for found in (
        explain(named, polars[60], polars),
        explain(named, X.iloc[60, ::-1].to_dict(), X),
        explain(plain, X.to_numpy()[60], X.to_numpy()),
        explain(plain, matrix[[60]], matrix),
    ):
        assert_allclose(found.contributions, expected.contributions, atol=1e-9)
        assert_allclose(list(found.flips.values()), list(expected.flips.values()))
    with pytest.raises(ValueError, match="one row"):
        explain(named, X.iloc[:2], X)


def test_names_stay_text_in_an_explanation():
    pipeline, X, _ = fitted(0)
    for kind in "$x", "<y>":
        display = ExplanationDisplay.from_estimator(pipeline, X[:1].assign(kind=kind), X)
        display.figure_.canvas.draw()
        assert f"kind = {kind}" in [label.get_text() for label in display.ax_.get_yticklabels()]
        assert "<y>" not in display.explanation.to_html()


@pytest.mark.parametrize("seed", [0, 1, 3, 4])
def test_in_the_plane_every_row_lies_in_the_region_of_its_prediction(seed):
    pipeline, X, y = fitted(seed, pre.SplineTransformer() if seed > 2 else None)
    display = BoundaryDisplay.from_estimator(pipeline, X, y)
    assert_array_equal(classes_at(display.boundary, display.X), pipeline.predict(X))
    assert display.rings_ is None


def test_with_many_classes_the_plane_says_how_true_it_is():
    X, y = load_digits(n_class=6, return_X_y=True)
    model = LeastSquaresOneOfKClassifier(1.0).fit(X, y)
    display = BoundaryDisplay.from_estimator(model, X, y)
    is_true = classes_at(display.boundary, display.X) == model.predict(X)
    assert f"{np.floor(1000 * is_true.mean()) / 10:g}%" in display.note
    assert len(display.rings_.get_offsets()) == np.sum(~is_true)


@pytest.mark.parametrize("features", ["a", ["b", "a"]])
@pytest.mark.parametrize("curve", [None, pre.FunctionTransformer(np.log)])
def test_a_slice_says_what_it_holds_and_marks_the_rows_that_differ(features, curve):
    pipeline, X, y = fitted(3, curve)
    display = BoundaryDisplay.from_estimator(pipeline, X, y, features=features)
    display.figure_.canvas.draw()
    held = {"kind": X["kind"].mode()[0], **X[NUMERIC].drop(columns=features).mean()}
    assert f"kind = {held['kind']}" in display.note
    rows = X.dropna(subset=features)
    differs = pipeline.predict(rows.assign(**held)) != pipeline.predict(rows)
    assert_array_equal(display.differs, differs)
