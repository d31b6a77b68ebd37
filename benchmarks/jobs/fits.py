"""Single fits."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, RidgeClassifier

from skl_linear import LeastSquaresOneOfKClassifier

from ..measure import Contender, Row, best_time, compare, on_any_threads
from ..peers import PEERS
from ..problem import GAP, PROBABILITY_ERROR, Problem
from ..tuning import LARGE_VALUES, recorded, warm_up
from ..workloads import FORMS, MAIN, REPORT_ONLY, load

EVERY = [*MAIN, *FORMS, *REPORT_ONLY]
NOT_SEPARATED = [
    "default", "fertility", "flights", "flights-std", "gaussian",
    "hmda", "churn", "cells", "diamonds", "juice", "satimage", "crashes", "exams", "votes",
]  # fmt: skip
ONE_THREAD = ["digits", "fertility", "flights", "sylva-std", "hiva", "imdb", "gaussian", "lending"]
SPARSE_MODELS = [
    ("imdb", 1, 1), ("flights-sparse", 0.1, 1), ("hiva", 0.3, 1), ("sylva-std", 0.1, 1),
    ("speech-std", 0.3, 1), ("flights-std", 0.01, 1), ("mnist5k", 0.1, 1), ("cancer-std", 1, 1),
    ("imdb", 1, 0.5), ("sylva-std", 0.1, 0.5), ("speech-std", 0.3, 0.5),
    ("caravan", 0.1, 1), ("cells", 0.1, 1), ("churn", 1, 0.5), ("tomatoes", 3, 1),
    ("juice", 1, 1), ("crashes", 0.1, 0.5), ("votes", 0.1, 1), ("military", 0.01, 1),
    ("tweets", 10, 1), ("titles", 1, 1), ("movielens", 1, 0.5), ("birds", 0.3, 1),
]  # fmt: skip
PROBLEMS = {
    "l2": {name: Problem(name) for name in EVERY},
    "l1": {
        f"{name} C={C:g}" + f" l1_ratio={ratio:g}" * (ratio < 1): Problem(name, C, ratio)
        for name, C, ratio in SPARSE_MODELS
    },
    "unpenalised": {name: Problem(name, C=np.inf) for name in NOT_SEPARATED},
}


def judged(row: Row, problem: Problem, ours: Contender, peer: Contender) -> Row:
    gap, error = problem.gap(ours.result), problem.probability_error(ours.result)
    row.valid = gap <= GAP and error <= PROBABILITY_ERROR
    row.note = (
        f"gap {gap:.0e}, probabilities {error:.0e}; peer's gap {problem.gap(peer.result):.0e}"
    )
    return row


def against_best_peer(job: str, name: str, threads: int | None = None) -> Row:
    problem = PROBLEMS[job][name]
    best = recorded().get(problem.key)
    if best is None:
        raise LookupError("no peer on record reaches the gap; see --tune")
    warm_up(problem, best["peer"])
    ours = Contender(problem.ours, threads)
    call, X = partial(PEERS[best["peer"]], problem, best["tol"]), problem.data.X
    peers = on_any_threads(best["peer"], call)
    if threads or X.size >= LARGE_VALUES:
        peers = {best["peer"]: Contender(call, threads or best["threads"])}
    row = compare(f"{job}-one-thread" if threads else job, name, ours, peers)
    row = judged(row, problem, ours, peers[row.peer])
    if X.size > 10**6 and not threads:
        X = X if sparse.issparse(X) else np.asarray(X)
        read = best_time(partial(X.dot, np.ones(X.shape[1], X.dtype)), 0.05)
        row.note += f"; {row.ours / read:.0f} reads of X"
    return row


def against_defaults(name: str) -> Row:
    problem, data = PROBLEMS["l2"][name], load(name)
    ours, peer = Contender(problem.ours), Contender(lambda: LogisticRegression().fit(*data))
    row = compare("defaults", name, ours, {"LogisticRegression()": peer}, memory=False)
    return judged(row, problem, ours, peer)


def least_squares(name: str) -> Row:
    X, y, weights = data = load(name)
    ours = Contender(lambda: LeastSquaresOneOfKClassifier(alpha=1.0).fit(*data))
    peers = on_any_threads("RidgeClassifier", lambda: RidgeClassifier().fit(*data))
    row = compare("least-squares", name, ours, peers)
    X = X if sparse.issparse(X) else np.asarray(X, float)
    exact = RidgeClassifier(tol=1e-12, max_iter=10**5).fit(X, y, weights).decision_function(X)
    own, theirs = (side.result.decision_function(X) for side in (ours, peers["RidgeClassifier"]))
    own = np.abs(own - (exact if y.max() == 1 else (exact + 1) / 2)).max()
    theirs = np.abs(theirs - exact).max() / (1 if y.max() == 1 else 2)
    # A direct solve promises rounding error, and an iterative one the square root of tol.
    row.valid = own < (1e-3 if ours.result.dual_gap_ else 1e-6)
    row.note = f"scores {own:.0e}; peer's {theirs:.0e}"
    if not sparse.issparse(X) and X.size > 10**5:
        row.note += (
            f"; {row.ours / best_time(partial(gram_and_factor, X), 0.05):.1f}x the BLAS floor"
        )
    return row


def gram_and_factor(X: np.ndarray) -> np.ndarray:
    gram = X.T @ X if len(X) > X.shape[1] else X @ X.T
    return np.linalg.cholesky(gram + np.eye(len(gram)))


JOBS: dict[str, dict[str, Callable[[], Row]]] = {
    **{
        job: {name: partial(against_best_peer, job, name) for name in PROBLEMS[job]}
        for job in PROBLEMS
    },
    "l2-one-thread": {name: partial(against_best_peer, "l2", name, 1) for name in ONE_THREAD},
    "defaults": {name: partial(against_defaults, name) for name in EVERY},
    "least-squares": {name: partial(least_squares, name) for name in (*EVERY, "embeddings-wide")},
}
