"""Finding each problem's best peer: its solver, its loosest tolerance and its thread count."""

import json
import multiprocessing
import time
import warnings
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from .measure import best_time
from .peers import PEERS, applicable
from .problem import GAP, Problem

RECORD = Path(__file__).with_name("best_peers.json")
TOLERANCES = [mantissa * 10.0**-power for power in range(0, 13) for mantissa in (1, 0.3)]
# The seconds that one fit may take before any peer has succeeded, and that a first call may add.
PATIENCE = 100.0
WARM_UP = {"skglm": 60.0}


def recorded() -> dict[str, Any]:
    return json.loads(RECORD.read_text()) if RECORD.exists() else {}


def _search(problem: Problem, peer: str, results: Connection) -> None:
    """Report each try, so that the parent can give up on a slow one."""
    warnings.simplefilter("ignore")
    PEERS[peer](problem, 1.0)
    results.send(None)
    # Two BLAS libraries spinning against each other can slow a small fit many times over.
    with threadpool_limits(1 if problem.data.X.size < 10**7 else None):
        index = 0
        while (gap := problem.gap(PEERS[peer](problem, TOLERANCES[index]))) > GAP:
            results.send(None)
            # A gap falls like the square of the tolerance, so a far one skips a step.
            index += 2 if gap > 1e4 * GAP and index > 3 else 1
            if index >= len(TOLERANCES):
                return
    for threads in (1, None):
        results.send(None)
        with threadpool_limits(threads):
            seconds = best_time(lambda: PEERS[peer](problem, TOLERANCES[index]), 0.3)
        results.send(
            (seconds, {"peer": peer, "tol": float(f"{TOLERANCES[index]:.1g}"), "threads": threads})
        )


def tune(problem: Problem, only: list[str] | None = None) -> None:
    """Try every peer, each in a process of its own, and record the best."""
    started = time.perf_counter()
    problem.gap(problem.optimum)
    context = multiprocessing.get_context("fork")
    best: tuple[float, Any] = (PATIENCE, None)
    earlier = (recorded().get(problem.key) or {}).get("peer")
    for peer in sorted(only or applicable(problem), key=lambda name: name != earlier):
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=_search, args=(problem, peer, sender))
        child.start()
        sender.close()
        allowance = WARM_UP.get(peer, 3.0)
        while receiver.poll(min(2 * best[0], PATIENCE) + allowance):
            allowance = 0.8
            try:
                best = min(best, receiver.recv() or best, key=lambda result: result[0])
            except EOFError:
                break
        child.kill()
        child.join()
    RECORD.write_text(
        json.dumps(recorded() | {problem.key: best[1]}, indent=1, sort_keys=True) + "\n"
    )
    print(
        f"{problem.key}: {best[1]}, {1e3 * best[0]:.1f} ms ({time.perf_counter() - started:.0f} s)",
        flush=True,
    )
