"""A fit with its standard errors, and what is computed from them."""

from functools import partial

import numpy as np

from skl_linear import CEELogisticClassifier
from skl_linear.inference import influence, summarize

from ..measure import Contender, Row, compare, on_any_threads
from ..workloads import Data, gaussian, load

GENERATED = {
    "100 x 5": (100, 5),
    "1,000 x 20": (1000, 20),
    "100,000 x 30": (100_000, 30),
    "20,000 x 10, 4 classes": (20_000, 10, 4),
    "10,000 x 10": (10_000, 10),
}


def data(name: str) -> Data:
    return gaussian(*GENERATED[name]) if name in GENERATED else load(name)


def with_summary(name: str) -> Row:
    import statsmodels.api as sm

    X, y, _ = data(name)
    model, design = sm.Logit if y.max() == 1 else sm.MNLogit, sm.add_constant(X)
    ours = Contender(lambda: summarize(CEELogisticClassifier().fit(X, y), X, y).std_err)
    peers = on_any_threads("statsmodels", lambda: model(y, design).fit(disp=0).bse.T)
    row = compare("summary", name, ours, peers)
    error = np.abs(ours.result / peers["statsmodels"].result - 1).max()
    row.valid, row.note = error < 1e-6, f"standard errors differ by {error:.0e}"
    return row


def firth(name: str) -> Row:
    from firthmodels import FirthLogisticRegression

    X, y, _ = data(name)
    ours, peers = Contender(lambda: CEELogisticClassifier(firth=True).fit(X, y)), {}
    for backend in "numba", "numpy":
        fit = partial(FirthLogisticRegression(backend=backend, max_iter=200).fit, X, y)
        fit()  # It compiles on its first call.
        peers |= on_any_threads(f"firthmodels {backend}", fit)
    row = compare("firth", name, ours, peers)
    error = np.abs(
        ours.result.predict_proba(X) - peers["firthmodels numpy"].result.predict_proba(X)
    ).max()
    row.valid, row.note = error < 1e-3, f"probabilities differ by {error:.0e}"
    return row


def analysis(what: str, name: str) -> Row:
    """Each side fits, and then computes it."""
    import statsmodels.api as sm

    X, y, _ = data(name)
    design, groups = sm.add_constant(X), np.arange(len(y)) // 20

    def fit() -> CEELogisticClassifier:
        return CEELogisticClassifier().fit(X, y)

    calls = {
        "clusters": (
            lambda: summarize(fit(), X, y, groups=groups).std_err,
            lambda: (
                sm.Logit(y, design).fit(disp=0, cov_type="cluster", cov_kwds={"groups": groups}).bse
            ),
        ),
        "effects": (
            lambda: summarize(fit(), X, y).marginal_effects(X).std_err,
            lambda: sm.Logit(y, design).fit(disp=0).get_margeff(dummy=True).margeff_se,
        ),
        "influence": (
            lambda: influence(fit(), X, y).cooks_distance,
            lambda: sm.Logit(y, design).fit(disp=0).get_influence().cooks_distance[0],
        ),
    }
    ours, peers = Contender(calls[what][0]), on_any_threads("statsmodels", calls[what][1])
    row = compare(what, name, ours, peers)
    theirs = peers["statsmodels"].result
    row.note = f"results differ by {np.median(np.abs(ours.result / theirs - 1)):.0e}"
    return row


def soft_labels(name: str) -> Row:
    X, y, _ = data(name)
    soft = 0.9 * np.eye(y.max() + 1)[y] + 0.1 * CEELogisticClassifier(1.0).fit(X, y).predict_proba(
        X
    )
    ours, hard = (Contender(partial(CEELogisticClassifier(1.0).fit, X, t)) for t in (soft, y))
    return compare("soft-labels", name, ours, {"our own, with labels": hard})


LARGE = "10,000 x 10", "100,000 x 30", "fertility"
JOBS = {
    **{
        what: {name: partial(analysis, what, name) for name in LARGE}
        for what in ("clusters", "effects", "influence")
    },
    "soft-labels": {
        name: partial(soft_labels, name) for name in (*LARGE, "20,000 x 10, 4 classes", "diamonds")
    },
    "summary": {
        name: partial(with_summary, name)
        for name in (*GENERATED, "default", "fertility", "flights", "hmda")
    },
    "firth": {
        name: partial(firth, name)
        for name in (*list(GENERATED)[:3], "default", "fertility", "hmda", "caravan")
    },
}
