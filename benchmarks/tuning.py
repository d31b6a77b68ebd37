"""Finding each problem's best peer: its solver, its loosest tolerance and its thread count."""

import json
import math
import multiprocessing
import signal
import sys
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from .measure import best_time
from .peers import PEERS, applicable
from .problem import GAP, Problem

RECORD = Path(__file__).with_name("best_peers.json")
TOLERANCES = [float(f"{mantissa}e{-power}") for power in range(-2, 13) for mantissa in (1, 0.3)]
# The seconds that one fit may take before any peer has succeeded.
PATIENCE = 100.0
# A peer is dropped once a fit takes this many times the best so far: more threads cannot save it.
HOPELESS = 2.0
# With fewer values, two BLAS libraries spinning against each other can slow a fit many times over.
LARGE_VALUES = 10**7


def recorded() -> dict[str, Any]:
    return json.loads(RECORD.read_text()) if RECORD.exists() else {}


def warm_up(problem: Problem, peer: str) -> None:
    """Import and compile the peer, on so few rows that they may well be singular."""
    with threadpool_limits(1), suppress(np.linalg.LinAlgError):
        PEERS[peer](problem.sample(), 1e-3)


def _search(problem: Problem, peer: str, limit: float, results: Connection) -> None:
    """Send back the peer's best time and settings. An alarm ends this process if a fit is slow."""

    def gap_at(index: int, seconds: float = limit) -> float:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            model = PEERS[peer](problem, TOLERANCES[index])
        except np.linalg.LinAlgError:
            sys.exit()
        signal.setitimer(signal.ITIMER_REAL, 0)
        return problem.gap(model)

    is_large = problem.data.X.size >= LARGE_VALUES
    with threadpool_limits(None if is_large else 1):
        failed, index, gap = -1, 0, gap_at(0, limit + 1.0)
        while gap > GAP:
            # A gap falls like the square of the tolerance, so a large one can skip ahead.
            failed, index = index, index + max(int(math.log10(gap / GAP)) - 1, 1)
            if index >= len(TOLERANCES):
                return
            earlier, gap = gap, gap_at(index, limit if gap < 100 * GAP else 2 * limit)
            if earlier != gap and 0.98 * earlier < gap < 1e-2:
                return  # It is converging to another objective's minimum.
        while index - 1 > failed and gap_at(index - 1) <= GAP:
            index -= 1
    for threads in (None, 1):
        with threadpool_limits(threads):
            seconds = best_time(partial(PEERS[peer], problem, TOLERANCES[index]), 0.1)
        results.send((seconds, {"peer": peer, "tol": TOLERANCES[index], "threads": threads}))
        if is_large and seconds > 10:
            return


def tune(problem: Problem, only: list[str] | None = None) -> None:
    """Try each peer in a process of its own, and record the best."""
    problem.gap(problem.optimum)
    context = multiprocessing.get_context("fork")
    best: tuple[float, Any] = (PATIENCE, None)
    for peer in only or applicable(problem):
        try:
            warm_up(problem, peer)
        except ImportError as error:
            print(f"skipped {peer}: {error}")
            continue
        receiver, sender = context.Pipe(duplex=False)
        limit = min(HOPELESS * best[0] + 0.02, PATIENCE)
        child = context.Process(target=_search, args=(problem, peer, limit, sender))
        child.start()
        sender.close()
        with suppress(EOFError):
            while True:
                best = min(best, receiver.recv(), key=lambda result: result[0])
        child.join()
    record = recorded() | {problem.key: best[1]}
    RECORD.write_text(json.dumps(record, indent=1, sort_keys=True) + "\n")
    print(f"{problem.key}: {best[1]}, {1e3 * best[0]:.1f} ms", flush=True)
