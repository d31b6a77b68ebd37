"""What pictures, explanations and the drop-in classes cost, beside our own plain calls."""

from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler

from skl_linear import CEELogisticClassifier, LeastSquaresOneOfKClassifier, drop_in
from skl_linear.inspection import explain
from skl_linear.plot import BoundaryDisplay

from ..measure import Contender, Row, compare
from ..workloads import gaussian, load

STEPS = {"scaled": StandardScaler, "splines": SplineTransformer}
CALLS = {
    "plane": BoundaryDisplay.from_estimator,
    "slice": partial(BoundaryDisplay.from_estimator, features=["x0", "x1"]),
    "explain": lambda pipeline, X, _: explain(pipeline, X.iloc[0], X),
}
TWINS = {
    "logistic": (drop_in.LogisticRegression, CEELogisticClassifier),
    "ridge": (drop_in.RidgeClassifier, LeastSquaresOneOfKClassifier),
}


def through_pipeline(call: str, step: str) -> Row:
    """On 100,000 rows of 22 numeric columns with gaps and 8 of text. Drawing is left out."""
    numbers, y, _ = gaussian(100_000, 30, 2)
    X = pd.DataFrame(numbers, columns=[f"x{index}" for index in range(30)])
    text = list(X.columns[22:])
    X[text] = np.array(list("abcde"))[np.digitize(X[text], [-1, -0.3, 0.3, 1])]
    X.iloc[1::50, :22] = np.nan
    rest = make_pipeline(SimpleImputer(), STEPS[step]())
    columns = make_column_transformer((OneHotEncoder(), text), remainder=rest)
    pipeline = make_pipeline(columns, CEELogisticClassifier(1.0)).fit(X, y)
    ours = Contender(partial(CALLS[call], pipeline, X, y))
    peers = {"our own pipeline.predict": Contender(partial(pipeline.predict, X))}
    with patch.object(BoundaryDisplay, "plot"):
        return compare("inspection", f"{call}, {step}", ours, peers)


def dropped_in(name: str, model: str) -> Row:
    data = load(name)
    twin, own = TWINS[model]
    ours, theirs = Contender(partial(twin().fit, *data)), Contender(partial(own(1.0).fit, *data))
    return compare("drop-in", f"{name} {model}", ours, {"our own class": theirs}, memory=False)


JOBS = {
    "inspection": {f"{c}, {s}": partial(through_pipeline, c, s) for c in CALLS for s in STEPS},
    "drop-in": {
        f"{name} {model}": partial(dropped_in, name, model)
        for name in ("cancer", "digits", "churn", "lending", "diamonds", "tomatoes")
        for model in TWINS
    },
}
