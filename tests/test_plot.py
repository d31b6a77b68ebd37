import pickle
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skl_linear import (
    CEELogisticClassifier,
    CEELogisticClassifierCV,
    LeastSquaresOneOfKClassifier,
    LeastSquaresOneOfKClassifierCV,
)
from skl_linear.datasets import make_two_class_weights
from skl_linear.inference import boundary_interval
from skl_linear.plot import BoundaryDisplay, LossSurfaceDisplay, OddsRatioDisplay, PathDisplay

from .problems import both_estimators, budworm, overlapping, two_and_three_classes


def legend_texts(display):
    return [text.get_text() for text in display.ax_.get_legend().get_texts()]


def test_matplotlib_is_imported_only_by_the_plot_module():
    code = "import sys, skl_linear; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@two_and_three_classes
def test_one_feature_shows_the_probabilities_and_the_boundary(n_classes):
    X, y = overlapping(200, 1, n_classes, seed=3)
    model = CEELogisticClassifier().fit(X, y)
    display = BoundaryDisplay.from_estimator(model, X, y, xlim=(-50, 50))
    grid, heights = display.curves_[-1].get_data()
    assert_allclose(heights, model.predict_proba(grid[:, None])[:, -1], atol=1e-12)
    drawn = sorted(ends[0, 0] for ends in display.borders_.get_segments())
    assert_allclose(drawn, model.decision_boundary_.points)
    assert sum(len(points.get_offsets()) for points in display.points_.values()) == len(y)
    assert display.figure_ is display.ax_.figure


def test_least_squares_shows_its_line():
    X, y = make_two_class_weights()
    display = BoundaryDisplay.from_estimator(LeastSquaresOneOfKClassifier().fit(X, y), X, y)
    grid, heights = display.curves_[0].get_data()
    assert_allclose(heights, np.polyval(np.polyfit(X[:, 0], y, 1), grid))
    assert legend_texts(display)[0] == "boundary: 1.243"


@both_estimators
@pytest.mark.parametrize("shading", [False, True])
def test_a_slice_of_a_pipeline_agrees_with_its_predictions(estimator, shading):
    X, y = overlapping(300, 4, 3)
    X = pd.DataFrame(X * [1, 10, 100, 1000] + 50, columns=list("abcd"))
    model = make_pipeline(StandardScaler(), estimator()).fit(X, np.array(list("uvw"))[y])
    ax = plt.subplot()
    display = BoundaryDisplay.from_estimator(
        model, X, features=["d", "b"], values={"a": 49}, shading=shading, ax=ax
    )
    assert display.ax_ is ax
    assert (ax.get_xlabel(), ax.get_ylabel(), legend_texts(display)) == ("d", "b", list("uvw"))
    assert (display.shading_ is not None) == shading
    predicted = model.predict(X.assign(a=49, c=X.c.mean()))
    for label, patch in display.regions_.items():
        assert_array_equal(Path(patch.get_xy()).contains_points(X[["d", "b"]]), predicted == label)


@pytest.mark.parametrize("display_class", [BoundaryDisplay, LossSurfaceDisplay])
@pytest.mark.parametrize("n_features", [1, 2])
def test_names_stay_text(display_class, n_features):
    X, y = overlapping(100, n_features)
    X = pd.DataFrame(X, columns=[r"$\\bad{ to $", "$5 to $10"][:n_features])
    y = np.array(["$^$", "_hidden"])[y]
    display = display_class.from_estimator(CEELogisticClassifier().fit(X, y), X, y)
    display.figure_.canvas.draw()
    with_dollars = [text for text in display.figure_.findobj(Text) if "$" in text.get_text()]
    assert with_dollars
    assert not any(text.get_parse_math() for text in with_dollars)
    assert display_class is LossSurfaceDisplay or "_hidden" in legend_texts(display)


def test_eleven_classes_have_distinct_colours():
    X, y = overlapping(600, 2, 11)
    display = BoundaryDisplay.from_estimator(
        CEELogisticClassifier().fit(X, y), sparse.csr_array(X), y
    )
    assert len({tuple(points.get_facecolor()[0]) for points in display.points_.values()}) == 11


def test_a_million_points_are_thinned_but_outliers_stay():
    X, y = overlapping(10**6, 2)
    X[5], y[5] = (9, 9), 0
    display = BoundaryDisplay.from_estimator(LeastSquaresOneOfKClassifier().fit(X, y), X, y)
    assert sum(len(points.get_offsets()) for points in display.points_.values()) < 30_000
    assert [9, 9] in display.points_[0].get_offsets().tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": [0, 1, 2]}, "one or two"),
        ({"features": [0], "values": {0: 1}}, "not in values"),
        ({"features": ["age"]}, "no feature 'age'"),
        ({"y": np.full(50, 7)}, "class 7"),
        ({"response": "odds"}, "response must be"),
    ],
)
def test_misuse_is_explained(options, message):
    X, y = overlapping(50, 3)
    with pytest.raises(ValueError, match=message):
        BoundaryDisplay.from_estimator(CEELogisticClassifier(C=1).fit(X, y), X, **options)


@both_estimators
@two_and_three_classes
@pytest.mark.parametrize("kind", ["contour", "surface"])
def test_the_loss_surface_is_the_log_loss(estimator, n_classes, kind):
    X, y = overlapping(1500, 3, n_classes)
    weights = np.linspace(0, 2, len(y))
    model = estimator().fit(X, y, weights)
    display = LossSurfaceDisplay.from_estimator(
        model,
        X,
        y,
        weights,
        parameters=("x2", "intercept"),
        target_class=1,
        grid_resolution=9,
        kind=kind,
    )
    assert display.is_optimum == (estimator is CEELogisticClassifier)
    assert (display.ax_.name == "3d") == (kind == "surface")
    row = 1 if n_classes > 2 else 0
    model.coef_[row, 2], model.intercept_[row] = display.grid[0][2], display.grid[1][5]
    expected = log_loss(y, model.predict_proba(X), sample_weight=weights)
    assert display.losses[5, 2] == pytest.approx(expected)


@pytest.mark.parametrize(
    "model",
    [CEELogisticClassifierCV(l1_ratios=[0.5, 1]), LeastSquaresOneOfKClassifierCV([9, 1, 99])],
)
@two_and_three_classes
def test_the_path_shows_scores_and_named_coefficients(model, n_classes):
    X, y = overlapping(200, 3, n_classes)
    pipeline = make_pipeline(StandardScaler(), model).fit(pd.DataFrame(X, columns=list("a$c")), y)
    display = PathDisplay.from_estimator(pipeline)
    display.figure_.canvas.draw()
    values, scores = display.score_line_.get_data()
    assert values[scores.argmax()] == display.chosen == (getattr(model, "C_", None) or model.alpha_)
    assert scores.max() == pytest.approx(model.scores_.mean(axis=0).max())
    assert {name[0] for name in display.coef_lines_} <= set("a$c")
    assert (display.spread_ is None) == hasattr(model, "alpha_")


def test_the_interval_and_its_band_are_drawn():
    X, y, weights = budworm()
    model = CEELogisticClassifier().fit(X, y, weights)
    options = {"values": {0: 0}, "interval": "fieller", "sample_weight": weights}
    display = BoundaryDisplay.from_estimator(model, X, y, **options)
    _, low, high = boundary_interval(model, X, y, weights, values={0: 0})
    assert_allclose(display.interval_.get_xdata(), [low, high])
    assert_allclose(display.points_["observed"].get_offsets()[:2], [[0, 0], [1, 2 / 20]])
    assert "95% band" in legend_texts(display)


@two_and_three_classes
def test_the_forest_plot_shows_the_odds_ratios(n_classes):
    X, y = overlapping(300, 2, n_classes)
    X = pd.DataFrame(X[:, [0, 1, 1]], columns=["$\\bad{$", "twin", "other twin"])
    model = CEELogisticClassifier().fit(X, y)
    display = OddsRatioDisplay.from_estimator(model, X, y, per={0: 2})
    display.figure_.canvas.draw()
    drawn = np.array(display.intervals_[n_classes - 1].lines[0].get_xdata(), float)
    assert_allclose(drawn, np.atleast_2d(display.summary.odds_ratio)[-1, 1:] ** 2)
    texts = [text.get_text() for text in display.ax_.texts]
    assert texts.count("not identified") == 2
    assert any(text.startswith(f"{drawn[0]:#.3g} (") for text in texts)


def test_values_may_be_a_series_and_every_figure_pickles():
    X, y = overlapping(200, 3)
    X = pd.DataFrame(X, columns=["a", "b", "c"])
    model = CEELogisticClassifier().fit(X, y)
    displays = [
        BoundaryDisplay.from_estimator(model, X, y, values=values, interval="fieller")
        for values in (X.iloc[0, 1:], X.iloc[0, 1:].to_dict())
    ]
    assert float(displays[0].boundary) == float(displays[1].boundary)
    displays.append(OddsRatioDisplay.from_estimator(model, X, y, per=X.std()))
    displays.append(PathDisplay.from_estimator(CEELogisticClassifierCV([1, np.inf]).fit(X, y)))
    for display in displays:
        assert len(pickle.loads(pickle.dumps(display.figure_)).axes) == len(display.figure_.axes)
