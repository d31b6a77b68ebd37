"""Memory maps, Dask and batches."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from skl_linear import LeastSquaresOneOfKClassifier

from ..measure import Contender, Row, compare
from ..problem import GAP, Problem
from ..workloads import Data, gaussian, load
from .scaling import MODELS

ROWS_IN_A_GIGABYTE = 1_250_000
N_CHUNKS = 8
BATCH_ROWS = 10_000


def memory_map(model: str) -> Row:
    """Eight gigabytes on disk, beside one of them in memory."""
    X, y, _ = gaussian(ROWS_IN_A_GIGABYTE)
    with tempfile.TemporaryDirectory() as folder:
        mapped = np.lib.format.open_memmap(Path(folder, "X.npy"), "w+", float, (8 * len(X), 100))
        mapped.reshape(8, *X.shape)[:] = X
        ours = Contender(partial(MODELS[model]().fit, mapped, np.tile(y, 8)))
        peer = Contender(partial(MODELS[model]().fit, X, y))
        row = compare("memmap", f"{model}, 8 GB", ours, {"our own, 1 GB in memory": peer})
    row.note = f"time x{row.ours / row.theirs:.1f}"
    return row


def on_dask(peer_name: str, scheduler: str) -> Row:
    import dask
    import dask.array as da
    from distributed import Client

    problem = Problem("1 GB", given=Data(*gaussian(ROWS_IN_A_GIGABYTE)))
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        Client(n_workers=2, **local)
        if scheduler == "cluster"
        else dask.config.set(scheduler="threads")
    ):
        rows = ROWS_IN_A_GIGABYTE // N_CHUNKS
        # The copy makes the workers own their chunks, as if they had loaded them. Chunks sent from
        # the client arrive misaligned, and would be copied again in every pass.
        chunked = [
            da.from_array(part, (rows, -1)[: part.ndim], name=False) for part in problem.data[:2]
        ]
        X, y = dask.persist(*(part.map_blocks(np.copy) for part in chunked))
        MODELS["logistic"]().fit(X, y)  # Waits for the data to arrive, and the workers to import.
        ours, peer = Contender(partial(MODELS["logistic"]().fit, X, y)), Contender(problem.ours)
        if peer_name == "dask-ml":
            from dask_ml.linear_model import LogisticRegression

            # Its quickest solver, at the loosest power of ten that reaches the gap.
            peer = Contender(partial(LogisticRegression(solver="lbfgs", tol=100.0).fit, X, y))
        row = compare(
            "dask", f"1 GB, {scheduler}, beside {peer_name}", ours, {peer_name: peer}, memory=False
        )
        passes: list[Any] = []
        with dask.config.set(scheduler=lambda *task, **_: passes.append(1) or dask.get(*task)):
            MODELS["logistic"]().fit(*chunked)
    gap = problem.gap(ours.result)
    row.valid, row.note = (
        gap < GAP,
        f"{len(passes)} passes, gap {gap:.0e}; peer's gap {problem.gap(peer.result):.0e}",
    )
    return row


def batches(name: str) -> Row:
    X, y, _ = load(name)
    classes = np.unique(y)

    def stream() -> Any:
        model = LeastSquaresOneOfKClassifier(1.0)
        for start in range(0, len(y), BATCH_ROWS):
            model.partial_fit(X[start : start + BATCH_ROWS], y[start : start + BATCH_ROWS], classes)
        return model.coef_

    ours, peer = (
        Contender(stream),
        Contender(lambda: LeastSquaresOneOfKClassifier(1.0).fit(X, y).coef_),
    )
    row = compare("partial_fit", name, ours, {"our own fit": peer})
    row.note = f"coefficients differ by {np.abs(ours.result - peer.result).max():.0e}"
    return row


JOBS = {
    "memmap": {model: partial(memory_map, model) for model in MODELS},
    "dask": {
        f"{peer} {scheduler}": partial(on_dask, peer, scheduler)
        for peer, scheduler in (
            ("in memory", "threads"),
            ("in memory", "cluster"),
            ("dask-ml", "threads"),
        )
    },
    "partial_fit": {
        name: partial(batches, name) for name in ("fertility", "flights", "gaussian", "fashion")
    },
}
