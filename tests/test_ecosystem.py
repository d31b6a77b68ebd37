import io
import pickle
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_html_repr

from skl_linear import (
    CEELogisticClassifier,
    CEELogisticClassifierCV,
    LeastSquaresOneOfKClassifier,
    LeastSquaresOneOfKClassifierCV,
)

from .problems import fit_quietly, overlapping, two_and_three_classes

all_four = pytest.mark.parametrize(
    "model",
    [
        CEELogisticClassifier(),
        CEELogisticClassifierCV(3),
        LeastSquaresOneOfKClassifier(),
        LeastSquaresOneOfKClassifierCV(3),
    ],
    ids=lambda model: type(model).__name__,
)


def table(n_classes=3):
    X, y = overlapping(200, 3, n_classes)
    return pd.DataFrame(X, columns=["<b>", "b", "c"]), np.array(["<i>", "né", "z"])[y]


@all_four
def test_weights_are_routed_through_a_pipeline_and_cross_validation(model):
    (X, y), weights = table(), np.linspace(0.1, 3, 200)
    rows = np.arange(150)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = (
            clone(model).set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        )
        pipeline = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), routed)
        folds, params = [(rows, np.arange(150, 200))], {"sample_weight": weights}
        fitted = cross_validate(
            pipeline, X, y, cv=folds, params=params, return_estimator=True, scoring=lambda *_: 0
        )
    direct = clone(model).fit(StandardScaler().fit_transform(X.iloc[rows]), y[rows], weights[rows])
    assert_allclose(fitted["estimator"][0][-1].coef_, direct.coef_)


def through_joblib(model):
    joblib.dump(model, file := io.BytesIO())
    return joblib.load(io.BytesIO(file.getvalue()))


def through_skops(model):
    skops = pytest.importorskip("skops.io")
    own = f"{type(model).__module__}.{type(model).__name__}"
    return skops.loads(skops.dumps(model), trusted=[own])


@all_four
@pytest.mark.parametrize(
    "round_trip", [lambda m: pickle.loads(pickle.dumps(m)), through_joblib, through_skops]
)
def test_a_saved_model_comes_back_whole(model, round_trip):
    X, y = table()
    model = clone(model).fit(X, y)
    loaded = round_trip(model)
    assert vars(loaded).keys() == vars(model).keys()
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert repr(loaded.decision_boundary_) == repr(model.decision_boundary_)


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("pickles").glob("*.pkl")), ids=lambda p: p.stem
)
def test_models_pickled_by_each_release_still_work(path):
    X, y, saved = pickle.loads(path.read_bytes())
    for model, probabilities in saved:
        assert_allclose(model.predict_proba(X), probabilities, atol=1e-12)
        assert model.decision_boundary_.n_features == X.shape[1]
        assert clone(model).get_params() == model.get_params()
        fresh = fit_quietly(clone(model), X, y if len(model.classes_) > 2 else y > 0)
        public = [name for name in vars(fresh) if name.endswith("_") and name[0] != "_"]
        assert [name for name in public if not hasattr(model, name)] == []
        if hasattr(model, "partial_fit"):
            twice = clone(model).fit(np.vstack((X, X)), np.tile(y, 2))
            assert_allclose(model.partial_fit(X, y).coef_, twice.coef_, atol=1e-9)


@all_four
@two_and_three_classes
def test_shap_values_add_up_to_the_scores(model, n_classes):
    shap = pytest.importorskip("shap")
    X, y = table(n_classes)
    model = clone(model).fit(X, y)
    explained = shap.LinearExplainer(model, X[:100])(X)
    assert_allclose(
        explained.values.sum(axis=1) + explained.base_values, model.decision_function(X), atol=1e-9
    )


@all_four
def test_the_notebook_form_keeps_names_as_text(model):
    unfitted = estimator_html_repr(model)
    fitted = estimator_html_repr(clone(model).fit(*table()))
    assert type(model).__name__ in unfitted
    assert fitted.count("<b>") == unfitted.count("<b>")
    assert fitted.count("<i>") == unfitted.count("<i>")


def test_importing_loads_nothing_heavy_of_its_own_accord():
    code = (
        "import sys, sklearn.linear_model; before = set(sys.modules); import skl_linear; "
        "print({name.split('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], check=True, capture_output=True, text=True
    )
    assert "skl_linear" in loaded.stdout
    assert not any(
        name in loaded.stdout for name in ("matplotlib", "pandas", "dask", "onnx", "rich")
    )


@pytest.mark.parametrize(
    "model",
    [
        CEELogisticClassifier(1.0, l1_ratio=1, penalty_factor={3: 2.0}),
        CEELogisticClassifierCV([0.5, 1], l1_ratios=[1], cv=2),
    ],
    ids=["plain", "CV"],
)
def test_a_sparsified_lasso_pickles_small_and_loads_whole(model):
    X, y = overlapping(200, 20)
    rare = sparse.eye_array(200, 2**18) / 100  # These columns are in use, but not in the model.
    X = sparse.hstack((sparse.csr_array(X), rare), format="csr")
    names = {name.lstrip("_") for name in vars(model.fit(X, y))} - {"coef_"}
    before = {name: getattr(model, name) for name in names}
    saved = pickle.dumps(model.sparsify())
    assert len(saved) < 5000
    for name, value in before.items():
        assert_array_equal(getattr(pickle.loads(saved), name), value)


def test_skops_loads_a_sparsified_model_as_the_manual_says():
    skops, (X, y) = pytest.importorskip("skops.io"), table()
    model = CEELogisticClassifier(0.1, l1_ratio=1).fit(X, y).sparsify()
    trusted = ["skl_linear.logistic.CEELogisticClassifier", "scipy.sparse._csr.csr_array"]
    assert_array_equal(
        skops.loads(skops.dumps(model), trusted=trusted).predict(X), model.predict(X)
    )
