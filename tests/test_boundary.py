import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    PolynomialFeatures,
    RobustScaler,
    StandardScaler,
)

from skl_linear import CEELogisticClassifier, DecisionBoundary

from .problems import both_estimators, overlapping


@both_estimators
@pytest.mark.parametrize("n_classes", [2, 4])
def test_each_hyperplane_says_which_of_its_pair_is_likelier(estimator, n_classes):
    X, y = overlapping(300, 5, n_classes)
    model = estimator().fit(X, y)
    boundary, probabilities = model.decision_boundary_, model.predict_proba(X)
    assert len(boundary.pairs) == n_classes * (n_classes - 1) // 2
    for (first, second), normal, offset in zip(
        boundary.pairs, boundary.normals, boundary.offsets, strict=True
    ):
        assert_array_equal(
            X @ normal + offset > 0, probabilities[:, second] > probabilities[:, first]
        )


@pytest.mark.parametrize("seed", range(20))
def test_points_are_where_the_winner_changes(seed):
    rng = np.random.default_rng(seed)
    slopes, offsets = rng.integers(-3, 4, (2, 6))
    points = DecisionBoundary(slopes[:, None], offsets, range(6)).points
    grid = np.arange(-8, 8, 1e-3) + np.pi * 1e-5
    changes = np.flatnonzero(np.diff((np.outer(grid, slopes) + offsets).argmax(axis=1)))
    assert_allclose(points, grid[changes], atol=1.1e-3)


def test_only_a_single_point_is_a_number():
    assert f"{DecisionBoundary([[4.0]], [-1.0], [0, 1]):.2f}" == "0.25"
    with pytest.raises(TypeError, match="0 values.*points"):
        float(DecisionBoundary([[0.0]], [1.0], [0, 1]))
    with pytest.raises(TypeError, match="2 values.*points"):
        float(DecisionBoundary([[-1.0], [0.0], [1.0]], [0.0, 1.0, 0.0], [0, 1, 2]))
    with pytest.raises(TypeError, match="2 features.*normals"):
        float(DecisionBoundary([[1.0, 1.0]], [1.0], [0, 1]))


def test_repr_is_the_named_equation_and_stays_short():
    boundary = DecisionBoundary([[-2.0, 0.0, 0.5]], [1.0], ["no", "yes"], ["age", "pay", "dose"])
    assert f"{boundary}" == "DecisionBoundary('yes' over 'no' where -2 age + 0.5 dose + 1 > 0)"
    rng = np.random.default_rng(0)
    text = repr(DecisionBoundary(rng.random((1000, 2048)), rng.random(1000), range(1000)))
    assert len(text) < 1200
    assert "2,042 more" in text
    assert "499,494 more pairs" in text


def test_it_is_immutable_and_detached_from_the_model():
    X, y = overlapping(100, 2)
    model = CEELogisticClassifier().fit(pd.DataFrame(X, columns=["u", "v"]), y)
    boundary, coef = pickle.loads(pickle.dumps(model.decision_boundary_)), model.coef_.copy()
    model.coef_[:] = 0
    assert_array_equal(boundary.normals, coef)
    assert boundary.feature_names == ("u", "v")
    with pytest.raises(AttributeError):
        boundary.normals = coef
    with pytest.raises(ValueError, match="read-only"):
        boundary.normals[0] = 0
    with pytest.raises(NotFittedError):
        _ = CEELogisticClassifier().decision_boundary_


def area(polygon):
    x, y = (polygon - polygon[0]).T
    return (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def random_planes(seed):
    """Half have small whole coefficients: vertical lines, repeated classes, three-way ties."""
    rng = np.random.default_rng(seed)
    shape = rng.integers(3, 12), 3
    return rng.integers(-2, 3, shape).astype(float) if seed % 2 else rng.standard_normal(shape)


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize(
    ("scale", "origin"), [((1, 1), (0, 0)), ((2.0**-30, 2.0**33), (0, 2.0**50))]
)
def test_regions_tile_the_window_and_segments_are_their_true_borders(seed, scale, origin):
    planes = random_planes(seed)
    coef = planes[:, :2] / scale
    boundary = DecisionBoundary(coef, planes[:, 2] - coef @ origin, range(len(planes)))
    window = np.outer(scale, [-2, 2]) + np.array(origin)[:, None]
    regions = {k: (corners - origin) / scale for k, corners in boundary.regions(*window).items()}
    assert sum(map(area, regions.values())) == pytest.approx(16, rel=1e-8)
    points = np.random.default_rng(seed).uniform(-2, 2, (500, 2))
    winners = (points @ planes[:, :2].T + planes[:, 2]).argmax(axis=1)
    for label, corners in regions.items():
        assert_array_equal(Path(corners).contains_points(points), winners == label)

    length = 0
    for pair, ends in boundary.segments(*window).items():
        ends = (ends - origin) / scale
        scores = np.linspace(*ends, 5) @ planes[:, :2].T + planes[:, 2]
        assert_allclose(scores[:, pair], np.tile(scores.max(axis=1), (2, 1)).T, atol=1e-8)
        assert set(pair) <= set(regions)
        length += np.linalg.norm(ends[1] - ends[0])
    perimeters = sum(np.hypot(*(c - np.roll(c, 1, axis=0)).T).sum() for c in regions.values())
    assert 2 * length + 16 == pytest.approx(perimeters)


def test_a_flat_model_has_one_region_and_no_border():
    boundary = DecisionBoundary([[0.0, 0.0]], [0.0], ["a", "b"])
    assert list(boundary.regions((0, 1), (1, 0))) == ["a"]
    assert boundary.segments((0, 1), (0, 1)) == {}
    assert boundary.distance([[3, 4]]) == [-np.inf]


@both_estimators
@pytest.mark.parametrize("probability", [0.01, 0.5, 0.9])
def test_at_is_where_predict_proba_has_that_value(estimator, probability):
    X, y = overlapping(300, 3)
    model = estimator().fit(X, y)
    point = float(model.decision_boundary_.at(0.3).at(probability).slice({0: 1.5, "x2": -1}))
    assert model.predict_proba([[1.5, point, -1]])[0, 1] == pytest.approx(probability)


def test_distance_is_to_the_nearest_true_border():
    planes = random_planes(4)
    boundary = DecisionBoundary(planes[:, :2], planes[:, 2], range(len(planes)))
    points = np.random.default_rng(0).uniform(-2, 2, (30, 2))
    ends = np.array(list(boundary.segments((-50, 50), (-50, 50)).values()))
    along = ends[:, 1] - ends[:, 0]
    offsets = points[:, None] - ends[:, 0]
    shares = np.clip((offsets * along).sum(-1) / (along**2).sum(-1), 0, 1)
    expected = np.linalg.norm(offsets - shares[..., None] * along, axis=-1).min(axis=1)
    assert_allclose(boundary.distance(sparse.csr_array(points)), expected)
    assert_allclose(DecisionBoundary([[3, 4]], [-5], [0, 1]).distance([[0, 0], [3, 4]]), [-1, 4])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda b: b.points, "1 feature.*slice"),
        (lambda b: b.regions((0, 1), (0, 1)), "2 features.*slice"),
        (lambda b: b.slice({"a": 0}).segments((0, 0), (0, 1)), "xlim"),
        (lambda b: b.slice({"weight": 1}), "no feature 'weight'"),
        (lambda b: b.slice({3: 1}), "no feature 3"),
        (lambda b: b.slice({"a": 1, 0: 2}), "at most once"),
        (lambda b: b.slice({"a": np.nan}), "finite"),
        (lambda b: b.at(1.0), "probability"),
        (lambda b: b.distance(pd.DataFrame([[1, 2, 3]], columns=list("cba"))), "same order"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call(DecisionBoundary([[1, 2, 3]], [0], [0, 1], list("abc")))


def scaled(estimator):
    return make_pipeline(RobustScaler(), "passthrough", make_pipeline(MaxAbsScaler()), estimator())


F1_OF_NO = make_scorer(f1_score, pos_label="no")
WRAPPERS = {
    "standard": lambda e: make_pipeline(StandardScaler(), e()),
    "half standard": lambda e: make_pipeline(
        StandardScaler(with_mean=False), StandardScaler(with_std=False), e()
    ),
    "min-max": lambda e: make_pipeline(MinMaxScaler((-3, 7)), e()),
    "nested": scaled,
    "search": lambda e: GridSearchCV(scaled(e), {"robustscaler__with_centering": [True, False]}),
    "fixed": lambda e: FixedThresholdClassifier(scaled(e), threshold=0.8),
    "fixed, auto": lambda e: FixedThresholdClassifier(e()),
    "fixed on the other class": lambda e: FixedThresholdClassifier(
        e(), threshold=0.8, pos_label="no"
    ),
    "fixed score": lambda e: make_pipeline(
        StandardScaler(),
        FixedThresholdClassifier(e(), threshold=-0.2, response_method="decision_function"),
    ),
    "tuned": lambda e: TunedThresholdClassifierCV(scaled(e), cv=2),
    "tuned on the other class": lambda e: TunedThresholdClassifierCV(e(), scoring=F1_OF_NO, cv=2),
}


@both_estimators
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapped_boundary_agrees_with_the_wrapper(estimator, wrapper):
    X, y = overlapping(400, 3)
    X = pd.DataFrame(X * [1e-3, 1, 1e4] + [5, 0, 1e6], columns=["a", "b", "c"])
    model = WRAPPERS[wrapper](estimator).fit(X, np.array(["no", "yes"])[y])
    boundary = DecisionBoundary.from_estimator(model)
    assert boundary.feature_names == ("a", "b", "c")
    assert_array_equal(boundary.distance(X) > 0, model.predict(X) == "yes")


@pytest.mark.parametrize("step", [PolynomialFeatures(), MinMaxScaler(clip=True)])
def test_a_step_that_is_not_affine_is_refused_by_name(step):
    pipeline = Pipeline([("bend", step), ("fit", CEELogisticClassifier())]).fit(*overlapping(200))
    with pytest.raises(ValueError, match="Step 'bend'.*affine"):
        DecisionBoundary.from_estimator(pipeline)


@pytest.mark.parametrize("clip", [True, np.True_])
def test_a_clipping_scaler_is_refused(clip):
    pipeline = make_pipeline(MinMaxScaler(clip=clip), CEELogisticClassifier()).fit(*overlapping(50))
    with pytest.raises(ValueError, match="clip=True"):
        DecisionBoundary.from_estimator(pipeline)
