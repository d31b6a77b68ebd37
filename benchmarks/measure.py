"""Timing two contenders turn and turn about, and the rows that come of it."""

import time
import tracemalloc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from threadpoolctl import threadpool_limits

# Each turn repeats a call for this long, after a pause in which the other's threads go to sleep.
TURN_SECONDS = 0.05
PAUSE_SECONDS = 0.06
TURNS = 3
# A call slower than this runs once.
SLOW_SECONDS = 1.5


@dataclass
class Row:
    job: str
    workload: str
    ours: float
    theirs: float
    peer: str
    note: str = ""
    #: Peak bytes allocated through Python and NumPy; a peer's native allocations go uncounted.
    memory: tuple[int, int] | None = None
    #: False if our result missed its accuracy, in which case it has no time.
    valid: bool = True

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours if self.valid else 0.0


class Contender:
    """A call, with its best time so far, its latest result and, on request, its peak memory."""

    def __init__(self, call: Callable[[], Any], threads: int | None = None) -> None:
        self.call, self.threads = call, threads
        self.seconds = float("inf")
        self.result: Any = None

    def take_turn(self, duration: float = TURN_SECONDS) -> None:
        with threadpool_limits(self.threads):
            deadline = time.perf_counter() + duration
            while True:
                started = time.perf_counter()
                self.result = self.call()
                self.seconds = min(self.seconds, time.perf_counter() - started)
                if time.perf_counter() > deadline:
                    return

    def trace(self) -> int:
        with threadpool_limits(self.threads):
            return peak_memory(self.call)


def best_time(call: Callable[[], Any], duration: float) -> float:
    contender = Contender(call)
    contender.take_turn(duration)
    return contender.seconds


def peak_memory(call: Callable[[], Any]) -> int:
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def race(contenders: Sequence[Contender]) -> None:
    for turn in range(TURNS):
        for contender in contenders:
            if turn == 0 or contender.seconds < SLOW_SECONDS:
                time.sleep(PAUSE_SECONDS)
                contender.take_turn()


def compare(
    job: str, workload: str, ours: Contender, peers: dict[str, Contender], memory: bool = True
) -> Row:
    """Race ours against the peers, and set it beside the fastest."""
    race([ours, *peers.values()])
    name, best = min(peers.items(), key=lambda item: item[1].seconds)
    row = Row(job, workload, ours.seconds, best.seconds, name)
    if memory:
        row.memory = ours.trace(), best.trace() if best.seconds < SLOW_SECONDS else 0
    return row


def on_any_threads(name: str, call: Callable[[], Any]) -> dict[str, Contender]:
    """A peer gets the better of one thread and all."""
    return {f"{name}, 1 thread": Contender(call, 1), name: Contender(call)}
