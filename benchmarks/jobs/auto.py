"""Tuned models at default settings, beside ``LogisticRegressionCV`` on standardised columns."""

from functools import lru_cache, partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from skl_linear import CEELogisticClassifier, CEELogisticClassifierCV

from ..measure import Contender, Row, best_time, compare, peak_memory, race
from ..workloads import REPORT_ONLY, Data, load

WORKLOADS = [
    "iris", "cancer", "digits", "default", "fertility", "sylva", "speech", "tissue", *REPORT_ONLY,
]  # fmt: skip
SEPARATED = [
    "iris", "cancer", "digits", "sylva", "speech", "tissue", "hiva", "mnist5k", "imdb",
    "caravan", "lending", "tomatoes",
]  # fmt: skip
# bbai takes minutes beyond this many values, and only dense ones.
BBAI_VALUES = 400_000


def parts(name: str, standardise: bool) -> tuple[Data, Data]:
    """Four fifths to fit, and the rest to score. Sparse columns stay as they are."""
    X, y, _ = load(name)
    X, test_X, y, test_y = train_test_split(X, y, test_size=0.2, random_state=0, stratify=y)
    if standardise and not sparse.issparse(X):
        X, test_X = map(StandardScaler().fit(X).transform, (X, test_X))
    return Data(X, y), Data(test_X, test_y)


def held_out_loss(model: Any, test: Data) -> float:
    return log_loss(test.y, model.predict_proba(test.X))


@lru_cache(maxsize=1)
def cross_validation(name: str) -> tuple[float, float]:
    """The peer's time and held-out log-loss, which two jobs share."""
    train, test = parts(name, standardise=True)
    peer = LogisticRegressionCV(scoring="neg_log_loss", l1_ratios=(0,), use_legacy_attributes=False)
    # Threads only help a large fit; on a small one the two BLAS libraries hinder each other.
    theirs = Contender(partial(peer.fit, *train), None if train.X.size > 10**6 else 1)
    race([theirs])
    return theirs.seconds, held_out_loss(peer, test)


def tuned(job: str, name: str, model: Any, train: Data, test: Data) -> Row:
    (seconds, loss), ours = cross_validation(name), Contender(partial(model.fit, *train))
    race([ours])
    note = f"held-out log-loss {held_out_loss(model, test) / loss:.3f} of the peer's"
    return Row(job, name, ours.seconds, seconds, "LogisticRegressionCV", note)


def default_grid(name: str) -> Row:
    return tuned("default-grid", name, CEELogisticClassifierCV(), *parts(name, standardise=True))


def automatic(name: str) -> Row:
    model, (train, test) = CEELogisticClassifier("auto"), parts(name, standardise=False)
    row = tuned("auto", name, model, train, test)
    one = CEELogisticClassifier(model.C_, penalty_factor=model.penalty_factor_)
    own, least = (peak_memory(partial(each.fit, *train)) for each in (model, one))
    row.note += f"; {own / least:.1f}x one fit's memory"
    X, y, _ = parts(name, standardise=True)[0]
    if find_spec("bbai") and isinstance(X, np.ndarray) and X.size < BBAI_VALUES and y.max() == 1:
        from bbai.glm import LogisticRegression

        seconds = best_time(partial(LogisticRegression().fit, X, y), 0.2)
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
    "auto": {name: partial(automatic, name) for name in WORKLOADS},
    "default-grid": {name: partial(default_grid, name) for name in (*WORKLOADS, "flights")},
    "fallback": {name: partial(falling_back, name) for name in SEPARATED},
}
