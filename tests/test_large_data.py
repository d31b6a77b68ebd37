"""Memory maps and Dask."""

import os
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from skl_linear import (
    CEELogisticClassifier,
    CEELogisticClassifierCV,
    LeastSquaresOneOfKClassifier,
    SeparationWarning,
)
from skl_linear.inference import summarize

from .problems import both_estimators, overlapping, parameters, two_and_three_classes

dask = pytest.importorskip("dask")
da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

MODELS = [
    CEELogisticClassifier(),
    CEELogisticClassifier(0.01, class_weight="balanced"),
    CEELogisticClassifier(0.01, l1_ratio=1),
    LeastSquaresOneOfKClassifier(1.0, class_weight="balanced"),
]


@both_estimators
@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
def test_a_memory_map_is_never_copied_whole(estimator, dtype, tmp_path):
    X, y = overlapping(200_000, 100)
    X = np.round(100 * X + 5000)
    np.save(tmp_path / "X.npy", X.astype(dtype))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    tracemalloc.start()
    probabilities = estimator().fit(mapped, y).predict_proba(mapped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4
    assert_allclose(probabilities, estimator().fit(X, y).predict_proba(X), atol=1e-3)


def as_dask(kind, X, y, weights):
    """Rows are sorted, so most chunks hold one class. One is empty, and one has no weight."""
    sizes = (len(y) // 2, 0, 10, len(y) - len(y) // 2 - 10)
    if kind == "frame":
        frame = dd.from_pandas(
            pd.DataFrame(X).add_prefix("x").assign(y=y, w=weights), npartitions=5
        )
        frame = frame[frame.w > 0]
        return frame.drop(columns=["y", "w"]), frame.y, frame.w
    chunked = da.from_array(X, (sizes, 3 if kind == "dense" else -1))
    if kind == "sparse package":
        return chunked.map_blocks(pytest.importorskip("sparse").COO), y, weights
    if kind == "sparse":
        return chunked.map_blocks(sparse.csr_matrix), y, weights
    y, weights = (
        da.from_array(y, 777 if kind == "dense" else (sizes,)),
        da.from_array(weights, (sizes,)),
    )
    return (
        (chunked, y, weights)
        if kind == "dense"
        else (chunked[weights >= 0], y[weights >= 0], weights[weights >= 0])
    )


@pytest.mark.parametrize("model", MODELS, ids=repr)
@two_and_three_classes
@pytest.mark.parametrize("kind", ["dense", "sparse", "sparse package", "unknown sizes", "frame"])
def test_dask_gives_the_in_memory_model(model, n_classes, kind):
    X, y = overlapping(20_000, 5, n_classes, density=0.7)
    X, y = X[np.argsort(y)] + np.eye(5)[0] * 1e8, np.array(list("abc"))[np.sort(y)]
    weights = np.random.default_rng(0).integers(0, 3, len(y)) * 1.0
    weights[10_000:10_010] = 0
    expected = clone(model).fit(X, y, weights)
    given = as_dask(kind, X, y, weights)
    fitted = clone(model).fit(*given)
    assert fitted.classes_.tolist() == expected.classes_.tolist()
    lazy, rows = fitted.predict_proba(given[0]), weights > (0 if kind == "frame" else -1)
    assert isinstance(lazy, da.Array)
    assert_allclose(lazy.compute(), expected.predict_proba(X[rows]), atol=1e-3)
    assert np.mean(fitted.predict(given[0]).compute() == expected.predict(X[rows])) > 0.999
    assert fitted.score(*given) == pytest.approx(expected.score(X, y, weights), abs=1e-3)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_only_sums_and_samples_reach_the_client(model):
    X, y = overlapping(400_000, 30)
    sizes = []

    def measured(graph, keys, **options):
        result = dask.get(graph, keys)
        sizes.append(len(distributed.protocol.pickle.dumps(result)))
        return result

    with dask.config.set(scheduler=measured):
        fitted = clone(model).fit(da.from_array(X, (100_000, -1)), da.from_array(y, 100_000))
        passes = len(sizes)
        lazy = fitted.predict(da.from_array(X))
        assert len(sizes) == passes
    assert 2 < passes < 20
    assert sum(sizes) < X.nbytes / 10
    expected = fitted.predict(X)
    fitted.fit(X[:99, :2], y[:99])
    assert_array_equal(lazy.compute(), expected)


def test_separation_and_firth_work_on_dask():
    X, y = overlapping(2000, 3)
    X[:, 0] = y * (np.arange(2000) < 30)
    chunked = da.from_array(X, (700, -1))
    with pytest.warns(SeparationWarning, match="rows with x0=1 all have y=1"):
        models = [CEELogisticClassifier().fit(given, y) for given in (X, chunked)]
    assert_allclose(*map(parameters, models), atol=1e-6)
    models = [CEELogisticClassifier(firth=True).fit(given, y) for given in (X, chunked)]
    assert_allclose(*map(parameters, models), atol=1e-6)


@both_estimators
def test_bad_dask_input_gets_the_usual_errors(estimator):
    X, y = overlapping(3000, 2)
    X[2500, 1] = np.nan
    frame = dd.from_pandas(pd.DataFrame(X, columns=["a", "b"]), npartitions=3)
    with pytest.raises(ValueError, match="NaN, in column 'b'"):
        estimator().fit(frame, y)
    with pytest.raises(ValueError, match="column 'c'.*OneHotEncoder"):
        estimator().fit(frame.assign(c="text"), y)
    with pytest.raises(ValueError, match="3,000 rows, but y has 2,999"):
        estimator().fit(frame, y[1:])
    with pytest.raises(ValueError, match="same order"):
        estimator().fit(frame.fillna(0), y).predict(frame[["b", "a"]])


def test_whatever_does_not_take_dask_says_so():
    X, y = overlapping(100, 2)
    model, lazy = CEELogisticClassifier().fit(X, y), da.from_array(X)
    for call in (
        lambda: CEELogisticClassifierCV().fit(lazy, y),
        lambda: LeastSquaresOneOfKClassifier().partial_fit(lazy, y, [0, 1]),
        lambda: summarize(model, lazy, y),
        lambda: model.decision_boundary_.distance(lazy),
        lambda: model.fit(X, da.from_array(y)),
    ):
        with pytest.raises(TypeError, match=r"Dask collection.*compute\(\)"):
            call()


def die_on_the_third_pass(chunk, counter, block_id=None):
    if block_id[0] == 1:
        with counter.open("a") as file:
            file.write("x")
        if counter.stat().st_size == 3:
            os._exit(1)
    return chunk


def test_a_cluster_gives_the_same_model_when_a_worker_dies(tmp_path):
    X, y = overlapping(40_000, 5, 3)
    counter, options = tmp_path / "reads", {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    expected = [
        estimator().fit(X, y) for estimator in (CEELogisticClassifier, LeastSquaresOneOfKClassifier)
    ]
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster),
    ):
        chunked = da.from_array(X, (10_000, -1)).map_blocks(
            die_on_the_third_pass, counter, meta=X[:0]
        )
        for model in expected:
            assert_allclose(
                clone(model).fit(chunked, y).predict_proba(X), model.predict_proba(X), atol=1e-3
            )
    assert counter.stat().st_size > 5


def matrix_targets(kind, n_classes):
    """Its first chunk of 100 rows holds only labels, and its second only 0 and 1."""
    X, y = overlapping(600, 4, n_classes)
    rng, held = np.random.default_rng(0), np.eye(n_classes)[y]
    if kind == "soft":
        held[200:] = 0.7 * held[200:] + 0.3 * rng.dirichlet(np.ones(n_classes), 400)
    if kind == "counts":
        held[100:200] = rng.integers(2, size=(100, n_classes))
        held[200:] += rng.poisson(0.5, (400, n_classes))
    return X, held


@two_and_three_classes
@pytest.mark.parametrize("kind", ["one of K", "soft", "counts"])
@pytest.mark.parametrize("model", [*MODELS, CEELogisticClassifier("auto")], ids=str)
@pytest.mark.filterwarnings("ignore::skl_linear.MaskedClassWarning")
def test_a_matrix_y_in_dask_gives_the_model_and_score_that_it_does_in_memory(
    model, kind, n_classes
):
    X, held = matrix_targets(kind, n_classes)
    lazy = da.from_array(X, (100, -1)), da.from_array(held, (150, 1))
    with dask.config.set(scheduler="synchronous"):
        found, expected = clone(model).fit(*lazy), clone(model).fit(X, held)
        assert_allclose(parameters(found), parameters(expected), atol=1e-5)
        assert_allclose(expected.score(*lazy), expected.score(X, held))


@pytest.mark.parametrize("class_weight", [None, {"z": 0.0, "a": 1.0, "m": 2.0}])
def test_a_dask_frame_of_counts_names_the_classes_in_its_own_order(class_weight):
    X, held = matrix_targets("counts", 3)
    table = pd.DataFrame(np.hstack((X, held)), columns=[*"ABCD", *"zam"]).assign(w=X[:, 0] ** 2)
    lazy, model = dd.from_pandas(table, 6), CEELogisticClassifier(0.1, class_weight=class_weight)
    found, expected = (clone(model).fit(t[[*"ABCD"]], t[[*"zam"]], t.w) for t in (lazy, table))
    assert found.classes_.tolist() == [*"zam"]
    assert_allclose(parameters(found), parameters(expected), atol=1e-5)


def test_multilabel_targets_in_dask_are_refused():
    X, held = matrix_targets("counts", 3)
    model, lazy = CEELogisticClassifier().fit(X, held), da.from_array(X, (100, -1))
    for method in model.fit, model.score:
        with pytest.raises(ValueError, match="multilabel"):
            method(lazy, da.from_array(held.clip(0, 1), (100, -1)))
