"""Predictions, and the first calls in a new process."""

import subprocess
import sys
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from skl_linear import CEELogisticClassifier

from ..measure import Contender, Row, compare, on_any_threads
from ..workloads import as_frame, gaussian

FORMS: dict[str, Any] = {
    "array": np.asarray,
    "sparse": lambda X: sparse.csr_array(X * (np.abs(X) > 1.3)),
    "frame": as_frame,
}
FIRST_CALL = """
import time
import sklearn.datasets, sklearn.linear_model
X, y = sklearn.datasets.load_breast_cancer(return_X_y=True)
started = time.perf_counter()
{imports}
imported = time.perf_counter()
{model}.fit(X, y)
print(imported - started, time.perf_counter() - imported)
"""


def prediction(method: str, form: str, n_rows: int, n_classes: int) -> Row:
    X, y, _ = gaussian(max(n_rows, 1000), 50, n_classes)
    train, rows = FORMS[form](X[:1000]), FORMS[form](X[:n_rows])
    ours = Contender(
        partial(getattr(CEELogisticClassifier(1.0).fit(train, y[:1000]), method), rows)
    )
    peers = on_any_threads(
        "LogisticRegression",
        partial(getattr(LogisticRegression().fit(train, y[:1000]), method), rows),
    )
    name = f"{method}, {n_rows:,} x 50 {form}, {n_classes} classes"
    return compare("predict", name, ours, peers, memory=False)


def first_call() -> Row:
    def seconds(imports: str, model: str) -> np.ndarray:
        command = [sys.executable, "-c", FIRST_CALL.format(imports=imports, model=model)]
        runs = [subprocess.run(command, capture_output=True, check=True).stdout for _ in range(3)]
        return np.min([list(map(float, run.split())) for run in runs], axis=0)

    importing, ours = seconds("import skl_linear", "skl_linear.CEELogisticClassifier(1.0)")
    _, theirs = seconds("", "sklearn.linear_model.LogisticRegression(solver='newton-cholesky')")
    return Row(
        "first-call",
        "cancer",
        ours,
        theirs,
        "newton-cholesky",
        f"the import adds {1e3 * importing:.0f} ms",
    )


JOBS = {
    "predict": {
        f"{method} {form} {n_rows}": partial(prediction, method, form, n_rows, n_classes)
        for method, n_classes in (("predict", 5), ("predict_proba", 2))
        for form in FORMS
        for n_rows in (1, 1000, 1_000_000)
    },
    "first-call": {"cancer": first_call},
}
