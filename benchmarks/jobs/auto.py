"""The automatic penalty on raw columns, beside other ways to tune one on standardised columns."""

from functools import partial
from importlib.util import find_spec

from scipy import sparse
from sklearn.linear_model import LogisticRegressionCV
from sklearn.preprocessing import StandardScaler

from skl_linear import CEELogisticClassifier

from ..measure import Contender, Row, best_time, compare, peak_memory
from ..workloads import load

WORKLOADS = [
    "iris", "cancer", "digits", "default", "fertility", "sylva", "speech", "tissue",
    "hmda", "credit", "churn", "cells", "caravan", "lending", "hpc", "tomatoes",
]  # fmt: skip
SEPARATED = [
    "iris", "cancer", "digits", "sylva", "speech", "tissue", "hiva", "mnist5k", "imdb",
    "caravan", "lending", "tomatoes",
]  # fmt: skip
# bbai takes minutes beyond this many values, and only dense ones.
BBAI_VALUES = 400_000


def against_cross_validation(name: str) -> Row:
    X, y, _ = load(name)
    scaled = StandardScaler(with_mean=not sparse.issparse(X)).fit_transform(X)
    peer = LogisticRegressionCV(scoring="neg_log_loss", l1_ratios=(0,), use_legacy_attributes=False)
    ours = Contender(partial(CEELogisticClassifier("auto").fit, X, y))
    # Threads only help a large fit; on a small one the two BLAS libraries hinder each other.
    theirs = Contender(partial(peer.fit, scaled, y), None if X.size > 10**6 else 1)
    row = compare("auto", name, ours, {"LogisticRegressionCV": theirs}, memory=False)
    one = CEELogisticClassifier(ours.result.C_, penalty_factor=ours.result.penalty_factor_)
    row.note = f"{ours.trace() / peak_memory(partial(one.fit, X, y)):.1f}x one fit's memory"
    if find_spec("bbai") and not sparse.issparse(X) and X.size < BBAI_VALUES and y.max() == 1:
        from bbai.glm import LogisticRegression

        seconds = best_time(partial(LogisticRegression().fit, scaled, y), 0.2)
        row.note += f"; {seconds / row.ours:.0f}x bbai"
    return row


def falling_back(name: str) -> Row:
    """What the default spends on finding that there is no optimum."""
    data = load(name)
    ours, auto = (
        Contender(partial(CEELogisticClassifier(C).fit, *data)) for C in (float("inf"), "auto")
    )
    row = compare("fallback", name, ours, {'our own C="auto"': auto}, memory=False)
    row.note = "separated" if ours.result.separated_ else "not shown to be separated"
    return row


JOBS = {
    "auto": {name: partial(against_cross_validation, name) for name in WORKLOADS},
    "fallback": {name: partial(falling_back, name) for name in SEPARATED},
}
