"""How time and memory grow with the input, and what a refusal costs."""

import multiprocessing
import resource
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from skl_linear import CEELogisticClassifier, LeastSquaresOneOfKClassifier

from ..measure import Contender, Row, compare
from ..workloads import gaussian

MODELS = {
    "logistic": partial(CEELogisticClassifier, C=1.0),
    "least-squares": partial(LeastSquaresOneOfKClassifier, alpha=1.0),
}
BASE = (50_000, 50, 5)
# Each is set beside BASE, except the last, which is beside a tenth of its classes.
GROWN = {
    "rows": (BASE, (500_000, 50, 5)),
    "columns": (BASE, (50_000, 500, 5)),
    "classes": (BASE, (50_000, 50, 50)),
    "classes to 1,000 on 2,048 features": ((5_000, 2_048, 100), (5_000, 2_048, 1_000)),
}
MEMORY_CAP = 200 * 2**20
REFUSED: dict[str, Callable[[], tuple[Any, Any]]] = {
    "an ID as y": lambda: (np.ones((1_000_000, 2)), np.arange(1_000_000)),
    "2**30 sparse columns": lambda: (sparse.csr_array((3000, 2**30)), np.arange(3000) % 3),
}


def growth(model: str, dimension: str) -> Row:
    small, large = (
        Contender(partial(MODELS[model]().fit, *gaussian(*s))) for s in GROWN[dimension]
    )
    row = compare("scaling", f"{model}, 10x the {dimension}", large, {"our own 1x": small}, False)
    row.memory = more, less = large.trace(), small.trace()
    row.note = f"time x{row.ours / row.theirs:.1f}, memory x{more / less:.1f}"
    return row


def _refuse_under_cap(model: str, case: str) -> Row:
    X, y = REFUSED[case]()
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + MEMORY_CAP, resource.RLIM_INFINITY))

    def attempt() -> str:
        try:
            MODELS[model]().fit(X, y)
        except ValueError as error:
            return str(error)
        raise AssertionError(f"{case} was accepted")

    ours = Contender(attempt)
    row = compare(
        "refusal", f"{model}, {case}", ours, {"np.unique(y)": Contender(lambda: np.unique(y))}
    )
    row.note = f"under a cap of {MEMORY_CAP >> 20} MB: {ours.result.split('. ')[0]}"
    return row


def refusal(model: str, case: str) -> Row:
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(_refuse_under_cap, (model, case))


JOBS = {
    "scaling": {f"{m} {d}": partial(growth, m, d) for m in MODELS for d in GROWN},
    "refusal": {f"{m} {c}": partial(refusal, m, c) for m in MODELS for c in REFUSED},
}
