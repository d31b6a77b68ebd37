"""Our own threads over blocks of rows, with BLAS held at one thread meanwhile.

NumPy and SciPy each ship a BLAS whose idle threads spin against the other's, and neither can
thread the element-wise work between two products. Threads over blocks solve both problems.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

# More tasks than threads, so that a slow thread does not hold up the rest.
TASKS_PER_THREAD = 4


@cache
def _blas() -> ThreadpoolController:
    # glibc hands freed memory back to the system, to be faulted in again on the next pass, until it
    # has once freed a block this large. Those faults can double the time of a middling fit.
    np.empty(30 * 2**20, np.uint8)
    return ThreadpoolController().select(user_api="blas")


def _blas_threads() -> int:
    return max([library.num_threads for library in _blas().lib_controllers], default=1)


class _Process:
    """BLAS's limit may be process-wide, and only the thread that set it can safely undo it.

    So one fit at a time owns the limit and the threads. Concurrent fits use their own thread alone,
    and the first to ask takes over when the owner is done.
    """

    def __init__(self) -> None:
        self.ownership = threading.Lock()
        # threadpoolctl lets other threads set a limit again only once a `with` block has ended.
        self.limit = ExitStack()
        self.pool = ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="skl_linear")

    def try_to_own(self) -> None:
        if not _local.owned_threads and self.ownership.acquire(blocking=False):
            _local.owned_threads = 1
            allowed = _blas_threads()
            if allowed == 1:
                return
            self.limit.enter_context(_blas().limit(limits=1))
            if _blas_threads() == 1:
                _local.owned_threads = allowed
            else:  # Another thread's limit overrules ours, and is not ours to restore later.
                self.limit.close()

    def release(self) -> None:
        if _local.owned_threads:
            try:
                self.limit.close()
            finally:
                _local.owned_threads = 0
                self.ownership.release()


class _Local(threading.local):
    is_fitting = False
    is_in_task = False
    owned_threads = 0


_process = _Process()
_local = _Local()


def _reset_after_fork() -> None:
    """A forked child has none of its parent's threads, and none of their fits."""
    global _process, _local
    _process.limit.close()
    _process, _local = _Process(), _Local()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)


@contextmanager
def own_threads(is_needed: bool = True) -> Iterator[None]:
    """Take over BLAS's threads for `run` and `tree_sum`.

    Floating-point warnings are off inside: callers read overflow and NaN off their results.
    """
    was_fitting, _local.is_fitting = _local.is_fitting, _local.is_fitting or is_needed
    try:
        n_threads()
        with np.errstate(all="ignore"):
            yield
    finally:
        _local.is_fitting = was_fitting
        if not was_fitting:
            _process.release()


def n_threads() -> int:
    """As many as BLAS was allowed, which respects user limits and joblib workers."""
    if _local.is_in_task or not _local.is_fitting:
        return 1
    _process.try_to_own()
    return _local.owned_threads or 1


def blas_threads() -> AbstractContextManager[Any]:
    """Lend our threads back to BLAS, for one long call that cannot be split into blocks."""
    return _blas().limit(limits=n_threads()) if n_threads() > 1 else nullcontext()


def run(task: Callable[[int], Any], count: int) -> list[Any]:
    """Return ``[task(0), ..., task(count - 1)]``, computed on our threads."""
    n_helpers = min(n_threads(), count) - 1
    if n_helpers < 1:
        return [task(index) for index in range(count)]
    results: dict[int, Any] = {}
    pending = iter(range(count))

    def work() -> None:
        _local.is_in_task = True
        try:
            with np.errstate(all="ignore"):
                for index in pending:
                    results[index] = task(index)
        finally:
            _local.is_in_task = False
            list(pending)  # After an error or Ctrl-C, leave nothing for the other threads.

    def help_out() -> None:
        with _blas().limit(limits=1):  # Some BLAS builds keep a limit for each thread.
            work()

    helpers = []
    try:
        with suppress(RuntimeError):  # Once the main thread has ended, the pool takes no work.
            for _ in range(n_helpers):
                helpers.append(_process.pool.submit(help_out))
        work()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    return [results[index] for index in range(count)]


def add(left: Any, right: Any) -> Any:
    """Add two partial sums. Tuples add item by item; lists concatenate; None is nothing."""
    if left is None or right is None:
        return right if left is None else left
    if type(left) is tuple:
        return tuple(map(add, left, right))
    return left + right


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
    while len(edges) - 1 < min(TASKS_PER_THREAD * n_threads(), count):
        edges = sorted({*edges, *((start + stop) // 2 for start, stop in pairwise(edges))})
    parts = run(lambda index: subtotal(term, edges[index], edges[index + 1]), len(edges) - 1)
    return subtotal(parts.__getitem__, 0, len(parts))


class Largest:
    """A value whose sum with another is their element-wise maximum."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def __add__(self, other: "Largest") -> "Largest":
        return Largest(np.maximum(self.value, other.value))
