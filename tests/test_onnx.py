"""An exported model gives the same outputs as in Python, or the export is refused."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skl_linear import (
    CEELogisticClassifier,
    CEELogisticClassifierCV,
    LeastSquaresOneOfKClassifier,
    LeastSquaresOneOfKClassifierCV,
)

from .problems import overlapping, two_and_three_classes

runtime = pytest.importorskip("onnxruntime")
to_onnx = pytest.importorskip("skl_linear.onnx").to_onnx
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

all_four = pytest.mark.parametrize(
    "model",
    [
        CEELogisticClassifier(1.0),
        CEELogisticClassifierCV([0.1, 1], cv=2),
        LeastSquaresOneOfKClassifier(),
        LeastSquaresOneOfKClassifierCV([0.1, 1]),
    ],
    ids=lambda model: type(model).__name__,
)


def run(model, X, **options):
    exported = to_onnx(model, X[:1], options=options)
    return runtime.InferenceSession(exported.SerializeToString()).run(None, {"X": X})


@all_four
@two_and_three_classes
@pytest.mark.parametrize(
    ("dtype", "labels", "zipmap"), [("f4", str, True), ("f4", int, False), ("f8", object, False)]
)
def test_labels_probabilities_and_scores_agree(model, n_classes, dtype, labels, zipmap):
    X, y = overlapping(200, 3, n_classes)
    X = (X + np.array([1e4, 0, 0])).astype(dtype)
    y = 5 * y if labels is int else np.array(["<i>", "né", "z"], labels)[y]
    model = clone(model).fit(X, y)
    predicted, probabilities = run(make_pipeline(model), X, zipmap=zipmap)
    assert_array_equal(predicted, model.predict(X))
    assert_allclose(
        pd.DataFrame(probabilities).sort_index(axis=1), model.predict_proba(X), atol=1e-6
    )
    scores = run(model, X, zipmap=False, raw_scores=True)[1]
    assert_allclose(scores[:, 1] if n_classes == 2 else scores, model.decision_function(X), 1e-6)


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def searched(model):
    return GridSearchCV(model, {}, cv=2)


def calibrated(model, **options):
    return CalibratedClassifierCV(model, cv=2, **options)


def stacked(model, **options):
    return StackingClassifier([("a", model), ("b", clone(model))], clone(model), cv=2, **options)


def voting(model, kind):
    members = [("a", model), ("b", GaussianNB()), ("c", scaled(clone(model)))]
    return VotingClassifier(members, voting=kind, flatten_transform=False)


WRAPPERS = {
    "pipeline": scaled,
    "search": searched,
    "search of a pipeline": lambda m: searched(scaled(m)),
    "calibrated": calibrated,
    "calibrated once": lambda m: calibrated(m, ensemble=False),
    "calibrated in a pipeline": lambda m: scaled(calibrated(m)),
    "calibrated pipeline": lambda m: calibrated(scaled(m)),
    "calibrated search": lambda m: calibrated(searched(m)),
    "calibrated search of a pipeline": lambda m: calibrated(searched(scaled(m))),
    "calibrated one-vs-rest": lambda m: calibrated(OneVsRestClassifier(m)),
    "calibrated bagging": lambda m: calibrated(BaggingClassifier(m, 2, random_state=0)),
    "calibrated stack": lambda m: calibrated(stacked(m)),
    "calibrated boosting": lambda m: calibrated(AdaBoostClassifier(m, n_estimators=3)),
    "calibrated one-vs-rest of searches": lambda m: calibrated(OneVsRestClassifier(searched(m))),
    "calibrated search of one-vs-rest": lambda m: calibrated(searched(OneVsRestClassifier(m))),
    "calibrated voting": lambda m: calibrated(voting(m, "soft")),
    "isotonic": lambda m: calibrated(m, method="isotonic"),
    "temperature": lambda m: calibrated(m, method="temperature"),
    "stack": stacked,
    "stack of pipelines": lambda m: stacked(scaled(m)),
    "stack with passthrough": lambda m: stacked(m, passthrough=True),
    "stack of scores": lambda m: stacked(m, stack_method="decision_function"),
    "stack of pipelines' scores": lambda m: stacked(scaled(m), stack_method="decision_function"),
    "stack of labels": lambda m: stacked(m, stack_method="predict"),
    "one-vs-rest": OneVsRestClassifier,
    "one-vs-rest of pipelines": lambda m: OneVsRestClassifier(scaled(m)),
    "one-vs-one": OneVsOneClassifier,
    "one-vs-one of pipelines": lambda m: OneVsOneClassifier(scaled(m)),
    "bagging": lambda m: BaggingClassifier(m, 3, max_features=3, random_state=0),
    "boosting": lambda m: AdaBoostClassifier(m, n_estimators=3),
    "soft voting": lambda m: voting(m, "soft"),
    "hard voting": lambda m: voting(m, "hard"),
    "tuned threshold": lambda m: TunedThresholdClassifierCV(m, cv=2, scoring="recall"),
    "fixed threshold": lambda m: FixedThresholdClassifier(m, threshold=0.2),
    "fixed threshold on scores": lambda m: FixedThresholdClassifier(
        m, threshold=0.2, response_method="decision_function"
    ),
    "selection": lambda m: make_pipeline(SelectFromModel(m), clone(m)),
    "elimination": lambda m: make_pipeline(RFE(m), clone(m)),
    "frozen": lambda m: FrozenEstimator(m),
    "many outputs": MultiOutputClassifier,
}
REFUSED = {
    "isotonic",
    "temperature",
    "stack of labels",
    "frozen",
    "calibrated search of one-vs-rest",
}
REFUSED |= {kind for kind in WRAPPERS if "threshold" in kind or "one-vs-one" in kind}


def test_the_likeliest_class_is_the_predicted_one_in_float32():
    X, y = overlapping(200, 4)
    model = CEELogisticClassifier(1e-12, fit_intercept=False).fit(X, y)
    labels, probabilities = run(model, X.astype("f4"), zipmap=False)
    assert 0 < labels.mean() < 1
    assert_array_equal(probabilities.argmax(axis=1), labels)


@all_four
@two_and_three_classes
@pytest.mark.parametrize("kind", WRAPPERS)
def test_a_wrapper_agrees_or_is_refused(model, n_classes, kind):
    X, y = overlapping(400, 4, n_classes)
    X, y = X.astype("f4"), y if kind == "temperature" else 3 * y + 1
    wrapper = WRAPPERS[kind](clone(model).fit(X, y))
    if n_classes > 2 and "threshold" in kind:
        pytest.skip("scikit-learn thresholds two classes only")
    wrapper.fit(X[:200], np.column_stack((y, y[::-1]))[:200] if kind == "many outputs" else y[:200])
    is_least_squares = isinstance(
        model, LeastSquaresOneOfKClassifier | LeastSquaresOneOfKClassifierCV
    )
    refused = REFUSED | (
        {"stack of scores", "stack of pipelines' scores"} if n_classes == 2 else set()
    )
    if kind in refused or (kind.startswith("one-vs-rest") and n_classes > 2 and is_least_squares):
        with pytest.raises((ValueError, RuntimeError, AttributeError)):
            to_onnx(wrapper, X[:1], options={"zipmap": False})
        return
    labels, probabilities = run(wrapper, X, zipmap=False)
    assert_array_equal(np.squeeze(labels), wrapper.predict(X))
    if hasattr(wrapper, "predict_proba"):
        assert_allclose(probabilities, wrapper.predict_proba(X), atol=1e-5)
