"""Our own threads over blocks of rows, with BLAS held at one thread meanwhile.

NumPy and SciPy each ship a BLAS whose idle threads spin against the other's, and neither can
thread the element-wise work between two products. Threads over blocks solve both problems.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

# More tasks than threads, so that a slow thread does not hold up the rest.
TASKS_PER_THREAD = 4


@cache
def _blas_libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


class _Process:
    """The BLAS limit is process-wide: the first fit in sets it, and the last one out undoes it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders: set[object] = set()
        self.saved_limits: list[int] = []
        self.pool = ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="skl_linear")

    def hold(self, holder: object) -> None:
        with self.lock:
            self.holders.add(holder)
            if not self.saved_limits:
                self.saved_limits = [library.num_threads for library in _blas_libraries()]
                for library in _blas_libraries():
                    library.set_num_threads(1)

    def release(self, holder: object) -> None:
        with self.lock:
            self.holders.discard(holder)
            if not self.holders:
                self.restore()

    def restore(self) -> None:
        for index, limit in enumerate(self.saved_limits):
            _blas_libraries()[index].set_num_threads(limit)
        self.saved_limits = []


_process = _Process()
_local = threading.local()


def _reset_after_fork() -> None:
    """A forked child has none of its parent's threads, and none of their fits."""
    global _process
    _process.restore()
    _process = _Process()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)


@contextmanager
def own_threads() -> Iterator[None]:
    """Take over BLAS's threads for `run` and `tree_sum`.

    Floating-point warnings are off inside: callers read overflow and NaN off their results.
    """
    holder = object()
    try:
        _process.hold(holder)
        with np.errstate(all="ignore"):
            yield
    finally:
        _process.release(holder)


def n_threads() -> int:
    """As many as BLAS was allowed, which respects user limits and joblib workers."""
    return 1 if getattr(_local, "busy", False) else min(_process.saved_limits, default=1)


def run(task: Callable[[int], Any], count: int) -> list[Any]:
    """Return ``[task(0), ..., task(count - 1)]``, computed on our threads."""
    n_helpers = min(n_threads(), count) - 1
    if n_helpers < 1:
        return [task(index) for index in range(count)]
    results: list[Any] = [None] * count
    pending = iter(range(count))

    def work() -> None:
        _local.busy = True
        try:
            with np.errstate(all="ignore"):
                for index in pending:
                    results[index] = task(index)
        finally:
            _local.busy = False
            list(pending)  # After an error or Ctrl-C, leave nothing for the other threads.

    helpers = [_process.pool.submit(work) for _ in range(n_helpers)]
    try:
        work()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    return results


def add(left: Any, right: Any) -> Any:
    """Add two partial sums. Tuples add item by item; lists, as always, concatenate."""
    if type(left) is tuple:
        return tuple(map(add, left, right))
    return None if left is None else left + right


def tree_sum(term: Callable[[int], Any], count: int) -> Any:
    """Sum ``term(i)`` by repeated halving, so that the result is the same on any thread count."""
    if count == 1:
        return term(0)

    def subtotal(get: Callable[[int], Any], start: int, stop: int) -> Any:
        if stop - start == 1:
            return get(start)
        middle = (start + stop) // 2
        return add(subtotal(get, start, middle), subtotal(get, middle, stop))

    edges = [0, count]
    while 2 * (len(edges) - 1) <= min(TASKS_PER_THREAD * n_threads(), count):
        middles = [(start + stop) // 2 for start, stop in pairwise(edges)]
        edges = sorted(edges + middles)
    parts = run(lambda index: subtotal(term, edges[index], edges[index + 1]), len(edges) - 1)
    return subtotal(parts.__getitem__, 0, len(parts))


class Largest:
    """A value whose sum with another is their element-wise maximum."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def __add__(self, other: "Largest") -> "Largest":
        return Largest(np.maximum(self.value, other.value))
